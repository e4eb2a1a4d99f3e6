/* Reading values while handlers run. */
#include "script/providers/hook.h"
#include "trace/text/text.h"

#define LOWEST_ADDRESS 4096 /* and as far below zero, where the kernel keeps error codes */

const struct kt_field *kt_field_ref_bind(struct kt_field_ref *ref, const struct kt_record *rec)
{
	if (likely(ref->event == rec->event))
		return ref->field;
	ref->event = rec->event;
	if (kt_event_is_text(rec->event)) {
		kt_text_field_init(&ref->text, ref->name);
		ref->field = &ref->text;
	} else {
		ref->field = kt_event_field(rec->event, ref->name);
	}
	return ref->field;
}

int kt_read_constant(struct kt_call *call, struct kt_reading *reading)
{
	if (reading->text)
		return kt_return_traced(call, reading->text, strlen(reading->text));
	return kt_return_long(call, reading->number);
}

static bool passes_guards(struct kt_reading *reading, const struct kt_record *rec)
{
	kt_vec_for_each(&reading->guards, guard) {
		const struct kt_field *field = kt_field_ref_bind(guard, rec);

		if (!field || kt_field_int(field, rec) + LOWEST_ADDRESS < 2 * (u64)LOWEST_ADDRESS)
			return false;
	}
	return true;
}

int kt_read_field(struct kt_call *call, struct kt_reading *reading)
{
	const struct kt_hit *hit = call->ctx->data;
	const struct kt_record *rec = reading->saved ? hit->saved : call->ctx->rec;
	const struct kt_field *field = kt_field_ref_bind(&reading->field, rec);
	struct kt_value value;

	if (unlikely(!field || !kt_field_value(field, rec, &value)))
		return kt_vm_error(call->vm, "this %s event has no field '%s'", rec->event->name,
				   reading->field.name);
	if (value.faulted || !passes_guards(reading, rec))
		return KT_UNREADABLE;
	if (reading->path->is_string)
		return kt_return_traced(call, value.bytes ?: "", value.len);
	if (reading->item)
		value.number = kt_value_item(field, &value, (size_t)reading->item - 1);
	else if (unlikely(value.type != KT_TYPE_INT))
		return kt_vm_error(call->vm, "'%s' is not a number here; use kernel_string($%s)",
				   reading->field.name, reading->field.name);
	return kt_return_long(call, kt_reading_cut(reading, value.number + (u64)reading->number));
}

int kt_read_tgid_of_field(struct kt_call *call, struct kt_reading *reading)
{
	int rc = kt_read_field(call, reading);
	const struct kt_task *task;

	if (rc)
		return rc;
	task = kt_procs_find(call->ctx->rec->trace->procs, (int)call->result.n);
	if (task && task->tgid != KT_UNKNOWN)
		call->result.n = task->tgid;
	return 0;
}

/* A handler of the run loop has only constants, which planning has put in the tree. */
static int read_value(struct kt_call *call)
{
	const struct kt_path *path = call->node->data;
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);
	struct kt_reading *reading;
	int rc;

	if (unlikely(!hook || path->id >= hook->readings.len || !hook->readings.items[path->id]))
		return kt_vm_error(call->vm, "%s has no value here", path->key);
	reading = hook->readings.items[path->id];
	rc = reading->read(call, reading);
	if (likely(rc != KT_UNREADABLE))
		return rc;
	if (call->nr_args > (u32)call->node->builtin->variant)
		return kt_return_string(call, call->args[call->nr_args - 1].s,
					(size_t)call->args[call->nr_args - 1].n);
	reading->faults++;
	return path->is_string ? kt_return_printf(call, "(fault)") : kt_return_long(call, 0);
}

static int read_bounded(struct kt_call *call)
{
	call->traced_end = (size_t)kt_max(call->args[0].n, 0) + 1;
	return read_value(call);
}

static int read_bytes(struct kt_call *call)
{
	const struct kt_path *path = call->node->data;
	int rc = read_value(call);

	if (!rc && call->result.n < call->args[0].n && call->result.n >= path->number)
		kt_vm_compiler(call->vm)->sites->nr_cut++;
	return rc;
}

/* The variant is the number of arguments before the fallback. */
const struct kt_builtin kt_value_string_n = {
	"value:string(n:long, fallback:string?)", read_bounded, NULL, KT_NEEDS_EVENT, false, 1
};
const struct kt_builtin kt_value_bytes = { "value:string(n:long)", read_bytes, NULL,
					   KT_NEEDS_EVENT,	   false,      1 };
const struct kt_builtin kt_value_long = { "value:long()", read_value, NULL, KT_NEEDS_EVENT };
const struct kt_builtin kt_value_string = { "value:string()", read_value, NULL, KT_NEEDS_EVENT };
const struct kt_builtin kt_value_string_or = { "value:string(fallback:string)", read_value, NULL,
					       KT_NEEDS_EVENT };

bool kt_node_is_value(const struct kt_node *node)
{
	return node->kind == KT_N_CALL &&
	       (node->builtin == &kt_value_long || node->builtin == &kt_value_string);
}

bool kt_node_reads_path(const struct kt_node *node)
{
	return kt_node_is_value(node) || node->builtin == &kt_value_string_or ||
	       node->builtin == &kt_value_string_n || node->builtin == &kt_value_bytes;
}

struct kt_node *kt_node_value(struct kt_compiler *cc, struct kt_span span,
			      const struct kt_path *path)
{
	return kt_node_builtin(cc, span, path->is_string ? &kt_value_string : &kt_value_long,
			       (void *)path);
}
