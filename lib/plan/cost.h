/* What a hit costs the task that raises it, for each way of tracing. */
#ifndef KT_PLAN_COST_H
#define KT_PLAN_COST_H

#include "plan/plan.h"

/* An event pays for one of the first four to fire, and for each of the rest that it is given to. */
enum kt_way {
	KT_WAY_TRACEPOINT,
	KT_WAY_KPROBE,
	KT_WAY_KRETPROBE,
	KT_WAY_UPROBE,
	KT_WAY_COUNTER,
	KT_WAY_TRIGGER,
	KT_WAY_RING,
	KT_WAY_STACK,  /* the kernel's, besides the record */
	KT_WAY_USTACK, /* likewise */
	KT_WAY_TIMER,  /* what fires a sampler */
	KT_NR_WAYS,
};

/* How many times each way is taken: by one hit, if no filter rejects it. */
struct kt_ways {
	u32 times[KT_NR_WAYS];
};

struct kt_ways kt_ways_of_event(const struct kt_plan *plan, const struct kt_plan_event *event);
struct kt_ways kt_ways_of_sampler(const struct kt_plan_sampler *sampler);

/* In nanoseconds; of the ways from @first to @last. */
u64 kt_cost_of(const struct kt_ways *ways, enum kt_way first, enum kt_way last);

/* Appends a comment for each event and sampler, with its ways and their cost. */
void kt_cost_explain(const struct kt_plan *plan, struct kt_buf *out);

#endif
