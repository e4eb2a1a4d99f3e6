# dropwatch: Where does the kernel drop packets, and why?
#
# At the end, prints the drops by the function that freed the packet and the reason that it gave,
# which is unknown before Linux 5.17. With a target, they are those of its sockets, and the rest are
# only counted: a packet that a firewall drops on its way in has no socket yet. Before Linux 6.11,
# following a target traces every packet that reaches a socket.
#
# area: network
# needs: skb events; BTF for the names of reasons; kprobes for a target
# example: ktrace run dropwatch -d 10
# example: ktrace run dropwatch -x unbound -d 10

global drops, others

@define count_drop %( drops[$location, @choose_defined($reason, -1)]++ %)

%( scoped == 0 %?
probe kernel.trace("skb:kfree_skb") { @count_drop }
%:
# The packet that each CPU last gave to one of the target's sockets.
global delivered

probe kernel.function("sk_skb_reason_drop").call!, kernel.function("sk_filter_trim_cap").call {
	ignore_target()
	delivered[cpu()] = $sk && sock_is_traced($sk) ? $skb : 0
}

probe kernel.trace("skb:kfree_skb") {
	ignore_target()
	if ($skbaddr == delivered[cpu()] ||
	    ($skb->sk ? sock_is_traced($skb->sk) : is_traced(tid()) && !in_interrupt()))
		@count_drop
	else
		others++
	delete delivered[cpu()]
}
%)

probe end {
	printf("%10s  %-32s %s\n", "DROPS", "FUNCTION", "REASON")
	foreach (count = [location, reason] in drops-)
		printf("%10d  %-32s %s\n", count, symname(location), reason < 0 ? "unknown" :
		       str_replace(enum_name("skb_drop_reason", reason), "SKB_DROP_REASON_", ""))
	if (others)
		printf("%d more were of other sockets, or of none; add -a to see them\n", others)
}
