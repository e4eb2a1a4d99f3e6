# shellcheck shell=bash
# quick run: 6.1
# shellcheck source=tests/support/returns.sh
. "$TOP/tests/support/returns.sh"

test_go() {
	check_go_returns
}

test_a_flight_recorder_keeps_plain_returns_and_says_so() {
	run ktrace start -e uretprobe:exits:hands_over
	assert_has err 'no return instruction of its own'
	run_ok ktrace start -e uretprobe:exits:has_cold_part
	exits
	run_ok ktrace extract -o kept.dat
	run_ok ktrace reset
	run_ok ktrace report --format json kept.dat
	assert_eq "$(results has_cold_part)" '-1 1 2 3 4 -1 6 7 8 9'
}

test_counts_of_calls() {
	check_counts_of_calls
}
