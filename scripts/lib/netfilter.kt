# IP packets

# Each probe is on the function that calls a netfilter hook, where the IP header starts the data.

# The lowest bit of a packet's route is a flag.

@define _route_device %(
	($skb->_skb_refdst & 1 ? @cast($skb->_skb_refdst - 1, "dst_entry")->dev :
				 @cast($skb->_skb_refdst, "dst_entry")->dev)
%)

function _route_name:string(route:long)
{
	return route & 1 ? kernel_string(@cast(route - 1, "dst_entry")->dev->name) :
			   kernel_string(@cast(route, "dst_entry")->dev->name)
}

@define _devices(incoming, outgoing) %(
	indev = @incoming ? $skb->dev : 0
	indev_name = @incoming ? kernel_string($skb->dev->name) : ""
	outdev = @outgoing ? @_route_device : 0
	outdev_name = @outgoing ? _route_name($skb->_skb_refdst) : ""
%)

# Past options, or in a later fragment, there is no telling where the ports are.

@define _packet(header_size, plain) %(
	iphdr = $skb->data
	length = $skb->len
	_ported = protocol == 6 || protocol == 17
	_bits = protocol != 6 ? 0 : @plain ? kernel_char($skb->data + @header_size + 13) & 0xff : -1
	sport = !_ported ? 0 : @plain ? ntohs(kernel_short($skb->data + @header_size)) : -1
	dport = !_ported ? 0 : @plain ? ntohs(kernel_short($skb->data + @header_size + 2)) : -1
	fin = _bits < 0 ? -1 : _bits & 1
	syn = _bits < 0 ? -1 : _bits >> 1 & 1
	rst = _bits < 0 ? -1 : _bits >> 2 & 1
	psh = _bits < 0 ? -1 : _bits >> 3 & 1
	ack = _bits < 0 ? -1 : _bits >> 4 & 1
	urg = _bits < 0 ? -1 : _bits >> 5 & 1
	ipproto_tcp = 6
	ipproto_udp = 17
	nf_drop = 0
	nf_accept = 1
	nf_stolen = 2
	nf_queue = 3
	nf_repeat = 4
	nf_stop = 5
%)

@define _ipv4_packet %(
	pf = "ipv4"
	family = AF_INET()
	protocol = @cast($skb->data, "iphdr")->protocol
	saddr = ip_ntop(kernel_int($skb->data + 12))
	daddr = ip_ntop(kernel_int($skb->data + 16))
	_plain = @cast($skb->data, "iphdr")->ihl == 5 && $skb->len - $skb->data_len > 20 &&
		 !(ntohs(@cast($skb->data, "iphdr")->frag_off) & 0x1fff)
	@_packet(20, _plain)
%)

@define _ipv6_packet %(
	pf = "ipv6"
	family = AF_INET6()
	protocol = @cast($skb->data, "ipv6hdr")->nexthdr
	saddr = _ip6_at($skb->data + 8)
	daddr = _ip6_at($skb->data + 24)
	@_packet(40, $skb->len - $skb->data_len > 40)
%)

# A packet arrives, in any task: pf, family, protocol, length, iphdr, saddr, sport, daddr, dport,
# urg, ack, psh, rst, syn, fin, indev, indev_name, outdev, outdev_name, and the nf_ and ipproto_
# constants. Ports and flags are -1 behind IP options and in later fragments. These five see a packet
# before the firewall's rules at that hook, and give no verdict. Each has an ipv4 and an ipv6 form.
probe netfilter.ip.pre_routing = netfilter.ipv4.pre_routing, netfilter.ipv6.pre_routing? { }

probe netfilter.ipv4.pre_routing = kernel.function("ip_rcv_core") {
	ignore_target()
	@_ipv4_packet
	@_devices(1, 0)
}

probe netfilter.ipv6.pre_routing = kernel.function("ip6_rcv_core") {
	ignore_target()
	@_ipv6_packet
	@_devices(1, 0)
}

# It is for this machine, in any task.
probe netfilter.ip.local_in = netfilter.ipv4.local_in, netfilter.ipv6.local_in? { }

probe netfilter.ipv4.local_in = kernel.function("ip_local_deliver") {
	ignore_target()
	@_ipv4_packet
	@_devices(1, 0)
}

probe netfilter.ipv6.local_in = kernel.function("ip6_input") {
	ignore_target()
	@_ipv6_packet
	@_devices(1, 0)
}

# It is for another, in any task.
probe netfilter.ip.forward = netfilter.ipv4.forward, netfilter.ipv6.forward? { }

probe netfilter.ipv4.forward = kernel.function("ip_forward") {
	ignore_target()
	@_ipv4_packet
	@_devices(1, 1)
}

probe netfilter.ipv6.forward = kernel.function("ip6_forward") {
	ignore_target()
	@_ipv6_packet
	@_devices(1, 1)
}

# This machine sends a packet. One of IPv6 is seen after the rules.
probe netfilter.ip.local_out = netfilter.ipv4.local_out, netfilter.ipv6.local_out? { }

probe netfilter.ipv4.local_out = kernel.function("__ip_local_out") {
	@_ipv4_packet
	@_devices(0, 1)
}

probe netfilter.ipv6.local_out = kernel.function("ip6_output") {
	if ($skb->skb_iif) next
	@_ipv6_packet
	@_devices(0, 1)
}

# Any packet is about to leave.
probe netfilter.ip.post_routing = netfilter.ipv4.post_routing, netfilter.ipv6.post_routing? { }

probe netfilter.ipv4.post_routing = kernel.function("ip_output"), kernel.function("ip_mc_output") {
	@_ipv4_packet
	@_devices(0, 1)
}

probe netfilter.ipv6.post_routing = kernel.function("ip6_output") {
	@_ipv6_packet
	@_devices(0, 1)
}
