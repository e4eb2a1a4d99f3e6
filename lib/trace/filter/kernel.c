/* Translates an expression to the kernel's syntax. Each function gives false if that cannot be. */
#include <ctype.h>

#include "trace/filter/expr.h"
#include "trace/filter/filter.h"

/* The kernel's limits on a string operand, and on a write to a filter file. */
#define MAX_STRING 255
#define MAX_FILTER 4000

typedef struct kt_expr_node node_t;

struct writer {
	const struct kt_filter_binding *binding;
	const struct kt_event *event;
	struct kt_buf *out;
};

static const struct {
	const char *text;
	enum kt_expr_op mirror; /* with its sides exchanged */
} operators[] = {
	[KT_EXPR_EQ] = { "==", KT_EXPR_EQ },
	[KT_EXPR_NE] = { "!=", KT_EXPR_NE },
	[KT_EXPR_LT] = { "<", KT_EXPR_GT },
	[KT_EXPR_LE] = { "<=", KT_EXPR_GE },
	[KT_EXPR_GT] = { ">", KT_EXPR_LT },
	[KT_EXPR_GE] = { ">=", KT_EXPR_LE },
	[KT_EXPR_GLOB] = { "~" },
	[KT_EXPR_BIT_AND] = { "&", KT_EXPR_BIT_AND },
};

static const char *kernel_name(const struct kt_field *field)
{
	if (field->place != KT_PLACE_READER)
		return field->name;
	if (strcasestr(field->name, "comm") && field->type == KT_TYPE_STRING)
		return "COMM";
	return strcasestr(field->name, "cpu") ? "CPU" : NULL;
}

static const struct kt_ref *plain_field(const struct writer *w, const node_t *node)
{
	const struct kt_ref *ref;

	if (node->op != KT_EXPR_FIELD || node->item >= 0)
		return NULL;
	ref = &w->binding->refs[node->name];
	return ref->field && kernel_name(ref->field) ? ref : NULL;
}

/* The kernel casts a constant to the field's type, which would change one that does not fit. */
static bool fits(const struct kt_field *field, kt_number n)
{
	kt_number limit = (kt_number)1 << (8 * kt_min(field->size, 8) - field->is_signed);

	return n < limit && n >= (field->is_signed ? -limit : 0);
}

static bool put_number_test(const struct writer *w, const node_t *left, enum kt_expr_op op,
			    kt_number n)
{
	const struct kt_ref *ref = plain_field(w, left);

	if (!ref || ref->field->type != KT_TYPE_INT || !ref->field->size || !fits(ref->field, n))
		return false;
	/* It takes no & on the CPU, nor any number for a char * or a function's ip. */
	if ((op == KT_EXPR_BIT_AND && ref->field->place == KT_PLACE_READER) ||
	    kt_field_is_string_pointer(ref->field) || kt_event_is(w->event, "ftrace", "function"))
		return false;
	kt_buf_printf(w->out, "%s %s %s%" PRIu64, kernel_name(ref->field), operators[op].text,
		      n < 0 ? "-" : "", (u64)(n < 0 ? -n : n));
	return true;
}

static bool put_string_test(const struct writer *w, const node_t *left, enum kt_expr_op op,
			    const char *text)
{
	const struct kt_ref *ref = plain_field(w, left);
	char quote = strchr(text, '"') ? '\'' : '"';
	bool is_pointer;
	u64 number;

	if (!ref)
		return false;
	if (ref->words && op != KT_EXPR_GLOB)
		return kt_words_parse(ref->words, text, strlen(text), &number) &&
		       put_number_test(w, left, op, number);
	is_pointer = kt_field_is_string_pointer(ref->field);
	if ((ref->field->type != KT_TYPE_STRING && !is_pointer) || strlen(text) > MAX_STRING ||
	    strchr(text, quote) || ref->field->place == KT_PLACE_TAIL)
		return false;
	/* To the kernel, a leading ! negates a glob and a leading digit makes it literal. */
	if (op == KT_EXPR_GLOB && (*text == '!' || isdigit((u8)*text)))
		return false;
	for (const char *c = text; *c; c++)
		if (iscntrl((u8)*c))
			return false;
	kt_buf_printf(w->out, "%s%s %s %c%s%c", kernel_name(ref->field),
		      is_pointer && kt_streq(w->event->system, "syscalls") ? ".ustring" : "",
		      operators[op].text, quote, text, quote);
	return true;
}

static bool put_test(const struct writer *w, const node_t *node);

static bool put_group(const struct writer *w, const char *prefix, const node_t *node)
{
	kt_buf_printf(w->out, "%s(", prefix);
	if (!put_test(w, node))
		return false;
	kt_buf_putc(w->out, ')');
	return true;
}

static bool put_comparison(const struct writer *w, const node_t *node)
{
	const node_t *left = node->left, *right = node->right;
	bool is_equality = node->op == KT_EXPR_EQ || node->op == KT_EXPR_NE;

	if (kt_expr_is_word(w->binding, node))
		return put_string_test(w, left, node->op, node->text);
	if (right->op == KT_EXPR_STRING)
		return put_string_test(w, left, node->op, right->text);
	if (left->op == KT_EXPR_NUMBER)
		return put_number_test(w, right, operators[node->op].mirror,
				       kt_expr_constant(left));
	if (right->op != KT_EXPR_NUMBER)
		return false;
	if (is_equality && left->op == KT_EXPR_BIT_AND && !right->magnitude)
		return put_group(w, node->op == KT_EXPR_EQ ? "!" : "", left);
	return put_number_test(w, left, node->op, kt_expr_constant(right));
}

static bool put_operand(const struct writer *w, const node_t *node, enum kt_expr_op parent)
{
	if ((node->op == KT_EXPR_AND || node->op == KT_EXPR_OR) && node->op != parent)
		return put_group(w, "", node);
	return put_test(w, node);
}

static bool put_test(const struct writer *w, const node_t *node)
{
	switch (node->op) {
	case KT_EXPR_FIELD:
		return put_number_test(w, node, KT_EXPR_NE, 0);
	case KT_EXPR_NOT:
		return put_group(w, "!", node->left);
	case KT_EXPR_AND:
	case KT_EXPR_OR:
		if (!put_operand(w, node->left, node->op))
			return false;
		kt_buf_puts(w->out, node->op == KT_EXPR_AND ? " && " : " || ");
		return put_operand(w, node->right, node->op);
	default:
		return node->op < ARRAY_SIZE(operators) && operators[node->op].text &&
		       put_comparison(w, node);
	}
}

int kt_filter_to_kernel(const struct kt_event *event, const char *expression, struct kt_buf *out,
			struct kt_err *err)
{
	struct kt_filter_expr expr KT_CLEANUP(kt_expr_fini) = { 0 };
	const struct kt_expr_name *missing;
	struct kt_filter_binding *binding = NULL;
	size_t start = out->len;
	int rc = kt_expr_parse(&expr, expression, 0, err);

	rc = rc ?: kt_expr_bind(&expr, event, true, &binding, err);
	if (rc)
		return rc;
	missing = kt_expr_missing(&expr);
	if (missing) {
		kt_event_no_field(event, missing->text, err);
		kt_err_caret(err, expression, missing->at, strlen(missing->text));
		return -ENOENT;
	}
	if (put_test(&(struct writer){ binding, event, out }, expr.root) &&
	    out->len - start <= MAX_FILTER)
		return out->failed ? kt_nomem(err) : 1;
	out->len = start;
	return kt_expr_bind(&expr, event, false, &binding, err);
}
