/* Fields as users name them, read alike from binary records and from text. */
#ifndef KT_FIELDS_H
#define KT_FIELDS_H

#include "base/buf.h"
#include "trace/record.h"
#include "trace/words.h"

/* Holds every s64 and every u64, so that they compare as numbers do. */
typedef __int128 kt_number;

struct kt_ref {
	const struct kt_field *field; /* NULL if the event has no such field */
	const struct kt_words *words; /* NULL for most */
	bool is_symbol;		      /* an address that event lines show as a function's name */
	bool is_guess;		      /* text input: its first line lacked the field */
};

/*
 * Finds a field of @event, or else one that every record has: COMM, CPU, common_pid and the like.
 * @name must outlive @ref. Returns 0, even if there is no such field, or -ENOMEM.
 */
int kt_ref_bind(struct kt_ref *ref, const struct kt_event *event, const char *name,
		struct kt_arena *arena);

/* Whether a key or a filter, which may be NULL, seems to ask for a task's cgroup or container. */
bool kt_mentions_cgroup(const char *text);

/* The number in a value that kt_field_value() gave. */
kt_number kt_ref_number(const struct kt_ref *ref, const struct kt_record *rec,
			const struct kt_value *value);
/* Item @index of an array value; false past its end. */
bool kt_ref_item(const struct kt_ref *ref, const struct kt_value *array, size_t index,
		 kt_number *item);

/*
 * Turns @value into a string: the word for a number, a function's name without its offset, a
 * marker without its newline. False, with @value unchanged, if it is a plain number or an array.
 */
bool kt_ref_text(const struct kt_ref *ref, const struct kt_record *rec, struct kt_value *value,
		 char scratch[KT_WORD_MAX]);

/*
 * The task's name as the record's line shows it, which filters go by. A trace.dat's lines have one
 * name for each task, whereas kt_record_comm() follows every rename.
 */
const char *kt_record_shown_comm(const struct kt_record *rec);

/* Appends "system:name", or the bare name if there is no system. */
void kt_event_label(const struct kt_event *event, struct kt_buf *out);

#endif
