/* The critical path of the run as it happened, and the functions that are worth asking about. */
#include "report/whatif/whatif.h"

/* A function is ranked if it is in one sample in this many. */
#define RARE 200

struct stretch {
	u64 start, end;
	u32 thread;
};

typedef KT_VEC(struct stretch) stretches;

/* The last span that starts before @ts, or NULL. */
static const struct kt_run_span *span_before(const struct kt_run_thread *thread, u64 ts)
{
	size_t count = ts ? kt_vec_count_up_to(&thread->spans, start, ts - 1) : 0;

	return count ? &thread->spans.items[count - 1] : NULL;
}

/* The last thread to end by itself; failing that, the busiest. */
static u32 last_thread(const struct kt_observed *run)
{
	const struct kt_run_thread *best = run->threads.items;
	bool ended = best->exit_ts;

	kt_vec_for_each(&run->threads, thread)
		if (ended ? thread->exit_ts && thread->end > best->end :
			    thread->cpu_ns > best->cpu_ns)
			best = thread;
	return (u32)(best - run->threads.items);
}

/* Goes back from the end, and wherever a thread waited for another, follows that one instead. */
static int walk(const struct kt_observed *run, struct kt_critical_path *path, stretches *running)
{
	u32 index = last_thread(run);
	u64 ts = run->threads.items[index].end;

	while (index != KT_NO_INDEX) {
		const struct kt_run_thread *thread = &run->threads.items[index];
		const struct kt_run_span *span = span_before(thread, ts);

		if (!span) {
			ts = kt_min(ts, thread->start) - 1;
			index = thread->creator;
		} else if (kt_span_has_waker(span) && span->woken <= ts) {
			ts = span->woken - 1;
			index = span->waker;
		} else {
			path->total_ns += ts - span->start;
			path->kind_ns[span->kind] += ts - span->start;
			path->thread_ns.items[index] += ts - span->start;
			if (span->kind == KT_SPAN_RUNNING &&
			    kt_vec_push(running, (struct stretch){ span->start, ts, index }))
				return -ENOMEM;
			ts = span->start;
		}
	}
	return 0;
}

int kt_path_find(const struct kt_observed *run, struct kt_critical_path *path)
{
	KT_AUTO_VEC stretches running = { 0 }; /* latest first */
	int rc = kt_vec_extend(&path->thread_ns, run->threads.len);

	rc = rc ?: kt_vec_extend(&path->stack_samples, run->stacks.len);
	rc = rc ?: walk(run, path, &running);
	kt_vec_for_each(&run->samples, sample) {
		while (running.len && kt_vec_last(&running)->end < sample->ts)
			running.len--;
		if (rc || !running.len)
			break;
		if (kt_vec_last(&running)->thread == sample->thread &&
		    kt_vec_last(&running)->start <= sample->ts) {
			path->stack_samples.items[sample->stack]++;
			path->nr_samples++;
		}
	}
	return rc;
}

struct usage {
	u64 total, on_path;
	u64 own;	/* with none of the program's own functions below it */
	u64 as_entry;	/* as the outermost of those: main, or a thread's function */
	u64 as_setup;	/* as a part of the runtime that the program does not itself call */
	u64 of_threads; /* all the samples of the threads that it is seen in */
	u32 callee;	/* the one that it was first seen to call, plus one */
	u64 in_callee;
};

static void count_stack(const struct kt_observed *run, const struct kt_run_stack *stack,
			u32 on_path, struct usage *usage)
{
	u32 inner = 0, outer = stack->depth;

	while (inner < stack->depth && run->functions.items[stack->functions[inner]].is_runtime)
		inner++;
	while (outer > inner && run->functions.items[stack->functions[outer - 1]].is_runtime)
		outer--;
	for (u32 i = 0; i < stack->depth; i++) {
		struct usage *u = &usage[stack->functions[i]];

		u->total += stack->nr_samples;
		u->on_path += on_path;
		u->own += i <= inner ? stack->nr_samples : 0;
		u->as_entry += i + 1 == outer ? stack->nr_samples : 0;
		/* A stripped program has no functions of its own to go by. */
		if (inner == stack->depth ? i > 0 : i >= outer || i + 1 < inner)
			u->as_setup += stack->nr_samples;
		if (i && !u->callee)
			u->callee = stack->functions[i - 1] + 1;
		u->in_callee +=
			i && u->callee == stack->functions[i - 1] + 1 ? stack->nr_samples : 0;
	}
}

/* Adds a key of two numbers to @set: 1 if it is new, 0 if not, or -ENOMEM. */
static int add_pair(struct kt_map *set, u32 a, u32 b)
{
	size_t before = set->len;

	return kt_map_put_int(set, (u64)a << 32 | b) ? set->len > before : -ENOMEM;
}

static int count_threads(const struct kt_observed *run, struct usage *usage)
{
	KT_AUTO_FREE u64 *by_thread = calloc(run->threads.len, sizeof(*by_thread));
	KT_AUTO_MAP struct kt_map stacks = KT_MAP(char);
	KT_AUTO_MAP struct kt_map functions = KT_MAP(char);

	if (!by_thread)
		return -ENOMEM;
	kt_vec_for_each(&run->samples, sample)
		by_thread[sample->thread]++;
	kt_vec_for_each(&run->samples, sample) {
		const struct kt_run_stack *stack = &run->stacks.items[sample->stack];
		int rc = add_pair(&stacks, sample->thread, sample->stack);

		for (u32 i = 0, depth = rc > 0 ? stack->depth : 0; i < depth && rc >= 0; i++) {
			rc = add_pair(&functions, sample->thread, stack->functions[i]);
			usage[stack->functions[i]].of_threads +=
				rc > 0 ? by_thread[sample->thread] : 0;
		}
		if (rc < 0)
			return rc;
	}
	return 0;
}

static bool nearly_all(u64 part, u64 whole)
{
	return part * 100 >= whole * 95;
}

/* Making main faster always helps most, and tells nobody anything. Nor do mere wrappers. */
static bool is_scaffolding(const struct kt_observed *run, const struct usage *usage, u32 function)
{
	const struct usage *u = &usage[function];
	bool wraps = u->callee && nearly_all(u->in_callee, u->total) &&
		     nearly_all(u->in_callee, usage[u->callee - 1].total);
	bool is_whole_thread = 2 * u->as_entry > u->total || nearly_all(u->total, u->of_threads);

	if (2 * u->as_setup > u->total || (is_whole_thread && 2 * u->own < u->total))
		return true;
	return wraps && !run->functions.items[u->callee - 1].is_runtime;
}

static int compare_samples(const void *left, const void *right)
{
	const struct kt_ranked *a = left, *b = right;

	return kt_cmp(b->gain.nr_samples, a->gain.nr_samples) ?: kt_cmp(a->function, b->function);
}

int kt_candidates_find(const struct kt_observed *run, const struct kt_critical_path *path,
		       kt_ranking *list)
{
	KT_AUTO_FREE struct usage *usage = calloc(run->functions.len + 1, sizeof(*usage));
	double running =
		100.0 * (double)path->kind_ns[KT_SPAN_RUNNING] / (double)kt_max(path->total_ns, 1);

	if (!usage || count_threads(run, usage))
		return -ENOMEM;
	for (size_t i = 0; i < run->stacks.len; i++)
		count_stack(run, &run->stacks.items[i], path->stack_samples.items[i], usage);
	for (u32 i = 0; i < run->functions.len; i++) {
		struct kt_ranked ranked = { i, .gain.nr_samples = usage[i].total };

		if (usage[i].total * RARE < run->samples.len || is_scaffolding(run, usage, i))
			continue;
		ranked.cpu_percent = 100.0 * (double)usage[i].total / (double)run->samples.len;
		ranked.path_percent =
			running * (double)usage[i].on_path / (double)kt_max(path->nr_samples, 1);
		if (kt_vec_push(list, ranked))
			return -ENOMEM;
	}
	kt_vec_sort(list, compare_samples);
	return 0;
}
