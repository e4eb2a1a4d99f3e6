# shellcheck shell=bash

answer() {
	ktrace report --format json "${@:2}" | jq -c "$1"
}

test_views_count_a_known_workload_in_a_recording_and_its_text() {
	local input
	run_ok ktrace record -e raw_syscalls -e syscalls:sys_enter_write -e syscalls:sys_exit_write \
		-- dd if=/dev/zero of=/dev/null bs=7 count=123 status=none
	ktrace report >trace.txt
	for input in trace.dat trace.txt; do
		assert_eq "$(answer '.syscalls[]|select(.syscall=="write")|[.calls,.errors]' \
			--view syscalls "$input")" '[123,0]'
		assert_eq "$(answer '[.rows[]|[.fd,.count,.sum]]' \
			-F 'sys_enter_write: count == 7' --by fd --sum count "$input")" '[[1,123,861]]'
	done
}

test_the_kernels_text_is_read_with_any_options() {
	local dir=$TRACEFS/instances/text option
	mkdir "$dir"
	echo 1 >"$dir/events/syscalls/sys_enter_getppid/enable"
	echo 1 >"$dir/options/stacktrace"
	counted getppid 5
	echo 0 >"$dir/tracing_on"
	for option in irq-info noirq-info record-tgid sym-offset latency-format; do
		echo $option >"$dir/trace_options"
		cat "$dir/trace" >$option.txt
	done
	echo norecord-tgid >"$dir/trace_options"
	rmdir "$dir"
	for option in *.txt; do
		run_ok ktrace report --comm counted --view stacks --format json "$option"
		assert_lacks err .
		assert_has out '"count":5,.*"event":"sys_enter_getppid".*'"$SYSCALL_ENTRY"
	done
}

test_the_kernels_function_graph_is_read_with_any_columns() {
	local option
	echo '*sys_getppid' __task_pid_nr_ns >"$TRACEFS/set_ftrace_filter"
	echo function_graph >"$TRACEFS/current_tracer"
	counted getppid 5
	echo 0 >"$TRACEFS/tracing_on"
	for option in funcgraph-{cpu,abstime,proc} latency-format nofuncgraph-{duration,cpu}; do
		echo "$option" >"$TRACEFS/trace_options"
		cat "$TRACEFS/trace" >"$option.txt"
	done
	for option in nofuncgraph-{abstime,proc} nolatency-format funcgraph-{duration,cpu}; do
		echo "$option" >"$TRACEFS/trace_options"
	done
	echo nop >"$TRACEFS/current_tracer"
	echo >"$TRACEFS/set_ftrace_filter"
	echo 1 >"$TRACEFS/tracing_on"
	for option in *.txt; do
		run_ok ktrace report --view funcs --format csv "$option"
		assert_lacks err .
		assert_has out 'sys_getppid,5,'
	done
}
