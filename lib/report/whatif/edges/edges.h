/*
 * What had to happen before what. A wake-up shows one such edge; but a wait that did not block in
 * the run may block once something is faster, so more are worked out from the system calls.
 */
#ifndef KT_WHATIF_EDGES_H
#define KT_WHATIF_EDGES_H

#include "report/whatif/run.h"

/* What a trace leaves open. */
enum kt_guess {
	KT_GUESS_QUEUES, /* how far one side can get ahead: without limit, as it seemed, not at all
			  */
	KT_GUESS_JOINS,	 /* where a join that was not seen is: late, at the next new thread, at once
			  */
	KT_GUESS_LOCKS,	 /* whether the holders of a mutex keep their order */
	KT_GUESS_POLLING, /* whether a loop of sleeps ends when another thread is done */
	KT_GUESS_PACING,  /* whether sleeps are for a time or until one */
	KT_GUESS_OUTSIDE, /* whether input from outside answers the program, or comes when it comes
			   */
	KT_GUESS_SHARING, /* whether work goes to whichever thread or slot is free */
	KT_GUESS_CPUS,	  /* whether threads that kept to a few CPUs had to */
	KT_GUESS_CACHES,  /* whether other code keeps its speed, or finds more of its data still
			     cached */
	KT_NR_GUESSES,
};

/*
 * Each guess can be taken in three ways. A reading of the run has one bit for each guess, and an
 * edge or a delay has the bits under which it holds: `when & reading` says whether it does.
 */
#define KT_BOLD 1
#define KT_LIKELY 2
#define KT_WARY 4
#define KT_ANY_WAY (KT_BOLD | KT_LIKELY | KT_WARY)
#define KT_UNDER(guess, ways) ((u32)(ways) << 3 * (guess))
#define KT_ALWAYS ((1U << 3 * KT_NR_GUESSES) - 1)
/* The reading that takes every guess in one way. */
#define KT_READING(way) (KT_ALWAYS / KT_ANY_WAY * (way))

enum kt_channel_use {
	KT_USE_QUEUE, /* a condition variable, a semaphore or the like */
	KT_USE_MUTEX,
	KT_USE_BARRIER,
	KT_USE_PIPE, /* any stream whose bytes could be followed from writer to reader */
};

/* @from is earlier than @to, so edges never make a cycle. */
struct kt_edge {
	struct kt_run_point from, to;
	u32 label; /* equal for edges of one sort on one channel */
	u32 when;
	/* A thread's edges of this sort are in order, and its Nth awaits any N of their starts. */
	bool any_order;
};

/* A wait that no edge ends. It keeps its length, or its end, or else takes no time. */
struct kt_delay {
	u64 start, end;
	u32 thread;
	u32 keeps_length, keeps_end; /* when */
};

/* One thread's part in a time for which several may have been taking work from one heap. */
struct kt_share {
	u64 start, end;
	u32 thread;
	u32 pool; /* the index of the first share of that time */
	u32 when;
};

struct kt_link {
	u32 root; /* the channel that stands for all the ends of one pipe, or words of one futex */
	enum kt_channel_use use;
	u64 blocked_ns;
};

struct kt_edges {
	KT_VEC(struct kt_hold) holds; /* by channel and time */
	KT_VEC(struct kt_edge) list;
	KT_VEC(struct kt_delay) delays; /* by thread and time */
	KT_VEC(struct kt_share) shares;
	u32 guesses;		      /* has some bit of each that anything rests on */
	KT_VEC(struct kt_link) links; /* by channel; use and blocked_ns are the root's */
	u64 kernel_lock_ns;
	bool failed;
};

/* Fills a zeroed @edges. Returns 0 or -ENOMEM. */
int kt_edges_find(const struct kt_observed *run, struct kt_edges *edges);
void kt_edges_fini(struct kt_edges *edges);

/* The root's link; NULL for KT_NO_INDEX. */
const struct kt_link *kt_edges_link(const struct kt_edges *edges, u32 channel);

#endif
