# shellcheck shell=bash
# The same spine on this machine's own kernel, at full speed.

test_a_burst_arrives_whole_and_in_order() {
	run_ok ktrace -e syscalls:sys_enter_lseek --format json -b 32M -- counted seek 300000
	grep -o '"offset":[0-9]*' out | cut -d: -f2 | cmp - <(seq 0 299999)
}

test_a_stalled_consumer_loses_nothing_while_the_spill_has_room() {
	KTRACE_SPILL=64M ktrace -e syscalls:sys_enter_lseek -b 64M -c 'counted seek 1200000; touch ended' |
		{ eventually test -e ended && grep -c 'counted-.*sys_enter_lseek'; } >out
	assert_eq "$(<out)" 1200000
}

test_past_the_spill_limit_losses_are_counted_exactly() {
	local lost
	KTRACE_SPILL=256k ktrace -e syscalls:sys_enter_lseek -b 64 -c 'counted seek 500000; touch ended' 2>err |
		{ eventually test -e ended && grep -c 'counted-.*sys_enter_lseek'; } >out
	lost=$(sed -n 's/.*warning: \([0-9,]*\) events were lost.*/\1/p' err)
	# The shell's exit, and that of touch, are lost or not as it happens.
	assert_between $(($(<out) + ${lost//,/})) 500000 500012
}
