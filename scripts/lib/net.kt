# Addresses and connections

# A 16-bit number from the network's byte order; htons is the same.
function ntohs:long(n:long) { return n >> 8 & 0xff | (n & 0xff) << 8 }

function htons:long(n:long) { return ntohs(n) }

# A 32-bit one; htonl is the same.
function ntohl:long(n:long) { return ntohs(n >> 16) | ntohs(n) << 16 }

function htonl:long(n:long) { return ntohl(n) }

# A 64-bit one; htonll is the same.
function ntohll:long(n:long) { return ntohl(n >> 32) | ntohl(n) << 32 }

function htonll:long(n:long) { return ntohll(n) }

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
	return __name_of("1=TCP_ESTABLISHED TCP_SYN_SENT TCP_SYN_RECV TCP_FIN_WAIT1 TCP_FIN_WAIT2 "
		"TCP_TIME_WAIT TCP_CLOSE TCP_CLOSE_WAIT TCP_LAST_ACK TCP_LISTEN TCP_CLOSING "
		"TCP_NEW_SYN_RECV", state, "UNDEF")
}

# "TCP_NODELAY" for 1, and so on.
function tcp_sockopt_str:string(option:long)
{
	return "TCP_" . __name_of("1=NODELAY MAXSEG CORK KEEPIDLE KEEPINTVL KEEPCNT SYNCNT LINGER2 "
		"DEFER_ACCEPT WINDOW_CLAMP INFO QUICKACK CONGESTION MD5SIG 16=THIN_LINEAR_TIMEOUTS "
		"THIN_DUPACK USER_TIMEOUT REPAIR REPAIR_QUEUE QUEUE_SEQ REPAIR_OPTIONS FASTOPEN "
		"TIMESTAMP NOTSENT_LOWAT CC_INFO SAVE_SYN SAVED_SYN REPAIR_WINDOW FASTOPEN_CONNECT "
		"ULP MD5SIG_EXT FASTOPEN_KEY FASTOPEN_NO_COOKIE ZEROCOPY_RECEIVE INQ TX_DELAY",
		option, sprint(option))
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
