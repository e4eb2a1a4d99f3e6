# dropwatch: Where does the kernel drop packets, and why?
#
# At the end, prints the drops on the whole machine, even with a target, by the function that freed
# the packet and the reason that it gave, which is unknown before Linux 5.17.
#
# area: network
# needs: skb events, and BTF for the names of reasons
# example: ktrace run dropwatch -d 10

global drops

probe kernel.trace("skb:kfree_skb") {
	ignore_target()
	drops[$location, @choose_defined($reason, -1)]++
}

probe end {
	printf("%10s  %-32s %s\n", "DROPS", "FUNCTION", "REASON")
	foreach (count = [location, reason] in drops-)
		printf("%10d  %-32s %s\n", count, symname(location), reason < 0 ? "unknown" :
		       str_replace(enum_name("skb_drop_reason", reason), "SKB_DROP_REASON_", ""))
}
