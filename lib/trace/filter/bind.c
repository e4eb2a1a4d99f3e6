/* Binds an expression's names to one event's fields, and checks their types. */
#include "trace/filter/expr.h"
#include "trace/text/text.h"

typedef struct kt_expr_node node_t;

/* What a value can be used as. */
#define NUMERIC 1U
#define TEXTUAL 2U

struct checker {
	struct kt_filter_binding *binding;
	bool for_kernel;
	u64 used; /* a bit for each name */
	struct kt_err *err;
};

bool kt_field_is_string_pointer(const struct kt_field *field)
{
	return field->type == KT_TYPE_INT && kt_ends_with(field->c_type, "char *");
}

static unsigned int uses_of(const struct kt_filter_binding *binding, const node_t *node)
{
	const struct kt_ref *ref;

	if (node->op != KT_EXPR_FIELD)
		return node->op == KT_EXPR_STRING ? TEXTUAL : NUMERIC;
	ref = &binding->refs[node->name];
	if (!ref->field || ref->field->type == KT_TYPE_NONE)
		return NUMERIC | TEXTUAL;
	if (node->item >= 0 || ref->field->type == KT_TYPE_ARRAY)
		return node->item >= 0 && ref->field->type == KT_TYPE_ARRAY ? NUMERIC : 0;
	if (ref->words || ref->is_symbol)
		return NUMERIC | TEXTUAL;
	return ref->field->type == KT_TYPE_STRING ? TEXTUAL : NUMERIC;
}

static bool is_known(const struct kt_filter_binding *binding, const node_t *node)
{
	if (node->op == KT_EXPR_FIELD)
		return binding->refs[node->name].field && !binding->refs[node->name].is_guess;
	return (!node->left || is_known(binding, node->left)) &&
	       (!node->right || is_known(binding, node->right));
}

/* Whether `field == ENOENT` means the field's own word, and not the number 2. */
static bool has_error_word(const struct kt_filter_binding *binding, const node_t *node)
{
	const struct kt_ref *ref = &binding->refs[node->left->name];
	u64 number;

	if (node->right->op != KT_EXPR_NUMBER || !node->right->text)
		return false;
	if (ref->words)
		return kt_words_parse(ref->words, node->text, node->text_len, &number);
	return !node->right->negative;
}

bool kt_expr_is_word(const struct kt_filter_binding *binding, const node_t *node)
{
	unsigned int uses = node->text ? uses_of(binding, node->left) : 0;

	if (!(uses & TEXTUAL))
		return false;
	return !is_known(binding, node->right) || has_error_word(binding, node) ||
	       (uses == TEXTUAL && node->right->op != KT_EXPR_FIELD);
}

static int mismatch(struct checker *ck, const node_t *node, unsigned int wanted)
{
	const char *source = ck->binding->expr->source, *what;
	unsigned int uses = uses_of(ck->binding, node);

	if (!uses)
		what = node->item < 0 ? "is an array; pick an item, as in args[0]" :
					"is not an item of an array";
	else if (wanted & NUMERIC)
		what = "is a string, where a number is needed; strings take ==, !=, ~, =~ and !~";
	else if (node->op == KT_EXPR_FIELD &&
		 kt_field_is_string_pointer(ck->binding->refs[node->name].field))
		what = "is only an address here: the trace does not hold the string";
	else
		what = "is a number, where a string is needed";
	kt_err_set(ck->err, true, "bad filter: %.*s %s", (int)kt_min(node->len, 80),
		   source + node->at, what);
	kt_err_caret(ck->err, source, node->at, node->len);
	return -EINVAL;
}

static int check(struct checker *ck, const node_t *node, unsigned int wanted);

static int check_word(struct checker *ck, const node_t *field, const node_t *at, const char *word)
{
	const struct kt_ref *ref = &ck->binding->refs[field->name];
	u64 number;

	if (field->op != KT_EXPR_FIELD || !ref->words ||
	    kt_words_parse(ref->words, word, strlen(word), &number))
		return check(ck, field, TEXTUAL);
	kt_err_set(ck->err, true, "bad filter: '%.80s' is not a value of %s; try a number", word,
		   ref->field->name);
	kt_err_caret(ck->err, ck->binding->expr->source, at->at, at->len);
	return -EINVAL;
}

static int check_equality(struct checker *ck, const node_t *node)
{
	const node_t *left = node->left, *right = node->right;
	unsigned int common = uses_of(ck->binding, left) & uses_of(ck->binding, right);

	if (kt_expr_is_word(ck->binding, node))
		return check_word(ck, left, right, node->text);
	if (right->op == KT_EXPR_STRING && left->op == KT_EXPR_FIELD)
		return check_word(ck, left, right, right->text);
	if (!common)
		common = uses_of(ck->binding, left) ?: NUMERIC;
	common = common & NUMERIC ? NUMERIC : TEXTUAL;
	return check(ck, left, common) ?: check(ck, right, common);
}

static int check_field(struct checker *ck, const node_t *node, unsigned int wanted)
{
	const struct kt_ref *ref = &ck->binding->refs[node->name];

	ck->used |= UINT64_C(1) << node->name;
	/* Text that had a number on its first line may have a word on another. */
	if (ck->binding->is_text && wanted == TEXTUAL && !ref->field->is_common)
		return 0;
	if (ck->for_kernel && ref->field && kt_field_is_string_pointer(ref->field))
		return 0;
	return uses_of(ck->binding, node) & wanted ? 0 : mismatch(ck, node, wanted);
}

static int check(struct checker *ck, const node_t *node, unsigned int wanted)
{
	if (node->op == KT_EXPR_FIELD)
		return check_field(ck, node, wanted);
	if (!(uses_of(ck->binding, node) & wanted))
		return mismatch(ck, node, wanted);
	switch (node->op) {
	case KT_EXPR_NUMBER:
	case KT_EXPR_STRING:
		return 0;
	case KT_EXPR_EQ:
	case KT_EXPR_NE:
		return check_equality(ck, node);
	case KT_EXPR_GLOB:
	case KT_EXPR_REGEX:
	case KT_EXPR_NOT_REGEX:
		return check(ck, node->left, TEXTUAL);
	default:
		return check(ck, node->left, NUMERIC) ?:
			       node->right	      ? check(ck, node->right, NUMERIC) :
							0;
	}
}

static bool has_first_field(const struct kt_filter_binding *binding, const node_t *node)
{
	while (node->left && node->op != KT_EXPR_AND && node->op != KT_EXPR_OR)
		node = node->left;
	return node->op != KT_EXPR_FIELD || binding->refs[node->name].field;
}

/* Whether the fields that the event has can give @node the truth value @truth. */
static bool can_be(const struct kt_filter_binding *binding, const node_t *node, bool truth)
{
	if (node->op == KT_EXPR_NOT)
		return can_be(binding, node->left, !truth);
	if (node->op != KT_EXPR_AND && node->op != KT_EXPR_OR)
		return has_first_field(binding, node);
	if ((node->op == KT_EXPR_AND) == truth)
		return can_be(binding, node->left, truth) && can_be(binding, node->right, truth);
	return can_be(binding, node->left, truth) || can_be(binding, node->right, truth);
}

int kt_expr_bind(struct kt_filter_expr *expr, const struct kt_event *event, bool for_kernel,
		 struct kt_filter_binding **result, struct kt_err *err)
{
	struct kt_filter_binding *binding = kt_arena_alloc(
		&expr->arena, sizeof(*binding) + expr->names.len * sizeof(struct kt_ref));
	struct checker ck = { binding, for_kernel, 0, err };
	int rc;

	if (!binding)
		return kt_nomem(err);
	binding->expr = expr;
	binding->is_text = kt_event_is_text(event);
	for (size_t i = 0; i < expr->names.len; i++) {
		struct kt_ref *ref = &binding->refs[i];

		if (kt_ref_bind(ref, event, expr->names.items[i].text, &expr->arena))
			return kt_nomem(err);
		ref->is_symbol |= ref->field && expr->names.items[i].as_function;
	}
	*result = binding;
	rc = check(&ck, expr->root, NUMERIC);
	binding->possible = can_be(binding, expr->root, true);
	for (size_t i = 0; i < expr->names.len; i++) {
		const struct kt_ref *ref = &binding->refs[i];

		expr->names.items[i].needed |= ck.used >> i & 1;
		/* A word in text input counts as found only once it has been of use. */
		expr->names.items[i].found |= !rc && ref->field && ref->field->type != KT_TYPE_NONE;
	}
	return rc;
}

const struct kt_expr_name *kt_expr_missing(const struct kt_filter_expr *expr)
{
	kt_vec_for_each(&expr->names, name)
		if (name->needed && !name->found)
			return name;
	return NULL;
}
