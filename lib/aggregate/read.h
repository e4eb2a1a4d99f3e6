/* Reads an aggregation's keys and values out of records. */
#ifndef KT_AGGREGATE_READ_H
#define KT_AGGREGATE_READ_H

#include "aggregate/state.h"
#include "trace/fields.h"

#define KT_HIST_MAX_BYTES (64 << 20) /* of each of the rows, the strings and the waiting begins */

/* What a kt_hist_field means in one event. */
struct kt_hist_ref {
	enum kt_hist_what what;
	struct kt_hist_field *field;
	struct kt_ref ref;
	int item;	  /* of an array, or -1 */
	bool is_own;	  /* the event has a field of the name */
	bool is_number;	  /* a binary one, to be taken as it is */
	bool is_call;	  /* the number in raw_syscalls */
	const char *last; /* the text that it gave last, interned */
	size_t last_len;
};

enum {
	KT_GOT_NUMBER,
	KT_GOT_NEGATIVE,
	KT_GOT_TEXT, /* the address of the interned copy */
};

/* @field is in hist->spec, which learns its shape from a recording. Returns 0 or -ENOMEM. */
int kt_hist_bind(struct kt_hist *hist, const struct kt_hist_field *field,
		 const struct kt_event *event, struct kt_arena *arena, struct kt_hist_ref *ref);

/* The slow half of kt_hist_get(). */
int kt_hist_get_any(struct kt_hist *hist, struct kt_hist_ref *ref, const struct kt_record *rec,
		    u64 *out);

/* One of KT_GOT_*; -ENOENT if the record lacks it; -ENOSPC past the limit on texts; or -ENOMEM. */
static inline int kt_hist_get(struct kt_hist *hist, struct kt_hist_ref *ref,
			      const struct kt_record *rec, u64 *out)
{
	const struct kt_field *field = ref->ref.field;

	if (ref->what == KT_HIST_FIELD && !field)
		return -ENOENT;
	if (!ref->is_number || field->offset + field->size > rec->size)
		return kt_hist_get_any(hist, ref, rec, out);
	*out = kt_field_int(field, rec);
	return field->is_signed && (s64)*out < 0 ? KT_GOT_NEGATIVE : KT_GOT_NUMBER;
}

#endif
