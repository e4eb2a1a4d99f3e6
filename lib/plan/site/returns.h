/*
 * Return probes in programs. The kernel's own replace the return address on the stack, which kills
 * code that throws, switches stacks or moves them. So a return is one event of plain probes, on the
 * exits that symbols/exits.h finds. capture/returns.h gives its records the form of the kernel's,
 * and drops those that end no call.
 *
 * The fields that this adds are called common_*, so that nothing shows them. Those that identify a
 * call (trace/decode/calls.h) come after the user's, in entries too.
 */
#ifndef KT_SITE_RETURNS_H
#define KT_SITE_RETURNS_H

#include "plan/site/site.h"
#include "symbols/exits.h"

#define KT_FIELD_CALLER "common_caller" /* the return address; in a return, the first field */
#define KT_FIELD_EXIT "common_exit"	/* for kt_plan_exit() */

/* One function of one return event. */
struct kt_plan_return {
	const struct kt_probe_site *site;
	const struct kt_plan_event *event;
	struct kt_exits exits;
	u64 entry;  /* where its entry is probed */
	u8 pushed;  /* as in struct kt_machine_code */
	bool loops; /* it has a KT_EXIT_AGAIN */

	/* Counted by the capture: the calls that came from where nothing sees them come back. */
	u64 left, maybe_left;
};

struct kt_plan_exit {
	struct kt_plan_return *function;
	const struct kt_exit *at; /* NULL for a place that only stands in for exits */
};

/* NULL if there is no such @index. */
const struct kt_plan_exit *kt_plan_exit(const struct kt_plan *plan, u64 index);
/* Once the plan is complete, and before it is set up. May be repeated. */
int kt_returns_settle(struct kt_plan *plan, struct kt_err *err);
/* After a run, notes a doubt for the calls whose ends could not be seen. */
void kt_returns_review(const struct kt_plan *plan);

#endif
