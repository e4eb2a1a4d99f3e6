# shellcheck shell=bash
# quick run: 6.12

# Of these functions, path_put returns nothing.
test_a_filter_on_ret_takes_error_names_and_skips_void_functions() {
	[[ -e /sys/kernel/btf/vmlinux ]] || skip "without BTF, every function seems to return something"
	run_ok ktrace -e 'kretprobe:path_[lp][ou][ot]*' -f 'ret == -ENOENT' -- syscall_mix loop 30
	assert_between "$(grep -c path_lookupat out)" 30 35 "failed look-ups"
	assert_lacks out path_put
}

test_a_system_call_is_graphed_by_its_plain_name() {
	run_ok ktrace -g sys_write -g sys_getppid --max-graph-depth 1 -- syscall_mix loop 3
	assert_count out '_sys_write\(\)' 3
	assert_count out '_sys_getppid\(\)' 3
}
