#include "script/vm/format.h"

#include <ctype.h>

#include "base/escape.h"
#include "script/front.h"
#include "script/vm/stats.h"

#define MAX_WIDTH 65535
#define UNSET (-1)
#define STAR (-2)

/* Text, and then perhaps one value. */
struct piece {
	const char *text;
	size_t len;
	char conversion; /* 0 for none; H for a histogram */
	bool left, zero, plus, space, alternate;
	int width, precision;
	const struct kt_node *arg;
};

struct kt_printf_format {
	KT_LIST(struct piece) pieces;
};

static const struct kt_node *literal(struct kt_compiler *cc, const struct kt_node *print)
{
	const struct kt_node *first = kt_kid(print, 0);

	if (!first || first->kind != KT_N_STRING)
		kt_cc_fail(cc, first ? first->span : print->span,
			   "%s() takes a string literal first", print->text);
	return first;
}

static int take_size(const char **at)
{
	int size = UNSET;

	if (**at == '*') {
		++*at;
		return STAR;
	}
	for (; isdigit((u8) * *at); ++*at)
		size = kt_min(kt_max(size, 0) * 10 + **at - '0', MAX_WIDTH);
	return size;
}

static const char *take_directive(const char *at, struct piece *piece)
{
	for (; *at && strchr("-0+ #", *at); at++) {
		piece->left |= *at == '-';
		piece->zero |= *at == '0';
		piece->plus |= *at == '+';
		piece->space |= *at == ' ';
		piece->alternate |= *at == '#';
	}
	piece->width = take_size(&at);
	if (*at == '.') {
		at++;
		piece->precision = take_size(&at);
		if (piece->precision == UNSET)
			piece->precision = 0;
	}
	at += *at == 'l';
	piece->conversion = *at;
	return at + !!*at;
}

static void check_directive(struct kt_compiler *cc, struct kt_span span, const struct piece *piece,
			    const char *text, int len)
{
	int size = piece->precision != UNSET ? piece->precision : piece->width;

	if (!piece->conversion || !strchr("diuxXopscbmM", piece->conversion))
		kt_cc_fail(
			cc, span,
			"'%.*s' is not a conversion; there are %%d %%i %%u %%x %%X %%o %%p %%s %%c %%b %%m %%M and %%%%",
			len, text);
	if (piece->conversion == 'b' && size >= 0 && size != 1 && size != 2 && size != 4 &&
	    size != 8)
		kt_cc_fail(cc, span, "%%b writes 1, 2, 4 or 8 bytes");
}

static void parse_format(struct kt_compiler *cc, const struct kt_node *print,
			 struct kt_printf_format *format)
{
	const struct kt_node *first = literal(cc, print);
	size_t used = 0;

	for (const char *at = first->text; *at;) {
		struct piece piece = { at, strcspn(at, "%"), .width = UNSET, .precision = UNSET };
		const char *directive = at += piece.len;

		if (*at && at[1] == '%') {
			piece.len++;
			at += 2;
		} else if (*at) {
			at = take_directive(at + 1, &piece);
			check_directive(cc, first->span, &piece, directive, (int)(at - directive));
			used += 1 + (piece.width == STAR) + (piece.precision == STAR);
			piece.arg = kt_kid(print, used);
		}
		kt_list_push(cc, &format->pieces, piece);
	}
	if (used != print->kids.len - 1)
		kt_cc_fail(cc, first->span, "this format takes %zu value%s, but is given %zu", used,
			   used == 1 ? "" : "s", print->kids.len - 1);
}

/* The size comes from the precision, else from the width, and is else 1. */
void kt_format_read_memory(struct kt_compiler *cc, struct kt_node *print)
{
	const struct kt_node *first = kt_kid(print, 0);
	struct kt_printf_format format = { 0 };
	size_t at = 0;

	if (!(print->op & KT_PRINT_FORMAT) || !first || first->kind != KT_N_STRING ||
	    !strpbrk(first->text, "mM"))
		return;
	parse_format(cc, print, &format);
	kt_vec_for_each(&format.pieces, piece) {
		int size = piece->precision != UNSET ? piece->precision : piece->width;
		struct kt_node *call;

		at += !!piece->conversion + (piece->width == STAR) + (piece->precision == STAR);
		if (tolower(piece->conversion) != 'm')
			continue;
		call = kt_node_new(cc, KT_N_CALL, piece->arg->span);
		call->text = "__bytes";
		kt_node_add(cc, call, kt_kid(print, at));
		print->kids.items[at] = kt_node_add(
			cc, call,
			size == STAR ? kt_node_clone(cc, kt_kid(print, at - 1)) :
				       kt_node_number(cc, call->span, size == UNSET ? 1 : size));
	}
}

enum kt_script_type *kt_format_types(struct kt_compiler *cc, const struct kt_node *print)
{
	enum kt_script_type *types = kt_cc_alloc(cc, print->kids.len * sizeof(*types)),
			    *next = types;
	struct kt_printf_format format = { 0 };

	if (print->op & KT_PRINT_SEPARATOR)
		literal(cc, print);
	if (print->op & KT_PRINT_FORMAT)
		parse_format(cc, print, &format);
	kt_vec_for_each(&format.pieces, piece) {
		if (piece->width == STAR)
			*++next = KT_LONG;
		if (piece->precision == STAR)
			*++next = KT_LONG;
		if (piece->conversion)
			*++next = strchr("smM", piece->conversion) ? KT_STRING : KT_LONG;
	}
	return types;
}

const struct kt_printf_format *kt_format_compile(struct kt_compiler *cc,
						 const struct kt_node *print)
{
	struct kt_printf_format *format = kt_cc_new(cc, struct kt_printf_format);
	size_t first = !!(print->op & KT_PRINT_SEPARATOR);

	if (print->op & KT_PRINT_FORMAT) {
		parse_format(cc, print, format);
		return format;
	}
	for (size_t i = first; i < print->kids.len; i++) {
		struct piece piece = { "", .width = UNSET, .precision = UNSET,
				       .arg = kt_kid(print, i) };

		if (first && i > first)
			piece.text = literal(cc, print)->text;
		piece.len = strlen(piece.text);
		piece.conversion = kt_is_histogram(piece.arg)	? 'H' :
				   piece.arg->type == KT_STRING ? 's' :
								  'd';
		kt_list_push(cc, &format->pieces, piece);
	}
	if (print->op & KT_PRINT_NEWLINE)
		kt_list_push(cc, &format->pieces, (struct piece){ "\n", 1 });
	return format;
}

static void pad(struct kt_buf *out, char c, int count)
{
	if (count > 0)
		kt_buf_fill(out, c, count);
}

static void put_padded(const struct piece *piece, const char *text, int len, struct kt_buf *out)
{
	pad(out, ' ', piece->left ? 0 : piece->width - len);
	kt_buf_add(out, text, len);
	pad(out, ' ', piece->left ? piece->width - len : 0);
}

static const char *number_prefix(const struct piece *piece, s64 value)
{
	switch (piece->conversion) {
	case 'd':
	case 'i':
		return value < 0 ? "-" : piece->plus ? "+" : piece->space ? " " : "";
	case 'p':
		return "0x";
	case 'u':
		return "";
	default:
		return !piece->alternate	? "" :
		       piece->conversion == 'o' ? "0" :
		       piece->conversion == 'x' ? "0x" :
						  "0X";
	}
}

static void put_number(const struct piece *piece, s64 value, struct kt_buf *out)
{
	const char *prefix = number_prefix(piece, value);
	const char *digits = piece->conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
	int shift = piece->conversion == 'o'	     ? 3 :
		    strchr("xXp", piece->conversion) ? 4 :
						       0,
	    len, zeros, spaces;
	u64 rest = *prefix == '-' ? 0 - (u64)value : (u64)value;
	char text[24], *end = text + sizeof(text), *start = end;

	do {
		*--start = digits[shift ? rest & ((1U << shift) - 1) : rest % 10];
		rest = shift ? rest >> shift : rest / 10;
	} while (rest);
	len = (int)(end - start);
	zeros = kt_max(piece->precision - len, 0);
	spaces = piece->width - len - zeros - (int)strlen(prefix);
	pad(out, ' ', piece->left || piece->zero ? 0 : spaces);
	kt_buf_puts(out, prefix);
	pad(out, '0', zeros + (piece->zero && !piece->left ? kt_max(spaces, 0) : 0));
	kt_buf_add(out, start, len);
	pad(out, ' ', piece->left ? spaces : 0);
}

static void put_char(const struct piece *piece, u8 c, bool careful, struct kt_buf *out)
{
	static const char plain[] = "\a\b\f\n\r\t\v\\'", letters[] = "abfnrtv\\'";
	const char *known = c ? strchr(plain, c) : NULL;
	char text[4] = { '\\', (char)('0' + (c >> 6)), (char)('0' + (c >> 3 & 7)),
			 (char)('0' + (c & 7)) };
	bool printable = c >= ' ' && c <= '~';

	if (!piece->alternate && (!careful || printable || !c || c == '\n' || c == '\t'))
		put_padded(piece, (const char *)&c, 1, out);
	else if (known)
		put_padded(piece, (char[]){ '\\', letters[known - plain] }, 2, out);
	else
		put_padded(piece, printable ? (const char *)&c : text,
			   printable ? 1 :
			   c	     ? 4 :
				       2,
			   out);
}

static void put_binary(const struct piece *piece, u64 value, bool careful, struct kt_buf *out)
{
	int size = piece->precision >= 0 ? piece->precision : piece->width >= 0 ? piece->width : 8;
	const char *bytes = (const char *)&value;

	size = kt_min(size, 8);
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		bytes += sizeof(value) - size;
	pad(out, '\0', piece->left ? 0 : piece->width - size);
	if (careful)
		kt_escape_lines(out, bytes, size);
	else
		kt_buf_add(out, bytes, size);
	pad(out, '\0', piece->left ? piece->width - size : 0);
}

static void put_memory(const struct piece *piece, struct kt_val value, bool careful,
		       struct kt_buf *out)
{
	int size = piece->precision >= 0 ? piece->precision : piece->width >= 0 ? piece->width : 1;
	int len = (int)kt_min(size, value.n), shown = piece->conversion == 'M' ? 2 * len : len;
	int spaces = piece->precision >= 0 ? piece->width - shown : 0;

	pad(out, ' ', piece->left ? 0 : spaces);
	for (int i = 0; piece->conversion == 'M' && i < len; i++)
		kt_buf_printf(out, "%02x", (u8)value.s[i]);
	if (piece->conversion == 'm' && careful)
		kt_escape_lines(out, value.s, len);
	else if (piece->conversion == 'm')
		kt_buf_add(out, value.s, len);
	pad(out, ' ', piece->left ? spaces : 0);
}

static void put_value(const struct piece *piece, struct kt_val value, bool careful,
		      struct kt_buf *out)
{
	careful &= piece->arg->kind != KT_N_NUMBER;
	switch (piece->conversion) {
	case 's':
		put_padded(
			piece, value.s,
			(int)(piece->precision >= 0 ? kt_min(value.n, piece->precision) : value.n),
			out);
		if (piece->zero)
			kt_buf_putc(out, '\0');
		break;
	case 'c':
		put_char(piece, (u8)value.n, careful, out);
		break;
	case 'b':
		put_binary(piece, value.n, careful, out);
		break;
	case 'm':
	case 'M':
		put_memory(piece, value, careful, out);
		break;
	case 'H':
		kt_stats_draw((const void *)value.s, kt_kid(piece->arg, 0)->var, out);
		break;
	default:
		put_number(piece, value.n, out);
	}
}

static int star_size(s64 value)
{
	return (int)kt_max(kt_min(value, MAX_WIDTH), -MAX_WIDTH);
}

void kt_format_apply(const struct kt_printf_format *format, const struct kt_val *args, bool careful,
		     struct kt_buf *out)
{
	kt_vec_for_each(&format->pieces, it) {
		struct piece piece = *it;

		kt_buf_add(out, piece.text, piece.len);
		if (piece.width == STAR) {
			piece.left |= args->n < 0;
			piece.width = abs(star_size(args++->n));
		}
		if (piece.precision == STAR)
			piece.precision = star_size(args++->n);
		if (piece.conversion)
			put_value(&piece, *args++, careful, out);
	}
}
