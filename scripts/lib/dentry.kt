# Paths

# The last part of a dentry's path.
function d_name:string(dentry:long) { return kernel_string(@cast(dentry, "dentry")->d_name->name) }

# The last part of one of an inode's paths; "" if it has none.
function inode_name:string(inode:long)
{
	return @cast(inode, "inode")->i_dentry->first ? d_name(_dentry_of(inode)) : ""
}

function _dentry_of:long(inode:long)
{
	if (@defined(@cast(0, "dentry")->d_u))
		return @cast(inode, "inode")->i_dentry->first - @offsetof("dentry", "d_u")
	else
		return @cast(inode, "inode")->i_dentry->first - @offsetof("dentry", "d_alias")
}

# A probe follows chains of a fixed length, so a walk to the root is written out step by step.

@define _return_at_root %( if (dentry == root || dentry == @cast(dentry, "dentry")->d_parent) return path %)

@define _step_up %(
	@_return_at_root
	path = "/" . d_name(dentry) . path
	dentry = @cast(dentry, "dentry")->d_parent
%)

function _long_path:string(dentry:long, root:long)
{
	@_step_up @_step_up @_step_up @_step_up @_step_up @_step_up
	@_return_at_root
	return "..." . path
}

function _short_path:string(dentry:long, root:long)
{
	@_step_up @_step_up @_step_up
	@_return_at_root
	return "..." . path
}

# A dentry's path inside its file system, with no slash in front. One of over six parts starts with "...".
function reverse_path_walk:string(dentry:long)
{
	path = _long_path(dentry, 0)
	return substr(path, path =~ "^/", 4096)
}

# The struct mount around a vfsmount.
function real_mount:long(vfsmnt:long) { return vfsmnt - @offsetof("mount", "mnt") }

@define _leave_mount %(
	if (substr(path, 0, 1) == "." || mount == @cast(mount, "mount")->mnt_parent)
		return path == "" ? "/" : path
%)

@define _mount_up %(
	@_leave_mount
	path = _short_path(@cast(mount, "mount")->mnt_mountpoint,
			   @cast(mount, "mount")->mnt_parent->mnt->mnt_root) . path
	mount = @cast(mount, "mount")->mnt_parent
%)

# The path from the root of the mount namespace; task is not used. What lies beyond six parts, three
# of a mount point or two mounts is "...". A pipe or a socket has only its name, which may be "".
function task_dentry_path:string(task:long, dentry:long, vfsmnt:long)
{
	root = @cast(vfsmnt, "vfsmount")->mnt_root
	if (dentry != root && dentry == @cast(dentry, "dentry")->d_parent)
		return d_name(dentry)
	path = _long_path(dentry, root)
	mount = real_mount(vfsmnt)
	@_mount_up
	@_mount_up
	@_leave_mount
	return _at_top(mount) ? path : "..." . path
}

function _at_top:long(mount:long)
{
	return @cast(mount, "mount")->mnt_mountpoint == @cast(mount, "mount")->mnt_parent->mnt->mnt_root &&
	       @cast(mount, "mount")->mnt_parent == @cast(mount, "mount")->mnt_parent->mnt_parent
}

# The same for a struct path.
function fullpath_struct_path:string(path:long)
{
	return task_dentry_path(0, @cast(path, "path")->dentry, @cast(path, "path")->mnt)
}

# The same for a struct file.
function fullpath_struct_file:string(task:long, file:long)
{
	return fullpath_struct_path(&@cast(file, "file")->f_path)
}

# The same for a struct nameidata; also d_path.
function fullpath_struct_nameidata:string(nd:long)
{
	return fullpath_struct_path(&@cast(nd, "nameidata")->path)
}

function d_path:string(nd:long) { return fullpath_struct_nameidata(nd) }
