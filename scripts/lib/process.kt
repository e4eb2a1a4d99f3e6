# Processes

# The current task has made a process or a thread: new_pid, new_tid, is_thread, task.
probe kprocess.create = kernel.trace("task:task_newtask") {
	task = $task
	is_thread = ($clone_flags & 0x10000) != 0
	new_tid = $pid
	new_pid = is_thread ? pid() : $pid
}

# A new process or thread runs for the first time.
probe kprocess.start = kernel.function("schedule_tail") { }

# A process asks for another program: filename, args, argstr.
probe kprocess.exec = syscall.execve, syscall.execveat { }

# That has ended: success, errno, retstr.
probe kprocess.exec_complete = syscall.execve.return, syscall.execveat.return {
	errno = retval
	success = retval >= 0
}

# A thread exits: code, in the form that wait() gives.
probe kprocess.exit = kernel.function("do_exit") { code = $code }

# A dead task is forgotten: task, released_pid or pid, released_tid.
probe kprocess.release = kernel.function("release_task") {
	task = $p
	released_pid = task_pid(task)
	pid = released_pid
	released_tid = task_tid(task)
}

# A process has been forked, or has begun to run a new program.
probe process.begin = kernel.trace("sched:sched_process_exec"), __new_task if (tid() == pid()) { }

# A new thread first runs.
probe process.thread.begin = __new_task { if (tid() == pid()) next }

# On arm64 no event tells of a new task's return from clone. Kernel threads are children of 2.
probe __new_task = %( arch == "arm64" %? kernel.function("schedule_tail").call ?
	%: syscall.{clone,clone3,fork,vfork}.return ? %) {
	if (%( arch == "arm64" %? ppid() == 2 %: $return != 0 %)) next
}

# Any system call: $syscall, and $arg1 to $arg6. Its .return has $syscall and $return.
probe process.syscall = syscall_any { }

# The main thread of a process exits.
probe process.end = kernel.trace("sched:sched_process_exit") { if (tid() != pid()) next }

# Any other thread exits.
probe process.thread.end = kernel.trace("sched:sched_process_exit") { if (tid() == pid()) next }
