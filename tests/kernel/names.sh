# shellcheck shell=bash

# Of these functions, path_put and path_get return nothing.
test_a_filter_on_ret_takes_error_names_and_skips_void_functions() {
	[[ -e /sys/kernel/btf/vmlinux ]] || skip "without BTF, every function seems to return something"
	local probes='kretprobe:path_[glp][eou][ot]*'
	run_ok ktrace explain -e "$probes"
	assert_has out ' path_put$'
	run_ok ktrace -e "$probes" -f 'ret == -ENOENT' -- syscall_mix loop 30
	assert_between "$(grep -c 'path_lookupat.*ret=-2$' out)" 30 35 "failed look-ups"
	assert_lacks out path_put
}

test_a_system_call_is_graphed_by_its_plain_name() {
	run_ok ktrace -g sys_write -g sys_getppid --max-graph-depth 1 -- syscall_mix loop 3
	assert_count out '_sys_write\(\)' 3
	assert_count out '_sys_getppid\(\)' 3
}
