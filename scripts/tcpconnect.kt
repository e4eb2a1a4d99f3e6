# tcpconnect: Who opens TCP connections, and to where?
#
# Prints a line as each attempt begins, over IPv4 or IPv6, whether or not it goes on to succeed.
#
# area: network
# needs: kprobes and BTF
# example: ktrace run tcpconnect

probe begin { printf("%7s %-16s %-15s %5s  %-15s %5s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE", "PORT") }

probe kernel.function("tcp_connect").call {
	printf("%7d %-16s %-15s %5d  %-15s %5d\n", pid(), execname(), sock_local_address($sk),
	       sock_local_port($sk), sock_remote_address($sk), sock_remote_port($sk))
}
