/* Builds a plan's stream from what a user typed: events, filters, exclusions and triggers. */
#ifndef KT_PLAN_CHOOSE_H
#define KT_PLAN_CHOOSE_H

#include "plan/probe/spec.h"

struct kt_choice {
	const char *spec;   /* for plan/probe/spec.h */
	const char *filter; /* or NULL. Of several events, those without its fields are left out. */
	const char *trigger; /* in the kernel's syntax, or NULL */
	bool stack, ustack;
};

/*
 * If @filter tests `ret`, takes the probes of functions that return nothing out of @events and the
 * plan, unless that is all of them. @entries, if not NULL, pairs up with @events.
 */
void kt_skip_void_functions(struct kt_plan *plan, const char *filter, kt_plan_events *events,
			    kt_plan_events *entries);

int kt_choose(struct kt_plan *plan, const struct kt_choice *choice, struct kt_err *err);
/* Takes back what has been chosen of @spec; with a @filter, only the records that match it. */
int kt_choose_not(struct kt_plan *plan, const char *spec, const char *filter, struct kt_err *err);
/* Has the kernel keep only the latest records, and stop at the first "EVENT[: FILTER]". */
int kt_choose_until(struct kt_plan *plan, const char *until, struct kt_err *err);

/* Notes a doubt if a target hides some of these events. */
void kt_warn_if_not_the_targets(const struct kt_plan *plan, const kt_plan_events *events);

#endif
