# shellcheck shell=bash
# shellcheck source=tests/support/syscalls.sh
. "$TOP/tests/support/syscalls.sh"

test_calls_paths_and_counts_live_and_recorded() {
	run_ok ktrace syscalls --no-data -o calls.dat -- syscall_mix
	assert_mix_lines out
	if kernel_has syscalls/sys_enter_openat/__filename_val; then
		assert_has out '"x{99}/x{65}"\.\.\., O_RDONLY'
		assert_has out '"odd \\"name\\"\.\[31m\."'
		assert_has err 'only in part'
		sed -i '/only in part/d' err
	else
		assert_has out '"odd \\"name\\"\\x1b\[31m\\n"'
		assert_has out '"(x{99}/){29}x{97}end", O_RDONLY'
	fi
	assert_has out 'execve\("/bin/true", \["cold-true", "two words"\], '
	assert_has out 'execve\("/bin/true", \["true", "1", "2", .*"8", "9"\], '
	assert_lacks err .
	ktrace syscalls -i calls.dat | cmp - out
	need strace
	ktrace syscalls -i calls.dat --summary --format json >summary
	assert_counts_equal_straces summary syscall_mix
}

test_a_few_calls_by_their_own_events() {
	run_ok ktrace syscalls -e faccessat,write --failed --format json -- syscall_mix loop 200
	assert_json_lines out 'map(select(.fields.filename != "/etc/ld.so.preload")) | length == 200 and
		all(.event == "syscall:faccessat" and .fields.filename == "/no/such/file" and .errno == "ENOENT")'
}

test_exec_from_a_second_thread_and_a_32_bit_call() {
	run_ok ktrace syscalls -e %process,writev,getpid -- syscall_mix thread-exec
	assert_count out 'execve\("/bin/true", \["true"\], .* = 0 <' 1
	[[ $(uname -m) == x86_64 ]] || return 0
	run_ok ktrace syscalls --summary -- syscall_mix int80
	assert_has out 'syscall32_20 +1 '
	assert_lacks out writev
	assert_has err '32-bit system calls go by number'
}

test_a_32_bit_call_is_never_counted_as_another_without_a_word() {
	if kernel_has compat-tables; then
		run_ok ktrace run syscount -- thirty_two
		assert_has err 'took 32-bit system calls .* there were 4\.'
	fi
	run_ok ktrace run syscount --no-offload -- thirty_two
	assert_has out '^ +3 +0  syscall32_20$'
	assert_lacks out writev
	run_ok ktrace run syscount -- syscall_mix loop 3
	assert_lacks err 32-bit
}

test_without_kprobes_paths_are_addresses_and_it_says_so() {
	KTRACE_WITHOUT=kprobes run_ok ktrace syscalls -e faccessat -- syscall_mix loop 3
	if kernel_has syscalls/sys_enter_faccessat/__filename_val; then
		assert_count out 'faccessat\(AT_FDCWD, "/no/such/file", F_OK\) = -1 ENOENT' 3
		return
	fi
	assert_count out 'faccessat\(AT_FDCWD, 0x[0-9a-f]+, F_OK\) = -1 ENOENT' 3
	assert_has err CONFIG_KPROBE_EVENTS
}
