# The counters of /proc/net/snmp

global ActiveOpens, PassiveOpens, AttemptFails, EstabResets, CurrEstab, RetransSegs,
       InReceives, OutRequests, ForwDatagrams, InUnknownProtos, ReasmReqds, FragOKs, FragFails

# 1. A script may define its own: a tcpmib alias skips an event whose key is 0, and else adds op to
# the global array of its own name, as in ActiveOpens[key].
function tcpmib_filter_key:long(sk:long, op:long) { return 1 }

# The same for ipmib. local is 1 for a packet that this machine sends.
function ipmib_filter_key:long(skb:long, op:long, local:long) { return 1 }

function linuxmib_filter_key:long(sk:long, op:long) { return 1 }

# The state of a TCP socket.
function tcpmib_get_state:long(sk:long) { return tcp_ts_get_info_state(sk) }

# Its IPv4 address in the host's byte order; also tcpmib_remote_addr, _local_port and _remote_port.
function tcpmib_local_addr:long(sk:long) { return ntohl(__ip_sock_saddr(sk)) }

function tcpmib_remote_addr:long(sk:long) { return ntohl(__ip_sock_daddr(sk)) }

function tcpmib_local_port:long(sk:long) { return sock_local_port(sk) }

function tcpmib_remote_port:long(sk:long) { return sock_remote_port(sk) }

# The protocol of a packet whose data starts at its IPv4 header; else -1, as from the next four.
function ipmib_get_proto:long(skb:long)
{
	return _at_header(skb) ? @cast(@cast(skb, "sk_buff")->data, "iphdr")->protocol : -1
}

# This machine's address in it, in the host's byte order; also ipmib_remote_addr,
# ipmib_tcp_local_port and ipmib_tcp_remote_port.
function ipmib_local_addr:long(skb:long, local:long)
{
	data = @cast(skb, "sk_buff")->data
	return _at_header(skb) ? ntohl(local ? kernel_int(data + 12) : kernel_int(data + 16)) : -1
}

function ipmib_remote_addr:long(skb:long, local:long) { return ipmib_local_addr(skb, !local) }

function ipmib_tcp_local_port:long(skb:long, local:long)
{
	data = @cast(skb, "sk_buff")->data
	if (!_at_header(skb) || @cast(data, "iphdr")->ihl != 5)
		return -1
	return ntohs(local ? kernel_short(data + 20) : kernel_short(data + 22))
}

function ipmib_tcp_remote_port:long(skb:long, local:long) { return ipmib_tcp_local_port(skb, !local) }

function _at_header:long(skb:long)
{
	return @cast(skb, "sk_buff")->data - @cast(skb, "sk_buff")->head == @cast(skb, "sk_buff")->network_header
}

@define _count_socket(counter, amount, socket) %(
	sk = @socket
	op = @amount
	key = tcpmib_filter_key(sk, op)
	if (!key) next
	@counter[key] += op
%)

@define _count_packet(counter, local) %(
	skb = $skb
	op = 1
	key = ipmib_filter_key(skb, op, @local)
	if (!key) next
	@counter[key] += op
%)

# States: 1 is established, 2 and 3 have sent and received a SYN, 7 is closed, 8 waits for close().

probe __tcp_state = kernel.trace("sock:inet_sock_set_state") { if ($protocol != 6) next }

# A connection is begun: sk, and op, which is what the counter gains. All of these fire in any task.
probe tcpmib.ActiveOpens = kernel.function("tcp_connect") {
	ignore_target()
	@_count_socket(ActiveOpens, 1, $sk)
}

# A listener gets a connection, which is sk.
probe tcpmib.PassiveOpens = kernel.function("tcp_create_openreq_child").return {
	ignore_target()
	if (!$return) next
	@_count_socket(PassiveOpens, 1, $return)
}

# A connection that was begun fails.
probe tcpmib.AttemptFails = kernel.function("tcp_done") {
	ignore_target()
	if (tcpmib_get_state($sk) != 2 && tcpmib_get_state($sk) != 3) next
	@_count_socket(AttemptFails, 1, $sk)
}

# An established one is closed abruptly.
probe tcpmib.EstabResets = __tcp_state {
	ignore_target()
	if ($newstate != 7 || ($oldstate != 1 && $oldstate != 8)) next
	@_count_socket(EstabResets, 1, $sk)
}

# One becomes established, or ceases to be: op is 1 or -1.
probe tcpmib.CurrEstab = __tcp_state {
	ignore_target()
	if (_is_established($newstate) == _is_established($oldstate)) next
	@_count_socket(CurrEstab, _is_established($newstate) ? 1 : -1, $sk)
}

function _is_established:long(state:long) { return state == 1 || state == 8 }

# Segments are sent again.
probe tcpmib.RetransSegs = kernel.trace("tcp:tcp_retransmit_skb") {
	ignore_target()
	if (@choose_defined($err, 0)) next
	@_count_socket(RetransSegs, @cast(&$skb->cb, "tcp_skb_cb")->tcp_gso_segs, $sk)
}

# An IPv4 packet arrives: skb, op.
probe ipmib.InReceives = kernel.function("ip_rcv_core") {
	ignore_target()
	@_count_packet(InReceives, 0)
}

# This machine sends one.
probe ipmib.OutRequests = kernel.function("__ip_local_out") {
	ignore_target()
	@_count_packet(OutRequests, 1)
}

# One is passed on to another machine.
probe ipmib.ForwDatagrams = kernel.function("ip_output") {
	ignore_target()
	if (!$skb->skb_iif) next
	@_count_packet(ForwDatagrams, 0)
}

# A fragment arrives.
probe ipmib.ReasmReqds = kernel.function("ip_defrag") {
	ignore_target()
	@_count_packet(ReasmReqds, 0)
}

# A packet has been sent in fragments.
probe ipmib.FragOKs = kernel.function("ip_do_fragment").return {
	ignore_target()
	if ($return) next
	@_count_packet(FragOKs, 1)
}

# That has failed midway.
probe ipmib.FragFails = kernel.function("ip_do_fragment").return {
	ignore_target()
	if (!$return) next
	@_count_packet(FragFails, 1)
}

# A packet is dropped, since nothing takes its protocol.
probe ipmib.InUnknownProtos = kernel.trace("skb:kfree_skb") {
	ignore_target()
	if ($reason != @const("SKB_DROP_REASON_IP_NOPROTO") || $protocol != 0x800) next
	@_count_packet(InUnknownProtos, 0)
}
