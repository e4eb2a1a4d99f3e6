# shellcheck shell=bash disable=SC2016
# quick run: 6.12
# What SystemTap's scripts expect of system calls, memory and tasks.

test_system_calls_have_their_variables_and_buffers() {
	need_kernel eprobes
	cat >calls.stp <<-'END'
		global names, buffers
		probe syscall.pipe2.return { println("pipe ", pipe1 - pipe0) }
		probe syscall.write { printf("write %s %s %.*M (%s)\n", buf_str, user_string_n($buf, 3), count, buf_uaddr, argstr) }
		probe syscall.read.return { if ($count == 32) println("read ", user_string($buf)) }
		probe syscall.read { buffers[tid()] = buf_uaddr }
		probe syscall.read.return { if ($count == 32) println(user_string_n(buffers[tid()], 4)) }
		probe syscall.{connect,bind} { printdln(" ", name, uaddr_af, uaddr_ip, uaddr_ip_port, uaddr_ipv6_scope_id) }
		probe syscall.connect { println("port ", ntohs(@cast($uservaddr, "sockaddr_in")->sin_port)) }
		probe syscall.nanosleep { println(req_str, " ", $rqtp->tv_nsec) }
		probe syscall.kill { println(sig_name) }
		probe syscall.renameat2 { println(oldname_str, newname_str_unquoted) }
		probe syscall.unlinkat { names[tid()] = $pathname; println(pathname_str, user_string(pathname)) }
		probe syscall.unlinkat.return.maxactive(9) { println("was ", user_string(names[tid()])) }
		probe process("aliased").function("inner") {
			printf("%s %s %4M %x\n", probefunc(), user_string_n($text, 5), $text, @uderef(2, $text + 2))
		}
		probe process("aliased").function("inner").return { println(ppfunc(), " to ", probefunc()) }
	END
	cat >want <<-'END'
		pipe 1
		write "\t\tABCD" \t\tA 090941424344 (4, "\t\tABCD", 6)
		read \t\tABCD
		\t\tAB
		connect AF_INET 127.0.0.1 4660 |
		port 4660
		bind AF_INET6 fe80::1 53 7
		{tv_sec=0, tv_nsec=1500} 1500
		SIGCONT
		"before"after
		"after"after
		was after
		inner \t\tABC 09094142 4241
		inner to outer
	END
	sed -i 's/|$//' want
	run_ok ktrace run --scoped calls.stp -- aliased
	sed 's/([0-9]*, "/(4, "/' out | diff want - || fail 'the live run differs'
	run_ok ktrace record --scoped --script calls.stp -o calls.dat -- aliased
	run_ok ktrace run -i calls.dat calls.stp
	sed 's/([0-9]*, "/(4, "/' out | diff want - || fail 'the replay differs'
}

test_an_argument_kept_from_the_entry_shows_what_the_call_did() {
	need_kernel entry-args
	run_ok ktrace run -e 'global at
		probe kernel.function("vfs_write") { at[tid()] = $pos }
		probe kernel.function("vfs_write").return { println("now at ", kernel_long(at[tid()])) }' \
		-- sh -c 'printf 12345 >five'
	assert_has out '^now at 5$'
}

test_what_cannot_be_served_is_an_error() {
	run ktrace explain -e 'probe syscall.execve { println(env_str) }'
	assert_has err 'does not capture what .envp of execve points to'
	run ktrace explain -e 'probe syscall.read { println(user_string($buf)) }'
	assert_has err 'read it in syscall.read.return'
}

test_tasks_are_known_as_they_were() {
	cat >tasks.kt <<-'END'
		global born, begun, threads
		probe process("aliased").begin { begun++ }
		probe process("true").begin { println("not run") }
		probe process.thread.begin { threads++ }
		probe kernel.function("wake_up_new_task") { born[$p] = task_current() }
		probe syscall.getpgid { printdln("|", cmdline_str(), cmdline_arg(1), cmdline_arg(3), uid(), euid()) }
		probe syscall.getsid {
			for (t = task_current(); task_pid(t) != target(); t = task_parent(t))
				print(task_execname(t), " of ")
			println(pexecname(), " ", task_execname(task_parent(task_current())))
			system("touch seen")
		}
		probe syscall.wait4.return { if (status_str =~ "=7") println(status_str) }
		probe end {
			foreach (parent = child in born)
				printf("%s>%s,", task_execname(parent), task_execname(child))
			printf("\n%d begun, %d thread\n", begun, threads)
		}
	END
	kernel_has eprobes || sed -i /wait4/d tasks.kt
	run_ok ktrace run tasks.kt -- aliased family
	assert_has out '^brief two words  last\|two words\|last\|5\|6$'
	assert_has out 'orphan of aliased aliased'
	! kernel_has eprobes || assert_has out 'WEXITSTATUS=7'
	assert_has out 'middle>middle,'
	assert_has out '5 begun, 1 thread'
	assert_lacks out 'not run'
}
