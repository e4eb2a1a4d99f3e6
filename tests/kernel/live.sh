# shellcheck shell=bash
# ktrace -e, record and report, on workloads with known counts.

test_a_command_is_traced_from_its_exec_with_threads_and_children() {
	counted getppid 1000000000 &
	run_ok ktrace -e syscalls:sys_enter_getppid -e sys_enter_execve -e sys_exit_kill \
		-c 'counted getppid 100 4; counted getppid 7; true'
	assert_count out '^ +counted-[0-9]+ +\[00[01]\] +[0-9]+\.[0-9]{6}: sys_enter_getppid: *' 407
	assert_count out 'sys_enter_execve' 3
	assert_lacks out 'sys_exit_kill'
	assert_eq "$(<err)" ""
}

test_a_burst_arrives_whole_and_in_order() {
	run_ok ktrace -e syscalls:sys_enter_lseek --format json -- counted seek 100000
	grep -o '"offset":[0-9]*' out | cut -d: -f2 | cmp - <(seq 0 99999)
	assert_has out '^\{"ts":[0-9]+,"cpu":[01],"tid":[0-9]+,"comm":"counted","event":"syscalls:sys_enter_lseek","fields":\{'
}

test_filters_bind_to_their_event() {
	run_ok ktrace -e sys_enter_lseek -f 'offset >= 10' -f 'offset < 15' -e 'sys_exit_lsee?' \
		-e task -f 'newcomm == "nothing"' -e sys_enter_getppid -v -e sys_enter_getppid \
		-c 'counted seek 20; counted getppid 1'
	assert_count out 'counted-.*sys_enter_lseek' 5
	assert_count out 'counted-.*sys_exit_lseek' 20
	assert_lacks out 'task_|getppid'
	# The kernel cannot divide, so this one is tested in user space, stacks and all.
	run_ok ktrace -e sys_enter_lseek -f 'offset % 5 == 0' --stack -- counted seek 20
	assert_count out 'sys_enter_lseek: ' 4
	assert_count out 'kernel_stack' 4
}

test_attaching_follows_every_thread_and_ends_with_the_process() {
	WAIT_FOR=go counted getppid 50 3 &
	start_ktrace -e sys_enter_getppid -x $!
	touch go
	wait "$ktrace_pid"
	assert_count out 'counted-.*sys_enter_getppid' 150
}

test_the_whole_machine_is_traced_but_for_ktrace() {
	start_ktrace -e raw_syscalls:sys_enter -e sched:sched_switch
	counted getppid 300
	stop_ktrace
	assert_status 0
	assert_count out "counted-.*sys_enter: +NR $([[ $HOSTTYPE == aarch64 ]] && echo 173 || echo 110) " 300
	assert_lacks out '^ *ktrace.*sys_enter'
	assert_lacks out 'prev_comm=ktrace.*next_pid=0 '
	assert_has out 'sched_switch: +prev_comm=counted .* ==> next_comm='
	sed -nE 's/.*\] +([0-9]+\.[0-9]+): .*/\1/p' out | sort -cn
}

test_trace_cmd_reads_a_recording_to_the_same_events() {
	echo previous >trace.dat
	SUDO_UID=1234 SUDO_GID=99 run_ok ktrace record -e sched:sched_switch -e sys_enter_lseek \
		-c 'sleep 0.1; counted seek 3000'
	assert_eq "$(stat -c '%a %u:%g' trace.dat) $(<trace.dat.old)" '600 1234:99 previous'
	setpriv --reuid 1234 ktrace report -i trace.dat | grep -v '^cpus=' | tr -s ' ' >ours
	trace-cmd report -N | grep -v '^cpus=' | tr -s ' ' | diff - ours
	assert_count ours 'counted-.*sys_enter_lseek' 3000
	run_ok ktrace report -F 'sched_switch: prev_state == 1'
	assert_has out 'prev_comm=sleep .*prev_state=S '
	assert_lacks out 'prev_state=[^S]|lseek'
}

test_report_follows_trace_pipe() {
	mkdir "$TRACEFS/instances/theirs"
	echo 1 >"$TRACEFS/instances/theirs/events/sched/sched_switch/enable"
	ktrace report -F 'sched_switch: next_pid != 0' "$TRACEFS/instances/theirs/trace_pipe" >out 2>err &
	ktrace_pid=$!
	eventually grep -q next_comm=sleep out
	stop_ktrace
	rmdir "$TRACEFS/instances/theirs"
	assert_status 0
	assert_lacks out 'next_pid=0 '
}

test_losses_are_marked_and_add_up() {
	local seen lost
	WAIT_FOR=go counted seek 30000 &
	local workload=$!
	start_ktrace -e sys_enter_lseek -b 8 -x $workload
	kill -STOP "$ktrace_pid"
	touch go
	wait $workload
	kill -CONT "$ktrace_pid"
	wait "$ktrace_pid"
	seen=$(grep -c sys_enter_lseek out)
	lost=$(sed -n 's/.*warning: \([0-9,]*\) events were lost.*/\1/p' err)
	assert_eq $((seen + ${lost//,/})) 30000 "events seen ($seen) and lost"
	assert_has out 'DROPPED|LOST'
	run ktrace -e sys_enter_lseek -b 8 --strict -c "kill -STOP \$PPID; counted seek 30000; kill -CONT \$PPID"
	assert_status 1
	assert_has err 'lost [0-9,]+ events, and --strict'
}

test_the_commands_status_and_user() {
	run ktrace -e sys_enter_getppid --user nobody -c 'id -un; exit 7'
	assert_status 7
	assert_has out '^nobody$'
	run ktrace -e sys_enter_getppid -d 200ms -c 'sleep 987 & wait'
	assert_status 0
	eventually sh -c '! pgrep -xf "sleep 987"'
	run ktrace record -e sched -- no-such-program
	assert_status 127
	[[ ! -e trace.dat ]]
}

test_in_a_pid_namespace() {
	run_ok unshare -pf --mount-proc ktrace -e sys_enter_getppid -- counted getppid 20 3
	assert_count out 'counted-.*sys_enter_getppid' 60
	run unshare -pf --mount-proc ktrace -e sched -x 1
	assert_status 1
	assert_has err 'pid namespace'
}

test_with_no_tracefs_mounted() {
	run_ok unshare -m sh -c "umount -l $TRACEFS /sys/kernel/debug
		ktrace -e sys_enter_getppid -- counted getppid 5 && ! grep tracefs /proc/self/mounts"
	assert_count out sys_enter_getppid 5
}

expect_error() {
	local code=$1 message=$2
	shift 2
	run "$@"
	assert_status "$code"
	assert_has err "$message"
}

test_errors_name_the_cause_and_the_next_step() {
	expect_error 2 "did you mean 'sched:sched_switch'" ktrace -e sched:sched-switch
	expect_error 2 "did you mean 'prev_pid'.*next_comm" ktrace -e sched_switch -f 'prev_pdi == 1'
	expect_error 2 '^ +\^' ktrace -e sched:sched_switch -f 'prev_pid == == 1'
	expect_error 2 'line break' ktrace -e sched:sched_switch -R $'stacktrace\ntraceoff' -- true
	if kernel_has hist; then
		expect_error 2 "trigger of sched:sched_switch: the kernel refused it: Couldn't find field" \
			ktrace -e sched:sched_switch -R hist:keys=nothing -- true
	fi
	KTRACE_WITHOUT=hist expect_error 1 CONFIG_HIST_TRIGGERS ktrace -e sched:sched_switch -R hist:keys=cpu -- true
	expect_error 2 "no clock 'sundial'.*mono" ktrace -e sched:sched_switch -C sundial -- true
	expect_error 1 'no process has the id 99999' ktrace -e sched:sched_switch -x 99999
	expect_error 1 'needs root.*sudo' setpriv --reuid 1234 ktrace -e sched:sched_switch
	expect_error 1 'cannot use or mount tracefs.*CAP_SYS_ADMIN' unshare -m sh -c "umount -l $TRACEFS \
		/sys/kernel/debug; setpriv --bounding-set -sys_admin ktrace -e sched:sched_switch"
	ln -s victim planted.dat
	expect_error 1 'symbolic link' ktrace record -o planted.dat -e sched:sched_switch -- true
	[[ ! -e victim ]]
}

test_trace_cmds_flags_keep_their_meaning() {
	run_ok ktrace record -i -e no_such_event -e sys_enter_getppid -R "$(some_trigger)" -M 2 \
		-C counter -b 100 -F -c taskset 1 sh -c 'taskset 2 counted getppid 9; counted getppid 5'
	! kernel_has hist || assert_has out 'hitcount: +9$'
	assert_count <(ktrace report) 'counted-[0-9]+ +\[001\] +[0-9]+: sys_enter_getppid' 9
	assert_count <(ktrace report) '\[000\]' 0
}

test_max_size_bounds_the_file() {
	run_ok ktrace record --max-size 100k -e sys_enter_lseek -- counted seek 100000000
	assert_has err 'reached its limit'
	assert_between "$(stat -c %s trace.dat)" 10000 102400
	run_ok ktrace report
	assert_has out 'offset: 0x0*3e8,'
}
