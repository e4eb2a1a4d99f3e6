# syncsnoop: Who forces data out to the disk, and how long does that take?
#
# Prints a line for each sync(), syncfs(), fsync(), fdatasync(), sync_file_range() and msync() as it
# returns. Writes to a file that was opened with O_SYNC are not seen.
#
# area: disk
# param: --min TIME=0  show only calls that take this long
# needs: system call events, with kprobes or with their own strings
# example: ktrace run syncsnoop --min 10ms

function show(call, ns, result, file)
{
	if (ns >= @min)
		printf("%7d %-16s %-15s %10s %-7s %s\n", pid(), execname(), call, time_str(ns),
		       result < 0 ? errno_str(result) : "ok", file)
}

@define took %( local_clock_ns() - @entry(local_clock_ns()) %)

probe begin { printf("%7s %-16s %-15s %10s %-7s %s\n", "PID", "COMM", "CALL", "TIME", "RESULT", "FILE") }

probe syscall.{sync,msync}.return ? { show(name, @took, retval, "-") }

probe syscall.{fsync,fdatasync,syncfs,sync_file_range}.return ? {
	show(name, @took, retval, fd_path($fd) == "" ? sprintf("descriptor %d", $fd) : fd_path($fd))
}
