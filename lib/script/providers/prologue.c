/* The variables of syscall.NAME: each argument by the kernel's name for it, and by SystemTap's. */
#include <ctype.h>

#include "base/words.h"
#include "script/providers/hook.h"

struct row {
	const char *calls, *text;
};

/*
 * NAME=N is argument N: its address if the name ends in _uaddr, the decoder's text for it if in
 * _str or _name, and else whatever its kind gives to the kernel's name.
 */
static const struct row synonyms[] = {
	{ "accept accept4", "sockfd=1 addr_uaddr=2 addrlen_uaddr=3" },
	{ "access mknod", "pathname=1" },
	{ "acct", "filename=1" },
	{ "add_key", "type_uaddr=1 description_uaddr=2 payload_uaddr=3" },
	{ "adjtimex times", "buf_str=1 buf_uaddr=1" },
	{ "arch_prctl", "code=1 addr=2" },
	{ "bind", "sockfd=1 my_addr_uaddr=2" },
	{ "bpf", "cmd_str=1 attr_uaddr=2" },
	{ "capget", "data_uaddr=2" },
	{ "chdir chmod chroot removexattr statfs listxattr llistxattr swapoff", "path=1" },
	{ "chown lchown", "path=1 owner=2" },
	{ "clock_adjtime", "clk_id=1 tx_uaddr=2 tx_uaddr_str=2" },
	{ "clock_getres", "clk_id=1 res_uaddr=2" },
	{ "clock_gettime", "clk_id=1" },
	{ "clock_nanosleep", "clk_id=1 flag_str=2 req_str=3 req_uaddr=3 rem_uaddr=4" },
	{ "clock_settime", "clk_id=1 tp_uaddr_str=2" },
	{ "clone", "flags=1 stack_start=2 parent_tid_uaddr=3 child_tid_uaddr=4" },
	{ "connect", "sockfd=1 serv_addr_uaddr=2" },
	{ "delete_module", "flags_str=2" },
	{ "dup", "oldfd=1" },
	{ "execve", "args=2 env_str=3" },
	{ "execveat", "dirfd=1 args=3 env_str=4" },
	{ "exit exit_group", "status=1" },
	{ "faccessat faccessat2 fchmodat mknodat", "dirfd=1 pathname=2" },
	{ "fanotify_init", "flags_str=1" },
	{ "fanotify_mark", "flags_str=2 mask_str=3 dirfd=4" },
	{ "fchmod lseek", "fildes=1" },
	{ "fchown", "owner=2" },
	{ "fchownat", "dirfd=1 pathname=2 owner=3 flags=5" },
	{ "fgetxattr", "filedes=1 name2=2" },
	{ "finit_module", "flags_str=3" },
	{ "flistxattr fremovexattr", "filedes=1" },
	{ "flock", "operation=2" },
	{ "fsetxattr", "filedes=1 name2=2 value_str=3" },
	{ "fstat", "filedes=1 buf_uaddr=2" },
	{ "futex", "futex_uaddr=1" },
	{ "futimesat", "dirfd=1 tvp_str=3 tvp_uaddr=3" },
	{ "get_mempolicy kexec_file_load", "flags_str=5" },
	{ "get_robust_list", "list_head_uaddr=2 len_uaddr=3" },
	{ "get_thread_area set_thread_area", "u_info_str=1" },
	{ "getcpu", "cpu_uaddr=1 node_uaddr=2 tcache_uaddr=3" },
	{ "getdents getdents64", "dirp_uaddr=2" },
	{ "getgroups setgroups", "size=1 list_uaddr=2" },
	{ "getpeername getsockname", "s=1 name_uaddr=2 namelen_uaddr=3" },
	{ "getrandom", "count=2" },
	{ "getresgid", "rgid_uaddr=1 egid_uaddr=2 sgid_uaddr=3" },
	{ "getresuid", "ruid_uaddr=1 euid_uaddr=2 suid_uaddr=3" },
	{ "getrusage", "usage_uaddr=2" },
	{ "getsockopt setsockopt", "optname_str=3" },
	{ "getxattr lgetxattr lremovexattr", "path=1 name2=2" },
	{ "inotify_add_watch readlinkat", "path=2" },
	{ "io_setup", "maxevents=1" },
	{ "ioctl", "request=2 argp=3" },
	{ "ioprio_get", "which_str=1" },
	{ "ioprio_set", "which_str=1 ioprio_str=3" },
	{ "kcmp", "type_str=3" },
	{ "kexec_load sync_file_range", "flags_str=4" },
	{ "kill tkill pidfd_send_signal", "sig_name=2" },
	{ "link rename symlink", "oldpath=1 newpath=2" },
	{ "linkat", "olddirfd=1 oldpath=2 newdirfd=3 newpath=4" },
	{ "listen", "sockfd=1" },
	{ "lookup_dcookie", "cookie=1 buffer_uaddr=2" },
	{ "lsetxattr setxattr", "path=1 value_str=3" },
	{ "lstat", "path=1 buf_uaddr=2" },
	{ "madvise", "length=2 advice=3" },
	{ "mbind", "mode_str=3 flags_str=6" },
	{ "membarrier", "cmd_str=1" },
	{ "mincore msync", "length=2" },
	{ "mkdirat", "dirfd=1" },
	{ "mlock mprotect munlock pkey_mprotect", "addr=1" },
	{ "mlock2", "addr=1 flags_str=3" },
	{ "mmap", "start=1 length=2 offset=6 pgoffset=6" },
	{ "mount", "source=1 target=2 filesystemtype=3 mountflags=4" },
	{ "move_pages", "flags_str=6" },
	{ "mq_notify", "notification_uaddr=2" },
	{ "mq_open", "filename=1 name_uaddr=1" },
	{ "mq_timedreceive", "msg_ptr_uaddr=2 msg_prio_uaddr=4 abs_timeout_uaddr=5" },
	{ "mq_timedsend", "msg_ptr_uaddr=2 abs_timeout_uaddr=5" },
	{ "mremap", "old_address=1 old_size=2 new_size=3 new_address=5" },
	{ "msgctl shmctl", "cmd_str=2" },
	{ "msgget", "key_str=1 msgflg_str=2" },
	{ "msgrcv", "msgflg_str=5" },
	{ "msgsnd", "msgflg_str=4" },
	{ "munmap", "start=1 length=2" },
	{ "name_to_handle_at", "pathname=2 flags=5" },
	{ "nanosleep", "req_str=1 req_uaddr=1 rem_uaddr=2" },
	{ "newfstatat", "dirfd=1 path=2 buf_uaddr=3 flags=4" },
	{ "open_by_handle_at", "mount_dfd=1" },
	{ "perf_event_open", "attr_uaddr=1 flags_str=5" },
	{ "personality", "persona=1" },
	{ "pipe2", "flag_str=2" },
	{ "pivot_root", "new_root_str=1 old_root_str=2" },
	{ "pkey_alloc", "init_val_str=2" },
	{ "poll", "timeout=3" },
	{ "ppoll", "fds_uaddr=1 tsp_str=3" },
	{ "pread64", "offset=4" },
	{ "preadv pwritev", "vector_uaddr=2 count=3 offset=4" },
	{ "preadv2 pwritev2", "vector_uaddr=2 count=3 offset=4 flags_str=6" },
	{ "prlimit64", "new_rlim_str=3" },
	{ "process_vm_readv process_vm_writev", "local_iov_uaddr=2 remote_iov_uaddr=4" },
	{ "pselect6", "nfds=1 readfds=2 writefds=3 exceptfds=4 timeout=5 timeout_str=5 sigmask=6" },
	{ "pwrite64", "buf_str=2 offset=4" },
	{ "quotactl", "cmd_str=1 special_str=2" },
	{ "readv writev", "vector_uaddr=2 count=3" },
	{ "reboot", "magic=1 magic_str=1 magic2_str=2 flag=3 flag_str=3" },
	{ "recvfrom", "s=1 buf_uaddr=2 len=3 addrlen_uaddr=6" },
	{ "recvmmsg", "s=1 timeout_str=5" },
	{ "recvmsg sendmmsg sendmsg shutdown", "s=1" },
	{ "remap_file_pages", "prot_str=3 flags_str=5" },
	{ "renameat renameat2", "oldname_str=2 newname_str=4" },
	{ "request_key",
	  "type_str=1 type_uaddr=1 description_str=2 description_uaddr=2 callout_info_uaddr=3" },
	{ "rt_sigaction", "act_str=2" },
	{ "rt_sigpending", "set_uaddr=1" },
	{ "rt_sigprocmask", "set_str=2 set_uaddr=2 oldset_uaddr=3" },
	{ "rt_sigqueueinfo", "sig_name=2 siginfo_str=3" },
	{ "rt_sigsuspend", "set_str=1 set_uaddr=1" },
	{ "rt_sigtimedwait", "uthese_str=1 uinfo_str=2 uts_str=3" },
	{ "rt_tgsigqueueinfo", "tid=2 uinfo_str=4" },
	{ "sched_getaffinity sched_setaffinity", "mask_uaddr=3" },
	{ "sched_getattr", "sched_attr_str=2 sched_attr_uaddr=2 size=3" },
	{ "sched_getparam sched_setparam", "p_uaddr=2" },
	{ "sched_rr_get_interval", "tp_uaddr=2" },
	{ "sched_setattr", "sched_attr_str=2 sched_attr_uaddr=2" },
	{ "sched_setscheduler", "p_uaddr=3" },
	{ "seccomp", "op_str=1 flags_str=2" },
	{ "select",
	  "readfds_uaddr=2 writefds_uaddr=3 exceptfds_uaddr=4 timeout_str=5 timeout_uaddr=5" },
	{ "semget", "key_str=1 semflg_str=3" },
	{ "semop", "sops_uaddr=2" },
	{ "semtimedop", "sops_uaddr=2 timeout_str=4" },
	{ "sendto", "s=1 buf_uaddr=2 to_str=5 to_uaddr=5 tolen=6" },
	{ "set_mempolicy", "mode_str=1" },
	{ "set_robust_list", "list_head_uaddr=1" },
	{ "setdomainname", "domainname_str=1 domainname_uaddr=1 hostname_uaddr=1" },
	{ "setfsgid", "fsgid=1" },
	{ "setfsuid", "fsuid=1" },
	{ "sethostname", "hostname_uaddr=1 name_str=1" },
	{ "setitimer", "value_str=2" },
	{ "setns", "nstype=2" },
	{ "setpriority", "prio=3" },
	{ "setrlimit", "rlim_str=2" },
	{ "settimeofday", "tv_str=1 tz_str=2" },
	{ "shmat shmget", "shmflg_str=3" },
	{ "sigaltstack", "uss_str=1" },
	{ "socket", "protocol_str=3" },
	{ "socketpair", "protocol_str=3 sv_uaddr=4" },
	{ "stat utime", "buf_uaddr=2" },
	{ "statx", "buf_uaddr=5" },
	{ "swapon", "path=1 swapflags=2 swapflags_str=2" },
	{ "symlinkat", "oldname_str=1 newname_str=3" },
	{ "sysinfo", "info_str=1" },
	{ "syslog", "bufp_uaddr=2" },
	{ "tgkill", "sig_name=3" },
	{ "time", "t_uaddr=1" },
	{ "timer_create", "clockid=1 evp_uaddr=2 timerid_uaddr=3" },
	{ "timer_delete timer_getoverrun", "timerid=1" },
	{ "timer_gettime", "timerid=1 value_uaddr=2" },
	{ "timer_settime", "timerid=1 value_str=3 value_uaddr=3 ovalue_uaddr=4" },
	{ "timerfd_gettime", "fd=1 value_uaddr=2" },
	{ "timerfd_settime", "fd=1 flags_str=2 value_str=3 value_uaddr=3 ovalue_uaddr=4" },
	{ "umount2", "target=1" },
	{ "unlinkat", "pathname_str=2" },
	{ "utimensat", "tsp_str=3 tsp_uaddr=3" },
	{ "utimes", "tvp_uaddr=2 tvp_uaddr_str=2" },
	{ "vmsplice", "iov=2" },
	{ "wait4", "pid=1 status_uaddr=2 rusage_uaddr=4" },
	{ "waitid", "pid=2 rusage_uaddr=5" },
	{ "write", "buf_str=2" },
};

#define PIPE_ENDS "pipe0 = user_int($fildes); pipe1 = user_int($fildes + 4)"

/* The rest, as statements. One that cannot be served says why when it is used. */
static const struct row at_entry[] = {
	{ "accept dup2 eventfd pipe", "flags = 0; flags_str = \"0x0\"; flag_str = \"\"" },
	{ "bind connect", "uaddr_af = $$family; uaddr_ip = $$ip; uaddr_ip_port = $$port; "
			  "uaddr_ipv6_flowinfo = $$flow; uaddr_ipv6_scope_id = $$scope" },
	{ "clone", "stack_size = 0" },
	{ "epoll_create inotify_init signalfd", "flags = 0" },
	{ "epoll_create1", "size = 0" },
	{ "fork vfork",
	  "clone_flags = stack_start = stack_size = parent_tid_uaddr = child_tid_uaddr = 0" },
	{ "getrandom", "buf = $$arg1; buf_unquoted = user_string($arg1)" },
	{ "io_getevents", "timestr = $$arg5" },
	{ "kexec_file_load", "cmdline = $$arg4; cmdline_unquoted = user_string($arg4)" },
	{ "mount", "data_unquoted = user_string($arg5)" },
	{ "pipe pipe2", PIPE_ENDS },
	{ "seccomp", "uargs_unquoted = user_string($arg3)" },
	{ "semctl", "cmdstr = $$arg3" },
	{ "sendto", "buf = $$arg2" },
	{ "sethostname", "name_str_unquoted = user_string($arg1)" },
	{ "utime",
	  "actime = $arg2 ? user_long($arg2) : 0; modtime = $arg2 ? user_long($arg2 + 8) : 0" },
};

/* Addresses in any other script. */
static const struct row at_entry_in_stp[] = {
	{ "mount", "data = $$arg5" },
	{ "seccomp", "uargs = $$arg3" },
};

static const struct row at_return[] = {
	{ "epoll_create inotify_init signalfd", "flags = 0" },
	{ "epoll_create1 inotify_init1 signalfd4", "flags = $flags" },
	{ "pipe pipe2", "fildes_uaddr = $fildes; " PIPE_ENDS },
	{ "wait4", "status_uaddr = $arg2; status_str = $return > 0 && $arg2 ? "
		   "__wait_status_str(user_int($arg2)) : $arg2 ? \"N/A\" : \"NULL\"" },
};

static bool applies(const struct row *row, const struct kt_syscall *call)
{
	return kt_lists_word(row->calls, call->name);
}

static void define_text(struct kt_buf *out, const char *name, const char *value, unsigned int n)
{
	kt_buf_printf(out, "%s = $$arg%u; %s_unquoted = user_string($%s); ", name, n, name, value);
}

static void define_argument(struct kt_compiler *cc, struct kt_buf *out, const char *name,
			    const struct kt_syscall *call, unsigned int n)
{
	/* `name` is the call's; the others are words of the language. */
	static const char *const taken[] = { "name", "in", "limit", "next", "string", "long" };
	const char *value = call->args[n - 1].name;
	unsigned int kind = call->args[n - 1].kind;
	bool is_free = !kt_is_one_of(name, taken);

	if (kind == KT_ARG_POINTER || kt_arg_is_text(kind))
		kt_buf_printf(out, "%s_uaddr = $%s; ", name, value);
	if (kt_arg_is_text(kind) && !is_free) {
		define_text(out, kt_cc_printf(cc, "%s_str", name), value, n);
		kt_buf_printf(out, "%s_unquoted = %s_str_unquoted; ", name, name);
	} else if (kt_arg_is_text(kind)) {
		define_text(out, name, value, n);
	} else if (is_free) {
		kt_buf_printf(out, "%s = $%s; ", name, value);
		if (kind >= KT_ARG_DIRFD)
			kt_buf_printf(out, "%s_str = $$arg%u; ", name, n);
	}
}

static void define_synonyms(struct kt_compiler *cc, struct kt_buf *out, const char *list,
			    const struct kt_syscall *call)
{
	for (const char *equals; (equals = strchr(list, '=')); list = equals + 2 + !!equals[2]) {
		const char *name = kt_cc_dup(cc, list, (size_t)(equals - list));
		unsigned int n = (unsigned int)(equals[1] - '0');

		if (kt_ends_with(name, "_uaddr"))
			kt_buf_printf(out, "%s = $arg%u; ", name, n);
		else if (!kt_ends_with(name, "_str") && !kt_ends_with(name, "_name"))
			define_argument(cc, out, name, call, n);
		else if (kt_arg_is_text(call->args[n - 1].kind))
			define_text(out, name, call->args[n - 1].name, n);
		else
			kt_buf_printf(out, "%s = $$arg%u; ", name, n);
	}
}

static void add_rows(struct kt_buf *out, const struct row *rows, size_t count,
		     const struct kt_syscall *call)
{
	for (size_t i = 0; i < count; i++)
		if (applies(&rows[i], call))
			kt_buf_printf(out, "%s; ", rows[i].text);
}

const char *kt_syscall_prologue(struct kt_compiler *cc, const struct kt_syscall *call,
				bool is_return)
{
	struct kt_buf *out = &kt_provider_state(cc)->scratch;

	out->len = 0;
	kt_buf_puts(out, "name = $$name; syscall_nr = $syscall_nr; ");
	kt_buf_puts(out,
		    is_return ? "retval = $return; retstr = $$retstr; " : "argstr = $$argstr; ");
	if (call && is_return) {
		add_rows(out, at_return, ARRAY_SIZE(at_return), call);
	} else if (call) {
		for (unsigned int i = 0; i < kt_syscall_nr_args(call); i++)
			define_argument(cc, out, call->args[i].name, call, i + 1);
		for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
			if (applies(&synonyms[i], call))
				define_synonyms(cc, out, synonyms[i].text, call);
		add_rows(out, at_entry, ARRAY_SIZE(at_entry), call);
		if (kt_ends_with(cc->options.name, ".stp"))
			add_rows(out, at_entry_in_stp, ARRAY_SIZE(at_entry_in_stp), call);
	} else if (!is_return) {
		for (unsigned int n = 1; n <= KT_SYSCALL_ARGS; n++)
			kt_buf_printf(out, "arg%u = $arg%u; ", n, n);
	}
	if (out->failed)
		kt_cc_throw(cc, kt_nomem(cc->err));
	return kt_cc_dup(cc, out->data, out->len);
}
