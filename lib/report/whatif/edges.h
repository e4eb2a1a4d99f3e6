/*
 * What had to happen before what. A wake-up shows one such edge; but a wait that did not block in
 * the run may block once something is faster, so more are worked out from the system calls.
 */
#ifndef KT_WHATIF_EDGES_H
#define KT_WHATIF_EDGES_H

#include "report/whatif/run.h"

/* A replay at one of these levels obeys the edges of that level and of those before it. */
enum kt_certainty {
	KT_CERTAIN,
	KT_LIKELY,   /* a queue holds about as much as it seemed to */
	KT_POSSIBLE, /* a queue holds nothing: each hand-over needs both sides there */
};

enum kt_channel_use {
	KT_USE_QUEUE, /* a condition variable, a semaphore or the like */
	KT_USE_MUTEX,
	KT_USE_BARRIER,
	KT_USE_PIPE, /* any stream whose bytes could be followed from writer to reader */
};

/* A thread, and a time at which the run saw it. */
struct kt_run_point {
	u64 ts;
	u32 thread;
};

/* @from is earlier than @to, so edges never make a cycle. */
struct kt_edge {
	struct kt_run_point from, to;
	u32 label; /* equal for edges of one sort on one channel */
	enum kt_certainty certainty;
};

struct kt_link {
	u32 root; /* the channel that stands for all the ends of one pipe, or words of one futex */
	enum kt_channel_use use;
	u64 blocked_ns;
};

/* A time for which a thread is known to have held a mutex. */
struct kt_hold {
	u64 start, end;
	u32 thread, channel;
};

struct kt_edges {
	KT_VEC(struct kt_hold) holds; /* by channel and time */
	KT_VEC(struct kt_edge) list;
	KT_VEC(struct kt_link) links; /* by channel; use and blocked_ns are the root's */
	u64 kernel_lock_ns;
	bool failed;
};

/* Fills a zeroed @edges. Returns 0 or -ENOMEM. */
int kt_edges_find(const struct kt_observed *run, struct kt_edges *edges);
void kt_edges_fini(struct kt_edges *edges);

/* The root's link; NULL for KT_NO_INDEX. */
const struct kt_link *kt_edges_link(const struct kt_edges *edges, u32 channel);
/* Whether a blocked span ends by an edge, and not after the time that it took. */
bool kt_span_is_edge(const struct kt_observed *run, const struct kt_edges *edges,
		     const struct kt_run_span *span);

#endif
