/* Memory that is freed all at once. A zeroed arena is empty; allocations return NULL on failure. */
#ifndef KT_ARENA_H
#define KT_ARENA_H

#include "base/base.h"

struct kt_arena {
	struct kt_arena_block *blocks;
	char *next;
	size_t left;
	size_t bytes; /* taken from malloc so far */
};

/* Zeroed, and aligned to 8. */
void *kt_arena_alloc(struct kt_arena *arena, size_t size);
void *kt_arena_array(struct kt_arena *arena, size_t count, size_t size);
/* A copy of @len bytes with a NUL after them. */
void *kt_arena_dup(struct kt_arena *arena, const void *data, size_t len);
char *kt_arena_strdup(struct kt_arena *arena, const char *s);
char *kt_arena_printf(struct kt_arena *arena, const char *fmt, ...) KT_PRINTF(2, 3);
char *kt_arena_vprintf(struct kt_arena *arena, const char *fmt, va_list ap) KT_PRINTF(2, 0);
/* Leaves the arena empty and usable. */
void kt_arena_fini(struct kt_arena *arena);

#define kt_arena_new(arena, type) ((type *)kt_arena_alloc(arena, sizeof(type)))
#define KT_AUTO_ARENA KT_CLEANUP(kt_arena_fini)

#endif
