# Other tasks

# The process id of a task pointer, such as $prev or task_current().
function task_pid:long(task:long) { return @cast(task, "task_struct")->tgid }

# Its thread id.
function task_tid:long(task:long) { return @cast(task, "task_struct")->pid }

# Its name.
function task_execname:string(task:long) { return kernel_string(@cast(task, "task_struct")->comm) }

# Its state: 0 for runnable, 1 for asleep, 2 for blocked, and higher bits for the rest.
function task_state:long(task:long) { return @cast(task, "task_struct")->__state }

# The CPU that it is on, or last ran on.
function task_cpu:long(task:long) { return @cast(task, "task_struct")->thread_info->cpu }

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
