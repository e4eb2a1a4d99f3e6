#include "report/whatif/edges.h"

#define PIPE_BYTES 65536
/* A queue that gave no sign of its size is taken to hold this many hand-overs. */
#define MIN_QUEUE 2
/* A lock on which threads waited for less than one part in this many of the run is incidental. */
#define INCIDENTAL 100

enum sort {
	WAKE_UP,
	CREATION,
	JOIN,
	EXCLUSION,
	ARRIVAL,
	DATA,
	ROOM,
	NR_SORTS
};

/* A blocked span or a call, filed under its channel's root. */
struct item {
	u32 root, thread;
	u64 ts;
	const struct kt_run_span *span;
	const struct kt_run_op *op;
};

typedef KT_VEC(struct item) items;

/* The items of one channel, in order of time. */
struct slice {
	const struct item *at;
	size_t len;
};

struct finder {
	const struct kt_observed *run;
	struct kt_edges *edges;
	u32 root; /* of the channel in hand */
};

static struct kt_run_point point(u32 thread, u64 ts)
{
	return (struct kt_run_point){ ts, thread };
}

static void add(struct finder *f, enum sort sort, enum kt_certainty certainty,
		struct kt_run_point from, struct kt_run_point to)
{
	if (from.thread != to.thread && from.ts < to.ts &&
	    kt_vec_push(&f->edges->list,
			(struct kt_edge){ from, to, (f->root + 1) * NR_SORTS + sort, certainty }))
		f->edges->failed = true;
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

static void unite(struct kt_edges *edges, u32 a, u32 b)
{
	a = root_of(edges, a);
	b = root_of(edges, b);
	edges->links.items[kt_max(a, b)].root = kt_min(a, b);
}

static enum kt_channel_use use_of(const struct kt_channel *channel)
{
	if (!channel->is_futex || !channel->nr_waits)
		return KT_USE_QUEUE;
	/* Barriers wait with FUTEX_WAIT; condition variables, which also broadcast, with a bitset.
	 */
	if (channel->nr_broadcasts)
		return channel->nr_plain_waits == channel->nr_waits ? KT_USE_BARRIER : KT_USE_QUEUE;
	return channel->nr_mutex_waits == channel->nr_waits ? KT_USE_MUTEX : KT_USE_QUEUE;
}

/* glibc's condition variable waits on two neighbouring words in turn. */
static void unite_neighbours(struct finder *f)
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
			unite(f->edges, *first - 1, i);
		else
			*first = i + 1;
	}
}

/* No call says which descriptors are the ends of one pipe, but a write that wakes a read does. */
static void unite_ends(struct finder *f, const struct kt_run_span *span)
{
	const struct kt_channel *channels = f->run->channels.items;

	if (span->kind == KT_SPAN_DESCRIPTOR && span->waker_channel != KT_NO_INDEX &&
	    !channels[span->waker_channel].is_futex &&
	    channels[span->channel].is_write != channels[span->waker_channel].is_write)
		unite(f->edges, span->channel, span->waker_channel);
}

static bool is_on_channel(const struct kt_run_span *span)
{
	return span->kind == KT_SPAN_FUTEX || span->kind == KT_SPAN_DESCRIPTOR;
}

static void link_channels(struct finder *f)
{
	struct kt_edges *edges = f->edges;

	for (u32 i = 0; i < f->run->channels.len; i++)
		edges->links.items[i] = (struct kt_link){ i, use_of(&f->run->channels.items[i]) };
	unite_neighbours(f);
	kt_vec_for_each(&f->run->threads, thread)
		kt_vec_for_each(&thread->spans, span)
			unite_ends(f, span);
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
bool kt_span_is_edge(const struct kt_observed *run, const struct kt_edges *edges,
		     const struct kt_run_span *span)
{
	u64 least = (run->end - run->start) / INCIDENTAL;
	const struct kt_link *link;

	if (span->kind == KT_SPAN_KERNEL_LOCK)
		return edges->kernel_lock_ns >= least;
	if (span->kind != KT_SPAN_FUTEX)
		return kt_span_has_waker(span);
	link = kt_edges_link(edges, span->channel);
	return link->use != KT_USE_MUTEX || link->blocked_ns >= least;
}

/* A blocked span ends when its waker acts; the point that waits comes just after. */
static struct kt_run_point resumption(u32 thread, const struct kt_run_span *span)
{
	return point(thread, kt_max(span->end, span->woken + 1));
}

static void add_wake_ups(struct finder *f, u32 index)
{
	const struct kt_run_thread *thread = &f->run->threads.items[index];

	f->root = KT_NO_INDEX;
	if (thread->creator != KT_NO_INDEX)
		add(f, CREATION, KT_CERTAIN, point(thread->creator, thread->start - 1),
		    point(index, thread->start));
	kt_vec_for_each(&thread->spans, span) {
		f->root = root_of(f->edges, span->channel);
		if (kt_span_is_edge(f->run, f->edges, span))
			add(f, WAKE_UP, KT_CERTAIN, point(span->waker, span->woken),
			    resumption(index, span));
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return kt_cmp(a->root, b->root) ?: kt_cmp(a->ts, b->ts);
}

/* The first of the sorted @list that is not before @root and @ts. */
static size_t seek(const items *list, u32 root, u64 ts)
{
	const struct item key = { .root = root, .ts = ts };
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

static struct slice slice_of(const items *list, u32 root)
{
	size_t first = seek(list, root, 0), len = seek(list, root + 1, 0) - first;

	return (struct slice){ len ? list->items + first : NULL, len };
}

static void file(struct finder *f, items *list, struct item item)
{
	if (kt_vec_push(list, item))
		f->edges->failed = true;
}

/* Files the moments at which each thread might have joined another, under the thread. */
static void find_joins(struct finder *f, items *joins)
{
	for (u32 i = 0; i < f->run->threads.len; i++) {
		const struct kt_run_thread *thread = &f->run->threads.items[i];

		kt_vec_for_each(&thread->spans, span)
			if (span->kind == KT_SPAN_JOIN)
				file(f, joins, (struct item){ i, i, resumption(i, span).ts, span });
		kt_vec_for_each(&thread->ops, op)
			if (op->kind == KT_OP_REAP && op->result > 0)
				file(f, joins, (struct item){ i, i, op->exit, .op = op });
		if (thread->exit_ts)
			file(f, joins, (struct item){ i, i, thread->exit_ts });
		if (thread->creator != KT_NO_INDEX)
			file(f, joins, (struct item){ thread->creator, i, thread->start - 1 });
	}
	kt_vec_sort(joins, compare_items);
}

/*
 * Joining a thread that has already ended takes no system call. Its creator is taken to have done
 * so by its next join, its own end, or the next time that it starts a thread.
 */
static void add_joins(struct finder *f)
{
	KT_AUTO_VEC items joins = { 0 };

	find_joins(f, &joins);
	f->root = KT_NO_INDEX;
	for (u32 i = 0; i < f->run->threads.len; i++) {
		const struct kt_run_thread *thread = &f->run->threads.items[i];
		const struct item *next;
		size_t at;

		if (!thread->exit_ts || thread->creator == KT_NO_INDEX)
			continue;
		at = seek(&joins, thread->creator, thread->exit_ts);
		if (at == joins.len || joins.items[at].root != thread->creator)
			continue;
		next = &joins.items[at];
		add(f, JOIN, next->thread == next->root ? KT_CERTAIN : KT_LIKELY,
		    point(i, thread->exit_ts), point(next->root, next->ts));
	}
}

/* The last to arrive at a barrier wakes the rest, but would have had to wait for any of them. */
static void add_barrier(struct finder *f, struct slice waits)
{
	const struct kt_run_span *opener = NULL;

	for (size_t i = 0; i < waits.len; i++) {
		const struct kt_run_span *span = waits.at[i].span;

		if (!opener || span->waker != opener->waker || span->start > opener->woken)
			opener = span;
		add(f, ARRIVAL, KT_CERTAIN, point(waits.at[i].thread, span->start),
		    point(span->waker, opener->woken));
	}
}

static int compare_u64(const void *a, const void *b)
{
	return kt_cmp(*(const u64 *)a, *(const u64 *)b);
}

/* When the thread that makes the wake call @release came back from waiting for the lock; or 0. */
static u64 acquired_at(const struct finder *f, const struct item *release)
{
	const struct kt_run_op *first = f->run->threads.items[release->thread].ops.items;
	const struct kt_run_op *op = release->op;

	for (int tries = 0; op > first && tries < 64; tries++)
		if ((--op)->channel == release->op->channel)
			return op->kind == KT_OP_WAIT ? op->exit : 0;
	return 0;
}

static u64 usual_hold(struct finder *f, struct slice ops)
{
	KT_AUTO_VEC KT_VEC(u64) holds = { 0 };

	for (size_t i = 0; i < ops.len; i++) {
		u64 acquired = ops.at[i].op->kind == KT_OP_WAKE ? acquired_at(f, &ops.at[i]) : 0;

		if (acquired && kt_vec_push(&holds, ops.at[i].ts - acquired))
			f->edges->failed = true;
	}
	kt_vec_sort(&holds, compare_u64);
	return holds.len ? holds.items[holds.len / 2] : 0;
}

/*
 * A thread that found a mutex free shows only its release, and only if someone waited by then. It
 * took the mutex about one usual hold earlier, and that had to follow the release before.
 */
static void add_mutex(struct finder *f, struct slice ops)
{
	const struct item *last = NULL;
	u64 hold = usual_hold(f, ops);

	for (size_t i = 0; i < ops.len; i++) {
		const struct item *release = &ops.at[i];
		u64 acquired;

		if (release->op->kind != KT_OP_WAKE)
			continue;
		acquired = acquired_at(f, release);
		if (acquired &&
		    kt_vec_push(&f->edges->holds, (struct kt_hold){ acquired, release->ts,
								    release->thread, f->root }))
			f->edges->failed = true;
		acquired = acquired ?: release->ts - kt_min(hold, release->ts);
		if (last)
			add(f, EXCLUSION, KT_CERTAIN, point(last->thread, last->ts),
			    point(release->thread, kt_max(acquired, last->ts + 1)));
		last = release;
	}
}

static u64 running_between(const struct kt_run_thread *thread, u64 from, u64 to)
{
	u64 ns = 0;

	kt_vec_for_each(&thread->spans, span)
		if (span->kind == KT_SPAN_RUNNING && span->end > from && span->start < to)
			ns += kt_min(span->end, to) - kt_max(span->start, from);
	return ns;
}

/*
 * A full queue shows its size twice: the producer works that far ahead before it first waits, and
 * the consumer has that much left after it last wakes it. Both are counted in hand-overs.
 */
static size_t queue_size(const struct finder *f, struct slice waits)
{
	const struct kt_run_span *first = waits.at[0].span, *last = waits.at[waits.len - 1].span;
	const struct kt_run_thread *waiter = &f->run->threads.items[waits.at[0].thread];
	const struct kt_run_thread *waker = &f->run->threads.items[last->waker];
	double head = (double)running_between(waiter, 0, first->start) /
		      (double)(running_between(waiter, first->start, last->end) + 1);
	double tail = (double)running_between(waker, last->woken, UINT64_MAX) /
		      (double)(running_between(waker, first->woken, last->woken) + 1);
	double size = kt_min(kt_min(head, tail), 1.0) * (double)waits.len;

	return kt_max((size_t)size, MIN_QUEUE);
}

/* What was in a full queue at the last wake-up leaves it with no more wake-ups to mark the time. */
static void add_last_item(struct finder *f, struct slice waits, size_t size)
{
	const struct item *last = &waits.at[waits.len - 1];
	u64 pace = (last->ts - waits.at[0].ts) / (waits.len - 1);
	u64 taken =
		kt_min(last->ts + (size - 1) * pace, f->run->threads.items[last->span->waker].end);

	add(f, DATA, KT_LIKELY, resumption(last->thread, last->span),
	    point(last->span->waker, taken));
}

/* The side of a queue that never waited cannot get further ahead than the queue is long. */
static void add_queue(struct finder *f, struct slice waits)
{
	size_t size = waits.len > MIN_QUEUE ? queue_size(f, waits) : MIN_QUEUE;

	if (size > MIN_QUEUE)
		add_last_item(f, waits, size);
	for (size_t i = 0; i < waits.len; i++) {
		const struct item *wait = &waits.at[i];
		struct kt_run_point wake = point(wait->span->waker, wait->span->woken);

		add(f, ARRIVAL, KT_POSSIBLE, point(wait->thread, wait->span->start), wake);
		if (i >= size)
			add(f, ARRIVAL, KT_LIKELY,
			    point((wait - size)->thread, (wait - size)->span->start), wake);
	}
}

/* Walks the reads or the writes of one stream, adding up their bytes. */
struct tally {
	struct slice ops;
	enum kt_op_kind kind;
	size_t next;
	const struct item *item;
	u64 bytes; /* up to the end of @item */
};

static bool tally_step(struct tally *t, u64 before)
{
	while (t->next < t->ops.len && t->ops.at[t->next].ts < before) {
		const struct item *item = &t->ops.at[t->next++];

		if (item->op->kind == t->kind && item->op->result > 0) {
			t->item = item;
			t->bytes += (u64)item->op->result;
			return true;
		}
	}
	return false;
}

/* The most by which the bytes of finished calls of @kind ever led those of the other's begun. */
static u64 greatest_lead(struct slice ops, enum kt_op_kind kind, enum kt_op_kind other)
{
	struct tally ours = { ops, kind }, theirs = { ops, other };
	u64 lead = 0;

	while (tally_step(&ours, UINT64_MAX)) {
		while (tally_step(&theirs, ours.item->op->exit))
			;
		if (ours.bytes > theirs.bytes)
			lead = kt_max(lead, ours.bytes - theirs.bytes);
	}
	return lead;
}

/* Each call of @kind ends only when the other side has got to within @lead bytes of it. */
static void add_stream(struct finder *f, struct slice ops, enum kt_op_kind kind,
		       enum kt_op_kind other, u64 lead)
{
	struct tally ours = { ops, kind }, theirs = { ops, other };

	while (tally_step(&ours, UINT64_MAX)) {
		bool moved = false;

		while (theirs.bytes + lead < ours.bytes && tally_step(&theirs, UINT64_MAX))
			moved = true;
		if (moved)
			add(f, lead ? ROOM : DATA, KT_CERTAIN,
			    point(theirs.item->thread, theirs.item->ts),
			    point(ours.item->thread, ours.item->op->exit));
	}
}

/* False if more was read than was seen to be written, or if nothing was. */
static bool add_pipe(struct finder *f, struct slice ops, struct slice waits)
{
	struct tally reads = { ops, KT_OP_READ };
	u64 capacity = greatest_lead(ops, KT_OP_WRITE, KT_OP_READ);
	bool filled = false;

	if (!tally_step(&reads, UINT64_MAX) || greatest_lead(ops, KT_OP_READ, KT_OP_WRITE))
		return false;
	for (size_t i = 0; i < waits.len; i++)
		filled |= f->run->channels.items[waits.at[i].span->channel].is_write;
	add_stream(f, ops, KT_OP_READ, KT_OP_WRITE, 0);
	add_stream(f, ops, KT_OP_WRITE, KT_OP_READ, kt_max(capacity, filled ? 1 : PIPE_BYTES));
	return true;
}

static void add_channel(struct finder *f, struct slice ops, struct slice waits)
{
	struct kt_link *link = &f->edges->links.items[f->root];

	if (link->use == KT_USE_BARRIER)
		add_barrier(f, waits);
	else if (link->use == KT_USE_MUTEX)
		add_mutex(f, ops);
	else if (!f->run->channels.items[f->root].is_futex && add_pipe(f, ops, waits))
		link->use = KT_USE_PIPE;
	else
		add_queue(f, waits);
}

static void add_channels(struct finder *f)
{
	items waits = { 0 }, ops = { 0 };

	for (u32 i = 0; i < f->run->threads.len; i++) {
		const struct kt_run_thread *thread = &f->run->threads.items[i];

		kt_vec_for_each(&thread->spans, span)
			if (is_on_channel(span) && kt_span_is_edge(f->run, f->edges, span))
				file(f, &waits,
				     (struct item){ root_of(f->edges, span->channel), i,
						    span->woken, span });
		kt_vec_for_each(&thread->ops, op)
			if (op->channel != KT_NO_INDEX &&
			    kt_edges_link(f->edges, op->channel)->blocked_ns)
				file(f, &ops,
				     (struct item){ root_of(f->edges, op->channel), i, op->entry,
						    .op = op });
	}
	kt_vec_sort(&waits, compare_items);
	kt_vec_sort(&ops, compare_items);
	for (size_t at = 0; at < waits.len; at += slice_of(&waits, f->root).len) {
		f->root = waits.items[at].root;
		add_channel(f, slice_of(&ops, f->root), slice_of(&waits, f->root));
	}
	kt_vec_fini(&waits);
	kt_vec_fini(&ops);
}

int kt_edges_find(const struct kt_observed *run, struct kt_edges *edges)
{
	struct finder f = { run, edges };

	if (kt_vec_extend(&edges->links, run->channels.len))
		return -ENOMEM;
	link_channels(&f);
	for (u32 i = 0; i < run->threads.len; i++)
		add_wake_ups(&f, i);
	add_joins(&f);
	add_channels(&f);
	return edges->failed ? -ENOMEM : 0;
}

void kt_edges_fini(struct kt_edges *edges)
{
	kt_vec_fini(&edges->list);
	kt_vec_fini(&edges->links);
	kt_vec_fini(&edges->holds);
}
