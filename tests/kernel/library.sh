# shellcheck shell=bash
# quick run: 6.1
# libktrace, live, on workloads whose counts are known.

test_the_manuals_latency_histogram() {
	assert_between "$("$TOP/tests/support/example" latency "$TOP/man/libktrace.3" | wc -l)" 10 39
	run_ok library-latency kprobe:do_nanosleep counted nap 4
	assert_has out '^counted: 4 calls'
	# Each nap takes 50 ms or more.
	assert_eq "$(awk '$1 == ">=" && $2 >= 33554432 { n += $4 } END { print n }' out)" 4
}

test_a_program_of_release_0_1_traces() {
	run_ok library_0_1 -- sh -c 'probed; exit 3'
	assert_eq "$(cat out)" '9000 bytes, 0 lost, status 3'
}

test_rows_are_the_same_in_the_kernel_in_user_space_and_from_a_recording() {
	local query=(event=syscalls:sys_enter_write keys=comm dist=count)
	local want='syscalls:sys_enter_write [probed] count 4 sum 10000 512:1 1024:1 2048:2'
	run_ok library rows "${query[@]}" -- probed
	assert_eq "$(cat out)" "$want"
	run_ok library rows "${query[@]}" no-offload=1 output=t.dat -- probed
	assert_eq "$(cat out)" "$want"
	run_ok library rows "${query[@]}" input=t.dat
	assert_eq "$(cat out)" "$want"
}

test_time_between_two_events() {
	local pair=(begin=syscalls:sys_enter_getppid end=syscalls:sys_exit_getppid keys=comm)
	run_ok library rows "${pair[@]}" -- counted getppid 25
	assert_has out '\[counted\] count 25 sum [1-9]'
	run_ok library rows "${pair[@]}" no-offload=1 output=t.dat -- counted getppid 25
	cut -d '[' -f 2 out >live
	run_ok library rows "${pair[@]}" input=t.dat
	cut -d '[' -f 2 out | diff live -
}

test_a_full_table_counts_as_loss() {
	need_kernel hist
	run_ok library rows event=syscalls:sys_enter_lseek keys=offset size=128 -- counted seek 200
	assert_count out 'count 1$' 128
	assert_has out '^lost 72$'
	assert_has err 'is full'
}

test_triggers() {
	need_kernel hist
	run_ok library events event=syscalls:sys_enter_write trigger=hist:keys=fd:vals=count -- probed
	assert_has out 'hitcount: +4 +count: +10000'
}

test_tracers() {
	run_ok library events function=ksys_write -- probed
	assert_count out '^function at ksys_write$' 4
	run_ok library events tracer=function_graph graph=ksys_write max-graph-depth=1 -- probed
	assert_count out '^funcgraph_exit at ksys_write$' 4
}

test_stacks_have_names_live_and_in_a_recording() {
	run_ok library events event=kprobe:ksys_write stack=1 ustack=1 output=t.dat -- probed
	assert_count out '<ksys_write \[kernel\]>.*libc.*<main /.*/probed>' 4
	assert_count out . 4
	mv out live
	run_ok library events input=t.dat stack=1 ustack=1
	diff live out
}

test_polling_gives_every_event_and_neither_waits_nor_spins() {
	local start=$SECONDS stack
	for stack in 0 1; do
		run_ok library poll event='syscalls:sys_enter_*nanosleep' stack=$stack -- counted nap 6
		assert_count out '^sys_enter_.*nanosleep' 6
		assert_between "$(sed -n 's/^waits //p' out)" 2 $((200 * (SECONDS - start + 1)))
	done
}

test_explain_and_list() {
	run_ok library explain event=kprobe:vfs_read function=vfs_write -- touch ran
	assert_has out "^echo 'p:.* vfs_read'"
	assert_has out 'vfs_write'
	[[ ! -e ran ]]
	run_ok library list events sched_switch
	assert_has out '^events\|sched:sched_switch\|.*next_pid'
	run_ok library list tracers -
	assert_has out '^tracers\|function_graph\|'
}
