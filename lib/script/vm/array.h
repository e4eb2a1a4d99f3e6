/* The values of globals. A scalar is an array with no keys, whose one element always exists. */
#ifndef KT_VM_ARRAY_H
#define KT_VM_ARRAY_H

#include "base/arena.h"
#include "script/vm/stats.h"

#define KT_POOL_CLASSES 48

/* Memory that is handed back for reuse, so that a steady run allocates none. */
struct kt_pool {
	struct kt_arena arena;
	void *spare[KT_POOL_CLASSES];
	u64 limit;
};

struct kt_element {
	struct kt_element *chain, *prev, *next;
	u32 hash, size;
	s64 number; /* or the length of the text */
	union {
		char *text; /* NULL for "" */
		struct kt_stats *stats;
	};
	/* For each key a number, or a length, the bytes, a NUL and padding to 8. */
	u64 keys[];
	/* Last comes a struct kt_slice_link for each of the variable's slices. */
};

/* A ring, in the array's order, of the elements whose given keys fall in one bucket. */
struct kt_slice_link {
	struct kt_element *prev, *next;
	u32 hash;
};

struct kt_array {
	const struct kt_var *var;
	struct kt_pool *pool;
	/* @nr_buckets for whole keys, and as many again for each slice. */
	struct kt_element **buckets, *first, *last;
	u64 visits; /* to elements, in search of those that match a slice */
	size_t nr_buckets, len;
	size_t wrap_at; /* 0 if it grows */
	size_t stats_size;
	int nr_numbers; /* its keys, if they are all numbers; else 0 */
};

/* An element in a loop's list. */
struct kt_pick {
	struct kt_element *element;
	struct kt_val by;
	size_t position;
};

typedef KT_VEC(struct kt_pick) kt_picks;

/* What a loop takes from an array. */
struct kt_selection {
	const struct kt_val *keys;
	u32 given; /* a bit for each of @keys that must match */
	s64 sort;  /* as in KT_N_FOREACH */
	enum kt_extractor extractor;
	s64 limit;
};

/* These give NULL or -ENOMEM when the pool's limit is reached. */
int kt_array_init(struct kt_array *array, const struct kt_var *var, struct kt_pool *pool,
		  size_t wrap_at);
/* For keys that it lacks. */
struct kt_element *kt_array_add(struct kt_array *array, const struct kt_val *keys);
int kt_element_set(struct kt_array *array, struct kt_element *element, struct kt_val value);
/* Appends to @picks, and leaves the array in their order if they are all of it. */
int kt_array_select(struct kt_array *array, const struct kt_selection *selection, kt_picks *picks);

struct kt_element *kt_array_get(const struct kt_array *array, const struct kt_val *keys);
bool kt_array_has(struct kt_array *array, const struct kt_val *keys, u32 given);
/* Deletes the elements that match; a scalar is reset. */
void kt_array_delete(struct kt_array *array, const struct kt_val *keys, u32 given);
struct kt_val kt_element_key(const struct kt_array *array, const struct kt_element *element,
			     int index);

static inline struct kt_element *kt_array_put(struct kt_array *array, const struct kt_val *keys)
{
	return kt_array_get(array, keys) ?: kt_array_add(array, keys);
}

/* 0 or "" for NULL. */
static inline struct kt_val kt_element_value(const struct kt_array *array,
					     const struct kt_element *element)
{
	if (array->var->type == KT_STRING && element && element->text)
		return (struct kt_val){ element->number, element->text };
	return (struct kt_val){ element ? element->number : 0, "" };
}

#endif
