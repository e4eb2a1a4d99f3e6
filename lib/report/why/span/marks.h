/* The events that begin and end spans, and the pairing of their records. */
#ifndef KT_SPAN_MARKS_H
#define KT_SPAN_MARKS_H

#include "plan/plan.h"
#include "report/why/span/split.h"
#include "trace/decode/calls.h"

struct kt_span_mark {
	const char *system, *name; /* the first may be NULL, for any */
	const char *key;	   /* a field; NULL for the thread */
	bool ends;
	const char *function; /* what the two ends of a call share; NULL from probe to probe */
};

typedef KT_VEC(struct kt_span_mark) kt_span_marks;

/* Strings are from the plan's arena. Unless it is @live, the plan gets nothing. */
int kt_span_marks_add(struct kt_plan *plan, bool live, const char *probes, const char *key,
		      kt_span_marks *marks, struct kt_err *err);
/* Adds all else that splitting needs. If @scoped, no other task's switches are traced. */
int kt_span_plan(struct kt_plan *plan, u64 frequency, bool scoped, struct kt_err *err);

/* Set the first three in a zeroed one. */
struct kt_span_pairs {
	const kt_span_marks *marks;
	int (*on_span)(void *ctx, const struct kt_ended_span *span);
	void *ctx;

	u64 abandoned;
	bool met;    /* some record was a mark */
	u64 keyless; /* records whose key could not be read */
	/* Private. */
	KT_VEC(struct kt_span_binding *) bindings; /* by event serial */
	struct kt_map open;			   /* the oldest first */
	struct kt_calls calls;
	struct kt_arena arena;
	struct kt_buf key;
};

/* Fails if @event is a mark that lacks its key. */
int kt_span_pairs_check(struct kt_span_pairs *pairs, const struct kt_event *event,
			struct kt_err *err);
/* Takes any record but a tick, after @history has. */
int kt_span_pairs_feed(struct kt_span_pairs *pairs, struct kt_history *history,
		       const struct kt_record *rec, struct kt_err *err);
/* When the oldest open span began; @now if there is none. */
u64 kt_span_pairs_horizon(const struct kt_span_pairs *pairs, u64 now);
void kt_span_pairs_fini(struct kt_span_pairs *pairs);

#endif
