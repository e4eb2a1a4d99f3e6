# throttled: Which cgroups are stopped by their CPU quota, and for how long?
#
# At the end, prints how often each group was throttled and for how long in all, summed over CPUs
# as in cpu.stat, with the task that most recently used the quota up; then a histogram of the
# stops, in milliseconds. No task of a group runs on a CPU while it is stopped there.
#
# area: scheduler
# needs: kprobes, BTF, CONFIG_CFS_BANDWIDTH, cgroup v2
# example: ktrace run throttled -d 10

global since, group, task, stops, milliseconds

# A call may find some quota after all. Then no unthrottling follows, and the next call replaces it.
probe kernel.function("throttle_cfs_rq").call {
	since[$cfs_rq] = local_clock_us()
	group[$cfs_rq] = cgroup_path($cfs_rq->tg->css->cgroup->kn->id)
	task[group[$cfs_rq]] = execname()
}

probe kernel.function("unthrottle_cfs_rq").call {
	if (!($cfs_rq in since))
		next
	us = local_clock_us() - since[$cfs_rq]
	stops[group[$cfs_rq]] <<< us
	milliseconds <<< us / 1000
	delete since[$cfs_rq]
	delete group[$cfs_rq]
}

probe end {
	if (!@count(milliseconds)) {
		println("no cgroup was throttled")
		next
	}
	printf("%7s %10s %8s %-16s %s\n", "STOPS", "TOTAL(ms)", "MAX(ms)", "TASK", "CGROUP")
	foreach (g in stops @sum-)
		printf("%7d %10d %8d %-16s %s\n", @count(stops[g]), @sum(stops[g]) / 1000,
		       @max(stops[g]) / 1000, task[g], g)
	print(@hist_log(milliseconds))
}
