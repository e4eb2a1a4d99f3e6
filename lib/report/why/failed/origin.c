#include "report/why/failed/origin.h"

#include <fnmatch.h>

#include "trace/decode/syscall/syscall.h"

#define MAX_CALLEES 24
#define MAX_BELOW 4096

/* These run in the middle of any function, for a fault, an interrupt, a probe or a message. */
static const char *const intruders[] = {
	"*cond_resched*",     "idle_cpu",      "*kthread_should_park",
	"*wake_up*",	      "*_mm_fault",    "lock_mm_and_find_vma",
	"lock_vma_under_rcu", "*_exception*",  "*extable*",
	"*kprobe*",	      "*kretprobe*",   "*rethook*",
	"*printk*",	      "*_ratelimit",   "*_trylock",
	"*srcu_read_lock",    "__traceiter_*", "*audit_*",
	"*fsnotify*",	      "find_vma",      "is_*_text_address",
};

static const char *const cleanup_words[] = {
	"abort", "cancel", "cleanup", "close", "del",	     "destroy",	 "done",    "drop",
	"end",	 "exit",   "fini",    "free",  "kfree",	     "put",	 "release", "revert",
	"stop",	 "undo",   "unlock",  "unmap", "unregister", "rollback", "unwind",  "uninit",
};

static bool is_intruder(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(intruders); i++)
		if (!fnmatch(intruders[i], name, 0))
			return true;
	return false;
}

static bool has_cleanup_word(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(cleanup_words); i++) {
		size_t len = strlen(cleanup_words[i]);

		for (const char *at = name; (at = strstr(at, cleanup_words[i])); at++)
			if ((at == name || at[-1] == '_') && strchr("_.", at[len]))
				return true;
	}
	return false;
}

static enum kt_returns kind_of(const struct kt_ctype *type)
{
	if (!type)
		return KT_RETURNS_UNKNOWN;
	if (type->kind == KT_CTYPE_POINTER)
		return KT_RETURNS_POINTER;
	if (type->kind != KT_CTYPE_INT)
		return type->kind == KT_CTYPE_ENUM ? KT_RETURNS_COUNT : KT_RETURNS_NOTHING;
	if (type->size == 8)
		return type->is_signed ? KT_RETURNS_LONG : KT_RETURNS_ULONG;
	if (type->size == 4)
		return type->is_signed ? KT_RETURNS_INT : KT_RETURNS_COUNT;
	return strstr(type->name, "ool") ? KT_RETURNS_BOOL : KT_RETURNS_NOTHING;
}

struct kt_kfunc kt_kfunc_describe(const char *name, const struct kt_ctype *type)
{
	bool intrudes = is_intruder(name);

	return (struct kt_kfunc){ name, kind_of(type), intrudes || has_cleanup_word(name),
				  intrudes };
}

bool kt_kfunc_can_fail(const struct kt_kfunc *function)
{
	return function->returns == KT_RETURNS_UNKNOWN || function->returns >= KT_RETURNS_INT;
}

int kt_kresult_error(const struct kt_kresult *result)
{
	enum kt_returns returns = result->function->returns;
	s64 value = (s64)result->value;

	if (returns == KT_RETURNS_INT || (returns == KT_RETURNS_UNKNOWN && !(result->value >> 32)))
		value = (s32)value;
	if (!result->known || !kt_kfunc_can_fail(result->function) || !kt_syscall_failed(value))
		return 0;
	return (int)-value;
}

void kt_kresult_format(const struct kt_kresult *result, struct kt_buf *out)
{
	enum kt_returns returns = result->function->returns;
	int error = kt_kresult_error(result);

	if (error && kt_errno_name(error))
		kt_buf_printf(out, "-%s", kt_errno_name(error));
	else if (error)
		kt_buf_s64(out, -error);
	else if (!result->known || returns <= KT_RETURNS_NOTHING)
		kt_buf_puts(out, "unknown");
	else if (returns == KT_RETURNS_BOOL)
		kt_buf_puts(out, (u8)result->value ? "true" : "false");
	else if (returns == KT_RETURNS_POINTER)
		kt_buf_puts(out, result->value ? "a pointer" : "NULL");
	else if (returns == KT_RETURNS_COUNT || returns == KT_RETURNS_INT)
		kt_buf_s64(out, (s32)result->value);
	else if (returns == KT_RETURNS_ULONG && (s64)result->value < 0)
		kt_buf_puts(out, "a pointer");
	else
		kt_buf_s64(out, (s64)result->value);
}

static void drop_callee(struct kt_kcall *caller, struct kt_kcall **link)
{
	struct kt_kcall *call = *link;

	*link = call->earlier;
	caller->below -= 1 + call->below;
	kt_kcall_clear(call);
	free(call);
}

void kt_kcall_clear(struct kt_kcall *call)
{
	while (call->callees)
		drop_callee(call, &call->callees);
}

/* The earliest goes, but a failed one only if there are no others. False if all may stay. */
static bool thin_out(struct kt_kcall *caller)
{
	struct kt_kcall **earliest = NULL, **harmless = NULL;
	size_t count = 1;

	for (struct kt_kcall **link = &caller->callees->earlier; *link; link = &(*link)->earlier) {
		earliest = link;
		if (++count > KT_LAST_CALLS && !kt_kresult_error(&(*link)->result))
			harmless = link;
	}
	if (!earliest || (count <= MAX_CALLEES && caller->below <= MAX_BELOW))
		return false;
	drop_callee(caller, harmless ?: earliest);
	return true;
}

static bool is_unseen(const struct kt_kcall *call)
{
	return !call->result.known && kt_kfunc_can_fail(call->result.function);
}

int kt_kcall_adopt(struct kt_kcall *caller, struct kt_kcall *call)
{
	const struct kt_kfunc *function = call->result.function;
	bool failed = kt_kresult_error(&call->result);
	bool ignored = function->returns == KT_RETURNS_NOTHING || (function->intrudes && !failed);
	struct kt_kcall *copy;

	if (ignored || (!failed && !is_unseen(call)))
		kt_kcall_clear(call);
	if (ignored)
		return 0;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	*copy = (struct kt_kcall){ call->result, call->callees, caller->callees, call->below };
	*call = (struct kt_kcall){ call->result };
	caller->callees = copy;
	caller->below += 1 + copy->below;
	while (thin_out(caller))
		;
	return 0;
}

/* Whether a caller that made this call had not given up yet. */
static bool is_work(const struct kt_kresult *result)
{
	enum kt_returns returns = result->function->returns;

	return result->known && !result->function->cleans_up &&
	       (returns == KT_RETURNS_INT || returns == KT_RETURNS_LONG ||
		returns == KT_RETURNS_POINTER);
}

struct reading {
	const struct kt_kcall *source;	/* the callee whose error was passed on */
	const struct kt_kcall *handled; /* or one that gave it before @work, or may have */
	const struct kt_kcall *work, *unseen;
};

/* Goes back through what @call called, from its return. */
static struct reading read_callees(const struct kt_kcall *call, int error)
{
	const struct kt_kcall *unlikely_source = NULL, *unseen_cleanup = NULL;
	struct reading found = { 0 };

	for (const struct kt_kcall *each = call->callees; each; each = each->earlier) {
		const struct kt_kfunc *function = each->result.function;
		bool same = is_unseen(each) ? read_callees(each, error).source != NULL :
					      kt_kresult_error(&each->result) == error;

		if (same && (function->cleans_up || function->returns == KT_RETURNS_UNKNOWN)) {
			if (!found.work && !unlikely_source)
				unlikely_source = each;
		} else if (same) {
			*(found.work ? &found.handled : &found.source) = each;
			break;
		} else if (is_work(&each->result)) {
			found.work = found.work ?: each;
		} else if (is_unseen(each) && found.work) {
			found.handled = found.handled ?: each;
		} else if (is_unseen(each)) {
			const struct kt_kcall **slot =
				function->cleans_up ? &unseen_cleanup : &found.unseen;

			*slot = *slot ?: each;
		}
	}
	found.source = found.source ?: unlikely_source;
	if (!found.source)
		found.unseen = found.unseen ?: unseen_cleanup;
	return found;
}

static void doubt(struct kt_origin *origin, enum kt_origin_doubt why,
		  const struct kt_kcall *suspect)
{
	origin->doubt = why;
	origin->suspect = suspect->result.function;
}

void kt_origin_find(const struct kt_kcall *call, int error, struct kt_origin *origin)
{
	struct reading found;

	for (; origin->depth < KT_GRAPH_DEPTH; call = found.source) {
		origin->chain[origin->depth++] = call->result;
		found = read_callees(call, error);
		if (found.unseen)
			doubt(origin, KT_ORIGIN_UNSEEN, found.unseen);
		if (found.source)
			continue;
		if (found.handled && !found.unseen) {
			doubt(origin,
			      is_unseen(found.handled) ? KT_ORIGIN_MAY_HAVE : KT_ORIGIN_WENT_ON,
			      found.handled);
			origin->next = found.work->result.function;
		} else if (!origin->doubt && call->result.function->returns == KT_RETURNS_UNKNOWN) {
			doubt(origin, KT_ORIGIN_UNTYPED, call);
		}
		break;
	}
	if (origin->depth == KT_GRAPH_DEPTH)
		doubt(origin, KT_ORIGIN_TOO_DEEP, call);
	for (call = call->callees; call && origin->nr_last < KT_LAST_CALLS; call = call->earlier)
		origin->last[origin->nr_last++] = call->result;
}
