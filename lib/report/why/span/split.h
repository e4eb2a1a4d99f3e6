/* Splits a span that has just ended by cause, into a tally. */
#ifndef KT_SPAN_SPLIT_H
#define KT_SPAN_SPLIT_H

#include "report/why/span/history.h"
#include "report/why/span/spots.h"

struct kt_ended_span {
	u64 start;
	int first_tid; /* that began it */
	const char *key;
	const struct kt_record *end;
};

/* A part of a stretch, with one cause. */
struct kt_slice {
	u64 start, ns;
	u32 cause, path;
	bool running;
	int cpu; /* that it waited for */

	/* If it was blocked. */
	int waker; /* a task, if more than 0 */
	bool by_interrupt;
	u64 arg;
	const char *file;
};

typedef KT_VEC(struct kt_slice) kt_slices;

/* Set the first two in a zeroed one. */
struct kt_splitter {
	struct kt_history *history;
	struct kt_spots spots;

	const struct kt_record *now;
	bool rare;
	kt_slices slices;
};

/* 0 or -ENOMEM. *@rank is as from kt_spans_count(). */
int kt_split_span(struct kt_splitter *splitter, const struct kt_ended_span *span, size_t *rank);
void kt_splitter_fini(struct kt_splitter *splitter);

/* For steps.c: appends what @tid did from @start to @end, in order and with no hole. */
int kt_split_thread(struct kt_splitter *splitter, int tid, u64 start, u64 end, kt_slices *slices);
/* steps.c: gives a span that is kept its strip and its steps, from splitter->slices. */
int kt_split_steps(struct kt_splitter *splitter, struct kt_span_class *span, u64 start);

#endif
