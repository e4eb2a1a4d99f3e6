# killsnoop: Who sends signals, and to whom?
#
# Prints a line for each signal that a task sends, by any system call, and for each member of a
# group that it goes to. A call that fails sends nothing. The kernel's own signals, such as
# SIGCHLD and SIGSEGV, are shown on request; their sender is just the task that was running.
#
# area: processes
# param: --from tasks|all=tasks  whose signals to print
# needs: signal events
# example: ktrace run killsnoop

@define SI_USER %( 0 %)
@define SI_QUEUE %( -1 %)
@define SI_TKILL %( -6 %)

probe begin { printf("%7s %-16s %-10s %7s %s\n", "PID", "COMM", "SIGNAL", "TO", "TO_COMM") }

probe kernel.trace("signal:signal_generate") {
	if (@from == "all" || $code == @SI_USER || $code == @SI_QUEUE || $code == @SI_TKILL)
		printf("%7d %-16s %-10s %7d %s\n", pid(), execname(), signal_str($sig), $pid, $comm)
}
