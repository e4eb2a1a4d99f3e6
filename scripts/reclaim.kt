# reclaim: Who stalls while the kernel looks for free memory?
#
# At the end, prints each program's stalls: in reclaim, because the machine is short of memory; in
# reclaim at its cgroup's limit; and in compaction, for a run of pages such as a huge one. The
# kernel's own threads do the same in the background, which stalls nobody and is left out.
#
# area: memory
# param: --top N=20  how many rows to print
# needs: vmscan and compaction events
# example: ktrace run reclaim -d 10

global since, stalls, freed

function stalled(kind, pages)
{
	if ([tid(), kind] in since) {
		stalls[pid(), execname(), kind] <<< local_clock_ns() - since[tid(), kind]
		freed[pid(), execname(), kind] += pages
	}
	delete since[tid(), kind]
}

probe kernel.trace("vmscan:mm_vmscan_direct_reclaim_begin") ? { since[tid(), "machine"] = local_clock_ns() }
probe kernel.trace("vmscan:mm_vmscan_direct_reclaim_end") ? { stalled("machine", $nr_reclaimed) }

probe kernel.trace("vmscan:mm_vmscan_memcg_reclaim_begin") ? { since[tid(), "cgroup"] = local_clock_ns() }
probe kernel.trace("vmscan:mm_vmscan_memcg_reclaim_end") ? { stalled("cgroup", $nr_reclaimed) }

probe kernel.trace("compaction:mm_compaction_begin") ? {
	if (!glob_match(execname(), "kcompactd*"))
		since[tid(), "compaction"] = local_clock_ns()
}
probe kernel.trace("compaction:mm_compaction_end") ? { stalled("compaction", 0) }

probe end {
	printf("%7s %-16s %-10s %8s %10s %10s %10s\n", "PID", "COMM", "KIND", "STALLS", "TOTAL", "LONGEST",
	       "FREED")
	foreach ([p, comm, kind] in stalls @sum- limit @top)
		printf("%7d %-16s %-10s %8d %10s %10s %10s\n", p, comm, kind, @count(stalls[p, comm, kind]),
		       time_str(@sum(stalls[p, comm, kind])), time_str(@max(stalls[p, comm, kind])),
		       kind == "compaction" ? "-" : size_str(freed[p, comm, kind] * mem_page_size()))
}
