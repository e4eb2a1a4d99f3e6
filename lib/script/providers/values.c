/* Implements script/values.h. */
#include "script/providers/hook.h"

struct kt_site_info kt_site_info(const struct kt_site *site)
{
	const struct kt_hook *hook = kt_hook_of(site);
	struct kt_site_info info = { KT_CLASS_OTHER };

	if (!hook)
		return info;
	info = (struct kt_site_info){ hook->ops->class, hook->is_return, hook->anywhere,
				      hook->within	     ?:
					      hook->location ? hook->location->probe :
							       NULL,
				      hook->call };
	if (info.class == KT_CLASS_TRACEPOINT && hook->location) {
		info.system = hook->location->system;
		info.name = hook->location->name;
	}
	return info;
}

static bool probe_name(const struct kt_hook *hook, const struct kt_node *node,
		       struct kt_kernel_value *value)
{
	if (node->kind != KT_N_CALL || !node->builtin)
		return false;
	if (kt_builtin_is(node->builtin, "pp"))
		value->text = hook->site->name;
	else if (kt_builtin_is(node->builtin, "pn"))
		value->text = hook->site->alias ?: hook->site->name;
	else if (kt_builtin_is(node->builtin, "ppfunc") ||
		 (kt_builtin_is(node->builtin, "probefunc") &&
		  (!hook->is_return || hook->ops->class == KT_CLASS_SYSCALL)))
		value->text = hook->function;
	value->is_string = true;
	return value->text;
}

static bool fetched_value(struct kt_compiler *cc, const struct kt_hook *hook,
			  const struct kt_reading *reading, struct kt_kernel_value *value)
{
	const struct kt_fetch *fetch = reading->fetch;

	if (hook->ops->class == KT_CLASS_TRACEPOINT || reading->number || reading->bits ||
	    (fetch->bits && !value->is_string) || kt_reading_fetch_text(cc, reading, &value->fetch))
		return false;
	value->size = fetch->is_address ? 8 : (u32)fetch->type->size;
	value->is_signed = !fetch->is_address && fetch->type->is_signed;
	value->may_fault = kt_reading_may_fault(reading) || value->is_string;
	value->at_entry = reading->location != hook->location;
	return true;
}

static bool field_value(struct kt_compiler *cc, const struct kt_hook *hook,
			const struct kt_reading *reading, struct kt_kernel_value *value)
{
	const struct kt_event *event = kt_tracepoint_format(cc, hook);
	const struct kt_field *field = event ? kt_event_field(event, reading->field.name) : NULL;

	if (!field || reading->item)
		return false;
	value->field = field->name;
	value->format = field;
	value->size = field->size;
	value->is_signed = field->is_signed;
	return true;
}

bool kt_site_kernel_value(struct kt_compiler *cc, const struct kt_site *site,
			  const struct kt_node *node, struct kt_kernel_value *value)
{
	struct kt_hook *hook = kt_hook_of(site);
	struct kt_reading *reading;

	*value = (struct kt_kernel_value){ .size = 8, .is_signed = true };
	if (!hook || !cc->plan)
		return false;
	if (!kt_node_is_value(node))
		return probe_name(hook, node, value);
	if (kt_hook_find(cc, hook, node->data, &reading) || reading->caveat)
		return false;
	value->is_string = reading->path->is_string;
	if (reading->read == kt_read_constant) {
		value->text = reading->text;
		value->number = reading->number;
		return true;
	}
	if (hook->ops->class == KT_CLASS_SYSCALL)
		return kt_syscall_kernel_value(cc, hook, reading, value);
	if (reading->read != kt_read_field)
		return false;
	return reading->fetch ? fetched_value(cc, hook, reading, value) :
				field_value(cc, hook, reading, value);
}

void kt_site_list_variables(struct kt_compiler *cc, const struct kt_site *site, struct kt_buf *out)
{
	struct kt_hook *hook = kt_hook_of(site);
	kt_hook_variables variables = { 0 };

	if (hook && hook->ops->variables)
		hook->ops->variables(cc, hook, true, &variables);
	kt_vec_for_each(&variables, variable)
		kt_buf_printf(out, " $%s:%s", variable->name, variable->type);
}
