# shellcheck shell=bash
# At full size, for `make stress`.
# shellcheck source=tests/support/stress.sh
. "$TOP/tests/support/stress.sh"

test_a_random_signal_at_a_random_moment_leaves_nothing() {
	random_signals 200
}

test_a_failure_at_any_write_leaves_nothing() {
	failed_writes 1 {0..7}
}

test_runs_at_once_each_get_their_own_counts() {
	runs_at_once 16
}

test_a_stalled_reader_loses_only_what_is_reported() {
	stalled_reader 3000000 1024 16M
}

test_a_tiny_buffer_loses_only_what_is_reported() {
	stalled_reader 1000000 8 256k
}

test_a_full_disk_keeps_the_old_recording_and_the_start_of_the_new() {
	full_disk 16m 1000000
}

test_a_killed_recording_keeps_the_old_one_and_its_own_start() {
	killed_recordings 20
}

test_a_fork_storm_with_pid_reuse_keeps_names_apart() {
	fork_storm 10000
}

test_a_cpu_may_go_offline_and_online() {
	cpu_hotplug 20
}

test_a_target_may_be_in_a_pid_namespace() {
	target_in_a_pid_namespace 10000
}

test_a_binary_may_be_replaced_while_traced() {
	replaced_binary
}

test_a_low_descriptor_limit_is_named() {
	few_descriptors {5..40}
}

test_memory_stays_flat() {
	long_run 600 2048
}
