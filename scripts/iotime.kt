# iotime: Which files does a command read and write, and how long does that take?
#
# Prints a line for each file that was opened, the slowest first: the bytes read and written, and
# the microseconds spent in those calls. Paths are as the program gave them. Descriptors are
# followed through dup, fork and exec. I/O through mmap or io_uring is not seen.
#
# area: files
# needs: system call events, with kprobes or with their own strings
# example: ktrace run iotime -c 'grep foo f'

@define AT_FDCWD %( -100 %)
@define O_CLOEXEC %( 0x80000 %)

global path_of, closes_on_exec, folder_of, scratch
global opens, bytes_read, bytes_written, time_ns

function locate(dfd, path)
{
	base = dfd == @AT_FDCWD ? folder_of[pid()] : path_of[pid(), dfd]
	if (base == "" || substr(path, 0, 1) == "/")
		return path
	return path == "." ? base : base == "/" ? "/" . path : base . "/" . path
}

function forget(process, fd)
{
	delete path_of[process, fd]
	delete closes_on_exec[process, fd]
}

function remember(fd, path, flags)
{
	forget(pid(), fd)
	if (fd < 0 || path == "")
		return;
	path_of[pid(), fd] = path
	if (flags & @O_CLOEXEC)
		closes_on_exec[pid(), fd] = 1
}

function opened(fd, path, flags)
{
	if (fd < 0)
		return;
	remember(fd, path, flags)
	opens[path]++
	time_ns[path] += 0
}

function moved(fd, is_write, bytes, ns)
{
	path = path_of[pid(), fd]
	if (path == "")
		return;
	time_ns[path] += ns
	if (bytes > 0 && is_write)
		bytes_written[path] += bytes
	else if (bytes > 0)
		bytes_read[path] += bytes
}

@define elapsed %( local_clock_ns() - @entry(local_clock_ns()) %)

probe syscall.open.return ? {
	if (retval >= 0)
		opened(retval, locate(@AT_FDCWD, user_string($arg1)), $arg2)
}
probe syscall.creat.return ? {
	if (retval >= 0)
		opened(retval, locate(@AT_FDCWD, user_string($arg1)), 0)
}
probe syscall.openat.return {
	if (retval >= 0)
		opened(retval, locate($dfd, user_string($arg2)), $flags)
}
probe syscall.openat2.return ? {
	if (retval >= 0)
		opened(retval, locate($dfd, user_string($arg2)), 0)
}

probe syscall.{read,pread64,readv,preadv,preadv2}.return ? { moved(int_arg(1), 0, retval, @elapsed) }
probe syscall.{write,pwrite64,writev,pwritev,pwritev2}.return ? { moved(int_arg(1), 1, retval, @elapsed) }

# A copy inside the kernel is a read of one file and a write of another, which share its time.
probe syscall.{copy_file_range,splice}.return ? {
	moved(int_arg(1), 0, retval, (@elapsed) / 2)
	moved(int_arg(3), 1, retval, (@elapsed) / 2)
}

probe syscall.sendfile.return ? {
	moved(int_arg(2), 0, retval, (@elapsed) / 2)
	moved(int_arg(1), 1, retval, (@elapsed) / 2)
}

probe syscall.close ? { forget(pid(), fd) }

probe syscall.close_range.return ? {
	if (retval < 0)
		next
	foreach ([process, fd] in path_of[pid(), *])
		if (fd >= uint_arg(1) && fd <= uint_arg(2))
			scratch[fd] = ""
	foreach (fd in scratch)
		remember(fd, uint_arg(3) & 4 ? path_of[pid(), fd] : "", @O_CLOEXEC)
	delete scratch
}

probe syscall.{dup,dup2}.return ? {
	if (retval != int_arg(1))
		remember(retval, path_of[pid(), int_arg(1)], 0)
}
probe syscall.dup3.return ? {
	remember(retval, path_of[pid(), int_arg(1)], int_arg(3))
}

# F_DUPFD is 0, F_SETFD is 2, and F_DUPFD_CLOEXEC is 1030.
probe syscall.fcntl.return ? {
	if ($cmd == 0 || $cmd == 1030)
		remember(retval, path_of[pid(), $fd], $cmd ? @O_CLOEXEC : 0)
	else if ($cmd == 2 && retval == 0)
		remember($fd, path_of[pid(), $fd], $arg & 1 ? @O_CLOEXEC : 0)
}

probe syscall.chdir.return ? {
	if (retval == 0)
		folder_of[pid()] = locate(@AT_FDCWD, user_string($arg1))
}
probe syscall.fchdir.return ? {
	if (retval == 0)
		folder_of[pid()] = path_of[pid(), $fd]
}

probe kprocess.create ? {
	if (is_thread)
		next
	delete path_of[new_pid, *]
	delete closes_on_exec[new_pid, *]
	folder_of[new_pid] = folder_of[pid()]
	foreach (path = [process, fd] in path_of[pid(), *])
		scratch[fd] = path
	foreach (path = fd in scratch) {
		path_of[new_pid, fd] = path
		if ([pid(), fd] in closes_on_exec)
			closes_on_exec[new_pid, fd] = 1
	}
	delete scratch
}

probe process.begin ? {
	foreach ([process, fd] in closes_on_exec[pid(), *])
		delete path_of[process, fd]
	delete closes_on_exec[pid(), *]
}

probe syscall.exit_group ? {
	delete path_of[pid(), *]
	delete closes_on_exec[pid(), *]
	delete folder_of[pid()]
}

probe end {
	printf("%12s %12s %12s %6s  %s\n", "READ", "WRITTEN", "TIME(us)", "OPENS", "FILE")
	foreach (ns = path in time_ns-)
		printf("%12d %12d %12d %6d  %s\n", bytes_read[path], bytes_written[path],
		       (ns + 999) / 1000, opens[path], path)
}
