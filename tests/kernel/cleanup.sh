# shellcheck shell=bash disable=SC2154 # start_ktrace sets $ktrace_pid
# quick run: 6.1
# Leaving no trace. The harness compares tracefs before and after each of these.

# A probe, a pair of hist triggers with a synthetic event, and a plain event.
busy_script='global t
probe kernel.function("vfs_write") { count by execname }
probe kernel.function("vfs_read").return { t <<< gettimeofday_ns() - @entry(gettimeofday_ns()) }
probe syscall.getppid { println(tid()) }
probe end { println(@count(t)) }'

is_clean() {
	[[ $(echo "$TRACEFS"/instances/*) == *'*' && ! $(<"$TRACEFS/dynamic_events") ]]
}

test_each_signal_ends_the_run_with_its_results() {
	local signal
	for signal in INT TERM HUP; do
		start_ktrace -e kprobe:sys_getppid -R "$(some_trigger)"
		counted getppid 3
		stop_ktrace $signal
		assert_status 0
		assert_count out 'counted-.*getppid' 3
		is_clean
	done
}

test_a_closed_pipe_ends_the_run_quietly() {
	ktrace -e sched:sched_switch -e kprobe:vfs_read 2>err | head -n 1 >out
	assert_eq "${PIPESTATUS[0]} $(<err)" "0 "
}

test_the_guardian_undoes_a_killed_run_and_spares_the_command() {
	start_ktrace run -e "$busy_script" -c 'echo $$ >pid; exec sleep 100'
	eventually test -s pid
	stop_ktrace KILL
	eventually is_clean
	kill "$(<pid)"
}

test_the_next_run_sweeps_up_when_the_guardian_died_too() {
	start_ktrace run -e "$busy_script"
	pkill -KILL -P "$ktrace_pid" -x ktrace-guard
	stop_ktrace KILL
	! is_clean || fail "nothing was left to sweep"
	run_ok ktrace -e sys_enter_getppid -- true
	is_clean
}

test_a_failure_at_any_write_leaves_nothing() {
	local write
	for write in 1 4 6 9 13 16; do
		KTRACE_FAIL_WRITE=$write run ktrace -e 'p:mine vfs_read' -R "$(some_trigger)" --stack -- touch ran
		assert_status 1
		assert_has err 'Input/output error'
		is_clean
	done
	[[ ! -e ran ]]
}

test_other_runs_and_other_peoples_settings_are_undisturbed() {
	echo 'p:theirs/probe vfs_read' >>"$TRACEFS/kprobe_events"
	echo 1 >"$TRACEFS/events/theirs/probe/enable"
	echo 0 >"$TRACEFS/tracing_on"
	WAIT_FOR=go counted write 11 &
	start_ktrace -e kprobe:vfs_write -x $!
	ktrace -e kprobe:vfs_write -- counted write 22 >second
	ktrace reset 2>/dev/null
	touch go
	wait "$ktrace_pid"
	assert_count out 'vfs_write:' 11
	assert_count second 'vfs_write:' 22
	assert_eq "$(<"$TRACEFS/set_event") $(<"$TRACEFS/tracing_on")" 'theirs:probe 0'
	echo 0 >"$TRACEFS/events/theirs/probe/enable"
	echo '-:theirs/probe' >>"$TRACEFS/kprobe_events"
	echo 1 >"$TRACEFS/tracing_on"
}

test_a_killed_recording_keeps_the_old_file_and_its_own_start() {
	echo previous >trace.dat
	start_ktrace record -e sys_enter_lseek
	counted seek 500
	eventually sh -c 'ktrace report 2>&1 | grep -q "counted-.*offset: 0x0*1f3,"'
	stop_ktrace KILL
	eventually is_clean
	run ktrace report -i trace.dat
	assert_count out 'counted-.*sys_enter_lseek' 500
	assert_eq "$(<trace.dat.old)" previous
}

# The kernel lists probes a page at a time and by position, so a reader skips as many as others
# remove meanwhile. strace slows the reading down.
test_probes_are_removed_while_others_remove_theirs() {
	need strace
	local i probes=() fetches
	fetches=$(printf " a_long_name_for_argument_%d=+8(+16(\$arg1)):u64" {1..12})
	for i in {1..15}; do echo "p:theirs/other$i vfs_rmdir" >>"$TRACEFS/dynamic_events"; done
	for i in {1..12}; do probes+=(-e "p:ours$i vfs_rename$fetches"); done
	(
		eventually test -e ending
		for i in {1..15}; do
			echo "-:theirs/other$i" >>"$TRACEFS/dynamic_events"
			sleep 0.1
		done
	) &
	run_ok strace -o reads -P "$TRACEFS/dynamic_events" -e trace=read \
		-e inject=read:delay_enter=300000 ktrace "${probes[@]}" -- touch ending
	wait $!
	assert_has reads 'ktrace_.*DELAYED'
	assert_lacks "$TRACEFS/dynamic_events" ktrace
}
