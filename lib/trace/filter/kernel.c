/*
 * Writes a tree in the kernel's syntax. Each function gives false if that cannot be. Negations are
 * pushed down to the tests, so that leaving one out of an && can only let more records through.
 */
#include <ctype.h>

#include "trace/filter/expr.h"
#include "trace/filter/filter.h"

/* The kernel's limits on a string operand, and on a write to a filter file. */
#define MAX_STRING 255
#define MAX_FILTER 4000

typedef struct kt_expr_node node_t;

struct writer {
	struct kt_buf *out;
	enum kt_expr_fit fit;
	const struct kt_filter_binding *binding; /* these two are NULL for a built tree */
	const struct kt_event *event;
};

/* How a test stands in the whole. */
struct role {
	bool negated;
	enum kt_expr_op parent; /* AND or OR, if it is an operand of either */
};

struct range {
	kt_number min, max;
};

/* FIELD OP NUMBER, which the kernel takes only for a number in the field's range. */
struct term {
	enum kt_expr_op op;
	kt_number n;
};

static const struct {
	const char *text;
	enum kt_expr_op mirror; /* with its sides exchanged */
	enum kt_expr_op opposite;
} operators[] = {
	[KT_EXPR_OR] = { "||", .opposite = KT_EXPR_AND },
	[KT_EXPR_AND] = { "&&", .opposite = KT_EXPR_OR },
	[KT_EXPR_EQ] = { "==", KT_EXPR_EQ, KT_EXPR_NE },
	[KT_EXPR_NE] = { "!=", KT_EXPR_NE, KT_EXPR_EQ },
	[KT_EXPR_LT] = { "<", KT_EXPR_GT, KT_EXPR_GE },
	[KT_EXPR_LE] = { "<=", KT_EXPR_GE, KT_EXPR_GT },
	[KT_EXPR_GT] = { ">", KT_EXPR_LT, KT_EXPR_LE },
	[KT_EXPR_GE] = { ">=", KT_EXPR_LE, KT_EXPR_LT },
	[KT_EXPR_GLOB] = { "~" },
	[KT_EXPR_BIT_AND] = { "&", KT_EXPR_BIT_AND },
};

static const char *kernel_name(const struct kt_field *field)
{
	if (field->place != KT_PLACE_READER)
		return field->name;
	if (kt_streq(field->name, "COMM") || kt_ends_with(field->name, "comm"))
		return "COMM";
	return strcasestr(field->name, "cpu") ? "CPU" : NULL;
}

/* Its field is NULL unless @node is one that the kernel can name. */
static struct kt_ref plain_field(const struct writer *w, const node_t *node)
{
	struct kt_ref ref = { node->field };

	if (w->binding && node->op == KT_EXPR_FIELD && node->item < 0)
		ref = w->binding->refs[node->name];
	return ref.field && kernel_name(ref.field) ? ref : (struct kt_ref){ 0 };
}

static struct range range_of(u32 size, bool is_signed)
{
	kt_number limit = (kt_number)1 << (8 * kt_min(size, 8) - is_signed);

	return (struct range){ is_signed ? -limit : 0, limit - 1 };
}

static bool holds(struct range range, kt_number n)
{
	return n >= range.min && n <= range.max;
}

/* The number in @range that has the same low bits. */
static kt_number wrap_into(struct range range, kt_number n)
{
	return ((n - range.min) & (range.max - range.min)) + range.min;
}

/*
 * A value that is all of its field, but with the other sign, has the halves of the field's range
 * in the other order.
 */
static size_t across_halves(struct range held, struct range seen, struct term *terms,
			    enum kt_expr_op *joint)
{
	bool less = terms->op == KT_EXPR_LT || terms->op == KT_EXPR_LE;
	bool in_low_half = held.min ? terms->n <= held.max : terms->n < 0;

	terms[0].n = wrap_into(held, terms->n);
	terms[1] = (struct term){ less ? KT_EXPR_GT : KT_EXPR_LE, held.min ? -1 : seen.max };
	*joint = less == in_low_half ? KT_EXPR_AND : KT_EXPR_OR;
	return terms->op == KT_EXPR_EQ || terms->op == KT_EXPR_NE ? 1 : 2;
}

/*
 * A value that is the low part of its field, as an int is of its register, equals the field while
 * that stays within the value's range. Beyond it the kernel cannot tell, so all of those pass.
 */
static size_t or_beyond(struct range held, struct range seen, struct term *terms)
{
	enum kt_expr_op op = terms->op;
	bool passes_high = op == KT_EXPR_GT || op == KT_EXPR_GE || op == KT_EXPR_NE;
	bool passes_low = op == KT_EXPR_LT || op == KT_EXPR_LE || op == KT_EXPR_NE;
	size_t count = holds(held, terms->n);

	if (!count && passes_high) /* all that an unsigned field holds is above a negative number */
		return 0;
	if (!passes_high)
		terms[count++] = (struct term){ KT_EXPR_GT, seen.max };
	if (!passes_low && held.min < seen.min)
		terms[count++] = (struct term){ KT_EXPR_LT, seen.min };
	return count;
}

/* Turns terms[0], a test of @value, into up to three of its @field; none if there is no way. */
static size_t field_terms(const struct writer *w, const node_t *value, const struct kt_field *field,
			  struct term *terms, enum kt_expr_op *joint)
{
	struct range held = range_of(field->size, field->is_signed);
	struct range seen = value->size ? range_of(value->size, value->is_signed) : held;

	if (holds(seen, held.min) && holds(seen, held.max))
		return holds(held, terms->n);
	if (!holds(seen, terms->n) || value->size > field->size)
		return 0;
	if (terms->op == KT_EXPR_BIT_AND) {
		terms->n = wrap_into(held, wrap_into(range_of(value->size, false), terms->n));
		return 1;
	}
	if (value->size == field->size)
		return across_halves(held, seen, terms, joint);
	return w->fit == KT_EXPR_LOOSE ? or_beyond(held, seen, terms) : 0;
}

static bool needs_parentheses(struct role role, enum kt_expr_op joint)
{
	return role.parent == operators[joint].opposite;
}

static bool put_number_test(const struct writer *w, const node_t *left, struct term test,
			    struct role role)
{
	const struct kt_field *field = plain_field(w, left).field;
	bool is_mask = test.op == KT_EXPR_BIT_AND, wrapped;
	enum kt_expr_op joint = KT_EXPR_OR;
	struct term terms[3] = { test };
	size_t count;

	/* It takes no & on the CPU, nor any number for a char * or a function's ip. */
	if (!field || field->type != KT_TYPE_INT || !field->size ||
	    (is_mask && field->place == KT_PLACE_READER) || kt_field_is_string_pointer(field) ||
	    (w->event && kt_event_is(w->event, "ftrace", "function")))
		return false;
	if (role.negated && !is_mask)
		terms->op = operators[test.op].opposite;
	count = field_terms(w, left, field, terms, &joint);
	wrapped = is_mask ? role.negated : count > 1 && needs_parentheses(role, joint);
	kt_buf_puts(w->out, !wrapped ? "" : is_mask ? "!(" : "(");
	for (const struct term *term = terms; term < terms + count; term++) {
		if (term > terms)
			kt_buf_printf(w->out, " %s ", operators[joint].text);
		kt_buf_printf(w->out, "%s %s %s%" PRIu64, kernel_name(field),
			      operators[term->op].text, term->n < 0 ? "-" : "",
			      (u64)(term->n < 0 ? -term->n : term->n));
	}
	kt_buf_puts(w->out, wrapped ? ")" : "");
	return count;
}

static bool put_string_test(const struct writer *w, const node_t *left, enum kt_expr_op op,
			    const char *text, struct role role)
{
	struct kt_ref ref = plain_field(w, left);
	char quote = strchr(text, '"') ? '\'' : '"';
	bool is_pointer, wrapped;
	u64 number;

	if (!ref.field)
		return false;
	if (ref.words && op != KT_EXPR_GLOB)
		return kt_words_parse(ref.words, text, strlen(text), &number) &&
		       put_number_test(w, left, (struct term){ op, number }, role);
	is_pointer = w->event && kt_field_is_string_pointer(ref.field);
	if ((ref.field->type != KT_TYPE_STRING && !is_pointer) || strlen(text) > MAX_STRING ||
	    strchr(text, quote) || ref.field->place == KT_PLACE_TAIL)
		return false;
	/* To the kernel, a leading ! negates a glob and a leading digit makes it literal. */
	if (op == KT_EXPR_GLOB && (*text == '!' || isdigit((u8)*text)))
		return false;
	for (const char *c = text; *c; c++)
		if (iscntrl((u8)*c))
			return false;
	/* A pointer that the kernel cannot follow fails both == and !=. */
	wrapped = role.negated && (op == KT_EXPR_GLOB || is_pointer);
	kt_buf_printf(w->out, "%s%s%s %s %c%s%c%s", wrapped ? "!(" : "", kernel_name(ref.field),
		      is_pointer && kt_streq(w->event->system, "syscalls") ? ".ustring" : "",
		      operators[role.negated && !wrapped ? operators[op].opposite : op].text, quote,
		      text, quote, wrapped ? ")" : "");
	return true;
}

static bool put_test(const struct writer *w, const node_t *node, struct role role);

static bool put_comparison(const struct writer *w, const node_t *node, struct role role)
{
	const node_t *left = node->left, *right = node->right;
	bool is_equality = node->op == KT_EXPR_EQ || node->op == KT_EXPR_NE;

	if (w->binding && kt_expr_is_word(w->binding, node))
		return put_string_test(w, left, node->op, node->text, role);
	if (right->op == KT_EXPR_STRING)
		return put_string_test(w, left, node->op, right->text, role);
	if (left->op == KT_EXPR_NUMBER)
		return put_number_test(
			w, right,
			(struct term){ operators[node->op].mirror, kt_expr_constant(left) }, role);
	if (right->op != KT_EXPR_NUMBER)
		return false;
	if (is_equality && left->op == KT_EXPR_BIT_AND && !right->magnitude) {
		role.negated ^= node->op == KT_EXPR_EQ;
		return put_test(w, left, role);
	}
	return put_number_test(w, left, (struct term){ node->op, kt_expr_constant(right) }, role);
}

static bool put_logical(const struct writer *w, const node_t *node, struct role role)
{
	enum kt_expr_op joint = role.negated ? operators[node->op].opposite : node->op;
	bool may_drop = joint == KT_EXPR_AND && w->fit == KT_EXPR_LOOSE;
	bool wrapped = needs_parentheses(role, joint);
	const node_t *sides[] = { node->left, node->right };
	size_t written = 0;

	if (!node->left || !node->right)
		return may_drop && put_test(w, node->left ?: node->right, role);
	kt_buf_puts(w->out, wrapped ? "(" : "");
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		size_t start = w->out->len;

		if (written)
			kt_buf_printf(w->out, " %s ", operators[joint].text);
		if (put_test(w, sides[i], (struct role){ role.negated, joint }))
			written++;
		else if (may_drop)
			w->out->len = start;
		else
			return false;
	}
	kt_buf_puts(w->out, wrapped ? ")" : "");
	return written;
}

static bool put_test(const struct writer *w, const node_t *node, struct role role)
{
	switch (node->op) {
	case KT_EXPR_FIELD:
	case KT_EXPR_VALUE:
		return put_number_test(w, node, (struct term){ KT_EXPR_NE, 0 }, role);
	case KT_EXPR_NOT:
		return put_test(w, node->left, (struct role){ !role.negated, role.parent });
	case KT_EXPR_AND:
	case KT_EXPR_OR:
		return put_logical(w, node, role);
	default:
		return node->op < ARRAY_SIZE(operators) && operators[node->op].text &&
		       put_comparison(w, node, role);
	}
}

static bool put_filter(const struct writer *w, const node_t *root)
{
	size_t start = w->out->len;

	if (root && put_test(w, root, (struct role){ 0 }) && w->out->len - start <= MAX_FILTER)
		return true;
	w->out->len = start;
	return false;
}

const char *kt_expr_to_kernel(struct kt_arena *arena, const node_t *root, enum kt_expr_fit fit)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	if (!put_filter(&(struct writer){ &out, fit }, root) || out.failed)
		return NULL;
	return kt_arena_dup(arena, out.data, out.len);
}

int kt_filter_to_kernel(const struct kt_event *event, const char *expression, struct kt_buf *out,
			struct kt_err *err)
{
	struct kt_filter_expr expr KT_CLEANUP(kt_expr_fini) = { 0 };
	const struct kt_expr_name *missing;
	struct kt_filter_binding *binding = NULL;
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
	if (put_filter(&(struct writer){ out, KT_EXPR_EXACT, binding, event }, expr.root))
		return out->failed ? kt_nomem(err) : 1;
	return kt_expr_bind(&expr, event, false, &binding, err);
}
