/* Builds each system call's tree of kernel calls from the stream, and reads it if the call fails.
 */
#include <stdio.h>

#include "report/why/failed/failed.h"
#include "symbols/kallsyms.h"
#include "trace/decode/calls.h"
#include "trace/stack/symbolize.h"

#define MAX_ENTRY_OFFSET 32 /* from a function's start to where ftrace hooks it */
#define MAX_RELOADS 8

/* Lasts from a system call's entry to its return. */
struct thread {
	struct kt_kcall outside; /* its callee is the system call's function */
	struct kt_inner_errors inner;
	bool damaged;
	int reply_error;
	struct kt_origin reply;
};

struct observer {
	struct kt_failed *failed;
	const struct kt_plan *plan;
	struct kt_roles roles;
	struct kt_calls calls;
	struct kt_map threads;
	struct thread *thread; /* of the current record, or NULL */
	struct kt_buf text;
	struct kt_kallsyms *newer;
	unsigned int reloads;
};

static struct kt_kcall *call_of(struct kt_call_frame *frame)
{
	return (struct kt_kcall *)frame->data;
}

static const struct kt_ksym *function_starting(const struct kt_kallsyms *syms, u64 addr)
{
	const struct kt_ksym *sym = kt_kallsyms_at(syms, addr);

	return sym && addr - sym->addr <= MAX_ENTRY_OFFSET ? sym : NULL;
}

/* The trace's symbols lack the modules that the command has loaded, as a mount often does. */
static struct kt_symbol name_function(struct observer *o, struct kt_trace *trace, u64 addr)
{
	struct kt_symbol symbol = kt_symbolize_kernel(trace, addr, false);
	const struct kt_ksym *sym;

	if (symbol.name && symbol.offset <= MAX_ENTRY_OFFSET)
		return (struct kt_symbol){ symbol.frames->function, symbol.offset,
					   .module = *symbol.module == '[' ? NULL : symbol.module };
	if (!function_starting(o->newer, addr) && trace->live && o->reloads++ < MAX_RELOADS) {
		kt_kallsyms_free(o->newer);
		o->newer = NULL;
		kt_kallsyms_load(&o->newer, NULL);
	}
	sym = function_starting(o->newer, addr);
	return sym ? (struct kt_symbol){ sym->name, addr - sym->addr, .module = sym->module } :
		     (struct kt_symbol){ NULL };
}

static const struct kt_kfunc *function_at(struct observer *o, struct kt_trace *trace, u64 addr)
{
	struct kt_failed *failed = o->failed;
	struct kt_kfunc *function = kt_map_put_int(&failed->functions, addr);
	struct kt_symbol symbol;
	const char *name;

	if (!function || function->name)
		return function;
	symbol = name_function(o, trace, addr);
	name = symbol.name ? kt_arena_strdup(&failed->arena, symbol.name) :
			     kt_arena_printf(&failed->arena, "0x%" PRIx64, addr);
	if (!name)
		return NULL;
	*function = kt_failed_describe(failed->btf, symbol.module, name);
	function->addr = addr - symbol.offset;
	return function;
}

static void note_inner_error(struct kt_inner_errors *inner, const struct kt_kcall *call, int error)
{
	const struct kt_kfunc *function = call->result.function;

	for (const struct kt_kcall *callee = call->callees; callee; callee = callee->earlier)
		if (kt_kresult_error(&callee->result) == error)
			return;
	for (size_t i = 0; i < inner->len; i++) {
		if (inner->items[i].function == function && inner->items[i].error == error) {
			inner->items[i].count++;
			return;
		}
	}
	if (inner->len == KT_MAX_ASIDE)
		memmove(inner->items, inner->items + 1, --inner->len * sizeof(*inner->items));
	inner->items[inner->len++] = (struct kt_inner_error){ function, error, 1 };
}

static void add_callers(struct kt_origin *origin, struct kt_call_frame *frame, size_t room)
{
	if (!frame || !room)
		return;
	add_callers(origin, frame->caller, room - 1);
	origin->chain[origin->depth++] = (struct kt_kresult){ frame->function };
}

/* The send succeeds; what the request's handler has just returned goes back in a message. */
static void note_reply(struct thread *thread, struct kt_call_frame *receiver)
{
	const struct kt_kcall *handler = call_of(receiver)->callees;
	int error = handler ? kt_kresult_error(&handler->result) : 0;

	if (!error)
		return;
	thread->reply_error = error;
	thread->reply = (struct kt_origin){ 0 };
	add_callers(&thread->reply, receiver, KT_GRAPH_DEPTH - 1);
	kt_origin_find(handler, error, &thread->reply);
}

static int on_close(void *ctx, struct kt_call_frame *frame)
{
	struct thread *thread = ((struct observer *)ctx)->thread;
	struct kt_kcall *call = call_of(frame);
	int error = kt_kresult_error(&call->result), rc = 0;

	if (thread && frame->returned) {
		if (error && call->result.function->returns != KT_RETURNS_UNKNOWN)
			note_inner_error(&thread->inner, call, error);
		if (frame->caller && kt_streq(call->result.function->name, "netlink_ack"))
			note_reply(thread, frame->caller);
		rc = kt_kcall_adopt(frame->caller ? call_of(frame->caller) : &thread->outside,
				    call);
	} else if (thread) {
		thread->damaged = true;
	}
	kt_kcall_clear(call);
	return rc;
}

static void set_value(struct kt_kcall *call, u64 value)
{
	call->result.known = true;
	call->result.value = value;
}

/* A return probe fires before or after the graph's return, by which of the two hooked it last. */
static void on_probe(struct observer *o, struct kt_call_frame *frame, const struct kt_record *rec)
{
	const struct kt_field *addr = kt_event_field(rec->event, "__probe_func");
	const struct kt_field *value = kt_event_field(rec->event, "value");
	const struct kt_kfunc *function =
		addr && value ? function_at(o, rec->trace, kt_field_int(addr, rec)) : NULL;

	for (; function && frame; frame = frame->caller) {
		struct kt_kcall *call = call_of(frame);

		/* Each call that ended in a jump to the next has returned with it. */
		for (struct kt_kcall *last = call->callees; last; last = last->callees) {
			if (!last->result.known && last->result.function->addr == function->addr) {
				set_value(last, kt_field_int(value, rec));
				return;
			}
		}
		if (call->result.function->addr == function->addr) {
			set_value(call, kt_field_int(value, rec));
			return;
		}
	}
}

/* Calls are paired by function: an interrupt during a return has the depth of what is returning. */
static int on_function(struct observer *o, const struct kt_cast *cast, const struct kt_record *rec)
{
	struct kt_call_stack *stack = kt_calls_stack(&o->calls, rec);
	const struct kt_kfunc *function;
	struct kt_call_frame *frame;

	if (!stack)
		return -ENOMEM;
	if (cast->role == KT_ROLE_SAMPLE && stack->top)
		set_value(call_of(stack->top), kt_cast_int(cast, 3, rec));
	else if (kt_starts_with(rec->event->name, KT_RESULT_EVENT))
		on_probe(o, stack->top, rec);
	if (!kt_role_nests(cast->role))
		return 0;
	function = function_at(o, rec->trace, kt_cast_int(cast, 0, rec));
	if (!function)
		return -ENOMEM;
	if (cast->role == KT_ROLE_FUNC_EXIT) {
		if (cast->refs[4].field && stack->top && stack->top->function == function)
			set_value(call_of(stack->top), kt_cast_int(cast, 4, rec));
		kt_calls_leave(&o->calls, stack, function, 0, rec->ts);
		return o->calls.error;
	}
	frame = kt_calls_enter(&o->calls, stack, function, 0, rec->ts);
	if (!frame)
		return -ENOMEM;
	*call_of(frame) = (struct kt_kcall){ { function } };
	return 0;
}

static void find_origin(const struct thread *thread, struct kt_failure *failure)
{
	struct kt_kcall *root = thread ? thread->outside.callees : NULL;

	while (root && !strstr(root->result.function->name, "_sys_"))
		root = root->earlier;
	if (thread && thread->damaged) {
		failure->no_origin = "events were lost during the call";
	} else if (failure->in_reply) {
		failure->origin = thread->reply;
	} else if (!root) {
		failure->no_origin =
			"the trace shows no kernel function for the call, as when a seccomp filter refuses it";
	} else if (root->result.known && kt_kresult_error(&root->result) != failure->error) {
		failure->no_origin = "the call's function returned something else";
	} else {
		set_value(root, (u64)-failure->error);
		kt_origin_find(root, failure->error, &failure->origin);
	}
	if (failure->origin.depth)
		failure->inner = thread->inner;
}

/* The process table cannot always read a short-lived command's words in time. */
static const char *command_of(struct observer *o, const struct kt_record *rec)
{
	const struct kt_task *task = kt_procs_find(rec->trace->procs, rec->tid);

	o->text.len = 0;
	kt_buf_puts(&o->text, task ? kt_task_cmdline(task) : "");
	for (const char *const *word = o->plan->target.argv; word && *word; word++)
		kt_buf_printf(&o->text, " %s", *word);
	return kt_buf_str(&o->text);
}

static int on_failure(struct observer *o, const struct kt_syscall_step *step, int error,
		      const struct kt_record *rec)
{
	struct kt_failure failure = { .tid = rec->tid, .error = error, .ts = rec->ts };

	failure.in_reply = !kt_syscall_failed(step->result);
	failure.weight = kt_failure_weight(step, failure.in_reply ? 0 : error, command_of(o, rec));
	o->text.len = 0;
	if (step->has_entry)
		kt_syscall_format_args(&o->text, step);
	snprintf(failure.name, sizeof(failure.name), "%s", step->name);
	snprintf(failure.text, sizeof(failure.text), "%s(%.440s%s)", failure.name,
		 kt_buf_str(&o->text), !step->has_entry || o->text.len > 440 ? "..." : "");
	snprintf(failure.comm, sizeof(failure.comm), "%s", kt_record_comm(rec));
	find_origin(o->thread, &failure);
	return o->text.failed ? -ENOMEM : kt_failed_add(o->failed, kt_record_tgid(rec), &failure);
}

static int error_of(const struct observer *o, const struct kt_syscall_step *step)
{
	if (!kt_syscall_failed(step->result))
		return o->thread ? o->thread->reply_error : 0;
	return -step->result >= KT_FIRST_RESTART && -step->result <= KT_LAST_RESTART ?
		       0 :
		       (int)-step->result;
}

static void forget(struct observer *o, int tid)
{
	struct thread *thread = kt_map_get_int(&o->threads, (u64)tid);

	if (thread)
		kt_kcall_clear(&thread->outside);
	kt_map_del(&o->threads, thread);
}

static int on_step(struct observer *o, const struct kt_syscall_step *step,
		   const struct kt_record *rec)
{
	bool wanted = kt_syscall_set_has(&o->failed->calls, step->call);
	struct kt_call_stack *stack = kt_calls_stack(&o->calls, rec);
	int rc = stack ? kt_calls_give_up(&o->calls, stack) : -ENOMEM;

	if (!rc && step->is_return && wanted && error_of(o, step))
		rc = on_failure(o, step, error_of(o, step), rec);
	forget(o, step->entry_tid);
	forget(o, rec->tid);
	if (rc || step->is_return)
		return rc;
	if (kt_streq(step->name, "exit_group")) {
		kt_failed_note_exit(o->failed, kt_record_tgid(rec), (u8)step->args[0]);
		if (kt_record_tgid(rec) == kt_trace_note_int(rec->trace, KT_NOTE_TARGET, 0))
			o->failed->succeeded = !(u8)step->args[0];
	}
	if (!wanted || (step->call && !kt_syscall_returns(step->call)))
		return 0;
	return kt_map_put_int(&o->threads, (u64)rec->tid) ? 0 : -ENOMEM;
}

static int on_record(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	const struct kt_syscall_step *step = kt_syscall_step_of(rec);
	struct observer *o = ctx;
	const struct kt_cast *cast;
	int rc = 0;

	o->thread = NULL;
	if (rec->kind == KT_RECORD_LOST) {
		kt_map_for_each(&o->threads, struct thread, thread)
			thread->damaged = true;
		rc = kt_calls_give_up(&o->calls, NULL);
	} else if (rec->kind == KT_RECORD_EVENT) {
		o->thread = kt_map_get_int(&o->threads, (u64)rec->tid);
		if (step)
			rc = on_step(o, step, rec);
		else if (o->thread)
			rc = (cast = kt_cast_of(&o->roles, rec->event)) ?
				     on_function(o, cast, rec) :
				     -ENOMEM;
	}
	return rc ? kt_nomem(err) : 0;
}

int kt_failed_observe(struct kt_failed *failed, struct kt_session *session)
{
	struct observer o = {
		.failed = failed,
		.plan = session->plan,
		.calls = { on_close, &o, sizeof(struct kt_kcall) },
		.threads = KT_MAP(struct thread),
	};
	int rc = kt_session_begin(session);

	failed->functions.value_size = sizeof(struct kt_kfunc);
	rc = rc ?: kt_source_with_syscalls(session->source, &session->source, &session->err);
	rc = rc ?: kt_session_feed(session, on_record, &o);
	kt_failed_settle(failed);
	o.thread = NULL;
	kt_calls_give_up(&o.calls, NULL);
	kt_calls_fini(&o.calls);
	kt_map_for_each(&o.threads, struct thread, thread)
		kt_kcall_clear(&thread->outside);
	kt_map_fini(&o.threads);
	kt_roles_fini(&o.roles);
	kt_buf_fini(&o.text);
	kt_kallsyms_free(o.newer);
	return rc;
}
