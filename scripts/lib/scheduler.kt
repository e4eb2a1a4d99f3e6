# The scheduler

# The current task has just been given a CPU: idle, task_prev.
probe scheduler.cpu_on = kernel.function("finish_task_switch") {
	name = "cpu_on"
	idle = tid() == 0
	task_prev = __task_before[cpu()]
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

# A dead task's memory is freed, in any task: pid, which is its thread id, and priority.
probe scheduler.process_free = kernel.trace("sched:sched_process_free") {
	ignore_target()
	name = "process_free"
	pid = $pid
	priority = $prio
}

# A task waits for a child: pid, or 0 for any.
probe scheduler.process_wait = kernel.trace("sched:sched_process_wait") {
	name = "process_wait"
	pid = $pid
}

# A task waits for another to leave its CPU: task_pid, task_priority.
probe scheduler.wait_task = kernel.trace("sched:sched_wait_task") {
	name = "wait_task"
	task_pid = task_pid($p)
	task_priority = $prio
}

# A kernel thread is told to stop: thread_pid, thread_priority.
probe scheduler.kthread_stop = kernel.trace("sched:sched_kthread_stop") {
	name = "kthread_stop"
	thread_pid = $pid
	thread_priority = $t->prio
}

# It has stopped: return_value.
probe scheduler.kthread_stop.return = kernel.trace("sched:sched_kthread_stop_ret") {
	name = "kthread_stop"
	return_value = $ret
}

# A signal is sent: signal_number, and pid, the sender's.
probe scheduler.signal_send = kernel.trace("signal:signal_generate") {
	name = "signal_send"
	pid = pid()
	signal_number = $sig
}

# The scheduler's tick, in the task that it interrupts: idle.
probe scheduler.tick = kernel.function("sched_tick")!, kernel.function("scheduler_tick") {
	name = "tick"
	idle = tid() == 0
}

# A CPU looks for tasks to take from others.
probe scheduler.balance = kernel.function("sched_balance_rq")!, kernel.function("load_balance") {
	name = "balance"
}
