# shellcheck shell=bash disable=SC2016
# shellcheck source=tests/support/stuck.sh
. "$TOP/tests/support/stuck.sh"

test_a_deadlock_of_each_type_of_mutex() {
	local type
	for type in normal recursive errorcheck adaptive robust shared; do
		check_stuck_deadlock $type
	done
	stuck_as 'deadlock timed' ".verdict == \"possible-deadlock\" and $MUTEX_CYCLE"
	stuck_as 'deadlock inherit' '.verdict == "deadlock" and
		(holders("teller") + holders("auditor") | length == 1) and
		(.answer | test("in transfer") and test("in audit") and test("kernel refused"))'
}

test_the_text_starts_with_a_sentence_and_groups_threads() {
	stuck deadlock &
	assert_stuck $! '.verdict == "deadlock"'
	run_ok ktrace why -x $! -d 20ms
	head -n 1 out >first
	assert_has first '^Deadlock: auditor \([0-9]+\) in audit waits for mutex accounts, held by teller \([0-9]+\), which in transfer waits for mutex journal, held by auditor \([0-9]+\)\.$'
	assert_has out '^    do_futex \[kernel\]$'
	end_stuck $!
	stuck ownerless &
	assert_stuck $! '[.threads[].kind] | sort ==
		["condition", "condition", "condition", "futex", "semaphore", "timer"]'
	assert_json out '.waits == [] and .verdict == "waiting"'
	run_ok ktrace why -x $! -d 20ms
	assert_has out '^worker \([0-9]+\) and 2 more +await_work +condition variable .* unknown$'
}

test_other_locks_of_threads() {
	local way
	for way in read write; do
		stuck_as "rwlock $way" '$t.waiter.object == "rwlock table" and holders("waiter") == ["stuck"]'
	done
	stuck_as 'rwlock readers' '$t.waiter.object == "rwlock table" and .waits == []'
	stuck_as orphaned '$t.stuck.kind == "mutex" and .waits == [] and ($t.stuck.unknown | test("has ended"))'
	stuck_as stream '.verdict == "deadlock" and $t.printer.kind == "stream"'
	stuck_as shared '.verdict == "deadlock" and $t.child.kind == "mutex" and holders("child") == ["stuck"]'
}

test_file_locks() {
	local family
	for family in flock posix ofd; do check_stuck_on_child "lock $family" file-lock; done
}

test_pipes_and_sockets() {
	local channel
	for channel in pipe fifo unix tcp; do
		check_stuck_on_child "read $channel" input
		check_stuck_on_child "write $channel" output
	done
	check_stuck_on_child 'read backlog' input
	check_stuck_on_child 'poll pipe' poll
	check_stuck_on_child 'select unix' poll
}

test_a_client_of_a_stopped_server() {
	need redis-server redis-cli
	redis-server --port 0 --unixsocket socket --save '' >/dev/null &
	local server=$!
	eventually test -S socket
	kill -STOP $server
	trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
	redis-cli -s socket ping >/dev/null 2>&1 &
	assert_stuck $! '.waits[0].holder_pid == '$server' and .threads[1].kind == "stopped"'
}

test_children() {
	local call
	for call in wait4 waitid; do
		stuck_as "undrained $call" '.verdict == "deadlock" and
			[$t.stuck, $t.child | .kind, .cycle] == ["child", 1, "output", 1]'
	done
	check_stuck_on_child vfork vfork
}

test_stopped_and_traced() {
	stuck traced &
	eventually pgrep -P $! >child
	assert_stuck "$(<child)" '$t.child.kind == "traced" and holders("child") == ["stuck"]'
	kill -STOP $!
	assert_stuck $! '$t.stuck.kind == "stopped" and .verdict == "blocked"'
	end_stuck $!
}

test_a_spinning_owner_gets_its_hot_stack() {
	WATCH=200ms stuck_as spin 'holders("waiter") == ["stuck"] and $t.stuck.kind == "running" and
		$t.stuck.function == "spin_on_flag" and ($t.stuck.stack | any(test("% main ")))'
}

test_the_process_does_not_notice() {
	stuck epoll tcp &
	assert_stuck $! '$t.stuck.kind == "poll" and holders("stuck") == ["child"] and $t.stuck.wakes == 0'
	grep ctxt /proc/$!/status >before
	run_ok ktrace why -x $! -d 20ms
	run_ok ktrace profile --off-cpu -x $! -d 20ms
	grep ctxt /proc/$!/status | cmp - before
}

test_frames_that_need_the_frame_pointer() {
	[[ $HOSTTYPE == x86_64 ]] || skip "the frames are laid out for x86"
	local names='[$t.stuck.stack[] | select(test("kernel") | not) | sub("[+].*"; "")][1:]'
	stuck_as 'frames fixed' "${names}[:3] == [\"fixed_frame\", \"frames\", \"main\"]"
	stuck_as 'frames growing' "${names}[:4] == [\"growing_frame\", \"[callers uncertain]\", \"frames\", \"main\"]"
}

test_a_shell_pipeline_behind_flock() {
	need flock
	mkfifo hold
	flock lock sh -c 'yes | cat hold' &
	assert_stuck $! '$t.yes.kind == "output"'
	flock lock true &
	assert_stuck $! '.threads[0].kind == "file-lock" and holders("yes") == ["cat"] and $t.cat.kind == "fifo"'
	: >hold
	wait
}

test_other_namespaces() {
	unshare -pfn --kill-child true || skip "cannot make namespaces"
	trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT # unshare ignores SIGTERM
	unshare -pf --mount-proc --kill-child stuck deadlock &
	assert_stuck $! ".verdict == \"deadlock\" and $MUTEX_CYCLE"
	end_stuck $!
	unshare -pf --mount-proc --kill-child stuck shared &
	assert_stuck $! '.verdict == "deadlock" and holders("child") == ["stuck"]'
	end_stuck $!
	unshare -pfn --kill-child stuck read unix &
	assert_stuck $! 'holders("stuck") == ["child"]'
	end_stuck $!
}

test_profiles_show_threads_that_were_blocked_already() {
	check_profile_of_sleepers --off-cpu --wall
}

test_mistakes() {
	run ktrace why -- true
	assert_status 2
	assert_has err 'name one that is running'
	run ktrace why -x 4194303
	assert_status 1
	assert_has err 'no process has the id'
}
