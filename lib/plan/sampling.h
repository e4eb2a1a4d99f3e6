/* What a profile adds to a plan. */
#ifndef KT_PLAN_SAMPLING_H
#define KT_PLAN_SAMPLING_H

#include "plan/plan.h"
#include "plan/pmu.h"

/* One of perf's software or hardware events, or NULL. */
const struct kt_counter *kt_counter_find(const char *name);
/* That, or an event of a PMU. *@counter is NULL, which is no failure, if @spec names neither. */
int kt_counter_parse(struct kt_plan *plan, const char *spec, const struct kt_counter **counter,
		     struct kt_err *err);

/*
 * Samples both stacks every @period counts, or else at @frequency. With neither, software events
 * are taken one by one and the rest at a rate that suits the plan's target.
 */
int kt_plan_sample(struct kt_plan *plan, const struct kt_counter *counter, u64 frequency,
		   u64 period, struct kt_err *err);
/* Follows each task on and off its CPU, with its stacks as it leaves and whatever wakes it. */
int kt_plan_sample_switches(struct kt_plan *plan, struct kt_err *err);
/* Takes both stacks at each hit of the events or probes in @spec that passes @filter. */
int kt_plan_sample_events(struct kt_plan *plan, const char *spec, const char *filter,
			  struct kt_err *err);

#endif
