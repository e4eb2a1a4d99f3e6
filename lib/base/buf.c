#include "base/buf.h"

#include <stdio.h>

#include "base/file.h"

char *kt_buf_grow(struct kt_buf *buf, size_t more)
{
	size_t cap;
	char *data;

	if (buf->failed || more > SIZE_MAX / 4 - buf->len)
		goto fail;
	cap = kt_max(buf->len + more + 1, buf->cap ? buf->cap * 2 : 128);
	data = realloc(buf->data, cap);
	if (!data)
		goto fail;
	buf->data = data;
	buf->cap = cap;
	return data + buf->len;
fail:
	buf->failed = true;
	return NULL;
}

void kt_buf_fill(struct kt_buf *buf, char c, size_t count)
{
	char *to = kt_buf_room(buf, count);

	if (to) {
		memset(to, c, count);
		buf->len += count;
	}
}

void kt_buf_u64(struct kt_buf *buf, u64 value)
{
	char digits[20], *p = digits + sizeof(digits);

	do {
		*--p = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	kt_buf_add(buf, p, (size_t)(digits + sizeof(digits) - p));
}

void kt_buf_s64(struct kt_buf *buf, s64 value)
{
	if (value < 0)
		kt_buf_putc(buf, '-');
	kt_buf_u64(buf, value < 0 ? -(u64)value : (u64)value);
}

void kt_buf_vprintf(struct kt_buf *buf, const char *fmt, va_list ap)
{
	char *to = kt_buf_room(buf, 0);
	va_list again;
	int len;

	if (!to)
		return;
	va_copy(again, ap);
	len = vsnprintf(to, buf->cap - buf->len, fmt, ap);
	if (len >= 0 && (size_t)len >= buf->cap - buf->len) {
		to = kt_buf_room(buf, (size_t)len);
		len = to ? vsnprintf(to, (size_t)len + 1, fmt, again) : -1;
	}
	va_end(again);
	if (len < 0)
		buf->failed = true;
	else
		buf->len += (size_t)len;
}

void kt_buf_printf(struct kt_buf *buf, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	kt_buf_vprintf(buf, fmt, ap);
	va_end(ap);
}

const char *kt_buf_str(struct kt_buf *buf)
{
	if (!buf->data)
		return "";
	buf->data[buf->len] = '\0';
	return buf->data;
}

int kt_buf_flush(struct kt_buf *buf, int fd)
{
	int rc = buf->failed ? -ENOMEM : kt_write_all(fd, buf->data, buf->len);

	buf->len = 0;
	return rc;
}

void kt_buf_fini(struct kt_buf *buf)
{
	free(buf->data);
	*buf = (struct kt_buf){ 0 };
}
