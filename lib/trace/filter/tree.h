/*
 * A condition on a record, as a tree. Users' filters are parsed into one; scripts and plans build
 * theirs. eval.c says what a tree means, and kernel.c writes it in the kernel's syntax.
 *
 * NULL stands for a test whose outcome is unknown. The builders also give it when memory runs out.
 */
#ifndef KT_FILTER_TREE_H
#define KT_FILTER_TREE_H

#include <regex.h>

#include "trace/fields.h"

enum kt_expr_op {
	KT_EXPR_NUMBER,
	KT_EXPR_STRING,
	KT_EXPR_FIELD, /* by name, which is bound to each event in turn */
	KT_EXPR_VALUE, /* a field that the tree's builder has found */
	KT_EXPR_NOT,
	KT_EXPR_NEGATE,
	KT_EXPR_INVERT,
	KT_EXPR_OR,
	KT_EXPR_AND,
	KT_EXPR_EQ,
	KT_EXPR_NE,
	KT_EXPR_LT,
	KT_EXPR_LE,
	KT_EXPR_GT,
	KT_EXPR_GE,
	KT_EXPR_GLOB,
	KT_EXPR_REGEX,
	KT_EXPR_NOT_REGEX,
	KT_EXPR_BIT_OR,
	KT_EXPR_BIT_XOR,
	KT_EXPR_BIT_AND,
	KT_EXPR_SHL,
	KT_EXPR_SHR,
	KT_EXPR_ADD,
	KT_EXPR_SUB,
	KT_EXPR_MUL,
	KT_EXPR_DIV,
	KT_EXPR_MOD,
};

struct kt_expr_node {
	enum kt_expr_op op;
	const struct kt_expr_node *left, *right;
	size_t at, len; /* in the source */
	/* A string; or, for == and !=, the right side as typed, in case it is an unquoted word. */
	const char *text;
	size_t text_len;
	u64 magnitude; /* of a number, which is -@magnitude if @negative */
	bool negative;
	u32 name; /* a field's index in kt_expr.names */
	int item; /* the N of field[N], or -1 */
	const regex_t *regex;
	/* A value is the @size low bytes of @field, extended by this sign. */
	const struct kt_field *field;
	u8 size;
	bool is_signed;
};

/* @field must outlive the tree. A @size of 0 takes all of it, as it is. */
const struct kt_expr_node *kt_expr_of_field(struct kt_arena *arena, const struct kt_field *field,
					    u32 size, bool is_signed);
const struct kt_expr_node *kt_expr_of_number(struct kt_arena *arena, s64 number);
const struct kt_expr_node *kt_expr_of_string(struct kt_arena *arena, const char *text);
const struct kt_expr_node *kt_expr_join(struct kt_arena *arena, enum kt_expr_op op,
					const struct kt_expr_node *left,
					const struct kt_expr_node *right);

enum kt_expr_fit {
	KT_EXPR_EXACT,
	KT_EXPR_LOOSE, /* may pass more records, for a consumer that tests them again */
};

/* A built tree in the kernel's syntax; NULL if the kernel can do no such test. */
const char *kt_expr_to_kernel(struct kt_arena *arena, const struct kt_expr_node *root,
			      enum kt_expr_fit fit);

#endif
