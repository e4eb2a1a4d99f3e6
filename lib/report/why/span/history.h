/* The recent past of every thread and CPU: enough to split any span that is still open. */
#ifndef KT_SPAN_HISTORY_H
#define KT_SPAN_HISTORY_H

#include "report/calltree/calltree.h"
#include "trace/decode/states.h"

#define KT_WAKER_UNSEEN (-1)

/* Time in one state. */
struct kt_stretch {
	u64 start, end;
	u8 state, gap;
	int cpu;	  /* that it waited for */
	u32 path;	  /* where the thread left its CPU; 0 if unknown */
	int waker;	  /* 0 for an interrupt */
	const char *name; /* the interrupt that it ran, or the cgroup that was throttled */
	u64 arg;	  /* the first of the system call that it may be in */
	char *file;	  /* what that is, as a descriptor; or NULL */
};

struct kt_sample {
	u64 ts;
	u32 path;
};

struct kt_past {
	KT_VEC(struct kt_stretch) stretches;
	KT_VEC(struct kt_sample) samples;
	const char *comm;
	struct kt_stretch now; /* what is known so far of the one that has not ended */
};

/* A task has a CPU from @start until the next turn. */
struct kt_turn {
	u64 start;
	const char *comm;
	int tid;
	bool shared; /* with others, whose switches are not in the trace */
};

typedef KT_VEC(struct kt_turn) kt_turns;

struct kt_history {
	struct kt_trace *trace;
	struct kt_states states;
	struct kt_roles roles;
	struct kt_calltree *stacks; /* only its paths are used */
	u64 period;		    /* of the samples */
	bool full;		    /* there were too many stacks to keep them whole */

	/* Private. */
	struct kt_map cpus; /* of kt_turns */
	size_t size, trim_at;
	struct kt_buf scratch;
};

/* Those that return int give 0 or -ENOMEM. */
int kt_history_init(struct kt_history *history, struct kt_trace *trace);
void kt_history_fini(struct kt_history *history);

/* Takes any record but a tick, with its stack. */
int kt_history_feed(struct kt_history *history, const struct kt_record *rec);
/* For a record that a task raises: it is running. */
int kt_history_running(struct kt_history *history, const struct kt_record *rec);
/* Sets *@past to that of @tid, complete up to @rec, or as far as is known. */
int kt_history_of(struct kt_history *history, const struct kt_record *rec, int tid,
		  const struct kt_past **past);
/* NULL if there are none. */
const kt_turns *kt_history_turns(const struct kt_history *history, int cpu);
/* Now and then, forgets what ended before @horizon; and if too much is left, the oldest of that. */
void kt_history_trim(struct kt_history *history, u64 horizon);

#endif
