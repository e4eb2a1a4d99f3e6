# shellcheck shell=bash disable=SC2016
# quick run: 6.12
# What differs between kernels and machines, and the fallbacks for what older kernels lack.

test_every_system_call_of_this_kernel_has_a_name() {
	local calls=("$TRACEFS"/events/syscalls/sys_enter_*) IFS=,
	calls=("${calls[@]##*/sys_enter_}")
	run_ok ktrace syscalls --summary -e "${calls[*]}" -- true
}

test_stat_and_lstat_show_their_paths() {
	[[ -d $TRACEFS/events/syscalls/sys_enter_newstat ]] || skip "this machine has no stat call"
	run_ok ktrace syscalls -e stat,lstat -- syscall_mix old-stat
	assert_has out ' stat\("/etc/passwd", '
	assert_has out ' lstat\("/etc/group", '
}

test_without_hist_arithmetic_ktrace_counts_by_itself() {
	KTRACE_WITHOUT=hist-arithmetic run_ok ktrace hist --format json -e sys_enter_getppid --by comm -- counted getppid 9
	assert_json out '(.in_kernel | not) and .rows[0].count == 9'
}

test_without_a_list_of_tasks_to_leave_out_only_some_functions_are_traced() {
	export KTRACE_WITHOUT=notrace-pid
	run_ok ktrace -a -p function -l '*sys_getppid' -- counted getppid 9
	assert_count out 'counted-.*sys_getppid' 9
	run ktrace -a -p function -- true
	assert_status 1
	assert_has err 'Linux 5\.7.*-l'
}

test_a_wide_cpu_mask_is_written_in_groups() {
	run_ok ktrace -M 0000000000000002 -e sys_enter_getppid -c 'taskset 2 counted getppid 9; taskset 1 counted getppid 5'
	assert_count out 'counted-.*sys_enter_getppid' 9
	# The guest has no such CPUs, so the kernel refuses this one.
	run ktrace -M 0x30000000f -e sys_enter_getppid -- true
	assert_has err "'3,0000000f'"
}

test_function_arguments_are_named_in_a_recording() {
	need_kernel func-args
	run_ok ktrace record -p function -O func-args -l ksys_write -- counted write 3 22
	run_ok ktrace report
	assert_count out ' ksys_write\(fd=[0-9], buf=0x[0-9a-f]+, count=22\) <-- ' 3
	run_ok ktrace -p function_graph -O funcgraph-args -l ksys_write -- counted write 3 22
	assert_count out ' ksys_write\(fd=[0-9], buf=0x[0-9a-f]+, count=22\);' 3
}
