/* Notes how the globals are used, and what each handler needs from its events. */
#include <ctype.h>

#include "script/front.h"
#include "script/vm/stats.h"

#define SUMMARY \
	(1U << KT_X_COUNT | 1U << KT_X_SUM | 1U << KT_X_MIN | 1U << KT_X_MAX | 1U << KT_X_AVG)

struct loop_check {
	struct kt_compiler *cc;
	const struct kt_node *array;
};

static int refuse_change(struct kt_node *node, void *ctx)
{
	const struct loop_check *loop = ctx;

	if (kt_node_writes(node) && kt_kid(node, 0)->var == loop->array->var)
		kt_cc_fail(
			loop->cc, node->span,
			"%s is changed inside the loop over it on line %u; collect the keys in another array first",
			loop->array->var->name, kt_span_line(loop->array->span));
	return 0;
}

static int check_loop(struct kt_node *node, void *cc)
{
	struct loop_check loop = { cc, kt_kid(node, KT_EACH_SOURCE) };

	if (node->kind == KT_N_FOREACH && loop.array->kind == KT_N_INDEX)
		kt_node_walk_calls(cc, kt_kid(node, KT_EACH_BODY), refuse_change, &loop);
	return 0;
}

static int add_needs(struct kt_node *node, void *ctx)
{
	struct kt_handler *handler = ctx;

	if (node->builtin)
		handler->needs |= node->builtin->needs;
	if (kt_handler_traces(handler) && kt_node_writes(node) && node->kind != KT_N_DELETE)
		kt_kid(node, 0)->var->by_key = true;
	return 0;
}

static s64 constant(struct kt_compiler *cc, struct kt_node *extract, size_t i)
{
	struct kt_node *node = kt_kid(extract, i);

	if (node->kind != KT_N_NUMBER)
		kt_cc_fail(cc, node->span, "@%s takes a constant number here", extract->text);
	return node->number;
}

static void note_linear(struct kt_compiler *cc, struct kt_node *node, struct kt_var *var)
{
	s64 low = constant(cc, node, 1), high = constant(cc, node, 2), step = constant(cc, node, 3);

	if (step <= 0 || high < low)
		kt_cc_fail(cc, node->span,
			   "@hist_linear needs LOW at or under HIGH, and a STEP above 0");
	if (((u64)high - (u64)low) / step >= KT_LOG_BUCKETS - 2)
		kt_cc_fail(cc, node->span, "a histogram has at most %d rows; take a larger step",
			   KT_LOG_BUCKETS - 2);
	if (var->step && (var->low != low || var->high != high || var->step != step))
		kt_cc_fail(cc, node->span,
			   "%s has another @hist_linear elsewhere, and can have only one",
			   var->name);
	var->low = low;
	var->high = high;
	var->step = step;
}

static void note_extract(struct kt_compiler *cc, struct kt_node *node)
{
	struct kt_var *var = kt_kid(node, 0)->var;

	var->extractors |= 1U << node->op;
	if ((var->extractors & KT_HISTOGRAMS) == KT_HISTOGRAMS)
		kt_cc_fail(cc, node->span,
			   "%s has the other kind of histogram elsewhere, and can have only one",
			   var->name);
	if (node->op == KT_X_HIST_LINEAR)
		note_linear(cc, node, var);
	else if (node->kids.len > 1 && (u64)constant(cc, node, 1) > 62)
		kt_cc_fail(cc, node->span, "the shift of @variance is from 0 to 62");
}

/* Keys that are plain names, or calls such as execname(), name the columns of a report. */
static void name_keys(const struct kt_node *target)
{
	for (size_t i = 0; i < target->kids.len; i++) {
		const struct kt_node *key = kt_kid(target, i);

		if (key && !target->var->key_names[i] && key->kind != KT_N_STRING && key->text &&
		    !key->kids.len && isalpha((u8)key->text[0]))
			target->var->key_names[i] = key->text;
	}
}

static void note_node(struct kt_compiler *cc, struct kt_node *node, bool statement)
{
	struct kt_node *target;
	bool only_writes;

	if (!node)
		return;
	target = kt_kid(node, 0);
	only_writes = kt_node_writes(node) && node->kind != KT_N_DELETE &&
		      (statement ||
		       (node->kind == KT_N_ASSIGN && (!node->op || node->op == KT_OP_SAMPLE)));
	if (node->var)
		node->var->read = true;
	if (kt_node_writes(node) && target->var->global) {
		target->var->written = true;
		target->var->by_key &= node->kind != KT_N_ASSIGN || node->op;
		name_keys(target);
	}
	if (node->kind == KT_N_EXTRACT)
		note_extract(cc, node);
	if (node->kind == KT_N_TRY && kt_kid(node, 1))
		kt_kid(node, 1)->var->written = true;
	if (node->kind == KT_N_FOREACH) {
		kt_vec_for_each(&kt_kid(node, KT_EACH_KEYS)->kids, key)
			(*key)->var->written = true;
		if (kt_kid(node, KT_EACH_VALUE))
			kt_kid(node, KT_EACH_VALUE)->var->written = true;
		if (target->var && target->var->type == KT_STATS)
			target->var->extractors |= 1U << node->op;
	}
	for (size_t i = 0; only_writes && i < target->kids.len; i++)
		note_node(cc, kt_kid(target, i), false);
	for (size_t i = only_writes; i < node->kids.len; i++)
		note_node(cc, kt_kid(node, i), kt_is_statement(node, i));
}

static void decide_report(const struct kt_compiler *cc, struct kt_var *var)
{
	bool own = var->span.file == &cc->names->script && var->written;
	bool exported = cc->options.format != KT_SCRIPT_TEXT && var->name[0] != '_';

	var->nr_keys = kt_max(var->nr_keys, 0);
	var->reported = var->shorthand ||
			(own && (cc->options.format == KT_SCRIPT_TEXT ? !var->read : exported));
	if (var->type != KT_STATS)
		return;
	var->by_key = true;
	var->extractors |= 1U << KT_X_COUNT;
	if (var->shorthand)
		var->extractors |= 1U << KT_X_HIST_LOG;
	else if (var->reported && !var->read)
		var->extractors |= SUMMARY;
	if (var->reported && exported)
		var->extractors |= 1U << KT_X_SUM;
}

void kt_note_usage(struct kt_compiler *cc)
{
	kt_vec_for_each(&cc->handlers, handler) {
		kt_node_walk((*handler)->body, check_loop, cc);
		kt_node_walk_calls(cc, (*handler)->body, add_needs, *handler);
	}
	kt_vec_for_each(&cc->handlers, handler)
		note_node(cc, (*handler)->body, true);
	kt_vec_for_each(&cc->functions, function) {
		note_node(cc, (*function)->body, true);
		kt_node_walk((*function)->body, check_loop, cc);
	}
	kt_vec_for_each(&cc->globals, var)
		decide_report(cc, *var);
}
