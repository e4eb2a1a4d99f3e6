/*
 * Reads untrusted bytes with bounds and byte order checked. A read past the end gives 0, NULL or
 * "", leaves `pos` where it was and sets `failed` for good.
 */
#ifndef KT_CURSOR_H
#define KT_CURSOR_H

#include "base/base.h"

struct kt_cursor {
	const u8 *data;
	size_t len, pos;
	bool swap, failed;
};

/* An unaligned unsigned integer of 1, 2, 4 or 8 bytes; 0 for any other size. */
static inline u64 kt_load(const void *ptr, size_t size, bool swap)
{
	u16 v16;
	u32 v32;
	u64 v64;

	switch (size) {
	case 1:
		return *(const u8 *)ptr;
	case 2:
		memcpy(&v16, ptr, 2);
		return swap ? __builtin_bswap16(v16) : v16;
	case 4:
		memcpy(&v32, ptr, 4);
		return swap ? __builtin_bswap32(v32) : v32;
	case 8:
		memcpy(&v64, ptr, 8);
		return swap ? __builtin_bswap64(v64) : v64;
	default:
		return 0;
	}
}

static inline s64 kt_sign_extend(u64 value, size_t size)
{
	unsigned int shift = size && size < 8 ? 64 - 8 * (unsigned int)size : 0;

	return (s64)(value << shift) >> shift;
}

static inline size_t kt_cur_left(const struct kt_cursor *cur)
{
	return cur->failed || cur->pos > cur->len ? 0 : cur->len - cur->pos;
}

static inline const void *kt_cur_bytes(struct kt_cursor *cur, u64 len)
{
	if (cur->failed || !cur->data || cur->pos > cur->len || len > cur->len - cur->pos) {
		cur->failed = true;
		return NULL;
	}
	cur->pos += len;
	return cur->data + cur->pos - len;
}

static inline u64 kt_cur_uint(struct kt_cursor *cur, size_t size)
{
	const void *ptr = kt_cur_bytes(cur, size);

	return ptr ? kt_load(ptr, size, cur->swap) : 0;
}

#define kt_cur_u8(cur) ((u8)kt_cur_uint(cur, 1))
#define kt_cur_u16(cur) ((u16)kt_cur_uint(cur, 2))
#define kt_cur_u32(cur) ((u32)kt_cur_uint(cur, 4))
#define kt_cur_u64(cur) kt_cur_uint(cur, 8)

static inline const char *kt_cur_string(struct kt_cursor *cur)
{
	size_t left = kt_cur_left(cur);
	size_t len = left ? strnlen((const char *)cur->data + cur->pos, left) : 0;
	const char *s = kt_cur_bytes(cur, len + 1);

	return s ? s : "";
}

#endif
