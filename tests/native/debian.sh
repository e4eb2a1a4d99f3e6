# shellcheck shell=bash
# A quick part of `make peers`, and what users must be told of other people's programs.
# shellcheck source=tests/peers/compare.bash
. "$TOP/tests/peers/compare.bash"

test_gofmt_calls() { compare_calls gofmt; }
test_setuid_calls() { compare_calls setuid; }
test_git_stat() { compare_stat git; }
test_redis_sched() { compare_sched redis; }
test_make_wall() { compare_wall make; }
test_gofmt_functions() { compare_functions gofmt; }
test_git_heap() { compare_heap git; }

test_an_exec_is_no_truncated_stack() {
	run_ok ktrace profile -e page-faults -o faults.folded -- sh -c '/bin/true; /bin/true'
	assert_has faults.folded 'execve;.*load_elf_binary'
	assert_lacks faults.folded 'truncated.*load_elf_binary'
}

test_stacks_that_are_too_deep_are_a_doubt() {
	run_ok ktrace profile --format json -- shares deep 100
	assert_json out '[.doubts[].kind] == ["truncated-stacks"]'
}

# vfork has no arguments, so one function serves it for both ABIs.
test_a_native_call_has_its_native_name() {
	[[ $(uname -m) == x86_64 ]] || skip 'the names are those of x86'
	run_ok ktrace profile --off-cpu -o waits.folded -- dash -c 'sleep 0.1; :'
	assert_has waits.folded ';__(x64|do)_sys_vfork;'
	assert_lacks waits.folded __ia32_sys_
}

test_a_file_without_names_is_explained() {
	strip -o bare "$WORKLOADS/shares"
	run_ok ktrace profile -- ./bare plain 200
	assert_has out '^[0-9]+% is in code of .*/bare that has no name; build it without stripping it'
	run_ok ktrace profile -- shares plain 200
	assert_lacks out 'has no name'
}

# The recording has the wake-up of a task outside the target, but seldom the switch that follows.
test_a_recording_gives_only_its_targets_latencies() {
	mkfifo pipe
	taskset 1 cat pipe >/dev/null &
	run_ok ktrace record -e sched:sched_waking -e sched:sched_switch -- \
		taskset 1 dash -c 'exec >pipe; sleep 0.1; echo; sleep 0.1; echo $$ >pid'
	run_ok ktrace hist -i trace.dat --begin sched:sched_waking:pid --end sched:sched_switch:next_pid \
		--by pid --format json
	assert_json out "any(.rows[]; .pid == $(<pid)) and all(.rows[]; .pid != $!)"
}

# perf's counter of this event adds up its nanoseconds.
test_stat_counts_events_that_perf_weighs() {
	run_ok ktrace stat --format json -e sched:sched_stat_runtime -- shares plain 100
	assert_json out '.events[0].count > 0 and .events[0].count < .task_clock_ns / 1000'
}
