# tcpaccept: Who accepts TCP connections, and from where?
#
# Prints a line as a program takes each connection off its queue, over IPv4 or IPv6.
#
# area: network
# needs: kprobes and BTF
# example: ktrace run tcpaccept

probe begin { printf("%7s %-16s %-15s %5s  %-15s %5s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE", "PORT") }

probe kernel.function("inet_csk_accept").return {
	if ($return)
		printf("%7d %-16s %-15s %5d  %-15s %5d\n", pid(), execname(),
		       sock_local_address($return), sock_local_port($return),
		       sock_remote_address($return), sock_remote_port($return))
}
