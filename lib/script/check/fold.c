/* Constant folding, and the removal of what is never read or never reached. */
#include "script/front.h"

static bool is_number(const struct kt_node *node)
{
	return node && node->kind == KT_N_NUMBER;
}

static void set_number(struct kt_node *node, s64 number)
{
	*node = (struct kt_node){ KT_N_NUMBER, KT_LONG, .span = node->span, .number = number };
}

static void set_empty(struct kt_node *node)
{
	*node = (struct kt_node){ KT_N_BLOCK, .span = node->span };
}

static bool is_empty(const struct kt_node *node)
{
	return !node || (node->kind == KT_N_BLOCK && !node->kids.len);
}

static void replace(struct kt_node *node, const struct kt_node *with)
{
	if (with)
		*node = *with;
	else
		set_empty(node);
}

static bool is_boolean(const struct kt_node *node)
{
	return node->kind == KT_N_IN || node->kind == KT_N_MATCH ||
	       (node->kind == KT_N_UNARY && node->op == KT_OP_NOT) ||
	       (node->kind == KT_N_BINARY && node->op >= KT_OP_EQ && node->op <= KT_OP_OR);
}

static void fold_logic(struct kt_node *node, const struct kt_node *a, const struct kt_node *b)
{
	bool decisive = node->op == KT_OP_OR;

	if (is_number(a) && !!a->number == decisive)
		set_number(node, decisive);
	else if (is_number(a) && is_number(b))
		set_number(node, !!b->number);
	else if (is_number(a) && is_boolean(b))
		replace(node, b);
	else if (is_number(b) && !!b->number != decisive && is_boolean(a))
		replace(node, a);
	else if (is_number(b) && !!b->number == decisive && is_boolean(a) &&
		 !kt_node_has_effects(a))
		set_number(node, decisive);
}

static void fold_binary(struct kt_compiler *cc, struct kt_node *node)
{
	const struct kt_node *a = kt_kid(node, 0), *b = kt_kid(node, 1);
	bool strings = a->kind == KT_N_STRING && b->kind == KT_N_STRING;
	s64 result;

	if (node->op == KT_OP_AND || node->op == KT_OP_OR)
		fold_logic(node, a, b);
	else if (is_number(a) && is_number(b) &&
		 kt_arithmetic(node->op, a->number, b->number, &result))
		set_number(node, result);
	else if (strings && node->op == KT_OP_CONCAT)
		replace(node,
			kt_node_string(cc, node->span, kt_cc_printf(cc, "%s%s", a->text, b->text)));
	else if (strings && kt_is_comparison(node->op) &&
		 kt_arithmetic(node->op, strcmp(a->text, b->text), 0, &result))
		set_number(node, result);
}

static void fold_unary(struct kt_node *node, s64 value)
{
	if (node->op == KT_OP_NEGATE)
		set_number(node, (s64)(0 - (u64)value));
	else
		set_number(node, node->op == KT_OP_NOT ? !value : ~value);
}

static void fold_global(struct kt_compiler *cc, struct kt_node *node)
{
	const struct kt_var *var = node->var;
	struct kt_span span = node->span;

	if (!var || !var->global || var->written || var->nr_keys)
		return;
	if (var->init)
		replace(node, var->init);
	else if (var->type == KT_LONG)
		set_number(node, 0);
	else if (var->type == KT_STRING)
		replace(node, kt_node_string(cc, span, ""));
	node->span = span;
}

void kt_fold(struct kt_compiler *cc, struct kt_node *node, bool offload)
{
	const struct kt_node *first;

	if (!node)
		return;
	kt_vec_for_each(&node->kids, kid)
		kt_fold(cc, *kid, offload);
	first = kt_kid(node, 0);
	if (node->kind == KT_N_BINARY)
		fold_binary(cc, node);
	else if (node->kind == KT_N_UNARY && is_number(first))
		fold_unary(node, first->number);
	else if ((node->kind == KT_N_TERNARY || node->kind == KT_N_IF) && is_number(first))
		replace(node, kt_kid(node, first->number ? 1 : 2));
	else if (node->kind == KT_N_VAR && offload)
		fold_global(cc, node);
}

/* While pruning, a local's `read` says whether any value that is kept depends on it. */

static struct kt_var *written_local(const struct kt_node *node)
{
	const struct kt_node *target = kt_kid(node, 0);
	bool writes = kt_node_writes(node) && node->op != KT_OP_SAMPLE;

	return writes && kt_node_is_local(target) ? target->var : NULL;
}

bool kt_is_statement(const struct kt_node *node, size_t i)
{
	switch (node->kind) {
	case KT_N_BLOCK:
		return true;
	case KT_N_IF:
		return i > 0;
	case KT_N_FOR:
	case KT_N_TRY:
		return i != 1;
	case KT_N_FOREACH:
		return i == KT_EACH_BODY;
	default:
		return false;
	}
}

static void mark_reads(const struct kt_node *node, bool statement)
{
	bool only_writes;

	if (!node)
		return;
	if (kt_node_is_local(node))
		node->var->read = true;
	only_writes =
		written_local(node) && (statement || (node->kind == KT_N_ASSIGN && !node->op));
	for (size_t i = only_writes; i < node->kids.len; i++)
		mark_reads(kt_kid(node, i), kt_is_statement(node, i));
}

static bool ends_flow(const struct kt_node *node)
{
	return node->kind >= KT_N_RETURN && node->kind <= KT_N_CONTINUE;
}

static void flatten(struct kt_compiler *cc, struct kt_node *block)
{
	kt_nodes flat = { 0 };
	bool needed = false;

	for (size_t i = 0; i < block->kids.len; i++)
		needed |= kt_kid(block, i)->kind == KT_N_BLOCK ||
			  (i && ends_flow(kt_kid(block, i - 1)));
	if (!needed)
		return;
	kt_vec_for_each(&block->kids, kid) {
		if (flat.len && ends_flow(*kt_vec_last(&flat)))
			break;
		if ((*kid)->kind != KT_N_BLOCK)
			kt_list_push(cc, &flat, *kid);
		for (size_t i = 0; (*kid)->kind == KT_N_BLOCK && i < (*kid)->kids.len; i++)
			kt_list_push(cc, &flat, kt_kid(*kid, i));
	}
	block->kids = flat;
}

/* Returns whether it removed anything that may have read a local. */
static bool sweep(struct kt_compiler *cc, struct kt_node *node, bool statement)
{
	const struct kt_var *local;
	bool changed = false;

	if (!node)
		return false;
	while ((local = written_local(node)) && !local->read) {
		replace(node, kt_kid(node, 1));
		changed = true;
	}
	for (size_t i = 0; i < node->kids.len; i++)
		if (node->kind != KT_N_FOREACH || i != KT_EACH_KEYS)
			changed |= sweep(cc, kt_kid(node, i), kt_is_statement(node, i));
	if (node->kind == KT_N_BLOCK) {
		flatten(cc, node);
		return changed;
	}
	if (node->kind == KT_N_IF && node->kids.len > 2 && is_empty(kt_kid(node, 2)))
		node->kids.items[2] = NULL;
	if (!statement || kt_node_has_effects(node))
		return changed;
	set_empty(node);
	return true;
}

void kt_prune(struct kt_compiler *cc, struct kt_node *body, kt_vars *locals, u32 nr_params)
{
	size_t kept = 0;

	do {
		kt_vec_for_each(locals, local)
			(*local)->read = false;
		mark_reads(body, true);
	} while (sweep(cc, body, true));
	for (size_t i = 0; i < locals->len; i++) {
		if (i >= nr_params && !locals->items[i]->read)
			continue;
		locals->items[i]->index = kept;
		locals->items[kept++] = locals->items[i];
	}
	locals->len = kept;
}
