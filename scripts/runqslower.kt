# runqslower: Which tasks wait long for a CPU, and behind whom?
#
# Prints a line for each long wait from being woken or preempted until running, with the task that
# had the CPU last.
#
# area: scheduler
# param: --min TIME=10ms  show only waits that take this long
# needs: scheduler events
# example: ktrace run runqslower --min 5ms

@define PREEMPTED %( 0x100 %)

global runnable%[262144]

probe begin { printf("%7s %-16s %10s %4s %7s %s\n", "TID", "COMM", "WAIT", "CPU", "AFTER", "AFTER_COMM") }

probe kernel.trace("sched:sched_wakeup"), kernel.trace("sched:sched_wakeup_new") {
	runnable[$pid] = local_clock_ns()
}

probe kernel.trace("sched:sched_switch") {
	ns = local_clock_ns() - runnable[$next_pid]
	if ($next_pid in runnable && ns >= @min && is_traced($next_pid))
		printf("%7d %-16s %10s %4d %7d %s\n", $next_pid, $next_comm, time_str(ns), cpu(), $prev_pid,
		       $prev_comm)
	delete runnable[$next_pid]
	delete runnable[$prev_pid]
	if ($prev_pid != 0 && ($prev_state == 0 || $prev_state == @PREEMPTED))
		runnable[$prev_pid] = local_clock_ns()
}
