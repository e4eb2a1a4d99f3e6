#include "base/base.h"

#include <stdio.h>
#include <unistd.h>

#define CARET_CONTEXT 100 /* bytes of a long line shown on each side of the caret */

void kt_freep(void *ptr)
{
	free(*(void **)ptr);
}

void kt_closep(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

void kt_err_vset(struct kt_err *err, bool mistake, const char *fmt, va_list ap)
{
	char msg[sizeof(err->msg)]; /* an argument may point into err->msg */

	if (!err)
		return;
	vsnprintf(msg, sizeof(msg), fmt, ap);
	memcpy(err->msg, msg, strlen(msg) + 1);
	err->mistake = mistake;
}

void kt_err_set(struct kt_err *err, bool mistake, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	kt_err_vset(err, mistake, fmt, ap);
	va_end(ap);
}

void kt_err_append(struct kt_err *err, const char *fmt, ...)
{
	size_t len;
	va_list ap;

	if (!err)
		return;
	len = strlen(err->msg);
	va_start(ap, fmt);
	vsnprintf(err->msg + len, sizeof(err->msg) - len, fmt, ap);
	va_end(ap);
}

void kt_err_prefix(struct kt_err *err, const char *fmt, ...)
{
	char prefix[512];
	va_list ap;

	if (!err)
		return;
	va_start(ap, fmt);
	vsnprintf(prefix, sizeof(prefix), fmt, ap);
	va_end(ap);
	kt_err_set(err, err->mistake, "%s%s", prefix, err->msg);
}

static bool continues_utf8(char c)
{
	return ((unsigned char)c & 0xc0) == 0x80;
}

void kt_err_caret(struct kt_err *err, const char *source, size_t offset, size_t len)
{
	const char *at = source + strnlen(source, offset), *start = at, *end = at;

	while (start > source && start[-1] != '\n' && at - start < CARET_CONTEXT)
		start--;
	while (*end && *end != '\n' && *end != '\r' && end - at < CARET_CONTEXT)
		end++;
	kt_err_append(err, "\n    %.*s\n    ", (int)(end - start), start);
	for (const char *p = start; p < at; p++)
		if (!continues_utf8(*p))
			kt_err_append(err, "%c", *p == '\t' ? '\t' : ' ');
	kt_err_append(err, "^");
	for (size_t i = 1; i < len && at + i < end; i++)
		if (!continues_utf8(at[i]))
			kt_err_append(err, "~");
}

void kt_warn(const struct kt_log *log, const char *fmt, ...)
{
	char msg[4096];
	va_list ap;

	if (!log || !log->fn)
		return;
	va_start(ap, fmt);
	vsnprintf(msg, sizeof(msg), fmt, ap);
	va_end(ap);
	log->fn(log->ctx, msg);
}
