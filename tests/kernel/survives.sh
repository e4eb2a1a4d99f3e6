# shellcheck shell=bash
# quick run: 6.1
# A quick form of what `make stress` runs.
# shellcheck source=tests/support/stress.sh
. "$TOP/tests/support/stress.sh"

test_a_random_signal_at_a_random_moment_leaves_nothing() {
	random_signals 8
}

test_a_failure_at_any_write_leaves_nothing() {
	failed_writes 11 1 2
}

test_runs_at_once_each_get_their_own_counts() {
	runs_at_once 3
}

test_a_stalled_reader_loses_only_what_is_reported() {
	stalled_reader 40000 8 64k
}

test_a_full_disk_keeps_the_old_recording_and_the_start_of_the_new() {
	full_disk 4m 20000
}

test_a_fork_storm_with_pid_reuse_keeps_names_apart() {
	fork_storm 150
}

test_a_cpu_may_go_offline_and_online() {
	cpu_hotplug 1
}

test_a_target_may_be_in_a_pid_namespace() {
	target_in_a_pid_namespace 20
}

test_a_binary_may_be_replaced_while_traced() {
	replaced_binary
}

test_a_low_descriptor_limit_is_named() {
	few_descriptors 7 12 40
}

test_memory_stays_flat() {
	long_run 3 8192
}
