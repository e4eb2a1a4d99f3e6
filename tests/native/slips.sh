# shellcheck shell=bash
# Targets that slip away from perf or from a probe, and clocks that are not the kernel's.

CALLS=syscalls:sys_enter_getppid

# has_doubt KIND REGEX: in `out` and on standard error.
has_doubt() {
	assert_json out ".exact == false and any(.doubts[]; .kind == \"$1\" and (.message | test(\"$2\")))"
	assert_has err "$2"
}

make_setgid() {
	cp "$WORKLOADS/slippery" prog
	chgrp 65534 prog
	chmod g+s prog
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this folder is mounted nosuid"
}

start_target() {
	"$@" &
	target=$!
	eventually test -e ready
}

assert_ticks_match_calls() {
	assert_json out '.exact and (.events | map(.count) | length == 2 and min >= 5 and max - min <= 5)'
}

assert_spin_is_named() {
	assert_json out 'any(.functions[]; .function == "spin" and .total >= 40e6)'
}

test_a_setgid_command_is_measured_whole() {
	make_setgid
	run_ok ktrace stat --strict --format json -e $CALLS -e uprobe:./prog:tick -e sched:sched_process_exec -- ./prog work
	assert_json out '(.events | map(.count)) == [100, 100, 1] and .task_clock_ns >= 250e6'
	run_ok ktrace profile --format json -- ./prog work
	assert_spin_is_named
	assert_json out 'all(.doubts[]; .kind != "detached")'
}

test_a_setuid_command_keeps_its_identity() {
	make_setgid
	cp /usr/bin/id id
	chmod u+s id
	run_ok ktrace stat --strict --user nobody --format json -- ./id -u
	assert_json_lines out '.[0] == 0 and .[1].page_faults > 20'
}

test_a_command_with_file_capabilities_is_measured_whole() {
	need setcap
	make_setgid
	chmod g-s prog
	setcap cap_net_raw+ep prog || skip "this folder takes no capabilities"
	run_ok ktrace stat --strict --user nobody --format json -e $CALLS -e uprobe:./prog:tick -- ./prog work
	assert_json out '(.events | map(.count)) == [100, 100] and .task_clock_ns >= 250e6'
}

test_a_setgid_descendant_is_caught_again() {
	make_setgid
	run_ok ktrace stat --format json -e $CALLS -e uprobe:./prog:tick -- sh -c './prog late; slippery work; true'
	assert_json out '(.events | map(.count)) == [201, 100]' # the shell asks for its parent too
	has_doubt detached 'from prog .* miss up to'
	run_ok ktrace profile --format json -- env ./prog late
	assert_spin_is_named
}

test_without_root_a_setgid_program_is_a_doubt() {
	need setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf is for root alone here"
	make_setgid
	cp "$(command -v ktrace)" .
	run_ok setpriv --reuid 1 --regid 1 --clear-groups ./ktrace stat --format json -- ./prog work
	has_doubt detached 'from prog .* miss all that followed'
}

test_ordinary_execs_are_no_doubt() {
	run_ok ktrace stat --strict -- sh -c 'seq 50 | xargs -P 4 -n 1 true'
	run_ok ktrace --strict -e $CALLS -- sh -c 'seq 50 | xargs -P 4 -n 1 true'
}

test_a_daemon_that_is_left_is_named() {
	local flags daemon
	for flags in stat "stat -e $CALLS" profile "hist -e $CALLS"; do
		# shellcheck disable=SC2086
		run ktrace $flags --format json -- sh -c 'slippery daemon >pid'
		daemon=$(<pid)
		kill "$daemon"
		assert_status 0
		has_doubt descendants "still ran.* slippery .$daemon"
	done
}

test_a_process_without_its_main_thread() {
	start_target slippery headless
	eventually grep -q '^State:.*Z' "/proc/$target/status"
	run_ok ktrace stat --format json -e uprobe:slippery:tick -e $CALLS -x "$target" -d 1
	assert_ticks_match_calls
	run_ok ktrace profile --format json -x "$target" -d 1
	assert_spin_is_named
	run_ok ktrace profile --wall --format json -x "$target" -d 1
	assert_json out '.total <= 1.1 * .elapsed_ns and .total >= 0.8 * .elapsed_ns'
}

test_the_main_thread_ends_during_the_run() {
	run_ok ktrace stat --strict --format json -e uprobe:slippery:tick -e $CALLS -- slippery beheaded
	assert_json out '(.events | map(.count)) == [100, 100]'
	run_ok ktrace profile --format json -- slippery beheaded
	assert_spin_is_named
}

test_a_probe_goes_on_the_file_that_is_mapped() {
	cp "$WORKLOADS/slippery" prog
	start_target ./prog loop
	mv prog prog.old
	cp prog.old prog
	run_ok ktrace stat --format json -e uprobe:./prog:tick -x "$target" -d 100ms
	has_doubt other-file 'maps .*prog.old, a different file'
	mv prog.old prog
	cp prog next
	mv next prog
	run_ok ktrace stat --format json -e uprobe:./prog:tick -e $CALLS -x "$target" -d 1
	assert_ticks_match_calls
	rm prog
	run_ok ktrace stat --format json -e uprobe:./prog:tick -e $CALLS -x "$target" -d 1
	assert_ticks_match_calls
}

test_a_file_rebuilt_during_the_run_is_a_doubt() {
	cp "$WORKLOADS/slippery" prog
	run_ok ktrace stat --format json -e uprobe:./prog:tick -- sh -c 'cp prog next && mv next prog'
	has_doubt other-file 'prog was replaced during the run'
}

test_stat_fails_for_want_of_descriptors() {
	start_target slippery threads 40
	run prlimit -n100 ktrace stat -e $CALLS -x "$target" -d 100ms
	assert_status 1
	assert_has err 'ulimit -n'
}

test_durations_in_a_time_namespace() {
	unshare -T --fork true || skip "this kernel has no time namespaces"
	local offset
	for offset in 100000 -2; do
		run_ok unshare -T --monotonic $offset --fork ktrace profile --off-cpu --format json -- sleep 0.5
		assert_json out '.total >= 490e6 and .total <= .elapsed_ns and .total >= .elapsed_ns - 1.5e9'
	done
}

test_wall_time_says_that_it_sums_threads() {
	run_ok ktrace profile --wall --format json -- slippery sleepers
	assert_json out '(.title | test("summed over threads")) and .total >= 1.2e9 and .elapsed_ns < .total'
}
