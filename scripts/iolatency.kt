# iolatency: How long do the disks take over a request?
#
# At the end, prints a histogram for each disk, in microseconds from when the driver has a request
# until it completes. With a target, the requests are those that the target made. Cache flushes,
# which carry no data, are left out.
#
# area: disk
# needs: block events
# example: ktrace run iolatency -d 10

# A request that is merged into another never completes, so old entries make way for new ones.
global issued%[65536], microseconds

# Only these happen in the task that asks. The rest are in whichever task is running.
probe kernel.trace("block:block_getrq"), kernel.trace("block:block_bio_frontmerge") {
	if ($nr_sector)
		issued[$dev, $sector] = 0
}

probe kernel.trace("block:block_rq_issue") {
	ignore_target()
	if ($nr_sector && [$dev, $sector] in issued)
		issued[$dev, $sector] = local_clock_ns()
}

probe kernel.trace("block:block_rq_complete") {
	ignore_target()
	if (!$nr_sector || !issued[$dev, $sector])
		next
	microseconds[$dev] <<< (local_clock_ns() - issued[$dev, $sector]) / 1000
	delete issued[$dev, $sector]
}

probe end {
	foreach (dev+ in microseconds) {
		printf("disk %d:%d: %d requests, mean %d us, longest %d us\n", MAJOR(dev), MINOR(dev),
		       @count(microseconds[dev]), @avg(microseconds[dev]), @max(microseconds[dev]))
		print(@hist_log(microseconds[dev]))
	}
}
