/* A stream of records in time order, from a capture, a trace.dat or text. */
#ifndef KT_SOURCE_H
#define KT_SOURCE_H

#include "trace/trace.h"

struct kt_source;

typedef bool kt_event_test(const struct kt_event *event, void *ctx);

struct kt_source_ops {
	/* 1 with a record, 0 at the end, or -errno. Damage comes after all that is readable. */
	int (*next)(struct kt_source *source, const struct kt_record **rec, struct kt_err *err);
	/* Optional, before the first record: the source may skip events that @wanted rejects. */
	int (*select)(struct kt_source *source, kt_event_test *wanted, void *ctx);
	void (*close)(struct kt_source *source);
};

/* Embedded in each kind of source. */
struct kt_source {
	const struct kt_source_ops *ops;
	struct kt_trace *trace; /* of the first input, where several are merged */
	bool fed;	  /* a wrapper's records have already gone through the process table */
	bool show_hidden; /* set by a consumer that copies the stream */
	u64 lost;	  /* events reported lost so far */
	u64 gaps;	  /* losses of unknown size so far */
};

/* For wrappers: ops->next, with the losses counted. The process table is left to the consumer. */
static inline int kt_source_pull(struct kt_source *source, const struct kt_record **rec,
				 struct kt_err *err)
{
	int rc = source->ops->next(source, rec, err);

	if (likely(rc > 0) && unlikely((*rec)->kind == KT_RECORD_LOST)) {
		source->lost += (*rec)->lost;
		source->gaps += !(*rec)->lost;
	}
	return rc;
}

/* The same, but it also keeps the process table up to date, and leaves out hidden events. */
int kt_source_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err);
/* A hint: unwanted events may still come, and those that feed the process table do. */
int kt_source_select(struct kt_source *source, kt_event_test *wanted, void *ctx);
void kt_source_close(struct kt_source *source);
/* Notes a doubt if anything was lost. */
void kt_source_warn_losses(const struct kt_source *source, const struct kt_log *log);

/* Wrappers close the source that they read. This one stands in for a source that must stay open. */
struct kt_loan {
	struct kt_source source, *inner;
};

struct kt_source *kt_source_lend(struct kt_source *inner, struct kt_loan *loan);

#endif
