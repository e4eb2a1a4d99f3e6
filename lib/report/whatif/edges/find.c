/* Finds which channels are one, and the edges that wake-ups show; then has the rest added. */
#include "report/whatif/edges/finder.h"

void kt_edge_add(struct kt_edge_finder *f, enum kt_edge_sort sort, u32 when,
		 struct kt_run_point from, struct kt_run_point to)
{
	struct kt_edge edge = { from, to, (f->root + 1) * KT_NR_EDGE_SORTS + sort, when,
				sort == KT_EDGE_TURN };

	if (from.thread == to.thread || from.ts >= to.ts)
		return;
	kt_finder_push(f, &f->edges->list, edge);
	f->edges->guesses |= when == KT_ALWAYS ? 0 : when;
}

static u32 root_of(const struct kt_edges *edges, u32 channel)
{
	while (channel != KT_NO_INDEX && edges->links.items[channel].root != channel)
		channel = edges->links.items[channel].root;
	return channel;
}

const struct kt_link *kt_edges_link(const struct kt_edges *edges, u32 channel)
{
	return channel == KT_NO_INDEX ? NULL : &edges->links.items[root_of(edges, channel)];
}

void kt_edges_unite(struct kt_edges *edges, u32 a, u32 b)
{
	a = root_of(edges, a);
	b = root_of(edges, b);
	edges->links.items[kt_max(a, b)].root = kt_min(a, b);
}

static enum kt_channel_use use_of(const struct kt_channel *channel)
{
	if (channel->is_probed)
		return KT_USE_MUTEX;
	if (!channel->is_futex || !channel->nr_waits)
		return KT_USE_QUEUE;
	/* Barriers wait with FUTEX_WAIT; condition variables, which also broadcast, with a bitset.
	 */
	if (channel->nr_broadcasts)
		return channel->nr_plain_waits == channel->nr_waits ? KT_USE_BARRIER : KT_USE_QUEUE;
	return channel->nr_mutex_waits == channel->nr_waits ? KT_USE_MUTEX : KT_USE_QUEUE;
}

/* glibc's condition variable waits on two neighbouring words in turn. */
static void unite_neighbours(struct kt_edge_finder *f)
{
	KT_AUTO_MAP struct kt_map words = KT_MAP(u32);

	for (u32 i = 0; i < f->run->channels.len; i++) {
		const struct kt_channel *channel = &f->run->channels.items[i];
		u64 key[] = { channel->address / 8, (u64)channel->tgid };
		u32 *first;

		if (!channel->is_futex || !channel->nr_waits || use_of(channel) != KT_USE_QUEUE)
			continue;
		first = kt_map_put(&words, key, sizeof(key));
		if (!first)
			f->edges->failed = true;
		else if (*first)
			kt_edges_unite(f->edges, *first - 1, i);
		else
			*first = i + 1;
	}
}

/* No call says which descriptors are the ends of one pipe, but a write that wakes a read does. */
static void unite_ends(struct kt_edge_finder *f, const struct kt_run_span *span)
{
	const struct kt_channel *channels = f->run->channels.items;

	if (span->kind == KT_SPAN_DESCRIPTOR && span->waker_channel != KT_NO_INDEX &&
	    !channels[span->waker_channel].is_futex &&
	    channels[span->channel].is_write != channels[span->waker_channel].is_write)
		kt_edges_unite(f->edges, span->channel, span->waker_channel);
}

static bool is_on_channel(const struct kt_run_span *span)
{
	return span->kind == KT_SPAN_FUTEX || span->kind == KT_SPAN_DESCRIPTOR;
}

static void link_channels(struct kt_edge_finder *f)
{
	struct kt_edges *edges = f->edges;

	for (u32 i = 0; i < f->run->channels.len; i++)
		edges->links.items[i] = (struct kt_link){ i, use_of(&f->run->channels.items[i]) };
	unite_neighbours(f);
	kt_vec_for_each(&f->run->threads, thread)
		kt_vec_for_each(&thread->spans, span)
			unite_ends(f, span);
	kt_pair_streams(f);
	kt_vec_for_each(&edges->links, link)
		link->root = edges->links.items[link->root].root;
	kt_vec_for_each(&f->run->threads, thread) {
		kt_vec_for_each(&thread->spans, span) {
			if (is_on_channel(span))
				edges->links.items[root_of(edges, span->channel)].blocked_ns +=
					span->end - span->start;
			else if (span->kind == KT_SPAN_KERNEL_LOCK)
				edges->kernel_lock_ns += span->end - span->start;
		}
	}
}

/* Two threads that once met by chance on the allocator's lock need not meet there again. */
bool kt_span_is_edge(const struct kt_edge_finder *f, const struct kt_run_span *span)
{
	const struct kt_link *link;

	if (span->kind == KT_SPAN_KERNEL_LOCK)
		return f->edges->kernel_lock_ns >= kt_incidental_ns(f->run);
	if (span->kind != KT_SPAN_FUTEX)
		return kt_span_has_waker(span);
	link = kt_edges_link(f->edges, span->channel);
	return link->use != KT_USE_MUTEX || link->blocked_ns >= kt_incidental_ns(f->run) ||
	       f->run->channels.items[span->channel].is_probed;
}

/* When the wake-up that ended @span holds. The replay itself makes threads wait for probed locks.
 */
static u32 wake_up_holds(const struct kt_edge_finder *f, const struct kt_run_span *span)
{
	if (!kt_span_is_edge(f, span))
		return 0;
	if (span->kind == KT_SPAN_JOIN)
		return f->awaited_by_name.items[span->waker];
	if (span->kind != KT_SPAN_FUTEX ||
	    kt_edges_link(f->edges, span->channel)->use != KT_USE_MUTEX)
		return KT_ALWAYS;
	return f->run->channels.items[span->channel].is_probed ? 0 : KT_IN_ORDER;
}

static void add_wake_ups(struct kt_edge_finder *f, u32 index)
{
	const struct kt_run_thread *thread = &f->run->threads.items[index];

	f->root = KT_NO_INDEX;
	if (thread->creator != KT_NO_INDEX)
		kt_edge_add(f, KT_EDGE_CREATION, KT_ALWAYS,
			    kt_point(thread->creator, thread->start - 1),
			    kt_point(index, thread->start));
	kt_vec_for_each(&thread->spans, span) {
		u32 when = wake_up_holds(f, span);

		f->root = root_of(f->edges, span->channel);
		if (when)
			kt_edge_add(f, KT_EDGE_WAKE_UP, when, kt_point(span->waker, span->woken),
				    kt_resumption(index, span));
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct kt_filed *a = left, *b = right;

	return kt_cmp(a->root, b->root) ?: kt_cmp(a->ts, b->ts);
}

void kt_items_sort(kt_items *list)
{
	kt_vec_sort(list, compare_items);
}

size_t kt_items_seek(const kt_items *list, u32 root, u64 ts)
{
	const struct kt_filed key = { .root = root, .ts = ts };
	size_t low = 0, high = list->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_items(&list->items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct kt_filed_slice kt_items_of(const kt_items *list, u32 root)
{
	size_t first = kt_items_seek(list, root, 0), len = kt_items_seek(list, root + 1, 0) - first;

	return (struct kt_filed_slice){ len ? list->items + first : NULL, len };
}

void kt_file_ops(struct kt_edge_finder *f, kt_items *ops)
{
	for (u32 i = 0; i < f->run->threads.len; i++)
		kt_vec_for_each(&f->run->threads.items[i].ops, op)
			if (op->channel != KT_NO_INDEX)
				kt_finder_push(f, ops,
					       (struct kt_filed){ root_of(f->edges, op->channel), i,
								  op->entry, .op = op });
	kt_items_sort(ops);
}

static void add_channel(struct kt_edge_finder *f, struct kt_filed_slice ops,
			struct kt_filed_slice waits)
{
	const struct kt_channel *channel = &f->run->channels.items[f->root];
	struct kt_link *link = &f->edges->links.items[f->root];

	if (!channel->is_futex && kt_add_pipe(f, ops, waits))
		link->use = KT_USE_PIPE;
	else if (!waits.len || channel->is_probed)
		return;
	else if (link->use == KT_USE_BARRIER)
		kt_add_barrier(f, waits);
	else if (link->use == KT_USE_MUTEX)
		kt_add_mutex(f, ops);
	else
		kt_add_queue(f, waits);
}

static void add_channels(struct kt_edge_finder *f)
{
	KT_AUTO_VEC kt_items waits = { 0 };
	KT_AUTO_VEC kt_items ops = { 0 };

	for (u32 i = 0; i < f->run->threads.len; i++)
		kt_vec_for_each(&f->run->threads.items[i].spans, span)
			if (is_on_channel(span) && kt_span_is_edge(f, span))
				kt_finder_push(f, &waits,
					       (struct kt_filed){ root_of(f->edges, span->channel),
								  i, span->woken, span });
	kt_items_sort(&waits);
	kt_file_ops(f, &ops);
	for (f->root = 0; f->root < f->run->channels.len; f->root++)
		add_channel(f, kt_items_of(&ops, f->root), kt_items_of(&waits, f->root));
}

int kt_edges_find(const struct kt_observed *run, struct kt_edges *edges)
{
	struct kt_edge_finder f = { run, edges };

	if (kt_vec_extend(&edges->links, run->channels.len) ||
	    kt_vec_extend(&f.awaited_by_name, run->threads.len))
		return -ENOMEM;
	link_channels(&f);
	kt_add_joins(&f);
	for (u32 i = 0; i < run->threads.len; i++)
		add_wake_ups(&f, i);
	add_channels(&f);
	kt_add_delays(&f);
	kt_add_pools(&f);
	kt_vec_fini(&f.awaited_by_name);
	return edges->failed ? -ENOMEM : 0;
}

void kt_edges_fini(struct kt_edges *edges)
{
	kt_vec_fini(&edges->list);
	kt_vec_fini(&edges->delays);
	kt_vec_fini(&edges->shares);
	kt_vec_fini(&edges->links);
	kt_vec_fini(&edges->holds);
}
