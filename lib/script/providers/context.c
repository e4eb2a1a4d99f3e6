/* Built-ins for the time, the task and the probe. All answer as of the event. */
#include <unistd.h>

#include "script/providers/hook.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

static int wall_clock(struct kt_call *call);

int kt_return_clock(struct kt_call *call, const struct kt_builtin *clock, u64 ts)
{
	struct kt_provider_state *set = kt_vm_compiler(call->vm)->sites;

	if (clock->fn == wall_clock) {
		if (unlikely(!set->epoch))
			set->epoch = kt_trace_note_int(call->ctx->trace, KT_NOTE_EPOCH, 0);
		ts += (u64)set->epoch;
	}
	return kt_return_long(call, (s64)(clock->variant == 1 ? ts : ts / (u64)clock->variant));
}

static int wall_clock(struct kt_call *call)
{
	return kt_return_clock(call, call->node->builtin, call->ctx->ts);
}

static int trace_clock(struct kt_call *call)
{
	return kt_return_clock(call, call->node->builtin, call->ctx->ts);
}

#define CLOCKS(name, parameters, fn, help)                                                     \
	{ name "_ns:long(" parameters ")", fn, help, KT_NEEDS_EVENT, false, 1 },               \
		{ name "_us:long(" parameters ")", fn, NULL, KT_NEEDS_EVENT, false, 1000 },    \
		{ name "_ms:long(" parameters ")", fn, NULL, KT_NEEDS_EVENT, false, 1000000 }, \
	{                                                                                      \
		name "_s:long(" parameters ")", fn, NULL, KT_NEEDS_EVENT, false, 1000000000    \
	}

const struct kt_builtin kt_clock_builtins[] = {
	CLOCKS("gettimeofday", "", wall_clock,
	       "The time of the event since 1970. Each clock also has _us, _ms and _s."),
	CLOCKS("local_clock", "", trace_clock, "The time of the event on the monotonic clock."),
	CLOCKS("cpu_clock", "cpu:long", trace_clock, "The same, whatever the CPU."),
	{ "ktime_get_ns:long()", trace_clock, NULL, KT_NEEDS_EVENT, false, 1 },
	{ "get_cycles:long()", trace_clock, "The same as local_clock_ns().", KT_NEEDS_EVENT, false,
	  1 },
	{ 0 },
};

u64 kt_node_clock_unit(const struct kt_node *node)
{
	if (node->kind != KT_N_CALL || !node->builtin ||
	    (node->builtin->fn != wall_clock && node->builtin->fn != trace_clock) ||
	    (node->kids.len && kt_kid(node, 0)->kind != KT_N_NUMBER))
		return 0;
	return (u64)node->builtin->variant;
}

static const struct kt_task *find_task(const struct kt_call *call, s64 tid)
{
	return tid > 0 && tid <= INT32_MAX ? kt_procs_find(call->ctx->trace->procs, (int)tid) :
					     NULL;
}

static const struct kt_task *current(const struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;

	return rec ? kt_procs_find(rec->trace->procs, rec->tid) : NULL;
}

static int return_name(struct kt_call *call, const struct kt_task *task)
{
	return task ? kt_return_traced(call, task->comm, strlen(task->comm)) : 0;
}

int kt_return_execname(struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;
	const char *name;

	if (!rec)
		return kt_return_printf(call, "ktrace");
	if (!rec->tid)
		return kt_return_printf(call, "swapper/%d", rec->cpu);
	kt_text_rely_on_name(rec);
	name = kt_record_comm(rec);
	return kt_return_traced(call, name, strlen(name));
}

static int tid(struct kt_call *call)
{
	return kt_return_long(call, call->ctx->rec ? call->ctx->rec->tid : 0);
}

static int pid(struct kt_call *call)
{
	return kt_return_long(call, call->ctx->rec ? kt_record_tgid(call->ctx->rec) : 0);
}

static int cpu(struct kt_call *call)
{
	return kt_return_long(call, call->ctx->rec ? call->ctx->rec->cpu : 0);
}

/* The variant is the offset of an int in struct kt_task. The idle task has 0 for each. */
static int task_number(struct kt_call *call)
{
	const struct kt_task *task = current(call);

	if (!call->ctx->rec || !call->ctx->rec->tid)
		return 0;
	if (!task)
		return kt_return_long(call, KT_UNKNOWN);
	return kt_return_long(call,
			      *(const int *)((const char *)task + call->node->builtin->variant));
}

static int pexecname(struct kt_call *call)
{
	const struct kt_task *task = current(call);

	return return_name(call, task ? find_task(call, task->ppid) : NULL);
}

static int pid2execname(struct kt_call *call)
{
	return return_name(call, find_task(call, call->args[0].n));
}

static int pid2ppid(struct kt_call *call)
{
	const struct kt_task *task = find_task(call, call->args[0].n);

	return kt_return_long(call, task ? task->ppid : KT_UNKNOWN);
}

static int pid2task(struct kt_call *call)
{
	const struct kt_task *task = find_task(call, call->args[0].n);
	bool exists = task ? !task->exited : call->args[0].n == kt_vm_target(call->vm);

	return kt_return_long(call, exists ? call->args[0].n : 0);
}

/* The variant chooses the container. */
static int cgroup_name(struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;
	const struct kt_cgroup *cgroup;
	const char *name;

	if (!rec)
		return 0;
	cgroup = kt_procs_cgroup(rec->trace->procs, rec->tid);
	name = call->node->builtin->variant ? cgroup->container : cgroup->path;
	return kt_return_traced(call, name, strlen(name));
}

static int target_set_pid(struct kt_call *call)
{
	const struct kt_task *task = find_task(call, call->args[0].n);

	return kt_return_long(call, task && task->in_target);
}

static int cgroup_path(struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;
	const char *path = rec ? kt_trace_cgroup(rec->trace, (u64)call->args[0].n) : NULL;

	path = path ?: KT_CGROUP_UNKNOWN;
	return kt_return_traced(call, path, strlen(path));
}

static int mem_page_size(struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;

	return kt_return_long(call, rec ? (int)rec->trace->page_size : getpagesize());
}

static int is_traced(struct kt_call *call)
{
	const struct kt_provider_state *set = kt_vm_compiler(call->vm)->sites;

	return set->scoped ? target_set_pid(call) : kt_return_long(call, 1);
}

static int in_interrupt(struct kt_call *call)
{
	return kt_return_long(call, call->ctx->rec && (call->ctx->rec->flags & KT_FLAG_INTERRUPT));
}

#define TASKS (KT_NEEDS_EVENT | KT_NEEDS_TASKS)
#define MEMBER(name) false, offsetof(struct kt_task, name)

const struct kt_builtin kt_task_builtins[] = {
	{ "tid:long()", tid, "The thread's id; 0 in begin, end and timer probes.", KT_NEEDS_EVENT },
	{ "pid:long()", pid, "The id of its process.", TASKS },
	{ "tgid:long()", pid, "The same as pid().", TASKS },
	{ "execname:string()", kt_return_execname, "The thread's name.", TASKS },
	{ "cpu:long()", cpu, "The CPU of the event.", KT_NEEDS_EVENT },
	{ "ppid:long()", task_number, "The id of the parent process; -1 if the trace does not say.",
	  TASKS | KT_NEEDS_PARENTS, MEMBER(ppid) },
	{ "pexecname:string()", pexecname, "The parent's name.", TASKS | KT_NEEDS_PARENTS },
	{ "uid:long()", task_number, "The real user id; -1 if the trace does not say.",
	  TASKS | KT_NEEDS_CREDS, MEMBER(uid) },
	{ "gid:long()", task_number, "The real group id.", TASKS | KT_NEEDS_CREDS, MEMBER(gid) },
	{ "euid:long()", task_number, "The effective user id.", TASKS | KT_NEEDS_CREDS,
	  MEMBER(euid) },
	{ "egid:long()", task_number, "The effective group id.", TASKS | KT_NEEDS_CREDS,
	  MEMBER(egid) },
	{ "cgroup:string()", cgroup_name,
	  "The path of the thread's cgroup; \"unknown\" if the trace does not say.",
	  TASKS | KT_NEEDS_CGROUPS },
	{ "container:string()", cgroup_name, "The id of its container; \"\" outside any.",
	  TASKS | KT_NEEDS_CGROUPS, false, 1 },
	{ "cgroup_path:string(id:long)", cgroup_path,
	  "The path of the cgroup whose kn->id that is; \"unknown\" if it went before it was named." },
	{ "mem_page_size:long()", mem_page_size, "The bytes in a page." },
	{ "pid2execname:string(pid:long)", pid2execname, "The name of any task; \"\" if unknown.",
	  TASKS },
	{ "pid2task:long(pid:long)", pid2task,
	  "That task, as task_current() gives one; 0 if it is gone or unknown.", TASKS },
	{ "__pid2ppid:long(pid:long)", pid2ppid, NULL, TASKS },
	{ "target_set_pid:long(pid:long)", target_set_pid,
	  "Whether that is the target, or was started by it.", TASKS },
	{ "is_traced:long(tid:long)", is_traced,
	  "Whether the run covers that thread: with no target, or with -a, it covers all.", TASKS },
	{ "in_interrupt:long()", in_interrupt,
	  "Whether an interrupt raised the event, so that the task is a bystander.",
	  KT_NEEDS_EVENT },
	{ 0 },
};

static int return_text(struct kt_call *call, const char *text)
{
	return kt_return_traced(call, text, strlen(text));
}

static int pp(struct kt_call *call)
{
	return return_text(call, call->ctx->site ? call->ctx->site->name : "");
}

static int pn(struct kt_call *call)
{
	const struct kt_site *site = call->ctx->site;

	return site && site->alias ? return_text(call, site->alias) : pp(call);
}

static int ppfunc(struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);

	return return_text(call, hook ? hook->function : "");
}

static int probefunc(struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);
	const struct kt_record *rec = call->ctx->rec;
	const struct kt_field *field;
	struct kt_symbol caller;
	u64 address;

	if (!hook || !hook->is_return || hook->ops->class == KT_CLASS_SYSCALL)
		return ppfunc(call);
	field = kt_event_field(rec->event, "__probe_ret_ip") ?:
			kt_event_field(rec->event, KT_CALLER_FIELD);
	if (!field)
		return kt_vm_error(
			call->vm,
			"this trace lacks the caller, which probefunc() names in a return probe; use ppfunc()");
	address = kt_field_int(field, rec);
	caller = hook->ops->class == KT_CLASS_UPROBE ?
			 kt_symbolize_user(rec->trace, rec->tid, address, true) :
			 kt_symbolize_kernel(rec->trace, address, true);
	return caller.name ? return_text(call, caller.name) :
			     kt_return_printf(call, "0x%" PRIx64, address);
}

static int probemod(struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);

	return return_text(call, hook && hook->module && *hook->module ? hook->module : "kernel");
}

static int is_return(struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);

	return kt_return_long(call, hook && hook->is_return);
}

static int syscall_name(struct kt_call *call)
{
	const struct kt_syscall *found =
		kt_syscall_by_nr(kt_abi_of_trace(call->ctx->trace), call->args[0].n);

	if (call->args[0].n / KT_COMPAT_NR == 1)
		return kt_return_printf(call, KT_COMPAT_NAME, (s64)(u32)call->args[0].n);
	return found ? return_text(call, found->name) :
		       kt_return_printf(call, "syscall_%" PRId64, call->args[0].n);
}

static int syscall_num(struct kt_call *call)
{
	const struct kt_syscall *found = kt_syscall_by_name(call->args[0].s);

	return kt_return_long(call,
			      found ? kt_syscall_nr(found, kt_abi_of_trace(call->ctx->trace)) : -1);
}

static int signal_str(struct kt_call *call)
{
	const char *name = kt_signal_name(call->args[0].n);

	return name ? return_text(call, name) : kt_return_printf(call, "%" PRId64, call->args[0].n);
}

struct enumerator {
	s64 value;
	const char *name; /* NULL ends a table */
};

/* Values and names in turn; none if the kernel has no such type. */
static const char *list_enumerators(struct kt_compiler *cc, const char *name)
{
	KT_AUTO_BUF struct kt_buf list = { 0 };
	struct kt_members members = { 0 };
	const struct kt_ctype *type;
	struct kt_btf *btf;

	if (kt_plan_btf(cc->plan, &btf, NULL) || kt_btf_type(btf, NULL, name, &type, NULL) ||
	    type->kind != KT_CTYPE_ENUM || kt_ctype_members(type, &members))
		return "";
	for (size_t i = 0; i < members.len; i++)
		kt_buf_printf(&list, "%" PRId64 KT_MEMO_SEPARATOR "%s" KT_MEMO_SEPARATOR,
			      members.items[i].value, members.items[i].name);
	return kt_cc_printf(cc, "%s", kt_buf_str(&list));
}

static int load_enum(struct kt_compiler *cc, struct kt_node *node)
{
	const struct kt_node *type = kt_kid(node, 0);
	KT_LIST(struct enumerator) table = { 0 };
	const char *list, *value, *name;

	if (type->kind != KT_N_STRING)
		return kt_cc_error(cc, type->span, "the name of the enum must be a literal string");
	list = kt_memo_get(cc, "enum", type->text) ?:
		       cc->plan			   ? list_enumerators(cc, type->text) :
						     "";
	kt_memo_put(cc, "enum", type->text, list);
	while ((value = kt_memo_item(cc, &list)) && (name = kt_memo_item(cc, &list)))
		kt_list_push(cc, &table, (struct enumerator){ strtoll(value, NULL, 10), name });
	kt_list_push(cc, &table, (struct enumerator){ 0 });
	node->data = table.items;
	return 0;
}

static int enum_name(struct kt_call *call)
{
	for (const struct enumerator *it = call->node->data; it->name; it++)
		if (it->value == call->args[1].n)
			return return_text(call, it->name);
	return kt_return_printf(call, "%" PRId64, call->args[1].n);
}

const struct kt_builtin kt_probe_builtins[] = {
	{ "pp:string()", pp, "The place that fired, with wildcards and aliases resolved.",
	  KT_NEEDS_EVENT },
	{ "pn:string()", pn, "The probe point as the script wrote it, with wildcards filled in.",
	  KT_NEEDS_EVENT },
	{ "ppfunc:string()", ppfunc, "The name of the probed function, tracepoint or mark.",
	  KT_NEEDS_EVENT },
	{ "probefunc:string()", probefunc,
	  "The same; but in a function's return probe, its caller.",
	  KT_NEEDS_EVENT | KT_NEEDS_CALLER },
	{ "probemod:string()", probemod, "Its module or file.", KT_NEEDS_EVENT },
	{ "is_return:long()", is_return, "Whether this is a .return probe.", KT_NEEDS_EVENT },
	{ "syscall_name:string(number:long)", syscall_name, "The name of a system call." },
	{ "syscall_num:long(name:string)", syscall_num, "Its number, or -1." },
	{ "enum_name:string(type:string, value:long)", enum_name,
	  "The name that one of the kernel's enums has for a value; else the number.",
	  .check = load_enum },
	{ "signal_str:string(signal:long)", signal_str, "\"SIGKILL\" for 9." },
	{ 0 },
};
