# shellcheck shell=bash disable=SC2016
# Checks of scripts that need no kprobes, shared by the guest's tests and this machine's.

# assert_file_line FILE READ WRITTEN OPENS: what iotime printed for it in `out`.
assert_file_line() {
	assert_count out "^ +$2 +$3 +[1-9][0-9]* +$4  $1\$" 1
}

check_iotime() {
	run_ok ktrace run iotime -- chores files handles
	assert_file_line data 40960 40960 2
	assert_file_line cold 0 7 1
	assert_file_line sub/shared 21 321 1
	assert_file_line copy 0 21 1
	assert_lacks out 'absent|fault'
	assert_lacks err .

	printf 'foo\nbar\n' >f
	run_ok ktrace run iotime.kt -c 'grep foo f >found'
	assert_file_line f 8 0 1
	assert_file_line found 0 4 1
}

check_syscall_variables() {
	run_ok ktrace run -e '
		global count, name
		probe syscall.openat { if (filename_unquoted == "data") println("entry ", argstr, " ", flags_str) }
		probe syscall.open.return, syscall.openat.return {
			if (retval < 0 && $$argstr =~ "absent") println("failed ", retstr, " ", user_string($filename))
		}
		probe syscall.write.return { count += $count; if (@entry(execname()) != "chores") name = "wrong" }
		probe syscall.exit_group { println("status ", status) }
		probe end { println("written ", count, name) }' -- chores files children
	assert_has out '^entry AT_FDCWD, "data", O_WRONLY\|O_CREAT, 0644 O_WRONLY\|O_CREAT$'
	assert_count out '^failed -2 \(ENOENT\) absent$' 3
	assert_count out '^status 7$' 2
	assert_has out '^written 40960$'
}

check_task_fields() {
	local id=task_pid
	kernel_has tracepoint-args || id=task_tid
	run_ok ktrace run -e '
		function describe(task) { return sprintf("%s %d", task_execname(task), '$id'(task) == target()) }
		probe signal.send { if (sig == 10) println(sig_name, " to ", describe(task)) }
		probe kprocess.create { println("child of ", execname(), " ", new_pid == new_tid, is_thread) }
		probe process.begin { println("runs ", execname(), " under ", pexecname(), " as ", uid()) }' \
		-- chores signals children
	assert_count out '^SIGUSR1 to chores 1$' 5
	assert_count out '^child of chores 10$' 4
	assert_has out '^runs true under chores as 0$'
}

check_replay_of_iotime() {
	run_ok ktrace record --script iotime -o io.dat -- chores files handles
	run_ok env KTRACE_TRACEFS=/nonexistent ktrace run iotime -i io.dat
	assert_file_line data 40960 40960 2
	assert_file_line cold 0 7 1
	assert_file_line sub/shared 21 321 1
}
