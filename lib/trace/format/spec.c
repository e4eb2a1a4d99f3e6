/* printf conversions: reading them, and printing numbers by them. */
#include <ctype.h>

#include "trace/format/internal.h"
#include "trace/print/digits.h"

static const char *parse_count(const char *at, int *count, bool *star)
{
	*star = *at == '*';
	if (*star)
		return at + 1;
	for (; isdigit((u8)*at); at++)
		*count = kt_min(kt_max(*count, 0) * 10 + *at - '0', KT_FORMAT_MAX_WIDTH);
	return at;
}

static const char *parse_length(const char *at, struct kt_spec *spec)
{
	for (spec->bytes = 4; *at && strchr("hlLzZtj", *at); at++) {
		spec->is_long = spec->bytes == 4 && strchr("lzZt", *at);
		spec->bytes = *at == 'h' ? (u8)kt_max(spec->bytes / 2, 1) : 8;
	}
	return at;
}

const char *kt_spec_parse(const char *at, struct kt_spec *spec)
{
	*spec = (struct kt_spec){ .width = -1, .precision = -1 };
	for (; *at && strchr("-0+ #", *at); at++) {
		spec->left |= *at == '-';
		spec->zero |= *at == '0';
		spec->plus |= *at == '+';
		spec->space |= *at == ' ';
		spec->alternate |= *at == '#';
	}
	at = parse_count(at, &spec->width, &spec->star_width);
	if (*at == '.') {
		spec->precision = 0;
		at = parse_count(at + 1, &spec->precision, &spec->star_precision);
	}
	at = parse_length(at, spec);
	if (!*at || !strchr("diuxXocsp", *at))
		return at;
	spec->conversion = *at++;
	/* Like trace-cmd, leave in the text the letters of an extension that is not known. */
	if (spec->conversion != 'p' || !*at || !strchr("sSfFMmIiUh", *at))
		return at;
	for (size_t i = 0; isalnum((u8)*at) && i < sizeof(spec->extension) - 1; i++)
		spec->extension[i] = *at++;
	return at;
}

void kt_spec_set_width(struct kt_spec *spec, u64 width)
{
	spec->left |= (s32)width < 0;
	spec->width = (int)kt_min(llabs((s32)width), KT_FORMAT_MAX_WIDTH);
}

static void insert(struct kt_buf *out, size_t at, char c, size_t count)
{
	size_t len = out->len - at;

	kt_buf_fill(out, c, count);
	if (out->failed)
		return;
	memmove(out->data + at + count, out->data + at, len);
	memset(out->data + at, c, count);
}

static size_t shortfall(int width, size_t len)
{
	return width > 0 && (size_t)width > len ? (size_t)width - len : 0;
}

void kt_spec_pad(const struct kt_spec *spec, struct kt_buf *out, size_t start)
{
	size_t missing = shortfall(spec->width, out->len - start);

	if (missing)
		insert(out, spec->left ? out->len : start, ' ', missing);
}

void kt_put_function(const struct kt_format_run *run, u64 addr, bool with_offset)
{
	const void *key = (const char *)run->shared + with_offset;
	size_t start = run->out->len;
	const struct kt_ksym *sym;

	if (kt_memo_find(run, key, addr))
		return;
	sym = kt_kallsyms_at(run->shared->kallsyms, addr);
	if (sym)
		kt_put_traced(run->out, sym->name, strlen(sym->name));
	if (!sym || with_offset)
		kt_buf_printf(run->out, "%s0x%" PRIx64, sym ? "+" : "",
			      addr - (sym ? sym->addr : 0));
	kt_memo_keep(run, key, addr, start);
}

static void put_pointer(const struct kt_format_run *run, const struct kt_spec *spec, u64 value)
{
	char kind = *spec->extension, *to;

	if (kind && strchr("sSfF", kind))
		kt_put_function(run, value, kind == 'S' || kind == 'F');
	else if (!value)
		kt_buf_puts(run->out, "(nil)");
	else if ((to = kt_buf_room(run->out, KT_DIGITS_ROOM)))
		run->out->len += (size_t)(kt_put_hex(mempcpy(to, "0x", 2), value, 0) - to);
}

static const char *prefix_of(const struct kt_spec *spec, bool negative, u64 value)
{
	if (spec->conversion == 'd' || spec->conversion == 'i')
		return negative ? "-" : spec->plus ? "+" : spec->space ? " " : "";
	if (!spec->alternate || !value || spec->conversion == 'u')
		return "";
	return spec->conversion == 'o' ? "0" : spec->conversion == 'x' ? "0x" : "0X";
}

static void put_digits(struct kt_buf *out, char conversion, u64 value)
{
	char *to = kt_buf_room(out, KT_DIGITS_ROOM);

	if (conversion == 'o')
		kt_buf_printf(out, "%" PRIo64, value);
	else if (conversion == 'X')
		kt_buf_printf(out, "%" PRIX64, value);
	else if (to && conversion == 'x')
		out->len += (size_t)(kt_put_hex(to, value, 0) - to);
	else if (to)
		out->len += (size_t)(kt_put_decimal(to, value) - to);
}

static void put_integer(struct kt_buf *out, const struct kt_spec *spec, u64 value)
{
	bool is_signed = spec->conversion == 'd' || spec->conversion == 'i';
	s64 extended = kt_sign_extend(value, spec->bytes);
	bool negative = is_signed && extended < 0;
	size_t start = out->len, digits, zeros = 0;

	value = negative ? -(u64)extended : value & UINT64_MAX >> (64 - 8 * spec->bytes);
	kt_buf_puts(out, prefix_of(spec, negative, value));
	digits = out->len;
	if (value || spec->precision)
		put_digits(out, spec->conversion, value);
	if (spec->precision >= 0)
		zeros = shortfall(spec->precision,
				  out->len - (spec->conversion == 'o' ? start : digits));
	else if (spec->zero && !spec->left)
		zeros = shortfall(spec->width, out->len - start);
	if (zeros)
		insert(out, digits, '0', zeros);
}

void kt_spec_number(const struct kt_format_run *run, const struct kt_spec *spec, u64 value)
{
	size_t start = run->out->len;
	char c = (char)value;

	if (spec->conversion == 'p')
		put_pointer(run, spec, value);
	else if (spec->conversion == 'c')
		kt_put_traced(run->out, &c, c != '\0');
	else
		put_integer(run->out, spec, value);
	kt_spec_pad(spec, run->out, start);
}
