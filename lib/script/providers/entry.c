/* @entry, and parameters in return probes. A return is matched by its stack pointer. */
#include "script/providers/hook.h"
#include "trace/decode/calls.h"

struct kt_pairing {
	struct kt_calls calls;
	struct {
		const struct kt_event *event;
		struct kt_call_fields fields;
	} ends[2]; /* the latest entry and return */
};

static void call_fini(void *data)
{
	struct kt_open_call *call = data;

	kt_buf_fini(&call->saved.bytes);
	kt_buf_fini(&call->strings);
	kt_vec_fini(&call->values);
}

static void pairing_free(void *pairing)
{
	kt_calls_fini(&((struct kt_pairing *)pairing)->calls);
}

static int count_unreturned(void *ctx, struct kt_call_frame *call)
{
	(void)ctx;
	((struct kt_hook *)call->function)->unreturned += !call->returned;
	return 0;
}

struct kt_pairing *kt_pairing_new(struct kt_compiler *cc)
{
	struct kt_pairing *pairing = kt_cc_new(cc, struct kt_pairing);

	pairing->calls.on_close = count_unreturned;
	pairing->calls.data_size = sizeof(struct kt_open_call);
	pairing->calls.data_fini = call_fini;
	kt_cc_defer(cc, pairing_free, pairing);
	kt_list_push(cc, &kt_provider_state(cc)->pairings, pairing);
	return pairing;
}

void kt_pairing_clear(struct kt_pairing *pairing)
{
	kt_calls_give_up(&pairing->calls, NULL);
}

/* A call that has an id gets a stack to itself. */
static struct kt_call_stack *stack_of(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, bool is_return)
{
	typeof(*pairing->ends) *end = &pairing->ends[is_return];
	struct {
		const struct kt_hook *hook;
		struct kt_call_id id;
	} key = { hook };

	if (hook->ops->class != KT_CLASS_UPROBE)
		return kt_calls_stack(&pairing->calls, rec);
	if (end->event != rec->event)
		kt_call_fields_bind(&end->fields, end->event = rec->event);
	if (!end->fields.frame)
		return kt_calls_stack(&pairing->calls, rec);
	key.id = kt_call_id(&end->fields, rec);
	return kt_calls_stack_by(&pairing->calls, &key, sizeof(key));
}

struct kt_open_call *kt_pairing_enter(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark)
{
	struct kt_call_stack *stack = stack_of(pairing, hook, rec, false);
	struct kt_call_frame *frame;
	struct kt_open_call *call;

	if (stack && (hook->ops->class == KT_CLASS_SYSCALL ||
		      (hook->ops->class == KT_CLASS_UPROBE && pairing->ends[0].fields.frame)))
		kt_calls_give_up(&pairing->calls, stack);
	frame = stack ? kt_calls_enter(&pairing->calls, stack, hook, mark, rec->ts) : NULL;
	if (!frame)
		return NULL;
	call = (struct kt_open_call *)frame->data;
	call->ts = rec->ts;
	call->values.len = call->strings.len = 0;
	return call;
}

struct kt_open_call *kt_pairing_leave(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark)
{
	struct kt_call_stack *stack = stack_of(pairing, hook, rec, true);
	struct kt_call_frame *frame =
		stack ? kt_calls_leave(&pairing->calls, stack, hook, mark, rec->ts) : NULL;

	return frame ? (struct kt_open_call *)frame->data : NULL;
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
