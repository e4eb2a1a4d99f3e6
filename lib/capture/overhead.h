/*
 * Estimates what a run costs the tasks that it traces, as each event's hits times the cost of its
 * ways (plan/cost.h), and says when that has passed the plan's limit. Every number comes from the
 * kernel, so a consumer that has fallen behind hides nothing.
 */
#ifndef KT_CAPTURE_OVERHEAD_H
#define KT_CAPTURE_OVERHEAD_H

#include "capture/counts.h"
#include "capture/perf/perf.h"
#include "plan/cost.h"

/* An event or a sampler. The first stands for the records that no other accounts for. */
struct kt_meter {
	const char *label;
	const struct kt_plan_event *event; /* or NULL */
	struct kt_ways ways;
	struct kt_perf_counter counter; /* of a tracepoint, whose hits the kernel does not list */
	u64 hits, samples;		/* until the last poll */
	u64 fresh_hits, fresh_ns;	/* since the one before */
};

/* A zeroed one watches nothing. */
struct kt_overhead {
	struct kt_counts *counts;
	const struct kt_perf *perf;
	const struct kt_drain *drain;
	KT_VEC(struct kt_meter) meters; /* that first, then as the plan's events and samplers */
	struct kt_perf_counter clock;	/* the target's CPU time */
	u64 started_at, polled_at, cpu_ns, records;
	double debt; /* nanoseconds spent beyond the limit, and not yet made up for */

	/* Once it is passed. */
	const struct kt_meter *worst;
	double percent, hits_per_second;
};

/* After the rings and the counters. */
int kt_overhead_open(struct kt_overhead *overhead, struct kt_counts *counts,
		     const struct kt_perf *perf, const struct kt_drain *drain, struct kt_err *err);
void kt_overhead_start(struct kt_overhead *overhead);
/* For the drain, now and then: whether the run has to end. */
bool kt_overhead_poll(struct kt_overhead *overhead);
/* Notes the doubt about a run that was ended so. */
void kt_overhead_review(const struct kt_overhead *overhead);
/* Before the probes are removed. */
void kt_overhead_fini(struct kt_overhead *overhead);

#endif
