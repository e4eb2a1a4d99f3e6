/* Statements. Newlines end nothing, and semicolons are optional. */
#include "script/parse/parser.h"

static struct kt_node *condition(struct kt_parser *p)
{
	struct kt_node *node;

	kt_parser_expect(p, "(");
	node = kt_parser_expression(p);
	kt_parser_expect(p, ")");
	return node;
}

static struct kt_node *variable(struct kt_parser *p)
{
	const struct kt_token *name = kt_parser_name(p, "the name of a variable");
	struct kt_node *node = kt_node_new(p->cc, KT_N_VAR, name->span);

	node->text = name->text;
	return node;
}

static void loop_body(struct kt_parser *p, struct kt_node *node)
{
	p->loops++;
	kt_node_add(p->cc, node, kt_parser_statement(p));
	p->loops--;
}

static void parse_if(struct kt_parser *p, struct kt_node *node)
{
	kt_node_add(p->cc, node, condition(p));
	kt_node_add(p->cc, node, kt_parser_statement(p));
	kt_node_add(p->cc, node, kt_parser_accept(p, "else") ? kt_parser_statement(p) : NULL);
}

static void parse_while(struct kt_parser *p, struct kt_node *node)
{
	kt_node_add(p->cc, node, NULL);
	kt_node_add(p->cc, node, condition(p));
	kt_node_add(p->cc, node, NULL);
	loop_body(p, node);
}

static void parse_for(struct kt_parser *p, struct kt_node *node)
{
	static const char *const ends[] = { ";", ";", ")" };

	kt_parser_expect(p, "(");
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		kt_node_add(p->cc, node, kt_parser_at(p, ends[i]) ? NULL : kt_parser_expression(p));
		kt_parser_expect(p, ends[i]);
	}
	loop_body(p, node);
}

static void sort_mark(struct kt_parser *p, struct kt_node *loop, s64 column)
{
	bool down = kt_parser_at(p, "-");

	if (!down && !kt_parser_at(p, "+"))
		return;
	if (loop->number)
		kt_cc_fail(p->cc, p->at->span, "a loop sorts by one thing only");
	loop->number = down ? -column : column;
	p->at++;
}

static struct kt_node *foreach_keys(struct kt_parser *p, struct kt_node *loop)
{
	struct kt_node *keys = kt_node_new(p->cc, KT_N_BLOCK, p->at->span);
	bool several = kt_parser_accept(p, "[");

	do {
		if (keys->kids.len == KT_MAX_KEYS)
			kt_cc_fail(p->cc, p->at->span, "an array has at most %d keys", KT_MAX_KEYS);
		kt_node_add(p->cc, keys, variable(p));
		sort_mark(p, loop, (s64)keys->kids.len + 1);
	} while (several && kt_parser_accept(p, ","));
	if (several)
		kt_parser_expect(p, "]");
	return keys;
}

static struct kt_node *foreach_source(struct kt_parser *p, struct kt_node *loop)
{
	struct kt_node *source = kt_parser_primary(p);
	int extractor = kt_parser_extractor(p->at);

	if (source->kind == KT_N_VAR)
		source->kind = KT_N_INDEX;
	if (source->kind != KT_N_INDEX && !kt_is_histogram(source))
		kt_cc_fail(p->cc, source->span, "foreach takes an array or a histogram");
	if (extractor >= 0 && extractor < KT_X_HIST_LOG) {
		loop->op = extractor;
		p->at++;
		if (!kt_parser_at(p, "+") && !kt_parser_at(p, "-"))
			kt_parser_expected(p, "'+' or '-', for the order");
	}
	sort_mark(p, loop, 1);
	if (loop->number && source->kind != KT_N_INDEX)
		kt_cc_fail(p->cc, source->span, "the rows of a histogram cannot be sorted");
	return source;
}

/* With no space in it, the "- =" of `v- = k` is one token. */
static struct kt_node *foreach_value(struct kt_parser *p, struct kt_node *loop)
{
	const struct kt_token *after = p->at + 1;
	struct kt_node *value;

	if (p->at->kind != KT_T_NAME)
		return NULL;
	if (kt_token_is(after, "+=") || kt_token_is(after, "-=")) {
		loop->number = after->text[0] == '+' ? 1 : -1;
	} else {
		after += kt_token_is(after, "+") || kt_token_is(after, "-");
		if (!kt_token_is(after, "="))
			return NULL;
	}
	value = variable(p);
	sort_mark(p, loop, 1);
	p->at++;
	return value;
}

/* "(" [NAME [SIGN] "="] keys "in" source [EXTRACTOR] [SIGN] ["limit" expression] ")" statement */
static void parse_foreach(struct kt_parser *p, struct kt_node *node)
{
	struct kt_node *value, *keys;

	kt_parser_expect(p, "(");
	value = foreach_value(p, node);
	keys = foreach_keys(p, node);
	kt_parser_expect(p, "in");
	kt_node_add(p->cc, node, foreach_source(p, node));
	kt_node_add(p->cc, node, keys);
	kt_node_add(p->cc, node, value);
	kt_node_add(p->cc, node, kt_parser_accept(p, "limit") ? kt_parser_expression(p) : NULL);
	kt_parser_expect(p, ")");
	loop_body(p, node);
}

static void parse_delete(struct kt_parser *p, struct kt_node *node)
{
	struct kt_node *target = kt_parser_primary(p);

	if (target->kind != KT_N_VAR && target->kind != KT_N_INDEX)
		kt_cc_fail(p->cc, target->span,
			   "delete takes a variable, an array or its elements");
	kt_node_add(p->cc, node, target);
}

static void parse_return(struct kt_parser *p, struct kt_node *node)
{
	bool bare = kt_parser_at(p, ";") || kt_parser_at(p, "}");

	if (!p->in_function)
		kt_cc_fail(p->cc, node->span, "return is for functions; 'next' leaves a probe");
	kt_node_add(p->cc, node, bare ? NULL : kt_parser_expression(p));
}

static void parse_jump(struct kt_parser *p, struct kt_node *node)
{
	if (node->kind != KT_N_NEXT && !p->loops)
		kt_cc_fail(p->cc, node->span, "%s is outside any loop", p->at[-1].text);
}

static void parse_try(struct kt_parser *p, struct kt_node *node)
{
	kt_node_add(p->cc, node, kt_parser_block(p));
	kt_parser_expect(p, "catch");
	kt_node_add(p->cc, node, kt_parser_accept(p, "(") ? variable(p) : NULL);
	if (kt_kid(node, 1))
		kt_parser_expect(p, ")");
	kt_node_add(p->cc, node, kt_parser_block(p));
}

static const struct {
	const char *keyword;
	enum kt_node_kind kind;
	void (*parse)(struct kt_parser *p, struct kt_node *node);
} statements[] = {
	{ "if", KT_N_IF, parse_if },
	{ "while", KT_N_FOR, parse_while },
	{ "for", KT_N_FOR, parse_for },
	{ "foreach", KT_N_FOREACH, parse_foreach },
	{ "delete", KT_N_DELETE, parse_delete },
	{ "return", KT_N_RETURN, parse_return },
	{ "next", KT_N_NEXT, parse_jump },
	{ "break", KT_N_BREAK, parse_jump },
	{ "continue", KT_N_CONTINUE, parse_jump },
	{ "try", KT_N_TRY, parse_try },
};

static enum kt_shorthand shorthand_of(const struct kt_node *node)
{
	if (node->kind == KT_N_VAR && kt_streq(node->text, "count"))
		return KT_SHORT_COUNT;
	if (node->kind != KT_N_CALL || node->kids.len != 1)
		return KT_SHORT_NONE;
	if (kt_streq(node->text, "sum"))
		return KT_SHORT_SUM;
	return kt_streq(node->text, "hist") ? KT_SHORT_HIST : KT_SHORT_NONE;
}

/* As statements, &&, || and ?: are ifs, so their last operands need not have values. */
static struct kt_node *as_branch(struct kt_parser *p, struct kt_node *node)
{
	bool logic = node->kind == KT_N_BINARY && (node->op == KT_OP_AND || node->op == KT_OP_OR);

	if (!logic && node->kind != KT_N_TERNARY)
		return node;
	if (node->op == KT_OP_OR)
		node->kids.items[0] = kt_node_operation(p->cc, KT_OP_NOT, kt_kid(node, 0), NULL);
	for (size_t i = 1; i < node->kids.len; i++)
		as_branch(p, kt_kid(node, i));
	node->kind = KT_N_IF;
	node->op = KT_OP_NONE;
	return logic ? kt_node_add(p->cc, node, NULL) : node;
}

/* simple = expression | ("count" | "sum(" E ")" | "hist(" E ")") ["by" expression, ...] */
static struct kt_node *simple(struct kt_parser *p)
{
	struct kt_node *node = kt_parser_expression(p);
	enum kt_shorthand shorthand = shorthand_of(node);

	if (!shorthand)
		return as_branch(p, node);
	if (shorthand == KT_SHORT_COUNT)
		kt_node_add(p->cc, node, NULL);
	node->kind = KT_N_SHORTHAND;
	node->op = shorthand;
	node->data = kt_cc_new(p->cc, struct kt_var); /* shared by every site's copy */
	if (!kt_parser_accept(p, "by"))
		return node;
	do {
		if (node->kids.len > KT_MAX_KEYS)
			kt_cc_fail(p->cc, p->at->span, "'by' takes at most %d keys", KT_MAX_KEYS);
		kt_node_add(p->cc, node, kt_parser_expression(p));
	} while (kt_parser_accept(p, ","));
	return node;
}

struct kt_node *kt_parser_angles(struct kt_parser *p)
{
	struct kt_node *block = kt_node_new(p->cc, KT_N_BLOCK, p->at[-1].span);

	p->in_angles = true;
	do {
		struct kt_node *node = simple(p);

		if (node->kind != KT_N_SHORTHAND)
			kt_cc_fail(
				p->cc, node->span,
				"only count, sum() and hist() can stand in < >; other statements need { }");
		kt_node_add(p->cc, block, node);
	} while (kt_parser_accept(p, ";"));
	p->in_angles = false;
	kt_parser_expect(p, ">");
	return block;
}

static struct kt_node *statement(struct kt_parser *p)
{
	struct kt_span span = p->at->span;

	if (kt_parser_at(p, "{"))
		return kt_parser_block(p);
	if (kt_parser_at(p, ";"))
		return kt_node_new(p->cc, KT_N_BLOCK, span);
	if (kt_parser_accept(p, "<"))
		return kt_parser_angles(p);
	/* It would pass for a variable, a block and an endless loop. */
	if (kt_parser_at(p, "do") && kt_token_is(p->at + 1, "{"))
		kt_cc_fail(p->cc, span, "there is no do loop; use while or for");
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		if (kt_parser_accept(p, statements[i].keyword)) {
			struct kt_node *node = kt_node_new(p->cc, statements[i].kind, span);

			statements[i].parse(p, node);
			return node;
		}
	}
	return simple(p);
}

struct kt_node *kt_parser_statement(struct kt_parser *p)
{
	struct kt_node *node;

	kt_parser_descend(p);
	node = statement(p);
	p->depth--;
	/* These would otherwise vanish as statements that do nothing. */
	if (node->kind == KT_N_REFUSED)
		node->number = 1;
	if (node->kind == KT_N_AT)
		kt_cc_fail(p->cc, node->span, "there is no macro @%s", node->text);
	kt_parser_accept(p, ";");
	return node;
}

struct kt_node *kt_parser_block(struct kt_parser *p)
{
	struct kt_node *block = kt_node_new(p->cc, KT_N_BLOCK, p->at->span);

	kt_parser_expect(p, "{");
	while (!kt_parser_accept(p, "}")) {
		if (p->at->kind == KT_T_END || kt_parser_at(p, "probe") ||
		    kt_parser_at(p, "function"))
			kt_cc_fail(p->cc, block->span, "this '{' has no closing '}'");
		kt_node_add(p->cc, block, kt_parser_statement(p));
	}
	return block;
}
