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

@define _device_of(inode) %( (@inode->i_sb->s_bdev ? kernel_string(@inode->i_sb->s_id) : "N/A") %)

function __file_ino:long(file:long) { return @cast(file, "file")->f_inode->i_ino }

function __file_dev:long(file:long) { return @cast(file, "file")->f_inode->i_sb->s_dev }

function __file_filename:string(file:long) { return d_name(@cast(file, "file")->f_path->dentry) }

function __file_parentname:string(file:long) { return d_name(@cast(file, "file")->f_path->dentry->d_parent) }

@define _file_variables %(
	file = $file
	dev = $file->f_inode->i_sb->s_dev
	devname = @_device_of(@cast($file, "file")->f_inode)
	ino = $file->f_inode->i_ino
	filename = d_name($file->f_path->dentry)
	pathname = fullpath_struct_file(0, $file)
%)

@define _result_variables(bytes) %(
	ret = $return
	retstr = sprintf("%d", $return)
	@bytes = $return > 0 ? $return : 0
	error = $return < 0 ? $return : 0
	error_str = $return < 0 ? errno_str($return) : ""
%)

# A read() or pread() of any file: file, dev, devname ("N/A" with no disk), ino, filename,
# pathname, buf, pos, bytes_to_read.
probe vfs.read = kernel.function("vfs_read") {
	name = "vfs.read"
	@_file_variables
	buf = $buf
	pos = $pos
	bytes_to_read = $count
	argstr = sprintf("%d, %p, %p", $count, $pos, $buf)
}

# Its return, with those and ret, bytes_read and error.
probe vfs.read.return = kernel.function("vfs_read").return {
	name = "vfs.read"
	@_file_variables
	bytes_to_read = $count
	buf = $buf
	pos = $pos
	@_result_variables(bytes_read)
}

# A write() or pwrite(), with the variables of vfs.read but bytes_to_write.
probe vfs.write = kernel.function("vfs_write") {
	name = "vfs.write"
	@_file_variables
	buf = $buf
	pos = $pos
	bytes_to_write = $count
	argstr = sprintf("%d, %p, %p", $count, $pos, $buf)
}

# Its return, with those and ret, bytes_written and error.
probe vfs.write.return = kernel.function("vfs_write").return {
	name = "vfs.write"
	@_file_variables
	bytes_to_write = $count
	buf = $buf
	pos = $pos
	@_result_variables(bytes_written)
}

# A readv(): the file's variables, vec, vlen, pos. Its .return is like that of vfs.read.
probe vfs.readv = kernel.function("vfs_readv") {
	name = "vfs.readv"
	@_file_variables
	vec = $vec
	vlen = $vlen
	pos = $pos
}

probe vfs.readv.return = kernel.function("vfs_readv").return {
	name = "vfs.readv"
	@_file_variables
	@_result_variables(bytes_read)
}

# The same for writev().
probe vfs.writev = kernel.function("vfs_writev") {
	name = "vfs.writev"
	@_file_variables
	vec = $vec
	vlen = $vlen
	pos = $pos
}

probe vfs.writev.return = kernel.function("vfs_writev").return {
	name = "vfs.writev"
	@_file_variables
	@_result_variables(bytes_written)
}

# A file is opened: file, dev, devname, ino, filename, pathname.
probe vfs.open = kernel.function("security_file_open") {
	name = "vfs.open"
	@_file_variables
}

function _folio_pages:long(folio:long)
{
	if (!(kernel_long(&@cast(folio, "folio")->flags) >> @const("PG_head") & 1))
		return 1
	return @choose_defined(@cast(folio, "folio")->_folio_nr_pages, @cast(folio, "folio")->_nr_pages)
}

probe __add_page = kernel.function("__filemap_add_folio")!, kernel.function("__add_to_page_cache_locked") {
	name = "vfs.add_to_page_cache"
	dev = $mapping->host->i_sb->s_dev
	devname = @_device_of($mapping->host)
	ino = $mapping->host->i_ino
	index = @choose_defined($index, $offset)
	nrpages = $mapping->nrpages
	size = @defined($folio) ? _folio_pages($folio) : 1
	units = "pages"
}

# Pages are about to join the page cache: dev, devname, ino, index; nrpages, which the file has there;
# and size, in pages, since one event may be for many.
probe vfs.add_to_page_cache = __add_page { argstr = sprintf("%d, %d", ino, index) }

# Its return, with those, ret and retstr; size is 0 if it failed.
probe vfs.add_to_page_cache.return = __add_page.return {
	ret = $return
	retstr = sprint($return)
	size = $return ? 0 : size
}

# Pages leave it, with the variables of vfs.add_to_page_cache.
probe vfs.remove_from_page_cache = kernel.trace("filemap:mm_filemap_delete_from_page_cache") {
	name = "vfs.remove_from_page_cache"
	dev = $s_dev
	devname = @_device_of(@choose_defined($folio->mapping, $page->mapping)->host)
	ino = $i_ino
	index = $index
	nrpages = @choose_defined($folio->mapping, $page->mapping)->nrpages
	size = 1 << @choose_defined($order, 0)
	units = "pages"
	argstr = sprint(ino)
}
