# tcptop: Which TCP connections carry the most?
#
# Prints the busiest at each interval, with the bytes that programs sent and received. What splice()
# or a mapping takes from a socket is not seen.
#
# area: network
# param: --interval TIME=1s  the time between tables
# param: --top N=20  how many connections to print
# needs: kprobes and BTF
# example: ktrace run tcptop --interval 5s

@define MSG_PEEK %( 2 %)

global both, sent

function connection(sock)
{
	return sprintf("%7d %-16s %-15s %5d  %-15s %5d", pid(), execname(), sock_local_address(sock),
		       sock_local_port(sock), sock_remote_address(sock), sock_remote_port(sock))
}

# Before Linux 6.5, sendfile() goes through the second.
probe kernel.function("tcp_sendmsg").return, kernel.function("tcp_sendpage").return ? {
	if ($return > 0) {
		both[connection($sk)] += $return
		sent[connection($sk)] += $return
	}
}

probe kernel.function("tcp_recvmsg").return {
	if ($return > 0 && !($flags & @MSG_PEEK))
		both[connection($sk)] += $return
}

probe timer.ns(@interval), end {
	printf("%7s %-16s %-15s %5s  %-15s %5s %12s %12s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE",
	       "PORT", "SENT", "RECEIVED")
	foreach (bytes = name in both- limit @top)
		printf("%s %12d %12d\n", name, sent[name], bytes - sent[name])
	println("")
	delete both
	delete sent
}
