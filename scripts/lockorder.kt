# lockorder: Which mutexes are taken in both orders, so that threads could deadlock?
#
# Prints each such pair of pthread mutexes when it is first seen, with the stack of each order. The
# deadlock need not happen. A pair is left out while both orders are always under one third mutex,
# and a trylock or a timed lock, which cannot wait for ever, sets no order. Cycles of three or more
# are not looked for. Every lock traps into the kernel, which slows a busy program much.
#
# area: locks
# needs: uprobes and perf events
# example: ktrace run lockorder -c './server --test'

# By process and pair: where the second was taken, and a mutex that was held every time, or 0.
global stack, gate, told
global held, pairs

function show(first, second)
{
	printf("  %p is held, and %p taken, in\n    %s\n", first, second, stack[pid(), first, second])
}

function order(first, second)
{
	if ([pid(), first, second] in stack) {
		if (!([tid(), gate[pid(), first, second]] in held))
			gate[pid(), first, second] = 0
	} else {
		stack[pid(), first, second] = ustack_names("\n    ")
		foreach ([thread, other] in held[tid(), *])
			if (other != first && !gate[pid(), first, second])
				gate[pid(), first, second] = other
	}
	if (!([pid(), second, first] in stack) || [pid(), first, second] in told ||
	    (gate[pid(), first, second] && gate[pid(), first, second] == gate[pid(), second, first]))
		return;
	told[pid(), first, second] = told[pid(), second, first] = ++pairs
	printf("%s (%d) takes two mutexes in both orders:\n", execname(), pid())
	show(second, first)
	show(first, second)
	println("")
}

function wait_for(mutex)
{
	foreach ([thread, other] in held[tid(), *])
		if (other != mutex)
			order(other, mutex)
}

@define forget(a, b) %(
	delete stack[pid(), @a, @b]
	delete gate[pid(), @a, @b]
	delete told[pid(), @a, @b]
%)

# Before glibc 2.34, threads had a library of their own.
@define pthread(name) %( process("libpthread").function(@name)!, process("libc").function(@name) %)
@define if_used(name) %( process("libpthread").function(@name) ?, process("libc").function(@name) ? %)
@define return_of(name) %(
	process("libpthread").function(@name).return ?, process("libc").function(@name).return ?
%)

probe @pthread("pthread_mutex_lock") {
	if (!([tid(), pointer_arg(1)] in held))
		wait_for(pointer_arg(1))
	held[tid(), pointer_arg(1)]++
}

# It lets go of the mutex, and takes it again under whatever else is held. The glob takes both versions.
probe @if_used("pthread_cond_wai?") { wait_for(pointer_arg(2)) }

probe @return_of("pthread_mutex_trylock"), @return_of("pthread_mutex_timedlock") {
	if (!(returnval() & 0xffffffff))
		held[tid(), @entry(pointer_arg(1))]++
}

probe @pthread("pthread_mutex_unlock") {
	if (--held[tid(), pointer_arg(1)] <= 0)
		delete held[tid(), pointer_arg(1)]
}

# Another mutex may get the address.
probe @if_used("pthread_mutex_destroy") {
	@forget(pointer_arg(1), *)
	@forget(*, pointer_arg(1))
}

probe kernel.trace("sched:sched_process_exec"), kernel.trace("sched:sched_process_exit") {
	delete held[tid(), *]
	if (tid() == pid()) { @forget(*, *) }
}

probe end { printf("%d %s taken in both orders\n", pairs, pairs == 1 ? "pair was" : "pairs were") }
