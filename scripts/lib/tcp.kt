# TCP and UDP

@define _socket_variables %(
	sock = $sk
	family = sock_family($sk)
	saddr = sock_local_address($sk)
	daddr = sock_remote_address($sk)
	sport = sock_local_port($sk)
	dport = sock_remote_port($sk)
%)

# A task sends on a TCP socket: size, and the socket's sock, family, saddr, sport, daddr and dport,
# which all of these have but tcp.receive.
probe tcp.sendmsg = kernel.function("tcp_sendmsg") {
	name = "tcp.sendmsg"
	@_socket_variables
	size = $size
}

# Its return, where size is the bytes sent or a negative error.
probe tcp.sendmsg.return = kernel.function("tcp_sendmsg").return {
	name = "tcp.sendmsg"
	@_socket_variables
	size = $return
}

# A task asks to receive on one: size.
probe tcp.recvmsg = kernel.function("tcp_recvmsg") {
	name = "tcp.recvmsg"
	@_socket_variables
	size = $len
}

# Its return, where size is the bytes received or a negative error.
probe tcp.recvmsg.return = kernel.function("tcp_recvmsg").return {
	name = "tcp.recvmsg"
	@_socket_variables
	size = $return
}

# A connection is dropped but its socket kept, as after a failed connect(): flags.
probe tcp.disconnect = kernel.function("tcp_disconnect") {
	name = "tcp.disconnect"
	@_socket_variables
	flags = $flags
}

# Its return: ret.
probe tcp.disconnect.return = kernel.function("tcp_disconnect").return {
	name = "tcp.disconnect"
	@_socket_variables
	ret = $return
}

# An option above the level of sockets is set: level, optname, optstr, optlen.
probe tcp.setsockopt = kernel.function("tcp_setsockopt") {
	name = "tcp.setsockopt"
	@_socket_variables
	level = $level
	optname = $optname
	optstr = $level == 6 ? tcp_sockopt_str($optname) : sprint($optname)
	optlen = $optlen
}

# Its return: ret.
probe tcp.setsockopt.return = kernel.function("tcp_setsockopt").return {
	name = "tcp.setsockopt"
	@_socket_variables
	ret = $return
}

@define _segment_variables %(
	name = "tcp.receive"
	protocol = 6
	iphdr = $skb->head + $skb->network_header
	sport = ntohs(@cast($skb->data, "tcphdr")->source)
	dport = ntohs(@cast($skb->data, "tcphdr")->dest)
	urg = @cast($skb->data, "tcphdr")->urg
	ack = @cast($skb->data, "tcphdr")->ack
	psh = @cast($skb->data, "tcphdr")->psh
	rst = @cast($skb->data, "tcphdr")->rst
	syn = @cast($skb->data, "tcphdr")->syn
	fin = @cast($skb->data, "tcphdr")->fin
%)

# A segment arrives, in any task: family, protocol, iphdr, saddr, sport, daddr, dport, urg, ack, psh,
# rst, syn, fin. The addresses are "?" if the IP header has options. Also tcp.ipv4.receive and
# tcp.ipv6.receive.
probe tcp.receive = tcp.ipv4.receive, tcp.ipv6.receive? { }

probe tcp.ipv4.receive = kernel.function("tcp_v4_rcv") {
	ignore_target()
	@_segment_variables
	family = AF_INET()
	_plain = $skb->transport_header - $skb->network_header == 20
	saddr = _plain ? ip_ntop(kernel_int($skb->data - 8)) : "?"
	daddr = _plain ? ip_ntop(kernel_int($skb->data - 4)) : "?"
}

probe tcp.ipv6.receive = kernel.function("tcp_v6_rcv") {
	ignore_target()
	@_segment_variables
	family = AF_INET6()
	_plain = $skb->transport_header - $skb->network_header == 40
	saddr = _plain ? _ip6_at($skb->data - 32) : "?"
	daddr = _plain ? _ip6_at($skb->data - 16) : "?"
}

# A task sends on a UDP socket over IPv4: size. Only a connected socket has daddr and dport.
probe udp.sendmsg = kernel.function("udp_sendmsg") {
	name = "udp.sendmsg"
	@_socket_variables
	size = $len
}

# Its return, where size is the bytes sent or a negative error.
probe udp.sendmsg.return = kernel.function("udp_sendmsg").return {
	name = "udp.sendmsg"
	@_socket_variables
	size = $return
}

# A task asks to receive on one: size.
probe udp.recvmsg = kernel.function("udp_recvmsg") {
	name = "udp.recvmsg"
	@_socket_variables
	size = $len
}

# Its return, where size is the bytes received or a negative error.
probe udp.recvmsg.return = kernel.function("udp_recvmsg").return {
	name = "udp.recvmsg"
	@_socket_variables
	size = $return
}

# A UDP socket forgets its peer: flags.
probe udp.disconnect = kernel.function("udp_disconnect") {
	name = "udp.disconnect"
	@_socket_variables
	flags = $flags
}

# Its return: ret.
probe udp.disconnect.return = kernel.function("udp_disconnect").return {
	name = "udp.disconnect"
	@_socket_variables
	ret = $return
}
