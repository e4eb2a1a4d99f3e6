# shellcheck shell=bash
# quick run: 6.1
# shellcheck source=tests/support/whatif.sh
. "$TOP/tests/support/whatif.sh"

test_processes_joined_by_a_pipe_live_and_recorded() {
	check_whatif_pipes
}

test_progress_and_latency() {
	check_whatif_marks
}

# With a busy neighbour on its CPU, the timer's interrupt lands on the neighbour.
test_a_sleep_is_not_blamed_on_the_task_that_was_interrupted() {
	KTRACE_WITHOUT=kprobes run_ok ktrace whatif --format json -- taskset 1 whatif_sleeper prefetch=70 handle=50
	tail -n 1 out >answer
	assert_json answer 'all(.waits[]; .on == "join" or .count < 10)'
}

test_joins_and_tcp() {
	check_whatif_joins
	ip link set lo up
	check_whatif_loopback
}

test_the_path_through_make_has_command_lines() {
	need make
	printf 'all: first\n\tsleep 0.01\nfirst:\n\tsleep 0.02\n' >Makefile
	run_ok ktrace whatif --format json -- make -s -j2
	assert_json out '[.commands[].command] | sort == ["make -s -j2", "sleep 0.01", "sleep 0.02"]'
}
