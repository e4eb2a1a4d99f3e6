# shellcheck shell=bash disable=SC2016
# quick run: 6.1
# Scripts' conditions on system calls become kernel filters, which must change no answer.

# prints SCRIPT EXPECTED [COMMAND]: leaves the script's plan in `plan`.
prints() {
	run_ok ktrace explain -e "$1" -- "${3:-registers}"
	mv out plan
	run_ok ktrace run -e "$1" -- "${3:-registers}"
	assert_eq "$(tr '\n' ' ' <out)" "$2" "the output of $1"
}

test_arguments_are_tested_at_their_width_and_sign() {
	prints 'probe syscall.lseek { if (fd == 9 && offset != -3) println(offset) }
		probe syscall.kill { if (pid < 0) println(pid) }' '-4 -2 -1 0 -99999 -99999 '
	assert_has plan 'fd == 9 \|\| fd > [0-9]+\) && offset != 18446744073709551613.*sys_enter_lseek/filter'
	assert_has plan 'pid > 2147483647.*sys_enter_kill/filter'
}

test_handlers_of_one_call_each_get_their_records() {
	prints 'probe syscall.lseek { if (offset >= -3) next; println("a", offset) }
		probe syscall.lseek { if (offset > 3) println("b", offset) }
		probe syscall.lseek.return { if (retval < 0) println(retval) }' 'a-4 -9 -9 -9 b4 -9 '
	assert_has plan 'offset.*sys_enter_lseek/filter'
	assert_has plan 'ret < 0.*sys_exit_lseek/filter'
}

test_a_return_that_needs_its_entry_gets_it() {
	prints 'probe syscall.lseek { if (offset == -4) println("first") }
		probe syscall.lseek.return { if (retval < 0) println($offset) }' 'first 1 2 3 4 '
	assert_lacks plan 'lseek/filter'
}

test_many_calls_share_a_filter() {
	prints 'probe syscall.*.return { if (retval == -3 || retval == -9) println(name) }' \
		'close lseek lseek lseek lseek kill kill kill '
	assert_has plan 'ret == -3 \|\| ret == -9.*raw_syscalls/sys_exit/filter'
}

test_a_filter_does_not_hide_that_a_program_is_32_bit() {
	[[ $(uname -m) == x86_64 ]] || skip "the 32-bit workload is for x86"
	prints 'probe syscall_any.return { if (retval > 1 && execname() == "thirty_two") println(name) }' \
		'syscall32_20 syscall32_20 syscall32_20 ' thirty_two
	assert_has plan 'ret > 1 && COMM == "thirty_two".*sys_exit/filter'
}
