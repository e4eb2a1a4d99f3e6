# iosnoop: What does each disk request do, who asked for it, and how long does it take?
#
# Prints a line as each request completes. QUEUED is from its creation until the driver has it, and
# TIME from then on. TYPE has R for read, W for write, D for discard, S for synchronous, M for
# metadata and A for readahead. Buffered writes reach the disk later, from a kernel thread.
#
# area: disk
# param: --min TIME=0  show only requests that the device took this long over
# needs: block events
# example: ktrace run iosnoop --min 5ms

# A request that is merged into another never completes, so old entries make way for new ones.
global owner%[65536], created%[65536], issued%[65536]

probe begin {
	printf("%7s %-16s %-7s %-4s %12s %8s %10s %10s\n", "PID", "COMM", "DEVICE", "TYPE", "SECTOR",
	       "BYTES", "QUEUED", "TIME")
}

# Only these happen in the task that asks. The rest are in whichever task is running.
probe kernel.trace("block:block_getrq"), kernel.trace("block:block_bio_frontmerge") {
	if (!$nr_sector)
		next
	owner[$dev, $sector] = sprintf("%7d %-16s", pid(), execname())
	created[$dev, $sector] = local_clock_ns()
}

probe kernel.trace("block:block_rq_issue") {
	ignore_target()
	if ($nr_sector && [$dev, $sector] in owner)
		issued[$dev, $sector] = local_clock_ns()
}

probe kernel.trace("block:block_rq_complete") {
	ignore_target()
	start = issued[$dev, $sector]
	if (!start || !$nr_sector)
		next
	if (local_clock_ns() - start >= @min)
		printf("%s %-7s %-4s %12d %8d %10s %10s%s\n", owner[$dev, $sector],
		       sprintf("%d:%d", MAJOR($dev), MINOR($dev)), $rwbs, $sector, $nr_sector * 512,
		       time_str(start - created[$dev, $sector]), time_str(local_clock_ns() - start),
		       $error ? " " . errno_str($error) : "")
	delete owner[$dev, $sector]
	delete created[$dev, $sector]
	delete issued[$dev, $sector]
}
