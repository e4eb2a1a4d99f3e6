# tcpretrans: Which TCP connections have to send packets again?
#
# Prints a line for each retransmission; with a target, for each on one of its sockets. On the whole
# machine, the owner is named only if it opened the socket during the run. Repeated answers to a
# SYN are not shown.
#
# area: network
# needs: kprobes and BTF
# example: ktrace run tcpretrans
# example: ktrace run tcpretrans -x nginx

probe begin {
	printf("%7s %-16s %-15s %5s  %-15s %5s  %s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE", "PORT",
	       "STATE")
}

probe kernel.trace("tcp:tcp_retransmit_skb") {
	ignore_target()
	if (!sock_is_traced($sk))
		next
	owner = sock_owner($sk)
	printf("%-24s %-15s %5d  %-15s %5d  %s\n", owner == "" ? "      - -" : owner,
	       sock_local_address($sk), $sport, sock_remote_address($sk), $dport,
	       tcp_sockstate_str($state))
}
