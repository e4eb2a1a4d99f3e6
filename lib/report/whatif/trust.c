/* How far a gain can be trusted. */
#include <math.h>

#include "plan/cost.h"
#include "report/whatif/whatif.h"

#define FEW_SAMPLES 30
/* In points of gain: a difference that is worth a remark. */
#define NOTABLE 3.0
/* About what it costs the program to block, be woken and find its work. At another speed, more or
 * less is done at each go. */
#define WAKE_UP_NS 20000

static const char *const guess_names[KT_NR_GUESSES] = {
	[KT_GUESS_QUEUES] = "queue sizes",   [KT_GUESS_JOINS] = "unseen joins",
	[KT_GUESS_LOCKS] = "unseen locks",   [KT_GUESS_POLLING] = "polling",
	[KT_GUESS_PACING] = "pacing",	     [KT_GUESS_OUTSIDE] = "outside input",
	[KT_GUESS_SHARING] = "work sharing", [KT_GUESS_CPUS] = "CPU placement",
	[KT_GUESS_CACHES] = "caches",
};

/* The first speed-up, in percent, by which the curve has fallen well under its first slope. */
static int bend_of(const double *curve)
{
	for (int i = 1; curve && curve[0] > 0 && i <= KT_RANKING_POINT; i++)
		if (curve[0] * (i + 1) - curve[i] > NOTABLE)
			return 100 * i / KT_CURVE_POINTS;
	return 0;
}

double kt_replay_error(const struct kt_answer *answer)
{
	return 100 * (answer->baseline.wall / (double)(answer->run->end - answer->run->start) - 1);
}

double kt_spinning_percent(const struct kt_observed *run)
{
	static const char *const signs[] = { "spin_",	  "_spin",
					     "spinlock",  "spinwait",
					     "::spin",	  "sched_yield",
					     "cpu_relax", "gomp_team_barrier_wait" };
	u64 count = 0;

	kt_vec_for_each(&run->stacks, stack) {
		bool spins = false;

		for (size_t i = 0; stack->depth && i < ARRAY_SIZE(signs); i++)
			spins |= !!strcasestr(run->functions.items[stack->functions[0]].name,
					      signs[i]);
		count += spins ? stack->nr_samples : 0;
	}
	return 100.0 * (double)count / (double)kt_max(run->samples.len, 1);
}

/* So many @percent of the run are not what they would be, and may or may not shrink with the rest.
 */
static bool distorts(double percent, const struct kt_gain *gain)
{
	return percent > KT_MAX_REPLAY_ERROR || percent * fabs(gain->likely) / 100 > NOTABLE;
}

static double percent_of_cpu(const struct kt_observed *run, u64 ns)
{
	return 100 * (double)ns / (double)kt_max(run->cpu_ns, 1);
}

static u64 cost_of_tracing(const struct kt_observed *run)
{
	const struct kt_ways ways = { {
		[KT_WAY_TRACEPOINT] = (u32)run->nr_events,
		[KT_WAY_UPROBE] = 2 * (u32)run->holds.len,
		[KT_WAY_RING] = (u32)run->nr_events,
		[KT_WAY_USTACK] = (u32)run->samples.len,
		[KT_WAY_TIMER] = (u32)run->samples.len,
	} };

	return kt_cost_of(&ways, 0, KT_NR_WAYS - 1);
}

/* By the standard error of the function's share of the samples. */
static bool has_few_samples(const struct kt_answer *answer, const struct kt_gain *gain)
{
	double count = (double)gain->nr_samples, all = (double)answer->run->samples.len;

	return count < FEW_SAMPLES ||
	       fabs(gain->likely) * sqrt((1 - count / all) / count) > NOTABLE;
}

const char *kt_gain_trust(const struct kt_answer *answer, const struct kt_gain *gain,
			  const double *curve, struct kt_arena *arena)
{
	const struct kt_observed *run = answer->run;
	const char *text = "good";

	if (run->lossy)
		text = "lost events";
	else if ((curve || answer->question->speedups.len) && has_few_samples(answer, gain))
		text = "few samples";
	else if (distorts(fabs(kt_replay_error(answer)), gain))
		text = "replay unlike the run";
	else if (gain->high - gain->low > NOTABLE)
		text = kt_arena_printf(arena, "%ld%% to %ld%%, by %s", lround(gain->low),
				       lround(gain->high), guess_names[gain->widest]);
	else if (kt_spinning_percent(run) > KT_MAX_SPINNING)
		text = "threads spin";
	else if (distorts(percent_of_cpu(run, cost_of_tracing(run)), gain))
		text = "slowed by tracing";
	else if (distorts(percent_of_cpu(run, run->nr_wake_ups * WAKE_UP_NS), gain))
		text = "many wake-ups";
	else if (bend_of(curve))
		text = kt_arena_printf(arena, "new bottleneck past %d%%", bend_of(curve));
	else if (answer->question->nr_cpus > run->nr_cpus)
		text = "more CPUs than the run had";
	return text ?: "unknown";
}
