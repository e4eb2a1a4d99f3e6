/*
 * Reads a source ahead of its consumer. Records are copied only while some are held, and do not
 * go through the process table here, so that it stays in step with what the consumer sees.
 */
#ifndef KT_LOOKAHEAD_H
#define KT_LOOKAHEAD_H

#include "trace/source.h"

struct kt_held {
	struct kt_record rec;
	bool used; /* for the reader's own use; starts false */
	struct kt_stack stack;
	struct kt_buf bytes;
};

/* Zero it, and set @inner. */
struct kt_lookahead {
	struct kt_source *inner;
	const struct kt_record *current;
	bool current_used;

	struct kt_held **ring; /* the current record, if it is held, and those after it */
	size_t size, head, len, bytes;
	bool ended;
	int end; /* how, kept until the records before it have been given */
	struct kt_err end_err;
};

/* Moves on, and sets @current. Returns as kt_source_next() does. */
int kt_lookahead_next(struct kt_lookahead *ahead, struct kt_err *err);
/*
 * The record @distance after the current one, from 1 and rising by one. NULL at the end, for
 * text, which cannot be copied, and past a limit on memory. @current may move.
 */
struct kt_held *kt_lookahead_peek(struct kt_lookahead *ahead, size_t distance);
void kt_lookahead_fini(struct kt_lookahead *ahead);

#endif
