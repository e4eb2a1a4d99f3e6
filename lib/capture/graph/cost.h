/*
 * Tells which functions' times are mostly the probes' own. What a probe costs is taken from the
 * run: the least time from an entry to its exit, and from an exit to the next entry.
 */
#ifndef KT_CAPTURE_GRAPH_COST_H
#define KT_CAPTURE_GRAPH_COST_H

#include "base/base.h"

struct kt_probe_cost {
	u64 inside, between; /* nanoseconds */
};

/* Of one function. */
struct kt_cost_tally {
	u64 calls, cheap; /* those that took little more than their probes */
	u64 probed, time; /* calls within those, themselves included; and nanoseconds */
};

/* Starts from the most that a probe could cost on this machine. */
void kt_cost_init(struct kt_probe_cost *cost);
/* A call that took @ns, and had @callees probed calls inside it, at any depth. */
void kt_cost_add(const struct kt_probe_cost *cost, struct kt_cost_tally *tally, u64 ns,
		 u64 callees);
bool kt_cost_dominates(const struct kt_probe_cost *cost, const struct kt_cost_tally *tally);
u64 kt_cost_of_call(const struct kt_probe_cost *cost);

#endif
