#include "report/heap/ledger.h"

#define GRAIN 16
#define SLOTS 128 /* in a stretch: each is the number of an entry, from 1 */

static inline void *look_up(struct kt_map *map, struct kt_ledger_recent *recent, u64 key, bool add)
{
	if (!recent->value || recent->key != key)
		*recent = (struct kt_ledger_recent){ key, add ? kt_map_put_int(map, key) :
								kt_map_get_int(map, key) };
	return recent->value;
}

/* An address that is not aligned has a stretch of its own kind. */
static inline u32 *slot_of(struct kt_ledger *ledger, u64 addr, bool add)
{
	size_t recent = addr / GRAIN / SLOTS % ARRAY_SIZE(ledger->recent_stretches);
	u64 slot = addr / GRAIN % SLOTS;
	u32 *stretch;

	ledger->stretches.value_size = SLOTS * sizeof(*stretch);
	stretch = look_up(&ledger->stretches, &ledger->recent_stretches[recent],
			  addr - slot * GRAIN, add);
	return stretch ? &stretch[slot] : NULL;
}

struct kt_ledger_entry *kt_ledger_find(struct kt_ledger *ledger, u64 addr)
{
	const u32 *slot = slot_of(ledger, addr, false);

	return slot && *slot ? &ledger->entries.items[*slot - 1] : NULL;
}

struct kt_ledger_entry *kt_ledger_put(struct kt_ledger *ledger, u64 addr)
{
	u32 *slot = slot_of(ledger, addr, true);

	if (slot && !*slot && ledger->entries.len < UINT32_MAX && kt_vec_add(&ledger->entries))
		*slot = (u32)ledger->entries.len;
	return slot && *slot ? &ledger->entries.items[*slot - 1] : NULL;
}

struct kt_heap_site *kt_ledger_site(struct kt_ledger *ledger, const struct kt_record *rec, u64 id)
{
	struct kt_heap_site *site;

	ledger->sites.value_size = sizeof(*site);
	site = look_up(&ledger->sites, &ledger->recent_sites[id % ARRAY_SIZE(ledger->recent_sites)],
		       id, true);
	if (!site || site->stack.user || !rec->stack)
		return site;
	site->stack.nr_user = rec->stack->nr_user;
	site->stack.user =
		kt_arena_dup(&ledger->arena, rec->stack->user, rec->stack->nr_user * sizeof(u64));
	return site->stack.user ? site : NULL;
}

void kt_ledger_fini(struct kt_ledger *ledger)
{
	kt_vec_fini(&ledger->entries);
	kt_map_fini(&ledger->stretches);
	kt_map_fini(&ledger->sites);
	kt_arena_fini(&ledger->arena);
	*ledger = (struct kt_ledger){ 0 };
}
