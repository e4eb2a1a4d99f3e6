# shellcheck shell=bash
# The latency tracers. `counted nap` wakes a known task, at a priority above every other.

test_the_worst_wake_up_is_shown_from_its_start_to_its_end() {
	# Not as chrt's command, whose worst wake-up may come before the exec.
	counted nap 100000 &
	eventually grep -qx counted "/proc/$!/comm"
	chrt -d -T 20000000 -P 100000000 -p 0 $!
	run_ok ktrace -p wakeup_dl -O nofunction-trace -x $! -d 1
	assert_has err 'times every task'
	assert_has out '^# latency: [0-9]+ us'
	assert_has out '\| task: counted-[0-9]+ .*policy:6'
	assert_has out ' \+ \[00[01]\] +[0-9]+:255:. counted$'
	assert_has out ' ==> \[00[01]\] +[0-9]+:255:. counted$'
	assert_lacks out sched_process_
}

test_the_set_up_is_not_the_worst_case() {
	local tracer
	for tracer in wakeup wakeup_rt; do
		run_ok ktrace -p $tracer -d 1
		assert_count out ' \+ \[00[01]\] ' 1
		assert_count out ' ==> \[00[01]\] ' 1
	done
}

test_a_run_with_nothing_to_time_says_so() {
	run_ok ktrace -p wakeup_dl -d 200ms
	assert_has err 'had nothing to time'
}

test_the_recording_is_read_back_whole() {
	local entries
	run_ok ktrace record -p wakeup -d 1
	entries=$(sed -n 's/^# latency: .* #\([0-9]*\)\/.*/\1/p' trace.dat)
	run_ok ktrace report --format json trace.dat
	assert_json_lines out "length == $entries and any(.event == \"function\")"
	run ktrace start -p wakeup
	assert_status 2
	assert_has err "use 'ktrace record'"
}

test_timerlat_is_streamed() {
	run_ok ktrace -p timerlat -d 1 --format json
	assert_json_lines out 'map(select(.event == "ftrace:timerlat" and .cpu == 0 and .fields.context == 1)
		.fields.seqnum) | length > 10 and . == (sort | unique)'
}
