# runqlen: How many tasks are waiting for each CPU?
#
# At the end, prints how many runnable tasks stood behind the running one, at each tick of a CPU
# that was not idle; with a target, at each tick that found it running. From Linux 6.12, a task that
# has just gone to sleep can count for a moment longer.
#
# area: scheduler
# param: --by nothing|cpu=nothing  print one table, or one for each CPU
# needs: kprobes and BTF
# example: ktrace run runqlen -d 10

global ticks, all

probe kernel.function("task_tick_fair").call, kernel.function("task_tick_rt").call {
	which = %( @by == "cpu" %? cpu() %: -1 %)
	ticks[which, $rq->nr_running ? $rq->nr_running - 1 : 0]++
	all[which]++
}

probe end {
	printf("%4s %8s %10s %6s\n", "CPU", "WAITING", "TICKS", "SHARE")
	foreach (total = which+ in all)
		foreach (count = [c, waiting+] in ticks[which, *])
			printf("%4s %8d %10d %5d%%\n", c < 0 ? "all" : sprint(c), waiting, count,
			       (200 * count / total + 1) / 2)
}
