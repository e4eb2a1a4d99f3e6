# funcslower: Which calls of this function are slow?
#
# Prints each call that took at least the minimum, as it returns. RETURN is "-" where the
# function is known to give no integer or pointer; without types it is the whole register.
#
# area: functions
# param: --function FUNCTION  a kernel function, or FILE:NAME in a program; globs work
# param: --min TIME=1ms  show only calls that take this long
# needs: kprobes or uprobes
# example: ktrace run funcslower vfs_fsync_range --min 10ms

probe begin { printf("%7s %-16s %10s %18s  %s\n", "PID", "COMM", "TIME", "RETURN", "FUNCTION") }

probe @function.return {
	ns = local_clock_ns() - @entry(local_clock_ns())
	if (ns >= @min)
		printf("%7d %-16s %10s %18s  %s\n", pid(), execname(), time_str(ns),
		       @defined($return) ? sprintf("%#x", $return) : "-", ppfunc())
}
