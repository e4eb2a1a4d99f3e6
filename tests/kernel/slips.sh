# shellcheck shell=bash
# quick run: 6.12
# CPUs and switches that change under a run. tests/native/slips.sh has the targets that slip away.
# shellcheck source=tests/native/slips.sh
. "$TOP/tests/native/slips.sh"

CPU1=/sys/devices/system/cpu/cpu1/online
FTRACE=/proc/sys/kernel/ftrace_enabled
KPROBES=/sys/kernel/debug/kprobes/enabled

# run_with FILE VALUE COMMAND...: runs it as `run` does, and then puts the file's value back.
run_with() {
	local old
	old=$(<"$1")
	echo "$2" >"$1"
	run "${@:3}"
	echo "$old" >"$1"
}

test_setgid_programs() {
	test_a_setgid_command_is_measured_whole
	test_a_setgid_descendant_is_caught_again
}

test_lost_main_threads() {
	test_the_main_thread_ends_during_the_run
}

test_a_target_is_followed_onto_a_cpu_that_was_offline() {
	local script="echo 1 >$CPU1; taskset -c 1 slippery work"
	run_with $CPU1 0 ktrace stat --format json -e uprobe:slippery:tick -e $CALLS -- sh -c "$script"
	assert_json out '(.events | map(.count)) == [101, 100] and all(.doubts[]; .kind != "cpus")' # and the shell's
}

test_the_machine_is_watched_on_a_cpu_that_comes_back() {
	local script="echo 0 >$CPU1; echo 1 >$CPU1; taskset -c 1 slippery late"
	run_with $CPU1 1 ktrace profile -a --format json -- sh -c "$script"
	assert_spin_is_named
	has_doubt cpus 'CPU 1 came online'
	run_with $CPU1 0 ktrace stat -a --format json -- sh -c "echo 1 >$CPU1; sleep 2"
	assert_json out '.task_clock_ns > .elapsed_ns + 1e9 and .task_clock_ns < 2 * .elapsed_ns + 1e8'
	has_doubt cpus 'CPU 1 came online'
}

test_ftrace_that_is_off_is_named() {
	echo 0 2>/dev/null >$FTRACE || skip "this kernel does not let ftrace be switched off"
	echo 1 >$FTRACE
	run_with $FTRACE 0 ktrace -p function -l vfs_write -- true
	assert_status 1
	assert_has err 'kernel.ftrace_enabled is 0'
	run_with $FTRACE 0 ktrace doctor
	assert_has out 'ftrace-enabled +no'
}

test_switches_that_are_off_are_named() {
	run_with $KPROBES 0 ktrace stat --format json -e kprobe:vfs_write -- true
	has_doubt switched-off 'kprobes/enabled is 0'
	run_with $KPROBES 0 ktrace stat --strict -e sched:sched_switch -- true
	assert_status 0
	run_with /proc/sys/kernel/kptr_restrict 2 ktrace profile --format json -- true
	has_doubt switched-off kptr_restrict
	run_with /proc/sys/kernel/sched_schedstats 0 ktrace stat --format json -e sched:sched_stat_wait -- true
	has_doubt switched-off sched_schedstats
}

test_switches_that_go_off_during_a_run_are_named() {
	run_with $KPROBES 1 ktrace stat --format json -e kprobe:vfs_write -- \
		sh -c "echo 0 >$KPROBES; sleep 0.5; echo 1 >$KPROBES"
	has_doubt switched-off 'during the run, kprobes/enabled'
	run_ok ktrace hist --format json -e $CALLS -- sh -c "echo 0 | tee $TRACEFS/instances/ktrace_*/tracing_on >/dev/null"
	has_doubt switched-off 'tracing_on'
	run_ok ktrace -e $CALLS -- sh -c "echo 0 | tee $TRACEFS/instances/ktrace_*/events/syscalls/enable >/dev/null"
	assert_has err 'changed this run.s set_event'
}
