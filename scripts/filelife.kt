# filelife: Which files are made and soon removed?
#
# Prints a line as the last name of a file that was made during the run is unlinked, with its age and
# size then. A file that another is renamed over is not seen, nor one that a network file system
# makes and opens in one step.
#
# area: files
# needs: kprobes and BTF
# example: ktrace run filelife -c 'make -j4'

@define FMODE_CREATED %( 0x100000 %)

# An inode's number is used again, with another generation.
@define key(inode) %( @inode->i_sb, @inode->i_ino, @inode->i_generation %)

global born%[262144]

probe begin { printf("%7s %-16s %10s %10s  %s\n", "PID", "COMM", "AGE", "BYTES", "FILE") }

probe kernel.function("vfs_open").call {
	if ($file->f_mode & @FMODE_CREATED)
		born[@key($path->dentry->d_inode)] = local_clock_ns()
}

probe kernel.function("vfs_unlink").return {
	if ($return || $dentry->d_inode->i_nlink > 1 || !([@key($dentry->d_inode)] in born))
		next
	printf("%7d %-16s %10s %10d  %s\n", pid(), execname(),
	       time_str(local_clock_ns() - born[@key($dentry->d_inode)]), $dentry->d_inode->i_size,
	       d_name($dentry))
	delete born[@key($dentry->d_inode)]
}
