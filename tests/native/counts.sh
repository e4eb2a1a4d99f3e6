# shellcheck shell=bash disable=SC2016
# Bare counts in perf counters, what explain says of costs, and --max-overhead.

COUNT='probe syscall.getppid { count }'

test_a_bare_count_takes_a_counter_and_agrees_with_the_vm() {
	local script='probe syscall.{getppid,execve,exit_group} { count }
		probe syscall.lseek { if ($offset < 30) count }' command='counted getppid 500 4; counted seek 100'

	run_ok ktrace explain -e "$COUNT" -c true
	assert_has out '^# perf_event_open: syscalls:sys_enter_getppid, on the target, only counting$'
	assert_has out '^# cost of syscalls:sys_enter_getppid, about [0-9]+ ns a hit: tracepoint, counter$'
	ktrace run --no-offload -e "$script" -c "$command" >in-vm
	run_ok ktrace run -e "$script" -c "$command"
	assert_has out 'lseek: 30$'
	diff in-vm out
}

test_a_counter_follows_threads_that_are_there_and_adds_up_over_ticks() {
	WAIT_FOR=go counted getppid 30000 3 &
	start_ktrace run -x $! -e 'global n, all
		probe syscall.getppid { n++ }
		probe timer.ms(5), end { all += n; delete n }
		probe end { println(all) }'
	touch go
	wait
	assert_eq "$(<out)" 90000
}

test_a_function_of_a_program_is_counted_in_its_children_too() {
	local probe=uprobe:$WORKLOADS/counted:counted_call

	run_ok ktrace stat -e "$probe" --format json -c 'counted call 700 & counted call 50; wait; counted call 4'
	assert_json out '.exact and .events[0].count == 754'
}

# A task's counters end before its exit does.
test_what_a_task_raises_late_in_its_exit_gets_no_counter() {
	local script='probe kernel.trace("signal:signal_generate") { if ($sig == 17 && $code == 1) count }'

	run_ok ktrace explain -e "$script" -c true
	assert_lacks out 'only counting'
	run_ok ktrace run -e "$script" -c '/bin/true; /bin/true; :'
	assert_has out ': 3$'
}

test_explain_gives_the_ways_of_each_probe() {
	run_ok ktrace explain -e "probe syscall.getppid { print_ubacktrace() }
		probe process(\"$WORKLOADS/counted\").function(\"counted_call\") { println(1) }" -c true
	assert_has out '^# cost of syscalls:sys_enter_getppid, about [0-9.]+ us a hit: tracepoint, ring, user stack$'
	assert_has out '^# cost of uprobe:counted_call, about [0-9.]+ us a hit: uprobe, ring$'
}

# too_costly PROBE ARG...: the run, which would last for hours, is ended for the sake of that probe.
too_costly() {
	run_ok timeout 60 ktrace "${@:2}"
	assert_has err "the run was ended after .* --max-overhead is 0.01%; most went to $1, at [1-9][0-9,]+ hits a second"
}

test_max_overhead_ends_a_run_and_names_the_probe() {
	local forever=99999999999 limit=(--max-overhead 0.01) rare=(-e syscalls:sys_enter_openat)

	too_costly syscalls:sys_enter_getppid run "${limit[@]}" -e "$COUNT" -- counted getppid $forever
	assert_has out 'getppid: [1-9][0-9]+$'
	too_costly syscalls:sys_enter_getppid record "${limit[@]}" "${rare[@]}" -e sys_enter_getppid -- counted getppid $forever
	run_ok ktrace report --summary --format json
	assert_json out 'any(.doubts[]; .kind == "overhead")'
	too_costly uprobe:counted_call record "${limit[@]}" "${rare[@]}" -e "uprobe:$WORKLOADS/counted:counted_call" -- counted call $forever
	too_costly cpu-clock profile "${limit[@]}" -F 2000 -- counted call $forever
}

test_max_overhead_leaves_a_cheap_run_alone() {
	run_ok ktrace stat --max-overhead 5% --format json -e syscalls:sys_enter_nanosleep -- counted nap 8
	assert_json out '.exact and .events[0].count == 8'
}

test_max_overhead_is_checked() {
	local value
	for value in 0 -1 101 5x nan ''; do
		run ktrace stat --max-overhead "$value" -- true
		assert_status 2
		assert_has err 'is not a percentage'
	done
	run ktrace start --max-overhead 5 -e sys_enter_getppid -- true
	assert_status 2
	assert_has err 'flight recorder'
}
