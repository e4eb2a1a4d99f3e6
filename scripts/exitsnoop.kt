# exitsnoop: Which processes end, how, and at what age?
#
# Prints a line as the last thread of each process exits, with its status or the signal that killed
# it. The age is since the fork, also of a process that is older than the run.
#
# area: processes
# param: --show all|failed=all  which exits to print
# needs: kprobes, BTF and CONFIG_TASKSTATS
# example: ktrace run exitsnoop --show failed

probe begin { printf("%7s %7s %-16s %10s  %s\n", "PID", "PPID", "COMM", "AGE", "END") }

probe kernel.function("taskstats_exit").call {
	if (!$group_dead)
		next
	status = $tsk->signal->group_exit_code ? $tsk->signal->group_exit_code : $tsk->exit_code
	if (status || @show == "all")
		printf("%7d %7d %-16s %10s  %s\n", pid(), task_pid(task_parent($tsk)),
		       task_execname($tsk->group_leader),
		       time_str(local_clock_ns() - $tsk->group_leader->start_time),
		       status & 0x7f ? signal_str(status & 0x7f) . (status & 0x80 ? ", core dumped" : "") :
				       sprintf("status %d", status >> 8 & 0xff))
}
