/* What follows -e: events that the kernel has, and probes as ktrace-probes(7) describes them. */
#ifndef KT_PROBE_SPEC_H
#define KT_PROBE_SPEC_H

#include "plan/plan.h"

typedef KT_VEC(struct kt_plan_event *) kt_plan_events; /* the caller ends it with kt_vec_fini() */

/*
 * Adds what @spec selects to @plan, whose target must be set, and appends the events to @events:
 * one for each function, however many addresses it has. Nothing is streamed yet: go on with
 * kt_plan_stream() or kt_plan_trigger(). A return probe has the field `ret`, unless it is void.
 */
int kt_spec_add(struct kt_plan *plan, const char *spec, kt_plan_events *events, struct kt_err *err);

/*
 * Adds both ends of each call, so that returns->items[i] ends entries->items[i]. Takes function
 * probes of either end, and syscalls:sys_enter_* or raw_syscalls:sys_enter; others are a mistake.
 */
int kt_spec_add_pairs(struct kt_plan *plan, const char *spec, kt_plan_events *entries,
		      kt_plan_events *returns, struct kt_err *err);

/* Whether @spec is a probe, and not a pattern of events. */
bool kt_spec_is_probe(const char *spec);

/* Cuts "BEGIN,END" at the comma outside any brackets or quotes; *@end is NULL if there is none. */
int kt_spec_split(struct kt_arena *arena, const char *text, const char **begin, const char **end);

#endif
