/* Whether a heap can be recorded by a preloaded library, or needs probes. */
#ifndef KT_PLAN_HEAP_PRELOAD_H
#define KT_PLAN_HEAP_PRELOAD_H

#include "plan/heap/entries.h"
#include "plan/plan.h"

/* What lets a file allocate unseen by the recorder, as "is static"; or NULL. */
const char *kt_preload_file_obstacle(struct kt_elf *elf, const struct kt_heap_survey *survey);

/* Why the plan's target needs probes, or NULL. With @foresee, what it may start counts too. */
const char *kt_preload_obstacle(struct kt_plan *plan, bool foresee);

#endif
