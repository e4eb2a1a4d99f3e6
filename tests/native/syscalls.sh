# shellcheck shell=bash
# shellcheck source=tests/support/syscalls.sh
. "$TOP/tests/support/syscalls.sh"

test_calls_paths_and_counts() {
	[[ -e $TRACEFS/kprobe_events || -e $TRACEFS/syscall_user_buf_size ]] || skip "this kernel cannot give paths"
	run_ok ktrace syscalls --no-data -o calls.dat -- syscall_mix
	assert_mix_lines out
	if [[ -e $TRACEFS/syscall_user_buf_size ]]; then
		assert_has out '"x{99}/x{65}"\.\.\., O_RDONLY'
		assert_has err "1 of the system calls' strings could be read only in part"
	fi
	need strace
	ktrace syscalls -i calls.dat --summary --format json >summary
	assert_counts_equal_straces summary syscall_mix
}

test_a_burst_is_whole() {
	run_ok ktrace syscalls -e getppid,write,faccessat --summary --format json -- syscall_mix loop 50000
	assert_json out '.calls == 150000 and .errors == 50000 and .exact'
}
