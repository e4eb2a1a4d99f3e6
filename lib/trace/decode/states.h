/*
 * Thread states: cuts the life of each thread into spans of running, runnable, throttled or
 * blocked, from the scheduler's events, binary or text. A thread's spans come in order and never
 * overlap, and nor do the runs on one CPU that are beyond doubt.
 */
#ifndef KT_DECODE_STATES_H
#define KT_DECODE_STATES_H

#include "trace/decode/roles.h"

enum kt_state {
	KT_STATE_UNKNOWN,
	KT_STATE_RUNNING,
	KT_STATE_RUNNABLE,
	KT_STATE_THROTTLED, /* runnable, but its cgroup has used up its quota on that CPU */
	KT_STATE_BLOCKED,
	KT_STATE_DEAD,
};

/* Why the trace cannot tell a span's state, which is then only the likeliest. */
enum kt_state_gap {
	KT_GAP_NONE,
	KT_GAP_START,	 /* it is before the thread's first event */
	KT_GAP_LOSS,	 /* events were lost */
	KT_GAP_SWITCHES, /* the trace has only some of the thread's switches */
	KT_GAP_CPUS,	 /* the thread may have been on a CPU that was not traced */
};

struct kt_thread {
	struct kt_trace *trace;
	int tid; /* 0 for each CPU's idle task */
	int cpu; /* that it is on, or was last put on */
	enum kt_state state;
	u64 since;
	bool uninterruptible; /* its last sleep */
	bool woken;	      /* runnable by a wake-up, not by preemption */
	/* Since it last got a CPU: a wake-up can come while its task is still on the way off. */
	struct {
		bool seen;
		int tid; /* 0 for an interrupt, whose task is not to blame */
	} waker;

	/* Private. */
	enum kt_state_gap gap;
	bool followed, slipped;
	u64 losses;
	struct kt_states_cpu *on;

	u64 data[]; /* the caller's, zeroed at first */
};

struct kt_throttle {
	const struct kt_trace *trace;
	const char *cgroup;
	int cpu;
};

struct kt_state_span {
	struct kt_thread *thread; /* still as it was during the span */
	enum kt_state state, next;
	enum kt_state_gap gap;
	u64 start, end;
	const struct kt_record *rec; /* that ended it, or NULL */
};

/* Set the first three in a zeroed one. Functions return 0, -ENOMEM or what @on_span did. */
struct kt_states {
	int (*on_span)(void *ctx, const struct kt_state_span *span);
	void *ctx;
	size_t data_size;

	struct kt_map threads; /* of struct kt_thread */
	u64 start;	       /* of the trace; the time of the first record if left 0 */
	u64 lost_since;	       /* the earliest that the last loss can have begun */
	bool has_switches, has_wakeups, has_throttles;

	/* Private. */
	struct kt_map cpus;
	KT_VEC(struct kt_throttle) throttles; /* those in force */
	struct kt_states_cpu *last;
	u64 losses;
	bool has_waking, has_slips, unscoped;
};

/* Takes any record, with its cast. Others than the scheduler's only help to place a loss. */
int kt_states_feed(struct kt_states *states, const struct kt_record *rec,
		   const struct kt_cast *cast);
/* Finds or adds; NULL if memory runs out. Threads never move. */
struct kt_thread *kt_states_thread(struct kt_states *states, const struct kt_record *rec, int tid);
/*
 * For a record that shows its thread to be running, such as a system call or a timer's sample. Not
 * all do: the kernel raises some in a task's name just after it has been switched out.
 */
int kt_states_running(struct kt_states *states, struct kt_thread *thread,
		      const struct kt_record *rec);
/* Whether the trace is of a target, and has the thread only where it meets that. */
bool kt_states_is_outsider(const struct kt_states *states, struct kt_thread *thread);
/* For a fork, which sched_wakeup_new shows too: the thread is new, and runnable. */
int kt_states_born(struct kt_states *states, struct kt_thread *thread, const struct kt_record *rec);
/* Ends the thread's span at @ts, and begins another in the same state. */
int kt_states_flush(struct kt_states *states, struct kt_thread *thread, u64 ts);
/* Ends every thread's last span. */
int kt_states_finish(struct kt_states *states, u64 ts);
void kt_states_fini(struct kt_states *states);

#endif
