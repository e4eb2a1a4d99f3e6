# Interrupts and deferred work

@define _action_variables %(
	irq = $irq
	action = $action
	dev_name = keep_string($action->name)
	dev_id = $action->dev_id
	dir = $action->dir
	handler = $action->handler
	flags = $action->flags
	flags_str = __bit_names("TRIGGER_RISING TRIGGER_FALLING TRIGGER_HIGH TRIGGER_LOW 7=SHARED "
		"PROBE_SHARED TIMER PERCPU NOBALANCING IRQPOLL ONESHOT NO_SUSPEND FORCE_RESUME "
		"NO_THREAD EARLY_RESUME COND_SUSPEND NO_AUTOEN NO_DEBUG COND_ONESHOT", flags, "IRQF_")
	next_irqaction = $action->next
	thread = $action->thread
	thread_fn = $action->thread_fn
	thread_flags = $action->thread_flags
%)

# A device's interrupt handler begins, in any task: irq, irq_name, dev_name for kernel_string(), action,
# dev_id, dir, handler, flags, flags_str, next_irqaction, thread, thread_fn, thread_flags.
probe irq_handler.entry = kernel.trace("irq:irq_handler_entry") {
	ignore_target()
	@_action_variables
	irq_name = $name
}

# It ends, with the same variables and ret.
probe irq_handler.exit = kernel.trace("irq:irq_handler_exit") {
	ignore_target()
	@_action_variables
	irq_name = kernel_string($action->name)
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

# A piece of work is queued: work, work_func.
probe workqueue.insert = kernel.trace("workqueue:workqueue_queue_work") {
	work = $work
	work_func = $function
}

# A worker thread begins one, with the same variables.
probe workqueue.execute = kernel.trace("workqueue:workqueue_execute_start") {
	ignore_target()
	work = $work
	work_func = $function
}
