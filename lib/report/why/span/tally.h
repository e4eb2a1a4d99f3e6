/*
 * What is remembered of any number of spans, in bounded memory: the slowest one by one, and the
 * rest summed in classes of like length. It refers to no trace, so a recording can carry it whole.
 */
#ifndef KT_SPAN_TALLY_H
#define KT_SPAN_TALLY_H

#include "trace/trace.h"

/* Recordings hold these numbers. */
enum kt_cause_kind {
	KT_CAUSE_RUNNING,
	KT_CAUSE_RUNNABLE,
	KT_CAUSE_THROTTLED,
	KT_CAUSE_INTERRUPTS,
	KT_CAUSE_FAULTS,
	KT_CAUSE_BLOCKED,
	KT_CAUSE_UNKNOWN,
	KT_NR_CAUSE_KINDS
};

struct kt_cause_kind_info {
	const char *name;
	const char *before; /* what a cause's name follows in a sentence */
	char letter;	    /* in a strip */
};

extern const struct kt_cause_kind_info kt_cause_kinds[KT_NR_CAUSE_KINDS];

/* A stack is a line for each frame, innermost first, that starts with one of these. */
#define KT_LINE_KERNEL 'k'
#define KT_LINE_USER 'u'

/* All strings here come from kt_spans_text(), and are "" where there is nothing to say. */
struct kt_cause {
	enum kt_cause_kind kind;
	const char *name;  /* a function, a task, an interrupt or a cgroup */
	const char *stack; /* the first that it was seen with */
};

/* This cause has all the running time. Samples say how that is shared out: see verdict.h. */
#define KT_UNSAMPLED 0
/* The next causes take what does not fit, one for each kind. */
#define KT_OTHER_CAUSES 1

struct kt_span_part {
	u64 ns, samples;
};

struct kt_step {
	u64 at, ns; /* the first since the span began */
	u32 cause;
	bool behind; /* it is what @who was doing during the last step that is not */
	int tid;
	const char *who; /* that woke it, or had the CPU for longest */
	const char *stack;
	const char *object; /* the file or lock; for a CPU, who had it for longest */
};

#define KT_STRIP_CELLS 64

struct kt_span_class {
	u64 count, sum, min, max;
	struct kt_map parts; /* by cause; their times add up to @sum */

	/* Only for a span that is kept by itself. */
	u64 start; /* since tracing began */
	int tid;
	const char *comm, *key;
	const char *strip;	      /* a letter for each cell */
	KT_VEC(struct kt_step) steps; /* the longest, in order */
};

/* One of the two is set. */
struct kt_span_limit {
	u64 ns;
	double percentile;
};

struct kt_spans {
	struct kt_span_limit limit;
	const char *probes; /* as the user gave them */
	u64 period;	    /* of the samples */
	u64 abandoned;	    /* began, and were never seen to end */
	u64 unended;	    /* were open as the run ended, and the oldest for so long */
	u64 unended_ns;

	KT_VEC(struct kt_cause) causes;
	KT_VEC(struct kt_span_class *) kept; /* the slowest first; none is shorter than one below */
	struct kt_map classes;		     /* of struct kt_span_class */
	bool full;			     /* some causes or names did not fit */
	bool failed;			     /* memory ran out */

	/* Private. */
	struct kt_map texts, cause_index;
	u64 floor; /* the longest span in a class */
	size_t nr_parts;
};

/* Nothing here returns an error: check @failed in the end. */
void kt_spans_init(struct kt_spans *tally);
void kt_spans_fini(struct kt_spans *tally);

/* Equal texts have one address, and a number from 1 on. */
const char *kt_spans_text(struct kt_spans *tally, const char *text);
u32 kt_spans_text_number(const struct kt_spans *tally, const char *text);

/*
 * The index of the cause with this kind, name and @variant. Causes of spans that are not @rare
 * cannot take all the room.
 */
u32 kt_spans_cause(struct kt_spans *tally, enum kt_cause_kind kind, const char *name, u32 variant,
		   bool rare);
static inline bool kt_is_other_cause(u32 cause)
{
	return cause >= KT_OTHER_CAUSES && cause < KT_OTHER_CAUSES + KT_NR_CAUSE_KINDS;
}

/*
 * Counts a span, and gives the class that its parts go to; NULL if memory runs out. *@rank is its
 * place among the slowest so far, from 1, if it is kept by itself; else 0.
 */
struct kt_span_class *kt_spans_count(struct kt_spans *tally, u64 ns, size_t *rank);
void kt_spans_add(struct kt_spans *tally, struct kt_span_class *class, u32 cause,
		  struct kt_span_part part);

/* note.c. The second gives -ENOENT if the trace has no tally, and needs a new one. */
int kt_spans_save(const struct kt_spans *tally, struct kt_trace *trace);
int kt_spans_load(struct kt_spans *tally, struct kt_trace *trace, struct kt_err *err);

#endif
