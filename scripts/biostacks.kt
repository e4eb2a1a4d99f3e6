# biostacks: Which code paths cause disk requests, and how long do those take?
#
# At the end, prints the stacks whose requests took the most time, from their creation until they
# completed. Buffered writes reach the disk later, from a kernel thread.
#
# area: disk
# param: --top N=10  how many stacks to print
# needs: block events and perf events
# example: ktrace run biostacks -d 10

# A request that is merged into another never completes, so old entries make way for new ones.
global asker%[65536], stack%[65536], created%[65536], times

probe kernel.trace("block:block_getrq"), kernel.trace("block:block_bio_frontmerge") {
	if (!$nr_sector)
		next
	asker[$dev, $sector] = execname()
	stack[$dev, $sector] = stack_names("\n    ")
	created[$dev, $sector] = local_clock_ns()
}

probe kernel.trace("block:block_rq_complete") {
	ignore_target()
	if (!$nr_sector || !([$dev, $sector] in created))
		next
	times[asker[$dev, $sector], $dev, stack[$dev, $sector]] <<< local_clock_ns() - created[$dev, $sector]
	delete asker[$dev, $sector]
	delete stack[$dev, $sector]
	delete created[$dev, $sector]
}

probe end {
	foreach ([comm, dev, frames] in times @sum- limit @top)
		printf("%s, disk %d:%d: %d requests, %s in all, the longest %s\n    %s\n\n", comm, MAJOR(dev),
		       MINOR(dev), @count(times[comm, dev, frames]), time_str(@sum(times[comm, dev, frames])),
		       time_str(@max(times[comm, dev, frames])), frames)
}
