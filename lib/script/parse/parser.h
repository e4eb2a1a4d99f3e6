/* What the two halves of the recursive-descent parser share. */
#ifndef KT_PARSE_PARSER_H
#define KT_PARSE_PARSER_H

#include "script/front.h"

struct kt_parser {
	struct kt_compiler *cc;
	const struct kt_token *at; /* never moves past KT_T_END */
	const struct kt_file *file;
	u32 depth;
	u32 loops; /* around the statement being parsed */
	bool in_function;
	bool in_angles; /* of `< count >`, where > ends an expression */
};

static inline bool kt_parser_at(const struct kt_parser *p, const char *text)
{
	return kt_token_is(p->at, text);
}

static inline bool kt_parser_accept(struct kt_parser *p, const char *text)
{
	bool found = kt_parser_at(p, text);

	p->at += found;
	return found;
}

_Noreturn void kt_parser_expected(const struct kt_parser *p, const char *what);
void kt_parser_expect(struct kt_parser *p, const char *text);
/* A name that is not a keyword. */
const struct kt_token *kt_parser_name(struct kt_parser *p, const char *what);
/* From @first to the last token taken. */
struct kt_span kt_parser_span(const struct kt_parser *p, const struct kt_token *first);
/* One level further down the tree; the caller restores p->depth. */
void kt_parser_descend(struct kt_parser *p);
struct kt_node *kt_parser_refused(struct kt_parser *p, struct kt_span span, const char *why);

struct kt_node *kt_parser_expression(struct kt_parser *p);
struct kt_node *kt_parser_literal(struct kt_parser *p);
/* A name, perhaps with keys, or an extractor: what foreach and delete take. */
struct kt_node *kt_parser_primary(struct kt_parser *p);
/* The extractor that the token names, or -1. */
int kt_parser_extractor(const struct kt_token *token);

struct kt_node *kt_parser_statement(struct kt_parser *p);
struct kt_node *kt_parser_block(struct kt_parser *p);
/* Shorthands up to and including ">". */
struct kt_node *kt_parser_angles(struct kt_parser *p);

#define KT_NO_EMBEDDED_C \
	"embedded C (%{ ... %}) cannot run: ktrace loads no code into the kernel, and has no guru mode"

#endif
