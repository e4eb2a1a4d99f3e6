# tcplife: Which TCP connections were there, for how long, and how much did they carry?
#
# Prints a line as each connection closes, with its bytes of data in each direction. One that is
# older than the run has no time. Attempts that never connected are left out.
#
# area: network
# needs: kprobes and BTF
# example: ktrace run tcplife

@define TCP %( 6 %)
@define ESTABLISHED %( 1 %)
@define SYN_SENT %( 2 %)
@define SYN_RECV %( 3 %)
@define CLOSE %( 7 %)
@define LISTEN %( 10 %)
@define HAS_HAD_FIN %( 2 %)

global born%[262144]

probe begin {
	printf("%7s %-16s %-15s %5s  %-15s %5s %10s %10s %10s\n", "PID", "COMM", "LOCAL", "PORT", "REMOTE",
	       "PORT", "SENT", "RECEIVED", "TIME")
}

probe kernel.trace("sock:inet_sock_set_state") {
	ignore_target()
	if ($protocol != @TCP || ($newstate != @ESTABLISHED && $newstate != @CLOSE))
		next
	if ($newstate == @ESTABLISHED) {
		born[$skaddr] = local_clock_ns()
		next
	}
	start = born[$skaddr]
	delete born[$skaddr]
	if ($oldstate == @SYN_SENT || $oldstate == @SYN_RECV || $oldstate == @CLOSE ||
	    $oldstate == @LISTEN || !sock_is_traced($sk))
		next
	owner = sock_owner($sk)
	# The kernel counts the peer's FIN as a byte.
	printf("%-24s %-15s %5d  %-15s %5d %10d %10d %10s\n", owner == "" ? "      - -" : owner,
	       sock_local_address($sk), $sport, sock_remote_address($sk), $dport,
	       @cast($sk, "tcp_sock")->bytes_sent - @cast($sk, "tcp_sock")->bytes_retrans,
	       @cast($sk, "tcp_sock")->bytes_received - !!($sk->__sk_common->skc_flags & @HAS_HAD_FIN),
	       start ? time_str(local_clock_ns() - start) : "-")
}
