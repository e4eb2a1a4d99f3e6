global t
probe kernel.trace("sched_switch")?, syscall.read.return?, vfs.read?, oneshot {
	if (@defined($count)) t[execname(), pid()] <<< gettimeofday_us() - @entry(gettimeofday_us())
	println(@choose_defined(@cast($file, "file")->f_inode->i_ino, 0), pp()) }
