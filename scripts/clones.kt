# clones: How many threads and processes does each program create?
#
# Prints the counts at the end. They are taken where the kernel makes the task, so fork, vfork,
# clone and clone3 all count, and a call that fails does not.
#
# area: processes
# needs: task events
# example: ktrace run clones -c 'make -j4'

@define CLONE_THREAD %( 0x10000 %)

global tasks, threads

probe kernel.trace("task:task_newtask") {
	tasks[execname()]++
	if ($clone_flags & @CLONE_THREAD)
		threads[execname()]++
}

probe end {
	printf("%10s %10s  %s\n", "THREADS", "PROCESSES", "COMM")
	foreach (comm in tasks-)
		printf("%10d %10d  %s\n", threads[comm], tasks[comm] - threads[comm], comm)
}
