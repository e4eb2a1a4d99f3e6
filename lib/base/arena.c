#include "base/arena.h"

#include <stdio.h>

#define MIN_BLOCK ((size_t)4096)
#define MAX_BLOCK ((size_t)256 * 1024)

struct kt_arena_block {
	struct kt_arena_block *next;
	u64 data[];
};

static char *add_block(struct kt_arena *arena, size_t size)
{
	struct kt_arena_block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		return NULL;
	block->next = arena->blocks;
	arena->blocks = block;
	arena->bytes += size;
	return (char *)block->data;
}

void *kt_arena_alloc(struct kt_arena *arena, size_t size)
{
	char *ptr;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = size ? kt_align(size, 8) : 8;
	if (size > arena->left) {
		size_t block = kt_min(kt_max(arena->bytes, MIN_BLOCK), MAX_BLOCK);

		if (size > block / 4)
			return add_block(arena, size);
		ptr = add_block(arena, block);
		if (!ptr)
			return NULL;
		arena->next = ptr;
		arena->left = block;
	}
	ptr = arena->next;
	arena->next += size;
	arena->left -= size;
	return ptr;
}

void *kt_arena_array(struct kt_arena *arena, size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? NULL : kt_arena_alloc(arena, total);
}

void *kt_arena_dup(struct kt_arena *arena, const void *data, size_t len)
{
	char *copy = len < SIZE_MAX ? kt_arena_alloc(arena, len + 1) : NULL;

	if (copy && len)
		memcpy(copy, data, len);
	return copy;
}

char *kt_arena_strdup(struct kt_arena *arena, const char *s)
{
	return kt_arena_dup(arena, s, strlen(s));
}

char *kt_arena_vprintf(struct kt_arena *arena, const char *fmt, va_list ap)
{
	KT_AUTO_FREE char *text = NULL;
	int len = vasprintf(&text, fmt, ap);

	if (len < 0) {
		text = NULL;
		return NULL;
	}
	return kt_arena_dup(arena, text, (size_t)len);
}

char *kt_arena_printf(struct kt_arena *arena, const char *fmt, ...)
{
	va_list ap;
	char *text;

	va_start(ap, fmt);
	text = kt_arena_vprintf(arena, fmt, ap);
	va_end(ap);
	return text;
}

void kt_arena_fini(struct kt_arena *arena)
{
	while (arena->blocks) {
		struct kt_arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct kt_arena){ 0 };
}
