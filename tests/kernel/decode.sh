# shellcheck shell=bash
# quick run: 6.1
# Thread states, nested calls and system calls, against what the kernel counts for itself.

view() {
	ktrace report --view "$1" --format json "${3:-trace.dat}" | jq -c "$2"
}

# The shell works, sleeps and works, and then prints its pid and /proc's nanoseconds on a CPU.
# shellcheck disable=SC2016
WORK='work() { read -r from _ </proc/self/schedstat; ns=$from
	while [ $((ns - from)) -lt 400000000 ]; do read -r ns _ </proc/self/schedstat; done; }
	work; sleep 1; work; echo $$ $ns'

test_run_time_is_what_the_kernel_charged() {
	local scope input pid ns
	for scope in --buffer=4M -a; do
		run_ok ktrace record "$scope" -e sched:sched_switch -e sched:sched_waking -- sh -c "$WORK"
		read -r pid ns <out
		ktrace report >trace.txt
		for input in trace.dat trace.txt; do
			assert_between "$(view sched ".tasks[]|select(.tid==$pid).run_ns" $input)" \
				$((ns * 85 / 100)) $((ns * 125 / 100))
		done
		[[ $scope == -a ]] ||
			assert_eq "$(view sched '[.tasks[]|select(.run_ns).comm]|unique')" '["sh","sleep"]'
	done
}

test_a_32_bit_program_has_numbers_of_its_own() {
	[[ $(uname -m) == x86_64 ]] || skip 'the workload is for x86'
	run_ok ktrace record -e raw_syscalls -- thirty_two
	ktrace report >trace.txt
	for input in trace.dat trace.txt; do
		assert_eq "$(view syscalls '[.syscalls[].syscall|select(startswith("syscall32_")|not)]' $input)" \
			'["execve"]'
		ktrace report --format perfetto $input >slices
		assert_has slices syscall32_
	done
}

test_a_function_graph_adds_up_as_a_flame_graph() {
	local slower total
	for slower in --buffer=4M --slower=1ms; do
		run_ok ktrace record -p function_graph -l do_nanosleep -l hrtimer_nanosleep "$slower" \
			-- counted nap 3
		total=$(view funcs '.functions[]|select(.function=="hrtimer_nanosleep").total_ns')
		assert_between "$total" 150000000 30000000000
		run_ok ktrace profile -i trace.dat -o flame.folded
		assert_has flame.folded '^counted;hrtimer_nanosleep;do_nanosleep [0-9]{9}'
		assert_eq "$(awk '{ sum += $NF } END { printf "%.0f", sum }' flame.folded)" "$total"
		assert_eq "$(ktrace report --format perfetto |
			jq '[.traceEvents[]|select(.name=="do_nanosleep")]|length')" 3
	done
}

test_time_off_the_traced_cpus_is_unknown() {
	(($(nproc) > 1)) || skip 'needs two CPUs'
	run_ok ktrace record -M 1 -e sched:sched_switch -e sched:sched_waking -- \
		taskset 1 sh -c 'sleep 0.1; taskset -p 2 $$; sleep 0.5; taskset -p 1 $$; sleep 0.1'
	assert_between "$(view sched '[.tasks[]|select(.comm=="sh").unknown_ns]|max')" \
		500000000 60000000000
}
