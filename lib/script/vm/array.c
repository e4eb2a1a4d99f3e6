#include "script/vm/array.h"

#include "base/map.h"

#define SMALL 256 /* sizes up to this go in steps of 16, and the rest double */

static size_t size_class(size_t *size)
{
	int bits;

	if (*size <= SMALL) {
		*size = kt_align(*size, 16);
		return *size / 16;
	}
	bits = 64 - __builtin_clzll(*size - 1);
	*size = (size_t)1 << bits;
	return SMALL / 16 + bits - 8;
}

static void *pool_take(struct kt_pool *pool, size_t size)
{
	void **spare = &pool->spare[size_class(&size)], *memory = *spare;

	if (memory) {
		*spare = *(void **)memory;
		return memory;
	}
	if (size > pool->arena.left && pool->arena.bytes + size > pool->limit)
		return NULL;
	return kt_arena_alloc(&pool->arena, size);
}

static void pool_give(struct kt_pool *pool, void *memory, size_t size)
{
	void **spare = &pool->spare[size_class(&size)];

	*(void **)memory = *spare;
	*spare = memory;
}

static bool is_text(const struct kt_array *array, int index)
{
	return array->var->key_types[index] == KT_STRING;
}

static bool gives_all(const struct kt_array *array, u32 given)
{
	return given == (1U << array->var->nr_keys) - 1;
}

static size_t key_words(const struct kt_array *array, int index, u64 first_word)
{
	return is_text(array, index) ? 2 + first_word / 8 : 1;
}

static inline u64 mix(u64 hash, u64 key)
{
	hash = (hash ^ key) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static inline u32 finish_hash(u64 hash)
{
	return (u32)((hash * UINT64_C(0xbf58476d1ce4e5b9)) >> 32);
}

static u32 hash_keys(const struct kt_array *array, const struct kt_val *keys, u32 given)
{
	u64 hash = 0;

	for (int i = 0; i < array->var->nr_keys; i++)
		if (given & 1U << i)
			hash = mix(hash, is_text(array, i) ? kt_hash(keys[i].s, keys[i].n) :
							     (u64)keys[i].n);
	return finish_hash(hash);
}

static inline bool matches(const struct kt_array *array, const struct kt_element *element,
			   const struct kt_val *keys, u32 given)
{
	const u64 *word = element->keys;

	for (int i = 0; i < array->var->nr_keys; word += key_words(array, i++, *word))
		if (given & 1U << i && (*word != (u64)keys[i].n ||
					(is_text(array, i) && memcmp(word + 1, keys[i].s, *word))))
			return false;
	return true;
}

struct kt_val kt_element_key(const struct kt_array *array, const struct kt_element *element,
			     int index)
{
	const u64 *word = element->keys;

	for (int i = 0; i < index; i++)
		word += key_words(array, i, *word);
	return (struct kt_val){ (s64)*word,
				is_text(array, index) ? (const char *)(word + 1) : NULL };
}

static struct kt_element **bucket(const struct kt_array *array, u32 hash)
{
	return &array->buckets[hash & (array->nr_buckets - 1)];
}

static inline struct kt_element *find(const struct kt_array *array, const struct kt_val *keys,
				      u32 hash)
{
	struct kt_element *element = *bucket(array, hash);

	while (element && (element->hash != hash || !matches(array, element, keys, ~0U)))
		element = element->chain;
	return element;
}

/* The same, unrolled for the one or two numbers that most arrays go by. */
static inline struct kt_element *find_numbers(const struct kt_array *array,
					      const struct kt_val *keys, int count)
{
	u64 first = (u64)keys[0].n, last = (u64)keys[count - 1].n, hash = mix(0, first);
	struct kt_element *element =
		*bucket(array, finish_hash(count > 1 ? mix(hash, last) : hash));

	while (element && (element->keys[0] != first || element->keys[count - 1] != last))
		element = element->chain;
	return element;
}

static KT_ASIDE struct kt_element *find_any(const struct kt_array *array, const struct kt_val *keys)
{
	return array->var->nr_keys ? find(array, keys, hash_keys(array, keys, ~0U)) : array->first;
}

struct kt_element *kt_array_get(const struct kt_array *array, const struct kt_val *keys)
{
	if (array->nr_numbers == 1)
		return find_numbers(array, keys, 1);
	return array->nr_numbers == 2 ? find_numbers(array, keys, 2) : find_any(array, keys);
}

static struct kt_slice_link *link_of(struct kt_element *element, size_t slice)
{
	return (struct kt_slice_link *)((char *)element + element->size) - 1 - slice;
}

static struct kt_element **ring(const struct kt_array *array, size_t slice, u32 hash)
{
	return bucket(array, hash) + (slice + 1) * array->nr_buckets;
}

static void join_slices(struct kt_array *array, struct kt_element *element)
{
	for (size_t i = 0; i < array->var->slices.len; i++) {
		struct kt_slice_link *link = link_of(element, i);
		struct kt_element **head = ring(array, i, link->hash);

		link->prev = *head ? link_of(*head, i)->prev : element;
		link->next = *head = *head ?: element;
		link_of(link->prev, i)->next = link_of(link->next, i)->prev = element;
	}
}

static void leave_slices(struct kt_array *array, struct kt_element *element)
{
	for (size_t i = 0; i < array->var->slices.len; i++) {
		const struct kt_slice_link *link = link_of(element, i);
		struct kt_element **head = ring(array, i, link->hash);

		link_of(link->prev, i)->next = link->next;
		link_of(link->next, i)->prev = link->prev;
		if (*head == element)
			*head = link->next == element ? NULL : link->next;
	}
}

/* A search for the elements that match. The one that it last gave may be dropped. */
struct search {
	struct kt_array *array;
	const struct kt_val *keys;
	u32 given;
	size_t slice; /* past the last one to go through the whole array */
	struct kt_element *next, *last;
};

static struct search search_for(struct kt_array *array, const struct kt_val *keys, u32 given)
{
	struct search s = { array, keys, given, 0, array->first, array->last };

	while (s.slice < array->var->slices.len && array->var->slices.items[s.slice] != given)
		s.slice++;
	if (s.slice < array->var->slices.len) {
		s.next = *ring(array, s.slice, hash_keys(array, keys, given));
		s.last = s.next ? link_of(s.next, s.slice)->prev : NULL;
	} else if (given && gives_all(array, given)) {
		s.next = s.last = kt_array_get(array, keys);
	}
	return s;
}

static struct kt_element *search_next(struct search *s)
{
	for (struct kt_element *element; (element = s->next);) {
		if (element == s->last)
			s->next = NULL;
		else if (s->slice < s->array->var->slices.len)
			s->next = link_of(element, s->slice)->next;
		else
			s->next = element->next;
		s->array->visits++;
		if (matches(s->array, element, s->keys, s->given))
			return element;
	}
	return NULL;
}

static int rehash(struct kt_array *array, size_t count)
{
	size_t each = (1 + array->var->slices.len) * sizeof(*array->buckets);
	struct kt_element **buckets = pool_take(array->pool, count * each);

	if (!buckets)
		return -ENOMEM;
	if (array->buckets)
		pool_give(array->pool, array->buckets, array->nr_buckets * each);
	array->buckets = memset(buckets, 0, count * each);
	array->nr_buckets = count;
	for (struct kt_element *element = array->first; element; element = element->next) {
		element->chain = *bucket(array, element->hash);
		*bucket(array, element->hash) = element;
		join_slices(array, element);
	}
	return 0;
}

static void append(struct kt_array *array, struct kt_element *element)
{
	element->prev = array->last;
	element->next = NULL;
	*(array->last ? &array->last->next : &array->first) = element;
	array->last = element;
	join_slices(array, element);
}

static void reset(struct kt_array *array, struct kt_element *element)
{
	if (array->var->type == KT_STATS) {
		memset(element->stats, 0, array->stats_size);
	} else if (element->text) {
		pool_give(array->pool, element->text, element->number + 1);
		element->text = NULL;
	}
	element->number = 0;
}

static void drop(struct kt_array *array, struct kt_element *element)
{
	struct kt_element **link = bucket(array, element->hash);

	while (*link != element)
		link = &(*link)->chain;
	*link = element->chain;
	leave_slices(array, element);
	*(element->prev ? &element->prev->next : &array->first) = element->next;
	*(element->next ? &element->next->prev : &array->last) = element->prev;
	array->len--;
	if (array->var->type == KT_STATS)
		pool_give(array->pool, element->stats, array->stats_size);
	else
		reset(array, element);
	pool_give(array->pool, element, element->size);
}

static struct kt_element *add(struct kt_array *array, const struct kt_val *keys, u32 hash)
{
	size_t size =
		sizeof(struct kt_element) + array->var->slices.len * sizeof(struct kt_slice_link);
	struct kt_element *element;
	u64 *word;

	if (array->wrap_at && array->len == array->wrap_at)
		drop(array, array->first);
	if (array->len == array->nr_buckets && rehash(array, kt_max(2 * array->len, 8)))
		return NULL;
	for (int i = 0; i < array->var->nr_keys; i++)
		size += sizeof(u64) * key_words(array, i, keys[i].n);
	element = pool_take(array->pool, size);
	if (!element)
		return NULL;
	*element = (struct kt_element){ *bucket(array, hash), .hash = hash, .size = size };
	if (array->var->type == KT_STATS) {
		element->stats = pool_take(array->pool, array->stats_size);
		if (!element->stats) {
			pool_give(array->pool, element, size);
			return NULL;
		}
		reset(array, element);
	}
	word = element->keys;
	for (int i = 0; i < array->var->nr_keys; word += key_words(array, i++, *word)) {
		*word = keys[i].n;
		if (is_text(array, i))
			*(char *)mempcpy(word + 1, keys[i].s, *word) = '\0';
	}
	for (size_t i = 0; i < array->var->slices.len; i++)
		link_of(element, i)->hash = hash_keys(array, keys, array->var->slices.items[i]);
	*bucket(array, hash) = element;
	append(array, element);
	array->len++;
	return element;
}

struct kt_element *kt_array_add(struct kt_array *array, const struct kt_val *keys)
{
	return add(array, keys, hash_keys(array, keys, ~0U));
}

int kt_array_init(struct kt_array *array, const struct kt_var *var, struct kt_pool *pool,
		  size_t wrap_at)
{
	*array = (struct kt_array){ var, pool, .wrap_at = wrap_at };
	array->stats_size = sizeof(struct kt_stats) + kt_stats_buckets(var) * sizeof(u64);
	array->nr_numbers = var->nr_keys;
	for (int i = 0; i < var->nr_keys; i++)
		if (is_text(array, i))
			array->nr_numbers = 0;
	if (var->nr_keys)
		return rehash(array, 8);
	return add(array, NULL, 0) ? 0 : -ENOMEM;
}

int kt_element_set(struct kt_array *array, struct kt_element *element, struct kt_val value)
{
	if (array->var->type == KT_STRING) {
		char *text = value.n ? pool_take(array->pool, value.n + 1) : NULL;

		if (value.n && !text)
			return -ENOMEM;
		if (text)
			*(char *)mempcpy(text, value.s, value.n) = '\0';
		reset(array, element);
		element->text = text;
	}
	element->number = value.n;
	return 0;
}

bool kt_array_has(struct kt_array *array, const struct kt_val *keys, u32 given)
{
	struct search s;

	if (gives_all(array, given))
		return kt_array_get(array, keys);
	s = search_for(array, keys, given);
	return search_next(&s);
}

void kt_array_delete(struct kt_array *array, const struct kt_val *keys, u32 given)
{
	struct kt_element *element;

	if (!array->var->nr_keys) {
		reset(array, array->first);
	} else if (gives_all(array, given)) {
		element = kt_array_get(array, keys);
		if (element)
			drop(array, element);
	} else {
		for (struct search s = search_for(array, keys, given); (element = search_next(&s));)
			drop(array, element);
	}
}

struct order {
	const struct kt_array *array;
	int sign;
};

static int compare_values(struct kt_val a, struct kt_val b)
{
	return a.s ? strcmp(a.s, b.s) : kt_cmp(a.n, b.n);
}

static int compare_picks(const void *left, const void *right, void *ctx)
{
	const struct kt_pick *a = left, *b = right;
	const struct order *order = ctx;
	const struct kt_array *array = order->array;
	int result = order->sign * compare_values(a->by, b->by);

	for (int i = 0; !result && array->var->by_key && i < array->var->nr_keys; i++)
		result = compare_values(kt_element_key(array, a->element, i),
					kt_element_key(array, b->element, i));
	return result ? result : kt_cmp(a->position, b->position);
}

static struct kt_val sort_value(const struct kt_array *array, const struct kt_element *element,
				const struct kt_selection *selection)
{
	s64 column = llabs(selection->sort);

	if (column > 1)
		return kt_element_key(array, element, (int)column - 2);
	if (!column)
		return (struct kt_val){ 0 };
	if (array->var->type == KT_STATS)
		return (struct kt_val){ kt_stats_extract(element->stats, selection->extractor) };
	return array->var->type == KT_STRING ? kt_element_value(array, element) :
					       (struct kt_val){ element->number };
}

int kt_array_select(struct kt_array *array, const struct kt_selection *selection, kt_picks *picks)
{
	bool sorts = selection->sort || array->var->by_key;
	size_t base = picks->len, count = 0, limit = kt_max(selection->limit, 0);
	struct search s = search_for(array, selection->keys, selection->given);

	for (struct kt_element *it; limit && (sorts || count < limit) && (it = search_next(&s));)
		if (kt_vec_push(picks,
				(struct kt_pick){ it, sort_value(array, it, selection), count++ }))
			return -ENOMEM;
	if (sorts && count > 1)
		qsort_r(picks->items + base, count, sizeof(*picks->items), compare_picks,
			&(struct order){ array, selection->sort < 0 ? -1 : 1 });
	if (selection->sort && count == array->len) {
		array->first = array->last = NULL;
		for (size_t i = 0; i < count; i++) {
			leave_slices(array, picks->items[base + i].element);
			append(array, picks->items[base + i].element);
		}
	}
	picks->len = base + kt_min(count, limit);
	return 0;
}
