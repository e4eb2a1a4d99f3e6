#include "trace/filter/tree.h"

typedef struct kt_expr_node node_t;

static const node_t *add(struct kt_arena *arena, node_t node)
{
	node.item = -1;
	return kt_arena_dup(arena, &node, sizeof(node));
}

const node_t *kt_expr_of_field(struct kt_arena *arena, const struct kt_field *field, u32 size,
			       bool is_signed)
{
	return add(arena,
		   (node_t){ KT_EXPR_VALUE, .field = field, .size = kt_min(size ?: field->size, 8),
			     .is_signed = size ? is_signed : field->is_signed });
}

const node_t *kt_expr_of_number(struct kt_arena *arena, s64 number)
{
	return add(arena, (node_t){ KT_EXPR_NUMBER, .negative = number < 0,
				    .magnitude = number < 0 ? -(u64)number : (u64)number });
}

const node_t *kt_expr_of_string(struct kt_arena *arena, const char *text)
{
	return add(arena, (node_t){ KT_EXPR_STRING, .text = text, .text_len = strlen(text) });
}

const node_t *kt_expr_join(struct kt_arena *arena, enum kt_expr_op op, const node_t *left,
			   const node_t *right)
{
	bool is_logical = op == KT_EXPR_AND || op == KT_EXPR_OR;

	if (is_logical ? !left && !right : !left || (!right && op != KT_EXPR_NOT))
		return NULL;
	return add(arena, (node_t){ op, left, right });
}
