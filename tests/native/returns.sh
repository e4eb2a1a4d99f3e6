# shellcheck shell=bash
# shellcheck disable=SC2016
# shellcheck source=tests/support/returns.sh
. "$TOP/tests/support/returns.sh"

# calls_of FUNCTION: how many were timed, from funclatency's output in `out`.
calls_of() {
	sed -n "s/^$1: \([0-9]*\) calls.*/\1/p" out
}

need_uprobes() {
	[[ -e $TRACEFS/uprobe_events ]] || skip 'this kernel has no uprobes'
}

test_each_kind_of_exit() {
	need_uprobes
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

test_returns_are_paired() {
	need_uprobes
	run_ok ktrace run funclatency 'exits:*' -- exits
	assert_eq "$(for f in inner hands_over fib empty spins jumps_out hands_to_jumper gives_way; do calls_of $f; done | xargs)" \
		'30 10 177 10 10 17 7 20'
	assert_has err '3 calls of hands_to_jumper did not return'
	assert_has err '3 calls of called_blindly ended in a tail call'
	# The time of a tail call is its caller's too.
	assert_between "$(sed -n 's/^hands_over: .* mean \([0-9]*\) ns.*/\1/p' out)" 2000000 60000000000
	assert_between "$(sed -n 's/^by_pointer: .* mean \([0-9]*\) ns.*/\1/p' out)" 2000000 60000000000
}

test_go() {
	need_uprobes
	check_go_returns
}

test_a_filter_sees_the_result_of_a_tail_call() {
	need_uprobes
	run_ok ktrace -e uretprobe:hands_over -f 'ret > 108' -e uretprobe:to_library -f 'ret != 5' -- exits
	assert_count out ' hands_over: +\(.* <- .*\) ret=1(09|10)$' 2
	assert_lacks out to_library
}

test_fibres_keep_their_own_arguments() {
	need_uprobes
	run_ok ktrace run -e 'probe process.function("gives_way").return { println($me == $return) }' -- exits
	assert_count out '^1$' 20
}

test_panics_are_counted() {
	need_uprobes
	need exits_rust
	run_ok ktrace hist --latency -e uprobe:risky --format json -- exits_rust
	assert_json out '.unmatched == 25 and ([.. | .count? | numbers] | max) == 75'
}

test_funcslower_takes_functions_that_give_no_number() {
	need_uprobes
	run_ok ktrace run funcslower --min 1ns 'exits:*ra*' -- exits
	assert_count out ' -  rare$' 4
	assert_count out ' 0x5  to_library$' 10
}

test_a_recording_is_paired_as_a_run_is() {
	need_uprobes
	run_ok ktrace record -e 'uprobe:*jump*' -e 'uretprobe:*jump*' -- exits
	run_ok ktrace hist --latency -e uprobe:hands_to_jumper -i trace.dat --format json
	assert_json out '.unmatched == 3 and ([.. | .count? | numbers] | max) == 7'
}

test_no_probe_goes_on_a_vector_instruction() {
	local start
	need_uprobes
	start=$(nm "$WORKLOADS/exits" | sed -n 's/ t starts_with_vector$//p')
	[[ $start ]] || skip 'this is not x86'
	run_ok ktrace -e uprobe:starts_with_vector --explain -- exits
	assert_has out "exits:0x0*$(printf %x $((16#$start + 4)))\b"
}

test_only_unsafe_has_the_kernel_replace_a_return_address() {
	need_uprobes
	run_ok ktrace explain -e 'probe process.function("*").return { println(1) }' -- exits
	assert_has out 'p:.*uretprobe/to_library '
	assert_lacks out 'r:.*uretprobe/'
	run_ok ktrace run --unsafe --strict -e 'probe process.function("called_blindly").return {
		println($return, user_string($text)) }' -- exits
	assert_eq "$(xargs <out)" '11 22 33'
}
