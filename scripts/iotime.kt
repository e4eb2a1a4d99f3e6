# iotime: Which files does a command read and write, and how long does that take?
#
# Prints a line for each file that was opened or used, the slowest first: the bytes read and
# written, and the microseconds spent in those calls. Paths are as the program gave them; those of
# files that were open before the run are absolute. I/O through mmap or io_uring is not seen.
#
# area: files
# needs: system call events, with kprobes or with their own strings
# example: ktrace run iotime -c 'grep foo f'

@define elapsed %( (local_clock_ns() - @entry(local_clock_ns())) %)

global opens, bytes_read, bytes_written, time_ns

@define moved(fd, bytes, ns) %(
	file = fd_filename(@fd)
	if (file != "") {
		time_ns[file] += @ns
		if (retval > 0)
			@bytes[file] += retval
	}
%)

probe syscall.{open,openat,openat2,creat}.return ? {
	if (retval >= 0 && (file = fd_filename(retval)) != "") {
		opens[file]++
		time_ns[file] += 0
	}
}

probe syscall.{read,pread64,readv,preadv,preadv2}.return ? {
	@moved($fd, bytes_read, @elapsed)
}

probe syscall.{write,pwrite64,writev,pwritev,pwritev2}.return ? {
	@moved($fd, bytes_written, @elapsed)
}

# A copy inside the kernel is a read of one file and a write of another, which share its time.
probe syscall.{copy_file_range,splice}.return ? {
	@moved($fd_in, bytes_read, @elapsed / 2)
	@moved($fd_out, bytes_written, @elapsed / 2)
}

probe syscall.sendfile.return ? {
	@moved($in_fd, bytes_read, @elapsed / 2)
	@moved($out_fd, bytes_written, @elapsed / 2)
}

probe end {
	printf("%12s %12s %12s %6s  %s\n", "READ", "WRITTEN", "TIME(us)", "OPENS", "FILE")
	foreach (ns = file in time_ns-)
		# The terminal that a command inherits is no file of its own.
		if (opens[file] || file !~ "^/dev/(pts/|tty|hvc|console$|null$)")
			printf("%12d %12d %12d %6d  %s\n", bytes_read[file], bytes_written[file],
			       (ns + 999) / 1000, opens[file], file)
}
