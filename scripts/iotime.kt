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
@define CLOSE_RANGE_CLOEXEC %( 4 %)
@define elapsed %( (local_clock_ns() - @entry(local_clock_ns())) %)

# Files go by number, from 1.
global nr_files, number_of, path_of
global opens, bytes_read, bytes_written, time_ns
# By process and descriptor; by process.
global file_of, closes_on_exec, folder_of, scratch

function locate(dfd, path)
{
	base = dfd == @AT_FDCWD ? folder_of[pid()] : path_of[file_of[pid(), dfd]]
	if (base == "" || substr(path, 0, 1) == "/")
		return path
	return path == "." ? base : base == "/" ? "/" . path : base . "/" . path
}

function assign(fd, file, flags)
{
	delete file_of[pid(), fd]
	delete closes_on_exec[pid(), fd]
	if (fd >= 0 && file) {
		file_of[pid(), fd] = file
		if (flags & @O_CLOEXEC)
			closes_on_exec[pid(), fd] = 1
	}
}

@define opened(dfd, name, flags) %(
	if (retval < 0)
		next
	path = locate(@dfd, user_string(@name))
	if (!(path in number_of)) {
		number_of[path] = ++nr_files
		path_of[nr_files] = path
		time_ns[nr_files] = 0
	}
	opens[number_of[path]]++
	assign(retval, number_of[path], @flags)
%)

@define moved(fd, bytes, ns) %(
	file = file_of[pid(), @fd]
	if (file) {
		time_ns[file] += @ns
		if (retval > 0)
			@bytes[file] += retval
	}
%)

probe syscall.openat.return { @opened($dfd, $filename, $flags) }
probe syscall.openat2.return ? { @opened($dfd, $filename, 0) }
probe syscall.open.return ? { @opened(@AT_FDCWD, $filename, $flags) }
probe syscall.creat.return ? { @opened(@AT_FDCWD, $pathname, 0) }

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

probe syscall.close ? { assign(fd, 0, 0) }

probe syscall.close_range.return ? {
	foreach (file = [process, fd] in file_of[pid(), *])
		if (retval == 0 && fd >= uint_arg(1) && fd <= uint_arg(2))
			scratch[fd] = file
	foreach (file = fd in scratch)
		assign(fd, $flags & @CLOSE_RANGE_CLOEXEC ? file : 0, @O_CLOEXEC)
	delete scratch
}

probe syscall.{dup,dup2,dup3}.return ? {
	if (retval != int_arg(1))
		assign(retval, file_of[pid(), int_arg(1)], @choose_defined($flags, 0))
}

# F_DUPFD is 0, F_SETFD is 2, and F_DUPFD_CLOEXEC is 1030.
probe syscall.fcntl.return ? {
	if ($cmd == 0 || $cmd == 1030)
		assign(retval, file_of[pid(), $fd], $cmd ? @O_CLOEXEC : 0)
	else if ($cmd == 2 && retval == 0)
		assign($fd, file_of[pid(), $fd], $arg & 1 ? @O_CLOEXEC : 0)
}

probe syscall.chdir.return ? {
	if (retval == 0)
		folder_of[pid()] = locate(@AT_FDCWD, user_string($filename))
}

probe syscall.fchdir.return ? {
	if (retval == 0)
		folder_of[pid()] = path_of[file_of[pid(), $fd]]
}

function forget(process)
{
	delete file_of[process, *]
	delete closes_on_exec[process, *]
	delete folder_of[process]
}

probe kprocess.create ? {
	if (is_thread)
		next
	forget(new_pid)
	folder_of[new_pid] = folder_of[pid()]
	foreach (file = [process, fd] in file_of[pid(), *])
		scratch[fd] = file
	foreach (file = fd in scratch) {
		file_of[new_pid, fd] = file
		if ([pid(), fd] in closes_on_exec)
			closes_on_exec[new_pid, fd] = 1
	}
	delete scratch
}

probe process.begin ? {
	foreach ([process, fd] in closes_on_exec[pid(), *])
		delete file_of[process, fd]
	delete closes_on_exec[pid(), *]
}

probe syscall.exit_group ? { forget(pid()) }

probe end {
	printf("%12s %12s %12s %6s  %s\n", "READ", "WRITTEN", "TIME(us)", "OPENS", "FILE")
	foreach (ns = file in time_ns-)
		printf("%12d %12d %12d %6d  %s\n", bytes_read[file], bytes_written[file],
		       (ns + 999) / 1000, opens[file], path_of[file])
}
