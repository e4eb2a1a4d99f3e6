/*
 * The waits that no thread of the program ended. Most keep their length; but one that timed out or
 * polled was a wait for another thread all the same, and some last until a time.
 */
#include <math.h>

#include "report/whatif/edges/finder.h"

/* Work between two sleeps is only a look if it is under this, or a tenth of the sleep. */
#define LOOK_NS 30000
/* So many loops of sleeps in one thread are no coincidence. */
#define MANY_LOOPS 3
/* So many sleeps can show a beat, and so many waits for outside a dependence on it. */
#define MANY_WAITS 8
/* Of the stops and the samples before a loop ends, so many are searched for what it awaited. */
#define MAX_SUSPECTS 8

/* Sleeps with only looks between them. */
struct loop {
	const struct kt_run_span *first, *last;
	const struct kt_run_span *woken; /* the wait for the same thing that came next, or NULL */
	u32 nr_sleeps;
	bool answered; /* that came at once */
};

struct sleeper {
	struct kt_edge_finder *f;
	kt_items stops; /* when threads ended or began to wait for others */
	u64 *joined_at; /* by thread: when another began to wait for its end */
	bool fed;	/* the program waits for input from outside */

	u32 thread; /* in hand */
	KT_VEC(struct loop) loops;
	bool polls, likely_polls, paced;
};

static u64 length(const struct kt_run_span *span)
{
	return span->end - span->start;
}

static bool is_input(const struct kt_run_span *span)
{
	return span->kind == KT_SPAN_OUTSIDER || (span->kind == KT_SPAN_IO && span->awaits);
}

static bool is_lock_wait(const struct kt_edge_finder *f, const struct kt_run_span *span)
{
	return span->kind == KT_SPAN_KERNEL_LOCK ||
	       (span->kind == KT_SPAN_FUTEX &&
		kt_edges_link(f->edges, span->channel)->use == KT_USE_MUTEX);
}

/* Whether @span, which a thread ended, is a wait for what @timeout gave up on. */
static bool waits_again(const struct kt_edge_finder *f, const struct kt_run_span *timeout,
			const struct kt_run_span *span)
{
	if (!timeout->awaits || !span->awaits)
		return false;
	if (timeout->channel == KT_NO_INDEX) /* a poll() */
		return span->kind != KT_SPAN_FUTEX;
	return kt_edges_link(f->edges, timeout->channel) == kt_edges_link(f->edges, span->channel);
}

static void find_loops(struct sleeper *s)
{
	bool open = false;
	u64 work = 0;

	s->loops.len = 0;
	kt_vec_for_each(&s->f->run->threads.items[s->thread].spans, span) {
		struct loop *loop = open && s->loops.len ? kt_vec_last(&s->loops) : NULL;
		bool looked = loop && work < kt_max(length(loop->last) / 10, LOOK_NS);

		if (span->kind == KT_SPAN_RUNNING) {
			work += length(span);
		} else if (span->kind == KT_SPAN_TIMER) {
			if (looked)
				*loop = (struct loop){ loop->first, span, NULL,
						       loop->nr_sleeps + 1 };
			else
				kt_finder_push(s->f, &s->loops,
					       (struct loop){ span, span, NULL, 1 });
			open = true;
			work = 0;
		} else if (loop && kt_span_has_waker(span) && !is_lock_wait(s->f, span)) {
			loop->woken = waits_again(s->f, loop->last, span) ? span : NULL;
			loop->answered = loop->woken && looked;
			open = false;
		}
	}
}

/* A thread that sleeps until the next beat wakes more evenly than it sleeps. */
static bool keeps_a_beat(const struct sleeper *s)
{
	double periods = 0, lengths = 0;

	for (size_t i = 2; i < s->loops.len; i++) {
		const struct loop *at = &s->loops.items[i];

		periods += fabs((double)(at->last->end - at[-1].last->end) -
				(double)(at[-1].last->end - at[-2].last->end));
		lengths += fabs((double)length(at->last) - (double)length(at[-1].last));
	}
	return s->loops.len >= MANY_WAITS && 2 * periods < lengths;
}

/*
 * A thread polls if it ever slept twice running. So does one that works between its sleeps until it
 * is told to stop: by a wake-up, or by a flag that is set just before it is joined.
 */
static void judge_thread(struct sleeper *s)
{
	size_t count = s->loops.len, repeated = 0;
	bool told = count > 2 && s->joined_at[s->thread] > s->loops.items[count - 2].last->end &&
		    s->joined_at[s->thread] < s->loops.items[count - 1].last->end;

	kt_vec_for_each(&s->loops, loop) {
		repeated += loop->nr_sleeps > 1 && !loop->answered;
		told |= !!loop->woken;
	}
	s->polls = told || repeated;
	s->likely_polls = told || repeated >= MANY_LOOPS;
	s->paced = keeps_a_beat(s);
}

typedef struct {
	struct kt_run_point at[MAX_SUSPECTS];
	size_t len;
} suspects;

static void suspect(const struct sleeper *s, suspects *list, u32 thread, u64 ts)
{
	for (size_t i = 0; i < list->len; i++)
		if (list->at[i].thread == thread)
			return;
	if (thread != s->thread)
		list->at[list->len++] = kt_point(thread, ts);
}

static void suspect_stopped(const struct sleeper *s, const struct kt_run_span *sleep,
			    suspects *list)
{
	size_t end = kt_items_seek(&s->stops, 0, sleep->end - 1);

	for (size_t n = 1;
	     n <= kt_min(end, MAX_SUSPECTS) && s->stops.items[end - n].ts > sleep->start; n++)
		suspect(s, list, s->stops.items[end - n].thread, s->stops.items[end - n].ts);
}

/* Samples say cheaply who was about. Any of those may have set a flag at any time in the sleep. */
static void suspect_running(const struct sleeper *s, const struct kt_run_span *sleep,
			    suspects *list)
{
	const struct kt_observed *run = s->f->run;
	size_t end = kt_vec_count_up_to(&run->samples, ts, sleep->end);
	u64 period = run->cpu_ns / kt_max(run->samples.len, 1),
	    middle = sleep->start + length(sleep) / 2;

	for (size_t n = 1; n <= kt_min(end, MAX_SUSPECTS); n++) {
		const struct kt_run_sample *sample = &run->samples.items[end - n];
		const struct kt_run_thread *thread = &run->threads.items[sample->thread];

		if (sample->ts + 2 * period > sleep->start && thread->start < middle &&
		    middle < thread->end)
			suspect(s, list, sample->thread, middle);
	}
}

/* Returns the time from which the loop's last sleep was in vain, or 0 if nothing was awaited. */
static u64 add_causes(struct sleeper *s, const struct kt_run_span *sleep, bool *likely)
{
	suspects list = { .len = 0 };
	u64 ready = 0;

	suspect_stopped(s, sleep, &list);
	*likely = s->likely_polls || list.len;
	if (!list.len)
		suspect_running(s, sleep, &list);
	for (size_t i = 0; i < list.len; i++)
		ready = kt_max(ready, list.at[i].ts + 1);
	for (size_t i = 0; i < list.len; i++)
		kt_edge_add(s->f, KT_EDGE_POLL, kt_if_so(KT_GUESS_POLLING, *likely), list.at[i],
			    kt_point(s->thread, ready));
	return ready;
}

static void add_delay(struct sleeper *s, u64 start, u64 end, u32 keeps_length, u32 keeps_end)
{
	if (start >= end)
		return;
	kt_finder_push(s->f, &s->f->edges->delays,
		       (struct kt_delay){ start, end, s->thread, keeps_length, keeps_end });
	s->f->edges->guesses |= keeps_end;
}

static void add_sleep(struct sleeper *s, const struct kt_run_span *span, u64 ready, bool likely)
{
	if (ready) {
		add_delay(s, span->start, kt_min(span->end, ready),
			  kt_if_not(KT_GUESS_POLLING, likely), 0);
		add_delay(s, ready, span->end, KT_ALWAYS, 0);
	} else if (s->paced) {
		add_delay(s, span->start, span->end, kt_if_so(KT_GUESS_PACING, false),
			  kt_if_not(KT_GUESS_PACING, false));
	} else {
		add_delay(s, span->start, span->end, KT_ALWAYS, 0);
	}
}

static void add_thread(struct sleeper *s)
{
	const struct loop *loop = s->loops.items;
	bool likely = false;
	u64 ready = 0;

	kt_vec_for_each(&s->f->run->threads.items[s->thread].spans, span) {
		if (span->kind == KT_SPAN_TIMER) {
			if (span == loop->first)
				ready = s->polls && !loop->answered ?
						add_causes(s, loop->last, &likely) :
						0;
			if (!loop->answered || !span->awaits)
				add_sleep(s, span, ready, likely);
			loop += span == loop->last;
		} else if (s->fed && is_input(span)) {
			add_delay(s, span->start, span->end, kt_if_so(KT_GUESS_OUTSIDE, true),
				  kt_if_not(KT_GUESS_OUTSIDE, true));
		} else if (span->kind > KT_SPAN_RUNNABLE && !kt_span_is_edge(s->f, span)) {
			add_delay(s, span->start, span->end, KT_ALWAYS, 0);
		}
	}
}

static void survey(struct sleeper *s)
{
	const struct kt_observed *run = s->f->run;
	u64 inputs = 0, input_ns = 0;

	for (u32 i = 0; i < run->threads.len; i++) {
		const struct kt_run_thread *thread = &run->threads.items[i];

		if (thread->exit_ts)
			kt_finder_push(s->f, &s->stops, (struct kt_filed){ 0, i, thread->exit_ts });
		kt_vec_for_each(&thread->spans, span) {
			inputs += is_input(span);
			input_ns += is_input(span) ? length(span) : 0;
			if (span->kind == KT_SPAN_JOIN)
				s->joined_at[span->waker] = span->start;
			if (kt_span_has_waker(span) && !is_lock_wait(s->f, span))
				kt_finder_push(s->f, &s->stops,
					       (struct kt_filed){ 0, i, span->start });
		}
	}
	kt_items_sort(&s->stops);
	s->fed = input_ns >= kt_incidental_ns(run) || (inputs >= MANY_WAITS && run->marks.len);
}

void kt_add_delays(struct kt_edge_finder *f)
{
	KT_AUTO_FREE u64 *joined_at = calloc(f->run->threads.len + 1, sizeof(*joined_at));
	struct sleeper s = { f, .joined_at = joined_at };

	f->edges->failed |= !joined_at;
	if (!joined_at)
		return;
	f->root = KT_NO_INDEX;
	survey(&s);
	for (; s.thread < f->run->threads.len; s.thread++) {
		find_loops(&s);
		if (f->edges->failed)
			break;
		judge_thread(&s);
		add_thread(&s);
	}
	kt_vec_fini(&s.stops);
	kt_vec_fini(&s.loops);
}
