# shellcheck shell=bash disable=SC2016
# quick run: 6.12
# What scripts can probe and read.
# shellcheck source=tests/support/providers.sh
. "$TOP/tests/support/providers.sh"

test_iotime_counts_each_file() { check_iotime; }

test_system_calls_have_their_variables() { check_syscall_variables; }

test_task_pointers_are_read_from_the_record() { check_task_fields; }

test_iotime_replays() { check_replay_of_iotime; }

test_chains_pass_through_locals_and_functions_and_replay_alike() {
	cat >chains.kt <<-'END'
		global bytes
		function inode_of(file) { inode = file->f_inode; return inode }
		function leaf(file) { d = file->f_path->dentry; return kernel_string(d->d_name->name) }
		probe kernel.function("vfs_write") {
			f = $file
			bytes[leaf(f), inode_of(f)->i_ino] += $count
		}
		probe kernel.function("vfs_read").return {
			if (d_name($file->f_path->dentry) == "data")
				printf("read %d of %d at %d %s\n", $return, $count, @entry($file->f_pos), $$return)
		}
		probe kernel.function("vfs_fsync_range") { println($$parms, " ", $file->f_inode->i_sb->s_id$) }
		probe kernel.function("chmod_common") { println("device ", $path->mnt->mnt_sb->s_bdev->bd_dev) }
		probe kernel.trace("signal_generate") { if ($sig == 10) println("nice ", task_nice($task)) }
		probe kernel.function("do_nanosleep") { print_backtrace() }
		probe begin { println(enum_name("pid_type", 1), " ", is_traced(1)) }
		probe end { foreach ([name, inode] in bytes) println(name, " ", inode, " ", bytes[name, inode]) }
	END
	run_ok ktrace run chains.kt -- nice -n 3 chores files signals sleeps
	check_chains
	assert_has err 'bd_dev was unreadable 1 time and gave 0'

	run_ok ktrace record --script chains.kt -o chains.dat -- nice -n 3 chores files signals sleeps
	chmod 644 chains.dat
	run_ok setpriv --reuid 65534 unshare -Urm sh -c \
		'mount -t tmpfs none /sys && exec ktrace run chains.kt -i chains.dat'
	check_chains
}

check_chains() {
	assert_has out "^data $(stat -c %i data) 40960\$"
	assert_count out '^read 4096 of 4096 at [0-9]+ return=0x1000$' 10
	assert_has out '^read 4096 of 4096 at 36864 '
	assert_has out '^device 0$'
	assert_has out '^PIDTYPE_TGID 0$'
	if kernel_has tracepoint-args; then
		assert_count out '^nice 3$' 5
	else
		assert_has err 'skipped [0-9]+ hits whose arguments were not traced'
	fi
	assert_has out '^ 0xffff[0-9a-f]+ : '"$NAP_CALLER"'\+0x[0-9a-f]+/0x[0-9a-f]+ \[kernel\]$'
}

test_entry_values_pair_up_under_recursion() {
	run_ok ktrace run -e '
		probe process.function("descend").return {
			printf("%d %d %s %d\n", $depth, $return, @entry(sprintf("<%d>", $depth)),
			       gettimeofday_ns() > @entry(gettimeofday_ns()))
		}
		probe process("libc").function("getpid") { println("never") }' -- chores recurse
	assert_eq "$(tr '\n' , <out)" '0 0 <0> 1,1 10 <1> 1,2 20 <2> 1,3 30 <3> 1,4 40 <4> 1,5 50 <5> 1,'
	assert_has err 'getpid.*never fired|never fired.*getpid'
}

test_raw_arguments_match_the_record_at_every_switch() {
	need_kernel tracepoint-args
	run_ok ktrace run -a -e '
		global seen, wrong
		probe kernel.trace("sched_switch") {
			seen++
			wrong += $next->group_leader->pid != $next->tgid || $prev->static_prio < 100 ||
				 kernel_int(&$next->pid) != $next_pid
		}
		probe end { println(seen > 3, " ", wrong) }' -- chores sleeps
	assert_eq "$(<out)" '1 0'
	assert_lacks err 'unreadable'
}

test_a_leading_condition_becomes_a_filter() {
	local script='probe vfs.write { if (bytes_to_write != 20 && bytes_to_write < 300) next; println($count) }'
	run_ok ktrace explain -e "$script" -- chores
	assert_has out 'count == 20'
	run_ok ktrace run -e "$script" -- chores handles
	assert_eq "$(tr '\n' , <out)" '20,300,1000,'
}

test_completions_are_seen_whatever_the_target() {
	run_ok ktrace run --no-offload -e '
		global pending, done
		probe ioblock.request { if (devname == "vda" && size == 8192) pending[bio] = 1 }
		probe ioblock.end { if (bio in pending) { done++; delete pending[bio] } }
		probe end { println(done) }' -- dd if=/dev/vda of=/dev/null bs=8k count=40 iflag=direct
	assert_eq "$(<out)" 40
}

test_samples_and_marks_fire() {
	run_ok ktrace run -e '
		global hits
		probe timer.profile { if (user_mode()) hits[usymname(uaddr())]++ }
		probe end { foreach (name in hits- limit 1) println(name) }' -- shares plain 800
	assert_eq "$(<out)" burn
	run_ok ktrace run -e 'probe process.mark("tick") { println($$name, " ", $arg2) }' -- probed
	assert_has out '^tick 200$'
}

test_listing_shows_variables_with_their_types() {
	run_ok ktrace list 'vfs.read'
	assert_has out 'devname.*\$file:struct file \*.*\$count:size_t'
}

test_mistakes_name_the_cause() {
	run ktrace run -e 'probe kernel.function("vfs_read") { println($file->f_inod) }' -- true
	assert_status 2
	assert_has err "did you mean 'f_inode'"
	run env KTRACE_WITHOUT=kprobes ktrace run -e 'probe kernel.trace("sched_switch") { println($next->mm) }' -- true
	assert_has err '\$next->mm is not in the record.*CONFIG_KPROBE_EVENTS'
	run_ok ktrace run -e 'probe syscall.clone { println(name) }' -- counted getppid 1 2
	assert_has err 'syscall.clone misses .*clone3'
}

# A recording is made without filters, so its replay shows what each condition should let through.
test_kernel_filters_drop_nothing_that_a_condition_wants() {
	local operators=('==' '!=' '<' '<=' '>' '>=' '&') joints=('&&' '||') signs=('' '!')
	local values=('$offset' '$offset' '$whence' '$fd' 'int_arg(1)')
	local numbers=(0 1 7 20 -1 4294967295 4294967296) text round
	comparison() {
		text+="${signs[RANDOM % 2]}(${values[RANDOM % 5]} ${operators[RANDOM % 7]} ${numbers[RANDOM % 7]})"
	}
	RANDOM=7
	for round in 0 1 2 3; do
		text='probe kernel.function("sys_lseek") { if (execname() != "counted") next; if ('
		comparison
		text+=" ${joints[round % 2]} "
		comparison
		((round < 2)) && text+=') next; println($offset) }' || text+=') println($offset) }'
		echo "$text" >test.kt
		[[ -f all.dat ]] || run_ok ktrace record -o all.dat --script /dev/stdin -- counted seek 30 <<-'END'
			probe kernel.function("sys_lseek") { print(execname(), $offset, $whence, $fd, int_arg(1)) }
		END
		run_ok ktrace run test.kt -i all.dat
		cat out >>expected
		run_ok ktrace run test.kt -- counted seek 30
		cat out >>filtered
		assert_eq "$(<filtered)" "$(<expected)" "the output up to $text"
	done
	assert_between "$(wc -l <filtered)" 1 119 "the number of lines"
}
