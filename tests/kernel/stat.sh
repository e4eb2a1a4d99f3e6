# shellcheck shell=bash
# ktrace stat.

test_counts_equal_those_of_perf_stat() {
	need perf
	local names=(syscalls:sys_enter_{write,execve,mmap} syscalls:sys_exit_{execve,kill}
		raw_syscalls:sys_enter task:task_rename) mode
	# On arm64 the loader unmaps less where a library happens to be aligned, so both runs get one layout.
	setarch -R perf stat -x, -o perf.csv "${names[@]/#/-e}" -- env "$WORKLOADS/counted" write 40
	jq -Rn '[inputs | split(",") | select(length > 2) | {(.[2]): (.[0] | tonumber)}] | add' perf.csv >expected
	for mode in --strict --no-offload; do
		run_ok setarch -R ktrace stat $mode --format json -e 'syscalls:sys_*' -e raw_syscalls:sys_enter \
			-e task:task_rename -- env "$WORKLOADS/counted" write 40
		cat expected out >both
		# shellcheck disable=SC2016
		assert_json_lines both '(.[1].events | map({(.event): .count}) | add) as $ours |
			.[0] | length == 7 and .["syscalls:sys_enter_write"] == 40 and
			all(to_entries[]; .value == ($ours[.key] // 0))'
	done
}

test_filters_probes_and_counters() {
	run ktrace stat --format json -e syscalls:sys_enter_write -f 'count > 1000' -e "kprobe:${SYS}lseek" \
		-e sched:sched_switch -e "uprobe:$WORKLOADS/edges:descend" -- sh -c 'edges; exit 3'
	assert_status 3
	# shellcheck disable=SC2016
	assert_json out '(.events | map({(.event): .count}) | add) as $n |
		$n["syscalls:sys_enter_write"] == 12 and $n["kprobe:'"$SYS"'lseek"] == 48 and
		$n["uprobe:descend"] == 20 and $n["sched:sched_switch"] == .context_switches and
		.context_switches >= 4 and .page_faults > 20 and .task_clock_ns > 0 and .elapsed_ns >= 60e6'
}

test_the_whole_machine_and_intervals() {
	run_ok ktrace stat -a --format json -I 20ms -e syscalls:sys_enter_lseek -f 'fd == 9' -- edges
	assert_json_lines out '(map(.events[0].count) | add) == 48'
}

# A task's counter would miss the last: it fires before the new task's counters are on.
test_a_kprobe_takes_a_counter_where_that_sees_every_hit() {
	local events=(-e kprobe:vfs_write -e kprobe:schedule_tail)

	run_ok ktrace stat --explain "${events[@]}" -- true
	assert_count out 'only counting' 1
	assert_has out '^# cost of kprobe:vfs_write, .*: kprobe, counter$'
	run_ok ktrace stat --format json "${events[@]}" -c 'counted write 300; counted getppid 1 4; :'
	assert_json out '[.events[] | [.event, .count]] | sort == [["kprobe:schedule_tail", 5], ["kprobe:vfs_write", 300]]'
}

test_max_overhead_counts_the_hits_of_other_tasks_and_of_a_tracer() {
	counted write 1000000000 &
	run_ok ktrace -e kprobe:vfs_write -e sched_process_exec --max-overhead 0.001 -- sleep 1000
	assert_has err 'the run was ended after .* most went to kprobe:vfs_write, at'
	run_ok ktrace record -p function -l vfs_write --max-overhead 0.001 -x $!
	assert_has err 'the run was ended after .* most went to the tracer, at'
	kill $!
	wait
}
