/* Text to tokens. Script arguments are put in here. */
#include <ctype.h>

#include "base/escape.h"
#include "script/front.h"

struct lexer {
	struct kt_compiler *cc;
	const struct kt_file *file;
	const char *at, *end, *start;
	kt_tokens *out;
	bool glued;
	const struct kt_span *argument; /* where the text stands, if it is that of a $1 */
};

/* Longer ones come first. */
static const char *const operators[] = {
	">>>=", ">>>", "<<<", "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "=~", "!~", "&&",
	"||",	"++",  "--",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", ".=", "->", "%(",
	"%?",	"%:",  "%)",  "(",   ")",   "{",  "}",	"[",  "]",  ",",  ";",	".",  "=",  "+",
	"-",	"*",   "/",   "%",   "&",   "|",  "^",	"~",  "!",  "<",  ">",	"?",  ":",
};

static struct kt_span here(const struct lexer *lx)
{
	if (lx->argument)
		return *lx->argument;
	return (struct kt_span){ lx->file, lx->start - lx->file->text, lx->at - lx->start };
}

static void emit(struct lexer *lx, enum kt_token_kind kind, const char *text, s64 number)
{
	kt_list_push(lx->cc, lx->out, (struct kt_token){ kind, lx->glued, text, number, here(lx) });
	lx->glued = true;
}

static bool looking_at(const struct lexer *lx, const char *text)
{
	return *lx->at == *text && !strncmp(lx->at, text, strlen(text));
}

static void skip_past(struct lexer *lx, const char *closer, const char *what)
{
	const char *found = memmem(lx->at + 2, lx->end - lx->at - 2, closer, 2);

	lx->at += 2;
	if (!found)
		kt_cc_fail(lx->cc, here(lx), "this %s has no closing %s", what, closer);
	lx->at = found + 2;
}

static bool skip_blank(struct lexer *lx)
{
	if (isspace((u8)*lx->at))
		lx->at++;
	else if (*lx->at == '#' || looking_at(lx, "//"))
		lx->at += strcspn(lx->at, "\n");
	else if (looking_at(lx, "/*"))
		skip_past(lx, "*/", "comment");
	else if (looking_at(lx, "\xc2\xa0")) /* the no-break space of text from a web page */
		lx->at += 2;
	else
		return false;
	lx->glued = false;
	return true;
}

static bool is_name_char(char c)
{
	return isalnum((u8)c) || c == '_' || c == '$';
}

static const char *take_word(struct lexer *lx)
{
	const char *word = lx->at;

	while (is_name_char(*lx->at))
		lx->at++;
	return kt_cc_dup(lx->cc, word, lx->at - word);
}

static void scan_number(struct lexer *lx)
{
	const char *word = take_word(lx);
	char *end;
	u64 value;

	errno = 0;
	value = strtoull(word, &end, 0);
	if (*end)
		kt_cc_fail(lx->cc, here(lx), "'%s' is not a number%s", word,
			   isdigit((u8)*end) ? ": a leading 0 means octal" : "");
	if (errno)
		kt_cc_fail(lx->cc, here(lx), "%s does not fit in 64 bits", word);
	if (lx->at[0] == '.' && isdigit((u8)lx->at[1]))
		kt_cc_fail(lx->cc, here(lx),
			   "numbers are whole: use a smaller unit for a fraction");
	emit(lx, KT_T_NUMBER, word, (s64)value);
}

static int take_digits(struct lexer *lx, int base, int most)
{
	int value = 0;

	for (; most && isxdigit((u8)*lx->at); most--, lx->at++) {
		int digit = isdigit((u8)*lx->at) ? *lx->at - '0' : tolower((u8)*lx->at) - 'a' + 10;

		if (digit >= base)
			break;
		value = value * base + digit;
	}
	return value;
}

/* After a backslash. An unknown escape keeps it, for regular expressions. */
static char take_escape(struct lexer *lx)
{
	static const char letters[] = "abefnrtv\\\"'", values[] = "\a\b\033\f\n\r\t\v\\\"'";
	const char *known = *lx->at ? strchr(letters, *lx->at) : NULL;

	if (known) {
		lx->at++;
		return values[known - letters];
	}
	if (*lx->at >= '0' && *lx->at <= '7')
		return (char)take_digits(lx, 8, 3);
	if (*lx->at == 'x' && isxdigit((u8)lx->at[1])) {
		lx->at++;
		return (char)take_digits(lx, 16, 2);
	}
	return '\\';
}

static void scan_string(struct lexer *lx)
{
	struct kt_buf *text = &lx->cc->names->text;

	text->len = 0;
	for (lx->at++; *lx->at != '"';) {
		char c = *lx->at;

		if (!c || c == '\n')
			kt_cc_fail(lx->cc, here(lx), "this string has no closing quote");
		lx->at++;
		if (c == '\\' && (looking_at(lx, "\n") || looking_at(lx, "\r\n")))
			lx->at += *lx->at == '\r' ? 2 : 1;
		else
			kt_buf_putc(text, c == '\\' ? take_escape(lx) : c);
	}
	lx->at++;
	if (text->failed)
		kt_cc_throw(lx->cc, kt_nomem(lx->cc->err));
	emit(lx, KT_T_STRING, kt_cc_dup(lx->cc, text->data, text->len), 0);
}

static void scan_argument(struct lexer *lx, char sigil)
{
	const kt_strings *args = &lx->cc->options.args;
	bool count = *lx->at == '#';
	char *end = (char *)lx->at + 1;
	size_t index = count ? 0 : strtoul(lx->at, &end, 10);
	struct kt_span span;
	const char *text;

	lx->at = end;
	span = here(lx);
	lx->cc->names->args_used = true;
	if (lx->argument || (!count && (!index || index > args->len))) {
		emit(lx, KT_T_MISSING, kt_span_text(lx->cc, span), (s64)index);
		return;
	}
	text = count ? kt_cc_printf(lx->cc, "%zu", args->len) : args->items[index - 1];
	emit(lx, sigil == '@' ? KT_T_STRING : KT_T_ARGUMENT, text, 0);
}

static _Noreturn void stray(struct lexer *lx)
{
	const char *hint = "";
	u32 code = 0;
	size_t len = kt_utf8_decode(lx->at, lx->end - lx->at, &code);

	lx->at += kt_max(len, 1);
	if (code == '\'' || (code >= 0x2018 && code <= 0x201d))
		hint = "; strings take plain double quotes";
	kt_cc_fail(lx->cc, here(lx), "unexpected character '%.*s'%s", (int)(lx->at - lx->start),
		   lx->start, hint);
}

static void scan_sigil(struct lexer *lx)
{
	char sigil = *lx->at;

	if (lx->at[1] != '#' && !is_name_char(lx->at[1]))
		stray(lx);
	lx->at++;
	if (*lx->at == '#' || isdigit((u8)*lx->at))
		scan_argument(lx, sigil);
	else
		emit(lx, sigil == '$' ? KT_T_TARGET : KT_T_AT, take_word(lx), 0);
}

static void scan_operator(struct lexer *lx)
{
	if (looking_at(lx, "%{")) {
		skip_past(lx, "%}", "embedded C");
		emit(lx, KT_T_EMBEDDED, "%{", 0);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (looking_at(lx, operators[i])) {
			lx->at += strlen(operators[i]);
			emit(lx, KT_T_OPERATOR, operators[i], 0);
			return;
		}
	}
	stray(lx);
}

static void scan(struct lexer *lx)
{
	while (lx->at < lx->end) {
		char c = *lx->at;

		lx->start = lx->at;
		if (skip_blank(lx))
			continue;
		if (isdigit((u8)c))
			scan_number(lx);
		else if (c == '"')
			scan_string(lx);
		else if (c == '$' || c == '@')
			scan_sigil(lx);
		else if (is_name_char(c))
			emit(lx, KT_T_NAME, take_word(lx), 0);
		else
			scan_operator(lx);
	}
}

void kt_lex(struct kt_compiler *cc, struct kt_span span, kt_tokens *out)
{
	const char *text = span.file->text + span.offset;

	scan(&(struct lexer){ cc, span.file, text, text + span.len, .out = out });
}

void kt_lex_argument(struct kt_compiler *cc, const struct kt_token *token, kt_tokens *out)
{
	const char *text = token->text;

	scan(&(struct lexer){ cc, NULL, text, text + strlen(text), .out = out,
			      .glued = token->glued, .argument = &token->span });
}
