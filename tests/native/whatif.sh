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

# dd's one buffer is all the memory that it has.
test_a_large_program_is_known_by_its_memory() {
	local size
	use_private_libc
	for size in 1 20; do
		run_ok ktrace whatif -o $size.dat -- dd if=/dev/zero of=/dev/null bs=${size}M count=$((2000 / size))
		run_ok ktrace whatif -i $size.dat --speedup read=50% --format json
		assert_json out "(.high_gain_percent - .predicted_gain_percent > 5) == ($size == 20)"
	done
}
