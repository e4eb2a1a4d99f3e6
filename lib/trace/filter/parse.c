/* Parses a filter's expression, with C's precedence. */
#include <ctype.h>

#include "base/words.h"
#include "trace/decode/syscall/syscall.h"
#include "trace/filter/expr.h"

typedef struct kt_expr_node node_t;

struct parser {
	struct kt_filter_expr *expr;
	const char *p;
	size_t nr_nodes;
	int depth;
	int rc;
	bool over_limit;
	struct kt_err *err;
};

/* Longer spellings come before their prefixes. */
static const struct binary_op {
	const char *text;
	enum kt_expr_op op;
	int level;
} binary_ops[] = {
	{ "||", KT_EXPR_OR, 1 },     { "&&", KT_EXPR_AND, 2 },	 { "==", KT_EXPR_EQ, 6 },
	{ "!=", KT_EXPR_NE, 6 },     { "=~", KT_EXPR_REGEX, 6 }, { "!~", KT_EXPR_NOT_REGEX, 6 },
	{ "<=", KT_EXPR_LE, 7 },     { ">=", KT_EXPR_GE, 7 },	 { "<<", KT_EXPR_SHL, 8 },
	{ ">>", KT_EXPR_SHR, 8 },    { "|", KT_EXPR_BIT_OR, 3 }, { "^", KT_EXPR_BIT_XOR, 4 },
	{ "&", KT_EXPR_BIT_AND, 5 }, { "=", KT_EXPR_EQ, 6 },	 { "~", KT_EXPR_GLOB, 6 },
	{ "<", KT_EXPR_LT, 7 },	     { ">", KT_EXPR_GT, 7 },	 { "+", KT_EXPR_ADD, 9 },
	{ "-", KT_EXPR_SUB, 9 },     { "*", KT_EXPR_MUL, 10 },	 { "/", KT_EXPR_DIV, 10 },
	{ "%", KT_EXPR_MOD, 10 },
};

static node_t *parse_binary(struct parser *ps, int level);

static size_t offset(const struct parser *ps)
{
	return (size_t)(ps->p - ps->expr->source);
}

static node_t *fail(struct parser *ps, size_t len, const char *what)
{
	ps->rc = kt_mistake(ps->err, "bad filter: %s", what);
	kt_err_caret(ps->err, ps->expr->source, offset(ps), len);
	return NULL;
}

static node_t *over_limit(struct parser *ps, int limit, const char *what)
{
	ps->over_limit = true;
	ps->rc = kt_mistake(ps->err, "a filter is limited to %d %s; split it into several", limit,
			    what);
	return NULL;
}

static node_t *no_memory(struct parser *ps)
{
	ps->over_limit = true;
	ps->rc = kt_nomem(ps->err);
	return NULL;
}

static void skip_spaces(struct parser *ps)
{
	while (isspace((u8)*ps->p))
		ps->p++;
}

/* A node for the source from @at to where the parser is. */
static node_t *new_node(struct parser *ps, enum kt_expr_op op, size_t at, const node_t *left,
			const node_t *right)
{
	node_t *node;

	if (++ps->nr_nodes > KT_EXPR_MAX_NODES)
		return over_limit(ps, KT_EXPR_MAX_NODES, "operators and values");
	node = kt_arena_new(&ps->expr->arena, node_t);
	if (!node)
		return no_memory(ps);
	*node = (node_t){ op, left, right, at, offset(ps) - at, .item = -1 };
	while (node->len && isspace((u8)ps->expr->source[at + node->len - 1]))
		node->len--;
	return node;
}

static node_t *set_text(struct parser *ps, node_t *node, const char *text, size_t len)
{
	if (!node)
		return NULL;
	node->text = kt_arena_dup(&ps->expr->arena, text, len);
	node->text_len = len;
	return node->text ? node : no_memory(ps);
}

static node_t *parse_number(struct parser *ps)
{
	size_t at = offset(ps), len = kt_name_length(ps->p);
	node_t *node;
	char *end;
	u64 value;

	errno = 0;
	value = strtoull(ps->p, &end, 0);
	if (errno)
		return fail(ps, len, "this number does not fit in 64 bits");
	if (end + strspn(end, "uUlL") != ps->p + len || ps->p[len] == '.')
		return fail(ps, len, "expected a whole number, like 12, 0x1f or 017");
	ps->p += len;
	node = new_node(ps, KT_EXPR_NUMBER, at, NULL, NULL);
	if (node)
		node->magnitude = value;
	return node;
}

/* As in the kernel and trace-cmd, a backslash stays what it is: patterns need theirs. */
static node_t *parse_string(struct parser *ps)
{
	const char *text = ps->p + 1, *end = strchr(text, *ps->p);
	size_t at = offset(ps);

	if (!end)
		return fail(ps, 1, "this string has no closing quote");
	ps->p = end + 1;
	return set_text(ps, new_node(ps, KT_EXPR_STRING, at, NULL, NULL), text,
			(size_t)(end - text));
}

static bool accept(struct parser *ps, const char *text)
{
	if (!kt_starts_with(ps->p, text))
		return false;
	ps->p += strlen(text);
	return true;
}

static node_t *name_field(struct parser *ps, node_t *node, size_t len, bool as_function)
{
	struct kt_filter_expr *expr = ps->expr;
	struct kt_expr_name name = { .at = node->at, .as_function = as_function };

	name.text = kt_arena_dup(&expr->arena, expr->source + node->at, len);
	if (!name.text)
		return no_memory(ps);
	for (; node->name < expr->names.len; node->name++) {
		if (kt_streq(expr->names.items[node->name].text, name.text)) {
			expr->names.items[node->name].as_function |= as_function;
			return node;
		}
	}
	if (expr->names.len == KT_EXPR_MAX_NAMES)
		return over_limit(ps, KT_EXPR_MAX_NAMES, "different fields and unquoted words");
	return kt_vec_push(&expr->names, name) ? no_memory(ps) : node;
}

/* The name stays with the number, since for some fields it is a word. */
static node_t *parse_error_name(struct parser *ps, size_t len, int code)
{
	size_t at = offset(ps);
	node_t *node;

	ps->p += len;
	node = new_node(ps, KT_EXPR_NUMBER, at, NULL, NULL);
	if (node)
		node->magnitude = (u64)code;
	return set_text(ps, node, ps->p - len, len);
}

/* field = NAME ["[" NUMBER "]" | ".ustring" | ".function"] */
static node_t *parse_field(struct parser *ps)
{
	size_t at = offset(ps), len = kt_name_length(ps->p);
	int code = kt_errno_by_name(ps->p, len);
	bool as_function;
	long item = -1;
	node_t *node;

	if (code)
		return parse_error_name(ps, len, code);
	ps->p += len;
	as_function = accept(ps, ".function");
	accept(ps, ".ustring");
	if (accept(ps, "[")) {
		char *end;

		item = strtol(ps->p, &end, 10);
		if (end == ps->p || *end != ']' || item < 0 || item > UINT16_MAX)
			return fail(ps, 1, "expected an index, as in args[0]");
		ps->p = end + 1;
	}
	node = new_node(ps, KT_EXPR_FIELD, at, NULL, NULL);
	if (!node)
		return NULL;
	node->item = (int)item;
	return name_field(ps, node, len, as_function);
}

static node_t *parse_group(struct parser *ps)
{
	const char *open = ps->p++;
	node_t *node = parse_binary(ps, 1);

	if (!node || accept(ps, ")"))
		return node;
	if (*ps->p)
		return fail(ps, 1, "expected an operator or ')'");
	ps->p = open;
	return fail(ps, 1, "this parenthesis is not closed");
}

static node_t *parse_unary(struct parser *ps);

static node_t *parse_prefixed(struct parser *ps)
{
	size_t at = offset(ps);
	char sign = *ps->p++;
	node_t *node = parse_unary(ps);

	if (!node || sign == '+')
		return node;
	if (sign == '-' && node->op == KT_EXPR_NUMBER) {
		node->negative = !node->negative;
		node->len += node->at - at;
		node->at = at;
		return node;
	}
	if (sign == '!')
		return new_node(ps, KT_EXPR_NOT, at, node, NULL);
	return new_node(ps, sign == '-' ? KT_EXPR_NEGATE : KT_EXPR_INVERT, at, node, NULL);
}

/* unary = ("!" | "-" | "+" | "~") unary | "(" binary ")" | NUMBER | STRING | field */
static node_t *parse_unary(struct parser *ps)
{
	node_t *node;

	skip_spaces(ps);
	if (isdigit((u8)*ps->p))
		return parse_number(ps);
	if (kt_name_length(ps->p))
		return parse_field(ps);
	if (*ps->p == '"' || *ps->p == '\'')
		return parse_string(ps);
	if (!*ps->p || !strchr("(!-+~", *ps->p))
		return fail(ps, 1, "expected a field, a number or a string");
	if (ps->depth == KT_EXPR_MAX_DEPTH)
		return over_limit(ps, KT_EXPR_MAX_DEPTH, "levels of nesting");
	ps->depth++;
	node = *ps->p == '(' ? parse_group(ps) : parse_prefixed(ps);
	ps->depth--;
	return node;
}

/* Up to a space, &&, || or the parenthesis that closes the term. */
static size_t word_length(const char *p)
{
	size_t len, open = 0;

	if (*p == '"' || *p == '\'')
		return 0;
	for (len = 0; p[len] && !isspace((u8)p[len]); len++) {
		if (kt_starts_with(p + len, "&&") || kt_starts_with(p + len, "||") ||
		    (p[len] == ')' && !open--))
			break;
		open += p[len] == '(';
	}
	return len;
}

static node_t *parse_word(struct parser *ps)
{
	size_t at = offset(ps), len = word_length(ps->p);

	if (*ps->p == '"' || *ps->p == '\'')
		return parse_string(ps);
	if (!len)
		return fail(ps, 1, "expected a pattern");
	ps->p += len;
	return set_text(ps, new_node(ps, KT_EXPR_STRING, at, NULL, NULL), ps->p - len, len);
}

static node_t *parse_match(struct parser *ps, enum kt_expr_op op, const node_t *left)
{
	node_t *pattern = parse_word(ps);
	node_t *node = pattern ? new_node(ps, op, left->at, left, pattern) : NULL;
	struct kt_filter_expr *expr = ps->expr;
	regex_t *regex;

	if (!node || op == KT_EXPR_GLOB)
		return node;
	if (expr->regexes.len == KT_EXPR_MAX_REGEXES)
		return over_limit(ps, KT_EXPR_MAX_REGEXES, "regular expressions");
	regex = kt_arena_new(&expr->arena, regex_t);
	if (!regex || kt_vec_reserve(&expr->regexes, expr->regexes.len + 1))
		return no_memory(ps);
	ps->rc = kt_regex_compile(regex, pattern->text, REG_NOSUB, ps->err);
	if (ps->rc) {
		kt_err_caret(ps->err, expr->source, pattern->at, pattern->len);
		return NULL;
	}
	expr->regexes.items[expr->regexes.len++] = regex;
	node->regex = regex;
	return node;
}

/*
 * The kernel takes strings without quotes. Whether `a == b/2` divides or names a task depends on
 * the type of a, so both readings are kept; what can only be a word becomes a string at once.
 */
static node_t *parse_equality(struct parser *ps, const struct binary_op *op, const node_t *left)
{
	const char *word = ps->p;
	size_t len = left->op == KT_EXPR_FIELD && !strchr("=!~", *word) ? word_length(word) : 0;
	node_t *right = parse_binary(ps, op->level + 1), *node;

	if (len && !ps->over_limit && (right ? ps->p < word + len : ps->p <= word + len) &&
	    (right ? !strchr("&|^=!", *ps->p) : *word != '(')) {
		ps->p = word;
		ps->rc = 0;
		right = parse_word(ps);
		len = 0;
	}
	node = right ? new_node(ps, op->op, left->at, left, right) : NULL;
	if (node && len && ps->expr->source + node->at + node->len == word + len)
		return set_text(ps, node, word, len);
	return node;
}

static node_t *parse_bound(struct parser *ps, enum kt_expr_op op, const node_t *left)
{
	node_t *number;

	skip_spaces(ps);
	number = isdigit((u8)*ps->p) ? parse_number(ps) : fail(ps, 1, "expected a CPU number");
	skip_spaces(ps);
	return number ? new_node(ps, op, left->at, left, number) : NULL;
}

/* The kernel's `field & CPUS{0,2-4}` becomes comparisons. */
static node_t *parse_cpus(struct parser *ps, const node_t *left)
{
	node_t *all = NULL;

	do {
		node_t *one = parse_bound(ps, KT_EXPR_EQ, left), *high;

		if (one && accept(ps, "-")) {
			one->op = KT_EXPR_GE;
			high = parse_bound(ps, KT_EXPR_LE, left);
			one = high ? new_node(ps, KT_EXPR_AND, left->at, one, high) : NULL;
		}
		all = one && all ? new_node(ps, KT_EXPR_OR, left->at, all, one) : one;
	} while (all && accept(ps, ","));
	return !all || accept(ps, "}") ? all : fail(ps, 1, "expected ',' or '}'");
}

static node_t *parse_right(struct parser *ps, const struct binary_op *op, const node_t *left)
{
	node_t *right;

	skip_spaces(ps);
	if (op->op == KT_EXPR_GLOB || op->op == KT_EXPR_REGEX || op->op == KT_EXPR_NOT_REGEX)
		return parse_match(ps, op->op, left);
	if (op->op == KT_EXPR_EQ || op->op == KT_EXPR_NE)
		return parse_equality(ps, op, left);
	if (op->op == KT_EXPR_BIT_AND && left->op == KT_EXPR_FIELD && accept(ps, "CPUS{"))
		return parse_cpus(ps, left);
	right = parse_binary(ps, op->level + 1);
	if (right && (op->op == KT_EXPR_DIV || op->op == KT_EXPR_MOD) &&
	    right->op == KT_EXPR_NUMBER && !right->magnitude) {
		ps->p = ps->expr->source + right->at;
		return fail(ps, right->len, "division by zero");
	}
	return right ? new_node(ps, op->op, left->at, left, right) : NULL;
}

static const struct binary_op *peek_operator(struct parser *ps)
{
	skip_spaces(ps);
	for (size_t i = 0; i < ARRAY_SIZE(binary_ops); i++)
		if (kt_starts_with(ps->p, binary_ops[i].text))
			return &binary_ops[i];
	return NULL;
}

/* binary = unary (OPERATOR binary)*, for operators of @level and above */
static node_t *parse_binary(struct parser *ps, int level)
{
	node_t *left = parse_unary(ps);
	const struct binary_op *op;

	while (left && (op = peek_operator(ps)) && op->level >= level) {
		ps->p += strlen(op->text);
		left = parse_right(ps, op, left);
	}
	return left;
}

int kt_expr_parse(struct kt_filter_expr *expr, const char *source, size_t start, struct kt_err *err)
{
	struct parser ps = { .expr = expr, .err = err };

	*expr = (struct kt_filter_expr){ 0 };
	expr->source = kt_arena_strdup(&expr->arena, source);
	if (!expr->source)
		return kt_nomem(err);
	ps.p = expr->source + start;
	expr->root = parse_binary(&ps, 1);
	if (expr->root && *ps.p)
		fail(&ps, kt_name_length(ps.p),
		     *ps.p == ')' ? "this parenthesis was not opened" :
				    "expected an operator; join tests with && or ||, "
				    "and quote a string that has spaces");
	if (!ps.rc && err)
		err->mistake = false; /* from an attempt that was taken back */
	return ps.rc;
}

void kt_expr_fini(struct kt_filter_expr *expr)
{
	kt_vec_for_each(&expr->regexes, regex)
		regfree(*regex);
	kt_vec_fini(&expr->regexes);
	kt_vec_fini(&expr->names);
	kt_arena_fini(&expr->arena);
}
