/* Probes that perf events fire: timer.profile, and perf.sw.* and perf.hw.*. */
#include <linux/perf_event.h>

#include "script/providers/hook.h"
#include "trace/own.h"

#define PROFILE_HZ 250
#define DEFAULT_PERIOD 1000000 /* SystemTap's: nanoseconds of a clock, or events */

enum {
	PROFILE = 1,
	BY_FREQUENCY = 2,
	BY_PERIOD = 4,
};

static const struct {
	const char *kind, *name;
	struct kt_plan_sampler sampler;
} counters[] = {
	{ "sw", "cpu_clock", { "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK } },
	{ "sw", "task_clock", { "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK } },
	{ "sw", "page_faults", { "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS } },
	{ "sw",
	  "page_faults_min",
	  { "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN } },
	{ "sw",
	  "page_faults_maj",
	  { "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ } },
	{ "sw",
	  "context_switches",
	  { "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES } },
	{ "sw",
	  "cpu_migrations",
	  { "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS } },
	{ "hw", "cpu_cycles", { "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES } },
	{ "hw",
	  "instructions",
	  { "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS } },
	{ "hw",
	  "cache_misses",
	  { "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES } },
	{ "hw",
	  "branch_misses",
	  { "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES } },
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

static int find_counter(struct kt_compiler *cc, const struct kt_point *point,
			struct kt_plan_sampler *sampler)
{
	const char *kind = point->parts.items[1].name, *name = point->parts.items[2].name;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (kt_streq(counters[i].kind, kind) && kt_streq(counters[i].name, name)) {
			*sampler = counters[i].sampler;
			return 0;
		}
	}
	kt_err_set(cc->err, true, "there is no perf.%s.%s; there are", kind, name);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		kt_err_append(cc->err, "%s %s.%s", i ? "," : "", counters[i].kind,
			      counters[i].name);
	return -ENOENT;
}

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	struct kt_plan_sampler *sampler = kt_cc_new(cc, struct kt_plan_sampler);
	const struct kt_node *rate = kt_vec_last(&point->parts)->arg;
	struct kt_point plain = { point->parts };
	struct kt_hook *hook;
	int rc = 0;

	*sampler = counters[0].sampler;
	if (!(provider->variant & PROFILE))
		rc = find_counter(cc, point, sampler);
	if (!rc && rate && rate->number <= 0)
		rc = kt_mistake(cc->err, "the rate of a sampling probe must be above 0");
	if (rc)
		return rc;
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
