/* The stacks of attached threads that fell asleep before the run, and so raise no event. */
#ifndef KT_CAPTURE_SLEEPERS_H
#define KT_CAPTURE_SLEEPERS_H

#include "capture/pidns.h"
#include "capture/read/pending.h"
#include "plan/plan.h"

/* Before tracing starts: those that are asleep, if a sampler of the plan asks for them. */
struct kt_map kt_sleepers_find(const struct kt_plan *plan);
/* After it has, and after the census: posts a sample of each that has not run since. */
void kt_sleepers_post(const struct kt_map *sleepers, struct kt_plan *plan, struct kt_pidns *ids,
		      struct kt_pending *pending, u64 ts);

#endif
