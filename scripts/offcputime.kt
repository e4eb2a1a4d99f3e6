# offcputime: Where do threads block, and for how long?
#
# At the end, prints the stacks with the most time from leaving the CPU until running again.
# Preemption does not count, nor does a wait that has not ended. For wakers and flame graphs, see
# ktrace profile --off-cpu.
#
# area: scheduler
# param: --min TIME=0  leave out shorter waits
# param: --top N=10  how many stacks to print
# needs: scheduler events and perf events
# example: ktrace run offcputime -x 1234 -d 10

@define ASLEEP %( 0xff %)
@define DEAD %( 0x30 %)

global left_at, kernel_stack, user_stack, waits

probe kernel.trace("sched:sched_switch") {
	if ($prev_state & @ASLEEP && !($prev_state & @DEAD))
		left_at[$prev_pid] = local_clock_ns()

	thread = $next_pid
	ns = local_clock_ns() - left_at[thread]
	if (thread in kernel_stack && ns >= @min)
		waits[$next_comm, kernel_stack[thread], user_stack[thread]] <<< ns
	delete left_at[thread]
	delete kernel_stack[thread]
	delete user_stack[thread]
}

# This follows the switch, and is still in the thread that leaves.
probe perf.sw.context_switches.sample(1) {
	if (!(tid() in left_at))
		next
	kernel_stack[tid()] = kstack_names("\n    ")
	user_stack[tid()] = ustack_names("\n    ")
}

probe end {
	foreach ([comm, kernel, user] in waits @sum- limit @top) {
		printf("%s: %d us in %d waits\n", comm, @sum(waits[comm, kernel, user]) / 1000,
		       @count(waits[comm, kernel, user]))
		printf("    %s\n%s\n", kernel, user == "" ? "" : "    " . user . "\n")
	}
}
