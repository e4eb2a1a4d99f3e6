/*
 * @entry, and parameters in return probes. Each thread has a stack of open calls. A return is
 * matched by its stack pointer, so that a missed return or a lost entry never shifts the pairs.
 */
#include "script/providers/hook.h"

#define MAX_OPEN_CALLS 65536 /* in one thread; past this, the outer half is dropped */
#define MIN_SWEEP 1024

struct thread {
	KT_VEC(struct kt_open_call) calls; /* those from @depth on are spare, with their buffers */
	size_t depth;
};

struct kt_pairing {
	struct kt_map threads;
	size_t sweep_at;
};

static void call_fini(struct kt_open_call *call)
{
	kt_buf_fini(&call->saved.bytes);
	kt_buf_fini(&call->strings);
	kt_vec_fini(&call->values);
}

static void sweep(struct kt_pairing *pairing, bool all)
{
	struct thread *thread, *next;

	for (thread = kt_map_next(&pairing->threads, NULL); thread; thread = next) {
		next = kt_map_next(&pairing->threads, thread);
		if (thread->depth && !all)
			continue;
		kt_vec_for_each(&thread->calls, call)
			call_fini(call);
		kt_vec_fini(&thread->calls);
		kt_map_del(&pairing->threads, thread);
	}
	pairing->sweep_at = 2 * pairing->threads.len + MIN_SWEEP;
}

static void pairing_free(void *state)
{
	struct kt_pairing *pairing = state;

	sweep(pairing, true);
	kt_map_fini(&pairing->threads);
}

struct kt_pairing *kt_pairing_new(struct kt_compiler *cc)
{
	struct kt_pairing *pairing = kt_cc_new(cc, struct kt_pairing);

	pairing->threads = KT_MAP(struct thread);
	kt_cc_defer(cc, pairing_free, pairing);
	kt_list_push(cc, &kt_provider_state(cc)->pairings, pairing);
	return pairing;
}

void kt_pairing_clear(struct kt_pairing *pairing)
{
	kt_map_for_each(&pairing->threads, struct thread, thread)
		thread->depth = 0;
}

/* Every CPU's idle task has the id 0. */
static u64 thread_key(const struct kt_record *rec)
{
	return rec->tid ? (u32)rec->tid : ((u64)rec->cpu + 1) << 32;
}

static void drop_outer_calls(struct thread *thread)
{
	size_t half = thread->depth / 2;

	for (size_t i = 0; i < half; i++) {
		struct kt_open_call spare = thread->calls.items[i];

		thread->calls.items[i] = thread->calls.items[half + i];
		thread->calls.items[half + i] = spare;
	}
	thread->depth = half;
}

struct kt_open_call *kt_pairing_enter(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark)
{
	struct kt_open_call *call;
	struct thread *thread;

	if (unlikely(pairing->threads.len >= pairing->sweep_at))
		sweep(pairing, false);
	thread = kt_map_put_int(&pairing->threads, thread_key(rec));
	if (!thread)
		return NULL;
	if (hook->ops->class == KT_CLASS_SYSCALL)
		thread->depth = 0;
	if (unlikely(thread->depth == MAX_OPEN_CALLS))
		drop_outer_calls(thread);
	if (kt_vec_extend(&thread->calls, thread->depth + 1))
		return NULL;
	call = &thread->calls.items[thread->depth++];
	call->hook = hook;
	call->mark = mark;
	call->ts = rec->ts;
	call->values.len = 0;
	call->strings.len = 0;
	return call;
}

struct kt_open_call *kt_pairing_leave(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark)
{
	struct thread *thread = kt_map_get_int(&pairing->threads, thread_key(rec));

	for (size_t i = thread ? thread->depth : 0; i > 0; i--) {
		struct kt_open_call *call = &thread->calls.items[i - 1];

		if (call->hook == hook && call->mark == mark) {
			thread->depth = i - 1;
			return call;
		}
	}
	return NULL;
}

int kt_record_save(struct kt_saved_record *saved, const struct kt_record *rec)
{
	saved->bytes.len = 0;
	kt_buf_add(&saved->bytes, rec->data, rec->size);
	if (saved->bytes.failed)
		return -ENOMEM;
	saved->rec = *rec;
	saved->rec.data = saved->bytes.data;
	saved->rec.stack = NULL;
	return 0;
}

static struct kt_open_call *open_call(const struct kt_call *call)
{
	return ((const struct kt_hit *)call->ctx->data)->call;
}

/* The entry's handler saves its values in order, so a value's place is its index. */
static int save_value(struct kt_call *call)
{
	struct kt_open_call *open = open_call(call);
	struct kt_entry_value value = { call->args[0].n, open->strings.len };

	if (call->node->builtin->variant == KT_STRING)
		kt_buf_add(&open->strings, call->args[0].s, (size_t)value.number + 1);
	if (open->strings.failed || kt_vec_push(&open->values, value))
		return kt_vm_error(call->vm, "out of memory");
	return 0;
}

static int load_value(struct kt_call *call)
{
	const struct kt_open_call *open = open_call(call);
	const size_t *index = call->node->data;
	const struct kt_entry_value *value;

	if (*index >= open->values.len)
		return 0;
	value = &open->values.items[*index];
	if (call->node->builtin->variant == KT_STRING)
		return kt_return_string(call, open->strings.data + value->offset,
					(size_t)value->number);
	return kt_return_long(call, value->number);
}

static int load_clock(struct kt_call *call)
{
	const struct kt_hit *hit = call->ctx->data;

	return kt_return_clock(call, call->node->data,
			       hit->step ? hit->step->entry_ts : hit->call->ts);
}

#define LOADS (KT_NEEDS_EVENT | KT_NEEDS_ENTRY)

static const struct kt_builtin savers[] = {
	{ "entry(value:long)", save_value, NULL, KT_NEEDS_EVENT, true, KT_LONG },
	{ "entry(value:string)", save_value, NULL, KT_NEEDS_EVENT, true, KT_STRING },
};
static const struct kt_builtin loaders[] = {
	{ "entry:long()", load_value, NULL, LOADS, false, KT_LONG },
	{ "entry:string()", load_value, NULL, LOADS, false, KT_STRING },
};
static const struct kt_builtin clock_loader = { "entry:long()", load_clock, NULL, LOADS };

struct split {
	struct kt_compiler *cc;
	struct kt_handler *handler, *entry;
};

static int check_inside(struct kt_node *node, void *cc)
{
	if (node->kind == KT_N_ENTRY)
		return kt_cc_error(cc, node->span, "@entry cannot be inside another");
	if (node->kind == KT_N_VAR && !node->var->global)
		return kt_cc_error(cc, node->span,
				   "'%s' is set at the return, so @entry cannot read it",
				   node->text);
	return 0;
}

static int split_node(struct kt_node *node, void *ctx)
{
	struct split *s = ctx;
	struct kt_node *value = kt_kid(node, 0);
	const struct kt_hook *hook = kt_hook_of(s->handler->sites.items[0]);
	bool is_string = node->type == KT_STRING;
	size_t *index;
	int rc;

	if (node->kind != KT_N_ENTRY)
		return 0;
	if (!hook || !hook->is_return)
		return kt_cc_error(s->cc, node->span, "@entry is only for .return probes");
	if (kt_node_clock_unit(value)) {
		*node = *kt_node_builtin(s->cc, node->span, &clock_loader, (void *)value->builtin);
		return KT_WALK_SKIP;
	}
	rc = kt_node_walk(value, check_inside, s->cc);
	if (rc)
		return rc;
	if (!s->entry) {
		s->entry = kt_handler_add(s->cc, s->handler);
		s->entry->why = "it saves the values of @entry";
	}
	index = kt_cc_new(s->cc, size_t);
	*index = s->entry->body->kids.len;
	kt_node_add(s->cc, s->entry->body,
		    kt_node_add(s->cc, kt_node_builtin(s->cc, node->span, &savers[is_string], NULL),
				value));
	*node = *kt_node_builtin(s->cc, node->span, &loaders[is_string], index);
	return KT_WALK_SKIP;
}

int kt_entry_split(struct kt_compiler *cc, struct kt_handler *handler, struct kt_handler **entry)
{
	struct split split = { cc, handler };
	int rc = kt_node_walk(handler->body, split_node, &split);

	*entry = split.entry;
	return rc;
}
