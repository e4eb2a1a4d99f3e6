#include "plan/sampling.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include "base/file.h"
#include "plan/choose.h"

/* Primes, so that sampling does not fall into step with a timer. */
#define TARGET_HZ 499
#define MACHINE_HZ 99
#define MAX_RATE_FILE "/proc/sys/kernel/perf_event_max_sample_rate"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define LOADS(cache, result)                                                                 \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct kt_counter counters[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), true },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), true },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-loads", NULL, LOADS(L1D, ACCESS) },
	{ "L1-dcache-load-misses", NULL, LOADS(L1D, MISS) },
	{ "L1-icache-loads", NULL, LOADS(L1I, ACCESS) },
	{ "L1-icache-load-misses", NULL, LOADS(L1I, MISS) },
	{ "LLC-loads", NULL, LOADS(LL, ACCESS) },
	{ "LLC-load-misses", NULL, LOADS(LL, MISS) },
	{ "dTLB-loads", NULL, LOADS(DTLB, ACCESS) },
	{ "dTLB-load-misses", NULL, LOADS(DTLB, MISS) },
	{ "iTLB-loads", NULL, LOADS(ITLB, ACCESS) },
	{ "iTLB-load-misses", NULL, LOADS(ITLB, MISS) },
};

const struct kt_counter *kt_counter_find(const char *name)
{
	for (const struct kt_counter *it = counters; it < counters + ARRAY_SIZE(counters); it++)
		if (kt_streq(name, it->name) || (it->alias && kt_streq(name, it->alias)))
			return it;
	return NULL;
}

int kt_counter_parse(struct kt_plan *plan, const char *spec, const struct kt_counter **counter,
		     struct kt_err *err)
{
	*counter = kt_counter_find(spec);
	return *counter ? 0 : kt_pmu_event(KT_PMU_ROOT, spec, &plan->arena, counter, err);
}

/* The kernel lowers this by itself when sampling takes too long. */
static u64 max_rate(void)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (kt_read_at(AT_FDCWD, MAX_RATE_FILE, 64, &text))
		return UINT64_MAX;
	return strtoull(kt_buf_str(&text), NULL, 10);
}

int kt_plan_sample(struct kt_plan *plan, const struct kt_counter *counter, u64 frequency,
		   u64 period, struct kt_err *err)
{
	struct kt_plan_sampler sampler = { counter->name, counter->type, counter->config, frequency,
					   period,	  .stack = true, .ustack = true };
	u64 limit = max_rate();

	sampler.parts = kt_pmu_spread(KT_PMU_ROOT, counter, &plan->arena);
	if (!sampler.parts)
		return kt_nomem(err);
	if (counter->reach == KT_COUNTS_MACHINE)
		return kt_mistake(
			err,
			"%s belongs to no task, so it has no stacks; count it with 'ktrace stat'",
			counter->name);
	if (frequency > limit)
		return kt_mistake(err,
				  "the kernel allows %" PRIu64 " samples a second at most; ask for "
				  "fewer, or raise kernel.perf_event_max_sample_rate",
				  limit);
	if (!frequency && !period && counter->type == PERF_TYPE_SOFTWARE && !counter->is_time)
		sampler.period = 1;
	else if (!frequency && !period)
		sampler.frequency = kt_min(limit, kt_plan_is_scoped(plan) ? TARGET_HZ : MACHINE_HZ);
	return kt_vec_push(&plan->samplers, sampler) ? kt_nomem(err) : 0;
}

/*
 * perf has the stacks, but sees only what the target's own tasks raise. Coming back to a CPU and
 * being woken are raised by others, so those come from the ftrace instance.
 */
int kt_plan_sample_switches(struct kt_plan *plan, struct kt_err *err)
{
	static const char *const names[] = { "sched_switch", "sched_waking" };
	int rc = kt_plan_sample(plan, kt_counter_find("context-switches"), 0, 1, err);
	struct kt_plan_event *event;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(names); i++)
		rc = kt_plan_event(plan, "sched", names[i], &event, err) ?:
			     kt_plan_stream(plan, event, NULL, err);
	return rc;
}

int kt_plan_sample_events(struct kt_plan *plan, const char *spec, const char *filter,
			  struct kt_err *err)
{
	struct kt_choice choice = { spec, filter, .stack = true, .ustack = true };

	return kt_choose(plan, &choice, err);
}
