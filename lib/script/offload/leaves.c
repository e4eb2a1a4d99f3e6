/* What a handler reads of its event, in the kernel's terms, and conditions as kernel filters. */
#include <stdio.h>

#include "plan/site/site.h"
#include "plan/syscalls.h"
#include "script/offload/state.h"

/* Removing a trigger waits for an RCU grace period, so a run cannot have hundreds. */
#define FEW_SYSCALLS 8
#define MAX_EVENTS 32

static const struct {
	const char *name;
	enum kt_hist_what what;
} task_values[] = {
	{ "execname", KT_HIST_COMM }, { "tid", KT_HIST_TID }, { "pid", KT_HIST_PID },
	{ "tgid", KT_HIST_PID },      { "cpu", KT_HIST_CPU },
};

bool kt_offload_refuse(struct kt_flat *flat, const char *fmt, ...)
{
	char text[256];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);
	if (!flat->refusal)
		flat->refusal = kt_cc_dup(flat->offload->cc, text, strlen(text));
	return false;
}

bool kt_offload_choose_grouping(struct kt_flat *flat)
{
	const kt_sites *sites = &flat->handler->sites;
	struct kt_site_info first = kt_site_info(sites->items[0]);
	bool numbered = first.class == KT_CLASS_SYSCALL;

	if (first.class == KT_CLASS_OTHER)
		return kt_offload_refuse(flat, "its probe has no kernel event to put a trigger on");
	kt_vec_for_each(sites, site) {
		struct kt_site_info info = kt_site_info(*site);

		if (info.class != first.class || info.is_return != first.is_return ||
		    (info.probe && info.anywhere != first.anywhere))
			return kt_offload_refuse(flat, "its probe points are of several kinds");
		numbered &= !!info.call;
	}
	if (first.class == KT_CLASS_KPROBE || first.class == KT_CLASS_UPROBE)
		flat->grouping = KT_GROUP_PROBE;
	else if (numbered && sites->len > FEW_SYSCALLS)
		flat->grouping = KT_GROUP_SYSCALLS;
	else if (sites->len > MAX_EVENTS)
		return kt_offload_refuse(flat, "triggers on %zu events would be slow to remove",
					 sites->len);
	return true;
}

int kt_offload_event(struct kt_flat *flat, size_t site, bool entry, struct kt_plan_event **event)
{
	struct kt_compiler *cc = flat->offload->cc;
	struct kt_site_info info = kt_site_info(flat->handler->sites.items[site]);
	bool is_return = info.is_return && !entry;

	if (info.name)
		return kt_plan_event(cc->plan, info.system, info.name, event, cc->err);
	if (info.call && flat->grouping == KT_GROUP_EACH)
		return kt_plan_syscall_event(cc->plan, info.call, is_return, event, cc->err);
	return kt_plan_event(cc->plan, "raw_syscalls", is_return ? "sys_exit" : "sys_enter", event,
			     cc->err);
}

static enum kt_hist_what what_of(const struct kt_node *node)
{
	for (size_t i = 0; node->builtin && !node->kids.len && i < ARRAY_SIZE(task_values); i++)
		if (kt_builtin_is(node->builtin, task_values[i].name))
			return task_values[i].what;
	return KT_HIST_FIELD;
}

bool kt_node_is_leaf(struct kt_flat *flat, const struct kt_node *node)
{
	struct kt_kernel_value value;

	if (node->kind == KT_N_ENTRY)
		return true;
	return node->kind == KT_N_CALL && node->builtin &&
	       (what_of(node) != KT_HIST_FIELD || kt_node_is_value(node) ||
		kt_site_kernel_value(flat->offload->cc, flat->handler->sites.items[0], node,
				     &value));
}

size_t kt_leaf_index(const struct kt_leaf *leaf)
{
	size_t i = 0;

	while (leaf->flat->leaves.items[i] != leaf)
		i++;
	return i;
}

/* The last name in "$file->f_flags", which says whether it is an identifier. */
static const char *last_name(struct kt_compiler *cc, const struct kt_node *node)
{
	const char *text = kt_span_text(cc, node->span), *name = text + strlen(text);

	while (name > text && !strchr("$>. (", name[-1]))
		name--;
	return name;
}

static bool describe_field(struct kt_leaf *leaf, size_t site, struct kt_hist_field *field)
{
	struct kt_flat *flat = leaf->flat;
	const struct kt_kernel_value *value = &leaf->values[site];
	struct kt_plan_event *event;

	if (flat->grouping == KT_GROUP_PROBE) {
		*field = (struct kt_hist_field){
			.name = kt_cc_printf(flat->offload->cc, "f%zu", flat->leaves.len),
			.size = value->is_string ? 0 : value->size,
			.is_signed = value->is_signed || value->size == sizeof(u64),
			.is_string = value->is_string,
			.bounded = !value->is_string &&
				   kt_hist_is_bounded(last_name(flat->offload->cc, leaf->node),
						      value->size),
		};
		return value->fetch;
	}
	/* Of a call's own fields, raw_syscalls has only the result under a name. */
	if (!value->field ||
	    (flat->grouping == KT_GROUP_SYSCALLS && !kt_streq(value->field, "ret")))
		return false;
	return !kt_offload_event(flat, site, leaf->at_entry, &event) &&
	       !kt_hist_field(event, value->field, field, NULL) && field->what == KT_HIST_FIELD;
}

static bool describe_site(struct kt_leaf *leaf, size_t site)
{
	struct kt_flat *flat = leaf->flat;
	struct kt_kernel_value *value = &leaf->values[site];
	const struct kt_node *node =
		leaf->node->kind == KT_N_ENTRY ? kt_kid(leaf->node, 0) : leaf->node;
	struct kt_hist_field field;
	bool is_constant, at_entry;

	if (!kt_site_kernel_value(flat->offload->cc, flat->handler->sites.items[site], node, value))
		return false;
	is_constant = !value->field && !value->fetch;
	at_entry = !is_constant && (value->at_entry || node != leaf->node);
	if (site && (is_constant != leaf->is_constant || at_entry != leaf->at_entry))
		return false;
	leaf->is_constant = is_constant;
	leaf->at_entry = at_entry;
	if (is_constant)
		return true;
	if (value->may_fault)
		return kt_offload_refuse(
			flat, "%s follows a pointer, and the kernel would not say if that failed",
			kt_span_text(flat->offload->cc, node->span));
	if (!describe_field(leaf, site, &field))
		return false;
	if (!site)
		leaf->field = field;
	leaf->field.bounded &= field.bounded;
	leaf->direct &= field.is_string ||
			(field.size == value->size &&
			 (field.is_signed == value->is_signed || field.size == sizeof(u64)));
	return field.size == leaf->field.size && field.is_signed == leaf->field.is_signed &&
	       field.is_string == leaf->field.is_string;
}

struct kt_leaf *kt_offload_leaf(struct kt_flat *flat, const struct kt_node *node)
{
	struct kt_compiler *cc = flat->offload->cc;
	size_t nr_sites = flat->handler->sites.len;
	struct kt_leaf *leaf;

	kt_vec_for_each(&flat->leaves, known)
		if (kt_node_equal((*known)->node, node))
			return *known;
	if (flat->leaves.len == KT_OFFLOAD_LEAVES) {
		kt_offload_refuse(flat, "it reads too many values");
		return NULL;
	}
	leaf = kt_cc_new(cc, struct kt_leaf);
	*leaf = (struct kt_leaf){ flat, kt_node_clone(cc, node), what_of(node), .direct = true };
	leaf->field.what = leaf->what;
	if (leaf->what == KT_HIST_FIELD)
		leaf->values = kt_cc_alloc(cc, nr_sites * sizeof(*leaf->values));
	for (size_t site = 0; leaf->values && site < nr_sites; site++) {
		if (!describe_site(leaf, site)) {
			kt_offload_refuse(flat, "a trigger cannot read %s",
					  kt_span_text(cc, node->span));
			return NULL;
		}
	}
	kt_list_push(cc, &flat->leaves, leaf);
	return leaf;
}

struct kt_hist_field kt_leaf_field(const struct kt_leaf *leaf, size_t site)
{
	struct kt_hist_field field = leaf->field;

	if (leaf->values && leaf->flat->grouping != KT_GROUP_PROBE)
		field.name = leaf->values[site].field;
	field.at_begin = leaf->at_entry;
	return field;
}

struct place {
	struct kt_flat *flat;
	size_t site;
};

static bool leaf_operand(void *ctx, const struct kt_node *node, struct kt_kernel_value *value)
{
	const struct place *at = ctx;
	const struct kt_leaf *leaf =
		kt_node_is_leaf(at->flat, node) ? kt_offload_leaf(at->flat, node) : NULL;

	if (!leaf || !leaf->values || !leaf->direct || leaf->is_constant || leaf->at_entry)
		return false;
	*value = leaf->values[at->site];
	value->field = kt_leaf_field(leaf, at->site).name;
	value->is_signed = leaf->field.is_signed;
	return true;
}

const char *kt_offload_filter(struct kt_flat *flat, struct kt_node *const *conditions, size_t count,
			      size_t site)
{
	struct kt_compiler *cc = flat->offload->cc;
	const struct kt_expr_node *all = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct kt_expr_node *test = kt_condition_filter(
			cc, conditions[i], leaf_operand, &(struct place){ flat, site });

		all = i ? kt_expr_join(&cc->arena, KT_EXPR_AND, all, test) : test;
	}
	return kt_expr_to_kernel(&cc->arena, all, KT_EXPR_EXACT);
}
