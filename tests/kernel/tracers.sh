# shellcheck shell=bash
# -p function and function_graph. On 6.1 the graph needs the top level; on 6.12 only its settings do.
# Each has a -l, since an emulated machine crawls with every function patched.

test_function_counts_calls_and_names_callers() {
	run_ok ktrace -p function -l 'vfs_w*' -l ksys_write -n vfs_writev --func-stack -- counted write 25
	assert_count out 'counted-.* function: +vfs_write <-- ksys_write' 25
	assert_count out 'function: +ksys_write <--' 25
	assert_count out 'kernel_stack' 50
}

test_graph_draws_a_known_call_tree() {
	run_ok ktrace record -p function_graph -g ksys_write --max-graph-depth 3 -O nofuncgraph-irqs \
		-l ksys_write -l 'vfs_*' -l write_null -l rw_verify_area -l security_file_permission \
		-e sys_enter_write -- counted write 5
	run_ok ktrace report
	assert_count out '\|  ksys_write\(\) \{' 5
	assert_count out '\|    vfs_write\(\) \{' 5
	assert_count out '[0-9.]+ us +\|      write_null\(\)' 5
	assert_count out 'sys_enter_write' 5
	assert_lacks out 'security_file_permission|vfs_read'
}

test_slower_keeps_only_slow_calls() {
	run_ok ktrace -p function_graph -l do_nanosleep --slower 2s -c 'sleep 0.001; sleep 2.1; true'
	assert_count out 'us +\|' 1
	assert_has out ' [2-9][0-9]{6}[. ].*do_nanosleep'
}

test_a_busy_top_level_is_left_alone() {
	echo 5 >"$TRACEFS/max_graph_depth"
	run ktrace -g ksys_write -l ksys_write -- true
	assert_eq "$(<"$TRACEFS/max_graph_depth")" 5
	echo 0 >"$TRACEFS/max_graph_depth"
	assert_status 1
	assert_has err "in use: .*max_graph_depth holds '5'"
}

test_the_top_level_is_restored_after_a_kill() {
	start_ktrace -g "${SYS}lseek" -l "${SYS}lseek" --max-graph-depth 2
	ktrace -g ksys_write -l ksys_write -- true 2>second || true
	assert_has second 'another ktrace run has it'
	stop_ktrace KILL
	eventually sh -c "! ls -d /run/ktrace_* $TRACEFS/instances/* 2>/dev/null | grep -q ."
}

test_what_is_missing_is_named() {
	run ktrace -p irqsoff -- true
	assert_status 1
	assert_has err CONFIG_IRQSOFF_TRACER
	run ktrace -p wakeup -- true
	assert_has err 'CONFIG_SCHED_TRACER.*--view sched'
	run ktrace -l no_such_function -- true
	assert_status 2
	assert_has err "matches 'no_such_function'"
	run ktrace -l vfs_read:traceoff -- true
	assert_has err 'not a function pattern'
}
