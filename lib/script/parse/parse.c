/* Declarations and probe points. What is declared goes into the compiler's names. */
#include "script/parse/parser.h"

#define MAX_POINTS 4096
#define MAX_PARTS 16
#define MAX_ALIASES 2000
#define MAX_OVERLOADS 64

static kt_points point_list(struct kt_parser *p);

static bool at_word(const struct kt_parser *p)
{
	return p->at->kind == KT_T_NAME || p->at->kind == KT_T_NUMBER || kt_parser_at(p, "*");
}

/* part = GLOB ["(" literal ")"] */
static struct kt_point *part(struct kt_parser *p)
{
	struct kt_point *point = kt_cc_new(p->cc, struct kt_point);
	const struct kt_token *first = p->at;
	struct kt_part parsed = { first->text };

	if (!at_word(p))
		kt_parser_expected(p, "a probe point");
	for (p->at++; at_word(p) && p->at->glued; p->at++)
		parsed.name = kt_cc_printf(p->cc, "%s%s", parsed.name, p->at->text);
	if (kt_parser_accept(p, "(")) {
		parsed.arg = kt_parser_expression(p);
		kt_fold(p->cc, parsed.arg, false);
		if (parsed.arg->kind != KT_N_STRING && parsed.arg->kind != KT_N_NUMBER)
			kt_cc_fail(p->cc, parsed.arg->span,
				   "a probe point takes a number, or a string in double quotes");
		kt_parser_expect(p, ")");
	}
	kt_list_push(p->cc, &point->parts, parsed);
	point->span = kt_parser_span(p, first);
	return point;
}

static kt_points part_or_group(struct kt_parser *p)
{
	kt_points points = { 0 };

	if (!kt_parser_accept(p, "{")) {
		kt_list_push(p->cc, &points, part(p));
		return points;
	}
	kt_parser_descend(p);
	points = point_list(p);
	p->depth--;
	kt_parser_expect(p, "}");
	return points;
}

static struct kt_point *joined(struct kt_compiler *cc, const struct kt_point *head,
			       const struct kt_point *tail)
{
	struct kt_point *point = kt_cc_new(cc, struct kt_point);

	if (head->parts.len + tail->parts.len > MAX_PARTS)
		kt_cc_fail(cc, tail->span, "a probe point has at most %d parts", MAX_PARTS);
	kt_vec_for_each(&head->parts, it)
		kt_list_push(cc, &point->parts, *it);
	kt_vec_for_each(&tail->parts, it)
		kt_list_push(cc, &point->parts, *it);
	point->optional = head->optional || tail->optional;
	point->sufficient = head->sufficient || tail->sufficient;
	point->condition = tail->condition ? tail->condition : head->condition;
	return point;
}

static void push_point(struct kt_parser *p, kt_points *points, struct kt_point *point)
{
	if (points->len == MAX_POINTS)
		kt_cc_fail(p->cc, p->at->span, "a probe has at most %d points; use a wildcard",
			   MAX_POINTS);
	kt_list_push(p->cc, points, point);
}

/* point = (part | "{" point, ... "}") "." ... ["?" | "!"] ["if" "(" expression ")"] */
static void one_point(struct kt_parser *p, kt_points *out)
{
	const struct kt_token *first = p->at;
	kt_points points = part_or_group(p);
	struct kt_point marks = { 0 };

	while (kt_parser_accept(p, ".")) {
		kt_points heads = points, tails = part_or_group(p);

		points = (kt_points){ 0 };
		kt_vec_for_each(&heads, head)
			kt_vec_for_each(&tails, tail)
				push_point(p, &points, joined(p->cc, *head, *tail));
	}
	marks.span = kt_parser_span(p, first);
	marks.sufficient = kt_parser_accept(p, "!");
	marks.optional = marks.sufficient || kt_parser_accept(p, "?");
	if (kt_parser_accept(p, "if")) {
		kt_parser_expect(p, "(");
		marks.condition = kt_parser_expression(p);
		kt_parser_expect(p, ")");
	}
	kt_vec_for_each(&points, point) {
		push_point(p, out, joined(p->cc, *point, &marks));
		(*kt_vec_last(out))->span = marks.span;
	}
}

static kt_points point_list(struct kt_parser *p)
{
	kt_points points = { 0 };

	do
		one_point(p, &points);
	while (kt_parser_accept(p, ","));
	return points;
}

static void parse_alias(struct kt_parser *p, const kt_points *names, bool epilogue)
{
	struct kt_alias alias = { .targets = point_list(p) };

	if (kt_parser_at(p, "{"))
		*(epilogue ? &alias.epilogue : &alias.prologue) = kt_parser_block(p);
	if (!epilogue && kt_parser_accept(p, ","))
		alias.epilogue = kt_parser_block(p);
	kt_vec_for_each(names, name) {
		struct kt_alias *copy = kt_cc_new(p->cc, struct kt_alias);

		if (p->cc->names->aliases.len == MAX_ALIASES)
			kt_cc_fail(p->cc, (*name)->span, "a script has at most %d aliases",
				   MAX_ALIASES);
		*copy = alias;
		copy->name = *name;
		kt_list_push(p->cc, &p->cc->names->aliases, copy);
	}
}

static const char *label_of(struct kt_compiler *cc, const kt_points *points)
{
	const size_t most = 8;
	const char *label = "";

	for (size_t i = 0; i < kt_min(points->len, most); i++)
		label = kt_cc_printf(cc, "%s%s%s", label, i ? ", " : "",
				     kt_point_text(cc, points->items[i]));
	return points->len > most ? kt_cc_printf(cc, "%s, ...", label) : label;
}

/* probe = "probe" points (block | "<" shorthand ">" | ("=" | "+=") points [block]) */
static void parse_probe(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	kt_points points = point_list(p);
	struct kt_script_probe *probe;

	if (kt_parser_accept(p, "=") || kt_parser_accept(p, "+=")) {
		parse_alias(p, &points, kt_token_is(p->at - 1, "+="));
		return;
	}
	probe = kt_cc_new(p->cc, struct kt_script_probe);
	probe->span = kt_parser_span(p, first);
	probe->label = label_of(p->cc, &points);
	kt_vec_for_each(&points, point)
		kt_list_push(p->cc, &probe->points, *point);
	probe->body = kt_parser_accept(p, "<") ? kt_parser_angles(p) : kt_parser_block(p);
	if (p->file == &p->cc->names->script)
		kt_list_push(p->cc, &p->cc->probes, probe);
	else
		kt_list_push(p->cc, &container_of(p->file, struct kt_library, file)->probes, probe);
}

static enum kt_script_type optional_type(struct kt_parser *p)
{
	if (!kt_parser_accept(p, ":"))
		return KT_UNTYPED;
	if (kt_parser_accept(p, "long"))
		return KT_LONG;
	if (!kt_parser_accept(p, "string"))
		kt_parser_expected(p, "'long' or 'string'");
	return KT_STRING;
}

static void parse_params(struct kt_parser *p, struct kt_function *function)
{
	kt_parser_expect(p, "(");
	if (kt_parser_accept(p, ")"))
		return;
	do {
		const struct kt_token *name = kt_parser_name(p, "the name of a parameter");

		kt_vec_for_each(&function->locals, other)
			if (kt_streq((*other)->name, name->text))
				kt_cc_fail(p->cc, name->span, "two parameters are named '%s'",
					   name->text);
		kt_local_new(p->cc, &function->locals, name->text, name->span)->type =
			optional_type(p);
	} while (kt_parser_accept(p, ","));
	function->nr_params = function->locals.len;
	kt_parser_expect(p, ")");
}

static struct kt_node *embedded_c(struct kt_parser *p)
{
	struct kt_node *node = kt_parser_refused(p, p->at++->span, KT_NO_EMBEDDED_C);

	if (!p->file->library)
		kt_cc_fail(p->cc, node->span, "%s", node->text);
	node->number = 1;
	return kt_node_add(p->cc, kt_node_new(p->cc, KT_N_BLOCK, node->span), node);
}

static s64 parse_priority(struct kt_parser *p, const char *name)
{
	if (kt_parser_at(p, "long") || kt_parser_at(p, "string"))
		kt_cc_fail(p->cc, p->at->span, "the type follows the name: function %s:%s(...)",
			   name, p->at->text);
	if (p->at->kind == KT_T_STRING)
		kt_parser_expected(p, "a number, for the priority");
	return kt_parser_literal(p)->number;
}

/* function = "function" NAME [":" TYPE] "(" NAME [":" TYPE], ... ")" [":" PRIORITY] block */
static void parse_function(struct kt_parser *p, bool is_private)
{
	const struct kt_token *token = kt_parser_name(p, "the name of the function");
	struct kt_function *function = kt_cc_new(p->cc, struct kt_function);
	struct kt_name *name = kt_name_add(p->cc, token->text);

	*function = (struct kt_function){ token->text, token->span, optional_type(p),
					  .is_private = is_private };
	parse_params(p, function);
	function->priority = kt_parser_accept(p, ":") ? parse_priority(p, token->text) : 1;
	p->in_function = true;
	function->body = p->at->kind == KT_T_EMBEDDED ? embedded_c(p) : kt_parser_block(p);
	p->in_function = false;
	if (name->functions.len == MAX_OVERLOADS)
		kt_cc_fail(p->cc, token->span, "over %d functions are named '%s'", MAX_OVERLOADS,
			   token->text);
	kt_list_push(p->cc, &name->functions, function);
}

static void parse_shape(struct kt_parser *p, struct kt_var *var)
{
	var->wraps = kt_parser_accept(p, "%");
	if (kt_parser_accept(p, "[")) {
		struct kt_node *size = kt_parser_expression(p);

		kt_fold(p->cc, size, false);
		if (size->kind != KT_N_NUMBER || size->number <= 0)
			kt_cc_fail(p->cc, size->span, "the size of an array is a number above 0");
		var->capacity = size->number;
		kt_parser_expect(p, "]");
	} else if (!var->wraps && kt_parser_accept(p, "=")) {
		var->init = kt_parser_expression(p);
		kt_fold(p->cc, var->init, false);
		if (var->init->kind != KT_N_NUMBER && var->init->kind != KT_N_STRING)
			kt_cc_fail(
				p->cc, var->init->span,
				"a global starts as a constant; set it in 'probe begin' instead");
		var->nr_keys = 0;
		var->type = var->init->type;
	}
}

/* global = "global" NAME ["%"] ["[" SIZE "]" | "=" constant], ... */
static void parse_globals(struct kt_parser *p, bool is_private)
{
	do {
		const struct kt_token *token = kt_parser_name(p, "the name of a global");
		struct kt_name *name = kt_name_add(p->cc, token->text);
		struct kt_var *var = kt_cc_new(p->cc, struct kt_var);

		*var = (struct kt_var){ token->text, token->span, .global = true,
					.is_private = is_private, .nr_keys = -1 };
		kt_vec_for_each(&name->globals, other)
			if ((*other)->span.file == p->file)
				kt_cc_fail(p->cc, token->span,
					   "'%s' is already declared, on line %u", token->text,
					   kt_span_line((*other)->span));
		parse_shape(p, var);
		kt_list_push(p->cc, &name->globals, var);
		if (!p->file->library)
			kt_global_use(p->cc, var);
	} while (kt_parser_accept(p, ","));
}

static void parse_item(struct kt_parser *p)
{
	bool is_private = kt_parser_accept(p, "private");

	if (kt_parser_accept(p, "function"))
		parse_function(p, is_private);
	else if (kt_parser_accept(p, "global") || is_private)
		parse_globals(p, is_private);
	else if (kt_parser_accept(p, "probe"))
		parse_probe(p);
	else if (p->at->kind == KT_T_EMBEDDED)
		embedded_c(p);
	else if (!kt_parser_accept(p, ";"))
		kt_parser_expected(p, "'probe', 'global' or 'function'");
}

static struct kt_parser start(struct kt_compiler *cc, struct kt_span span)
{
	return (struct kt_parser){ cc, kt_preprocess(cc, span).items, span.file };
}

void kt_parse_items(struct kt_compiler *cc, struct kt_span span)
{
	struct kt_parser p = start(cc, span);

	while (p.at->kind != KT_T_END)
		parse_item(&p);
}

struct kt_node *kt_parse_statements(struct kt_compiler *cc, struct kt_span span)
{
	struct kt_node *block = kt_node_new(cc, KT_N_BLOCK, span);
	struct kt_parser p = start(cc, span);

	while (p.at->kind != KT_T_END)
		kt_node_add(cc, block, kt_parser_statement(&p));
	return block;
}

kt_points kt_parse_points(struct kt_compiler *cc, struct kt_span span)
{
	struct kt_parser p = start(cc, span);
	kt_points points = point_list(&p);

	if (p.at->kind != KT_T_END)
		kt_parser_expected(&p, "the end of the probe point");
	return points;
}
