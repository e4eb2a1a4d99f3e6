#include "plan/syscalls.h"

#include <stdio.h>
#include <unistd.h>

#include "base/words.h"
#include "plan/memory.h"
#include "plan/site/site.h"
#include "trace/decode/syscall/layout.h"
#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/shapes.h"
#include "trace/decode/syscall/signals.h"

/* Up to this many calls get their own events, which spare all other calls a filter. */
#define MAX_OWN_EVENTS 6
/* Most commands are this short. A second probe fetches the longer ones: see add_argv_probe(). */
#define FEW_WORDS 7

/*
 * Places that only 32-bit calls pass with the filter below; the first that the kernel accepts is
 * used. Where x86 has no function of its own for them that can be probed, each traced call is
 * tested: all three ways into the 32-bit table return to just after an `int $0x80`.
 */
#define COMPAT_FILTER "instruction == 0x80cd"
#define ALWAYS " instruction=\\0x80cd:x16"
#define AFTER_INT80 " instruction=-u2(+128($arg1)):x16 number=+120($arg1):s32"
#define BEFORE_ENTRY " early=\\1:u8"
#define AFTER_ENTRY " early=\\0:u8"

static const char *const x86_compat[] = {
	"ia32_sys_call" ALWAYS " number=$arg2:s32" AFTER_ENTRY,
	"trace_syscall_enter" AFTER_INT80 BEFORE_ENTRY,
	"syscall_trace_enter" AFTER_INT80 BEFORE_ENTRY,
	"syscall_trace_enter.constprop.0" AFTER_INT80 BEFORE_ENTRY,
	"syscall_trace_enter.isra.0" AFTER_INT80 BEFORE_ENTRY,
	NULL,
};

static const char *const arm64_compat[] = {
	"do_el0_svc_compat" ALWAYS " number=+56($arg1):s32" BEFORE_ENTRY,
	"el0_svc_compat_handler" ALWAYS " number=+56($arg1):s32" BEFORE_ENTRY,
	NULL,
};

/* What differs between machines. */
static const struct machine {
	const char *wrapper; /* a call's function is this and its name; it takes pt_regs */
	u8 registers[KT_SYSCALL_ARGS];	 /* the arguments' offsets in pt_regs */
	const char *compat;		 /* a function that only 32-bit calls go through */
	const char *new_program;	 /* one whose third argument is a new program's stack */
	s16 compat_execs[2];		 /* the 32-bit numbers that show a change of ABI */
	const char *compat_nr;		 /* how a probe on @compat fetches the call's number */
	const char *compat_program;	 /* a function that starts a 32-bit program */
	const char *const *compat_hints; /* for the decoder: see above */
} machines[KT_NR_ABIS] = {
	[KT_ABI_X86_64] = { "__x64_sys_",
			    { 112, 104, 96, 56, 72, 64 },
			    "ia32_sys_call",
			    "start_thread",
			    { 11, 358 },
			    "$arg2",
			    "compat_start_thread",
			    x86_compat },
	[KT_ABI_ARM64] = { "__arm64_sys_",
			   { 0, 8, 16, 24, 32, 40 },
			   "do_el0_svc_compat",
			   .compat_nr = "+56($arg1)",
			   .compat_hints = arm64_compat },
};

/*
 * Reading a path from the caller's memory fails if its page is not mapped in yet, so paths are read
 * where the kernel's copy is passed as a struct filename. That starts with the copy's address and
 * then the caller's, which tells what argument it was.
 * Before Linux 5.15, do_symlinkat and do_linkat take other types; what is read there matches
 * nothing.
 */
static const struct path_site {
	const char *function;
	u8 args[2];
	const char *calls;
	enum {
		FILENAME,
		FILENAME_OF_ANY, /* of calls that no site lists, too */
		COPY, /* the copy itself, which lies 24 bytes after the caller's address */
	} takes;
} path_sites[] = {
	{ "do_filp_open",
	  { 2 },
	  "open openat openat2 creat execve execveat uselib acct swapon swapoff" },
	{ "do_unlinkat", { 2 }, "unlink unlinkat" },
	{ "do_rmdir", { 2 }, "rmdir unlinkat" },
	{ "filename_create", { 2 }, "mkdir mkdirat mknod mknodat symlink symlinkat link linkat" },
	{ "do_symlinkat", { 1 }, "symlink symlinkat" },
	{ "do_linkat", { 2, 4 }, "link linkat" },
	{ "do_renameat2", { 2, 4 }, "rename renameat renameat2" },
	{ "security_path_symlink", { 3 }, "symlink symlinkat", COPY },
	{ "filename_lookup", { 2 }, "link linkat", FILENAME_OF_ANY },
};

/* Each probe takes time to set up, so of the other strings a request for all gets only these. */
static const char common_string_calls[] = "getxattr lgetxattr fgetxattr memfd_create mount";

const struct kt_field kt_syscall_result_field = { "ret", "long", KT_TYPE_INT, .size = sizeof(long),
						  .is_signed = true };
static const struct kt_field id_field = { "id", "long", KT_TYPE_INT, .size = sizeof(long),
					  .is_signed = true };

typedef const struct kt_expr_node *test_t;

struct planner {
	struct kt_plan *plan;
	struct kt_tracefs *fs;
	const struct kt_syscall_request *request;
	enum kt_syscall_abi abi;
	struct kt_err *err;
	bool narrows[2];     /* the request's condition may apply to entries; to returns */
	bool inline_strings; /* the calls' own events carry most of their strings */
};

static bool wants(const struct planner *p, const struct kt_syscall_set *set,
		  const struct kt_syscall *call)
{
	return kt_syscall_set_has(set, call) && (p->abi == KT_ABI_OTHER || call->nr[p->abi] >= 0);
}

static bool has_event(struct kt_tracefs *fs, const struct kt_syscall *call)
{
	char path[96];

	snprintf(path, sizeof(path), "events/syscalls/sys_enter_%s", kt_syscall_event_name(call));
	return kt_tracefs_has(fs, path);
}

int kt_plan_syscall_event(struct kt_plan *plan, const struct kt_syscall *call, bool is_return,
			  struct kt_plan_event **event, struct kt_err *err)
{
	struct kt_tracefs *fs;
	char name[64];
	int rc = kt_plan_tracefs(plan, &fs, err);

	if (rc)
		return rc;
	if (!has_event(fs, call))
		return kt_fail(err, -ENOENT, "this kernel has no event for the system call %s",
			       call->name);
	snprintf(name, sizeof(name), "sys_%s_%s", is_return ? "exit" : "enter",
		 kt_syscall_event_name(call));
	return kt_plan_event(plan, "syscalls", name, event, err);
}

static bool is_exec(const struct kt_syscall *call)
{
	return kt_starts_with(call->name, "execve");
}

/* The decoder needs both steps of an exec, and of a call whose strings or memory it gathers. */
static test_t condition(const struct planner *p, const struct kt_syscall *call, bool is_return)
{
	if (!p->narrows[is_return] ||
	    (p->request->data_bytes && (!call || wants(p, &p->request->memory, call) ||
					wants(p, &p->request->early, call))) ||
	    (call && (is_exec(call) || wants(p, &p->request->strings, call))))
		return NULL;
	return p->request->condition(p->request->ctx, call, is_return);
}

static int stream_steps(struct planner *p, struct kt_plan_event *event, test_t test)
{
	event->stack |= p->request->stack;
	event->ustack |= p->request->ustack;
	return kt_plan_stream(p->plan, event,
			      kt_expr_to_kernel(&p->plan->arena, test, KT_EXPR_LOOSE), p->err);
}

static int add_own_event(struct planner *p, const struct kt_syscall *call, bool is_return)
{
	struct kt_plan_event *event;

	if (!has_event(p->fs, call))
		return 0;
	return kt_plan_syscall_event(p->plan, call, is_return, &event, p->err) ?:
		       stream_steps(p, event, condition(p, call, is_return));
}

static int add_own_events(struct planner *p, const struct kt_syscall_set *set, bool is_return)
{
	int rc = 0;

	for (size_t i = 0; i < kt_nr_syscalls && !rc; i++)
		if (wants(p, set, &kt_syscalls[i]))
			rc = add_own_event(p, &kt_syscalls[i], is_return);
	return rc;
}

static test_t join(const struct planner *p, enum kt_expr_op op, test_t left, test_t right)
{
	return kt_expr_join(&p->plan->arena, op, left, right);
}

static test_t id_test(const struct planner *p, enum kt_expr_op op, int nr)
{
	return join(p, op, kt_expr_of_field(&p->plan->arena, &id_field, 0, false),
		    kt_expr_of_number(&p->plan->arena, nr));
}

/* @test, or one of the numbers that are set in @wanted. Neighbours are joined into ranges. */
static test_t or_numbers(const struct planner *p, test_t test, const bool *wanted)
{
	bool started = test;

	for (int first = 0, last; first < KT_SYSCALL_LIMIT; first = last + 1) {
		test_t run;

		last = first;
		if (!wanted[first])
			continue;
		while (last + 1 < KT_SYSCALL_LIMIT && wanted[last + 1])
			last++;
		run = id_test(p, last > first ? KT_EXPR_GE : KT_EXPR_EQ, first);
		if (last > first)
			run = join(p, KT_EXPR_AND, run, id_test(p, KT_EXPR_LE, last));
		test = started ? join(p, KT_EXPR_OR, test, run) : run;
		started = true;
	}
	return test;
}

static test_t raw_filter(const struct planner *p, const struct kt_syscall_set *set, bool is_return)
{
	const struct machine *machine = &machines[p->abi];
	bool wanted[KT_SYSCALL_LIMIT] = { 0 }, execs[KT_SYSCALL_LIMIT] = { 0 }, any = set->all;
	test_t test;

	for (const struct kt_syscall *call = kt_syscalls; call < kt_syscalls + kt_nr_syscalls;
	     call++) {
		any |= wants(p, set, call);
		if (call->nr[p->abi] >= 0) {
			wanted[call->nr[p->abi]] = wants(p, set, call);
			execs[call->nr[p->abi]] = is_exec(call);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(machine->compat_execs); i++)
		execs[machine->compat_execs[i]] |= machine->compat_execs[i] != 0;
	test = set->all ? NULL : or_numbers(p, NULL, wanted);
	if (test && is_return && wants(p, set, kt_syscall_by_name("rt_sigreturn")))
		test = join(p, KT_EXPR_OR, test, id_test(p, KT_EXPR_LT, 0));
	test = join(p, KT_EXPR_AND, test, condition(p, NULL, is_return));
	/* The decoder must see execs, to know which programs are 32-bit. */
	return any && !test ? NULL : or_numbers(p, test, execs);
}

static int add_raw_event(struct planner *p, const struct kt_syscall_set *set, bool is_return)
{
	struct kt_plan_event *event;
	int rc = kt_plan_event(p->plan, "raw_syscalls", is_return ? "sys_exit" : "sys_enter",
			       &event, p->err);

	return rc    ?:
		       stream_steps(p, event,
				    p->abi == KT_ABI_OTHER ? NULL : raw_filter(p, set, is_return));
}

/* Adds a kprobe that the run can do without, or with *@event set, one more place of it. */
static int add_probe(struct planner *p, const char *name, struct kt_buf *place, const char *filter,
		     struct kt_plan_event **event)
{
	const char *text = kt_buf_str(place);
	int rc;

	if (place->failed)
		return kt_nomem(p->err);
	place->len = 0;
	if (*event)
		return kt_plan_add_place(p->plan, *event, text, p->err);
	rc = kt_plan_probe(p->plan, KT_PROBE_KERNEL, false, name, text, event, p->err);
	if (rc)
		return rc;
	(*event)->optional = (*event)->misses_show = true;
	return kt_plan_stream(p->plan, *event, filter, p->err);
}

/* An x86 kernel has this file if it takes 32-bit calls. */
static bool may_take_compat(enum kt_syscall_abi abi)
{
	return abi != KT_ABI_X86_64 || !access("/proc/sys/abi/vsyscall32", F_OK);
}

bool kt_can_probe_compat(struct kt_plan *plan, bool with_return)
{
	enum kt_syscall_abi abi = kt_syscall_abi_native();

	return abi != KT_ABI_OTHER && kt_feature(plan->fs, KT_FEATURE_KPROBES) &&
	       (!with_return || machines[abi].compat_program) &&
	       (!may_take_compat(abi) || kt_plan_may_probe(plan, machines[abi].compat));
}

int kt_plan_compat_event(struct kt_plan *plan, enum kt_compat_probe which,
			 struct kt_plan_event **event, struct kt_err *err)
{
	const struct machine *machine = &machines[kt_syscall_abi_native()];
	bool is_return = which == KT_COMPAT_RETURN;
	char place[96];
	int rc;

	snprintf(place, sizeof(place), is_return ? "%s ret=%s:s64" : "%s id=%s:s32",
		 machine->compat, is_return ? "$retval" : machine->compat_nr);
	rc = kt_plan_probe(plan, KT_PROBE_KERNEL, is_return,
			   is_return ? "compat_returns" : "compat_calls", place, event, err);
	if (rc)
		return rc;
	(*event)->optional = true;
	if (which == KT_COMPAT_ENTRY)
		return 0;
	/* A 64-bit exec of a 32-bit program returns as a 32-bit one. */
	snprintf(place, sizeof(place), is_return ? "%s ret=\\%d:s64" : "%s id=\\%d:s32",
		 machine->compat_program, is_return ? 0 : machine->compat_execs[0]);
	return kt_plan_add_place(plan, *event, place, err);
}

static int add_compat_probe(struct planner *p)
{
	struct kt_plan_event *event;
	const char *const *place;
	int rc;

	kt_vec_for_each(&p->plan->events, it)
		if (kt_starts_with((*it)->name, KT_SYSCALL_COMPAT_EVENT))
			return 0;
	if (p->abi == KT_ABI_OTHER || !kt_feature(p->fs, KT_FEATURE_KPROBES) ||
	    !may_take_compat(p->abi))
		return 0;
	place = machines[p->abi].compat_hints;
	rc = kt_plan_probe(p->plan, KT_PROBE_KERNEL, false, KT_SYSCALL_COMPAT_EVENT, *place, &event,
			   p->err);
	while (!rc && *++place)
		rc = kt_plan_add_place(p->plan, event, *place, p->err);
	if (rc)
		return rc;
	event->optional = event->first_place = true;
	return kt_plan_stream(p->plan, event, COMPAT_FILTER, p->err);
}

int kt_plan_syscall_abis(struct kt_plan *plan, struct kt_err *err)
{
	static const struct kt_syscall_request none;
	struct planner p = { plan, plan->fs, &none, kt_syscall_abi_native(), err };

	if (p.abi == KT_ABI_OTHER)
		return 0;
	return add_raw_event(&p, &none.entries, false)	      ?:
		       add_raw_event(&p, &none.returns, true) ?:
								add_compat_probe(&p);
}

static bool has_kind(const struct kt_syscall *call, unsigned int kind)
{
	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++)
		if (call->args[i].kind == kind)
			return true;
	return false;
}

static bool reads_path_at(const struct kt_syscall *call, const struct path_site *site)
{
	if (kt_lists_word(site->calls, call->name))
		return true;
	if (site->takes != FILENAME_OF_ANY)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(path_sites); i++)
		if (kt_lists_word(path_sites[i].calls, call->name))
			return false;
	return has_kind(call, KT_ARG_PATH);
}

static int add_path_probe(struct planner *p, const struct path_site *site)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_plan_event *event = NULL;
	bool needed = false;
	char name[64];
	int rc = 0;

	for (size_t i = 0; i < kt_nr_syscalls && !needed; i++)
		needed = wants(p, &p->request->strings, &kt_syscalls[i]) &&
			 reads_path_at(&kt_syscalls[i], site);
	snprintf(name, sizeof(name), KT_SYSCALL_STRING_EVENT "_%s", site->function);
	for (size_t i = 0; needed && i < ARRAY_SIZE(site->args) && site->args[i] && !rc; i++) {
		kt_buf_printf(&place,
			      site->takes == COPY ?
				      "%s address=-24($arg%u):x64 text=+0($arg%u):string" :
				      "%s address=+8($arg%u):x64 text=+0(+0($arg%u)):string",
			      site->function, site->args[i], site->args[i]);
		rc = add_probe(p, name, &place, "address != 0", &event);
	}
	return rc;
}

/* Whether the call's event has the text of that argument: __NAME_val beside its field NAME. */
static bool event_carries(const struct planner *p, const struct kt_syscall *call, size_t arg)
{
	struct kt_syscall_layout layout;
	const struct kt_event *event;
	char name[64];

	snprintf(name, sizeof(name), "sys_enter_%s", kt_syscall_event_name(call));
	if (kt_tracefs_event(p->fs, "syscalls", name, &event, NULL))
		return false;
	kt_syscall_lay_out(&layout, event);
	return layout.texts[arg];
}

/* The kernel's copies of strings are in too many places. A path is read so only as a last resort.
 */
static bool is_read_from_caller(const struct planner *p, const struct kt_syscall *call, size_t arg)
{
	unsigned int kind = call->args[arg].kind;

	if (!wants(p, &p->request->strings, call))
		return false;
	if (kind == KT_ARG_STRING ?
		    p->request->strings.all && !kt_lists_word(common_string_calls, call->name) :
		    kind != KT_ARG_PATH || !p->inline_strings)
		return false;
	return has_event(p->fs, call) && !(p->inline_strings && event_carries(p, call, arg));
}

static int add_string_probes(struct planner *p)
{
	const struct machine *machine = &machines[p->abi];
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_plan_event *event = NULL;
	int rc = 0;

	for (const struct kt_syscall *call = kt_syscalls; call < kt_syscalls + kt_nr_syscalls;
	     call++) {
		for (size_t i = 0; i < KT_SYSCALL_ARGS && !rc; i++) {
			if (!is_read_from_caller(p, call, i))
				continue;
			kt_buf_printf(&place,
				      "%s%s address=+%u($arg1):x64 text=+0(+%u($arg1)):ustring",
				      machine->wrapper, kt_syscall_event_name(call),
				      machine->registers[i], machine->registers[i]);
			rc = add_probe(p, KT_SYSCALL_STRING_EVENT, &place, NULL, &event);
		}
	}
	return rc;
}

/*
 * A probe cannot stop at the NULL that ends an argv, and what follows is often the environment.
 * So that little of it is read, the long probe's filter drops its record for a short argv.
 */
static int add_argv_probe(struct planner *p, unsigned int nr_words)
{
	static const char *const execs[] = { "execve", "execveat" };
	const struct machine *machine = &machines[p->abi];
	KT_AUTO_BUF struct kt_buf place = { 0 };
	KT_AUTO_BUF struct kt_buf filter = { 0 };
	struct kt_plan_event *event = NULL;
	int rc = 0;

	for (unsigned int i = 0; nr_words > FEW_WORDS && i <= FEW_WORDS; i++)
		kt_buf_printf(&filter, "%sp%u!=0", i ? "&&" : "", i);
	if (filter.failed)
		return kt_nomem(p->err);
	for (size_t n = 0; n < ARRAY_SIZE(execs) && !rc; n++) {
		const struct kt_syscall *call = kt_syscall_by_name(execs[n]);
		unsigned int argv = machine->registers[kt_syscall_arg_index(call, "argv")];

		if (!wants(p, &p->request->strings, call))
			continue;
		kt_buf_printf(&place, "%s%s", machine->wrapper, call->name);
		for (unsigned int i = 0; i <= nr_words; i++)
			kt_buf_printf(&place, " p%u=+u%u(+%u($arg1)):x64", i, 8 * i, argv);
		for (unsigned int i = 0; i < nr_words; i++)
			kt_buf_printf(&place, " w%u=+0(+u%u(+%u($arg1))):ustring", i, 8 * i, argv);
		rc = add_probe(p, KT_SYSCALL_ARGV_EVENT, &place,
			       filter.len ? kt_buf_str(&filter) : NULL, &event);
	}
	return rc;
}

/* @start is a place and its first fetches; @stack fetches the new program's stack pointer there. */
static int add_new_argv_probe(struct planner *p, const char *start, const char *stack,
			      unsigned int nr_words, const char *filter)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_plan_event *event = NULL;

	kt_buf_printf(&place, "%s argc=+u0(%s):u64", start, stack);
	for (unsigned int i = 0; i < nr_words; i++)
		kt_buf_printf(&place, " w%u=+0(+u%u(%s)):ustring", i, 8 * (i + 1), stack);
	return add_probe(p, KT_SYSCALL_NEW_ARGV_EVENT, &place, filter, &event);
}

static bool find_offset(const struct kt_ctype *type, const char *name, u64 *offset)
{
	struct kt_member member;

	if (kt_ctype_member(type, name, &member, NULL))
		return false;
	*offset = member.bit_offset / 8;
	return true;
}

/*
 * An arm64 CPU may leave it to a fault to mark a page as used, and then a probe can read nothing
 * that a child has not touched since the fork. So all the words are read again from the new stack,
 * which no function there takes as an argument.
 */
static int add_binprm_probes(struct planner *p)
{
	u64 top, file, interpreter;
	const struct kt_ctype *binprm;
	char start[128], stack[32];
	struct kt_btf *btf;

	if (kt_plan_btf(p->plan, &btf, NULL) ||
	    kt_btf_type(btf, NULL, "struct linux_binprm", &binprm, NULL) ||
	    !find_offset(binprm, "p", &top) || !find_offset(binprm, "filename", &file) ||
	    !find_offset(binprm, "interp", &interpreter))
		return 0;
	snprintf(start, sizeof(start),
		 "finalize_exec file=+%" PRIu64 "($arg1):x64 interpreter=+%" PRIu64 "($arg1):x64",
		 file, interpreter);
	snprintf(stack, sizeof(stack), "+%" PRIu64 "($arg1)", top);
	return add_new_argv_probe(p, start, stack, 4, "argc < 5") ?:
		       add_new_argv_probe(p, start, stack, KT_SYSCALL_MAX_WORDS, "argc >= 5");
}

/* The first words are often literals, on pages that a new child has not touched yet. */
static int add_new_argv_probes(struct planner *p)
{
	const char *function = machines[p->abi].new_program;

	if (!wants(p, &p->request->strings, kt_syscall_by_name("execve")))
		return 0;
	if (!function)
		return add_binprm_probes(p);
	return add_new_argv_probe(p, function, "$arg3", 2, "argc < 3") ?:
		       add_new_argv_probe(p, function, "$arg3", 4, "argc >= 3");
}

/* Read as the call begins. Since it leaves them alone, they stand for what its return would see. */
static int add_input_probes(struct planner *p)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	int rc = 0;

	for (const struct kt_use *use = kt_uses; use < kt_uses + kt_nr_uses && !rc; use++) {
		const struct kt_syscall *call = kt_syscall_by_name(use->call);
		unsigned int at = machines[p->abi].registers[use->arg];
		struct kt_plan_event *event = NULL;

		if (!wants(p, &p->request->inputs, call) || wants(p, &p->request->memory, call) ||
		    !has_event(p->fs, call))
			continue;
		kt_buf_printf(&place, "%s%s nr=\\%d:s32 late=\\1:u8 a=+%u($arg1):x64",
			      machines[p->abi].wrapper, call->name, call->nr[p->abi], at);
		for (u32 i = 0; i < (u32)(use->shape->size[p->abi] ?: use->shape->most); i += 8)
			kt_buf_printf(&place, " d%u=+u%u(+%u($arg1)):x64", i, i, at);
		kt_buf_printf(&place, " h=+u0(+%u($arg1)):b63@1/64", at);
		rc = add_probe(p, KT_SYSCALL_MEMORY_EVENT "_in", &place, NULL, &event);
	}
	return rc;
}

static int add_path_probes(struct planner *p)
{
	int rc = 0;

	for (size_t i = 0; i < ARRAY_SIZE(path_sites) && !rc; i++)
		rc = add_path_probe(p, &path_sites[i]);
	return rc;
}

static int add_caller_probes(struct planner *p)
{
	int rc = add_string_probes(p);

	rc = rc ?: add_argv_probe(p, FEW_WORDS);
	rc = rc ?: add_argv_probe(p, KT_SYSCALL_MAX_WORDS);
	return rc ?: add_new_argv_probes(p);
}

static int add_inline_strings(struct planner *p, const struct kt_syscall_set *calls)
{
	const char *setting =
		kt_arena_printf(&p->plan->arena, "syscall_user_buf_size=%d", KT_SYSCALL_INLINE_MAX);

	if (!setting || (kt_tracefs_has(p->fs, "syscall_user_buf_size") &&
			 kt_vec_push(&p->plan->settings, setting)))
		return kt_nomem(p->err);
	return add_own_events(p, calls, false);
}

/*
 * Where events carry strings they are preferred, though they hold less: the kernels that have
 * them soon changed struct filename, and the functions that take it.
 */
static int add_strings(struct planner *p, const struct kt_syscall_set *calls)
{
	bool kprobes = p->abi != KT_ABI_OTHER && kt_feature(p->fs, KT_FEATURE_KPROBES);
	int rc = 0;

	p->inline_strings = kt_feature(p->fs, KT_FEATURE_SYSCALL_STRINGS);
	if (p->inline_strings)
		rc = add_inline_strings(p, calls);
	else if (kprobes)
		rc = add_path_probes(p);
	else
		kt_doubt(
			&p->plan->log, "kernel-lacks",
			"paths will show as addresses: reading them needs kprobes (CONFIG_KPROBE_EVENTS)");
	return rc ?: kprobes ? add_caller_probes(p) : 0;
}

static int stream_event(struct planner *p, const char *system, const char *name)
{
	struct kt_plan_event *event;

	return kt_plan_event(p->plan, system, name, &event, p->err) ?:
		       kt_plan_stream(p->plan, event, NULL, p->err);
}

/* No event tells what signal killed a task. Without the probe, the decoder needs its exit calls. */
static int add_signals(struct planner *p, struct kt_syscall_set *entries)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_plan_event *event = NULL;
	int rc = stream_event(p, "signal", "signal_deliver");

	if (rc)
		return rc;
	if (p->abi != KT_ABI_OTHER && kt_feature(p->fs, KT_FEATURE_KPROBES)) {
		kt_buf_puts(&place, "do_exit status=$arg1:s32");
		return add_probe(p, KT_SYSCALL_END_EVENT, &place, NULL, &event);
	}
	kt_syscall_set_add(entries, kt_syscall_by_name("exit"));
	kt_syscall_set_add(entries, kt_syscall_by_name("exit_group"));
	return stream_event(p, "sched", "sched_process_exit");
}

/* Call this before any entry events are added just for their strings. */
static void add_callers(struct planner *p)
{
	kt_vec_for_each(&p->plan->events, it)
		if (kt_ends_with((*it)->system, "syscalls") &&
		    kt_starts_with((*it)->name, "sys_enter"))
			(*it)->ustack = true;
}

static size_t count_calls(const struct planner *p, const struct kt_syscall_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < kt_nr_syscalls; i++)
		count += wants(p, set, &kt_syscalls[i]);
	return count;
}

static bool needs_raw(const struct planner *p, const struct kt_syscall_set *set, bool is_return)
{
	size_t count = count_calls(p, set);

	/* rt_sigreturn loses its number, so its own event never sees it return. */
	return (count > MAX_OWN_EVENTS && !p->request->spare_others) ||
	       (count && !kt_feature(p->fs, KT_FEATURE_SYSCALLS)) ||
	       (is_return && wants(p, set, kt_syscall_by_name("rt_sigreturn")));
}

/* The decoder reads these events whoever asked for them, and takes a step of both kinds for one. */
static bool streams_steps(const struct kt_plan *plan)
{
	kt_vec_for_each(&plan->events, event)
		if ((*event)->stream && kt_ends_with((*event)->system, "syscalls"))
			return true;
	return false;
}

int kt_plan_syscalls(struct kt_plan *plan, const struct kt_syscall_request *request,
		     struct kt_err *err)
{
	struct planner p = { plan, NULL, request, kt_syscall_abi_native(), err };
	struct kt_syscall_set entries = request->entries, returns = request->returns,
			      strings = { 0 };
	int rc;

	for (const struct kt_syscall *call = kt_syscalls; call < kt_syscalls + kt_nr_syscalls;
	     call++) {
		bool has_strings =
			wants(&p, &request->strings, call) && kt_syscall_string_args(call);

		if (has_strings)
			kt_syscall_set_add(&strings, call);
		if (has_strings || wants(&p, &request->memory, call)) {
			kt_syscall_set_add(&entries, call);
			kt_syscall_set_add(&returns, call);
		}
	}
	if (!count_calls(&p, &entries) && !count_calls(&p, &returns))
		return 0;
	rc = kt_plan_tracefs(plan, &p.fs, err);
	if (!rc && request->signals)
		rc = add_signals(&p, &entries);
	if (rc)
		return rc;
	p.narrows[0] = p.narrows[1] = request->condition && !streams_steps(plan);
	if (needs_raw(&p, &entries, false) || needs_raw(&p, &returns, true)) {
		/* After a dropped step, a return with no number would end the wrong call. */
		p.narrows[0] &= !count_calls(&p, &returns);
		p.narrows[1] &= !count_calls(&p, &entries);
		rc = add_raw_event(&p, &entries, false);
		rc = rc ?: add_raw_event(&p, &returns, true);
		rc = rc ?: add_compat_probe(&p);
	} else {
		rc = add_own_events(&p, &entries, false);
		rc = rc ?: add_own_events(&p, &returns, true);
	}
	if (request->callers)
		add_callers(&p);
	if (!rc && count_calls(&p, &request->inputs) && p.abi != KT_ABI_OTHER &&
	    kt_feature(p.fs, KT_FEATURE_KPROBES))
		rc = add_input_probes(&p);
	rc = rc ?: kt_plan_syscall_memory(plan, request, err);
	return rc ?: count_calls(&p, &strings) ? add_strings(&p, &strings) : 0;
}
