/* Expressions. The precedence is SystemTap's, which is not quite C's. */
#include <ctype.h>

#include "base/words.h"
#include "script/parse/parser.h"
#include "trace/decode/syscall/names.h"

enum level {
	OR = 1,
	AND,
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	IN,
	COMPARE,
	SHIFT,
	CONCAT,
	ADD,
	MULTIPLY
};

static const struct binary {
	const char *text;
	enum level level;
	enum kt_op op;
	enum kt_node_kind kind;
} binaries[] = {
	{ "||", OR, KT_OP_OR, KT_N_BINARY },
	{ "&&", AND, KT_OP_AND, KT_N_BINARY },
	{ "|", BIT_OR, KT_OP_BIT_OR, KT_N_BINARY },
	{ "^", BIT_XOR, KT_OP_BIT_XOR, KT_N_BINARY },
	{ "&", BIT_AND, KT_OP_BIT_AND, KT_N_BINARY },
	{ "in", IN, KT_OP_NONE, KT_N_IN },
	{ "==", COMPARE, KT_OP_EQ, KT_N_BINARY },
	{ "!=", COMPARE, KT_OP_NE, KT_N_BINARY },
	{ "<", COMPARE, KT_OP_LT, KT_N_BINARY },
	{ "<=", COMPARE, KT_OP_LE, KT_N_BINARY },
	{ ">", COMPARE, KT_OP_GT, KT_N_BINARY },
	{ ">=", COMPARE, KT_OP_GE, KT_N_BINARY },
	{ "=~", COMPARE, KT_OP_EQ, KT_N_MATCH },
	{ "!~", COMPARE, KT_OP_NE, KT_N_MATCH },
	{ "<<", SHIFT, KT_OP_SHL, KT_N_BINARY },
	{ ">>", SHIFT, KT_OP_SHR, KT_N_BINARY },
	{ ".", CONCAT, KT_OP_CONCAT, KT_N_BINARY },
	{ "+", ADD, KT_OP_ADD, KT_N_BINARY },
	{ "-", ADD, KT_OP_SUB, KT_N_BINARY },
	{ "*", MULTIPLY, KT_OP_MUL, KT_N_BINARY },
	{ "/", MULTIPLY, KT_OP_DIV, KT_N_BINARY },
	{ "%", MULTIPLY, KT_OP_MOD, KT_N_BINARY },
	{ ">>>", SHIFT, KT_OP_SHR_UNSIGNED, KT_N_BINARY },
};

struct named_op {
	const char *text;
	int op;
};

static const struct named_op assignments[] = {
	{ "=", KT_OP_NONE },
	{ "+=", KT_OP_ADD },
	{ "-=", KT_OP_SUB },
	{ "*=", KT_OP_MUL },
	{ "/=", KT_OP_DIV },
	{ "%=", KT_OP_MOD },
	{ "<<=", KT_OP_SHL },
	{ ">>=", KT_OP_SHR },
	{ "&=", KT_OP_BIT_AND },
	{ "|=", KT_OP_BIT_OR },
	{ "^=", KT_OP_BIT_XOR },
	{ ".=", KT_OP_CONCAT },
	{ "<<<", KT_OP_SAMPLE },
	{ ">>>=", KT_OP_SHR_UNSIGNED },
	{ 0 },
};

static const struct named_op unaries[] = {
	{ "-", KT_OP_NEGATE },
	{ "!", KT_OP_NOT },
	{ "~", KT_OP_COMPLEMENT },
	{ "+", KT_OP_NONE },
	{ 0 },
};

static const struct named_op prints[] = {
	{ "print", 0 },
	{ "println", KT_PRINT_NEWLINE },
	{ "printf", KT_PRINT_FORMAT },
	{ "printd", KT_PRINT_SEPARATOR },
	{ "printdln", KT_PRINT_SEPARATOR | KT_PRINT_NEWLINE },
	{ 0 },
};

static const char *const keywords[] = {
	"break",  "catch", "continue", "delete", "else",  "for",    "foreach", "function",
	"global", "if",	   "in",       "next",	 "probe", "return", "try",     "while",
};

static struct kt_node *unary(struct kt_parser *p);

void kt_parser_expected(const struct kt_parser *p, const char *what)
{
	const struct kt_token *token = p->at;
	const char *sigil = token->kind == KT_T_TARGET ? "$" : token->kind == KT_T_AT ? "@" : "";

	if (token->kind == KT_T_END)
		kt_cc_fail(p->cc, token->span, "expected %s, but the script ends here", what);
	if (token->kind == KT_T_STRING)
		kt_cc_fail(p->cc, token->span, "expected %s, not a string", what);
	kt_cc_fail(p->cc, token->span, "expected %s, not '%s%s'", what, sigil, token->text);
}

void kt_parser_expect(struct kt_parser *p, const char *text)
{
	if (!kt_parser_accept(p, text))
		kt_parser_expected(p, kt_cc_printf(p->cc, "'%s'", text));
}

const struct kt_token *kt_parser_name(struct kt_parser *p, const char *what)
{
	if (p->at->kind != KT_T_NAME || kt_is_one_of(p->at->text, keywords))
		kt_parser_expected(p, what);
	return p->at++;
}

struct kt_span kt_parser_span(const struct kt_parser *p, const struct kt_token *first)
{
	struct kt_span span = first->span, last = p->at > first ? p->at[-1].span : span;

	if (last.file == span.file && last.offset >= span.offset)
		span.len = last.offset + last.len - span.offset;
	return span;
}

void kt_parser_descend(struct kt_parser *p)
{
	if (++p->depth > KT_MAX_DEPTH)
		kt_cc_fail(p->cc, p->at->span, "this nests over %d deep; split it into statements",
			   KT_MAX_DEPTH);
}

struct kt_node *kt_parser_refused(struct kt_parser *p, struct kt_span span, const char *why)
{
	struct kt_node *node = kt_node_new(p->cc, KT_N_REFUSED, span);

	node->text = why;
	return node;
}

static struct kt_node *make(struct kt_parser *p, enum kt_node_kind kind,
			    const struct kt_token *first, struct kt_node *a, struct kt_node *b)
{
	struct kt_node *node = kt_node_new(p->cc, kind, kt_parser_span(p, first));

	if (a)
		kt_node_add(p->cc, node, a);
	return b ? kt_node_add(p->cc, node, b) : node;
}

static const struct named_op *accept_op(struct kt_parser *p, const struct named_op *table)
{
	for (; p->at->kind == KT_T_OPERATOR && table->text; table++)
		if (kt_parser_accept(p, table->text))
			return table;
	return NULL;
}

static struct kt_node *strings(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	struct kt_buf *text = &p->cc->names->text;

	for (text->len = 0; p->at->kind == KT_T_STRING; p->at++) {
		kt_buf_puts(text, p->at->text);
		if (text->failed || text->len > KT_MAX_SCRIPT_BYTES)
			kt_cc_fail(p->cc, first->span, "this string is too long");
	}
	return kt_node_string(p->cc, kt_parser_span(p, first), kt_buf_str(text));
}

/* literal = ["-"] NUMBER | STRING... */
struct kt_node *kt_parser_literal(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	bool negative = kt_parser_accept(p, "-");
	u64 value = p->at->number;

	if (p->at->kind == KT_T_STRING && !negative)
		return strings(p);
	if (p->at->kind != KT_T_NUMBER)
		kt_parser_expected(p, "a number or a string");
	p->at++;
	return kt_node_number(p->cc, kt_parser_span(p, first), (s64)(negative ? -value : value));
}

static struct kt_node *bracketed(struct kt_parser *p)
{
	bool in_angles = p->in_angles;
	struct kt_node *node;

	p->in_angles = false;
	node = kt_parser_expression(p);
	p->in_angles = in_angles;
	return node;
}

/* Appends keys up to and including "]"; a wildcard is NULL. */
static void parse_keys(struct kt_parser *p, struct kt_node *node)
{
	do {
		if (node->kids.len == KT_MAX_KEYS)
			kt_cc_fail(p->cc, p->at->span, "an array has at most %d keys", KT_MAX_KEYS);
		kt_node_add(p->cc, node, kt_parser_accept(p, "*") ? NULL : bracketed(p));
	} while (kt_parser_accept(p, ","));
	kt_parser_expect(p, "]");
}

/* After the "(". */
static void arguments(struct kt_parser *p, struct kt_node *node)
{
	if (kt_parser_accept(p, ")"))
		return;
	do
		kt_node_add(p->cc, node, bracketed(p));
	while (kt_parser_accept(p, ","));
	if (!kt_parser_accept(p, ")"))
		kt_parser_expected(p, "',' or ')'");
}

static struct kt_node *named(struct kt_parser *p)
{
	const struct kt_token *name = kt_parser_name(p, "an expression");
	struct kt_node *node = make(p, KT_N_VAR, name, NULL, NULL);

	node->text = name->text;
	if (kt_parser_accept(p, "[")) {
		node->kind = KT_N_INDEX;
		parse_keys(p, node);
	} else if (kt_parser_accept(p, "(")) {
		bool to_string = name->text[0] == 's';

		node->kind = KT_N_CALL;
		p->cc->names->wants_groups |=
			kt_streq(name->text, "matched") || kt_streq(name->text, "ngroups");
		arguments(p, node);
		for (const struct named_op *print = prints; print->text; print++) {
			if (kt_streq(name->text + to_string, print->text)) {
				node->kind = KT_N_PRINT;
				node->op = print->op | (to_string ? KT_PRINT_TO_STRING : 0);
			}
		}
	}
	node->span = kt_parser_span(p, name);
	return node;
}

int kt_parser_extractor(const struct kt_token *token)
{
	static const char *const names[] = { "count", "sum",	  "min",      "max",
					     "avg",   "variance", "hist_log", "hist_linear" };

	return token->kind == KT_T_AT ? kt_word_index(token->text, names) : -1;
}

static void need_arguments(struct kt_parser *p, const struct kt_node *node, size_t least,
			   size_t most, const char *usage)
{
	if (node->kids.len < least || node->kids.len > most)
		kt_cc_fail(p->cc, node->span, "expected @%s(%s)", node->text, usage);
}

static void make_extract(struct kt_parser *p, struct kt_node *node, enum kt_extractor extractor)
{
	if (extractor == KT_X_HIST_LINEAR)
		need_arguments(p, node, 4, 4, "AGGREGATE, LOW, HIGH, STEP");
	else
		need_arguments(p, node, 1, extractor == KT_X_VARIANCE ? 2 : 1, "AGGREGATE");
	if (kt_kid(node, 0)->kind != KT_N_VAR && kt_kid(node, 0)->kind != KT_N_INDEX)
		kt_cc_fail(p->cc, kt_kid(node, 0)->span, "@%s takes a global that <<< fills",
			   node->text);
	node->kind = KT_N_EXTRACT;
	node->op = extractor;
}

static void make_cast(struct kt_parser *p, struct kt_node *node)
{
	need_arguments(p, node, 2, 3, "POINTER, \"TYPE\"[, \"MODULE\"]");
	for (size_t i = 1; i < node->kids.len; i++) {
		kt_fold(p->cc, kt_kid(node, i), false);
		if (kt_kid(node, i)->kind != KT_N_STRING)
			kt_cc_fail(p->cc, kt_kid(node, i)->span,
				   "@cast takes a string literal here");
	}
	node->kind = KT_N_CAST;
	node->text = kt_kid(node, 1)->text;
	node->kids.items[1] = kt_kid(node, 2);
	node->kids.len--;
}

static void make_choice(struct kt_parser *p, struct kt_node *node)
{
	struct kt_node *test = kt_node_new(p->cc, KT_N_DEFINED, node->span), *first;

	need_arguments(p, node, 2, 2, "A, B");
	first = kt_kid(node, 0);
	kt_node_add(p->cc, node, kt_kid(node, 1));
	node->kids.items[1] = first;
	node->kids.items[0] = kt_node_add(p->cc, test, kt_node_clone(p->cc, first));
	node->kind = KT_N_TERNARY;
}

static s64 constant_argument(struct kt_parser *p, const struct kt_node *node)
{
	kt_fold(p->cc, kt_kid(node, 0), false);
	return kt_kid(node, 0)->kind == KT_N_NUMBER ? kt_kid(node, 0)->number : -1;
}

/* @kderef(4, p) is __kderef4(p). */
static void make_load(struct kt_parser *p, struct kt_node *node)
{
	s64 size;

	need_arguments(p, node, 2, 2, "SIZE, ADDRESS");
	size = constant_argument(p, node);
	if (size != 1 && size != 2 && size != 4 && size != 8)
		kt_cc_fail(p->cc, kt_kid(node, 0)->span, "the size is 1, 2, 4 or 8");
	node->kind = KT_N_CALL;
	node->text = kt_cc_printf(p->cc, "__%s%d", node->text, (int)size);
	node->kids.items[0] = node->kids.items[--node->kids.len];
}

/* @kregister(5) is register("rdi"): the numbers are DWARF's. */
static void make_register(struct kt_parser *p, struct kt_node *node)
{
	static const char *const x86[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp" };
	bool is_x86 = kt_syscall_abi_native() == KT_ABI_X86_64;
	const char *name;
	s64 number;

	need_arguments(p, node, 1, 1, "NUMBER");
	number = constant_argument(p, node);
	if (number < 0 || number > (is_x86 ? 16 : 31))
		kt_cc_fail(p->cc, kt_kid(node, 0)->span, "no register has this number in DWARF");
	if (is_x86)
		name = number < 8   ? x86[number] :
		       number == 16 ? "rip" :
				      kt_cc_printf(p->cc, "r%d", (int)number);
	else
		name = number == 31 ? "sp" :
		       number == 30 ? "lr" :
				      kt_cc_printf(p->cc, "x%d", (int)number);
	node->kind = KT_N_CALL;
	node->text = "u_register";
	node->kids.items[0] = kt_node_string(p->cc, node->span, name);
}

/* The kernel's macros are not in its types, but those of system calls are known. */
static void fold_constant(struct kt_parser *p, struct kt_node *node)
{
	const struct kt_node *name = kt_kid(node, 0);
	s64 value;

	if (node->kids.len == 1 && name->kind == KT_N_STRING && kt_arg_constant(name->text, &value))
		*node = *kt_node_number(p->cc, node->span, value);
}

/* Before @const, scripts wrote a constant as C: a name, and perhaps comments such as "pure". */
static struct kt_node *embedded(struct kt_parser *p)
{
	struct kt_span span = p->at++->span;
	struct kt_node *node = kt_node_new(p->cc, KT_N_AT, span);
	const char *at = kt_span_text(p->cc, span), *name = NULL;

	for (at += 2; *at && !kt_streq(at, "%}");) {
		size_t len = kt_name_length(at);

		if (isspace((u8)*at)) {
			at++;
		} else if (kt_starts_with(at, "/*") && strstr(at + 2, "*/")) {
			at = strstr(at + 2, "*/") + 2;
		} else if (!name && len && !islower((u8)*at) && !isdigit((u8)*at)) {
			name = kt_cc_dup(p->cc, at, len);
			at += len;
		} else {
			return kt_parser_refused(p, span, KT_NO_EMBEDDED_C);
		}
	}
	if (!name)
		return kt_parser_refused(p, span, KT_NO_EMBEDDED_C);
	node->text = "const";
	fold_constant(p, kt_node_add(p->cc, node, kt_node_string(p->cc, span, name)));
	return node;
}

static struct kt_node *at_operator(struct kt_parser *p)
{
	const struct kt_token *name = p->at++;
	struct kt_node *node = make(p, KT_N_AT, name, NULL, NULL);
	int extractor = kt_parser_extractor(name);

	node->text = name->text;
	if (kt_parser_accept(p, "("))
		arguments(p, node);
	node->span = kt_parser_span(p, name);
	if (extractor >= 0) {
		make_extract(p, node, extractor);
	} else if (kt_streq(name->text, "cast")) {
		make_cast(p, node);
	} else if (kt_streq(name->text, "choose_defined")) {
		make_choice(p, node);
	} else if (kt_streq(name->text, "defined") || kt_streq(name->text, "entry")) {
		need_arguments(p, node, 1, 1, "EXPRESSION");
		node->kind = name->text[0] == 'd' ? KT_N_DEFINED : KT_N_ENTRY;
	} else if (kt_streq(name->text, "kderef") || kt_streq(name->text, "uderef")) {
		make_load(p, node);
	} else if (kt_streq(name->text, "kregister") || kt_streq(name->text, "uregister")) {
		make_register(p, node);
	} else if (kt_streq(name->text, "const")) {
		fold_constant(p, node);
	} else if (kt_streq(name->text, "probewrite")) {
		return kt_node_number(p->cc, node->span, 0);
	}
	return node;
}

/* Names @node, and wraps it if the name ends in $ or $$. */
static struct kt_node *prettify(struct kt_parser *p, struct kt_node *node, const char *name)
{
	size_t len = strlen(name), dollars = 0;
	struct kt_node *pretty;

	while (dollars + 1 < len && name[len - dollars - 1] == '$')
		dollars++;
	node->text = dollars ? kt_cc_dup(p->cc, name, len - dollars) : name;
	if (!dollars)
		return node;
	pretty = kt_node_new(p->cc, KT_N_PRETTY, node->span);
	pretty->number = (s64)kt_min(dollars, 2);
	return kt_node_add(p->cc, pretty, node);
}

struct kt_node *kt_parser_primary(struct kt_parser *p)
{
	const struct kt_token *token = p->at;
	struct kt_node *node;

	switch (token->kind) {
	case KT_T_NUMBER:
	case KT_T_STRING:
		return kt_parser_literal(p);
	case KT_T_TARGET:
		p->at++;
		return prettify(p, make(p, KT_N_TARGET, token, NULL, NULL), token->text);
	case KT_T_AT:
		return at_operator(p);
	case KT_T_EMBEDDED:
		return embedded(p);
	default:
		if (!kt_parser_accept(p, "("))
			return named(p);
		node = bracketed(p);
		kt_parser_expect(p, ")");
		return node;
	}
}

/* Whether @node may be written to. A write to the traced program is refused, not a mistake. */
static bool is_variable(struct kt_parser *p, const struct kt_node *node)
{
	if (node->kind == KT_N_VAR || node->kind == KT_N_INDEX)
		return true;
	if (node->kind < KT_N_TARGET || node->kind > KT_N_AT)
		kt_cc_fail(p->cc, node->span,
			   "only a variable or an array's element can be changed");
	return false;
}

static struct kt_node *refuse_write(struct kt_parser *p, const struct kt_node *target)
{
	struct kt_node *node;

	if (target->kind == KT_N_AT && !target->kids.len)
		kt_cc_fail(p->cc, target->span, "there is no macro @%s", target->text);
	node = kt_parser_refused(
		p, target->span,
		"writing to a $variable needs guru mode, which ktrace does not have: it only observes");
	node->number = 1;
	return node;
}

static struct kt_node *increment(struct kt_parser *p, const struct kt_token *first,
				 const struct kt_token *sign, struct kt_node *target)
{
	struct kt_node *node;

	if (!is_variable(p, target))
		return refuse_write(p, target);
	node = make(p, KT_N_INCREMENT, first, target, NULL);
	node->number = sign->text[0] == '+' ? 1 : -1;
	node->op = sign == first ? KT_OP_NONE : KT_OP_POST;
	return node;
}

/* postfix = primary ("->" NAME | "[" expression "]")... ["++" | "--"] */
static struct kt_node *postfix(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	struct kt_node *node = kt_parser_primary(p), *index;

	for (;; kt_parser_descend(p)) {
		if (kt_parser_accept(p, "->")) {
			if (p->at->kind != KT_T_NAME)
				kt_parser_expected(p, "the name of a member");
			p->at++;
			node = prettify(p, make(p, KT_N_MEMBER, first, node, NULL), p->at[-1].text);
		} else if (kt_parser_accept(p, "[")) {
			index = bracketed(p);
			kt_parser_expect(p, "]");
			node = make(p, kt_is_histogram(node) ? KT_N_BUCKET : KT_N_SUBSCRIPT, first,
				    node, index);
		} else {
			break;
		}
	}
	/* After what cannot be changed, ++ starts the next statement. */
	if ((kt_parser_at(p, "++") || kt_parser_at(p, "--")) &&
	    (p->at->glued || node->kind == KT_N_VAR || node->kind == KT_N_INDEX))
		return increment(p, first, p->at++, node);
	return node;
}

static struct kt_node *prefixed(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	const struct named_op *op = accept_op(p, unaries);
	struct kt_node *node;

	if (op) {
		node = make(p, KT_N_UNARY, first, unary(p), NULL);
		node->op = op->op;
		return op->op == KT_OP_NONE ? kt_kid(node, 0) : node;
	}
	if (kt_parser_accept(p, "&"))
		return make(p, KT_N_ADDRESS, first, unary(p), NULL);
	if (kt_parser_accept(p, "++") || kt_parser_accept(p, "--"))
		return increment(p, first, first, unary(p));
	return postfix(p);
}

static struct kt_node *unary(struct kt_parser *p)
{
	u32 depth = p->depth;
	struct kt_node *node;

	kt_parser_descend(p);
	node = prefixed(p);
	p->depth = depth;
	return node;
}

/* After the "in". */
static struct kt_node *membership(struct kt_parser *p, const struct kt_token *first,
				  struct kt_node *node)
{
	node->text = kt_parser_name(p, "the name of an array")->text;
	node->span = kt_parser_span(p, first);
	return node;
}

static const struct binary *binary_at(const struct kt_parser *p)
{
	if (p->in_angles && kt_parser_at(p, ">"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		if (kt_parser_at(p, binaries[i].text))
			return &binaries[i];
	return NULL;
}

static struct kt_node *binary(struct kt_parser *p, enum level least)
{
	const struct kt_token *first = p->at;
	const struct binary *op;
	struct kt_node *node;
	u32 depth = p->depth;

	if (kt_parser_accept(p, "[")) {
		node = make(p, KT_N_IN, first, NULL, NULL);
		parse_keys(p, node);
		kt_parser_expect(p, "in");
		membership(p, first, node);
	} else {
		node = unary(p);
	}
	while ((op = binary_at(p)) && op->level >= least) {
		p->at++;
		kt_parser_descend(p);
		if (op->kind == KT_N_IN)
			node = membership(p, first, make(p, KT_N_IN, first, node, NULL));
		else
			node = make(p, op->kind, first, node, binary(p, op->level + 1));
		node->op = op->op;
	}
	p->depth = depth;
	return node;
}

/* expression = binary ["?" expression ":" expression | ASSIGNMENT expression] */
struct kt_node *kt_parser_expression(struct kt_parser *p)
{
	const struct kt_token *first = p->at;
	const struct named_op *op;
	struct kt_node *node;

	kt_parser_descend(p);
	node = binary(p, OR);
	op = accept_op(p, assignments);
	if (op) {
		bool writable = is_variable(p, node);
		struct kt_node *value = kt_parser_expression(p);

		node = writable ? make(p, KT_N_ASSIGN, first, node, value) : refuse_write(p, node);
		node->op = op->op;
	} else if (kt_parser_accept(p, "?")) {
		node = make(p, KT_N_TERNARY, first, node, bracketed(p));
		kt_parser_expect(p, ":");
		kt_node_add(p->cc, node, kt_parser_expression(p));
		node->span = kt_parser_span(p, first);
	}
	p->depth--;
	return node;
}
