# Sockets

@define _families %(
	"UNSPEC LOCAL INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECNET NETBEUI "
	"SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN TIPC "
	"BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP"
%)

@define _protocols %(
	"IP ICMP IGMP 4=IPIP 6=TCP 8=EGP 12=PUP 17=UDP 22=IDP 33=DCCP 41=IPV6 46=RSVP GRE 50=ESP AH "
	"58=ICMPV6 103=PIM 108=COMP 132=SCTP 136=UDPLITE 255=RAW 262=MPTCP"
%)

@define _socket_states %( "FREE UNCONNECTED CONNECTING CONNECTED DISCONNECTING" %)

@define _socket_types %( "1=STREAM DGRAM RAW RDM SEQPACKET DCCP 10=PACKET" %)

# "INET" for 2, and "UNDEF" for what has no name. Also sock_prot_num2str ("TCP"), sock_state_num2str
# ("CONNECTED") and sock_type_num2str ("STREAM").
function sock_fam_num2str:string(family:long) { return __name_of(@_families, family, "UNDEF") }

function sock_prot_num2str:string(protocol:long) { return __name_of(@_protocols, protocol, "UNDEF") }

function sock_state_num2str:string(state:long) { return __name_of(@_socket_states, state, "UNDEF") }

function sock_type_num2str:string(type:long) { return __name_of(@_socket_types, type, "UNDEF") }

# The reverse, or -1. Also for prot, state and type.
function sock_fam_str2num:long(family:string) { return __number_of(@_families, family) }

function sock_prot_str2num:long(protocol:string) { return __number_of(@_protocols, protocol) }

function sock_state_str2num:long(state:string) { return __number_of(@_socket_states, state) }

function sock_type_str2num:long(type:string) { return __number_of(@_socket_types, type) }

@define _socket_of(socket) %(
	family = @socket->ops->family
	protocol = @socket->sk ? @socket->sk->sk_protocol : 0
	state = @socket->state
	flags = @socket->flags
	type = @socket->type
%)

@define _outcome(result) %(
	size = @result
	success = size >= 0
%)

# The compiler inlines the functions that all families share into some of their callers, so these
# are each family's own. Sequenced packets pass through those for datagrams.

probe __sendmsg = kernel.function("inet_sendmsg"), kernel.function("inet6_sendmsg")?,
		  kernel.function("unix_stream_sendmsg"), kernel.function("unix_dgram_sendmsg"),
		  kernel.function("netlink_sendmsg"), kernel.function("packet_sendmsg")? {
	name = "socket.sendmsg"
	@_socket_of($sock)
}

probe __recvmsg = kernel.function("inet_recvmsg"), kernel.function("inet6_recvmsg")?,
		  kernel.function("unix_stream_recvmsg"), __dgram_recvmsg,
		  kernel.function("unix_seqpacket_recvmsg"), kernel.function("netlink_recvmsg"),
		  kernel.function("packet_recvmsg")? {
	name = "socket.recvmsg"
	@_socket_of($sock)
}

probe __dgram_recvmsg = kernel.function("unix_dgram_recvmsg") { if ($sock->type == 5) next }

# A task sends on an IP, Unix, netlink or packet socket, by any call: size, and the socket's family,
# protocol, state, flags and type.
probe socket.sendmsg = __sendmsg { size = $msg->msg_iter->count }

# Its return, where size is the bytes sent or a negative error, with success.
probe socket.sendmsg.return = __sendmsg.return {
	name = "socket.sendmsg.return"
	@_outcome($return)
}

# The same as socket.sendmsg.return.
probe socket.send = socket.sendmsg.return { name = "socket.send" }

# A task asks to receive, with the variables of socket.sendmsg.
probe socket.recvmsg = __recvmsg { size = $msg->msg_iter->count }

# Its return, where size is the bytes received or a negative error, with success.
probe socket.recvmsg.return = __recvmsg.return {
	name = "socket.recvmsg.return"
	@_outcome($return)
}

# The same as socket.recvmsg.return.
probe socket.receive = socket.recvmsg.return { name = "socket.receive" }

@define _socket_file %( @_socket_of(@cast($iocb->ki_filp->private_data, "socket")) %)

# A write() or writev() on any socket, with the variables of socket.sendmsg; and its .return.
probe socket.write_iter = kernel.function("sock_write_iter") {
	name = "socket.write_iter"
	@_socket_file
	size = $from->count
}

probe socket.write_iter.return = kernel.function("sock_write_iter").return {
	name = "socket.write_iter.return"
	@_socket_file
	@_outcome($return)
}

# The same for read() and readv().
probe socket.read_iter = kernel.function("sock_read_iter") {
	name = "socket.read_iter"
	@_socket_file
	size = $to->count
}

probe socket.read_iter.return = kernel.function("sock_read_iter").return {
	name = "socket.read_iter.return"
	@_socket_file
	@_outcome($return)
}

probe __create = kernel.function("__sock_create") {
	family = $family
	type = $type
	protocol = $protocol
	requester = $kern
}

# A socket is asked for: family, type, protocol, and requester, which is 1 for the kernel.
probe socket.create = __create { name = "socket.create" }

# Its return, with those, err and success.
probe socket.create.return = __create.return {
	name = "socket.create.return"
	err = $return
	success = $return >= 0
}

# The last descriptor of a socket is closed: family, protocol, state, flags, type; and its .return.
probe socket.close = kernel.function("sock_close") {
	name = "socket.close"
	@_socket_of(@cast($filp->private_data, "socket"))
}

probe socket.close.return = kernel.function("sock_close").return { name = "socket.close.return" }
