# tcpretrans: Which TCP connections have to send packets again?
#
# Prints a line for each retransmission on the machine, even with a target, since they happen in
# timers and interrupts. The owner is named if it was traced as it connected or accepted.
# Repeated answers to a SYN are not shown.
#
# area: network
# needs: kprobes and BTF
# example: ktrace run tcpretrans

# A socket's memory is used again, so its ports are part of the key.
global owner%[65536]

@define key(sock) %( @sock, sock_local_port(@sock), sock_remote_port(@sock) %)

function this_task() { return sprintf("%7d %s", pid(), execname()) }

probe begin {
	printf("%7s %-16s %-15s %5s  %-15s %5s  %s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE", "PORT",
	       "STATE")
}

probe kernel.function("tcp_connect").call ? { owner[@key($sk)] = this_task() }
probe kernel.function("inet_csk_accept").return ? { if ($return) owner[@key($return)] = this_task() }

probe kernel.trace("tcp:tcp_retransmit_skb") {
	ignore_target()
	printf("%-24s %-15s %5d  %-15s %5d  %s\n",
	       [@key($sk)] in owner ? owner[@key($sk)] : "      - -", sock_local_address($sk),
	       $sport, sock_remote_address($sk), $dport, tcp_sockstate_str($state))
}
