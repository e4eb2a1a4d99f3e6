/* The perf events behind a plan's counters. They count from the run's start to its end. */
#ifndef KT_CAPTURE_COUNTS_H
#define KT_CAPTURE_COUNTS_H

#include "capture/perf/counters.h"
#include "capture/setup/setup.h"

/* A zeroed one has none. */
struct kt_counts {
	const struct kt_setup *setup;
	struct kt_follow *follow;
	KT_VEC(struct kt_perf_counter) counters; /* as the plan's; a refused probe's is not open */
	const char *filtered; /* an event that had a BPF program on it, or NULL */
};

/* A counter of all the hits of @event, yet to be opened. */
struct kt_perf_counter kt_counter_of_event(const struct kt_plan_event *event);

int kt_counts_open(struct kt_counts *counts, const struct kt_setup *setup, struct kt_follow *follow,
		   struct kt_err *err);
/* For any thread. */
void kt_counts_switch(struct kt_counts *counts, bool on);
/* What is new since the last reading. */
int kt_counts_read(struct kt_counts *counts, size_t index, u64 *count, struct kt_err *err);
/* Notes the doubts about a run that has ended. */
void kt_counts_review(const struct kt_counts *counts);
/* Before the probes are removed. */
void kt_counts_fini(struct kt_counts *counts);

void kt_counts_explain(const struct kt_setup *setup, struct kt_buf *out);

#endif
