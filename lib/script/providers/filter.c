/*
 * Turns a handler's leading condition into a kernel filter. The handler still tests it, so a filter
 * may let more through, and NULL stands for one that lets everything through.
 */
#include "script/providers/hook.h"

#define MAX_FILTER 1024

struct builder {
	struct kt_compiler *cc;
	struct kt_hook *hook;
};

struct operand {
	const char *field;
	struct kt_kernel_value value;
};

static const struct {
	enum kt_op op, negated, swapped;
	const char *text;
} comparisons[] = {
	{ KT_OP_EQ, KT_OP_NE, KT_OP_EQ, "==" }, { KT_OP_NE, KT_OP_EQ, KT_OP_NE, "!=" },
	{ KT_OP_LT, KT_OP_GE, KT_OP_GT, "<" },	{ KT_OP_LE, KT_OP_GT, KT_OP_GE, "<=" },
	{ KT_OP_GT, KT_OP_LE, KT_OP_LT, ">" },	{ KT_OP_GE, KT_OP_LT, KT_OP_LE, ">=" },
};

static int comparison(int op)
{
	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++)
		if ((int)comparisons[i].op == op)
			return (int)i;
	return -1;
}

static bool find_operand(const struct builder *b, const struct kt_node *node, struct operand *out)
{
	const struct kt_reading *reading;

	*out = (struct operand){ .value = { .size = 4, .is_signed = true } };
	if (node->kind != KT_N_CALL || !node->builtin)
		return false;
	if (kt_node_is_value(node)) {
		reading = b->hook->readings.items[((const struct kt_path *)node->data)->id];
		if (!reading->saved &&
		    kt_site_kernel_value(b->cc, b->hook->site, node, &out->value))
			out->field = reading->field.name;
	} else if (kt_builtin_is(node->builtin, "tid")) {
		out->field = "common_pid";
	} else if (kt_builtin_is(node->builtin, "cpu")) {
		out->field = "CPU";
	} else if (kt_builtin_is(node->builtin, "execname")) {
		out->field = "COMM";
		out->value.is_string = true;
	}
	return out->field;
}

/* Only text that needs no quoting, and that escaping for the VM leaves as it is. */
static const char *compare_text(const struct builder *b, const struct operand *left, enum kt_op op,
				const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_./:+-";
	size_t len = strlen(text);

	if (!len || len > 200 || strspn(text, plain) != len ||
	    (op != KT_OP_EQ && (op != KT_OP_NE || left->value.may_fault)))
		return NULL;
	return kt_cc_printf(b->cc, "%s %s \"%s\"", left->field, op == KT_OP_EQ ? "==" : "!=", text);
}

static bool holds_for_zero(enum kt_op op, s64 n)
{
	return (n == 0 && (op == KT_OP_EQ || op == KT_OP_LE || op == KT_OP_GE)) ||
	       (n > 0 && (op == KT_OP_NE || op == KT_OP_LT || op == KT_OP_LE)) ||
	       (n < 0 && (op == KT_OP_NE || op == KT_OP_GT || op == KT_OP_GE));
}

static const char *compare_number(const struct builder *b, const struct operand *left,
				  enum kt_op op, s64 n)
{
	const struct kt_kernel_value *value = &left->value;
	struct kt_reading width = { .bits = value->size * 8, .is_signed = value->is_signed };
	const char *text = comparisons[comparison(op)].text;

	/* The kernel cuts the constant to the field's width; the VM compares as signed. */
	if (kt_reading_cut(&width, (u64)n) != n || (value->may_fault && holds_for_zero(op, n)))
		return NULL;
	if (value->is_signed)
		return kt_cc_printf(b->cc, "%s %s %" PRId64, left->field, text, n);
	if (value->size < 8 || op == KT_OP_EQ || op == KT_OP_NE)
		return kt_cc_printf(b->cc, "%s %s %" PRIu64, left->field, text, (u64)n);
	if (n >= 0 && (op == KT_OP_GT || op == KT_OP_GE))
		return kt_cc_printf(b->cc, "%s %s %" PRId64, left->field, text, n);
	return NULL;
}

static const char *compare(const struct builder *b, const struct kt_node *node, bool negate)
{
	const struct kt_node *left = kt_kid(node, 0), *right = kt_kid(node, 1);
	enum kt_op op = node->op;
	struct operand operand;

	if (left->kind == KT_N_NUMBER || left->kind == KT_N_STRING) {
		left = right;
		right = kt_kid(node, 0);
		op = comparisons[comparison(op)].swapped;
	}
	if (negate)
		op = comparisons[comparison(op)].negated;
	if (!find_operand(b, left, &operand))
		return NULL;
	if (right->kind == KT_N_STRING && operand.value.is_string)
		return compare_text(b, &operand, op, right->text);
	if (right->kind == KT_N_NUMBER && !operand.value.is_string)
		return compare_number(b, &operand, op, right->number);
	return NULL;
}

static const char *test_bits(const struct builder *b, const struct kt_node *node)
{
	const struct kt_node *mask = kt_kid(node, 1);
	struct operand operand;

	if (mask->kind != KT_N_NUMBER || mask->number <= 0 || mask->number > INT32_MAX ||
	    !kt_node_is_value(kt_kid(node, 0)) || !find_operand(b, kt_kid(node, 0), &operand) ||
	    operand.value.size < 4)
		return NULL;
	return kt_cc_printf(b->cc, "%s & %" PRId64, operand.field, mask->number);
}

static const char *both(const struct builder *b, const char *one, const char *other)
{
	return one && other ? kt_cc_printf(b->cc, "(%s) && (%s)", one, other) : one ?: other;
}

static const char *condition(const struct builder *b, const struct kt_node *node, bool negate)
{
	struct operand operand;
	const char *one, *other;

	if (node->kind == KT_N_UNARY && node->op == KT_OP_NOT)
		return condition(b, kt_kid(node, 0), !negate);
	if (find_operand(b, node, &operand))
		return compare_number(b, &operand, negate ? KT_OP_EQ : KT_OP_NE, 0);
	if (node->kind != KT_N_BINARY)
		return NULL;
	if (comparison(node->op) >= 0)
		return compare(b, node, negate);
	if (node->op == KT_OP_BIT_AND)
		return negate ? NULL : test_bits(b, node);
	if (node->op != KT_OP_AND && node->op != KT_OP_OR)
		return NULL;
	one = condition(b, kt_kid(node, 0), negate);
	other = condition(b, kt_kid(node, 1), negate);
	if ((node->op == KT_OP_AND) != negate)
		return both(b, one, other);
	return one && other ? kt_cc_printf(b->cc, "(%s) || (%s)", one, other) : NULL;
}

static void flatten(struct kt_compiler *cc, struct kt_node *node, kt_nodes *statements)
{
	if (node && node->kind == KT_N_BLOCK) {
		kt_vec_for_each(&node->kids, kid)
			flatten(cc, *kid, statements);
	} else if (node) {
		kt_list_push(cc, statements, node);
	}
}

static bool only_sets_local(const struct kt_node *node)
{
	return node->kind == KT_N_ASSIGN && kt_kid(node, 0)->kind == KT_N_VAR &&
	       !kt_kid(node, 0)->var->global && !kt_node_has_effects(kt_kid(node, 1));
}

static const char *block_filter(const struct builder *b, struct kt_node *block)
{
	kt_nodes statements = { 0 };
	const char *filter = NULL;

	flatten(b->cc, block, &statements);
	for (size_t i = 0; i < statements.len; i++) {
		struct kt_node *node = statements.items[i], *test;
		kt_nodes then = { 0 }, otherwise = { 0 };

		if (only_sets_local(node))
			continue;
		if (node->kind != KT_N_IF || kt_node_has_effects(kt_kid(node, 0)))
			break;
		test = kt_node_clone(b->cc, kt_kid(node, 0));
		kt_fold(b->cc, test, true);
		flatten(b->cc, kt_kid(node, 1), &then);
		flatten(b->cc, kt_kid(node, 2), &otherwise);
		if (otherwise.len)
			break;
		if (then.len && then.items[0]->kind == KT_N_NEXT)
			filter = both(b, filter, condition(b, test, true));
		else if (i + 1 == statements.len)
			filter = both(b, both(b, filter, condition(b, test, false)),
				      block_filter(b, kt_kid(node, 1)));
		else
			break;
		if (filter && strlen(filter) > MAX_FILTER)
			return NULL;
	}
	return filter;
}

const char *kt_hook_filter(struct kt_compiler *cc, struct kt_hook *hook)
{
	return hook->location ?
		       block_filter(&(struct builder){ cc, hook }, hook->site->handler->body) :
		       NULL;
}
