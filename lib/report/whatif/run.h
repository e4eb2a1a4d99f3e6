/* What a trace shows of a run: when each thread ran, what it waited for, and what it was in. */
#ifndef KT_WHATIF_RUN_H
#define KT_WHATIF_RUN_H

#include "trace/source.h"

/* For an index that refers to nothing. */
#define KT_NO_INDEX UINT32_MAX
/* Spans, calls, samples and marks. What comes after so many is left out, and that is said. */
#define KT_RUN_MAX_ITEMS 1500000
/* A process with this much memory of its own outgrows a CPU's private caches. */
#define KT_RUN_LARGE_BYTES (8 << 20)
#define KT_NOTE_LARGE "whatif.large" /* set if an attached one had from the start */

enum kt_span_kind {
	KT_SPAN_RUNNING,
	KT_SPAN_RUNNABLE,
	/* Blocked until something outside the run. */
	KT_SPAN_TIMER,
	KT_SPAN_IO,
	KT_SPAN_OUTSIDER,
	/* Blocked until one of its own threads. */
	KT_SPAN_FUTEX,
	KT_SPAN_DESCRIPTOR,
	KT_SPAN_JOIN,
	KT_SPAN_KERNEL_LOCK,
	KT_SPAN_OTHER,
	KT_NR_SPAN_KINDS,
};

struct kt_run_span {
	u64 start, end;
	u64 woken;	   /* when the waker acted, on the waker's timeline */
	u32 waker;	   /* a thread, if blocked until one */
	u32 channel;	   /* of the call that it blocked in, else of the waker's */
	u32 waker_channel; /* of the call that the waker was in */
	enum kt_span_kind kind;
	bool awaits; /* an event: it is no plain sleep, and no wait for a disk */
};

enum kt_op_kind {
	KT_OP_WAIT,
	KT_OP_WAKE,
	KT_OP_READ,
	KT_OP_WRITE,
	KT_OP_REAP,
	KT_OP_REAP_ANY, /* whichever child ends first */
	KT_OP_POLL,
};

/* A system call that can hand something over. */
struct kt_run_op {
	u64 entry, exit;
	s64 result;
	u32 channel;
	enum kt_op_kind kind;
};

/* A futex, or one direction of a descriptor between its opening and its closing. */
struct kt_channel {
	bool is_futex, is_write;
	int tgid;
	u64 address; /* or the descriptor */
	u32 nr_waits, nr_plain_waits, nr_mutex_waits, nr_broadcasts;
	bool is_probed; /* a mutex whose holds are all in the run's list */
};

/* A time for which a thread is known to have held a mutex. */
struct kt_hold {
	u64 start, end;
	u32 thread, channel;
};

/* A thread, and a time at which the run saw it. */
struct kt_run_point {
	u64 ts;
	u32 thread;
};

struct kt_run_thread {
	int tid, tgid;
	char comm[KT_COMM_MAX];
	u32 creator;
	u64 start, end;
	u64 exit_ts; /* when it called exit or exit_group; else 0 */
	bool killed; /* by another thread's exit_group */
	u64 cpu_ns;
	struct kt_run_point joined; /* the call of pthread_join() for it; at time 0 if not seen */
	const char *command;	    /* its last command line, or NULL */
	KT_VEC(struct kt_run_span)
	spans; /* in order, with no gaps, but for a last wait that never ended */
	KT_VEC(struct kt_run_op) ops;
};

struct kt_run_function {
	const char *name;
	bool is_runtime; /* part of the C library or of a language's runtime */
};

struct kt_run_sample {
	u64 ts;
	u32 thread, stack;
};

struct kt_run_stack {
	const u32 *functions; /* innermost first, each once */
	u32 depth;
	u32 nr_samples;
};

/* The probes on the C library. Each has the field "object": a thread or a mutex. */
enum kt_library_call {
	KT_LIBRARY_NONE,
	KT_LIBRARY_JOIN,
	KT_LIBRARY_LOCK,
	KT_LIBRARY_UNLOCK,
	KT_LIBRARY_WAIT, /* on a condition variable, which lets go of the mutex meanwhile */
	KT_NR_LIBRARY_CALLS,
};

extern const char *const kt_library_events[KT_NR_LIBRARY_CALLS];

enum kt_mark_kind {
	KT_MARK_PROGRESS,
	KT_MARK_BEGIN,
	KT_MARK_END,
	KT_NR_MARK_KINDS,
};

struct kt_run_mark {
	u64 ts;
	u32 thread;
	enum kt_mark_kind kind;
};

/* A zeroed run is empty. */
struct kt_observed {
	u64 start, end, cpu_ns;
	u32 nr_cpus;
	u32 machine_cpus; /* more, if the threads kept to a few though they had to queue */
	u64 nr_events, nr_wake_ups;
	u64 wake_ns; /* how long an idle CPU usually takes to run a task that is woken */
	bool lossy, cut_short;
	bool large; /* some process is */
	KT_VEC(struct kt_run_thread) threads;
	KT_VEC(struct kt_channel) channels;
	KT_VEC(struct kt_run_function) functions;
	KT_VEC(struct kt_run_stack) stacks;
	KT_VEC(struct kt_run_sample) samples; /* in order of time */
	KT_VEC(struct kt_run_mark) marks;     /* likewise */
	KT_VEC(struct kt_hold) holds;	      /* of the probed mutexes */
	struct kt_arena arena;
};

/*
 * Reads all of @source, and closes it. Each of @marks is NULL, or the events of that kind as
 * "system:name" or "name", with spaces between.
 */
int kt_observe(struct kt_source *source, const char *const marks[KT_NR_MARK_KINDS],
	       const struct kt_log *log, struct kt_observed *run, struct kt_err *err);
void kt_observed_fini(struct kt_observed *run);

static inline bool kt_span_has_waker(const struct kt_run_span *span)
{
	return span->kind >= KT_SPAN_FUTEX;
}

#endif
