# The task that last left each CPU

# This joins only the scripts that read scheduler.cpu_on's task_prev, which compilers optimise away.

global __task_before

probe kernel.trace("sched:sched_switch") {
	ignore_target()
	__task_before[cpu()] = $prev
}
