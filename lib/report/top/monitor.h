/* Live tables: each kind of monitor plans a capture, and makes a document at every interval. */
#ifndef KT_TOP_MONITOR_H
#define KT_TOP_MONITOR_H

#include "report/doc/table.h"
#include "session/session.h"

struct kt_monitor_options {
	u64 interval_ns;
	const char *event, *filter; /* for kt_monitor_event and kt_monitor_samples */
	const char *by;		    /* "KEY,..."; NULL for the kind's default */
	bool tree;		    /* the machine's tasks go under their parents */
};

struct kt_monitor_kind {
	const char *title;
	size_t size; /* of its state, which starts zeroed */
	int (*plan)(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
		    struct kt_err *err);
	/* Optional, just before the capture starts. It may wrap *@source, which is closed for it.
	 */
	int (*open)(void *state, struct kt_capture *capture, struct kt_source **source,
		    struct kt_err *err);
	int (*feed)(void *state, const struct kt_record *rec, struct kt_err *err);
	/* Returns 1 if the kernel's tables are filling up, so that the monitor should start afresh.
	 */
	int (*report)(void *state, struct kt_trace *trace, u64 span_ns, bool last,
		      struct kt_doc *doc, struct kt_err *err);
	void (*fini)(void *state);
};

/* The tables "resources" and "tasks". A task's row has its pid as its tag. */
extern const struct kt_monitor_kind kt_monitor_machine;
/* "cgroups": the use, limits, throttling, pressure and kills of each. */
extern const struct kt_monitor_kind kt_monitor_cgroups;
/* The target's "syscalls", "files" and "stacks", since the start. */
extern const struct kt_monitor_kind kt_monitor_task;
/* "rows", of an event, or of samples of one of perf's counters: cpu-clock by function by default.
 */
extern const struct kt_monitor_kind kt_monitor_event, kt_monitor_samples;

/* The kind that counts @event. */
const struct kt_monitor_kind *kt_monitor_for_event(const char *event);

struct kt_monitor {
	/* Set these, and zero the rest. */
	const struct kt_monitor_kind *kind;
	struct kt_monitor_options options;
	const struct kt_session *model;			/* each start runs a copy of it */
	int (*adjust)(void *ctx, struct kt_plan *plan); /* optional; returns 0 or -ENOMEM */
	void *ctx;

	struct kt_doc doc; /* the latest */
	bool ended;
	int status; /* of the traced command, once stopped */

	struct kt_session *session;
	void *state;
	struct kt_interval interval;
	u64 lost, deadline;
	bool worn;
};

int kt_monitor_start(struct kt_monitor *monitor, struct kt_err *err);
/* Works for a tenth of a second or so. Returns 1 if `doc` is new, 0 if not, or -errno. */
int kt_monitor_poll(struct kt_monitor *monitor, struct kt_err *err);
/* Undoes the capture, and frees the document. May be repeated. */
int kt_monitor_stop(struct kt_monitor *monitor, struct kt_err *err);

static inline u64 kt_per_second(u64 count, u64 span_ns)
{
	return span_ns ? (u64)((double)count * NSEC_PER_SEC / (double)span_ns + 0.5) : 0;
}

#endif
