# Sun RPC

@define _rpc_client(client) %(
	servername = kernel_string(@client->cl_xprt->servername)
	progname = kernel_string(@client->cl_program->name)
	prog = @client->cl_prog
	vers = @client->cl_vers
	prot = @client->cl_xprt->prot
	port = ntohs(@cast(&@client->cl_xprt->addr, "sockaddr_in")->sin_port)
	authflavor = @client->cl_auth->au_flavor
	xid = @client->cl_xprt->xid
%)

@define _rpc_call %(
	@_rpc_client($task_setup_data->rpc_client)
	proc = $task_setup_data->rpc_message->rpc_proc->p_proc
	procname = kernel_string($task_setup_data->rpc_message->rpc_proc->p_name, "NULL")
	flags = $task_setup_data->flags
%)

@define _rpc_task %(
	ignore_target()
	@_rpc_client($task->tk_client)
	xid = $task->tk_rqstp ? $task->tk_rqstp->rq_xid : 0
	tk_pid = $task->tk_pid
	tk_flags = $task->tk_flags
	tk_priority = $task->tk_priority
	tk_runstate = $task->tk_runstate
%)

# A client is made: servername, progname, prog, vers, prot, port, authflavor.
probe sunrpc.clnt.create_client = kernel.function("rpc_new_client") {
	name = "sunrpc.clnt.create_client"
	servername = kernel_string($xprt->servername)
	progname = kernel_string($args->program->name)
	prog = $args->prognumber ? $args->prognumber : $args->program->number
	vers = $args->version
	prot = $xprt->prot
	port = ntohs(@cast(&$xprt->addr, "sockaddr_in")->sin_port)
	authflavor = $args->authflavor
}

# One is copied. This and the rest of sunrpc.clnt and sunrpc.sched have those variables, and xid.
probe sunrpc.clnt.clone_client = kernel.function("__rpc_clone_client") {
	name = "sunrpc.clnt.clone_client"
	@_rpc_client($clnt)
}

# One is copied for another program, with old_progname, old_prog and old_vers.
probe sunrpc.clnt.bind_new_program = kernel.function("rpc_bind_new_program") {
	name = "sunrpc.clnt.bind_new_program"
	@_rpc_client($old)
	old_progname = progname
	old_prog = prog
	old_vers = vers
	progname = kernel_string($program->name)
	prog = $program->number
	vers = $vers
}

# One is shut down: tasks, rpccnt, netreconn.
probe sunrpc.clnt.shutdown_client = kernel.function("rpc_shutdown_client") {
	name = "sunrpc.clnt.shutdown_client"
	@_rpc_client($clnt)
	tasks = $clnt->cl_count->refs->counter
	rpccnt = $clnt->cl_stats->rpccnt
	netreconn = $clnt->cl_stats->netreconn
}

# A call is made and waited for: proc, procname, flags.
probe sunrpc.clnt.call_sync = kernel.function("rpc_run_task") {
	name = "sunrpc.clnt.call_sync"
	if ($task_setup_data->flags & 1) next
	@_rpc_call
}

# One is made in the background, with the same variables.
probe sunrpc.clnt.call_async = kernel.function("rpc_run_task") {
	name = "sunrpc.clnt.call_async"
	if (!($task_setup_data->flags & 1)) next
	@_rpc_call
}

# One starts again, in any task: tk_pid, tk_flags, tk_priority, tk_runstate.
probe sunrpc.clnt.restart_call = kernel.function("rpc_restart_call") {
	name = "sunrpc.clnt.restart_call"
	@_rpc_task
}

# A call gets its task: tk_flags.
probe sunrpc.sched.new_task = kernel.function("rpc_new_task") {
	name = "sunrpc.sched.new_task"
	if (!$setup_data->rpc_client) next
	@_rpc_client($setup_data->rpc_client)
	tk_flags = $setup_data->flags
}

# That begins to run, in any task, with the variables of restart_call.
probe sunrpc.sched.execute = kernel.trace("sunrpc:rpc_task_begin") {
	name = "sunrpc.sched.execute"
	@_rpc_task
}

# It is put off, with those and delay, in ticks.
probe sunrpc.sched.delay = kernel.function("rpc_delay") {
	name = "sunrpc.sched.delay"
	@_rpc_task
	delay = $delay
}

# It has ended, with the variables of restart_call.
probe sunrpc.sched.release_task = kernel.trace("sunrpc:rpc_task_end") {
	name = "sunrpc.sched.release_task"
	@_rpc_task
}

@define _rpc_service(service) %(
	ignore_target()
	sv_name = kernel_string(@service->sv_name)
	sv_nrthreads = @service->sv_nrthreads
	sv_prog = @choose_defined(@service->sv_program, @service->sv_programs)->pg_prog
	sv_progname = kernel_string(@choose_defined(@service->sv_program, @service->sv_programs)->pg_name)
%)

@define _rpc_request(request) %(
	@_rpc_service(@request->rq_server)
	peer_ip = addr_from_rqst(@request)
	rq_xid = @request->rq_xid
	rq_prog = @request->rq_prog
	rq_vers = @request->rq_vers
	rq_proc = @request->rq_proc
	rq_prot = @request->rq_prot
%)

# A service is made: progname, prog, pg_nvers, bufsize.
probe sunrpc.svc.create = kernel.function("__svc_create") {
	name = "sunrpc.svc.create"
	progname = kernel_string($prog->pg_name)
	prog = $prog->pg_prog
	pg_nvers = $prog->pg_nvers
	bufsize = $bufsize
}

# It tells rpcbind of a port: progname, prog, prot, port. This and the rest fire in any task, and have
# sv_name, sv_nrthreads, sv_prog and sv_progname.
probe sunrpc.svc.register = kernel.function("svc_register") {
	name = "sunrpc.svc.register"
	@_rpc_service($serv)
	progname = sv_progname
	prog = sv_prog
	prot = $proto
	port = $port
}

@define _dying %( @choose_defined($servp[0], @container_of($ref, "svc_serv", "sv_refcnt")) %)

@define _served(counter) %( (@_dying->sv_stats ? @_dying->sv_stats->@counter : 0) %)

# It ends: netcnt, nettcpconn, rpccnt, rpcbadfmt, rpcbadauth.
probe sunrpc.svc.destroy = kernel.function("svc_destroy") {
	name = "sunrpc.svc.destroy"
	@_rpc_service(@_dying)
	netcnt = @_served(netcnt)
	nettcpconn = @_served(nettcpconn)
	rpccnt = @_served(rpccnt)
	rpcbadfmt = @_served(rpcbadfmt)
	rpcbadauth = @_served(rpcbadauth)
}

# A thread of it waits for a request: timeout in ticks, which is the largest number if there is none.
probe sunrpc.svc.recv = kernel.function("svc_recv") {
	name = "sunrpc.svc.recv"
	@_rpc_service($rqstp->rq_server)
	timeout = @choose_defined($timeout, @choose_defined($timeo, 0x7fffffffffffffff))
}

# It takes one up: peer_ip for ip_ntop(), rq_xid, rq_prog, rq_vers, rq_proc, rq_prot.
probe sunrpc.svc.process = kernel.trace("sunrpc:svc_process") {
	name = "sunrpc.svc.process"
	@_rpc_request($rqst)
}

# It lets go of the request's credentials, with the same variables.
probe sunrpc.svc.authorise = kernel.function("svc_authorise") {
	name = "sunrpc.svc.authorise"
	@_rpc_request($rqstp)
}

# It has replied, with the same variables.
probe sunrpc.svc.send = kernel.trace("sunrpc:svc_send") {
	name = "sunrpc.svc.send"
	@_rpc_request($rqst)
}

# It drops one, with the same variables.
probe sunrpc.svc.drop = kernel.trace("sunrpc:svc_drop") {
	name = "sunrpc.svc.drop"
	@_rpc_request($rqst)
}
