# fileslower: Which reads and writes of files are slow?
#
# Prints each read() or write() of a regular file that took at least the minimum, whether it waited
# for a disk, a lock or a CPU. Pipes and sockets are left out. Vectored calls, mmap and io_uring
# are not seen.
#
# area: files
# param: --min TIME=10ms  show only calls that take this long
# needs: kprobes and BTF
# example: ktrace run fileslower --min 1ms

@define S_IFMT %( 0170000 %)
@define S_IFREG %( 0100000 %)

probe begin { printf("%7s %-16s %-5s %10s %10s  %s\n", "PID", "COMM", "CALL", "BYTES", "TIME", "FILE") }

probe vfs.read.return, vfs.write.return {
	ns = local_clock_ns() - @entry(local_clock_ns())
	if (ns >= @min && ($file->f_inode->i_mode & @S_IFMT) == @S_IFREG)
		printf("%7d %-16s %-5s %10s %10s  %s\n", pid(), execname(),
		       name == "vfs.read" ? "read" : "write", ret < 0 ? error_str : retstr,
		       time_str(ns), filename)
}
