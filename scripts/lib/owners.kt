# Whose socket it is

# A closed connection goes on without its inode. Its memory is used again, so its ports are part of the key.
private global _connections%[65536], _sockets%[65536]

@define _connection(sock) %( @sock, @cast(@sock, "inet_sock")->inet_sport, sock_remote_port(@sock) %)

function _this_process:string() { return sprintf("%7d %s", pid(), execname()) }

function _inode_of:long(socket:long) { return @cast(socket, "socket_alloc")->vfs_inode->i_ino }

probe kernel.function("tcp_connect").call { _connections[@_connection($sk)] = _this_process() }

probe kernel.function("inet_csk_accept").return {
	if ($return)
		_connections[@_connection($return)] = _this_process()
}

probe kernel.function("sock_init_data_uid").call!, kernel.function("sock_init_data").call {
	if ($sock)
		_sockets[_inode_of($sock)] = _this_process()
}

# The pid and name of the process that made, connected or accepted a struct sock while it was traced, or that is
# the target and had it before; else "". It works in any probe, whichever task that fires in.
function sock_owner:string(sock:long)
{
	if ([@_connection(sock)] in _connections)
		return _connections[@_connection(sock)]
	if (!@cast(sock, "sock")->sk_socket)
		return ""
	inode = _inode_of(@cast(sock, "sock")->sk_socket)
	if (inode in _sockets)
		return _sockets[inode]
	holder = socket_holder(inode)
	return holder ? sprintf("%7d %s", holder, pid2execname(holder)) : ""
}

# Whether the run covers a struct sock: with a target, whether it has such an owner.
function sock_is_traced:long(sock:long) { return %( scoped == 1 %? sock_owner(sock) != "" %: 1 %) }
