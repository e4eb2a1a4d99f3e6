# klocks: Which of the kernel's locks are contended, and where?
#
# At the end, prints the waits for spinlocks, mutexes and semaphores, by the kind of lock and the
# two functions that led to it. A lock that was free costs nothing, and is not seen.
#
# area: locks
# param: --top N=20  how many places to print
# needs: lock events, which came in Linux 5.19
# example: ktrace run klocks -d 10

global since, kind, place, waits

function kind_of(flags)
{
	if (flags & 32)
		return "mutex"
	name = flags & 1 ? (flags & 6 ? "rwlock" : "spinlock") : flags & 16 ? "percpu-sem" :
	       flags & 6 ? "rwsem" : flags & 8 ? "rtmutex" : "semaphore"
	return name . (flags & 2 ? ":R" : flags & 4 ? ":W" : "")
}

function callers_of_lock(stack)
{
	for (name = tokenize(stack, " "); name != ""; name = tokenize(" "))
		if (name !~ "^_*(trace|native_queued_|pv_queued_|queued_|raw_(spin|read|write)_|(rt_)?mutex_|rwsem_|down(_|$)|percpu_(down|rwsem)_|ww_mutex_)")
			return name . " < " . tokenize(" ")
	return "unknown"
}

# Every CPU's idle task has the id 0.
@define waiter %( tid(), tid() ? 0 : cpu(), $lock_addr %)

# A mutex begins again when it stops spinning and sleeps.
probe kernel.trace("lock:contention_begin") {
	if ([@waiter] in since)
		next
	since[@waiter] = local_clock_ns()
	kind[@waiter] = kind_of($flags)
	place[@waiter] = callers_of_lock(kstack_names(" "))
}

probe kernel.trace("lock:contention_end") {
	if ([@waiter] in since)
		waits[kind[@waiter], place[@waiter]] <<< local_clock_ns() - since[@waiter]
	delete since[@waiter]
	delete kind[@waiter]
	delete place[@waiter]
}

probe end {
	printf("%8s %10s %10s  %-12s %s\n", "WAITS", "TOTAL", "LONGEST", "KIND", "WHERE")
	foreach ([k, p] in waits @sum- limit @top)
		printf("%8d %10s %10s  %-12s %s\n", @count(waits[k, p]), time_str(@sum(waits[k, p])),
		       time_str(@max(waits[k, p])), k, p)
}
