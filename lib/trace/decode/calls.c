#include "trace/decode/calls.h"

#define MAX_OPEN_CALLS 65536 /* in one thread; past this, the outer half is dropped */
#define MIN_SWEEP 1024
#define MAX_GRAPH_DEPTH 1024
#define MAX_UNSEEN_CALLERS 64

bool kt_call_fields_bind(struct kt_call_fields *fields, const struct kt_event *event)
{
	*fields = (struct kt_call_fields){ kt_event_field(event, KT_FIELD_FRAME),
					   kt_event_field(event, KT_FIELD_POPPED),
					   kt_event_field(event, KT_FIELD_GOROUTINE),
					   kt_event_field(event, KT_FIELD_TOP) };
	return fields->frame;
}

static u64 optional(const struct kt_field *field, const struct kt_record *rec)
{
	return field ? kt_field_int(field, rec) : 0;
}

struct kt_call_id kt_call_id(const struct kt_call_fields *fields, const struct kt_record *rec)
{
	int tgid = kt_procs_tgid(rec->trace->procs, rec->tid);

	return (struct kt_call_id){
		(u32)(tgid > 0 ? tgid : rec->tid),
		optional(fields->goroutine, rec),
		kt_field_int(fields->frame, rec) - optional(fields->popped, rec) -
			optional(fields->top, rec),
	};
}

static void sweep(struct kt_calls *calls)
{
	struct kt_call_stack *stack, *next;

	for (stack = kt_map_next(&calls->stacks, NULL); stack; stack = next) {
		next = kt_map_next(&calls->stacks, stack);
		if (!stack->top)
			kt_map_del(&calls->stacks, stack);
	}
	calls->stacks.value_size = sizeof(*stack);
	calls->sweep_at = 2 * calls->stacks.len + MIN_SWEEP;
}

struct kt_call_stack *kt_calls_stack_by(struct kt_calls *calls, const void *key, size_t len)
{
	if (unlikely(calls->stacks.len >= calls->sweep_at))
		sweep(calls);
	return kt_map_put(&calls->stacks, key, len);
}

struct kt_call_stack *kt_calls_stack(struct kt_calls *calls, const struct kt_record *rec)
{
	const u64 key[] = { (uintptr_t)rec->trace, kt_task_key(rec),
			    0 }; /* longer than a fibre's */

	return kt_calls_stack_by(calls, key, sizeof(key));
}

/* Closes the call that @link leads to. */
static void close_call(struct kt_calls *calls, struct kt_call_stack *stack,
		       struct kt_call_frame **link)
{
	struct kt_call_frame *call = *link;

	call->end = stack->seen;
	if (call->caller) {
		call->caller->in_callees += call->timed ? call->duration : call->in_callees;
		if (!call->caller->has_entry)
			call->caller->start = kt_min(call->caller->start, call->start);
	}
	if (calls->on_close && !calls->error)
		calls->error = calls->on_close(calls->ctx, call);
	*link = call->caller;
	stack->depth--;
	call->caller = calls->spare;
	calls->spare = call;
}

static KT_ASIDE void drop_outer_calls(struct kt_calls *calls, struct kt_call_stack *stack)
{
	struct kt_call_frame **link = &stack->top;

	for (size_t i = 0; i < MAX_OPEN_CALLS / 2; i++)
		link = &(*link)->caller;
	while (*link)
		close_call(calls, stack, link);
}

struct kt_call_frame *kt_calls_enter(struct kt_calls *calls, struct kt_call_stack *stack,
				     const void *function, u64 mark, u64 ts)
{
	struct kt_call_frame *call;

	if (unlikely(stack->depth == MAX_OPEN_CALLS))
		drop_outer_calls(calls, stack);
	call = calls->spare ?: calloc(1, sizeof(*call) + calls->data_size);
	if (!call)
		return NULL;
	calls->spare = call->caller;
	*call = (struct kt_call_frame){ stack->top, function, mark, ts, .has_entry = true };
	stack->depth++;
	stack->seen = ts;
	return stack->top = call;
}

struct kt_call_frame *kt_calls_leave(struct kt_calls *calls, struct kt_call_stack *stack,
				     const void *function, u64 mark, u64 ts)
{
	struct kt_call_frame *call = stack->top;

	while (call && (call->function != function || call->mark != mark))
		call = call->caller;
	if (!call)
		return NULL;
	while (stack->top != call)
		close_call(calls, stack, &stack->top);
	call->returned = true;
	stack->seen = ts;
	close_call(calls, stack, &stack->top);
	return call;
}

int kt_calls_give_up(struct kt_calls *calls, struct kt_call_stack *stack)
{
	while (stack && stack->top)
		close_call(calls, stack, &stack->top);
	if (!stack)
		kt_map_for_each(&calls->stacks, struct kt_call_stack, each)
			kt_calls_give_up(calls, each);
	return calls->error;
}

/* Makes a call at @depth the innermost, with nameless ones for it and its callers if need be. */
static struct kt_call_frame *descend(struct kt_calls *calls, struct kt_call_stack *stack, u64 depth)
{
	u64 at = stack->top ? stack->top->mark + 1 : 0;

	for (at = kt_max(at, kt_elapsed(MAX_UNSEEN_CALLERS, depth)); at <= depth; at++) {
		struct kt_call_frame *call = kt_calls_enter(calls, stack, NULL, at, stack->seen);

		if (!call)
			return NULL;
		memset(call->data, 0, calls->data_size);
		call->has_entry = false;
		call->not_before = stack->seen;
		call->start = UINT64_MAX;
	}
	return stack->top;
}

/* The kernel times a call by a clock of its own, so only the difference is of use. */
static void time_call(const struct kt_calls *calls, struct kt_call_frame *call,
		      const struct kt_cast *cast, const struct kt_record *rec)
{
	u64 end = kt_cast_int(cast, 3, rec), watched;

	call->timed = end;
	watched = call->duration = kt_elapsed(kt_cast_int(cast, 2, rec), end);
	if (!call->has_entry) {
		u64 start = kt_max(kt_elapsed(call->duration, rec->ts), call->not_before);

		call->start = kt_min(call->start, start);
		/* What it called before then is not known. */
		if (calls->whole_since)
			watched = kt_min(watched, kt_elapsed(calls->whole_since, rec->ts));
	}
	call->self = kt_elapsed(call->in_callees, watched);
}

/* A program's graph is whole, so an exit without an entry is that of a call that was given up. */
static int feed_program(struct kt_calls *calls, const struct kt_cast *cast, const char *name,
			const struct kt_record *rec, bool selected, struct kt_call_frame **entered)
{
	u64 number = kt_cast_int(cast, 5, rec), depth = kt_cast_int(cast, 1, rec);
	struct kt_call_stack *stack =
		number ? kt_calls_stack_by(calls, (const u64[]){ (uintptr_t)rec->trace, number },
					   2 * sizeof(u64)) :
			 kt_calls_stack(calls, rec);
	struct kt_call_frame *call;

	if (!stack)
		return -ENOMEM;
	while ((call = stack->top) && call->mark >= depth + (cast->role == KT_ROLE_FUNC_EXIT))
		close_call(calls, stack, &stack->top);
	if (cast->role == KT_ROLE_FUNC_ENTER) {
		*entered = call = kt_calls_enter(calls, stack, name, depth, rec->ts);
		if (!call)
			return -ENOMEM;
		memset(call->data, 0, calls->data_size);
		call->selected = selected;
		call->of_program = true;
		call->is_syscall = kt_cast_int(cast, 6, rec);
	} else if (call && call->mark == depth && call->function == name) {
		call->cut_short = !kt_cast_int(cast, 7, rec);
		time_call(calls, call, cast, rec);
		kt_calls_leave(calls, stack, name, depth, call->start + call->duration);
	}
	return calls->error;
}

int kt_calls_feed(struct kt_calls *calls, struct kt_roles *roles, const struct kt_record *rec,
		  bool selected, struct kt_call_frame **entered)
{
	const struct kt_cast *cast = kt_cast_of(roles, rec->event);
	struct kt_call_frame *call;
	struct kt_call_stack *stack;
	const char *name;
	bool returns;
	u64 depth;

	*entered = NULL;
	if (rec->kind == KT_RECORD_LOST) {
		calls->whole_since = rec->ts;
		return kt_calls_give_up(calls, NULL);
	}
	if (!cast || !kt_role_nests(cast->role))
		return cast ? 0 : -ENOMEM;
	returns = cast->role == KT_ROLE_FUNC_EXIT;
	depth = (u64)kt_min(kt_max((s64)kt_cast_int(cast, 1, rec), 0), MAX_GRAPH_DEPTH);
	name = kt_cast_name(roles, cast, 0, rec);
	if (name && cast->refs[5].field)
		return feed_program(calls, cast, name, rec, selected, entered);
	stack = kt_calls_stack(calls, rec);
	if (!name || !stack)
		return -ENOMEM;
	while ((call = stack->top) && call->mark >= depth &&
	       !(returns && call->mark == depth && (!call->function || call->function == name)))
		close_call(calls, stack, &stack->top);
	call = descend(calls, stack, depth);
	if (!call)
		return -ENOMEM;
	if (!call->function)
		call->selected = selected;
	call->function = name;
	if (returns) {
		time_call(calls, call, cast, rec);
		kt_calls_leave(calls, stack, name, depth, rec->ts);
	} else {
		call->has_entry = true;
		call->start = stack->seen = rec->ts;
		calls->whole_since = calls->whole_since ?: rec->ts;
		*entered = call;
	}
	return calls->error;
}

void kt_calls_fini(struct kt_calls *calls)
{
	calls->on_close = NULL;
	kt_calls_give_up(calls, NULL);
	for (struct kt_call_frame *call; (call = calls->spare); free(call)) {
		calls->spare = call->caller;
		if (calls->data_fini)
			calls->data_fini(call->data);
	}
	kt_map_fini(&calls->stacks);
}
