# Files and devices

# The major number of one of the kernel's device numbers.
function MAJOR:long(dev:long) { return dev >> 20 }

# Its minor number.
function MINOR:long(dev:long) { return dev & 0xfffff }

# The kernel's device number for a major and a minor.
function MKDEV:long(major:long, minor:long) { return major << 20 | minor }

# The kernel's device number for one that stat() gave.
function usrdev2kerndev:long(dev:long)
{
	return MKDEV(dev >> 8 & 0xfff, dev & 0xff | dev >> 12 & 0xfff00)
}

# The last part of a dentry's path.
function d_name:string(dentry:long) { return kernel_string(@cast(dentry, "dentry")->d_name->name) }

function _file_device:string(file:long)
{
	if (@cast(file, "file")->f_inode->i_sb->s_bdev)
		return kernel_string(@cast(file, "file")->f_inode->i_sb->s_id)
	return "N/A"
}

@define _file_variables %(
	file = $file
	dev = $file->f_inode->i_sb->s_dev
	devname = _file_device($file)
	ino = $file->f_inode->i_ino
	filename = d_name($file->f_path->dentry)
%)

# A read() or pread() of any file: file, dev, devname ("N/A" with no disk), ino, filename, bytes_to_read.
probe vfs.read = kernel.function("vfs_read") {
	name = "vfs.read"
	@_file_variables
	buf = $buf
	bytes_to_read = $count
	argstr = sprintf("%d, %p, %p", $count, $pos, $buf)
}

# Its return, with those and ret, bytes_read and error.
probe vfs.read.return = kernel.function("vfs_read").return {
	name = "vfs.read"
	@_file_variables
	bytes_to_read = $count
	ret = $return
	retstr = sprintf("%d", $return)
	bytes_read = $return > 0 ? $return : 0
	error = $return < 0 ? $return : 0
	error_str = $return < 0 ? errno_str($return) : ""
}

# A write() or pwrite(), with the variables of vfs.read but bytes_to_write.
probe vfs.write = kernel.function("vfs_write") {
	name = "vfs.write"
	@_file_variables
	buf = $buf
	bytes_to_write = $count
	argstr = sprintf("%d, %p, %p", $count, $pos, $buf)
}

# Its return, with those and ret, bytes_written and error.
probe vfs.write.return = kernel.function("vfs_write").return {
	name = "vfs.write"
	@_file_variables
	bytes_to_write = $count
	ret = $return
	retstr = sprintf("%d", $return)
	bytes_written = $return > 0 ? $return : 0
	error = $return < 0 ? $return : 0
	error_str = $return < 0 ? errno_str($return) : ""
}

# A file is opened: file, dev, ino, filename.
probe vfs.open = kernel.function("security_file_open") {
	name = "vfs.open"
	@_file_variables
}
