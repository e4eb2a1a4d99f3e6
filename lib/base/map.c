#include "base/map.h"

#include <sys/auxv.h>

/* Entries with keys up to this long are all one size, so that deleting and adding reuses them. */
#define SHORT_KEY 23

struct kt_map_entry {
	struct kt_map_entry *chain, *prev, *next;
	u32 hash, key_len;
	u64 value[]; /* the key follows it */
};

static u64 fold(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (u64)product ^ (u64)(product >> 64);
}

/* Keys come from untrusted files, so the hash differs by process. Nothing depends on its order. */
static u64 hash_seed;

__attribute__((constructor)) static void pick_hash_seed(void)
{
	const void *random = (const void *)getauxval(AT_RANDOM);
	u64 words[2] = { 0 };

	if (random)
		memcpy(words, random, sizeof(words));
	hash_seed = fold(words[0], words[1]);
}

u64 kt_hash(const void *data, size_t len)
{
	const u64 odd = UINT64_C(0x9e3779b97f4a7c15);
	const u8 *p = data;
	u64 hash = hash_seed ^ len, word;

	for (; len >= 8; len -= 8, p += 8) {
		memcpy(&word, p, 8);
		hash = fold(hash ^ word, odd);
	}
	for (word = 0; len; len--)
		word = word << 8 | *p++;
	return fold(hash ^ word, odd);
}

static struct kt_map_entry *entry_of(const void *value)
{
	return container_of(value, struct kt_map_entry, value);
}

static char *key_of(const struct kt_map *map, struct kt_map_entry *entry)
{
	return (char *)entry->value + kt_align(map->value_size, 8);
}

static size_t entry_size(const struct kt_map *map, size_t key_len)
{
	return sizeof(struct kt_map_entry) + kt_align(map->value_size, 8) +
	       kt_max(key_len, SHORT_KEY) + 1;
}

static bool same_key(const void *a, const void *b, size_t len)
{
	if (len == 8)
		return memcmp(a, b, 8) == 0; /* inlined */
	return !len || memcmp(a, b, len) == 0;
}

static void *find(const struct kt_map *map, u32 hash, const void *key, size_t len)
{
	if (!map->nr_buckets)
		return NULL;
	for (struct kt_map_entry *e = map->buckets[hash & (map->nr_buckets - 1)]; e; e = e->chain)
		if (e->hash == hash && e->key_len == len && same_key(key_of(map, e), key, len))
			return e->value;
	return NULL;
}

void *kt_map_get(const struct kt_map *map, const void *key, size_t len)
{
	return find(map, (u32)kt_hash(key, len), key, len);
}

static void chain(struct kt_map *map, struct kt_map_entry *entry)
{
	struct kt_map_entry **bucket = &map->buckets[entry->hash & (map->nr_buckets - 1)];

	entry->chain = *bucket;
	*bucket = entry;
}

static int grow(struct kt_map *map)
{
	size_t count = map->nr_buckets ? map->nr_buckets * 2 : 16;
	struct kt_map_entry **buckets = calloc(count, sizeof(*buckets));

	if (!buckets)
		return -ENOMEM;
	free(map->buckets);
	map->buckets = buckets;
	map->nr_buckets = count;
	for (struct kt_map_entry *entry = map->first; entry; entry = entry->next)
		chain(map, entry);
	return 0;
}

void *kt_map_put(struct kt_map *map, const void *key, size_t len)
{
	u32 hash = (u32)kt_hash(key, len);
	void *value = find(map, hash, key, len);
	struct kt_map_entry *entry;

	if (value)
		return value;
	if (len > UINT32_MAX || (map->len * 2 >= map->nr_buckets && grow(map)))
		return NULL;
	if (len <= SHORT_KEY && map->spare) {
		entry = map->spare;
		map->spare = entry->chain;
	} else if (!(entry = malloc(entry_size(map, len)))) {
		return NULL;
	}
	*entry = (struct kt_map_entry){ .prev = map->last, .hash = hash, .key_len = (u32)len };
	memset(entry->value, 0, map->value_size);
	if (len)
		memcpy(key_of(map, entry), key, len);
	key_of(map, entry)[len] = '\0';
	chain(map, entry);
	*(map->last ? &map->last->next : &map->first) = entry;
	map->last = entry;
	map->len++;
	map->bytes += entry_size(map, len);
	return entry->value;
}

void kt_map_del(struct kt_map *map, void *value)
{
	struct kt_map_entry *entry, **link;

	if (!value)
		return;
	entry = entry_of(value);
	link = &map->buckets[entry->hash & (map->nr_buckets - 1)];
	while (*link != entry)
		link = &(*link)->chain;
	*link = entry->chain;
	*(entry->prev ? &entry->prev->next : &map->first) = entry->next;
	*(entry->next ? &entry->next->prev : &map->last) = entry->prev;
	map->len--;
	map->bytes -= entry_size(map, entry->key_len);
	if (entry->key_len > SHORT_KEY) {
		free(entry);
		return;
	}
	entry->chain = map->spare;
	map->spare = entry;
}

const void *kt_map_key(const struct kt_map *map, const void *value, size_t *len)
{
	if (len)
		*len = entry_of(value)->key_len;
	return key_of(map, entry_of(value));
}

void *kt_map_next(const struct kt_map *map, const void *value)
{
	struct kt_map_entry *entry = value ? entry_of(value)->next : map->first;

	return entry ? entry->value : NULL;
}

void kt_map_fini(struct kt_map *map)
{
	struct kt_map_entry *entry, *next;

	for (entry = map->first; entry; entry = next) {
		next = entry->next;
		free(entry);
	}
	for (entry = map->spare; entry; entry = next) {
		next = entry->chain;
		free(entry);
	}
	free(map->buckets);
	*map = (struct kt_map){ .value_size = map->value_size };
}
