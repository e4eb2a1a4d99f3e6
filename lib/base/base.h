/* Integer types, small macros and the error convention that every layer uses. */
#ifndef KT_BASE_H
#define KT_BASE_H

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define container_of(ptr, type, member) ((type *)(void *)((char *)(ptr)-offsetof(type, member)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define kt_min(a, b) ((a) < (b) ? (a) : (b))
#define kt_max(a, b) ((a) > (b) ? (a) : (b))
#define kt_align(n, to) (((n) + (to)-1) / (to) * (to))
#define KT_PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#define KT_ASIDE __attribute__((noinline)) /* kept out of the hot path of its caller */
#define KT_CLEANUP(fn) __attribute__((cleanup(fn), unused))

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

void kt_freep(void *ptr);
void kt_closep(const int *fd);
#define KT_AUTO_FREE KT_CLEANUP(kt_freep)
#define KT_AUTO_CLOSE KT_CLEANUP(kt_closep)

/*
 * A function that can fail returns 0 or -errno, and fills the caller's kt_err with a message
 * that names the thing, the cause and the next step. Start from `struct kt_err err = { 0 }`.
 * A NULL kt_err is allowed wherever the caller does not want the message.
 */
struct kt_err {
	bool mistake; /* in the user's arguments, filter or script: exit status 2 */
	char msg[4096];
};

void kt_err_set(struct kt_err *err, bool mistake, const char *fmt, ...) KT_PRINTF(3, 4);
void kt_err_vset(struct kt_err *err, bool mistake, const char *fmt, va_list ap) KT_PRINTF(3, 0);
void kt_err_append(struct kt_err *err, const char *fmt, ...) KT_PRINTF(2, 3);
void kt_err_prefix(struct kt_err *err, const char *fmt, ...) KT_PRINTF(2, 3);
/* Appends the line of the string @source that holds byte @offset, and a caret under @len bytes. */
void kt_err_caret(struct kt_err *err, const char *source, size_t offset, size_t len);

/* These evaluate to the negative code. @code is read before the message is formatted. */
#define kt_fail(err, code, ...)                      \
	({                                           \
		int code_ = (code);                  \
		kt_err_set(err, false, __VA_ARGS__); \
		code_;                               \
	})
#define kt_mistake(err, ...) (kt_err_set(err, true, __VA_ARGS__), -EINVAL)
#define kt_nomem(err) (kt_err_set(err, false, "out of memory"), -ENOMEM)

/* Where a library call sends warnings, since it may not print. A NULL @fn drops them. */
struct kt_log {
	void (*fn)(void *ctx, const char *msg);
	void *ctx;
	struct kt_doubts *doubts; /* see base/doubts.h; NULL if none are kept */
};

void kt_warn(const struct kt_log *log, const char *fmt, ...) KT_PRINTF(2, 3);

/* CLOCK_MONOTONIC, which is also the clock of a capture unless its plan names another. */
u64 kt_now_ns(void);

static inline bool kt_streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool kt_starts_with(const char *s, const char *prefix)
{
	return strncmp(s, prefix, strlen(prefix)) == 0;
}

static inline bool kt_ends_with(const char *s, const char *suffix)
{
	size_t len = strlen(s), tail = strlen(suffix);

	return len >= tail && memcmp(s + len - tail, suffix, tail) == 0;
}

/* -1, 0 or 1, for comparison functions. */
#define kt_cmp(a, b) (((a) > (b)) - ((a) < (b)))

/* A seeded generator for tests and sampling; any seed will do. */
static inline u64 kt_random(u64 *state)
{
	u64 z = (*state += UINT64_C(0x9e3779b97f4a7c15));

	z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
	return z ^ (z >> 31);
}

#endif
