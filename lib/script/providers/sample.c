/* Probes that perf events fire: timer.profile, and perf.sw.* and perf.hw.*. */

#include "plan/sampling.h"
#include "script/providers/hook.h"
#include "trace/own.h"

#define PROFILE_HZ 250
#define DEFAULT_PERIOD 1000000 /* SystemTap's: nanoseconds of a clock, or events */

enum {
	PROFILE = 1,
	BY_FREQUENCY = 2,
	BY_PERIOD = 4,
};

/* SystemTap's names for perf's counters. */
static const struct {
	const char *name, *counter;
} counters[] = {
	{ "sw.cpu_clock", "cpu-clock" },	   { "sw.task_clock", "task-clock" },
	{ "sw.page_faults", "page-faults" },	   { "sw.page_faults_min", "minor-faults" },
	{ "sw.page_faults_maj", "major-faults" },  { "sw.context_switches", "context-switches" },
	{ "sw.cpu_migrations", "cpu-migrations" }, { "hw.cpu_cycles", "cycles" },
	{ "hw.instructions", "instructions" },	   { "hw.cache_misses", "cache-misses" },
	{ "hw.branch_misses", "branch-misses" },
};

static int sample_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	(void)hook;
	return kt_mistake(cc->err, "a sample has no %s; see addr(), uaddr() and backtrace()",
			  reading->path->root->key);
}

/* Probes that are written alike share a sampler. */
static int sample_plan(struct kt_compiler *cc, struct kt_hook *hook)
{
	const char *index = kt_memo_get(cc, "sampler", hook->site->name);
	struct kt_plan_sampler *sampler;

	if (!cc->plan && !index)
		return kt_memo_missing(cc, "the samples of this probe");
	if (!index) {
		index = kt_cc_printf(cc, "%zu", cc->plan->samplers.len);
		if (kt_vec_push(&cc->plan->samplers, *hook->sampling))
			return kt_nomem(cc->err);
		kt_memo_put(cc, "sampler", hook->site->name, index);
	}
	hook->sampler = (int)strtol(index, NULL, 10);
	if (cc->plan) {
		sampler = &cc->plan->samplers.items[hook->sampler];
		sampler->stack |= (hook->needs & KT_NEEDS_STACK) != 0;
		sampler->ustack |= (hook->needs & KT_NEEDS_USTACK) != 0;
	}
	return 0;
}

static const struct kt_hook_ops sample_ops = { KT_CLASS_OTHER, sample_find, .plan = sample_plan };

static const struct kt_counter *find_counter(struct kt_compiler *cc, const struct kt_point *point)
{
	const char *name =
		kt_cc_printf(cc, "%s.%s", point->parts.items[1].name, point->parts.items[2].name);

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (kt_streq(counters[i].name, name))
			return kt_counter_find(counters[i].counter);
	kt_err_set(cc->err, true, "there is no perf.%s; there are", name);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		kt_err_append(cc->err, "%s %s", i ? "," : "", counters[i].name);
	return NULL;
}

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	struct kt_plan_sampler *sampler = kt_cc_new(cc, struct kt_plan_sampler);
	const struct kt_node *rate = kt_vec_last(&point->parts)->arg;
	struct kt_point plain = { point->parts };
	const struct kt_counter *counter = provider->variant & PROFILE ?
						   kt_counter_find("cpu-clock") :
						   find_counter(cc, point);
	struct kt_hook *hook;

	if (!counter)
		return -ENOENT;
	if (rate && rate->number <= 0)
		return kt_mistake(cc->err, "the rate of a sampling probe must be above 0");
	*sampler = (struct kt_plan_sampler){ counter->name, counter->type, counter->config };
	if (provider->variant & (PROFILE | BY_FREQUENCY))
		sampler->frequency = rate ? (u64)rate->number : PROFILE_HZ;
	else
		sampler->period = rate ? (u64)rate->number : DEFAULT_PERIOD;
	sampler->idle = true;
	hook = kt_hook_add(cc, sites, provider, kt_point_text(cc, &plain));
	hook->sampling = sampler;
	hook->location = kt_location_get(cc, KT_OWN_SYSTEM ":sample");
	hook->location->system = KT_OWN_SYSTEM;
	hook->location->name = "sample";
	return 0;
}

#define PERF(kind, help)                                                                   \
	{ "perf." kind ".NAME", help, resolve, 0, &sample_ops },                           \
		{ "perf." kind ".NAME.sample(N)", NULL, resolve, BY_PERIOD, &sample_ops }, \
	{                                                                                  \
		"perf." kind ".NAME.hz(N)", NULL, resolve, BY_FREQUENCY, &sample_ops       \
	}

const struct kt_provider kt_sample_providers[] = {
	{ "timer.profile", "250 times a second on each CPU, in whatever task runs there.", resolve,
	  PROFILE, &sample_ops },
	{ "timer.profile.tick", NULL, resolve, PROFILE, &sample_ops },
	{ "timer.profile.freq.hz(N)", "The same at another rate.", resolve, PROFILE, &sample_ops },
	PERF("sw",
	     "Once in a million counts of cpu_clock, task_clock, page_faults, page_faults_min, "
	     "page_faults_maj, context_switches or cpu_migrations. Add .sample(N) for another "
	     "period, or .hz(N)."),
	PERF("hw", "The same for cpu_cycles, instructions, cache_misses and branch_misses."),
	{ 0 },
};
