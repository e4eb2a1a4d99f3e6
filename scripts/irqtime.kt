# irqtime: How much time goes to interrupts?
#
# At the end, prints the time in each device's handler and in each kind of soft interrupt, on the
# whole machine. A soft interrupt's time includes any handler that interrupts it. On x86 the local
# timer and interrupts between CPUs have no handler of this kind.
#
# area: scheduler
# needs: irq events
# example: ktrace run irqtime -d 10

global handler, hard_since, soft_since, soft_names, times

probe begin {
	name = tokenize("HI TIMER NET_TX NET_RX BLOCK IRQ_POLL TASKLET SCHED HRTIMER RCU", " ")
	for (vector = 0; name != ""; name = tokenize(" "))
		soft_names[vector++] = name
}

probe irq_handler.entry {
	handler[cpu()] = irq_name
	hard_since[cpu()] = local_clock_ns()
}

probe irq_handler.exit {
	if (cpu() in hard_since)
		times["hard", handler[cpu()]] <<< local_clock_ns() - hard_since[cpu()]
	delete hard_since[cpu()]
}

probe softirq.entry { soft_since[cpu()] = local_clock_ns() }

probe softirq.exit {
	if (cpu() in soft_since)
		times["soft", soft_names[vec_nr]] <<< local_clock_ns() - soft_since[cpu()]
	delete soft_since[cpu()]
}

probe end {
	printf("%10s %10s %10s  %-4s  %s\n", "COUNT", "TOTAL", "LONGEST", "KIND", "NAME")
	foreach ([kind, name] in times @sum-)
		printf("%10d %10s %10s  %-4s  %s\n", @count(times[kind, name]),
		       time_str(@sum(times[kind, name])), time_str(@max(times[kind, name])), kind, name)
}
