# shellcheck shell=bash
# Every planted cause of a slow span, with the whole machine's switches.
# shellcheck source=tests/support/why-span.sh
. "$TOP/tests/support/why-span.sh"

test_a_lock_held_by_a_sleeper() {
	check_span_lock
}

test_a_chain_of_two_locks() {
	check_span_chain
}

test_a_file_lock_of_another_process() {
	check_span_flock
}

test_an_fsync() {
	check_span_fsync
}

test_a_cpu_hog() {
	check_span_hog
}

test_a_cpu_quota() {
	check_span_quota
}

test_a_storm_of_faults() {
	check_span_faults
}

test_a_slow_path() {
	check_span_path
}
