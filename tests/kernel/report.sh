# shellcheck shell=bash
# quick run: 6.1
# Recordings and reports against a real kernel, with trace-cmd as the judge.

squeeze() {
	grep -v '^cpus=' | tr -d ' \t'
}

test_trace_cmd_reads_a_recording_to_the_same_lines() {
	need trace-cmd
	run_ok ktrace record -e sched:sched_switch -e syscalls:sys_enter_lseek -e kmem:kmalloc -- counted seek 500
	ktrace report trace.dat | squeeze >ours
	trace-cmd report -N trace.dat | squeeze >theirs
	cmp ours theirs || fail "$(diff ours theirs | head -n 4)"
	assert_count ours 'sys_enter_lseek:fd:0xf+,' 500
	assert_has ours 'kmalloc:call_site=[a-z_]+\+0x'
}

test_a_full_disk_leaves_a_readable_recording() {
	mkdir small
	mount -t tmpfs -o size=128k none small
	run ktrace record -o small/trace.dat -e syscalls:sys_enter_lseek -c \
		'taskset 1 counted seek 100; taskset 2 counted seek 100000'
	cp small/trace.dat .
	umount small
	assert_status 1
	assert_has err 'No space left'
	run ktrace report --format json trace.dat
	assert_status 1
	assert_has err 'unfinished at offset'
	assert_json_lines out 'map(select(.comm == "counted" and .cpu == 1).fields.offset) |
		length > 1000 and . == [range(length)]'
	# The quiet CPU was saved only if a second went by before the disk filled.
	assert_json_lines out 'map(select(.cpu == 0)) |
		last.event == "ktrace:lost" or (map(select(.comm == "counted")) | length == 100)'
}

test_trace_pipe_named_directly_is_printed_as_it_arrives() {
	local instance=$TRACEFS/instances/report-test pid line
	mkdir "$instance"
	mkfifo lines
	ktrace report "$instance/trace_pipe" >lines &
	pid=$!
	exec 7<lines
	echo hello >"$instance/trace_marker"
	read -r -t 60 line <&7 || line=
	kill -TERM "$pid"
	run wait "$pid"
	rmdir "$instance"
	assert_status 0
	assert_eq "${line##*: }" hello
}
