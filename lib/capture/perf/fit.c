#include "capture/perf/fit.h"

#include "base/units.h"

/* False if they are as small as they can be. */
static bool halve_rings(struct kt_plan *plan, size_t size)
{
	plan->buffer_bytes = size / 2;
	return kt_perf_ring_bytes(plan, 1) < size;
}

int kt_perf_open_fitting(struct kt_perf *perf, struct kt_plan *plan, struct kt_follow *follow,
			 struct kt_drain *drain, struct kt_err *err)
{
	const struct kt_perf fresh = *perf;
	size_t others = drain->rings.len, wanted = 0;
	int rc, refusal = 0;

	while ((rc = kt_perf_open(perf, plan, follow, drain, err)) && perf->unmapped &&
	       halve_rings(plan, perf->unmapped)) {
		wanted = wanted ?: perf->unmapped;
		refusal = rc;
		while (drain->rings.len > others) {
			struct kt_ring *ring = drain->rings.items[--drain->rings.len];

			ring->close(ring);
		}
		kt_perf_fini(perf);
		*perf = fresh;
	}
	if (!rc && wanted)
		kt_warn(&plan->log, "perf's buffers have %s for each CPU, not %s, since %s",
			kt_size_text(plan->buffer_bytes).s, kt_size_text(wanted).s,
			refusal == -EPERM ?
				"no more memory may be locked; CAP_IPC_LOCK or 'ulimit -l' allows more" :
				"the kernel would give no more");
	return rc;
}
