# runqlat: How long do runnable tasks wait for a CPU?
#
# At the end, prints a histogram, in microseconds from being woken or preempted until running.
# Long waits mean that the CPUs, or a cgroup's share of them, are not enough.
#
# area: scheduler
# needs: scheduler events
# example: ktrace run runqlat -d 10

@define PREEMPTED %( 0x100 %)

global runnable, microseconds

probe kernel.trace("sched:sched_wakeup"), kernel.trace("sched:sched_wakeup_new") {
	runnable[$pid] = local_clock_us()
}

probe kernel.trace("sched:sched_switch") {
	if ($prev_pid != 0 && ($prev_state == 0 || $prev_state == @PREEMPTED))
		runnable[$prev_pid] = local_clock_us()
}

probe kernel.trace("sched:sched_switch") {
	if (!($next_pid in runnable))
		next
	if (is_traced($next_pid))
		microseconds <<< local_clock_us() - runnable[$next_pid]
	delete runnable[$next_pid]
}

probe end {
	printf("%d waits for a CPU, %d us in all\n", @count(microseconds), @sum(microseconds))
	if (@count(microseconds))
		print(@hist_log(microseconds))
}
