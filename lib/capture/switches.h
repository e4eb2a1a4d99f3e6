/*
 * Settings that are not ktrace's to change, and that leave a run blind without an error: the
 * machine's switches, and the run's own instance, which anybody can turn off.
 */
#ifndef KT_CAPTURE_SWITCHES_H
#define KT_CAPTURE_SWITCHES_H

#include "capture/setup/setup.h"
#include "trace/trace.h"

struct kt_switch {
	const char *check; /* its name in `ktrace doctor`, or NULL if another check covers it */
	const char *state, *effect, *fix;
	bool (*is_off)(void);
	bool (*matters)(const struct kt_plan *plan, const struct kt_trace *trace);
};

/* NULL past the last. */
const struct kt_switch *kt_switch_at(size_t index);

/* A zeroed one watches nothing. */
struct kt_switches {
	const struct kt_setup *setup;
	const struct kt_trace *trace;
	u32 at_start, seen, told; /* a bit for each switch that was off, and one for the instance */
	u64 polled_at;
	struct kt_buf settings; /* the instance's, as it began */
};

/* Before tracing begins. It fails if the run could show nothing at all. */
int kt_switches_start(struct kt_switches *switches, const struct kt_setup *setup,
		      const struct kt_trace *trace, struct kt_err *err);
/* For the thread that ends the run: now and then, and @last just before tracing stops. */
void kt_switches_poll(struct kt_switches *switches, bool last);
/* Notes the doubts so far. */
void kt_switches_tell(struct kt_switches *switches);
/* Notes the rest, once the run has ended. */
void kt_switches_review(struct kt_switches *switches);
void kt_switches_fini(struct kt_switches *switches);

#endif
