/*
 * A growable byte buffer. A zeroed one is empty. When memory runs out, appends are dropped and
 * `failed` stays set, so that one check at the end is enough.
 */
#ifndef KT_BUF_H
#define KT_BUF_H

#include "base/base.h"

struct kt_buf {
	char *data; /* not terminated: see kt_buf_str() */
	size_t len, cap;
	bool failed;
};

char *kt_buf_grow(struct kt_buf *buf, size_t more);

/* Makes room for @more bytes and a NUL; returns where they go, or NULL. The caller adds to len. */
static inline char *kt_buf_room(struct kt_buf *buf, size_t more)
{
	return likely(buf->cap - buf->len > more) ? buf->data + buf->len : kt_buf_grow(buf, more);
}

static inline void kt_buf_add(struct kt_buf *buf, const void *data, size_t len)
{
	char *to = kt_buf_room(buf, len);

	if (likely(to && len)) {
		memcpy(to, data, len);
		buf->len += len;
	}
}

static inline void kt_buf_putc(struct kt_buf *buf, char c)
{
	kt_buf_add(buf, &c, 1);
}

static inline void kt_buf_puts(struct kt_buf *buf, const char *s)
{
	kt_buf_add(buf, s, strlen(s));
}

void kt_buf_fill(struct kt_buf *buf, char c, size_t count);
void kt_buf_u64(struct kt_buf *buf, u64 value);
void kt_buf_s64(struct kt_buf *buf, s64 value);
void kt_buf_printf(struct kt_buf *buf, const char *fmt, ...) KT_PRINTF(2, 3);
void kt_buf_vprintf(struct kt_buf *buf, const char *fmt, va_list ap) KT_PRINTF(2, 0);
/* The contents as a string, never NULL; valid until the next append. */
const char *kt_buf_str(struct kt_buf *buf);
/* Writes the contents to @fd and empties the buffer. Returns 0, -ENOMEM if failed, or -errno. */
int kt_buf_flush(struct kt_buf *buf, int fd);
void kt_buf_fini(struct kt_buf *buf);

#define KT_AUTO_BUF KT_CLEANUP(kt_buf_fini)

#endif
