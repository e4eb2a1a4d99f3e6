/* Evaluates a bound expression on a record. Each function gives false for a missing value. */
#include <stdio.h>

#include "base/match.h"
#include "trace/filter/expr.h"

typedef struct kt_expr_node node_t;

struct scope {
	const struct kt_filter_binding *binding;
	const struct kt_record *rec;
	bool *out_of_memory;
};

struct string {
	struct kt_value value;
	char scratch[KT_WORD_MAX];
};

static bool number_of(const struct scope *scope, const node_t *node, kt_number *result);

/* Text input shows its fields and their types only as it is read. */
static void note_use(const struct scope *scope, const node_t *field, const struct kt_value *misfit)
{
	struct kt_expr_name *name = &scope->binding->expr->names.items[field->name];

	if (!scope->binding->is_text || name->found)
		return;
	if (!misfit)
		name->found = true;
	else if (!name->word[0] && misfit->bytes)
		snprintf(name->word, sizeof(name->word), "%.*s", (int)misfit->len, misfit->bytes);
}

static bool field_number(const struct scope *scope, const node_t *node, kt_number *result)
{
	const struct kt_ref *ref = &scope->binding->refs[node->name];
	const struct kt_field *field = ref->field;
	struct kt_value value;
	bool known;

	if (!field)
		return false;
	if (likely(field->place == KT_PLACE_FIXED && field->type == KT_TYPE_INT)) {
		u64 raw = kt_field_int(field, scope->rec);

		*result = field->is_signed ? (kt_number)(s64)raw : (kt_number)raw;
		return field->offset + field->size <= scope->rec->size;
	}
	if (!kt_field_value(field, scope->rec, &value))
		return false;
	known = node->item < 0 ? value.type == KT_TYPE_INT :
				 kt_ref_item(ref, &value, (size_t)node->item, result);
	if (known && node->item < 0)
		*result = kt_ref_number(ref, scope->rec, &value);
	note_use(scope, node, known ? NULL : &value);
	return known;
}

static bool value_number(const struct scope *scope, const node_t *node, kt_number *result)
{
	unsigned int spare = 64 - 8U * node->size;
	struct kt_value value;

	if (!kt_field_value(node->field, scope->rec, &value) || value.type != KT_TYPE_INT)
		return false;
	value.number <<= spare;
	*result = node->is_signed ? (kt_number)((s64)value.number >> spare) : value.number >> spare;
	return true;
}

static bool string_of(const struct scope *scope, const node_t *node, struct string *string)
{
	struct kt_value *value = &string->value;
	const struct kt_ref *ref;

	if (node->op == KT_EXPR_VALUE)
		return kt_field_value(node->field, scope->rec, value) && !value->faulted;
	if (node->op != KT_EXPR_FIELD) {
		*value = (struct kt_value){ KT_TYPE_STRING, 0, node->text, node->text_len };
		return node->op == KT_EXPR_STRING;
	}
	ref = &scope->binding->refs[node->name];
	if (!ref->field || !kt_field_value(ref->field, scope->rec, value) || value->faulted)
		return false;
	note_use(scope, node, NULL);
	if (kt_ref_text(ref, scope->rec, value, string->scratch))
		return true;
	if (!value->bytes && ref->is_symbol) {
		value->len = (size_t)snprintf(string->scratch, sizeof(string->scratch),
					      "0x%" PRIx64, value->number);
		value->bytes = string->scratch;
	}
	return value->bytes && (scope->binding->is_text || value->type != KT_TYPE_ARRAY);
}

/* The kernel, too, tells -1 from 0xffffffff in a signed field of 64 bits. */
static bool keeps_its_sign(const struct scope *scope, const node_t *node)
{
	const struct kt_field *field =
		node->op == KT_EXPR_FIELD ? scope->binding->refs[node->name].field : NULL;

	return node->op == KT_EXPR_VALUE || (field && field->place == KT_PLACE_FIXED &&
					     field->is_signed && field->size == sizeof(s64));
}

/* -1 equals an unsigned field that holds it in 32 or in 64 bits. */
static bool same_number(const struct scope *scope, const node_t *node, kt_number a, kt_number b)
{
	kt_number low = kt_min(a, b), high = kt_max(a, b);

	return (u64)a == (u64)b ||
	       (low < 0 && low >= INT32_MIN && high == (u32)low &&
		!keeps_its_sign(scope, node->left) && !keeps_its_sign(scope, node->right));
}

static bool equal(const struct scope *scope, const node_t *node, bool *result)
{
	bool is_word = node->text && kt_expr_is_word(scope->binding, node);
	struct string left, right;
	kt_number a, b;

	if (!is_word && node->right->op != KT_EXPR_STRING) {
		if (number_of(scope, node->left, &a)) {
			if (!number_of(scope, node->right, &b))
				return false;
			*result = same_number(scope, node, a, b);
			return true;
		}
		if (node->right->op != KT_EXPR_FIELD)
			return false;
	}
	if (is_word)
		right.value = (struct kt_value){ .bytes = node->text, .len = node->text_len };
	if (!string_of(scope, node->left, &left) ||
	    (!is_word && !string_of(scope, node->right, &right)))
		return false;
	*result = left.value.len == right.value.len &&
		  memcmp(left.value.bytes, right.value.bytes, left.value.len) == 0;
	return true;
}

static bool matches(const struct scope *scope, const node_t *node, bool *result)
{
	char small[256], *large KT_AUTO_FREE = NULL, *text = small;
	struct string subject;
	int found = -ENOMEM;

	if (!string_of(scope, node->left, &subject))
		return false;
	if (subject.value.len >= sizeof(small))
		text = large = malloc(subject.value.len + 1);
	if (text) {
		*(char *)mempcpy(text, subject.value.bytes, subject.value.len) = '\0';
		found = node->regex ? kt_match_regex(node->regex, text, 0, NULL) :
				      kt_match_glob(node->right->text, text, 0);
	}
	*scope->out_of_memory |= found < 0;
	*result = found > 0;
	return found >= 0;
}

/* Results that neither an s64 nor a u64 holds wrap round. */
static kt_number wrap(kt_number n)
{
	return n < INT64_MIN || n > (kt_number)UINT64_MAX ? (kt_number)(u64)n : n;
}

static bool compute(enum kt_expr_op op, kt_number a, kt_number b, kt_number *result)
{
	if (((op == KT_EXPR_DIV || op == KT_EXPR_MOD) && !b) ||
	    ((op == KT_EXPR_SHL || op == KT_EXPR_SHR) && (b < 0 || b > 63)))
		return false;
	switch (op) {
	case KT_EXPR_LT:
	case KT_EXPR_GE:
		*result = (a < b) == (op == KT_EXPR_LT);
		return true;
	case KT_EXPR_GT:
	case KT_EXPR_LE:
		*result = (a > b) == (op == KT_EXPR_GT);
		return true;
	case KT_EXPR_BIT_OR:
		a |= b;
		break;
	case KT_EXPR_BIT_XOR:
		a ^= b;
		break;
	case KT_EXPR_BIT_AND:
		a &= b;
		break;
	case KT_EXPR_SHL:
		a = (kt_number)((unsigned __int128)a << b);
		break;
	case KT_EXPR_SHR:
		a >>= b;
		break;
	case KT_EXPR_ADD:
		a += b;
		break;
	case KT_EXPR_SUB:
		a -= b;
		break;
	case KT_EXPR_MUL:
		a = (kt_number)((unsigned __int128)a * (unsigned __int128)b);
		break;
	case KT_EXPR_DIV:
		a /= b;
		break;
	default:
		a %= b;
		break;
	}
	*result = wrap(a);
	return true;
}

static bool logical(const struct scope *scope, const node_t *node, kt_number *result)
{
	bool decisive = node->op == KT_EXPR_OR, left_known, right_known;
	kt_number side;

	*result = decisive;
	left_known = node->left && number_of(scope, node->left, &side);
	/* Text goes on, so that the fields on the right are seen to exist. */
	if (left_known && !!side == decisive) {
		if (scope->binding->is_text && kt_expr_missing(scope->binding->expr))
			number_of(scope, node->right, &side);
		return true;
	}
	right_known = node->right && number_of(scope, node->right, &side);
	if (right_known && !!side == decisive)
		return true;
	*result = !decisive;
	return left_known && right_known;
}

static bool number_of(const struct scope *scope, const node_t *node, kt_number *result)
{
	kt_number a, b;
	bool truth = false, known;

	switch (node->op) {
	case KT_EXPR_NUMBER:
		*result = kt_expr_constant(node);
		return true;
	case KT_EXPR_STRING:
		return false;
	case KT_EXPR_FIELD:
		return field_number(scope, node, result);
	case KT_EXPR_VALUE:
		return value_number(scope, node, result);
	case KT_EXPR_NOT:
	case KT_EXPR_NEGATE:
	case KT_EXPR_INVERT:
		if (!number_of(scope, node->left, &a))
			return false;
		*result = node->op == KT_EXPR_NOT ? !a : wrap(node->op == KT_EXPR_NEGATE ? -a : ~a);
		return true;
	case KT_EXPR_OR:
	case KT_EXPR_AND:
		return logical(scope, node, result);
	case KT_EXPR_EQ:
	case KT_EXPR_NE:
		known = equal(scope, node, &truth);
		*result = truth == (node->op == KT_EXPR_EQ);
		return known;
	case KT_EXPR_GLOB:
	case KT_EXPR_REGEX:
	case KT_EXPR_NOT_REGEX:
		known = matches(scope, node, &truth);
		*result = truth == (node->op != KT_EXPR_NOT_REGEX);
		return known;
	default:
		known = number_of(scope, node->left, &a);
		return number_of(scope, node->right, &b) && known &&
		       compute(node->op, a, b, result);
	}
}

int kt_expr_holds(const struct kt_filter_binding *binding, const struct kt_record *rec)
{
	bool out_of_memory = false, holds;
	struct scope scope = { binding, rec, &out_of_memory };
	kt_number result;

	holds = number_of(&scope, binding->expr->root, &result) && result;
	return out_of_memory ? -ENOMEM : holds;
}
