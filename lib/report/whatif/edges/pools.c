/*
 * Threads that take their work from one heap. Taking it leaves no trace, so they are known by being
 * started alike; and while two or more are busy, what one saves may be saved by all.
 */
#include "report/whatif/edges/finder.h"

/* Threads that run out of work within this part of the time since they began were likely sharing.
 */
#define BALANCED 10

struct member {
	u32 entry, votes; /* the entry is the function that most of its samples begin in */
	u32 pool;	  /* from 1, or 0 */
	u64 busy_since;	  /* or 0 */
};

typedef KT_VEC(struct member) members;

/* The outermost function of the program's own; in a stripped one, that may be far in, or none. */
static u32 entry_of(const struct kt_observed *run, const struct kt_run_stack *stack)
{
	u32 depth = stack->depth;

	while (depth && run->functions.items[stack->functions[depth - 1]].is_runtime)
		depth--;
	return depth ? stack->functions[depth - 1] : KT_NO_INDEX;
}

static void find_entries(const struct kt_observed *run, members *all)
{
	kt_vec_for_each(&run->samples, sample) {
		struct member *member = &all->items[sample->thread];
		u32 entry = entry_of(run, &run->stacks.items[sample->stack]);

		member->entry = member->votes ? member->entry : entry;
		member->votes += member->entry == entry ? 1 : UINT32_MAX;
	}
}

/* @pools gets a process and an entry for each. */
static void find_pools(struct kt_edge_finder *f, members *all, struct kt_map *pools)
{
	const struct kt_observed *run = f->run;

	for (u32 i = 0; i < all->len; i++) {
		const struct kt_run_thread *thread = &run->threads.items[i];
		u32 key[] = { (u32)thread->tgid, all->items[i].entry }, *pool;

		if (!all->items[i].votes || thread->tid == thread->tgid)
			continue;
		pool = kt_map_put(pools, key, sizeof(key));
		f->edges->failed |= !pool;
		if (pool)
			all->items[i].pool = *pool = *pool ?: (u32)pools->len;
	}
	/* A main thread that calls its helpers' function is one of them. */
	kt_vec_for_each(&run->samples, sample) {
		const struct kt_run_stack *stack = &run->stacks.items[sample->stack];
		struct member *member = &all->items[sample->thread];

		for (u32 i = 0; pools->len && !member->pool && i < stack->depth; i++) {
			u32 key[] = { (u32)run->threads.items[sample->thread].tgid,
				      stack->functions[i] };
			const u32 *pool = kt_map_get(pools, key, sizeof(key));

			member->pool = pool ? *pool : 0;
		}
	}
}

static bool is_idle(const struct kt_edge_finder *f, const struct kt_run_span *span)
{
	if (span->kind == KT_SPAN_FUTEX)
		return kt_edges_link(f->edges, span->channel)->use != KT_USE_MUTEX;
	return span->kind == KT_SPAN_DESCRIPTOR || span->kind == KT_SPAN_JOIN || span->awaits;
}

/* Files under @pool each moment at which @thread became busy or idle; the two alternate. */
static void file_changes(struct kt_edge_finder *f, u32 pool, u32 index, kt_items *changes)
{
	const struct kt_run_thread *thread = &f->run->threads.items[index];
	bool busy = false;

	kt_vec_for_each(&thread->spans, span) {
		if (busy != is_idle(f, span))
			continue;
		kt_finder_push(f, changes, (struct kt_filed){ pool, index, span->start });
		busy = !busy;
	}
	if (busy)
		kt_finder_push(f, changes, (struct kt_filed){ pool, index, thread->end });
}

/* Ends the time that began at @start; @rest are the changes from its end on. */
static void close_time(struct kt_edge_finder *f, size_t first, u64 start,
		       struct kt_filed_slice rest, bool named)
{
	u64 end = rest.at->ts, straggled = rest.len > 1 ? rest.at[1].ts - end : 0;
	u32 when = kt_if_so(KT_GUESS_SHARING, named && straggled * BALANCED < end - start);

	for (size_t i = first; i < f->edges->shares.len; i++) {
		struct kt_share *share = &f->edges->shares.items[i];

		*share = (struct kt_share){ kt_max(share->start, start), kt_min(share->end, end),
					    share->thread, (u32)first, when };
	}
	f->edges->guesses |= when;
}

static void add_pool(struct kt_edge_finder *f, struct kt_filed_slice changes, members *all)
{
	size_t first = 0;
	u32 busy = 0, alone = 0; /* with one busy, that one: all the busy are XORed into it */
	u64 start = 0;

	for (size_t i = 0; i < changes.len; i++) {
		const struct kt_filed *change = &changes.at[i];
		struct member *member = &all->items[change->thread];
		u64 since = member->busy_since;

		member->busy_since = since ? 0 : change->ts;
		alone ^= change->thread;
		busy += since ? UINT32_MAX : 1;
		if (!since && busy == 2) {
			first = f->edges->shares.len;
			start = change->ts;
		}
		if (since && busy)
			kt_finder_push(f, &f->edges->shares,
				       (struct kt_share){ since, change->ts, change->thread });
		if (!since || busy != 1)
			continue;
		kt_finder_push(
			f, &f->edges->shares,
			(struct kt_share){ all->items[alone].busy_since, change->ts, alone });
		close_time(f, first, start, (struct kt_filed_slice){ change, changes.len - i },
			   member->entry != KT_NO_INDEX);
	}
}

void kt_add_pools(struct kt_edge_finder *f)
{
	KT_AUTO_MAP struct kt_map pools = KT_MAP(u32);
	KT_AUTO_VEC kt_items changes = { 0 };
	KT_AUTO_VEC members all = { 0 };

	f->edges->failed |= !!kt_vec_extend(&all, f->run->threads.len);
	if (f->edges->failed)
		return;
	find_entries(f->run, &all);
	find_pools(f, &all, &pools);
	for (u32 i = 0; i < all.len; i++)
		if (all.items[i].pool)
			file_changes(f, all.items[i].pool, i, &changes);
	kt_items_sort(&changes);
	for (u32 pool = 1; pool <= pools.len; pool++)
		add_pool(f, kt_items_of(&changes, pool), &all);
}
