#include "base/json.h"

#include "base/escape.h"

void kt_json_key(struct kt_buf *out, const char *key)
{
	static const bool no_comma[256] = {
		['{'] = 1, ['['] = 1, [':'] = 1, [','] = 1, ['\n'] = 1
	};
	size_t len = key ? strlen(key) : 0;
	char *to = kt_buf_room(out, len + strlen(",\"\":"));

	if (unlikely(!to))
		return;
	if (out->len && !no_comma[(u8)to[-1]])
		*to++ = ',';
	if (key) {
		*to++ = '"';
		to = mempcpy(to, key, len);
		*to++ = '"';
		*to++ = ':';
	}
	out->len = (size_t)(to - out->data);
}

void kt_json_name(struct kt_buf *out, const char *name, size_t len)
{
	kt_json_text(out, NULL, name, len);
	kt_buf_putc(out, ':');
}

void kt_json_open(struct kt_buf *out, const char *key, char bracket)
{
	kt_json_key(out, key);
	kt_buf_putc(out, bracket);
}

void kt_json_close(struct kt_buf *out, char bracket)
{
	kt_buf_putc(out, bracket);
}

void kt_json_begin(struct kt_buf *out)
{
	kt_buf_putc(out, '{');
}

void kt_json_end(struct kt_buf *out)
{
	kt_buf_puts(out, "}\n");
}

void kt_json_text(struct kt_buf *out, const char *key, const char *s, size_t len)
{
	kt_json_key(out, key);
	kt_escape_json(out, s, len);
}

void kt_json_string(struct kt_buf *out, const char *key, const char *s)
{
	if (s)
		kt_json_text(out, key, s, strlen(s));
	else
		kt_json_null(out, key);
}

void kt_json_u64(struct kt_buf *out, const char *key, u64 value)
{
	kt_json_key(out, key);
	kt_buf_u64(out, value);
}

void kt_json_s64(struct kt_buf *out, const char *key, s64 value)
{
	kt_json_key(out, key);
	kt_buf_s64(out, value);
}

void kt_json_bool(struct kt_buf *out, const char *key, bool value)
{
	kt_json_key(out, key);
	kt_buf_puts(out, value ? "true" : "false");
}

void kt_json_null(struct kt_buf *out, const char *key)
{
	kt_json_key(out, key);
	kt_buf_puts(out, "null");
}

void kt_json_printf(struct kt_buf *out, const char *key, const char *fmt, ...)
{
	va_list ap;

	kt_json_key(out, key);
	va_start(ap, fmt);
	kt_buf_vprintf(out, fmt, ap);
	va_end(ap);
}
