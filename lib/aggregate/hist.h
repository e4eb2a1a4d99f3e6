/*
 * Aggregations: counts, sums and distributions of an event, by key. One runs as hist triggers where
 * that is exact, and otherwise on the record stream, with the same rows either way.
 *
 *	kt_hist_plan		describe it, and add it to a plan
 *	kt_hist_open		once the capture is open, just before it starts
 *	kt_hist_feed		with every record
 *	kt_hist_read		at any time, and when the stream has ended: what is new
 *	kt_hist_warn
 */
#ifndef KT_AGGREGATE_HIST_H
#define KT_AGGREGATE_HIST_H

#include "capture/capture.h"

#define KT_HIST_KEYS 8
#define KT_HIST_VALUES 4
#define KT_HIST_BEGINS 4
#define KT_HIST_MATCHES 3
#define KT_HIST_FRAMES 12 /* of a stack key: the kernel keeps 16, a few of them its tracer's */

enum kt_hist_what {
	KT_HIST_FIELD,
	KT_HIST_COMM, /* the task's name when the event fired */
	KT_HIST_TID,
	KT_HIST_PID,
	KT_HIST_CPU,
	KT_HIST_STACK,	 /* "function+0x1c\n" for each frame; feed kt_source_with_stacks() */
	KT_HIST_ELAPSED, /* since the matching begin; only as the first value */
};

/* All but a KT_HIST_FIELD need only @what. */
struct kt_hist_field {
	enum kt_hist_what what;
	const char *name;
	u32 size; /* in bytes; 0 for a string of any length */
	bool is_signed, is_string;
	bool bounded;  /* it takes few enough values for a table whose entries are never freed */
	bool at_begin; /* read it from the begin of the pair, which must be the only one */
};

struct kt_hist_source {
	struct kt_plan_event *event;
	const char *filter; /* in the kernel's syntax, or NULL */
	const char *test;   /* a filter that is beyond the kernel, or NULL */
	bool anywhere;	    /* ignore the target */
	struct kt_hist_field match[KT_HIST_MATCHES]; /* equal in a begin and its end */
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
	bool nests;  /* a second begin stacks on the first, where otherwise it replaces it */
	u64 unit_ns; /* of the clock that times them; 0 for 1 */

	u32 size;	    /* entries of the kernel's tables, whatever the keys; 0 to choose */
	const char *stream; /* a reason not to offload, or NULL */
};

struct kt_hist_key {
	u64 number;
	const char *text; /* not escaped; one pointer for one text, until kt_hist_free() */
};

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
};

struct kt_hist;

/* Removing a trigger waits for an RCU grace period: past this many events, stream them. */
#define KT_HIST_FEW_EVENTS 64

/*
 * Describes a field of @event, which may be a probe that the kernel does not have yet. The names
 * comm, tid, pid, cpu and stack mean the task's, unless the event has such a field; common_comm and
 * so on always do. An unknown name is a kt_mistake().
 */
int kt_hist_field(const struct kt_plan_event *event, const char *name, struct kt_hist_field *field,
		  struct kt_err *err);
/* Sets the source's filter or test from what a user wrote; -ENOENT if its event lacks a field. */
int kt_hist_filter(struct kt_plan *plan, struct kt_hist_source *source, const char *expression,
		   struct kt_err *err);
/* Whether a value of this name and size is an identifier, and so not a size, time or address. */
bool kt_hist_is_bounded(const char *name, u32 size);
/* Whether one task is known never to be in two calls of this kernel function at once. */
bool kt_hist_never_nests(const char *function);

/* Why triggers would not give the exact answer, as a phrase; NULL if they would. */
const char *kt_hist_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec);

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

/* Complete after the last reading. */
struct kt_hist_losses kt_hist_losses(const struct kt_hist *hist);
/* Warns of dropped events. */
void kt_hist_warn(const struct kt_hist *hist, const struct kt_log *log);

/* Many aggregations, of which a record goes only to those that want it. A zeroed set is empty. */
struct kt_hist_set {
	KT_VEC(struct kt_hist *) hists;
	KT_VEC(struct kt_hist_route *) routes; /* by event serial */
	struct kt_arena arena;
};

int kt_hist_set_plan(struct kt_hist_set *set, struct kt_plan *plan, const struct kt_hist_spec *spec,
		     struct kt_err *err);
int kt_hist_set_open(struct kt_hist_set *set, struct kt_capture *capture, struct kt_err *err);
int kt_hist_set_feed(struct kt_hist_set *set, const struct kt_record *rec, struct kt_err *err);
void kt_hist_set_fini(struct kt_hist_set *set);

#endif
