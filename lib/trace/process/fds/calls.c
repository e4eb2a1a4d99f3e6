/* What each system call does to descriptors. */
#include <linux/fanotify.h>
#include <linux/openat2.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "trace/decode/syscall/memory.h"
#include "trace/process/fds/record.h"
#include "trace/process/fds/table.h"

/* Flags of open() whose values differ between machines. */
#define NOFOLLOW(abi) ((abi) == KT_ABI_ARM64 ? 0100000U : 0400000U)
#define TMPFILE 020000000U
/* Flags of close_range(), which older headers lack. */
#define RANGE_UNSHARE 2U
#define RANGE_CLOEXEC 4U

#define MOUNT_CLOEXEC 1 /* for fsopen(), fspick() and fsmount() */
#define SOCKET_TYPE 0xf

struct call {
	struct kt_fds *fds;
	struct kt_fd_task *task;
	const struct kt_syscall_step *step;
	const u64 *args;
	const struct kt_fd_rule *rule;
};

/* In place of an argument with flags. */
enum {
	NEVER = -1,
	ALWAYS = -2,
	UNKNOWN = -3,
};

struct kt_fd_rule {
	const char *name;
	void (*succeeded)(const struct call *call); /* optional */
	/* Whether its descriptors close on exec: if this argument has this bit. */
	s8 flags;
	u32 cloexec;
	const char *anonymous; /* what it makes, after "anon_inode:" */
};

static bool was_installed(const struct call *call)
{
	const struct kt_fd_task *task = call->task;

	return task->nr_installed && task->installed[0] == call->step->result;
}

/* Takes over @file, as the descriptor that the call returns. */
static void give(const struct call *call, struct kt_fd_file *file)
{
	call->fds->has_result = true;
	kt_fd_put(call->fds, call->task->fds, (int)call->step->result, file, call->task->cloexec);
}

/* The same for a call that takes the lowest free number, which shows if some are unaccounted for.
 */
static void give_lowest(const struct call *call, struct kt_fd_file *file)
{
	struct kt_fd_table *table = call->task->fds;
	int fd = (int)call->step->result;

	if (table->complete && (kt_fd_slot(table, fd) || (fd && !kt_fd_slot(table, fd - 1))))
		table->complete = false;
	give(call, file);
}

/* The kernel's own word on a new descriptor outranks @like, which may be NULL. */
static void give_new(const struct call *call, const struct kt_open_file *like)
{
	if (was_installed(call) && kt_fd_get(call->fds, call->task, (int)call->step->result))
		call->fds->has_result = true;
	else
		give_lowest(call, like ? kt_fd_file_new(call->fds, like, 0) : NULL);
}

static void made_unknown(const struct call *call)
{
	give_new(call, NULL);
}

static void made_anonymous(const struct call *call)
{
	char name[64];

	snprintf(name, sizeof(name), "anon_inode:%s", call->rule->anonymous);
	give_new(call, &(struct kt_open_file){ KT_FILE_OTHER, name });
}

/* Given a descriptor, it only changes that one's mask. */
static void made_signalfd(const struct call *call)
{
	call->fds->has_result = true;
	if ((int)call->args[0] == -1)
		made_anonymous(call);
}

/* A ring can be made without a descriptor, and the result is then an index. */
static void made_ring(const struct call *call)
{
	if (was_installed(call) || !kt_fd_slot(call->task->fds, (int)call->step->result))
		made_anonymous(call);
}

static void made_memfd(const struct call *call)
{
	const struct kt_syscall_string *text = &call->step->strings[0];
	char name[NAME_MAX + 16];

	snprintf(name, sizeof(name), "/memfd:%s", text->text);
	give_new(call, text->state == KT_STRING_WHOLE ?
			       &(struct kt_open_file){ KT_FILE_PATH, name, .deleted = true } :
			       NULL);
}

static unsigned int path_argument(const struct call *call, unsigned int from)
{
	while (from + 1 < KT_SYSCALL_ARGS && call->step->call->args[from].kind != KT_ARG_PATH)
		from++;
	return from;
}

static struct kt_fd_lookup lookup_of(const struct call *call, unsigned int from)
{
	return kt_fd_lookup_of(call->fds, call->task, call->step, path_argument(call, from));
}

/* The path is that of a folder, in which the kernel names the file for its inode. */
static void name_temporary(const struct call *call, struct kt_fd_file *file)
{
	char name[2 * PATH_MAX];

	if (!file || !file->is.name)
		return;
	snprintf(name, sizeof(name), "%s/%s", kt_streq(file->is.name, "/") ? "" : file->is.name,
		 was_installed(call) ? call->task->base : "#?");
	kt_fd_file_set(call->fds, &file->is.name, name);
	file->is.deleted = true;
}

static void open_path(const struct call *call, struct kt_fd_lookup *lookup, u64 flags)
{
	bool installed = was_installed(call), temporary = flags & TMPFILE;
	const struct kt_fd_file *made = kt_fd_get(call->fds, call->task, (int)call->step->result);
	struct kt_fd_file *file;

	if (installed && made && made->is.kind != KT_FILE_PATH) {
		call->fds->has_result = true;
		return;
	}
	lookup->nofollow = flags & NOFOLLOW(call->step->abi);
	file = kt_fd_open(call->fds, lookup, installed && !temporary ? call->task->base : "");
	if (temporary && file && file->refs == 1)
		name_temporary(call, file);
	if (installed)
		kt_fd_file_index(call->fds, file, call->task->inode);
	give_lowest(call, file);
}

static void opened(const struct call *call)
{
	struct kt_fd_lookup lookup = lookup_of(call, 0);

	open_path(call, &lookup, call->rule->flags >= 0 ? call->args[call->rule->flags] : 0);
}

static void opened_how(const struct call *call)
{
	struct kt_fd_lookup lookup = lookup_of(call, 0);
	struct kt_syscall_string unsure = *lookup.path;
	size_t len;
	const u8 *how = kt_syscall_pointee(call->step, 2, &len);
	u64 flags = 0;

	if (len >= sizeof(struct open_how)) {
		flags = kt_memory_load(how, sizeof(u64));
		call->task->cloexec = flags & O_CLOEXEC ? KT_CLOEXEC_YES : KT_CLOEXEC_NO;
		lookup.in_root =
			kt_memory_load(how + offsetof(struct open_how, resolve), sizeof(u64)) &
			RESOLVE_IN_ROOT;
	} else if (*unsure.text == '/' && (int)call->args[0] != AT_FDCWD) {
		/* Under RESOLVE_IN_ROOT, a path that looks absolute is not. */
		unsure.state = KT_STRING_CUT;
		lookup.path = &unsure;
	}
	open_path(call, &lookup, flags);
}

static void duplicated(const struct call *call)
{
	give_lowest(call, kt_fd_file_hold(call->task->args[0]));
}

static void duplicated_to(const struct call *call)
{
	call->fds->has_result = true;
	if ((int)call->args[0] != call->step->result)
		give(call, kt_fd_file_hold(call->task->args[0]));
}

static void set_cloexec(const struct call *call, bool on)
{
	struct kt_fd_slot *slot = kt_fd_slot(call->task->fds, (int)call->args[0]);

	if (slot)
		slot->cloexec = on ? KT_CLOEXEC_YES : KT_CLOEXEC_NO;
	else
		call->task->fds->complete = false;
}

static void controlled(const struct call *call)
{
	u32 command = (u32)call->args[1];

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
		call->task->cloexec = command == F_DUPFD ? KT_CLOEXEC_NO : KT_CLOEXEC_YES;
		give(call, kt_fd_file_hold(call->task->args[0]));
	} else if (command == F_SETFD || command == F_GETFD) {
		set_cloexec(call, (command == F_SETFD ? call->args[2] : (u64)call->step->result) &
					  FD_CLOEXEC);
	}
}

/* Some commands of these calls return a descriptor, and others just a number. */
static void may_have_made(const struct call *call)
{
	call->fds->has_result = was_installed(call);
	if (call->step->result && !kt_fd_slot(call->task->fds, (int)call->step->result))
		call->task->fds->complete = false;
}

static void ioctl_done(const struct call *call)
{
	u32 command = (u32)call->args[1];

	if (command == FIOCLEX || command == FIONCLEX)
		set_cloexec(call, command == FIOCLEX);
	else
		may_have_made(call);
}

static void may_have_received(const struct call *call)
{
	call->task->fds->complete = false;
}

static void closed_range(const struct call *call)
{
	struct kt_fd_table *table;

	if (call->args[2] & RANGE_UNSHARE)
		kt_fd_table_share(call->fds, &call->task->fds, NULL);
	table = call->task->fds;
	for (struct kt_fd_slot *slot = kt_map_next(&table->slots, NULL), *next; slot; slot = next) {
		u64 fd = kt_map_key_int(&table->slots, slot);

		next = kt_map_next(&table->slots, slot);
		if (fd < (u32)call->args[0] || fd > (u32)call->args[1])
			continue;
		if (call->args[2] & RANGE_CLOEXEC)
			slot->cloexec = KT_CLOEXEC_YES;
		else
			kt_fd_close(call->fds, table, slot);
	}
}

/* Without the probe, the numbers can still be worked out if no other is unaccounted for. */
static void give_pair(const struct call *call, const struct kt_open_file *like)
{
	struct kt_fd_table *table = call->task->fds;

	table->complete &= table->refs == 1;
	for (int fd = 0, left = 2; table->complete && left && !call->fds->failed; fd++) {
		if (kt_fd_slot(table, fd))
			continue;
		kt_fd_put(call->fds, table, fd, kt_fd_file_new(call->fds, like, 0),
			  call->task->cloexec);
		left--;
	}
}

static void made_pipe(const struct call *call)
{
	give_pair(call, &(struct kt_open_file){ KT_FILE_PIPE });
}

/* The kernel's name for it, where the arguments tell. */
static const char *protocol_of(const struct call *call)
{
	u32 family = (u32)call->args[0], type = call->args[1] & SOCKET_TYPE;
	u32 protocol = (u32)call->args[2];

	if (family == AF_UNIX)
		return type == SOCK_STREAM ? "UNIX-STREAM" : "UNIX";
	if (family != AF_INET && family != AF_INET6)
		return family == AF_NETLINK ? "NETLINK" : NULL;
	if (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP))
		return family == AF_INET ? "TCP" : "TCPv6";
	if (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP))
		return family == AF_INET ? "UDP" : "UDPv6";
	return NULL;
}

static void made_socket(const struct call *call)
{
	give_new(call, &(struct kt_open_file){ KT_FILE_SOCKET, protocol_of(call) });
}

static void made_socket_pair(const struct call *call)
{
	const struct kt_fd_task *task = call->task;
	struct kt_fd_file *a, *b;

	if (task->nr_installed != 2) {
		give_pair(call, &(struct kt_open_file){ KT_FILE_SOCKET, protocol_of(call) });
		return;
	}
	a = kt_fd_get(call->fds, task, task->installed[0]);
	b = kt_fd_get(call->fds, task, task->installed[1]);
	if (a && b) {
		a->is.peer = b->is.inode;
		b->is.peer = a->is.inode;
	}
}

/* Only a Unix socket shows the address that it is bound to before it is used. */
static void bound(const struct call *call)
{
	struct kt_fd_file *file = call->task->args[0];
	size_t len, start = offsetof(struct sockaddr_un, sun_path);
	const u8 *address = kt_syscall_pointee(call->step, 1, &len);
	char path[sizeof(struct sockaddr_un)] = "";

	if (!file || len <= start || kt_memory_load(address, sizeof(sa_family_t)) != AF_UNIX)
		return;
	memcpy(path, address + start, kt_min(len, sizeof(path)) - start);
	*path = *path ?: '@';
	kt_fd_file_set(call->fds, &file->is.local, path);
	file->is.named_at = call->fds->now;
}

static void accepted(const struct call *call)
{
	const struct kt_fd_file *listener = call->task->args[0];
	const char *protocol = listener ? listener->is.name : NULL;
	struct kt_fd_file *file;

	give_new(call, &(struct kt_open_file){ KT_FILE_SOCKET, protocol });
	file = kt_fd_get(call->fds, call->task, (int)call->step->result);
	if (file && protocol && kt_starts_with(protocol, "UNIX"))
		kt_fd_file_set(call->fds, &file->is.local, listener->is.local);
}

static void set_folder(const struct call *call, int which, struct kt_fd_file *folder)
{
	kt_fd_put(call->fds, call->task->dirs, which, folder, KT_CLOEXEC_NO);
}

static void changed_folder(const struct call *call)
{
	struct kt_fd_lookup lookup = lookup_of(call, 0);

	set_folder(call, kt_streq(call->rule->name, "chroot") ? KT_FD_ROOT : AT_FDCWD,
		   kt_fd_open(call->fds, &lookup, ""));
}

static void changed_to_descriptor(const struct call *call)
{
	set_folder(call, AT_FDCWD, kt_fd_file_hold(call->task->args[0]));
}

static void lost_folders(const struct call *call)
{
	kt_fd_table_forget(call->fds, call->task->dirs);
}

/* With no flags, the namespace may be of any kind. */
static void joined_namespace(const struct call *call)
{
	if (!(u32)call->args[1] || call->args[1] & CLONE_NEWNS)
		lost_folders(call);
}

static void unshared(const struct call *call)
{
	if (call->args[0] & CLONE_FILES)
		kt_fd_table_share(call->fds, &call->task->fds, NULL);
	if (call->args[0] & (CLONE_FS | CLONE_NEWNS | CLONE_NEWUSER))
		kt_fd_table_share(call->fds, &call->task->dirs, NULL);
	if (call->args[0] & CLONE_NEWNS)
		kt_fd_task_new_view(call->fds, call->task);
}

static const char *resolve_entry(const struct call *call, unsigned int from, struct kt_buf *out)
{
	struct kt_fd_lookup lookup = lookup_of(call, from);

	lookup.nofollow = true;
	return kt_fd_resolve(call->fds, &lookup, out) ? kt_buf_str(out) : NULL;
}

static void removed(const struct call *call)
{
	const char *path = resolve_entry(call, 0, &call->fds->path);

	if (path)
		kt_fds_rename(call->fds, kt_fd_task_view(call->fds, call->task), path, NULL, false);
}

static void renamed(const struct call *call)
{
	const char *from = resolve_entry(call, 0, &call->fds->path);
	const char *to = resolve_entry(call, path_argument(call, 0) + 1, &call->fds->other_path);

	if (from && to)
		kt_fds_rename(call->fds, kt_fd_task_view(call->fds, call->task), from, to,
			      kt_streq(call->rule->name, "renameat2") &&
				      call->args[4] & RENAME_EXCHANGE);
}

/* Every way to change a descriptor that is open must be here, or names would go stale. */
static const struct kt_fd_rule file_rules[] = {
	{ "close", NULL, UNKNOWN },
	{ "execve", NULL, UNKNOWN },
	{ "execveat", NULL, UNKNOWN },
	{ "open", opened, 1, O_CLOEXEC },
	{ "openat", opened, 2, O_CLOEXEC },
	{ "creat", opened, NEVER },
	{ "openat2", opened_how, UNKNOWN },
	{ "dup", duplicated, NEVER },
	{ "dup2", duplicated_to, NEVER },
	{ "dup3", duplicated_to, 2, O_CLOEXEC },
	{ "fcntl", controlled, UNKNOWN },
	{ "ioctl", ioctl_done, UNKNOWN },
	{ "close_range", closed_range, UNKNOWN },
	{ "unshare", unshared, UNKNOWN },
	{ "chdir", changed_folder, UNKNOWN },
	{ "chroot", changed_folder, UNKNOWN },
	{ "fchdir", changed_to_descriptor, UNKNOWN },
	{ "pivot_root", lost_folders, UNKNOWN },
	{ "setns", joined_namespace, UNKNOWN },
	{ 0 },
};

static const struct kt_fd_rule other_rules[] = {
	{ "pipe", made_pipe, NEVER },
	{ "pipe2", made_pipe, 1, O_CLOEXEC },
	{ "socket", made_socket, 1, SOCK_CLOEXEC },
	{ "socketpair", made_socket_pair, 1, SOCK_CLOEXEC },
	{ "bind", bound, UNKNOWN },
	{ "accept", accepted, NEVER },
	{ "accept4", accepted, 3, SOCK_CLOEXEC },
	{ "recvmsg", may_have_received, 2, MSG_CMSG_CLOEXEC },
	{ "recvmmsg", may_have_received, 3, MSG_CMSG_CLOEXEC },
	{ "eventfd", made_anonymous, NEVER, 0, "[eventfd]" },
	{ "eventfd2", made_anonymous, 1, O_CLOEXEC, "[eventfd]" },
	{ "epoll_create", made_anonymous, NEVER, 0, "[eventpoll]" },
	{ "epoll_create1", made_anonymous, 0, O_CLOEXEC, "[eventpoll]" },
	{ "signalfd", made_signalfd, NEVER, 0, "[signalfd]" },
	{ "signalfd4", made_signalfd, 3, O_CLOEXEC, "[signalfd]" },
	{ "timerfd_create", made_anonymous, 1, O_CLOEXEC, "[timerfd]" },
	{ "inotify_init", made_anonymous, NEVER, 0, "inotify" },
	{ "inotify_init1", made_anonymous, 0, O_CLOEXEC, "inotify" },
	{ "fanotify_init", made_anonymous, 0, FAN_CLOEXEC, "[fanotify]" },
	{ "userfaultfd", made_anonymous, 0, O_CLOEXEC, "[userfaultfd]" },
	{ "perf_event_open", made_anonymous, 4, PERF_FLAG_FD_CLOEXEC, "[perf_event]" },
	{ "pidfd_open", made_anonymous, ALWAYS, 0, "[pidfd]" },
	{ "io_uring_setup", made_ring, ALWAYS, 0, "[io_uring]" },
	{ "fsopen", made_anonymous, 1, MOUNT_CLOEXEC, "[fscontext]" },
	{ "fspick", made_anonymous, 2, MOUNT_CLOEXEC, "[fscontext]" },
	{ "memfd_create", made_memfd, 1, MFD_CLOEXEC },
	{ "memfd_secret", made_unknown, 0, O_CLOEXEC },
	{ "fsmount", made_unknown, 1, MOUNT_CLOEXEC },
	{ "open_tree", made_unknown, 2, O_CLOEXEC },
	{ "open_by_handle_at", made_unknown, 2, O_CLOEXEC },
	{ "mq_open", made_unknown, ALWAYS },
	{ "pidfd_getfd", made_unknown, ALWAYS },
	{ "bpf", may_have_made, ALWAYS },
	{ "seccomp", may_have_made, ALWAYS },
	{ "landlock_create_ruleset", may_have_made, ALWAYS },
	{ "unlink", removed, UNKNOWN },
	{ "unlinkat", removed, UNKNOWN },
	{ "rmdir", removed, UNKNOWN },
	{ "rename", renamed, UNKNOWN },
	{ "renameat", renamed, UNKNOWN },
	{ "renameat2", renamed, UNKNOWN },
	{ 0 },
};

static void add_calls(const struct kt_fd_rule *rules, struct kt_syscall_set *calls,
		      struct kt_syscall_set *strings)
{
	for (const struct kt_fd_rule *rule = rules; rule->name; rule++) {
		const struct kt_syscall *call = kt_syscall_by_name(rule->name);

		kt_syscall_set_add(calls, call);
		if (rule->succeeded == opened || rule->succeeded == opened_how ||
		    rule->succeeded == changed_folder || rule->succeeded == removed ||
		    rule->succeeded == renamed)
			kt_syscall_set_add(strings, call);
	}
}

void kt_fds_calls(enum kt_fds_detail detail, struct kt_syscall_set *calls,
		  struct kt_syscall_set *strings)
{
	if (detail >= KT_FDS_FILES)
		add_calls(file_rules, calls, strings);
	if (detail >= KT_FDS_ALL)
		add_calls(other_rules, calls, strings);
}

void kt_fds_learn_calls(struct kt_fds *fds)
{
	for (const struct kt_fd_rule *rule = file_rules; rule->name; rule++)
		fds->rules[kt_syscall_index(kt_syscall_by_name(rule->name))] = rule;
	for (const struct kt_fd_rule *rule = other_rules; rule->name; rule++)
		fds->rules[kt_syscall_index(kt_syscall_by_name(rule->name))] = rule;
	for (size_t i = 0; i < kt_nr_syscalls; i++)
		for (size_t arg = 0; arg < KT_SYSCALL_ARGS; arg++)
			if (kt_syscalls[i].args[arg].kind == KT_ARG_FD ||
			    kt_syscalls[i].args[arg].kind == KT_ARG_DIRFD)
				fds->fd_args[i] |= (u8)(1U << arg);
}

static enum kt_cloexec cloexec_of(const struct kt_fd_rule *rule, const struct kt_syscall_step *step)
{
	if (rule->flags == UNKNOWN)
		return KT_CLOEXEC_UNKNOWN;
	return rule->flags == ALWAYS ||
			       (rule->flags >= 0 && step->args[rule->flags] & rule->cloexec) ?
		       KT_CLOEXEC_YES :
		       KT_CLOEXEC_NO;
}

static void hold_arguments(struct kt_fds *fds, struct kt_fd_task *task,
			   const struct kt_syscall_step *step)
{
	unsigned int args = fds->fd_args[kt_syscall_index(step->call)];

	task->held_args = args;
	for (unsigned int i = 0; args >> i; i++) {
		int fd = (int)step->args[i];

		if (args >> i & 1 &&
		    (fd >= 0 || (fd == AT_FDCWD && step->call->args[i].kind == KT_ARG_DIRFD)))
			task->args[i] = kt_fd_file_hold(kt_fd_get(fds, task, fd));
	}
}

static void enter(struct kt_fds *fds, struct kt_fd_task *task, const struct kt_syscall_step *step)
{
	const struct kt_fd_rule *rule = fds->rules[kt_syscall_index(step->call)];
	int *execing;

	kt_fd_task_end_call(fds, task);
	hold_arguments(fds, task, step);
	if (likely(!rule))
		return;
	task->rule = rule;
	task->cloexec = cloexec_of(rule, step);
	if (rule->succeeded)
		return;
	/* Another thread can be given the number before close() returns. */
	if (kt_streq(rule->name, "close")) {
		kt_fd_close(fds, task->fds, kt_fd_slot(task->fds, (int)step->args[0]));
		return;
	}
	execing = kt_map_put_int(&fds->execing, (u32)kt_procs_tgid(fds->trace->procs, task->tid));
	if (execing)
		*execing = task->tid;
}

/* The call began before the trace did, or its entry was lost. Only its result is known. */
static void returned_unseen(const struct call *call)
{
	void (*succeeded)(const struct call *call) = call->rule->succeeded;

	if (succeeded == accepted)
		accepted(call);
	else if (succeeded == opened || succeeded == opened_how || succeeded == duplicated ||
		 succeeded == duplicated_to)
		made_unknown(call);
	else if (succeeded == changed_folder || succeeded == changed_to_descriptor)
		lost_folders(call);
	else if (succeeded == closed_range)
		kt_fd_table_forget(call->fds, call->task->fds);
}

void kt_fds_step(struct kt_fds *fds, struct kt_fd_task *task, const struct kt_syscall_step *step)
{
	struct call call = { fds, task, step, step->args };

	if (unlikely(!step->call)) {
		kt_fd_task_end_call(fds, task);
		if (step->compat) {
			kt_fd_table_forget(fds, task->fds);
			kt_fd_table_forget(fds, task->dirs);
			task->is_32_bit = true;
		}
		return;
	}
	if (!step->is_return) {
		task->is_32_bit = false;
		enter(fds, task, step);
		return;
	}
	call.rule = fds->rules[kt_syscall_index(step->call)];
	if (likely(!call.rule) || !call.rule->succeeded || step->result < 0 ||
	    step->result > INT_MAX)
		return;
	if (step->has_entry && task->rule == call.rule)
		call.rule->succeeded(&call);
	else
		returned_unseen(&call);
}
