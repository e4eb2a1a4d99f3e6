# shellcheck shell=bash
# shellcheck source=tests/support/whatif.sh
. "$TOP/tests/support/whatif.sh"

test_processes_joined_by_a_pipe_live_and_recorded() {
	use_private_libc
	check_whatif_pipes
}

test_progress_and_latency() {
	use_private_libc
	check_whatif_marks
}

test_joins_that_did_not_block_are_seen() {
	use_private_libc
	check_whatif_joins
}

test_locks_that_did_not_block_are_seen() {
	use_private_libc
	check_whatif_locks
}

test_tcp_within_the_program_is_a_wait_for_its_sender() {
	use_private_libc
	check_whatif_loopback
}

test_timed_waits_do_not_hold_the_run_to_its_length() {
	need xz
	use_private_libc
	head -c 2M "$(gcc -print-prog-name=cc1)" >data
	run_ok ktrace whatif -o run.dat -- xz -T2 -9e data
	ktrace whatif -i run.dat --speedup start_thread=90% --format json >answer
	assert_json answer '.predicted_gain_percent > 75'
}
