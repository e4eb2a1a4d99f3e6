# The scheduler and interrupts

# The current task has just been given a CPU: idle.
probe scheduler.cpu_on = kernel.function("finish_task_switch") {
	name = "cpu_on"
	idle = tid() == 0
}

# The current task is leaving its CPU: idle, task_prev, task_next.
probe scheduler.cpu_off = kernel.trace("sched:sched_switch") {
	name = "cpu_off"
	idle = $prev_pid == 0
	task_prev = $prev
	task_next = $next
}

# A switch: prev_ and next_ each of pid, tid, task, task_name and priority; prevtsk_state, nexttsk_state.
probe scheduler.ctxswitch = kernel.trace("sched:sched_switch") {
	name = "ctxswitch"
	prev_task = $prev
	prev_pid = task_pid($prev)
	prev_tid = $prev_pid
	prev_task_name = $prev_comm
	prev_priority = $prev_prio
	prevtsk_state = task_state($prev)
	next_task = $next
	next_pid = task_pid($next)
	next_tid = $next_pid
	next_task_name = $next_comm
	next_priority = $next_prio
	nexttsk_state = task_state($next)
}

# A task becomes runnable: task, task_pid, task_tid, task_priority, task_cpu, task_state.
probe scheduler.wakeup = kernel.trace("sched:sched_wakeup") {
	name = "wakeup"
	task = $p
	task_pid = task_pid($p)
	task_tid = $pid
	task_priority = $prio
	task_cpu = $target_cpu
	task_state = task_state($p)
}

# A new task becomes runnable, with the same variables.
probe scheduler.wakeup_new = kernel.trace("sched:sched_wakeup_new") {
	name = "wakeup_new"
	task = $p
	task_pid = task_pid($p)
	task_tid = $pid
	task_priority = $prio
	task_cpu = $target_cpu
	task_state = task_state($p)
}

# A task moves to another CPU: task, pid, priority, cpu_from, cpu_to.
probe scheduler.migrate = kernel.trace("sched:sched_migrate_task") {
	name = "migrate"
	task = $p
	pid = task_pid($p)
	priority = $prio
	cpu_from = $orig_cpu
	cpu_to = $dest_cpu
}

# A fork or a clone: parent_pid, child_pid.
probe scheduler.process_fork = kernel.trace("sched:sched_process_fork") {
	name = "process_fork"
	parent_pid = pid()
	child_pid = $child_pid
}

# A task exits: pid, priority.
probe scheduler.process_exit = kernel.trace("sched:sched_process_exit") {
	name = "process_exit"
	pid = pid()
	priority = $prio
}

# A device's interrupt handler begins, in any task: irq, irq_name, and dev_name for kernel_string().
probe irq_handler.entry = kernel.trace("irq:irq_handler_entry") {
	ignore_target()
	irq = $irq
	irq_name = $name
	dev_name = keep_string($action->name)
	handler = $action->handler
	flags = $action->flags
}

# It ends: irq, ret.
probe irq_handler.exit = kernel.trace("irq:irq_handler_exit") {
	ignore_target()
	irq = $irq
	ret = $ret
}

# A soft interrupt begins, in any task: vec_nr.
probe softirq.entry = kernel.trace("irq:softirq_entry") {
	ignore_target()
	vec_nr = $vec
}

# It ends: vec_nr.
probe softirq.exit = kernel.trace("irq:softirq_exit") {
	ignore_target()
	vec_nr = $vec
}

# A worker thread begins a piece of work: work, work_func.
probe workqueue.execute = kernel.trace("workqueue:workqueue_execute_start") {
	ignore_target()
	work = $work
	work_func = $function
}
