/* Puts a question to the replay. */
#include <math.h>

#include "base/suggest.h"
#include "report/whatif/whatif.h"

/* So many functions get one replay each, to find those that get curves. */
#define MAX_CANDIDATES 64

/*
 * Data in a shared cache is pushed out with time, so when one function takes less, the others miss
 * less. On a busy host, xz's gained this part of the share of CPU time that was saved.
 */
#define CACHE_GAIN 0.4f

#define LIKELY KT_READING(KT_LIKELY)
/* The likely one; each guess taken in its other two ways; and all taken in those ways. */
#define MAX_READINGS (1 + 2 * KT_NR_GUESSES + 2)

struct reading {
	u32 bits;
	enum kt_guess guess; /* that it differs in, or KT_NR_GUESSES */
	struct kt_outcome before;
};

struct analyst {
	struct kt_answer *answer;
	struct kt_wait_graph graph;
	kt_guarded_stacks guarded;
	struct reading readings[MAX_READINGS];
	size_t nr_readings;
	float *by_function, *by_stack, *by_group; /* the part of its time that is saved */
	u64 nr_samples;				  /* that those touch */
	float share;				  /* of all CPU time, that they save */
};

static double measure(enum kt_goal goal, struct kt_outcome outcome)
{
	return goal == KT_GOAL_WALL    ? outcome.wall :
	       goal == KT_GOAL_LATENCY ? outcome.latency :
					 outcome.progress;
}

static double gain_between(enum kt_goal goal, struct kt_outcome from, struct kt_outcome to)
{
	double before = measure(goal, from), after = measure(goal, to);

	if (before <= 0)
		return 0;
	/* Throughput has no bound as the time goes to nothing. */
	if (goal == KT_GOAL_THROUGHPUT)
		return 100 * (before / fmax(after, before / 100) - 1);
	return 100 * (before - after) / before;
}

static void apply_functions(struct analyst *a)
{
	const struct kt_observed *run = a->answer->run;

	a->nr_samples = 0;
	a->share = 0;
	for (size_t i = 0; i < run->stacks.len; i++) {
		const struct kt_run_stack *stack = &run->stacks.items[i];
		float left = 1;

		for (u32 depth = 0; depth < stack->depth; depth++)
			left *= 1 - a->by_function[stack->functions[depth]];
		a->by_stack[i] = 1 - left;
		a->share += (1 - left) * (float)stack->nr_samples / (float)run->samples.len;
		a->nr_samples += left < 1 ? stack->nr_samples : 0;
	}
	kt_wait_graph_savings(&a->graph, a->by_stack, a->by_group);
}

static void apply_one(struct analyst *a, u32 function)
{
	memset(a->by_function, 0, a->answer->run->functions.len * sizeof(*a->by_function));
	a->by_function[function] = 1;
	apply_functions(a);
}

static struct kt_outcome replay(const struct analyst *a, float scale, u32 nr_cpus, u32 reading)
{
	const struct kt_observed *run = a->answer->run;
	u32 guessed = reading & a->answer->edges.guesses;
	const struct kt_scenario scenario = {
		a->by_group,
		scale,
		guessed & KT_UNDER(KT_GUESS_CPUS, KT_BOLD) ? run->machine_cpus : nr_cpus,
		reading,
		guessed & KT_UNDER(KT_GUESS_CACHES, KT_BOLD) ? CACHE_GAIN * a->share * scale : 0,
	};
	struct kt_outcome outcome = kt_wait_graph_replay(&a->graph, &scenario);
	double held = kt_guarded_time(&a->guarded, a->by_stack, scale);

	if (held > outcome.wall) {
		outcome.progress *= held / fmax(outcome.wall, 1);
		outcome.wall = held;
	}
	return outcome;
}

static void list_readings(struct analyst *a)
{
	a->readings[a->nr_readings++] = (struct reading){ LIKELY, KT_NR_GUESSES };
	for (enum kt_guess guess = 0; guess < KT_NR_GUESSES; guess++) {
		u32 others = LIKELY & ~KT_UNDER(guess, KT_ANY_WAY);

		if (!(a->answer->edges.guesses & KT_UNDER(guess, KT_ANY_WAY)))
			continue;
		a->readings[a->nr_readings++] =
			(struct reading){ others | KT_UNDER(guess, KT_BOLD), guess };
		a->readings[a->nr_readings++] =
			(struct reading){ others | KT_UNDER(guess, KT_WARY), guess };
	}
	if (a->nr_readings <= 3)
		return;
	a->readings[a->nr_readings++] = (struct reading){ KT_READING(KT_BOLD), KT_NR_GUESSES };
	a->readings[a->nr_readings++] = (struct reading){ KT_READING(KT_WARY), KT_NR_GUESSES };
}

static void replay_unchanged(struct analyst *a, u32 nr_cpus)
{
	for (size_t i = 0; i < a->nr_readings; i++)
		a->readings[i].before = replay(a, 0, nr_cpus, a->readings[i].bits);
}

static double gain_under(const struct analyst *a, const struct reading *reading, float scale,
			 u32 nr_cpus)
{
	return gain_between(a->answer->question->goal, reading->before,
			    replay(a, scale, nr_cpus, reading->bits));
}

static void bound(const struct analyst *a, float scale, u32 nr_cpus, struct kt_gain *gain)
{
	double furthest = -1;

	gain->low = gain->high = gain->likely;
	gain->nr_samples = a->nr_samples;
	for (size_t i = 1; i < a->nr_readings; i++) {
		const struct reading *reading = &a->readings[i];
		double other = gain_under(a, reading, scale, nr_cpus);

		gain->low = fmin(gain->low, other);
		gain->high = fmax(gain->high, other);
		if (reading->guess < KT_NR_GUESSES && fabs(other - gain->likely) > furthest) {
			furthest = fabs(other - gain->likely);
			gain->widest = reading->guess;
		}
	}
}

/* "parse" also names parse(char const*) and parse.constprop.0. */
static bool is_named(const char *function, const char *name)
{
	size_t len = strlen(name);

	return !strncmp(function, name, len) && strchr("(.", function[len]);
}

static int apply_speedup(struct analyst *a, const struct kt_speedup *speedup, struct kt_err *err)
{
	const struct kt_observed *run = a->answer->run;
	struct kt_suggest near = { .wanted = speedup->function };
	bool found = false;

	for (size_t i = 0; i < run->functions.len; i++) {
		kt_suggest_offer(&near, run->functions.items[i].name);
		if (is_named(run->functions.items[i].name, speedup->function)) {
			a->by_function[i] = (float)speedup->fraction;
			found = true;
		}
	}
	if (found)
		return 0;
	kt_err_set(err, true, "no sample is in a function called '%s'", speedup->function);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; leave out --speedup to see the functions that have samples");
	return -EINVAL;
}

static int answer_question(struct analyst *a, u32 nr_cpus, struct kt_err *err)
{
	struct kt_answer *answer = a->answer;

	kt_vec_for_each(&answer->question->speedups, speedup)
		if (apply_speedup(a, speedup, err))
			return -EINVAL;
	apply_functions(a);
	replay_unchanged(a, answer->run->nr_cpus);
	answer->measured = kt_wait_graph_measure(&a->graph);
	answer->baseline = a->readings[0].before;
	if (measure(answer->question->goal, answer->baseline) <= 0)
		return kt_fail(
			err, -ENODATA,
			answer->question->goal == KT_GOAL_LATENCY ?
				"the target never reached the end of --latency after its beginning; check the probes" :
				"the target never reached the point of --progress; check the probe");
	answer->changed = replay(a, 1, nr_cpus, LIKELY);
	answer->gain.likely =
		gain_between(answer->question->goal, answer->baseline, answer->changed);
	bound(a, 1, nr_cpus, &answer->gain);
	return 0;
}

static int compare_gains(const void *left, const void *right)
{
	const struct kt_ranked *a = left, *b = right;

	return kt_cmp(b->gain.likely, a->gain.likely) ?: kt_cmp(a->function, b->function);
}

/* A function with little of the CPU time can be much of the critical path. */
static int compare_promise(const void *left, const void *right)
{
	const struct kt_ranked *a = left, *b = right;

	return kt_cmp(b->cpu_percent + b->path_percent, a->cpu_percent + a->path_percent) ?:
		       kt_cmp(a->function, b->function);
}

static float scale_at(size_t point)
{
	return (float)(point + 1) / KT_CURVE_POINTS;
}

static void rank(struct analyst *a, u32 nr_cpus)
{
	const struct kt_question *question = a->answer->question;
	kt_ranking *list = &a->answer->ranking;

	replay_unchanged(a, nr_cpus);
	kt_vec_sort(list, compare_promise);
	list->len = kt_min(list->len, kt_max(question->top, MAX_CANDIDATES));
	kt_vec_for_each(list, it) {
		apply_one(a, it->function);
		it->gain.likely = gain_under(a, a->readings, scale_at(KT_RANKING_POINT), nr_cpus);
	}
	kt_vec_sort(list, compare_gains);
	list->len = kt_min(list->len, question->top);
	kt_vec_for_each(list, it) {
		apply_one(a, it->function);
		bound(a, scale_at(KT_RANKING_POINT), nr_cpus, &it->gain);
		for (size_t i = 0; i < KT_CURVE_POINTS; i++)
			it->curve[i] = i == KT_RANKING_POINT ?
					       it->gain.likely :
					       gain_under(a, a->readings, scale_at(i), nr_cpus);
	}
}

static int prepare(struct analyst *a)
{
	struct kt_answer *answer = a->answer;
	const struct kt_observed *run = answer->run;

	if (kt_edges_find(run, &answer->edges) ||
	    kt_wait_graph_build(run, &answer->edges, &a->graph) ||
	    kt_path_find(run, &answer->path) ||
	    kt_candidates_find(run, &answer->path, &answer->ranking))
		return -ENOMEM;
	kt_vec_fini(&answer->edges.list);
	if (run->machine_cpus > run->nr_cpus && !answer->question->nr_cpus)
		answer->edges.guesses |= KT_UNDER(KT_GUESS_CPUS, KT_BOLD);
	if (run->large)
		answer->edges.guesses |= KT_UNDER(KT_GUESS_CACHES, KT_BOLD);
	list_readings(a);
	a->by_function = calloc(run->functions.len + 1, sizeof(float));
	a->by_stack = calloc(run->stacks.len + 1, sizeof(float));
	a->by_group = calloc(a->graph.group_samples.len + 1, sizeof(float));
	if (!a->by_function || !a->by_stack || !a->by_group ||
	    kt_guarded_find(run, &answer->edges, &a->guarded))
		return -ENOMEM;
	/* Longer than the run, beyond the error of sampling: that code must run under other locks
	 * too. */
	if (kt_guarded_time(&a->guarded, a->by_stack, 0) > 1.1 * (double)(run->end - run->start))
		a->guarded.len = 0;
	return 0;
}

int kt_whatif_analyse(const struct kt_observed *run, const struct kt_question *question,
		      struct kt_answer *answer, struct kt_err *err)
{
	u32 nr_cpus = question->nr_cpus ?: run->nr_cpus;
	struct analyst a = { answer };
	int rc;

	answer->run = run;
	answer->question = question;
	rc = prepare(&a) ? kt_nomem(err) : answer_question(&a, nr_cpus, err);
	if (!rc)
		rank(&a, nr_cpus);
	free(a.by_function);
	free(a.by_stack);
	free(a.by_group);
	kt_vec_fini(&a.guarded);
	kt_wait_graph_fini(&a.graph);
	return rc;
}

void kt_answer_fini(struct kt_answer *answer)
{
	kt_edges_fini(&answer->edges);
	kt_vec_fini(&answer->path.thread_ns);
	kt_vec_fini(&answer->path.stack_samples);
	kt_vec_fini(&answer->ranking);
}

const char *kt_goal_text(enum kt_goal goal)
{
	static const char *const texts[] = { "wall time saved", "throughput gained",
					     "latency saved" };

	return texts[goal];
}
