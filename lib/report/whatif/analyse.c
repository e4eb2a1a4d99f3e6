/* Puts a question to the replay, and judges how far to trust what comes back. */
#include <math.h>

#include "base/suggest.h"
#include "report/whatif/whatif.h"

/* So many functions get one replay each, to find those that get curves. */
#define MAX_CANDIDATES 64
#define FEW_SAMPLES 30
/* In points of gain: a difference that is worth a remark. */
#define NOTABLE 3.0

struct analyst {
	struct kt_answer *answer;
	struct kt_wait_graph graph;
	kt_guarded_stacks guarded;
	float *by_function, *by_stack, *by_group; /* the part of its time that is saved */
	u64 nr_samples;				  /* that those touch */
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
	for (size_t i = 0; i < run->stacks.len; i++) {
		const struct kt_run_stack *stack = &run->stacks.items[i];
		float left = 1;

		for (u32 depth = 0; depth < stack->depth; depth++)
			left *= 1 - a->by_function[stack->functions[depth]];
		a->by_stack[i] = 1 - left;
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

static struct kt_outcome replay(const struct analyst *a, float scale, u32 nr_cpus,
				enum kt_certainty certainty)
{
	const struct kt_scenario scenario = { a->by_group, scale, nr_cpus, certainty };
	struct kt_outcome outcome = kt_wait_graph_replay(&a->graph, &scenario);
	double held = kt_guarded_time(&a->guarded, a->by_stack, scale);

	if (held > outcome.wall) {
		outcome.progress *= held / fmax(outcome.wall, 1);
		outcome.wall = held;
	}
	return outcome;
}

static void replay_unchanged(const struct analyst *a, u32 nr_cpus, struct kt_outcome *by_certainty)
{
	for (enum kt_certainty level = KT_CERTAIN; level <= KT_POSSIBLE; level++)
		by_certainty[level] = replay(a, 0, nr_cpus, level);
}

static void bound(const struct analyst *a, const struct kt_outcome *before, float scale,
		  u32 nr_cpus, struct kt_gain *gain)
{
	enum kt_goal goal = a->answer->question->goal;
	double bold = gain_between(goal, before[KT_CERTAIN], replay(a, scale, nr_cpus, KT_CERTAIN));
	double wary =
		gain_between(goal, before[KT_POSSIBLE], replay(a, scale, nr_cpus, KT_POSSIBLE));

	gain->low = fmin(gain->likely, fmin(bold, wary));
	gain->high = fmax(gain->likely, fmax(bold, wary));
	gain->nr_samples = a->nr_samples;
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
	struct kt_outcome before[KT_POSSIBLE + 1];

	kt_vec_for_each(&answer->question->speedups, speedup)
		if (apply_speedup(a, speedup, err))
			return -EINVAL;
	apply_functions(a);
	replay_unchanged(a, answer->run->nr_cpus, before);
	answer->baseline = before[KT_LIKELY];
	if (measure(answer->question->goal, answer->baseline) <= 0)
		return kt_fail(
			err, -ENODATA,
			answer->question->goal == KT_GOAL_LATENCY ?
				"the target never reached the end of --latency after its beginning; check the probes" :
				"the target never reached the point of --progress; check the probe");
	answer->changed = replay(a, 1, nr_cpus, KT_LIKELY);
	answer->gain.likely =
		gain_between(answer->question->goal, answer->baseline, answer->changed);
	bound(a, before, 1, nr_cpus, &answer->gain);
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
	struct kt_outcome before[KT_POSSIBLE + 1];

	replay_unchanged(a, nr_cpus, before);
	kt_vec_sort(list, compare_promise);
	list->len = kt_min(list->len, kt_max(question->top, MAX_CANDIDATES));
	kt_vec_for_each(list, it) {
		apply_one(a, it->function);
		it->gain.likely =
			gain_between(question->goal, before[KT_LIKELY],
				     replay(a, scale_at(KT_RANKING_POINT), nr_cpus, KT_LIKELY));
	}
	kt_vec_sort(list, compare_gains);
	list->len = kt_min(list->len, question->top);
	kt_vec_for_each(list, it) {
		apply_one(a, it->function);
		bound(a, before, scale_at(KT_RANKING_POINT), nr_cpus, &it->gain);
		for (size_t i = 0; i < KT_CURVE_POINTS; i++)
			it->curve[i] =
				i == KT_RANKING_POINT ?
					it->gain.likely :
					gain_between(question->goal, before[KT_LIKELY],
						     replay(a, scale_at(i), nr_cpus, KT_LIKELY));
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

const char *kt_gain_trust(const struct kt_answer *answer, const struct kt_gain *gain,
			  const double *curve, struct kt_arena *arena)
{
	const char *text = "good";

	if (answer->run->lossy)
		text = "lost events";
	else if (gain->nr_samples < FEW_SAMPLES && (curve || answer->question->speedups.len))
		text = "few samples";
	else if (fabs(kt_replay_error(answer)) > KT_MAX_REPLAY_ERROR)
		text = "replay unlike the run";
	else if (gain->high - gain->low > NOTABLE)
		text = kt_arena_printf(arena, "%.0f%% to %.0f%%, by queue sizes", gain->low,
				       gain->high);
	else if (bend_of(curve))
		text = kt_arena_printf(arena, "new bottleneck past %d%%", bend_of(curve));
	else if (answer->question->nr_cpus > answer->run->nr_cpus)
		text = "more CPUs than the run had";
	return text ?: "unknown";
}

const char *kt_goal_text(enum kt_goal goal)
{
	static const char *const texts[] = { "wall time saved", "throughput gained",
					     "latency saved" };

	return texts[goal];
}
