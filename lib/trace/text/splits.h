/*
 * Inside the text reader: remembers how short bodies split into fields. Every switch and wake-up
 * has to be split, for the names of its tasks, and the same few tasks make most of them.
 */
#ifndef KT_TEXT_SPLITS_H
#define KT_TEXT_SPLITS_H

#include "trace/text/parse.h"

#define KT_SPLIT_BITS 8
#define KT_SPLIT_BYTES 160
#define KT_SPLIT_FIELDS 8

struct kt_split {
	const struct kt_event *event; /* NULL while unused */
	size_t len, count;
	char body[KT_SPLIT_BYTES];
	struct kt_text_field items[KT_SPLIT_FIELDS]; /* these point into @body */
};

/* A zeroed one is ready. */
struct kt_splits {
	struct kt_split splits[1 << KT_SPLIT_BITS];
};

/* As kt_text_split(), but the fields may point into @splits, until the next call. */
void kt_splits_apply(struct kt_splits *splits, const struct kt_event *event,
		     struct kt_text_span body, struct kt_text_fields *fields);

#endif
