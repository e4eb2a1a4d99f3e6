#include "report/why/span/verdict.h"

#include <math.h>

#define PERIODS_PER_SAMPLE 16 /* at most. A hypervisor can take several between two samples */
#define MOST 0.7
#define UNKNOWN_MATTERS 20 /* if it is more than one part in so many */

typedef KT_VEC(const struct kt_span_class *) class_list;

static int slower_class(const void *a, const void *b)
{
	return kt_cmp((*(const struct kt_span_class *const *)b)->max,
		      (*(const struct kt_span_class *const *)a)->max);
}

/* The spans that are kept come first, in the tally's order. */
static int list_classes(const struct kt_spans *tally, class_list *list)
{
	if (kt_vec_reserve(list, tally->kept.len + tally->classes.len + 1))
		return -ENOMEM;
	kt_vec_for_each(&tally->kept, span)
		list->items[list->len++] = *span;
	kt_map_for_each(&tally->classes, struct kt_span_class, class)
		list->items[list->len++] = class;
	qsort(list->items + tally->kept.len, tally->classes.len, sizeof(*list->items),
	      slower_class);
	return 0;
}

/* How many classes are slow. One that the limit cuts goes where most of it seems to belong. */
static size_t draw_line(struct kt_verdict *verdict, const class_list *list)
{
	struct kt_span_limit limit = verdict->limit;
	u64 total = verdict->histogram.count, wanted, count = 0;
	size_t slow = 0;

	wanted = (u64)((double)total * (100 - limit.percentile) / 100 + 1e-6);
	wanted = wanted ?: total > 1;
	for (; slow < list->len; count += list->items[slow++]->count) {
		const struct kt_span_class *class = list->items[slow];

		verdict->rounded |= limit.ns ? class->min <= limit.ns && limit.ns < class->max :
					       count < wanted && wanted < count + class->count;
		if (limit.ns ? class->sum / class->count <= limit.ns :
			       count >= wanted || (count && count + class->count / 2 > wanted))
			break;
	}
	verdict->threshold = limit.ns;
	if ((!limit.ns || verdict->rounded) && slow < list->len)
		verdict->threshold = list->items[slow]->max;
	return slow;
}

static void add_class(struct kt_side *side, const struct kt_span_class *class)
{
	side->count += class->count;
	side->sum += class->sum;
	side->max = kt_max(side->max, class->max);
	kt_map_for_each(&class->parts, struct kt_span_part, part) {
		struct kt_span_part *sum = &side->parts[kt_map_key_int(&class->parts, part)];

		sum->ns += part->ns;
		sum->samples += part->samples;
		side->samples += part->samples;
	}
}

static void share_running(struct kt_side *side, const struct kt_spans *tally)
{
	unsigned __int128 most =
		(unsigned __int128)side->samples * tally->period * PERIODS_PER_SAMPLE;
	u64 time = (u64)kt_min(most, side->parts[KT_UNSAMPLED].ns), samples = side->samples;

	side->running = side->parts[KT_UNSAMPLED].ns;
	side->parts[KT_UNSAMPLED].ns -= time;
	for (struct kt_span_part *part = side->parts; samples; samples -= part++->samples) {
		u64 share = (u64)((unsigned __int128)time * part->samples / samples);

		part->ns += share;
		time -= share;
	}
}

enum aspect {
	STACK,
	OBJECT,
	WHO,
	BEHIND,
	ALL
};

struct vote {
	u64 ns;
	const struct kt_step *step;
};

struct ballot {
	u32 cause, aspect;
	const char *text;
	u64 other;
};

static int vote(struct kt_map *votes, struct ballot ballot, const struct kt_step *step)
{
	struct vote *sum = kt_map_put(votes, &ballot, sizeof(ballot));

	if (!sum)
		return -ENOMEM;
	sum->ns += step->ns;
	if (!sum->step || step->ns > sum->step->ns)
		sum->step = step;
	return 0;
}

static int vote_span(struct kt_map *votes, const struct kt_span_class *span)
{
	u32 cause = 0;
	int rc = 0;

	kt_vec_for_each(&span->steps, step) {
		if (step->behind) {
			rc = rc	   ?:
				     vote(votes,
					  (struct ballot){ cause, BEHIND, step->who, step->cause },
					  step);
			continue;
		}
		cause = step->cause;
		rc = rc ?: vote(votes, (struct ballot){ cause, ALL }, step);
		rc = rc ?: vote(votes, (struct ballot){ cause, STACK, step->stack }, step);
		rc = rc ?: vote(votes, (struct ballot){ cause, OBJECT, step->object }, step);
		rc = rc ?: vote(votes, (struct ballot){ cause, WHO, step->who }, step);
	}
	return rc;
}

/* Keeps the @count greatest, in order. */
static void elect(struct kt_witness *best, size_t count, struct kt_witness witness)
{
	for (; count--; best++) {
		struct kt_witness old = *best;

		if (witness.share > old.share) {
			*best = witness;
			witness = old;
		}
	}
}

/* The findings are still by cause. */
static int hear_witnesses(struct kt_verdict *verdict)
{
	KT_AUTO_MAP struct kt_map votes = KT_MAP(struct vote);

	for (size_t i = 0; i < verdict->nr_kept; i++)
		if (vote_span(&votes, verdict->tally->kept.items[i]))
			return -ENOMEM;
	kt_map_for_each(&votes, struct vote, it) {
		const struct ballot *ballot = kt_map_key(&votes, it, NULL);
		const struct vote *all =
			kt_map_get(&votes, &(struct ballot){ ballot->cause, ALL }, sizeof(*ballot));
		struct kt_finding *finding = &verdict->findings.items[ballot->cause];
		struct kt_witness *places[] = { &finding->stack, &finding->object, &finding->who,
						finding->behind };

		if (ballot->aspect != ALL && *ballot->text && all && all->ns)
			elect(places[ballot->aspect], ballot->aspect == BEHIND ? KT_MAX_BEHIND : 1,
			      (struct kt_witness){ it->step,
						   fmin((double)it->ns / (double)all->ns, 1) });
	}
	return 0;
}

static int greater_finding(const void *a, const void *b)
{
	const struct kt_finding *x = a, *y = b;

	return kt_cmp(y->excess, x->excess) ?: kt_cmp(x->cause, y->cause);
}

static void rank(struct kt_verdict *verdict, const struct kt_log *log)
{
	const struct kt_side *slow = &verdict->slow, *ordinary = &verdict->ordinary;
	struct kt_finding *findings = verdict->findings.items;
	u64 unknown = 0;

	verdict->findings.len = 0;
	for (u32 i = 0; i < verdict->tally->causes.len; i++) {
		findings[i].cause = i;
		findings[i].excess = kt_side_mean(slow, slow->parts[i].ns) -
				     kt_side_mean(ordinary, ordinary->parts[i].ns);
		if (slow->parts[i].ns)
			findings[verdict->findings.len++] = findings[i];
		if (verdict->tally->causes.items[i].kind == KT_CAUSE_UNKNOWN)
			unknown += slow->parts[i].ns;
	}
	kt_vec_sort(&verdict->findings, greater_finding);
	if (unknown > slow->sum / UNKNOWN_MATTERS)
		kt_doubt(log, "unknown-time",
			 "the trace does not show what %.0f%% of the slow spans' time went on",
			 100 * (double)unknown / (double)slow->sum);
}

const char *kt_finding_stack(const struct kt_verdict *verdict, const struct kt_finding *finding)
{
	return finding->stack.step ? finding->stack.step->stack :
				     verdict->tally->causes.items[finding->cause].stack;
}

/* Of the sampled causes whose stacks have the @len bytes of @line. */
static double excess_under(const struct kt_verdict *verdict, const char *line, size_t len)
{
	double excess = 0;

	kt_vec_for_each(&verdict->findings, it) {
		const char *stack = kt_finding_stack(verdict, it);

		if (!verdict->slow.parts[it->cause].samples)
			continue;
		while (*stack && strncmp(stack, line, len) != 0)
			stack += strcspn(stack, "\n") + !!strchr(stack, '\n');
		excess += *stack ? it->excess : 0;
	}
	return excess;
}

/* The innermost caller of the first cause that has most of what all running adds. */
static void find_caller(struct kt_verdict *verdict)
{
	const struct kt_finding *first = verdict->findings.items;
	double all = excess_under(verdict, "", 0);

	if (!verdict->findings.len || !verdict->slow.parts[first->cause].samples ||
	    first->excess >= all * MOST)
		return;
	for (const char *line = kt_finding_stack(verdict, first), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		verdict->caller_excess = excess_under(verdict, line, (size_t)(end + 1 - line));
		if (*line == KT_LINE_USER && verdict->caller_excess >= all * MOST) {
			verdict->caller = line + 1;
			return;
		}
	}
}

int kt_verdict_reach(struct kt_verdict *verdict, const struct kt_spans *tally,
		     struct kt_span_limit limit, const struct kt_log *log, struct kt_err *err)
{
	KT_AUTO_VEC class_list list = { 0 };
	size_t slow;

	*verdict = (struct kt_verdict){
		tally,
		limit.ns || limit.percentile ? limit : tally->limit,
		.slow.parts = calloc(tally->causes.len, sizeof(struct kt_span_part)),
		.ordinary.parts = calloc(tally->causes.len, sizeof(struct kt_span_part)),
		.histogram.unit = KT_UNIT_NS,
	};
	if (!verdict->slow.parts || !verdict->ordinary.parts || list_classes(tally, &list) ||
	    kt_vec_extend(&verdict->findings, tally->causes.len))
		return kt_nomem(err);
	kt_vec_for_each(&list, class)
		kt_histogram_add(&verdict->histogram, (*class)->min, (*class)->count);
	slow = draw_line(verdict, &list);
	verdict->nr_kept = kt_min(slow, tally->kept.len);
	for (size_t i = 0; i < list.len; i++)
		add_class(i < slow ? &verdict->slow : &verdict->ordinary, list.items[i]);
	share_running(&verdict->slow, tally);
	share_running(&verdict->ordinary, tally);
	if (hear_witnesses(verdict))
		return kt_nomem(err);
	rank(verdict, log);
	find_caller(verdict);
	return 0;
}

void kt_verdict_fini(struct kt_verdict *verdict)
{
	free(verdict->slow.parts);
	free(verdict->ordinary.parts);
	kt_vec_fini(&verdict->findings);
}
