/* The consumer's side of a capture: merges the rings by time into one stream of records. */
#ifndef KT_READ_MERGE_H
#define KT_READ_MERGE_H

#include "capture/fds.h"
#include "capture/perf/perf.h"
#include "capture/returns.h"
#include "capture/setup/setup.h"
#include "capture/sieve.h"
#include "capture/tasks.h"

struct kt_merge {
	/* Set these before kt_merge_begin(). */
	struct kt_trace *trace;
	struct kt_drain *drain;
	struct kt_setup *setup;
	struct kt_perf *perf;
	struct kt_tasks *tasks;
	bool mono; /* timestamps can be compared with kt_now_ns() */

	struct kt_pending pending;
	struct kt_sieve sieve;
	struct kt_returns returns;
	struct kt_fd_census fds;
	struct kt_record rec;
	struct kt_place_in_ring *places, **heap;
	size_t nr_places, heap_len;
	struct kt_place_in_ring *spent;	    /* holds the last record given out */
	KT_VEC(struct kt_merge_role) roles; /* by event serial */
	u64 horizon;			    /* all that is older has been read from the kernel */
	u64 last_ts;
	bool tick_due, ended, relearnt;
	bool in_pidns; /* so the ids that fork() returns are not those in the records */
	bool sees_own; /* the run is wide enough to catch ktrace's own activity */
	bool *dropped; /* by CPU: its last event was left out, so its stack is too */
	u64 undecoded;
	const int *poll_fd; /* see kt_capture_poll() */
};

int kt_merge_begin(struct kt_merge *merge, u64 start, struct kt_err *err);
int kt_merge_next(struct kt_merge *merge, const struct kt_record **rec, struct kt_err *err);
void kt_merge_fini(struct kt_merge *merge);

#endif
