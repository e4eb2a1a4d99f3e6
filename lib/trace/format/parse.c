/* Parses the C expressions that are a print format's arguments, and folds their constants. */
#include <ctype.h>

#include "base/escape.h"
#include "base/words.h"
#include "trace/format/internal.h"

#define MAX_DEPTH 200
#define MAX_TEXT (256 << 10)
#define MAX_LOCALS 2
#define MAX_LOCAL_USES 8 /* each use evaluates the value again */

/* The variables of a ({ ... }), as the kernel's min() and max() leave them. */
struct block {
	struct {
		const char *name;
		const struct kt_format_expr *value;
	} locals[MAX_LOCALS];
	size_t nr_locals, nr_uses;
};

struct parser {
	struct kt_formats *shared;
	const struct kt_event *event;
	const char *at;
	unsigned int depth;
	unsigned int nr_names; /* unknown ones, so far */
	struct block *block;
	bool failed;
};

static const struct kt_format_expr nothing = { .op = KT_OP_NUMBER };

static const struct kt_format_expr *parse_expr(struct parser *p);
static const struct kt_format_expr *parse_unary(struct parser *p);

static const struct kt_format_expr *fail(struct parser *p)
{
	p->failed = true;
	p->at = "";
	return &nothing;
}

static char peek(struct parser *p)
{
	while (isspace((u8)*p->at))
		p->at++;
	return *p->at;
}

static bool take(struct parser *p, const char *token)
{
	if (peek(p) != *token || !kt_starts_with(p->at, token))
		return false;
	p->at += strlen(token);
	return true;
}

static void expect(struct parser *p, const char *token)
{
	if (!take(p, token))
		fail(p);
}

static char *copy(struct parser *p, const char *text, size_t len)
{
	char *result = kt_arena_dup(&p->shared->arena, text, len);

	if (!result)
		fail(p);
	return result;
}

static const char *parse_word(struct parser *p)
{
	size_t len = peek(p) ? kt_name_length(p->at) : 0;

	p->at += len;
	if (!len)
		fail(p);
	return (len ? copy(p, p->at - len, len) : NULL) ?: "";
}

static bool is_constant(const struct kt_format_expr *expr)
{
	return !expr || expr->op == KT_OP_NUMBER;
}

static u32 height(const struct kt_format_expr *expr)
{
	return expr ? expr->height : 0;
}

static const struct kt_format_expr *make(struct parser *p, struct kt_format_expr expr)
{
	bool arithmetic = expr.op >= KT_OP_NOT || expr.op == KT_OP_MASK;
	struct kt_format_expr *made;

	if (expr.op == KT_OP_CHOICE && is_constant(expr.a))
		return expr.a->number ? expr.b : expr.c;
	if (arithmetic && is_constant(expr.a) && is_constant(expr.b))
		expr = (struct kt_format_expr){ KT_OP_NUMBER,
						.number = kt_expr_number(NULL, &expr) };
	expr.height = 1 + kt_max(height(expr.a), kt_max(height(expr.b), height(expr.c)));
	made = expr.height > MAX_DEPTH ? NULL :
					 kt_arena_dup(&p->shared->arena, &expr, sizeof(expr));
	return made ? made : fail(p);
}

static const struct kt_format_expr *make_number(struct parser *p, u64 number)
{
	return make(p, (struct kt_format_expr){ KT_OP_NUMBER, .number = number });
}

void kt_c_unescape(char *s)
{
	static const char letters[] = "ntr", meanings[] = "\n\t\r";
	char *to = s;

	for (; *s; s++) {
		const char *letter = NULL;

		if (*s == '\\' && s[1])
			letter = strchr(letters, *++s);
		*to++ = *(letter ? meanings + (letter - letters) : s);
	}
	*to = '\0';
}

/* Joins adjacent literals. */
static const char *parse_string(struct parser *p)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char *result;

	if (peek(p) != '"')
		fail(p);
	while (take(p, "\"")) {
		size_t len = 0;

		while (p->at[len] && p->at[len] != '"')
			len += p->at[len] == '\\' && p->at[len + 1] ? 2 : 1;
		kt_buf_add(&text, p->at, len);
		p->at += len;
		expect(p, "\"");
	}
	result = copy(p, kt_buf_str(&text), text.len);
	if (result)
		kt_c_unescape(result);
	return result ? result : "";
}

static const char *parse_printable(struct parser *p)
{
	KT_AUTO_BUF struct kt_buf safe = { 0 };
	const char *text = parse_string(p);

	kt_escape_lines(&safe, text, strlen(text));
	return copy(p, kt_buf_str(&safe), safe.len) ?: "";
}

static bool is_probe(const struct kt_event *event)
{
	return kt_event_field(event, "__probe_ip") || kt_event_field(event, "__probe_func") ||
	       kt_starts_with(event->system, "ktrace");
}

static const struct kt_format_expr *parse_field(struct parser *p, enum kt_format_op op)
{
	bool is_common = take(p, "ent.");
	const char *name = parse_word(p);
	const struct kt_field *field = kt_event_field(
		p->event,
		is_common ? kt_arena_printf(&p->shared->arena, "common_%s", name) ?: "" : name);
	const struct kt_format_expr *expr =
		field ? make(p, (struct kt_format_expr){ op, .field = field }) : fail(p);

	/* trace-cmd shows an s16 of -3 as 65533, which is no good to whoever asked for that type.
	 */
	if (expr->op == KT_OP_FIELD && field && field->type == KT_TYPE_INT && field->is_signed &&
	    field->size < 4 && is_probe(p->event))
		return make(p, (struct kt_format_expr){ KT_OP_EXTEND, .a = expr,
							.number = field->size });
	return expr;
}

/* The size of the type named by @len bytes at @name; 0 if they are not known to name one. */
static size_t type_size(const struct parser *p, const char *name, size_t len)
{
	static const struct {
		const char *name;
		u8 size;
	} types[] = {
		{ "char", 1 },	    { "u8", 1 },       { "s8", 1 },	  { "uint8_t", 1 },
		{ "short", 2 },	    { "u16", 2 },      { "s16", 2 },	  { "uint16_t", 2 },
		{ "int", 4 },	    { "unsigned", 4 }, { "u32", 4 },	  { "s32", 4 },
		{ "uint32_t", 4 },  { "u64", 8 },      { "s64", 8 },	  { "uint64_t", 8 },
		{ "long long", 8 }, { "long", 0 },     { "long int", 0 }, { "size_t", 0 },
	};

	while (len && name[len - 1] == ' ')
		len--;
	if (len && name[len - 1] == '*')
		return p->shared->long_size;
	if (len > strlen("unsigned ") && kt_starts_with(name, "unsigned ")) {
		name += strlen("unsigned ");
		len -= strlen("unsigned ");
	}
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strlen(types[i].name) == len && !memcmp(types[i].name, name, len))
			return types[i].size ?: p->shared->long_size;
	return 0;
}

/* The length of the words and stars before a closing parenthesis; 0 if there is anything else. */
static size_t type_length(const char *s)
{
	size_t len = 0;

	if (isdigit((u8)*s))
		return 0;
	while (kt_name_length(s + len))
		for (len += kt_name_length(s + len); s[len] == ' ';)
			len++;
	len += len ? strspn(s + len, "* ") : 0;
	return s[len] == ')' ? len : 0;
}

/* Without the kernel's headers, only what follows tells "(name)" from a cast. */
static bool is_cast(const struct parser *p, size_t len)
{
	const char *next = p->at + len + 1;

	next += strspn(next, " ");
	if (!len || kt_starts_with(p->at, "REC)"))
		return false;
	if (kt_name_length(next) || (*next && strchr("(\"'~", *next)) ||
	    (*next == '!' && next[1] != '='))
		return true;
	return *next && strchr("-+&", *next) &&
	       (type_size(p, p->at, len) || kt_name_length(p->at) + 1 < len);
}

static const struct kt_format_expr *parse_cast(struct parser *p, size_t len)
{
	size_t size = type_size(p, p->at, len);
	bool is_pointer = memchr(p->at, '*', len);
	const struct kt_format_expr *value;

	p->at += len + 1;
	value = parse_unary(p);
	if (!size || size > 4 || is_pointer ||
	    (size == p->shared->long_size && !is_constant(value)))
		return value;
	return make(p, (struct kt_format_expr){ KT_OP_MASK, .a = value,
						.number = (UINT64_C(1) << (8 * size)) - 1 });
}

static const struct kt_format_expr *parse_sizeof(struct parser *p)
{
	size_t len = peek(p) ? type_length(p->at) : 0, size = type_size(p, p->at, len);
	const struct kt_format_expr *of;

	if (size) {
		p->at += len;
		return make_number(p, size);
	}
	of = parse_expr(p);
	return of->op == KT_OP_FIELD ? make_number(p, of->field->size) : fail(p);
}

/* Old kernels left these names in their formats. */
static s64 known_name(const char *name)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };

	for (size_t i = 0; i < ARRAY_SIZE(softirqs); i++)
		if (kt_starts_with(name, softirqs[i]) &&
		    kt_streq(name + strlen(softirqs[i]), "_SOFTIRQ"))
			return (s64)i;
	if (kt_streq(name, "HRTIMER_NORESTART"))
		return 0;
	return kt_streq(name, "HRTIMER_RESTART") ? 1 : -1;
}

/* Reads ", { VALUE, "TEXT" }" any number of times. An entry with no text ends the table. */
static const struct kt_label *parse_labels(struct parser *p)
{
	struct kt_label *first = NULL, **link = &first;

	while (take(p, ",") && take(p, "{")) {
		unsigned int nr_names = p->nr_names;
		const struct kt_format_expr *value = peek(p) == '}' ? &nothing : parse_expr(p);
		const struct kt_format_expr *text = take(p, ",") ? parse_expr(p) : &nothing;
		struct kt_label label = { .value = (s64)value->number, .text = text->text };

		expect(p, "}");
		if (nr_names != p->nr_names || !is_constant(value))
			label.value = value->op == KT_OP_NAME ? known_name(value->text) : -1;
		if (text->op != KT_OP_STRING)
			continue;
		*link = kt_arena_dup(&p->shared->arena, &label, sizeof(label));
		if (*link)
			link = &(*link)->next;
		else
			fail(p);
	}
	return first;
}

/* In @args, f is a field's name, e an expression, s a string and l a table of labels. */
static const struct function {
	const char *name, *args;
	enum kt_format_op op;
	u8 number;
} functions[] = {
	{ "__get_str", "f", KT_OP_CONTENTS },
	{ "__get_rel_str", "f", KT_OP_CONTENTS },
	{ "__get_dynamic_array", "f", KT_OP_CONTENTS },
	{ "__get_rel_dynamic_array", "f", KT_OP_CONTENTS },
	{ "__get_sockaddr", "f", KT_OP_CONTENTS },
	{ "__get_rel_sockaddr", "f", KT_OP_CONTENTS },
	{ "__get_dynamic_array_len", "f", KT_OP_LENGTH },
	{ "__get_rel_dynamic_array_len", "f", KT_OP_LENGTH },
	{ "__get_bitmask", "f", KT_OP_BITMASK },
	{ "__get_rel_bitmask", "f", KT_OP_BITMASK },
	{ "__get_cpumask", "f", KT_OP_CPUMASK },
	{ "__get_rel_cpumask", "f", KT_OP_CPUMASK },
	{ "__print_flags", "esl", KT_OP_FLAGS },
	{ "__print_flags_u64", "esl", KT_OP_FLAGS },
	{ "__print_symbolic", "el", KT_OP_SYMBOLIC },
	{ "__print_symbolic_u64", "el", KT_OP_SYMBOLIC },
	{ "__print_hex", "ee", KT_OP_HEX },
	{ "__print_hex_str", "ee", KT_OP_HEX_STRING },
	{ "__print_array", "eee", KT_OP_ARRAY },
	{ "__builtin_expect", "ee", KT_OP_MASK },
	{ "__builtin_constant_p", "e", KT_OP_NUMBER },
	{ "__builtin_bswap16", "e", KT_OP_SWAB, 2 },
	{ "__builtin_bswap32", "e", KT_OP_SWAB, 4 },
	{ "__builtin_bswap64", "e", KT_OP_SWAB, 8 },
	{ "__fswab16", "e", KT_OP_SWAB, 2 },
	{ "__fswab32", "e", KT_OP_SWAB, 4 },
	{ "__fswab64", "e", KT_OP_SWAB, 8 },
};

static const struct kt_format_expr *parse_arguments(struct parser *p,
						    const struct function *function)
{
	struct kt_format_expr call = { function->op, .number = function->number };
	const struct kt_format_expr **operands[] = { &call.a, &call.b, &call.c };

	if (*function->args == 'f')
		return parse_field(p, function->op);
	for (size_t i = 0; i < ARRAY_SIZE(operands) && function->args[i]; i++) {
		if (i && function->args[i] != 'l')
			expect(p, ",");
		if (function->args[i] == 'e')
			*operands[i] = parse_expr(p);
		else if (function->args[i] == 's')
			call.text = parse_printable(p);
		else
			call.labels = parse_labels(p);
	}
	return function->op == KT_OP_MASK ? call.a : make(p, call);
}

/* Bytes, such as those given to write(), read best in hexadecimal. */
static const struct kt_format_expr *parse_dynamic_array(struct parser *p)
{
	const struct kt_format_expr *array = parse_field(p, KT_OP_CONTENTS), *size, *count;

	expect(p, ",");
	size = parse_expr(p);
	if (p->failed)
		return &nothing;
	count = make(p, (struct kt_format_expr){ KT_OP_LENGTH, .field = array->field });
	if (is_constant(size) && size->number == 1)
		return make(p, (struct kt_format_expr){ KT_OP_HEX, .a = array, .b = count });
	count = make(p, (struct kt_format_expr){ KT_OP_DIV, .a = count, .b = size });
	return make(p, (struct kt_format_expr){ KT_OP_ARRAY, .a = array, .b = count, .c = size });
}

/* (p, STRING, LENGTH), which escapes the string, as is done here to all. */
static const struct kt_format_expr *parse_untrusted_string(struct parser *p)
{
	const struct kt_format_expr *string;

	expect(p, "p");
	expect(p, ",");
	string = parse_expr(p);
	expect(p, ",");
	parse_expr(p);
	return string;
}

static const struct kt_format_expr *parse_call(struct parser *p, const char *name)
{
	if (kt_streq(name, "__print_dynamic_array"))
		return parse_dynamic_array(p);
	if (kt_streq(name, "__trace_print_untrusted_str"))
		return parse_untrusted_string(p);
	if (kt_streq(name, "sizeof"))
		return parse_sizeof(p);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (kt_streq(name, functions[i].name))
			return parse_arguments(p, &functions[i]);
	return fail(p);
}

static const struct kt_format_expr *parse_character(struct parser *p)
{
	size_t len = *p->at == '\\' ? 2 : 1;
	char text[3] = { 0 };

	if (strnlen(p->at, len) < len)
		return fail(p);
	memcpy(text, p->at, len);
	p->at += len;
	expect(p, "'");
	if (kt_streq(text, "\\0"))
		return make_number(p, 0);
	kt_c_unescape(text);
	return make_number(p, (u8)*text);
}

/* Takes "TYPE NAME =" and returns the name, if that is what comes. */
static const char *parse_declarator(struct parser *p)
{
	const char *at = p->at + strspn(p->at, " "), *name = NULL;

	for (; kt_name_length(at); at += strspn(at, " ")) {
		name = at;
		at += kt_name_length(at);
	}
	if (!name || at[0] != '=' || at[1] == '=')
		return NULL;
	p->at = at + 1;
	return copy(p, name, kt_name_length(name));
}

/* { DECLARATION; ... VALUE; }, with no other inside it. */
static const struct kt_format_expr *parse_block(struct parser *p)
{
	const struct kt_format_expr *value;
	struct block block = { 0 };
	const char *name;

	if (p->block)
		return fail(p);
	p->block = &block;
	while (block.nr_locals < MAX_LOCALS && (name = parse_declarator(p))) {
		block.locals[block.nr_locals].value = parse_expr(p);
		block.locals[block.nr_locals++].name = name;
		expect(p, ";");
	}
	value = parse_expr(p);
	expect(p, ";");
	expect(p, "}");
	p->block = NULL;
	return value;
}

static const struct kt_format_expr *parse_name(struct parser *p, const char *name)
{
	struct block *block = p->block;

	for (size_t i = 0; block && i < block->nr_locals; i++)
		if (kt_streq(name, block->locals[i].name))
			return ++block->nr_uses > MAX_LOCAL_USES ? fail(p) : block->locals[i].value;
	p->nr_names++;
	return make(p, (struct kt_format_expr){ KT_OP_NAME, .text = name,
						.number = kt_address_of_name(p->shared, name) });
}

static const struct kt_format_expr *parse_primary(struct parser *p)
{
	const struct kt_format_expr *expr;
	const char *word;

	if (take(p, "REC->") || take(p, "(REC)->"))
		return parse_field(p, KT_OP_FIELD);
	if (peek(p) == '"')
		return make(p, (struct kt_format_expr){ KT_OP_STRING, .text = parse_printable(p) });
	if (take(p, "'"))
		return parse_character(p);
	if (take(p, "(")) {
		size_t len = peek(p) ? type_length(p->at) : 0;

		if (len && is_cast(p, len))
			return parse_cast(p, len);
		expr = take(p, "{") ? parse_block(p) : parse_expr(p);
	} else {
		word = parse_word(p);
		if (isdigit((u8)*word))
			return make_number(p, strtoull(word, NULL, 0));
		if (!take(p, "("))
			return parse_name(p, word);
		expr = parse_call(p, word);
	}
	expect(p, ")");
	return expr;
}

static const struct kt_format_expr *parse_postfix(struct parser *p)
{
	const struct kt_format_expr *expr = parse_primary(p);

	if (!take(p, "["))
		return expr;
	if (expr->op != KT_OP_FIELD && expr->op != KT_OP_CONTENTS)
		return fail(p);
	expr = make(p, (struct kt_format_expr){ KT_OP_INDEX, .field = expr->field,
						.a = parse_expr(p) });
	expect(p, "]");
	return expr;
}

static const struct kt_format_expr *parse_unary(struct parser *p)
{
	const struct kt_format_expr *expr;

	if (++p->depth > MAX_DEPTH)
		expr = fail(p);
	else if (take(p, "!"))
		expr = make(p, (struct kt_format_expr){ KT_OP_NOT, .a = parse_unary(p) });
	else if (take(p, "~"))
		expr = make(p, (struct kt_format_expr){ KT_OP_INVERT, .a = parse_unary(p) });
	else if (take(p, "-"))
		expr = make(p, (struct kt_format_expr){ KT_OP_NEGATE, .a = parse_unary(p) });
	else if (take(p, "+") || take(p, "&")) /* %pI4 and the like take a field's address */
		expr = parse_unary(p);
	else
		expr = parse_postfix(p);
	p->depth--;
	return expr;
}

/* A token comes before any that is its beginning. */
static const struct infix {
	const char *token;
	enum kt_format_op op;
	int rank;
} infixes[] = {
	{ "||", KT_OP_EITHER, 1 }, { "&&", KT_OP_BOTH, 2 }, { "|", KT_OP_OR, 3 },
	{ "^", KT_OP_XOR, 4 },	   { "&", KT_OP_AND, 5 },   { "==", KT_OP_EQ, 6 },
	{ "!=", KT_OP_NE, 6 },	   { "<<", KT_OP_SHL, 8 },  { ">>", KT_OP_SHR, 8 },
	{ "<=", KT_OP_LE, 7 },	   { ">=", KT_OP_GE, 7 },   { "<", KT_OP_LT, 7 },
	{ ">", KT_OP_GT, 7 },	   { "+", KT_OP_ADD, 9 },   { "-", KT_OP_SUB, 9 },
	{ "*", KT_OP_MUL, 10 },	   { "/", KT_OP_DIV, 10 },  { "%", KT_OP_MOD, 10 },
};

static const struct infix *next_infix(struct parser *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(infixes); i++)
		if (peek(p) == *infixes[i].token && kt_starts_with(p->at, infixes[i].token))
			return &infixes[i];
	return NULL;
}

static const struct kt_format_expr *parse_binary(struct parser *p, int min_rank)
{
	const struct kt_format_expr *left = parse_unary(p);

	for (const struct infix *infix; (infix = next_infix(p)) && infix->rank >= min_rank;) {
		expect(p, infix->token);
		left = make(p, (struct kt_format_expr){ infix->op, .a = left,
							.b = parse_binary(p, infix->rank + 1) });
	}
	return left;
}

static const struct kt_format_expr *parse_expr(struct parser *p)
{
	struct kt_format_expr choice = { KT_OP_CHOICE, .a = parse_binary(p, 1) };

	if (!take(p, "?"))
		return choice.a;
	if (++p->depth > MAX_DEPTH)
		fail(p);
	choice.b = peek(p) == ':' ? choice.a : parse_expr(p);
	expect(p, ":");
	choice.c = parse_expr(p);
	p->depth--;
	return make(p, choice);
}

bool kt_print_fmt_parse(struct kt_formats *shared, const struct kt_event *event, const char *text,
			struct kt_print_fmt *fmt)
{
	struct parser p = { .shared = shared, .event = event, .at = text };

	if (strlen(text) > MAX_TEXT)
		return false;
	fmt->format = parse_string(&p);
	for (fmt->nr_args = 0; fmt->nr_args < KT_FORMAT_MAX_ARGS && take(&p, ",");)
		fmt->args[fmt->nr_args++] = parse_expr(&p);
	return !p.failed && !peek(&p);
}
