/* The compiler's memory and its located messages. */
#include <stdio.h>

#include "script/front.h"

#define MAX_ARENA_MIB 128

void kt_cc_throw(struct kt_compiler *cc, int rc)
{
	longjmp(*cc->escape, rc);
}

int kt_cc_try(struct kt_compiler *cc, int (*fn)(struct kt_compiler *cc, void *arg), void *arg)
{
	jmp_buf here, *outer = cc->escape;
	int rc;

	cc->escape = &here;
	rc = setjmp(here);
	if (!rc)
		rc = fn(cc, arg);
	cc->escape = outer;
	return rc;
}

void *kt_cc_alloc(struct kt_compiler *cc, size_t size)
{
	const size_t limit = (size_t)MAX_ARENA_MIB << 20;
	void *memory;

	if (size > limit || cc->arena.bytes + size > limit)
		kt_cc_throw(
			cc,
			kt_mistake(
				cc->err,
				"%s is too large: with its macros, aliases and wildcards expanded, it takes over %d MiB",
				cc->options.name, MAX_ARENA_MIB));
	memory = kt_arena_alloc(&cc->arena, size);
	if (!memory)
		kt_cc_throw(cc, kt_nomem(cc->err));
	return memory;
}

char *kt_cc_dup(struct kt_compiler *cc, const char *text, size_t len)
{
	char *copy = kt_cc_alloc(cc, len + 1);

	return len ? memcpy(copy, text, len) : copy;
}

char *kt_cc_printf(struct kt_compiler *cc, const char *fmt, ...)
{
	va_list ap;
	char *text;
	int len;

	va_start(ap, fmt);
	len = vsnprintf(NULL, 0, fmt, ap);
	va_end(ap);
	text = kt_cc_alloc(cc, (size_t)kt_max(len, 0) + 1);
	va_start(ap, fmt);
	vsnprintf(text, (size_t)kt_max(len, 0) + 1, fmt, ap);
	va_end(ap);
	return text;
}

void kt_cc_grow(struct kt_compiler *cc, void *items, size_t *cap, size_t size)
{
	size_t more = *cap ? *cap * 2 : 2;
	void *old, *fresh = kt_cc_alloc(cc, more * size);

	memcpy(&old, items, sizeof(old));
	if (*cap)
		memcpy(fresh, old, *cap * size);
	memcpy(items, &fresh, sizeof(fresh));
	*cap = more;
}

void *kt_cc_put(struct kt_compiler *cc, struct kt_map *map, const void *key, size_t len)
{
	void *value = kt_map_put(map, key, len);

	if (!value)
		kt_cc_throw(cc, kt_nomem(cc->err));
	return value;
}

void kt_cc_defer(struct kt_compiler *cc, void (*fn)(void *state), void *state)
{
	kt_list_push(cc, &cc->deferred, (struct kt_deferred){ fn, state });
}

struct kt_span kt_cc_snippet(struct kt_compiler *cc, const char *name, const char *text)
{
	struct kt_file *file = kt_cc_new(cc, struct kt_file);
	size_t len = strlen(text);

	*file = (struct kt_file){ name, kt_cc_dup(cc, text, len), .library = true, .sealed = true };
	return (struct kt_span){ file, 0, len };
}

u32 kt_span_line(struct kt_span span)
{
	u32 line = 1;

	for (u32 i = 0; i < span.offset; i++)
		line += span.file->text[i] == '\n';
	return line;
}

static u32 span_column(struct kt_span span)
{
	u32 column = 1;

	for (u32 i = span.offset; i && span.file->text[i - 1] != '\n'; i--)
		column += ((u8)span.file->text[i - 1] & 0xc0) != 0x80;
	return column;
}

void kt_span_locate(struct kt_span span, struct kt_err *err)
{
	if (!span.file)
		return;
	kt_err_prefix(err, "%s:%u:%u: ", span.file->name, kt_span_line(span), span_column(span));
	kt_err_caret(err, span.file->text, span.offset, span.len);
}

int kt_cc_locate(struct kt_compiler *cc, struct kt_span span, int rc)
{
	kt_span_locate(span, cc->err);
	return rc;
}

int kt_cc_error(struct kt_compiler *cc, struct kt_span span, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	kt_err_vset(cc->err, true, fmt, ap);
	va_end(ap);
	return kt_cc_locate(cc, span, -EINVAL);
}

void kt_cc_throw_near(struct kt_compiler *cc, struct kt_span span, const struct kt_suggest *near)
{
	kt_suggest_append(near, cc->err);
	kt_cc_throw(cc, kt_cc_locate(cc, span, -EINVAL));
}

/* The handlers of one probe share their source, so a warning is given only once. */
void kt_cc_warn(struct kt_compiler *cc, struct kt_span span, const char *fmt, ...)
{
	const size_t max_warnings = 100;
	struct kt_map *warned = &cc->names->warned;
	struct kt_err warning = { 0 };
	va_list ap;

	if (warned->len >= max_warnings)
		return;
	va_start(ap, fmt);
	kt_err_vset(&warning, false, fmt, ap);
	va_end(ap);
	kt_span_locate(span, &warning);
	if (kt_map_get_str(warned, warning.msg))
		return;
	kt_map_put_str(warned, warning.msg);
	kt_warn(&cc->log, "%s", warning.msg);
}
