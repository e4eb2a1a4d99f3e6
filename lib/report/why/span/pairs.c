/* Calls are paired by how they nest, and other spans by their key or their thread. */
#include "report/why/span/marks.h"
#include "trace/own.h"

#define MAX_OPEN (1 << 17)

struct kt_span_binding {
	const struct kt_span_mark *marks[2]; /* that it begins, and ends */
	struct kt_ref keys[2];
};

struct open_span {
	u64 start;
	int tid;
};

static struct kt_span_binding *bind_event(struct kt_span_pairs *pairs, const struct kt_event *event)
{
	struct kt_span_binding *binding;

	if (kt_vec_extend(&pairs->bindings, (size_t)event->serial + 1))
		return NULL;
	if (pairs->bindings.items[event->serial])
		return pairs->bindings.items[event->serial];
	binding = kt_arena_new(&pairs->arena, struct kt_span_binding);
	kt_vec_for_each(pairs->marks, mark) {
		if (!binding || !kt_event_is(event, mark->system, mark->name))
			continue;
		binding->marks[mark->ends] = mark;
		if (mark->key &&
		    kt_ref_bind(&binding->keys[mark->ends], event, mark->key, &pairs->arena))
			return NULL;
	}
	return pairs->bindings.items[event->serial] = binding;
}

int kt_span_pairs_check(struct kt_span_pairs *pairs, const struct kt_event *event,
			struct kt_err *err)
{
	const struct kt_span_binding *binding = bind_event(pairs, event);

	for (int i = 0; binding && i < 2; i++)
		if (binding->marks[i] && binding->marks[i]->key && !binding->keys[i].field)
			return kt_event_no_field(event, binding->marks[i]->key, err);
	return binding ? 0 : kt_nomem(err);
}

static int open_span(struct kt_span_pairs *pairs, const void *key, size_t len,
		     const struct kt_record *rec)
{
	struct open_span *span = kt_map_get(&pairs->open, key, len);

	if (!span && pairs->open.len >= MAX_OPEN)
		span = kt_map_next(&pairs->open, NULL);
	pairs->abandoned += !!span;
	kt_map_del(&pairs->open, span);
	pairs->open.value_size = sizeof(*span);
	span = kt_map_put(&pairs->open, key, len);
	if (span)
		*span = (struct open_span){ rec->ts, rec->tid };
	return span ? 0 : -ENOMEM;
}

static int on_close(void *ctx, struct kt_call_frame *call)
{
	struct kt_span_pairs *pairs = ctx;
	struct open_span *span = kt_map_get_int(&pairs->open, (uintptr_t)call);

	pairs->abandoned += span && !call->returned;
	kt_map_del(&pairs->open, span);
	return 0;
}

static int on_call(struct kt_span_pairs *pairs, const struct kt_span_mark *mark,
		   const struct kt_record *rec)
{
	struct kt_call_stack *stack = kt_calls_stack(&pairs->calls, rec);
	struct kt_call_frame *call;

	pairs->calls.on_close = on_close;
	pairs->calls.ctx = pairs;
	if (!stack)
		return -ENOMEM;
	if (!mark->ends) {
		call = kt_calls_enter(&pairs->calls, stack, mark->function, 0, rec->ts);
		return call ? open_span(pairs, &(u64){ (uintptr_t)call }, sizeof(u64), rec) :
			      -ENOMEM;
	}
	call = kt_calls_leave(&pairs->calls, stack, mark->function, 0, rec->ts);
	return call ? pairs->on_span(pairs->ctx,
				     &(struct kt_ended_span){ call->start, rec->tid, "", rec }) :
		      0;
}

/* As text, so that the two ends may hold it in fields of different sizes. */
static const char *read_key(struct kt_buf *key, const struct kt_ref *ref,
			    const struct kt_record *rec)
{
	struct kt_value value;

	key->len = 0;
	if (!ref->field)
		kt_buf_u64(key, kt_task_key(rec));
	else if (!kt_field_value(ref->field, rec, &value) || value.faulted)
		return NULL;
	else if (value.type != KT_TYPE_INT)
		kt_buf_add(key, value.bytes, value.len);
	else if (ref->field->is_pointer || value.number >> 40)
		kt_buf_printf(key, "0x%" PRIx64, value.number);
	else
		kt_buf_u64(key, value.number);
	return kt_buf_str(key);
}

static int on_mark(struct kt_span_pairs *pairs, const struct kt_span_mark *mark,
		   const struct kt_ref *ref, const struct kt_record *rec)
{
	const char *key = read_key(&pairs->key, ref, rec);
	struct open_span *span;
	int rc;

	pairs->keyless += !key;
	if (!key || pairs->key.failed)
		return key ? -ENOMEM : 0;
	if (!mark->ends)
		return open_span(pairs, key, pairs->key.len, rec);
	span = kt_map_get(&pairs->open, key, pairs->key.len);
	if (!span)
		return 0;
	rc = pairs->on_span(pairs->ctx, &(struct kt_ended_span){ span->start, span->tid,
								 mark->key ? key : "", rec });
	kt_map_del(&pairs->open, span);
	return rc;
}

/* A span whose end was lost would pair with a later end. */
static void on_loss(struct kt_span_pairs *pairs)
{
	kt_calls_give_up(&pairs->calls, NULL);
	pairs->abandoned += pairs->open.len;
	kt_map_fini(&pairs->open);
}

static int on_task_exit(struct kt_span_pairs *pairs, struct kt_record rec, int tid)
{
	struct kt_call_stack *stack;

	rec.tid = tid;
	if (pairs->marks->len && !pairs->marks->items->function && !pairs->marks->items->key) {
		void *span = kt_map_get_str(&pairs->open,
					    read_key(&pairs->key, &(struct kt_ref){ 0 }, &rec));

		pairs->abandoned += !!span;
		kt_map_del(&pairs->open, span);
	}
	stack = kt_calls_stack(&pairs->calls, &rec);
	return stack ? kt_calls_give_up(&pairs->calls, stack) : -ENOMEM;
}

/* The scheduler raises some events in the name of a task that has just left its CPU. */
static bool shows_running(const struct kt_record *rec, const struct kt_cast *cast)
{
	return rec->tid > 0 && !kt_role_schedules(cast->role) && !(rec->flags & KT_FLAG_INTERRUPT);
}

int kt_span_pairs_feed(struct kt_span_pairs *pairs, struct kt_history *history,
		       const struct kt_record *rec, struct kt_err *err)
{
	const struct kt_cast *cast = kt_cast_of(&history->roles, rec->event);
	const struct kt_span_binding *binding = rec->event ? bind_event(pairs, rec->event) : NULL;
	int rc = 0;

	if (!rec->event) {
		on_loss(pairs);
		return 0;
	}
	if (!cast || !binding)
		return kt_nomem(err);
	if (cast->role == KT_ROLE_OWN_TASK && kt_cast_int(cast, 0, rec) == KT_TASK_EXIT)
		rc = on_task_exit(pairs, *rec, (int)kt_cast_int(cast, 1, rec));
	if (!binding->marks[0] && !binding->marks[1])
		return rc ? kt_nomem(err) : 0;
	if (kt_span_pairs_check(pairs, rec->event, err))
		return -EINVAL;
	pairs->met = true;
	if (shows_running(rec, cast))
		rc = kt_history_running(history, rec);
	/* One record may end a span and begin the next. */
	for (int i = 1; i >= 0 && !rc; i--) {
		const struct kt_span_mark *mark = binding->marks[i];

		if (mark)
			rc = mark->function ? on_call(pairs, mark, rec) :
					      on_mark(pairs, mark, &binding->keys[i], rec);
	}
	return rc ? kt_nomem(err) : 0;
}

u64 kt_span_pairs_horizon(const struct kt_span_pairs *pairs, u64 now)
{
	const struct open_span *oldest = kt_map_next(&pairs->open, NULL);

	return oldest ? oldest->start : now;
}

void kt_span_pairs_fini(struct kt_span_pairs *pairs)
{
	kt_calls_fini(&pairs->calls);
	kt_vec_fini(&pairs->bindings);
	kt_map_fini(&pairs->open);
	kt_arena_fini(&pairs->arena);
	kt_buf_fini(&pairs->key);
}
