/*
 * Why were some spans slow? A span is a call, or the time from one probe to another.
 *
 *	marks.c		which events begin and end one, and what else to trace
 *	pairs.c		pairs those events
 *	history.c	remembers what each thread and CPU has done lately
 *	split.c		splits a span by cause as it ends, with spots.c and steps.c
 *	tally.c		sums up the spans; note.c saves that in a recording
 *	excerpt.c	records what surrounds the slowest
 *	verdict.c	compares the slow with the ordinary
 *	document.c	says so, and page.c draws it
 */
#ifndef KT_WHY_SPAN_H
#define KT_WHY_SPAN_H

#include "report/doc/table.h"
#include "report/why/span/verdict.h"
#include "session/session.h"

struct kt_span_request {
	const char *probes;	    /* "PROBE" or "BEGIN,END"; NULL for those of a recording */
	const char *key;	    /* "FIELD" or "FIELD,FIELD"; NULL to pair by thread */
	struct kt_span_limit limit; /* none, for that of a recording or else the default */
	u64 frequency;		    /* 0 for the default */
	const char *recording;	    /* to write, or NULL */
};

/* "5ms", "p99" or "p99.9". */
int kt_span_limit_parse(const char *text, struct kt_span_limit *limit, struct kt_err *err);

/* Runs the session to its end, or reads its input. @tally is new. */
int kt_spans_observe(struct kt_session *session, const struct kt_span_request *request,
		     struct kt_spans *tally);

struct kt_span_style {
	bool brief; /* for reading: stacks are one line, and only the first causes have them */
	size_t top; /* causes; 0 for all */
};

void kt_span_document(const struct kt_verdict *verdict, struct kt_span_style style,
		      struct kt_doc *doc);
void kt_span_page(const struct kt_verdict *verdict, const struct kt_doc *doc, struct kt_buf *out);

#endif
