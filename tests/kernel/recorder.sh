# shellcheck shell=bash
# The flight recorder.

test_a_recorder_outlives_its_command_and_other_runs() {
	run_ok ktrace start -e sys_enter_lseek -f 'fd > 100000' -e 'kprobe:vfs_write(count)' -f 'count == 777'
	counted seek 10
	run_ok ktrace -e sched:sched_switch -- counted write 4 777
	run_ok ktrace snapshot -o first.dat
	ktrace report first.dat >first
	assert_count first 'sys_enter_lseek' 10
	assert_count first 'counted-.*vfs_write: .*count=777' 4

	run_ok ktrace stop
	counted seek 100
	run_ok ktrace start
	counted seek 3
	run_ok ktrace extract
	assert_count <(trace-cmd report -N) 'sys_enter_lseek' 3

	run ktrace start -e sched
	assert_status 1
	assert_has err 'exists already'
	run_ok ktrace reset
	run ktrace extract
	assert_has err "no flight recorder is called 'default'"
}

test_reset_removes_only_what_it_is_told_to() {
	mkdir "$TRACEFS/instances/theirs"
	run_ok ktrace start --name one -g "${SYS}lseek" -l "${SYS}lseek" --max-graph-depth 1
	run_ok ktrace start --name two -e sched:sched_switch
	counted seek 6
	run_ok ktrace extract --name one
	assert_count <(ktrace report) 'counted-.*sys_lseek\(\)' 6
	run_ok ktrace reset --name one
	assert_eq "$(cd "$TRACEFS/instances" && echo *)" 'ktrace_rec_two theirs'
	run_ok ktrace reset
	rmdir "$TRACEFS/instances/theirs"
}

test_until_keeps_the_moments_before_an_event() {
	run_ok ktrace record -b 64 -e sys_enter_lseek --until 'sys_enter_lseek: offset == 50000' \
		-- counted seek 1000000000
	assert_eq "$(<err)" ""
	ktrace report >out
	assert_has <(tail -n 1 out) 'counted-.*offset: 0x0*c350,'
	assert_between "$(grep -c sys_enter_lseek out)" 1000 4000
	run_ok ktrace record -e sys_enter_lseek --until 'sys_enter_lseek: offset == 9' -- counted seek 5
	assert_has err 'never happened'
}
