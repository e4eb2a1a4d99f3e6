# shellcheck shell=bash
# Return probes in programs, for this machine's kernel and the guests'. See workloads/exits.c.
# shellcheck disable=SC2016

# results FUNCTION: what it returned, from the events in `out`.
results() {
	sed -n "s/.*\"uretprobe:$1\".*\"ret\":\([-0-9]*\).*/\1/p" out | xargs
}

check_go_returns() {
	need exits_go
	run_ok ktrace run --strict -e 'global right, all
		probe process.function("main.descend").return { all++; right += returnval() == @entry($depth) }
		probe end { printf("%d of %d\n", right, all) }' -- exits_go
	assert_has out '^1000 of 1000$'
	assert_lacks err 'did not return'
	run_ok ktrace stat -e uprobe:main.descend --format json -- exits_go
	assert_json out '.events[0].count == 1000'
}

# counts: "NAME=CALLS ..." by name, from a summary in CSV in `out`.
counts() {
	awk -F, 'NR > 1 { print $1 "=" $2 }' out | LC_ALL=C sort | xargs
}

check_counts_of_calls() {
	run_ok ktrace calls --summary --format csv -- exits
	assert_eq "$(counts)" "by_pointer=10 called_blindly=3 empty=10 fib=177 fibre=2 gives_way=20 \
hands_over=10 hands_to_jumper=10 has_cold_part=10 has_table=10 inner=30 jump_about=1 jumps_out=20 \
main=1 rare=4 spins=10 switch_stacks=1 to_library=10"
	assert_has err '6 calls of hands_to_jumper, jumps_out did not return'
	assert_lacks err 'switched stacks'
}
