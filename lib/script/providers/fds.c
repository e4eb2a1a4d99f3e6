/* Built-ins over the table of descriptors. */
#include "plan/fds.h"
#include "script/providers/hook.h"

static const struct kt_open_file *file_of(const struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;

	return rec ? kt_fd_find(rec->trace, rec->tid, (int)call->args[0].n) : NULL;
}

static int fd_path(struct kt_call *call)
{
	struct kt_provider_state *set = kt_vm_compiler(call->vm)->sites;
	const struct kt_open_file *file = file_of(call);
	struct kt_buf *text = &set->scratch;

	if (!file)
		return 0;
	text->len = 0;
	kt_open_file_text(text, file, UINT64_MAX);
	if (text->len && file->deleted)
		kt_buf_puts(text, " (deleted)");
	return kt_return_traced(call, kt_buf_str(text), text->len);
}

static int fd_filename(struct kt_call *call)
{
	const struct kt_open_file *file = file_of(call);

	return file && file->given ? kt_return_traced(call, file->given, strlen(file->given)) : 0;
}

static int read_holders(struct kt_trace *trace, struct kt_map *holders)
{
	const char *at = kt_trace_note(trace, KT_NOTE_SOCKETS, NULL);

	for (char *end; at && *at == '\n'; at = end) {
		int *pid = kt_map_put_int(holders, strtoull(at, &end, 10));

		if (!pid || end == at)
			return pid ? 0 : -ENOMEM;
		*pid = (int)strtol(end, &end, 10);
	}
	return 0;
}

static int socket_holder(struct kt_call *call)
{
	struct kt_provider_state *set = kt_vm_compiler(call->vm)->sites;
	const int *pid;

	if (!set->holders.value_size && call->ctx->trace) {
		set->holders = KT_MAP(int);
		if (read_holders(call->ctx->trace, &set->holders))
			return kt_vm_error(call->vm, "out of memory");
	}
	pid = kt_map_get_int(&set->holders, (u64)call->args[0].n);
	return kt_return_long(call, pid ? *pid : 0);
}

#define FILES (KT_NEEDS_EVENT | KT_NEEDS_TASKS | KT_NEEDS_FILES)

const struct kt_builtin kt_fd_builtins[] = {
	{ "fd_path:string(fd:long)", fd_path,
	  "What a descriptor of the current thread is: an absolute path, \"pipe:[81]\", "
	  "\"TCP:[127.0.0.1:80->127.0.0.1:4022]\" or \"anon_inode:[eventfd]\"; \"\" if it is not open, "
	  "or the trace cannot tell. -100 is the working directory. See DESCRIPTORS in "
	  "ktrace-syscalls(1).",
	  FILES | KT_NEEDS_FDS },
	{ "fd_filename:string(fd:long)", fd_filename,
	  "The path that the program opened it by, which if relative starts where ktrace was run; "
	  "\"\" for what was not opened by a path. It traces much less than fd_path().",
	  FILES },
	{ "socket_holder:long(inode:long)", socket_holder,
	  "The attached process that had the socket with that inode when this was first called; else "
	  "0, as always in a pid namespace. sock_owner() knows later sockets too.",
	  KT_NEEDS_EVENT },
	{ 0 },
};

int kt_fd_builtins_plan(struct kt_compiler *cc, struct kt_provider_state *set)
{
	enum kt_fds_detail detail = set->needs & KT_NEEDS_FDS ? KT_FDS_ALL : KT_FDS_FILES;

	if (!(set->needs & KT_NEEDS_FILES) || !set->hooks.len)
		return 0;
	set->has_syscalls = set->has_fds = true;
	set->needs |= KT_NEEDS_STRINGS;
	if (cc->plan)
		return kt_plan_fds(cc->plan, detail, &set->syscalls, cc->err);
	kt_fds_calls(detail, &set->syscalls.entries, &set->syscalls.strings);
	return 0;
}
