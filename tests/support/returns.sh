# shellcheck shell=bash
# Return probes in programs, for this machine's kernel and the guests'. See workloads/exits.c.
# shellcheck disable=SC2016

# results FUNCTION: what it returned, from the events in `out`.
results() {
	sed -n "s/.*\"uretprobe:$1\".*\"ret\":\([-0-9]*\).*/\1/p" out | xargs
}

# calls_of FUNCTION: how many were timed, from funclatency's output in `out`.
calls_of() {
	sed -n "s/^$1: \([0-9]*\) calls.*/\1/p" out
}

check_each_kind_of_exit() {
	local name specs=()
	for name in hands_over to_library by_pointer has_cold_part has_table hands_to_jumper gives_way empty; do
		specs+=(-e "uretprobe:$name")
	done
	run_ok ktrace "${specs[@]}" --strict --format json -- exits
	assert_eq "$(results hands_over)" "$(seq 101 110 | xargs)"
	assert_eq "$(results to_library)" '5 5 5 5 5 5 5 5 5 5'
	assert_eq "$(results by_pointer)" "$(seq 100 109 | xargs)"
	assert_eq "$(results has_cold_part)" '-1 1 2 3 4 -1 6 7 8 9'
	assert_eq "$(results has_table | xargs -n1 | grep -cx 7) $(results has_table | wc -w)" '2 10'
	assert_eq "$(results hands_to_jumper)" '1 2 3 5 6 7 9'
	assert_eq "$(results gives_way)" "$(yes '0 1' | head -10 | xargs)"
	assert_count out uretprobe:empty 10
	assert_eq "$(jq -c 'select(.event == "uretprobe:hands_over") | .fields | keys' out | uniq)" \
		'["__probe_func","__probe_ret_ip","ret"]'
}

check_returns_are_paired() {
	run_ok ktrace run funclatency 'exits:*' -- exits
	assert_eq "$(for f in inner hands_over fib empty spins jumps_out hands_to_jumper gives_way; do calls_of $f; done | xargs)" \
		'30 10 177 10 10 17 7 20'
	assert_has err '3 calls of hands_to_jumper did not return'
	assert_has err '3 calls of called_blindly ended in a tail call'
	# The time of a tail call is its caller's too.
	assert_between "$(sed -n 's/^hands_over: .* mean \([0-9]*\) ns.*/\1/p' out)" 2000000 60000000000
	assert_between "$(sed -n 's/^by_pointer: .* mean \([0-9]*\) ns.*/\1/p' out)" 2000000 60000000000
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
