# The NFS client

@define _nfs_inode(inode) %(
	dev = @inode->i_sb->s_dev
	devname = kernel_string(@inode->i_sb->s_id)
	ino = @inode->i_ino
	i_size = @inode->i_size
	i_mode = @inode->i_mode
	i_flag = @inode->i_flags
	sb_flag = @inode->i_sb->s_flags
	cache_valid = @container_of(@inode, "nfs_inode", "vfs_inode")->cache_validity
	cache_time = @container_of(@inode, "nfs_inode", "vfs_inode")->read_cache_jiffies
	attrtimeo = @container_of(@inode, "nfs_inode", "vfs_inode")->attrtimeo
	ndirty = @container_of(@inode, "nfs_inode", "vfs_inode")->nrequests->counter
	rsize = @cast(@inode->i_sb->s_fs_info, "nfs_server")->rsize
	wsize = @cast(@inode->i_sb->s_fs_info, "nfs_server")->wsize
	rpages = (rsize + mem_page_size() - 1) / mem_page_size()
	wpages = (wsize + mem_page_size() - 1) / mem_page_size()
%)

@define _nfs_file(file) %(
	@_nfs_inode(@file->f_inode)
	file_name = d_name(@file->f_path->dentry)
	parent_name = d_name(@file->f_path->dentry->d_parent)
	mode = @file->f_mode
%)

@define _nfs_transfer(iter) %(
	@_nfs_file($iocb->ki_filp)
	count = @iter->count
	pos = $iocb->ki_pos
%)

# A file is read: count, pos. Each nfs.fop but check_flags has file_name, parent_name and mode.
# Those and each nfs.aop have the inode's dev, devname, ino, i_size, i_mode, i_flag, sb_flag,
# cache_valid, cache_time, attrtimeo and ndirty, and the mount's rsize, wsize, rpages and wpages.
probe nfs.fop.read_iter = kernel.function("nfs_file_read") {
	name = "nfs.fop.read_iter"
	@_nfs_transfer($to)
}

# It is written: count, pos.
probe nfs.fop.write_iter = kernel.function("nfs_file_write") {
	name = "nfs.fop.write_iter"
	@_nfs_transfer($from)
}

# The same as nfs.fop.read_iter.
probe nfs.fop.read = nfs.fop.read_iter { name = "nfs.fop.read" }

# The same as nfs.fop.write_iter.
probe nfs.fop.write = nfs.fop.write_iter { name = "nfs.fop.write" }

# It is opened: flag. Version 4 skips this for a file that it opens while looking it up.
probe nfs.fop.open = kernel.function("nfs_file_open"), kernel.function("nfs4_file_open")? {
	name = "nfs.fop.open"
	@_nfs_file($filp)
	flag = $filp->f_flags
}

# A descriptor of it is closed.
probe nfs.fop.flush = kernel.function("nfs_file_flush"), kernel.function("nfs4_file_flush")? {
	name = "nfs.fop.flush"
	@_nfs_file($file)
}

# The last one is.
probe nfs.fop.release = kernel.function("nfs_file_release") {
	name = "nfs.fop.release"
	@_nfs_file($filp)
}

# It is synced.
probe nfs.fop.fsync = kernel.function("nfs_file_fsync") {
	name = "nfs.fop.fsync"
	@_nfs_file($file)
}

# Its position is set: offset, whence, whence_str.
probe nfs.fop.llseek = kernel.function("nfs_file_llseek") {
	name = "nfs.fop.llseek"
	@_nfs_file($filp)
	offset = $offset
	whence = $whence
	whence_str = __name_of("SEEK_SET SEEK_CUR SEEK_END SEEK_DATA SEEK_HOLE", whence, sprint(whence))
}

# It is mapped: vm_start, vm_end, vm_flag.
probe nfs.fop.mmap = kernel.function("nfs_file_mmap_prepare")!, kernel.function("nfs_file_mmap") {
	name = "nfs.fop.mmap"
	@_nfs_file(@choose_defined($file, $desc->file))
	vm_start = @choose_defined($vma->vm_start, $desc->start)
	vm_end = @choose_defined($vma->vm_end, $desc->end)
	vm_flag = @choose_defined($vma->vm_flags, kernel_long(&$desc->vma_flags))
}

# It is locked or unlocked by fcntl(): cmd, fl_type, fl_flag, fl_start, fl_end.
probe nfs.fop.lock = kernel.function("nfs_lock") {
	name = "nfs.fop.lock"
	@_nfs_file($filp)
	cmd = $cmd
	fl_type = @choose_defined($fl->fl_type, $fl->c->flc_type)
	fl_flag = @choose_defined($fl->fl_flags, $fl->c->flc_flags)
	fl_start = $fl->fl_start
	fl_end = $fl->fl_end
}

# Flags for it are checked: flag.
probe nfs.fop.check_flags = kernel.function("nfs_check_flags") {
	name = "nfs.fop.check_flags"
	flag = $flags
}

@define _nfs_page(page) %(
	@_nfs_inode(@page->mapping->host)
	__page = @page
	page_index = @page->index
	size = @defined($folio) ? _folio_pages($folio) : 1
%)

@define _nfs_range %(
	@_nfs_inode($mapping->host)
	page_index = $pos / mem_page_size()
	offset = $pos % mem_page_size()
	to = offset + $len
	size = $len
%)

@define _nfs_writeback %(
	for_kupdate = $wbc->for_kupdate
	for_reclaim = @choose_defined($wbc->for_reclaim, 0)
%)

# A page is read: file, __page, page_index, and size in pages.
probe nfs.aop.readpage = kernel.function("nfs_read_folio")!, kernel.function("nfs_readpage") {
	name = "nfs.aop.readpage"
	@_nfs_page(@choose_defined($folio, $page))
	file = $file
}

# Pages are read ahead: file, and nr_pages or size.
probe nfs.aop.readpages = kernel.function("nfs_readahead") {
	name = "nfs.aop.readpages"
	@_nfs_inode($ractl->mapping->host)
	file = $ractl->file
	nr_pages = $ractl->_nr_pages
	size = nr_pages
}

# A write to a page begins: page_index, offset and to from that page's start, and size in bytes.
probe nfs.aop.write_begin = kernel.function("nfs_write_begin") {
	name = "nfs.aop.write_begin"
	@_nfs_range
}

# It ends, with those and __page.
probe nfs.aop.write_end = kernel.function("nfs_write_end") {
	name = "nfs.aop.write_end"
	@_nfs_range
	__page = @choose_defined($folio, $page)
}

# Dirty pages are sent: for_kupdate, for_reclaim, and nr_to_write or size, which is a limit.
probe nfs.aop.writepages = kernel.function("nfs_writepages") {
	name = "nfs.aop.writepages"
	@_nfs_inode($mapping->host)
	@_nfs_writeback
	nr_to_write = $wbc->nr_to_write
	size = nr_to_write
}

# One is, to free memory: __page, page_index, size, i_state, for_kupdate, for_reclaim. 6.12 never does.
probe nfs.aop.writepage = kernel.function("nfs_writepage") {
	name = "nfs.aop.writepage"
	@_nfs_page($page)
	@_nfs_writeback
	i_state = $page->mapping->host->i_state
}

# A page is given up: __page, page_index, size.
probe nfs.aop.release_page = kernel.function("nfs_release_folio")!, kernel.function("nfs_release_page") {
	name = "nfs.aop.release_page"
	@_nfs_page(@choose_defined($folio, $page))
}

function _nfs_handle:long(inode:long) { return &@container_of(inode, "nfs_inode", "vfs_inode")->fh }

@define _nfs_server(inode) %(
	_server = @inode->i_sb->s_fs_info
	_address = &@cast(_server, "nfs_server")->nfs_client->cl_addr
	server_ip = @cast(_address, "sockaddr_in")->sin_family == AF_INET() ? @cast(_address, "sockaddr_in")->sin_addr->s_addr : 0
	prot = @cast(_server, "nfs_server")->client->cl_xprt->prot
	version = @cast(_server, "nfs_server")->nfs_client->rpc_ops->version
	bitmask0 = @cast(_server, "nfs_server")->attr_bitmask[0]
	bitmask1 = @cast(_server, "nfs_server")->attr_bitmask[1]
%)

@define _nfs_name %(
	@_nfs_server($dir)
	fh = _nfs_handle($dir)
	filename = d_name($dentry)
	filelen = $dentry->d_name->len
	name_len = filelen
%)

@define _nfs_request(request) %(
	@_nfs_server(@request->inode)
	offset = @request->args->offset
	count = @request->args->count
	size = count
	flags = @request->task->tk_flags
%)

@define _nfs_reply(request, bytes) %(
	@_nfs_server(@request->inode)
	status = $task->tk_status
	count = @request->@bytes->count
	valid = @request->fattr->valid
	timestamp = @request->fattr->time_start
%)

# A name is looked up on the server: fh, filename, and filelen or name_len. Each nfs.proc is for
# versions 3 and 4, and has version, prot, bitmask0, bitmask1, and server_ip, which is 0 over IPv6.
probe nfs.proc.lookup = kernel.function("nfs3_proc_lookup")?, kernel.function("nfs4_proc_lookup")? {
	name = "nfs.proc.lookup"
	@_nfs_name
}

# A file is created other than by an open of version 4, with the same variables and flag.
probe nfs.proc.create = kernel.function("nfs3_proc_create")?, kernel.function("nfs4_proc_create")? {
	name = "nfs.proc.create"
	@_nfs_name
	flag = $flags
}

# One is removed, with the variables of nfs.proc.lookup.
probe nfs.proc.remove = kernel.function("nfs3_proc_remove")?, kernel.function("nfs4_proc_remove")? {
	name = "nfs.proc.remove"
	@_nfs_name
}

# A file of version 3 gets its state: filename, flag, mode.
probe nfs.proc.open = kernel.function("nfs_open") {
	name = "nfs.proc.open"
	@_nfs_server($inode)
	filename = d_name($filp->f_path->dentry)
	flag = $filp->f_flags
	mode = $filp->f_mode
}

# Any file loses it, with the same variables.
probe nfs.proc.release = kernel.function("nfs_file_release") {
	name = "nfs.proc.release"
	@_nfs_server($inode)
	filename = d_name($filp->f_path->dentry)
	flag = $filp->f_flags
	mode = $filp->f_mode
}

# A read is prepared, in any task: offset, flags, and count or size. nfs.proc.read is the same.
probe nfs.proc.read_setup = kernel.function("nfs3_proc_read_setup")?, kernel.function("nfs4_proc_read_setup")? {
	ignore_target()
	name = "nfs.proc.read_setup"
	@_nfs_request($hdr)
}

# The same for a write, with how; also nfs.proc.write.
probe nfs.proc.write_setup = kernel.function("nfs3_proc_write_setup")?, kernel.function("nfs4_proc_write_setup")? {
	ignore_target()
	name = "nfs.proc.write_setup"
	@_nfs_request($hdr)
	how = $hdr->args->stable
}

# The same for a commit; also nfs.proc.commit.
probe nfs.proc.commit_setup = kernel.function("nfs3_proc_commit_setup")?, kernel.function("nfs4_proc_commit_setup")? {
	ignore_target()
	name = "nfs.proc.commit_setup"
	@_nfs_request($data)
}

probe nfs.proc.read = nfs.proc.read_setup { name = "nfs.proc.read" }

probe nfs.proc.write = nfs.proc.write_setup { name = "nfs.proc.write" }

probe nfs.proc.commit = nfs.proc.commit_setup { name = "nfs.proc.commit" }

# The reply to a read has come, in any task: count, valid, timestamp, and status, which is
# negative for an error.
probe nfs.proc.read_done = kernel.function("nfs3_read_done")?, kernel.function("nfs4_read_done")? {
	ignore_target()
	name = "nfs.proc.read_done"
	@_nfs_reply($hdr, res)
}

# The same for a write.
probe nfs.proc.write_done = kernel.function("nfs3_write_done")?, kernel.function("nfs4_write_done")? {
	ignore_target()
	name = "nfs.proc.write_done"
	@_nfs_reply($hdr, res)
}

# The same for a commit.
probe nfs.proc.commit_done = kernel.function("nfs3_commit_done")?, kernel.function("nfs4_commit_done")? {
	ignore_target()
	name = "nfs.proc.commit_done"
	@_nfs_reply($data, args)
}

# A rename is prepared: fh, and old_ and new_ each of fh, name and filelen. Also nfs.proc.rename.
probe nfs.proc.rename_setup = kernel.function("nfs3_proc_rename_setup")?, kernel.function("nfs4_proc_rename_setup")? {
	name = "nfs.proc.rename_setup"
	@_nfs_server($old_dentry->d_parent->d_inode)
	old_fh = _nfs_handle($old_dentry->d_parent->d_inode)
	old_name = d_name($old_dentry)
	old_filelen = $old_dentry->d_name->len
	new_fh = _nfs_handle($new_dentry->d_parent->d_inode)
	new_name = d_name($new_dentry)
	new_filelen = $new_dentry->d_name->len
	fh = old_fh
}

probe nfs.proc.rename = nfs.proc.rename_setup { name = "nfs.proc.rename" }

# Its reply has come, in any task: status, old_fh, new_fh, timestamp.
probe nfs.proc.rename_done = kernel.function("nfs3_proc_rename_done")?, kernel.function("nfs4_proc_rename_done")? {
	ignore_target()
	name = "nfs.proc.rename_done"
	@_nfs_server($old_dir)
	status = $task->tk_status
	old_fh = _nfs_handle($old_dir)
	new_fh = _nfs_handle($new_dir)
	timestamp = @cast($task->tk_calldata, "nfs_renamedata")->old_fattr->time_start
}

# Version 4 looks at the result of a call: errorcode, which may be 0.
probe nfs.proc.handle_exception = kernel.function("nfs4_handle_exception") {
	name = "nfs.proc.handle_exception"
	errorcode = $errorcode
}
