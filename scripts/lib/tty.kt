# Terminals

@define _terminal(tty) %(
	name = kernel_string(@tty->name)
	driver_name = kernel_string(@tty->driver->driver_name, "")
%)

@define _terminal_file %(
	file_name = d_name($filp->f_path->dentry)
	file_flags = $filp->f_flags
	file_mode = $filp->f_mode
	inode_number = $inode->i_ino
	inode_flags = $inode->i_flags
	inode_state = @choose_defined($inode->i_state->__state, $inode->i_state)
%)

@define _terminal_driver(number) %(
	index = @number
	name = kernel_string($driver->name)
	driver_name = kernel_string($driver->driver_name, "")
	module = $driver->owner ? kernel_string($driver->owner->name) : ""
%)

# A terminal is opened: file_name, file_flags, file_mode, inode_number, inode_flags, inode_state.
probe tty.open = kernel.function("tty_open") { @_terminal_file }

# It is closed, with the same variables.
probe tty.release = kernel.function("tty_release") { @_terminal_file }

# A task asks to read one: name, driver_name, file_name, nr.
probe tty.read = kernel.function("n_tty_read") {
	@_terminal($tty)
	file_name = d_name($file->f_path->dentry)
	nr = $nr
}

# A task writes to one, with those and the text, as buffer.
probe tty.write = kernel.function("n_tty_write") {
	@_terminal($tty)
	file_name = d_name($file->f_path->dentry)
	nr = $nr
	buffer = kernel_string_n($buf, $nr)
}

# Input reaches one, in any task: name, driver_name, index, id, count, the text as cp, and fp, the
# address of its flags.
probe tty.receive = kernel.function("n_tty_receive_buf_common") {
	ignore_target()
	@_terminal($tty)
	index = $tty->index
	id = MKDEV($tty->driver->major, $tty->driver->minor_start + $tty->index)
	count = $count
	cp = kernel_string_n($cp, $count)
	fp = $fp
}

# An ioctl on one: name, which is the file's, cmd, arg.
probe tty.ioctl = kernel.function("tty_ioctl") {
	name = d_name($file->f_path->dentry)
	cmd = $cmd
	arg = $arg
}

# One is polled: file_name, wait_key.
probe tty.poll = kernel.function("tty_poll") {
	file_name = d_name($filp->f_path->dentry)
	wait_key = $wait ? $wait->_key : 0
}

@define _size_of(member) %( (_master ? _opened->link->winsize->@member : _opened->winsize->@member) %)

# A task sets one's size: name, and old_ and new_ each of row, col, xpixel and ypixel.
probe tty.resize = kernel.function("tty_ioctl") {
	if ($cmd != 0x5414) next
	_opened = @cast($file->private_data, "tty_file_private")->tty
	# The size of a pseudo-terminal is kept on its other side.
	_master = kernel_string(_opened->driver->driver_name, "") == "pty_master"
	name = _master ? kernel_string(_opened->link->name) : kernel_string(_opened->name)
	old_row = @_size_of(ws_row)
	new_row = user_ushort($arg)
	old_col = @_size_of(ws_col)
	new_col = user_ushort($arg + 2)
	old_xpixel = @_size_of(ws_xpixel)
	new_xpixel = user_ushort($arg + 4)
	old_ypixel = @_size_of(ws_ypixel)
	new_ypixel = user_ushort($arg + 6)
}

# One is set up at its first open: name, driver_name, module, index.
probe tty.init = kernel.function("alloc_tty_struct") { @_terminal_driver($idx) }

# A driver adds one, with the same variables.
probe tty.register = kernel.function("tty_register_device_attr") { @_terminal_driver($index) }

# A driver removes one, with the same variables.
probe tty.unregister = kernel.function("tty_unregister_device") { @_terminal_driver($index) }
