# oomkill: Who is killed for lack of memory, by which limit, and who asked for the memory?
#
# Prints a line for each process that the OOM killer ends. The task that asked for memory need not
# be the one that is killed. The limit is a cgroup's or the machine's, and its size includes swap.
#
# area: memory
# needs: kprobes, BTF
# example: ktrace run oomkill

global limit, bytes

probe begin {
	printf("%7s %-16s %7s %-16s %6s %s\n", "KILLED", "COMM", "ASKER", "ASKER_COMM", "SIZE", "LIMIT")
}

probe kernel.function("oom_kill_process") {
	if ($oc->memcg)
		limit[tid()] = "cgroup " . cgroup_path($oc->memcg->css->cgroup->kn->id)
	else
		limit[tid()] = $oc->constraint ? "NUMA nodes" : "machine"
	bytes[tid()] = $oc->totalpages * mem_page_size()
}

# One kill has several victims under memory.oom.group. Outside a kill, it is a task that was dying.
probe kernel.trace("oom:mark_victim") {
	if (tid() in limit)
		printf("%7d %-16s %7d %-16s %6s %s\n", $pid, pid2execname($pid), pid(), execname(),
		       bytes_to_string(bytes[tid()]), limit[tid()])
}

probe kernel.function("oom_kill_process").return {
	delete limit[tid()]
	delete bytes[tid()]
}
