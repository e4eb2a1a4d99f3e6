# Other tasks

# The process id of a task pointer, such as $prev or task_current().
function task_pid:long(task:long) { return @cast(task, "task_struct")->tgid }

# Its thread id.
function task_tid:long(task:long) { return @cast(task, "task_struct")->pid }

# Its name.
function task_execname:string(task:long) { return kernel_string(@cast(task, "task_struct")->comm) }

# Its state: 0 for runnable, 1 for asleep, 2 for blocked, and higher bits for the rest.
function task_state:long(task:long)
{
	return @choose_defined(@cast(task, "task_struct")->state, @cast(task, "task_struct")->__state)
}

# The CPU that it is on, or last ran on.
function task_cpu:long(task:long)
{
	return @choose_defined(@cast(task, "task_struct")->cpu, @cast(task, "task_struct")->thread_info->cpu)
}

# Its priority, less the 100 real-time levels: 20 for an ordinary task.
function task_prio:long(task:long) { return @cast(task, "task_struct")->prio - 100 }

# Its nice value.
function task_nice:long(task:long) { return @cast(task, "task_struct")->static_prio - 120 }

# Its parent, as a task pointer.
function task_parent:long(task:long) { return @cast(task, "task_struct")->real_parent }

# Its real user id.
function task_uid:long(task:long) { return @cast(task, "task_struct")->real_cred->uid->val }

# Its effective user id.
function task_euid:long(task:long) { return @cast(task, "task_struct")->real_cred->euid->val }

# Its real group id.
function task_gid:long(task:long) { return @cast(task, "task_struct")->real_cred->gid->val }

# Its effective group id.
function task_egid:long(task:long) { return @cast(task, "task_struct")->real_cred->egid->val }

function _innermost_id:long(pid:long)
{
	level = @cast(pid, "pid")->level
	return level == 0 ? @cast(pid, "pid")->numbers[0]->nr : level == 1 ? @cast(pid, "pid")->numbers[1]->nr :
	       level == 2 ? @cast(pid, "pid")->numbers[2]->nr : level == 3 ? @cast(pid, "pid")->numbers[3]->nr : -1
}

# Its process id in its own namespace, or -1 if that is nested over three deep; also task_ns_tid.
function task_ns_pid:long(task:long) { return task_ns_tid(@cast(task, "task_struct")->group_leader) }

function task_ns_tid:long(task:long) { return _innermost_id(@cast(task, "task_struct")->thread_pid) }

# The struct file of its program.
function task_exe_file:long(task:long) { return @cast(task, "task_struct")->mm->exe_file }

# The struct path of its working directory.
function task_cwd_path:long(task:long) { return &@cast(task, "task_struct")->fs->pwd }

# The size of its table of descriptors.
function task_max_file_handles:long(task:long) { return @cast(task, "task_struct")->files->fdt->max_fds }
