/*
 * Aggregations: counts, sums and distributions of an event, by key. One runs as a perf counter or
 * as hist triggers where that is exact, and otherwise on the record stream, with the same rows.
 *
 *	kt_hist_plan		describe it, and add it to a plan
 *	kt_hist_open		once the capture is open, just before it starts
 *	kt_hist_feed		with every record
 *	kt_hist_read		at any time, and when the stream has ended: what is new
 *	kt_hist_warn
 *
 * Over a recording there is no plan, and no event is known before its first record.
 */
#ifndef KT_AGGREGATE_HIST_H
#define KT_AGGREGATE_HIST_H

#include "capture/capture.h"

#define KT_HIST_KEYS 9 /* a user's eight, and a label */
#define KT_HIST_VALUES 4
#define KT_HIST_BEGINS 4
#define KT_HIST_MATCHES 3
#define KT_HIST_FRAMES 12 /* of a stack key: the kernel keeps 16, a few of them its tracer's */
#define KT_HIST_NO_STACKS "no selected event has a stack; record them with 'ktrace record -T'"

enum kt_hist_what {
	KT_HIST_FIELD,
	KT_HIST_COMM, /* the task's name when the event fired */
	KT_HIST_TID,
	KT_HIST_PID,
	KT_HIST_CPU,
	KT_HIST_STACK,	 /* "function+0x1c\n" for each frame; feed kt_source_with_stacks() */
	KT_HIST_ELAPSED, /* since the matching begin; only as the first value */
	/* No trigger can read these. */
	KT_HIST_CALLERS, /* "function\n" for each frame, of the kernel and of the program */
	KT_HIST_EVENT,	 /* its name */
	KT_HIST_LABEL,	 /* "system:name" */
	KT_HIST_LOOKUP,	 /* whatever else kt_ref_bind() knows, or an array's item: "args[0]" */
};

enum kt_key_style {
	KT_KEY_PLAIN,
	KT_KEY_HEX,
	KT_KEY_SYMBOL,	/* a kernel address */
	KT_KEY_SYSCALL, /* a 32-bit call has KT_COMPAT_NR added; feed kt_source_with_syscalls() */
	KT_KEY_SHOWN,	/* as an event's line has it: a word or a function for a number */
};

/* All but a KT_HIST_FIELD and a KT_HIST_LOOKUP need only @what. */
struct kt_hist_field {
	enum kt_hist_what what;
	const char *name;
	u32 size; /* in bytes; 0 for a string of any length */
	bool is_signed, is_string;
	bool bounded;	/* it takes few enough values for a table whose entries are never freed */
	bool at_begin;	/* read it from the begin of the pair, which must be the only one */
	bool of_return; /* it is a field of raw_syscalls:sys_exit */
	enum kt_key_style style;
	bool is_address; /* in a recording, this, the sign and is_string are learnt from the records
			  */
};

static inline bool kt_hist_is_stack(const struct kt_hist_field *field)
{
	return field->what == KT_HIST_STACK || field->what == KT_HIST_CALLERS;
}

static inline bool kt_hist_is_text(const struct kt_hist_field *field)
{
	return field->is_string || field->what == KT_HIST_COMM || field->what == KT_HIST_EVENT ||
	       field->what == KT_HIST_LABEL || kt_hist_is_stack(field);
}

struct kt_hist_source {
	struct kt_plan_event *event; /* NULL in a recording */
	const char *filter;	     /* in the kernel's syntax, or NULL */
	const char *test;	     /* a filter that is beyond the kernel, or NULL */
	bool anywhere;		     /* ignore the target */
	struct kt_hist_field match[KT_HIST_MATCHES]; /* equal in a begin and its end */
	const char
		*select; /* in a recording: which records, as for kt_filter_add(); NULL for all */
};

/* The strings must outlive the aggregation. */
struct kt_hist_spec {
	const char *label; /* for messages */
	struct kt_hist_source on;
	struct kt_hist_field keys[KT_HIST_KEYS];
	struct kt_hist_field values[KT_HIST_VALUES];
	size_t nr_keys, nr_values;

	/* These are about the first value. */
	bool buckets;  /* a row for each power of two, and for zero */
	bool extremes; /* rows have min and max */
	u64 divisor;   /* 0 for none */

	/* With begins, @on counts only when it ends one of them. */
	struct kt_hist_source begins[KT_HIST_BEGINS];
	size_t nr_begins, nr_matches;
	bool nests; /* a second begin stacks on the first, where otherwise it replaces it */
	const struct kt_join *join; /* makes @on: see kt_hist_join() */
	u64 unit_ns;		    /* of the clock that times them; 0 for 1 */

	u32 size;	    /* entries of the kernel's tables, whatever the keys; 0 to choose */
	const char *stream; /* a reason not to offload, or NULL */
	bool pid_is_thread; /* as in an event's line, where the event has no such field */
	bool native_only;   /* rows of 32-bit system calls are of no use */
	bool as_perf_stat;  /* a target's tracepoint: what perf sees of it is what is wanted */
	u64 max_rows;	    /* in user space; 0 for as many as fit in 64 MiB */
};

struct kt_hist_key {
	u64 number;
	const char *text; /* not escaped; one pointer for one text, until kt_hist_free() */
	u64 is_negative;  /* so wide that keys have no padding */
};

/* Appends the function or system call that a key's @number is, if its style says that it is one. */
bool kt_hist_key_name(struct kt_trace *trace, const struct kt_hist_field *field, u64 number,
		      struct kt_buf *out);

struct kt_hist_row {
	struct kt_hist_key keys[KT_HIST_KEYS];
	u64 count;
	u64 sums[KT_HIST_VALUES];
	s64 bucket;   /* the value of least magnitude in its bucket: 0, 1, 2, 4, or -1, -2, -4 */
	s64 min, max; /* of these keys since the start, in any bucket */
};

struct kt_hist_losses {
	u64 dropped; /* events that a table did not take */
	bool full;   /* that is why; else the kernel gave up on a key that another CPU was adding */
	u64 unmatched; /* begins that had no end, or one that the filter rejected */
	u64 lacking;   /* records of a recording that did not have the fields */
	u64 compat;    /* 32-bit calls that the kernel's tables told from the others */
};

struct kt_hist;

/* Removing a trigger waits for an RCU grace period: past this many events, stream them. */
#define KT_HIST_FEW_EVENTS 64

/*
 * Describes a field of @event, which may be a probe that the kernel does not have yet, or NULL in a
 * recording. The names comm, tid, tgid, pid, cpu and stack mean the task's, unless the event has
 * such a field; common_comm and so on always do. An unknown name is a kt_mistake().
 */
int kt_hist_field(const struct kt_plan_event *event, const char *name, struct kt_hist_field *field,
		  struct kt_err *err);
/* Sets the source's filter or test from what a user wrote; -ENOENT if its event lacks a field. */
int kt_hist_filter(struct kt_plan *plan, struct kt_hist_source *source, const char *expression,
		   struct kt_err *err);
/* Whether @filter, which may be NULL, has the word @name. */
bool kt_hist_mentions(const char *filter, const char *name);
/* Whether a value of this name and size is an identifier, and so not a size, time or address. */
bool kt_hist_is_bounded(const char *name, u32 size);
/* Whether one task is known never to be in two calls of this kernel function at once. */
bool kt_hist_never_nests(const char *function);

/* Sets the event of @spec to a new one, which the kernel makes as `trace-cmd sqlhist` has it do. */
int kt_hist_join(struct kt_plan *plan, const char *query, struct kt_hist_spec *spec,
		 struct kt_err *err);

/* Whether it is a bare count that a perf counter gets right. */
bool kt_hist_takes_counter(const struct kt_plan *plan, const struct kt_hist_spec *spec);
/* Why neither that nor triggers would give the exact answer, as a phrase; else NULL. */
const char *kt_hist_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec);

/* @plan is NULL for a recording. */
int kt_hist_plan(struct kt_plan *plan, const struct kt_hist_spec *spec, struct kt_hist **out,
		 struct kt_err *err);
void kt_hist_free(struct kt_hist *hist);

const struct kt_hist_spec *kt_hist_spec(const struct kt_hist *hist);
/* What kt_hist_obstacle() said. */
const char *kt_hist_why_streamed(const struct kt_hist *hist);

int kt_hist_open(struct kt_hist *hist, struct kt_capture *capture, struct kt_err *err);
int kt_hist_feed(struct kt_hist *hist, const struct kt_record *rec, struct kt_err *err);

/* Returns 0, or -errno with @err filled. */
typedef int kt_hist_row_fn(void *ctx, const struct kt_hist_row *row, struct kt_err *err);

/*
 * Calls @fn with what was counted since the last reading. Several rows may have the same keys. Set
 * @last once the stream has ended, and before the capture is finished.
 */
int kt_hist_read(struct kt_hist *hist, bool last, kt_hist_row_fn *fn, void *ctx,
		 struct kt_err *err);

/* How many kinds of event have been counted in user space. */
size_t kt_hist_nr_events(const struct kt_hist *hist);
/* Complete after the last reading. */
struct kt_hist_losses kt_hist_losses(const struct kt_hist *hist);
/* Warns of dropped events. */
void kt_hist_warn(const struct kt_hist *hist, const struct kt_log *log);

/* Many aggregations, of which a record goes only to those that want it. A zeroed set is empty. */
struct kt_hist_set {
	KT_VEC(struct kt_hist *) hists;
	KT_VEC(struct kt_hist_route *) routes; /* by event serial */
	struct kt_arena arena;
	bool recorded; /* and so without routes */
};

int kt_hist_set_plan(struct kt_hist_set *set, struct kt_plan *plan, const struct kt_hist_spec *spec,
		     struct kt_err *err);
int kt_hist_set_open(struct kt_hist_set *set, struct kt_capture *capture, struct kt_err *err);
/* Puts *@source inside what the keys need: stacks, and the decoder of system calls. */
int kt_hist_set_wrap(const struct kt_hist_set *set, struct kt_source **source, struct kt_err *err);
/* In place of kt_hist_set_open(), for a source from trace/open.h. */
int kt_hist_set_select(struct kt_hist_set *set, struct kt_source *source, struct kt_err *err);
/* At the end of a recording: a kt_mistake() if it never had an event or a field that was named. */
int kt_hist_set_check(const struct kt_hist_set *set, struct kt_err *err);
int kt_hist_set_feed(struct kt_hist_set *set, const struct kt_record *rec, struct kt_err *err);
void kt_hist_set_fini(struct kt_hist_set *set);

#endif
