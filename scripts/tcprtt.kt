# tcprtt: How long is the round trip of TCP connections?
#
# At the end, prints a histogram of the kernel's smoothed estimate, in microseconds, taken as each
# packet arrives on an established connection. So busy connections count for more, and every packet
# of the machine is traced.
#
# area: network
# param: --by nothing|peer=nothing  print one histogram, or one for each remote address
# needs: kprobes and BTF
# example: ktrace run tcprtt -d 10
# example: ktrace run tcprtt --by peer -x nginx -d 10

global microseconds

probe kernel.function("tcp_rcv_established").call {
	ignore_target()
	if (@cast($sk, "tcp_sock")->srtt_us && sock_is_traced($sk))
		microseconds[%( @by == "peer" %? sock_remote_address($sk) %: "all peers" %)] <<<
			@cast($sk, "tcp_sock")->srtt_us / 8
}

probe end {
	foreach (peer in microseconds @count-) {
		printf("%s: %d packets, mean %d us\n", peer, @count(microseconds[peer]),
		       @avg(microseconds[peer]))
		print(@hist_log(microseconds[peer]))
		seen = 1
	}
	if (!seen)
		println("no packet arrived on an established connection")
}
