#include "trace/text/splits.h"

#include "base/map.h"

void kt_splits_apply(struct kt_splits *splits, const struct kt_event *event,
		     struct kt_text_span body, struct kt_text_fields *fields)
{
	size_t len = kt_span_len(body);
	struct kt_split *split;

	/* The copy keeps a byte after its end, as a line does. */
	if (len >= KT_SPLIT_BYTES) {
		kt_text_split(event->name, body, fields);
		return;
	}
	split = &splits->splits[(kt_hash(body.p, len) + event->serial) %
				ARRAY_SIZE(splits->splits)];
	if (split->event == event && split->len == len && !memcmp(split->body, body.p, len)) {
		fields->count = split->count;
		memcpy(fields->items, split->items, split->count * sizeof(*split->items));
		return;
	}
	*(char *)mempcpy(split->body, body.p, len) = '\0';
	kt_text_split(event->name, (struct kt_text_span){ split->body, split->body + len }, fields);
	split->event = fields->count <= KT_SPLIT_FIELDS ? event : NULL;
	split->len = len;
	split->count = kt_min(fields->count, KT_SPLIT_FIELDS);
	memcpy(split->items, fields->items, split->count * sizeof(*split->items));
}
