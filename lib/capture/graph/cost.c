#include "capture/graph/cost.h"

#include <unistd.h>

#define SYSCALLS_A_PROBE 60 /* at most, in time */
#define TIMED_SYSCALLS 20
#define ROUNDS 5
#define LOPSIDED 10 /* one of the two costs is never more times the other */
#define USUAL 3	    /* times the least cost */
#define FEW_CALLS 10

void kt_cost_init(struct kt_probe_cost *cost)
{
	u64 least = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		u64 ns = kt_now_ns();

		for (int i = 0; i < TIMED_SYSCALLS; i++)
			getppid();
		ns = kt_now_ns() - ns;
		least = kt_min(least, ns);
	}
	cost->inside = cost->between = least * SYSCALLS_A_PROBE / TIMED_SYSCALLS;
}

static u64 inside(const struct kt_probe_cost *cost)
{
	return kt_min(cost->inside, cost->between);
}

u64 kt_cost_of_call(const struct kt_probe_cost *cost)
{
	return inside(cost) + kt_min(cost->between, LOPSIDED * inside(cost));
}

void kt_cost_add(const struct kt_probe_cost *cost, struct kt_cost_tally *tally, u64 ns, u64 callees)
{
	tally->calls++;
	tally->cheap += ns < USUAL * (callees + 1) * kt_cost_of_call(cost);
	tally->probed += callees + 1;
	tally->time += ns;
}

/* By most calls, which a few that were preempted cannot sway; unless those few are the time. */
bool kt_cost_dominates(const struct kt_probe_cost *cost, const struct kt_cost_tally *tally)
{
	return tally->probed >= FEW_CALLS && 2 * tally->cheap > tally->calls &&
	       tally->probed * kt_cost_of_call(cost) * 10 * USUAL > tally->time;
}
