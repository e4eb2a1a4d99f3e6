# shellcheck shell=bash

test_without_kprobes_data_stays_an_address_and_exits_are_inferred() {
	KTRACE_WITHOUT=kprobes run_ok ktrace syscalls -v -- structures
	assert_has err 'structures will show as addresses.*CONFIG_KPROBE_EVENTS'
	assert_has out 'write\([0-9]+, 0x[0-9a-f]+, 100\) = 100'
	assert_count out ' --- SIGUSR1 \{si_signo=SIGUSR1, si_code=SI_TKILL, ...\} ---$' 1
	assert_eq "$(grep -o '+++.*' out | paste -sd,)" \
		'+++ exited with 7 +++,+++ killed +++,+++ exited with 0 +++' "the ends"
}

test_json_has_signals_and_stacks_only_when_asked() {
	run_ok ktrace syscalls --format json -- structures
	assert_json_lines out 'all((.event | startswith("syscall:")) and .stack == null)'
	run_ok ktrace syscalls -e tgkill --signals --stack --format json -- structures
	assert_json_lines out '(map(.event) | .[0:3]) == ["syscall:tgkill", "task:signal", "task:exited"] and
		(.[0].stack | index("main")) and .[1].fields.signal == "SIGUSR1" and .[2].fields.status == 7'
}

test_error_names_in_filters_tables_and_scripts() {
	local event=syscalls:sys_exit_faccessat
	run_ok ktrace -e $event -f 'ret == -ENOENT' -- syscall_mix loop 20
	assert_count out faccessat 20
	run_ok ktrace -e $event -f '-ret == EWOULDBLOCK' -- syscall_mix loop 20
	assert_lacks out faccessat
	run_ok ktrace hist -e $event -f 'ret == -ENOENT' --by ret -- syscall_mix loop 20
	assert_has out '^ +-2 +20 '
	# shellcheck disable=SC2016
	run_ok ktrace run -e 'global n probe syscall.faccessat.return { if ($return == -ENOENT) n++ }
		probe end { EIO = 1; println(n, " ", EINVAL, " ", EIO) }' -- syscall_mix loop 20
	assert_has out '^20 22 1$'
}
