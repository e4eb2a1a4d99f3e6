/* Inside the filter: event patterns, and expressions parsed once and bound to each event. */
#ifndef KT_FILTER_EXPR_H
#define KT_FILTER_EXPR_H

#include "trace/filter/tree.h"

#define KT_EXPR_MAX_DEPTH 64
#define KT_EXPR_MAX_NODES 4096
#define KT_EXPR_MAX_NAMES 64
#define KT_EXPR_MAX_REGEXES 256

struct kt_expr_name {
	const char *text;
	size_t at;
	bool as_function; /* field.function */
	bool needed;	  /* some event has to have it: it is not just a word */
	bool found;
	char word[KT_WORD_MAX]; /* what text input held there instead of a number */
};

struct kt_filter_expr {
	const char *source;
	const struct kt_expr_node *root;
	KT_VEC(struct kt_expr_name) names;
	KT_VEC(regex_t *) regexes;
	struct kt_arena arena;
};

/* Parses from byte @start of @source, which is copied. Call kt_expr_fini() even if it fails. */
int kt_expr_parse(struct kt_filter_expr *expr, const char *source, size_t start,
		  struct kt_err *err);
void kt_expr_fini(struct kt_filter_expr *expr);

static inline kt_number kt_expr_constant(const struct kt_expr_node *node)
{
	return node->negative ? -(kt_number)node->magnitude : (kt_number)node->magnitude;
}

struct kt_filter_binding {
	struct kt_filter_expr *expr;
	bool is_text;
	bool possible; /* the event has the fields to make it true */
	struct kt_ref refs[];
};

/*
 * Missing fields are no failure: they stay not `found` in the expression's names. A type that does
 * not fit is a kt_mistake(), after which @binding is still usable. With @for_kernel, a pointer to
 * a string counts as one.
 */
int kt_expr_bind(struct kt_filter_expr *expr, const struct kt_event *event, bool for_kernel,
		 struct kt_filter_binding **binding, struct kt_err *err);
/* Whether the right side of an == or != is an unquoted word rather than an expression. */
bool kt_expr_is_word(const struct kt_filter_binding *binding, const struct kt_expr_node *node);
bool kt_field_is_string_pointer(const struct kt_field *field);
/* The first name that is needed and was not found, or NULL. */
const struct kt_expr_name *kt_expr_missing(const struct kt_filter_expr *expr);
/* Whether the expression is true; one that depends on a missing value is neither true nor false. */
int kt_expr_holds(const struct kt_filter_binding *binding,
		  const struct kt_record *rec); /* or -ENOMEM */

/* Compiles with regcomp(), unless that would take too long. The caller calls regfree(). */
int kt_regex_compile(regex_t *regex, const char *pattern, int flags, struct kt_err *err);

struct kt_name_pattern {
	const char *text; /* NULL if left out */
	regex_t *regex;	  /* NULL for a plain name or a glob that is no regular expression */
	bool is_plain;
	bool out_of_memory; /* so some name was not tried */
};

/* NAME, which is an event or a system; or SYSTEM/NAME or SYSTEM:NAME. */
struct kt_event_pattern {
	struct kt_name_pattern system, name;
	size_t at, len;
	bool matched;
};

/* Parses the @len bytes at @source + @at. Call kt_event_pattern_fini() even if it fails. */
int kt_event_pattern_parse(struct kt_event_pattern *pattern, const char *source, size_t at,
			   size_t len, struct kt_arena *arena, struct kt_err *err);
void kt_event_pattern_fini(struct kt_event_pattern *pattern);
bool kt_event_pattern_matches(struct kt_event_pattern *pattern, const struct kt_event *event);

#endif
