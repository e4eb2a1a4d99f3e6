/* The waits on barriers, mutexes and queues that did not block. */
#include "report/whatif/edges/finder.h"

/* A queue that gave no sign of its size is taken to hold this many hand-overs. */
#define MIN_QUEUE 2
#define AS_IT_SEEMED KT_UNDER(KT_GUESS_QUEUES, KT_LIKELY | KT_WARY)

/* The last to arrive at a barrier wakes the rest, but would have had to wait for any of them. */
void kt_add_barrier(struct kt_edge_finder *f, struct kt_filed_slice waits)
{
	const struct kt_run_span *opener = NULL;

	for (size_t i = 0; i < waits.len; i++) {
		const struct kt_run_span *span = waits.at[i].span;

		if (!opener || span->waker != opener->waker || span->start > opener->woken)
			opener = span;
		kt_edge_add(f, KT_EDGE_ARRIVAL, KT_ALWAYS,
			    kt_point(waits.at[i].thread, span->start),
			    kt_point(span->waker, opener->woken));
	}
}

static int compare_u64(const void *a, const void *b)
{
	return kt_cmp(*(const u64 *)a, *(const u64 *)b);
}

/* When the thread that makes the wake call @release came back from waiting for the lock; or 0. */
static u64 acquired_at(const struct kt_edge_finder *f, const struct kt_filed *release)
{
	const struct kt_run_op *first = f->run->threads.items[release->thread].ops.items;
	const struct kt_run_op *op = release->op;

	for (int tries = 0; op > first && tries < 64; tries++)
		if ((--op)->channel == release->op->channel)
			return op->kind == KT_OP_WAIT ? op->exit : 0;
	return 0;
}

static u64 usual_hold(struct kt_edge_finder *f, struct kt_filed_slice ops)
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
void kt_add_mutex(struct kt_edge_finder *f, struct kt_filed_slice ops)
{
	const struct kt_filed *last = NULL;
	u64 hold = usual_hold(f, ops);

	for (size_t i = 0; i < ops.len; i++) {
		const struct kt_filed *release = &ops.at[i];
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
			kt_edge_add(f, KT_EDGE_EXCLUSION, KT_IN_ORDER,
				    kt_point(last->thread, last->ts),
				    kt_point(release->thread, kt_max(acquired, last->ts + 1)));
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
static size_t queue_size(const struct kt_edge_finder *f, struct kt_filed_slice waits)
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
static void add_last_item(struct kt_edge_finder *f, struct kt_filed_slice waits, size_t size)
{
	const struct kt_filed *last = &waits.at[waits.len - 1];
	u64 pace = (last->ts - waits.at[0].ts) / (waits.len - 1);
	u64 taken =
		kt_min(last->ts + (size - 1) * pace, f->run->threads.items[last->span->waker].end);

	kt_edge_add(f, KT_EDGE_DATA, AS_IT_SEEMED, kt_resumption(last->thread, last->span),
		    kt_point(last->span->waker, taken));
}

/* The side of a queue that never waited cannot get further ahead than the queue is long. */
void kt_add_queue(struct kt_edge_finder *f, struct kt_filed_slice waits)
{
	size_t size = waits.len > MIN_QUEUE ? queue_size(f, waits) : MIN_QUEUE;

	if (size > MIN_QUEUE)
		add_last_item(f, waits, size);
	for (size_t i = 0; i < waits.len; i++) {
		const struct kt_filed *wait = &waits.at[i];
		struct kt_run_point wake = kt_point(wait->span->waker, wait->span->woken);

		kt_edge_add(f, KT_EDGE_ARRIVAL, KT_UNDER(KT_GUESS_QUEUES, KT_WARY),
			    kt_point(wait->thread, wait->span->start), wake);
		if (i >= size)
			kt_edge_add(f, KT_EDGE_ARRIVAL, AS_IT_SEEMED,
				    kt_point((wait - size)->thread, (wait - size)->span->start),
				    wake);
	}
}
