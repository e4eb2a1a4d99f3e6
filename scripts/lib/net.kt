# The network

# A 16-bit number from the network's byte order; htons is the same.
function ntohs:long(n:long) { return n >> 8 & 0xff | (n & 0xff) << 8 }

function htons:long(n:long) { return ntohs(n) }

# A 32-bit one; htonl is the same.
function ntohl:long(n:long) { return ntohs(n >> 16) | ntohs(n) << 16 }

function htonl:long(n:long) { return ntohl(n) }

# The number of the IPv4 family; also AF_INET6.
function AF_INET:long() { return 2 }

function AF_INET6:long() { return 10 }

# An IPv4 address as the kernel keeps it, with dots.
function ip_ntop:string(address:long)
{
	return sprintf("%d.%d.%d.%d", address & 0xff, address >> 8 & 0xff, address >> 16 & 0xff,
		       address >> 24 & 0xff)
}

function _ip6_group:long(first:long, second:long, i:long)
{
	return ntohs((i < 4 ? first : second) >> i % 4 * 16)
}

# An IPv6 address from its first and second 8 bytes, as kernel_long() reads them.
function ip6_ntop:string(first:long, second:long)
{
	if (first == 0 && (second & 0xffffffff) == 0xffff0000)
		return "::ffff:" . ip_ntop(second >> 32)
	for (i = 0; i < 8; i++) {
		run = _ip6_group(first, second, i) ? 0 : run + 1
		if (run > 1 && run > longest) {
			longest = run
			gap = i - run + 1
		}
	}
	for (i = 0; i < 8; i++) {
		if (longest && i == gap) {
			text .= "::"
			i += longest - 1
		} else {
			if (i && !(longest && i == gap + longest))
				text .= ":"
			text .= sprintf("%x", _ip6_group(first, second, i))
		}
	}
	return text
}

function _common:long(sock:long) { return &@cast(sock, "sock")->__sk_common }

function _ip6_at:string(address:long) { return ip6_ntop(kernel_long(address), kernel_long(address + 8)) }

# The address family of a struct sock pointer.
function sock_family:long(sock:long) { return _common(sock)->skc_family }

# Its local address as text, IPv4 or IPv6.
function sock_local_address:string(sock:long)
{
	if (sock_family(sock) == AF_INET6())
		return _ip6_at(&_common(sock)->skc_v6_rcv_saddr)
	return ip_ntop(_common(sock)->skc_rcv_saddr)
}

# Its peer's address.
function sock_remote_address:string(sock:long)
{
	if (sock_family(sock) == AF_INET6())
		return _ip6_at(&_common(sock)->skc_v6_daddr)
	return ip_ntop(_common(sock)->skc_daddr)
}

# Its local port.
function sock_local_port:long(sock:long) { return _common(sock)->skc_num }

# Its peer's port.
function sock_remote_port:long(sock:long) { return ntohs(_common(sock)->skc_dport) }

# The same as sock_local_port().
function inet_get_local_port:long(sock:long) { return sock_local_port(sock) }

# The same as sock_remote_address().
function inet_get_ip_source:string(sock:long) { return sock_remote_address(sock) }

# The state of a TCP socket.
function tcp_ts_get_info_state:long(sock:long) { return _common(sock)->skc_state }

# Its retransmission timeout, in microseconds.
function tcp_get_info_rto:long(sock:long)
{
	return @cast(sock, "inet_connection_sock")->icsk_rto * 1000000 / HZ()
}

# Its congestion window, in segments.
function tcp_get_info_snd_cwnd:long(sock:long) { return @cast(sock, "tcp_sock")->snd_cwnd }

# "TCP_ESTABLISHED" for 1, and so on.
function tcp_sockstate_str:string(state:long)
{
	if (state == 1) return "TCP_ESTABLISHED"
	if (state == 2) return "TCP_SYN_SENT"
	if (state == 3) return "TCP_SYN_RECV"
	if (state == 4) return "TCP_FIN_WAIT1"
	if (state == 5) return "TCP_FIN_WAIT2"
	if (state == 6) return "TCP_TIME_WAIT"
	if (state == 7) return "TCP_CLOSE"
	if (state == 8) return "TCP_CLOSE_WAIT"
	if (state == 9) return "TCP_LAST_ACK"
	if (state == 10) return "TCP_LISTEN"
	if (state == 11) return "TCP_CLOSING"
	if (state == 12) return "TCP_NEW_SYN_RECV"
	return "UNDEF"
}

function __ip_sock_family:long(sock:long) { return sock_family(sock) }

function __ip_sock_saddr:long(sock:long) { return _common(sock)->skc_rcv_saddr }

function __ip_sock_daddr:long(sock:long) { return _common(sock)->skc_daddr }

function __tcp_sock_sport:long(sock:long) { return sock_local_port(sock) }

function __tcp_sock_dport:long(sock:long) { return sock_remote_port(sock) }

# An IPv4 address with dots; "[IPv6]" for that family, which sock_remote_address() can show.
function format_ipaddr:string(address:long, family:long)
{
	return family == AF_INET() ? ip_ntop(address) : family == AF_INET6() ? "[IPv6]" : "[unknown]"
}

function _mac:string(address:long)
{
	low = kernel_int(address)
	high = kernel_short(address + 4)
	return sprintf("%02x:%02x:%02x:%02x:%02x:%02x", low & 0xff, low >> 8 & 0xff,
		       low >> 16 & 0xff, low >> 24 & 0xff, high & 0xff, high >> 8 & 0xff)
}

@define _packet_variables %(
	dev_name = $name
	length = $len
	protocol = $skb->protocol
	truesize = $skb->truesize
%)

# A packet is queued for a device: dev_name, length, protocol, truesize.
probe netdev.transmit = kernel.trace("net:net_dev_queue") { @_packet_variables }

# The driver is given it, with the same variables.
probe netdev.hard_transmit = kernel.trace("net:net_dev_start_xmit") { @_packet_variables }

# A packet enters the stack, in any task, with the same variables.
probe netdev.receive = kernel.trace("net:netif_receive_skb") {
	ignore_target()
	@_packet_variables
}

# A driver that does not poll hands in a packet, in any task, with the same variables.
probe netdev.rx = kernel.trace("net:netif_rx") {
	ignore_target()
	@_packet_variables
}

# A device is added: dev_name.
probe netdev.register = kernel.function("register_netdevice") { dev_name = kernel_string($dev->name) }

# A device is removed: dev_name.
probe netdev.unregister = kernel.function("unregister_netdevice_queue") {
	dev_name = kernel_string($dev->name)
}

# Its counters are read: dev_name.
probe netdev.get_stats = kernel.function("dev_get_stats") { dev_name = kernel_string($dev->name) }

# An ioctl on a device: cmd, and arg, the name in the request.
probe netdev.ioctl = kernel.function("dev_ioctl") {
	cmd = $cmd
	arg = kernel_string($ifr->ifr_ifrn->ifrn_name)
}

# Promiscuous mode is asked for or given up: dev_name, inc, enable, disable.
probe netdev.set_promiscuity = kernel.function("__dev_set_promiscuity") {
	dev_name = kernel_string($dev->name)
	inc = $inc
	enable = $inc > 0
	disable = $inc < 0
}

# Its MTU is set: dev_name, old_mtu, new_mtu.
probe netdev.change_mtu = kernel.function("netif_set_mtu_ext")!, kernel.function("dev_set_mtu_ext") {
	dev_name = kernel_string($dev->name)
	old_mtu = $dev->mtu
	new_mtu = $new_mtu
}

# Its address is set: dev_name, old_mac, new_mac, mac_len.
probe netdev.change_mac = kernel.function("dev_set_mac_address") {
	dev_name = kernel_string($dev->name)
	mac_len = $dev->addr_len
	old_mac = _mac($dev->dev_addr)
	new_mac = _mac(pointer_arg(2) + 2)
}

@define _socket_variables %(
	sock = $sk
	family = sock_family($sk)
	saddr = sock_local_address($sk)
	daddr = sock_remote_address($sk)
	sport = sock_local_port($sk)
	dport = sock_remote_port($sk)
%)

# A task sends on a TCP socket: sock, size, family, saddr, sport, daddr, dport.
probe tcp.sendmsg = kernel.function("tcp_sendmsg") {
	name = "tcp.sendmsg"
	@_socket_variables
	size = $size
}

# A task asks to receive on one, with the same variables.
probe tcp.recvmsg = kernel.function("tcp_recvmsg") {
	name = "tcp.recvmsg"
	@_socket_variables
	size = $len
}

# The same for UDP over IPv4.
probe udp.sendmsg = kernel.function("udp_sendmsg") {
	name = "udp.sendmsg"
	@_socket_variables
	size = $len
}

# The same.
probe udp.recvmsg = kernel.function("udp_recvmsg") {
	name = "udp.recvmsg"
	@_socket_variables
	size = $len
}

# A TCP segment arrives over IPv4, in any task: saddr, sport, daddr, dport, urg, ack, psh, rst, syn, fin.
probe tcp.receive = kernel.function("tcp_v4_rcv") {
	ignore_target()
	name = "tcp.receive"
	family = AF_INET()
	# The addresses lie just before the segment, unless the IP header has options.
	plain = $skb->transport_header - $skb->network_header == 20
	saddr = plain ? ip_ntop(kernel_int($skb->data - 8)) : "?"
	daddr = plain ? ip_ntop(kernel_int($skb->data - 4)) : "?"
	sport = ntohs(@cast($skb->data, "tcphdr")->source)
	dport = ntohs(@cast($skb->data, "tcphdr")->dest)
	urg = @cast($skb->data, "tcphdr")->urg
	ack = @cast($skb->data, "tcphdr")->ack
	psh = @cast($skb->data, "tcphdr")->psh
	rst = @cast($skb->data, "tcphdr")->rst
	syn = @cast($skb->data, "tcphdr")->syn
	fin = @cast($skb->data, "tcphdr")->fin
}
