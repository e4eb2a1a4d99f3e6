/*
 * A hash table from byte strings to values of one size. Keys are copied. Values start zeroed and
 * keep their address until deleted. Iteration is in insertion order.
 *
 *	struct kt_map counts = KT_MAP(u64);
 *	u64 *count = kt_map_put_int(&counts, tid);
 */
#ifndef KT_MAP_H
#define KT_MAP_H

#include "base/base.h"

struct kt_map {
	size_t value_size;
	size_t len;
	size_t bytes; /* held by the entries */
	size_t nr_buckets;
	struct kt_map_entry **buckets, *first, *last;
	struct kt_map_entry *spare; /* deleted entries with short keys, kept for reuse */
};

#define KT_MAP(type) ((struct kt_map){ .value_size = sizeof(type) })

u64 kt_hash(const void *data, size_t len);

/* The key's value, or NULL. */
void *kt_map_get(const struct kt_map *map, const void *key, size_t len);
/* The key's value, added if missing; NULL only when memory runs out. */
void *kt_map_put(struct kt_map *map, const void *key, size_t len);
/* Deletes the entry that holds @value, which may be NULL. */
void kt_map_del(struct kt_map *map, void *value);
/* The key of the entry that holds @value: aligned to 8, followed by a NUL. @len may be NULL. */
const void *kt_map_key(const struct kt_map *map, const void *value, size_t *len);
/* The value after @value; the first for NULL; NULL at the end. */
void *kt_map_next(const struct kt_map *map, const void *value);
/* Leaves the map empty and usable. */
void kt_map_fini(struct kt_map *map);

static inline void *kt_map_get_int(const struct kt_map *map, u64 key)
{
	return kt_map_get(map, &key, sizeof(key));
}

static inline void *kt_map_put_int(struct kt_map *map, u64 key)
{
	return kt_map_put(map, &key, sizeof(key));
}

static inline u64 kt_map_key_int(const struct kt_map *map, const void *value)
{
	return *(const u64 *)kt_map_key(map, value, NULL);
}

static inline void *kt_map_get_str(const struct kt_map *map, const char *key)
{
	return kt_map_get(map, key, strlen(key));
}

static inline void *kt_map_put_str(struct kt_map *map, const char *key)
{
	return kt_map_put(map, key, strlen(key));
}

/* Declares `type *it`. The body must not delete it. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define kt_map_for_each(map, type, it) \
	for (type *it = kt_map_next(map, NULL); it; it = kt_map_next(map, it))
/* NOLINTEND(bugprone-macro-parentheses) */
#define KT_AUTO_MAP KT_CLEANUP(kt_map_fini)

#endif
