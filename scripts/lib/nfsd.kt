# The NFS server

# The name of an error of the server's, such as "nfserr_noent", in either byte order; "" if it has none.
function nfsderror:string(error:long)
{
	name = __name_of("1=perm noent 5=io nxio 13=acces 17=exist xdev nodev notdir isdir inval 27=fbig "
		"nospc 30=rofs mlink 63=nametoolong 66=notempty 69=dquot stale remote 10001=badhandle "
		"not_sync badcookie notsupp toosmall serverfault badtype jukebox same denied expired "
		"locked grace fhexpired share_denied wrongsec clid_inuse resource moved nofilehandle",
		error & 0xffff ? error : ntohl(error), "")
	return error == 0 ? "nfs_ok" : name == "" ? "" : "nfserr_" . name
}

# The IPv4 address that a struct svc_rqst came from, for ip_ntop(); 0 over IPv6.
function addr_from_rqst:long(request:long)
{
	address = &@cast(request, "svc_rqst")->rq_addr
	return @cast(address, "sockaddr_in")->sin_family == AF_INET() ? @cast(address, "sockaddr_in")->sin_addr->s_addr : 0
}

# That address as text, IPv4 or IPv6, with its port.
function addr_from_rqst_str:string(request:long)
{
	address = &@cast(request, "svc_rqst")->rq_addr
	port = ntohs(@cast(address, "sockaddr_in")->sin_port)
	if (@cast(address, "sockaddr_in")->sin_family == AF_INET6())
		return sprintf("[%s]:%d", _ip6_at(&@cast(address, "sockaddr_in6")->sin6_addr), port)
	return sprintf("%s:%d", ip_ntop(addr_from_rqst(request)), port)
}

@define _handle_word(n) %( (size > @n * 4 ? sprintf(" %08x", kernel_int(raw + @n * 4) & 0xffffffff) : "") %)

# A struct svc_fh as text: its size, and then its words.
function nfsd_handle_str:string(fh:long)
{
	size = @cast(fh, "svc_fh")->fh_handle->fh_size
	raw = &@cast(fh, "svc_fh")->fh_handle->fh_raw
	return sprint(size, ":", @_handle_word(0), @_handle_word(1), @_handle_word(2), @_handle_word(3),
		      @_handle_word(4), @_handle_word(5), @_handle_word(6), @_handle_word(7), @_handle_word(8))
}

@define _client %(
	ignore_target()
	client_ip = addr_from_rqst_str($rqstp)
	proto = $rqstp->rq_prot
	version = $rqstp->rq_vers
	uid = $rqstp->rq_cred->cr_uid->val
	gid = $rqstp->rq_cred->cr_gid->val
%)

@define _named(text, length) %(
	filelen = @length
	flen = filelen
	filename = kernel_string_n(@text, filelen)
	argstr = filename
%)

@define _renamed(handle, text, length) %(
	tfh = @handle
	tlen = @length
	tname = kernel_string_n(@text, tlen)
	argstr = filename . "," . tname
%)

@define _extent(start, bytes) %(
	offset = @start
	count = @bytes
	size = count
	argstr = sprintf("%d,%d", count, offset)
%)

# A request has come: proc, prog, xid. All of these fire in the server's threads, whatever the target,
# and have client_ip, which is text with a port, proto, version, uid and gid.
probe nfsd.dispatch = kernel.function("nfsd_dispatch") {
	name = "nfsd.dispatch"
	@_client
	proc = $rqstp->rq_proc
	prog = $rqstp->rq_prog
	xid = $rqstp->rq_xid
}

# The arguments of version 3 start with a handle. Those of version 4 are in $u.

@define _first_handle %( @cast($rqstp->rq_argp, "svc_fh") %)

@define _argument(type, three, four) %( @choose_defined($u->@four, @cast($rqstp->rq_argp, @type)->@three) %)

@define _operation %(
	@_client
	fh = @choose_defined(&$cstate->current_fh, @_first_handle)
%)

# A client of version 3 or 4 looks up a name: filename, filelen, and fh, a struct svc_fh.
probe nfsd.proc.lookup = kernel.function("nfsd3_proc_lookup"), kernel.function("nfsd4_lookup")? {
	name = "nfsd.proc.lookup"
	@_operation
	@_named(@_argument("nfsd3_diropargs", name, lookup->lo_name),
		@_argument("nfsd3_diropargs", len, lookup->lo_len))
}

# It creates one, with the same variables. Version 4 makes only directories and special files so.
probe nfsd.proc.create = kernel.function("nfsd3_proc_create"), kernel.function("nfsd4_create")? {
	name = "nfsd.proc.create"
	@_operation
	@_named(@_argument("nfsd3_createargs", name, create->cr_name),
		@_argument("nfsd3_createargs", len, create->cr_namelen))
}

# It removes one, with the same variables.
probe nfsd.proc.remove = kernel.function("nfsd3_proc_remove"), kernel.function("nfsd4_remove")? {
	name = "nfsd.proc.remove"
	@_operation
	@_named(@_argument("nfsd3_diropargs", name, remove->rm_name),
		@_argument("nfsd3_diropargs", len, remove->rm_namelen))
}

# It renames one: fh, filename and flen, to tfh, tname and tlen.
probe nfsd.proc.rename = kernel.function("nfsd3_proc_rename"), kernel.function("nfsd4_rename")? {
	name = "nfsd.proc.rename"
	@_client
	fh = @choose_defined(&$cstate->save_fh, @_first_handle)
	@_named(@_argument("nfsd3_renameargs", fname, rename->rn_sname),
		@_argument("nfsd3_renameargs", flen, rename->rn_snamelen))
	@_renamed(@choose_defined(&$cstate->current_fh, &@cast($rqstp->rq_argp, "nfsd3_renameargs")->tfh),
		  @_argument("nfsd3_renameargs", tname, rename->rn_tname),
		  @_argument("nfsd3_renameargs", tlen, rename->rn_tnamelen))
}

# It reads: fh, offset, and count or size.
probe nfsd.proc.read = kernel.function("nfsd3_proc_read"), kernel.function("nfsd4_read")? {
	name = "nfsd.proc.read"
	@_operation
	@_extent(@_argument("nfsd3_readargs", offset, read->rd_offset),
		 @_argument("nfsd3_readargs", count, read->rd_length))
}

# It writes, with those and stable.
probe nfsd.proc.write = kernel.function("nfsd3_proc_write"), kernel.function("nfsd4_write")? {
	name = "nfsd.proc.write"
	@_operation
	@_extent(@_argument("nfsd3_writeargs", offset, write->wr_offset),
		 @_argument("nfsd3_writeargs", count, write->wr_buflen))
	stable = @_argument("nfsd3_writeargs", stable, write->wr_stable_how)
}

# It commits, with the variables of nfsd.proc.read.
probe nfsd.proc.commit = kernel.function("nfsd3_proc_commit"), kernel.function("nfsd4_commit")? {
	name = "nfsd.proc.commit"
	@_operation
	@_extent(@_argument("nfsd3_commitargs", offset, commit->co_offset),
		 @_argument("nfsd3_commitargs", count, commit->co_count))
}

# All seven, which also have argstr.
probe nfsd.proc.entries = nfsd.proc.lookup, nfsd.proc.create, nfsd.proc.remove, nfsd.proc.rename,
			  nfsd.proc.read, nfsd.proc.write, nfsd.proc.commit { }

# The server looks up a name in its file system: fh, filename, filelen.
probe nfsd.lookup = kernel.function("nfsd_lookup") {
	name = "nfsd.lookup"
	@_client
	fh = $fhp
	@_named(pointer_arg(3), $len)
}

# It creates other than a file to be opened, with those and type, iap_valid and iap_mode.
probe nfsd.create = kernel.function("nfsd_create") {
	name = "nfsd.create"
	@_client
	fh = $fhp
	@_named($fname, $flen)
	type = $type
	iap_valid = $attrs->na_iattr->ia_valid
	iap_mode = $attrs->na_iattr->ia_mode
}

# It creates a file for version 3: fh, filename, filelen, createmode, verifier, iap_valid, iap_mode.
probe nfsd.createv3 = kernel.function("nfsd3_proc_create") {
	name = "nfsd.createv3"
	@_client
	fh = @_first_handle
	@_named(@cast($rqstp->rq_argp, "nfsd3_createargs")->name,
		@cast($rqstp->rq_argp, "nfsd3_createargs")->len)
	createmode = @cast($rqstp->rq_argp, "nfsd3_createargs")->createmode
	verifier = @cast($rqstp->rq_argp, "nfsd3_createargs")->verf
	iap_valid = @cast($rqstp->rq_argp, "nfsd3_createargs")->attrs->ia_valid
	iap_mode = @cast($rqstp->rq_argp, "nfsd3_createargs")->attrs->ia_mode
}

# It removes a name: fh, filename, filelen, type.
probe nfsd.unlink = kernel.function("nfsd_unlink") {
	name = "nfsd.unlink"
	@_client
	fh = $fhp
	@_named($fname, $flen)
	type = $type
}

# It renames one, with the variables of nfsd.proc.rename.
probe nfsd.rename = kernel.function("nfsd_rename") {
	name = "nfsd.rename"
	@_client
	fh = $ffhp
	@_named($fname, $flen)
	@_renamed($tfhp, $tname, $tlen)
}

# It opens a regular file, or finds it open in its cache: fh, type, access.
probe nfsd.open = kernel.function("nfsd_file_do_acquire") {
	name = "nfsd.open"
	@_client
	fh = $fhp
	type = 0100000
	access = $may_flags
}

# The same as nfsd.proc.read.
probe nfsd.read = nfsd.proc.read { name = "nfsd.read" }

# The same as nfsd.proc.write.
probe nfsd.write = nfsd.proc.write { name = "nfsd.write" }

# The same as nfsd.proc.commit.
probe nfsd.commit = nfsd.proc.commit { name = "nfsd.commit" }

# All of these from nfsd.lookup on.
probe nfsd.entries = nfsd.lookup, nfsd.create, nfsd.createv3, nfsd.unlink, nfsd.rename, nfsd.open,
		     nfsd.read, nfsd.write, nfsd.commit { }
