# futexes: Which locks are contended, and who waits for them?
#
# A lock enters the kernel only when it is contended. At the end, this prints the futexes with the
# most waiting, by address and user stack. Condition variables and joins wait on futexes too; the
# stack tells them apart.
#
# area: locks
# param: --top N=10  how many stacks to print
# needs: system call events and perf events
# example: ktrace run futexes -x 1234 -d 10

global waits

# WAIT, LOCK_PI, WAIT_BITSET, WAIT_REQUEUE_PI and LOCK_PI2, whatever their flags.
function is_wait(op)
{
	op &= 0x7f
	return op == 0 || op == 6 || op == 9 || op == 11 || op == 13
}

probe syscall.futex.return {
	ns = local_clock_ns() - @entry(local_clock_ns())
	if (is_wait($op))
		waits[pid(), execname(), $uaddr, ustack_names("\n    ")] <<< ns
}

probe end {
	foreach ([process, comm, address, stack] in waits @sum- limit @top)
		printf("%s (%d), futex %p: %d us in %d waits\n    %s\n\n", comm, process, address,
		       @sum(waits[process, comm, address, stack]) / 1000,
		       @count(waits[process, comm, address, stack]), stack)
}
