/*
 * All the buffers of a run, together, against the memory that is left. The kernel would give them
 * its last page, and then kill somebody else. They get at most half, since the target and the
 * consumer need memory too.
 */
#ifndef KT_SETUP_BUDGET_H
#define KT_SETUP_BUDGET_H

#include "plan/plan.h"

/* What the kernel gives each CPU of a new instance. */
#define KT_FIRST_RING_BYTES ((u64)1408 << 10)

struct kt_budget {
	/* Set these first. */
	int nr_cpus, nr_instances;

	bool shrunk;
	u64 spool_bytes; /* what the buffers and tables leave */
};

/* The size of each CPU's buffer in an instance; 0 if it can stay as the kernel made it. */
u64 kt_budget_ring_bytes(const struct kt_budget *budget, const struct kt_plan *plan);
/* Lowers plan->buffer_bytes, with a warning, until all fits; -ENOMEM if no size will. */
int kt_budget_fit(struct kt_budget *budget, struct kt_plan *plan, struct kt_err *err);
/* Whether the instance @dir can have the second buffer that a snapshot needs. Warns if not. */
bool kt_budget_allows_snapshot(const struct kt_plan *plan, const char *dir);

#endif
