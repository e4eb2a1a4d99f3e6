#include "base/escape.h"

size_t kt_utf8_decode(const char *s, size_t len, u32 *code)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *p = (const u8 *)s;
	size_t size;

	if (!len)
		return 0;
	*code = p[0];
	if (p[0] < 0x80)
		return 1;
	size = p[0] >= 0xf8 ? 0 : p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : p[0] >= 0xc0 ? 2 : 0;
	if (!size || size > len)
		return 0;
	*code &= 0xffU >> (size + 1);
	for (size_t i = 1; i < size; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (p[i] & 0x3f);
	}
	if (*code < smallest[size] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return size;
}

static bool is_printable(u32 code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069) &&
	       code != 0xfffe && code != 0xffff;
}

/* The length of the longest prefix that is printable and holds no character of @special. */
static size_t plain_prefix(const char *s, size_t len, const char *special)
{
	size_t at = 0;

	while (at < len) {
		u32 code = (u8)s[at];
		size_t size = code < 0x80 ? 1 : kt_utf8_decode(s + at, len - at, &code);

		if (!size || !is_printable(code))
			break;
		if (code < 0x80)
			for (const char *c = special; *c; c++)
				if (s[at] == *c)
					return at;
		at += size;
	}
	return at;
}

/* Copies plain text, and leaves the rest to @odd, which returns how many bytes it took. */
static void escape(struct kt_buf *out, const char *s, size_t len, const char *special,
		   size_t (*odd)(struct kt_buf *out, const char *s, size_t len))
{
	while (len) {
		size_t taken = plain_prefix(s, len, special);

		kt_buf_add(out, s, taken);
		if (taken < len)
			taken += odd(out, s + taken, len - taken);
		s += taken;
		len -= taken;
	}
}

static size_t odd_terminal(struct kt_buf *out, const char *s, size_t len)
{
	(void)len;
	if (*s == '\n')
		kt_buf_puts(out, "\\n");
	else if (*s == '\t')
		kt_buf_puts(out, "\\t");
	else
		kt_buf_printf(out, "\\x%02x", (u8)*s);
	return 1;
}

void kt_escape_terminal(struct kt_buf *out, const char *s, size_t len)
{
	escape(out, s, len, "", odd_terminal);
}

static size_t odd_lines(struct kt_buf *out, const char *s, size_t len)
{
	if (*s != '\n' && *s != '\t')
		return odd_terminal(out, s, len);
	kt_buf_putc(out, *s);
	return 1;
}

void kt_escape_lines(struct kt_buf *out, const char *s, size_t len)
{
	escape(out, s, len, "", odd_lines);
}

static size_t odd_json(struct kt_buf *out, const char *s, size_t len)
{
	u32 code;
	size_t size = kt_utf8_decode(s, len, &code);

	if (*s == '"' || *s == '\\')
		kt_buf_printf(out, "\\%c", *s);
	else if (*s == '\n' || *s == '\t')
		odd_terminal(out, s, len);
	else
		kt_buf_printf(out, "\\u%04x", size ? code : 0xfffd);
	return size ? size : 1;
}

void kt_escape_json(struct kt_buf *out, const char *s, size_t len)
{
	size_t at = 0;

	/* Names and keys are nearly always plain ASCII. */
	while (at < len && (u8)(s[at] - '#') < 0x7f - '#' && s[at] != '\\' && s[at] != '<')
		at++;
	kt_buf_putc(out, '"');
	kt_buf_add(out, s, at);
	if (at < len)
		escape(out, s + at, len - at, "\"\\<", odd_json);
	kt_buf_putc(out, '"');
}

static size_t odd_csv(struct kt_buf *out, const char *s, size_t len)
{
	if (*s != '"')
		return odd_terminal(out, s, len);
	kt_buf_puts(out, "\"\"");
	return 1;
}

void kt_escape_csv(struct kt_buf *out, const char *s, size_t len)
{
	bool quote = plain_prefix(s, len, "\",;") < len;
	size_t first = 0;

	while (first < len && s[first] == ' ')
		first++;
	if (quote)
		kt_buf_putc(out, '"');
	if (first < len && s[first] && strchr("=+-@", s[first]))
		kt_buf_putc(out, '\'');
	escape(out, s, len, "\"", odd_csv);
	if (quote)
		kt_buf_putc(out, '"');
}

static size_t odd_xml(struct kt_buf *out, const char *s, size_t len)
{
	if (*s == '<')
		kt_buf_puts(out, "&lt;");
	else if (*s == '>')
		kt_buf_puts(out, "&gt;");
	else if (*s == '&')
		kt_buf_puts(out, "&amp;");
	else if (*s == '"' || *s == '\'')
		kt_buf_printf(out, "&#%d;", *s);
	else
		return odd_terminal(out, s, len);
	return 1;
}

void kt_escape_xml(struct kt_buf *out, const char *s, size_t len)
{
	escape(out, s, len, "<>&\"'", odd_xml);
}
