/* Inside the text reader: the lines of `perf script`, with whichever columns -F chose. */
#ifndef KT_TEXT_PERF_H
#define KT_TEXT_PERF_H

#include "trace/text/parse.h"

/* Any of these may be empty. */
struct kt_perf_line {
	struct kt_text_span period, system, name, modifiers;
	struct kt_text_span
		rest; /* a tracepoint's text, or the place of a sample without a chain */
};

/*
 * "comm pid/tid [cpu] time: period event: ...". Any line would pass for one without most of these,
 * so @strict asks for a time, or for an id, an event and an address.
 */
bool kt_perf_parse_line(struct kt_text_span line, bool strict, struct kt_text_head *head,
			struct kt_perf_line *perf);
/* Replaces the contents of @body with the fields of a sample. Returns 0 or -ENOMEM. */
int kt_perf_describe(const struct kt_perf_line *perf, struct kt_buf *body);

#endif
