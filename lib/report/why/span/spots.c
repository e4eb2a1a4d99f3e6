#include "report/why/span/spots.h"

#include "base/words.h"

#define MAX_LINES 48 /* of the kernel's frames, and of the user's */
#define CALL_DEPTH 3 /* a call's own function is at most this far below the kernel's entry */

/* Time in these goes to whoever called them. */
static const char *const runtimes[] = { "*/libc.so*",	"*/libc-*",    "*/ld-*", "*/libpthread*",
					"*/libstdc++*", "*/libgcc_s*", "*vdso*", "*uprobes*" };
static const char *const fault_handlers[] = { "asm_exc_page_fault", "exc_page_fault",
					      "do_mem_abort", "handle_mm_fault" };
static const char *const softirq_loops[] = { "__do_softirq", "handle_softirqs" };
static const char *const call_entries[] = { "do_syscall_64", "do_el0_svc", "el0_svc_common*",
					    "invoke_syscall*", "x64_sys_call" };
static const char *const scheduler[] = { "__schedule", "schedule", "*perf_*", "prepare_task_switch",
					 "context_switch" };

struct reading {
	const char *own, *named; /* the innermost function outside the runtime; that has a name */
	const char *innermost, *softirq;
	const struct kt_syscall *call;
	bool fault;
	u32 user_node;
};

/* Wrappers often jump to the function that does the work: ksys_read, __sys_recvfrom, do_writev. */
static const struct kt_syscall *call_of(const char *function)
{
	const char *name = strstr(function, "sys_");

	if (name)
		return kt_syscall_by_name(name + strlen("sys_"));
	return kt_starts_with(function, "do_") ? kt_syscall_by_name(function + strlen("do_")) :
						 NULL;
}

static void read_user_frame(struct reading *reading, const struct kt_call_function *function)
{
	if (function->kind == KT_FRAME_LABEL || kt_matches_any(function->module, runtimes))
		return;
	reading->own = reading->own ?: function->name;
	if (!reading->named && *function->name != '[')
		reading->named = function->name;
}

static struct reading read_stack(const struct kt_calltree *tree, u32 node)
{
	const struct kt_syscall *candidate = NULL;
	struct reading reading = { 0 };
	const char *callee = "softirq";
	u32 distance = 0;

	for (; node; node = tree->nodes.items[node].parent) {
		const struct kt_call_function *function =
			&tree->functions.items[tree->nodes.items[node].function];
		const struct kt_syscall *call;

		if (function->kind != KT_FRAME_KERNEL) {
			reading.innermost = reading.user_node ? reading.innermost : function->name;
			reading.user_node = reading.user_node ?: node;
			read_user_frame(&reading, function);
			continue;
		}
		if (!reading.innermost && !kt_matches_any(function->name, scheduler))
			reading.innermost = function->name;
		reading.fault |= !reading.softirq && kt_is_one_of(function->name, fault_handlers);
		if (!reading.softirq && kt_is_one_of(function->name, softirq_loops))
			reading.softirq = callee;
		callee = function->name;
		call = call_of(function->name);
		candidate = call ?: candidate;
		distance = call ? 0 : distance + 1;
		if (distance <= CALL_DEPTH && kt_matches_any(function->name, call_entries))
			reading.call = candidate;
	}
	return reading;
}

static u32 node_of(const struct kt_spots *spots, u32 path)
{
	return spots->tree->paths.items[path].node;
}

static struct kt_spot *spot_of(struct kt_spots *spots, u32 path)
{
	u32 node = node_of(spots, path);
	struct kt_spot *spot;

	if (kt_vec_extend(&spots->by_node, (size_t)node + 1)) {
		spots->tally->failed = true;
		return NULL;
	}
	spot = &spots->by_node.items[node];
	if (!spot->known)
		*spot = (struct kt_spot){ true, .call = read_stack(spots->tree, node).call };
	return spot;
}

const struct kt_syscall *kt_spot_call(struct kt_spots *spots, u32 path)
{
	const struct kt_spot *spot = spot_of(spots, path);

	return spot ? spot->call : NULL;
}

const char *kt_spot_stack(struct kt_spots *spots, u32 path)
{
	const struct kt_calltree *tree = spots->tree;
	struct kt_spot *spot = spot_of(spots, path);
	size_t lines[2] = { 0 };

	if (!spot || spot->stack)
		return spot ? spot->stack : "";
	spots->text.len = 0;
	for (u32 node = node_of(spots, path); node; node = tree->nodes.items[node].parent) {
		const struct kt_call_function *function =
			&tree->functions.items[tree->nodes.items[node].function];
		bool kernel = function->kind == KT_FRAME_KERNEL;

		if ((kernel && !spots->text.len && kt_matches_any(function->name, scheduler)) ||
		    lines[kernel]++ >= MAX_LINES)
			continue;
		kt_buf_printf(&spots->text, "%c%.*s\n", kernel ? KT_LINE_KERNEL : KT_LINE_USER,
			      (int)strcspn(function->name, "\n"), function->name);
	}
	spots->tally->failed |= spots->text.failed;
	return spot->stack = kt_spans_text(spots->tally, kt_buf_str(&spots->text));
}

static enum kt_cause_kind name_cause(const struct reading *reading, bool blocked,
				     struct kt_buf *name)
{
	if (reading->softirq && !blocked) {
		kt_buf_puts(name, reading->softirq);
		return KT_CAUSE_INTERRUPTS;
	}
	if (reading->call)
		kt_buf_printf(name, "%s()%s", reading->call->name, reading->own ? " from " : "");
	if (reading->own || !reading->call)
		kt_buf_puts(name, reading->own		     ?:
					  reading->innermost ?:
							       "a place that was not traced");
	if (reading->named && reading->named != reading->own)
		kt_buf_printf(name, " under %s", reading->named);
	if (reading->fault)
		return KT_CAUSE_FAULTS;
	return blocked ? KT_CAUSE_BLOCKED : KT_CAUSE_RUNNING;
}

/* Running goes by function. Waits go by their user stacks, as one call may sleep in many places. */
u32 kt_spot_cause(struct kt_spots *spots, u32 path, bool blocked, bool rare)
{
	struct kt_spot *spot = spot_of(spots, path);
	u32 cause = !spot ? 0 : blocked ? spot->blocked : spot->running;
	struct reading reading;
	enum kt_cause_kind kind;

	if (!spot || cause)
		return cause;
	reading = read_stack(spots->tree, node_of(spots, path));
	spots->text.len = 0;
	kind = name_cause(&reading, blocked, &spots->text);
	cause = kt_spans_cause(spots->tally, kind, kt_buf_str(&spots->text),
			       kind == KT_CAUSE_BLOCKED ? reading.user_node : 0, rare);
	if (!cause || kt_is_other_cause(cause))
		return cause;
	*(blocked ? &spot->blocked : &spot->running) = cause;
	if (!*spots->tally->causes.items[cause].stack)
		spots->tally->causes.items[cause].stack = kt_spot_stack(spots, path);
	return cause;
}

void kt_spots_fini(struct kt_spots *spots)
{
	kt_vec_fini(&spots->by_node);
	kt_buf_fini(&spots->text);
}
