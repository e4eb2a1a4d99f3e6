/* Reads one table out of an event's `hist` file. */
#ifndef KT_AGGREGATE_PARSE_H
#define KT_AGGREGATE_PARSE_H

#include "base/base.h"

/* The kernel's limits. */
#define KT_TABLE_KEYS 3
#define KT_TABLE_SUMS 2
#define KT_TABLE_KEY_BYTES 384
#define KT_TABLE_STRING_BYTES 256
#define KT_TABLE_STACK_BYTES 128
#define KT_TABLE_MIN_SIZE 128
#define KT_TABLE_MAX_SIZE 131072

enum kt_table_key {
	KT_TABLE_NUMBER,
	KT_TABLE_LOG2,
	KT_TABLE_STRING,
	KT_TABLE_STACK,
};

struct kt_table_layout {
	const char *tag; /* a variable that only this table's trigger defines */
	enum kt_table_key keys[KT_TABLE_KEYS];
	size_t nr_keys, nr_sums;
	bool has_max; /* the trigger has an onmax action */
};

struct kt_table_entry {
	struct kt_table_cell {
		u64 number;
		const char
			*text; /* in the file: a string without its padding, or a stack's lines */
		size_t len;
	} keys[KT_TABLE_KEYS];
	u64 count, sums[KT_TABLE_SUMS], max;
};

struct kt_table_totals {
	u64 hits, entries, dropped;
};

typedef int kt_table_entry_fn(void *ctx, const struct kt_table_entry *entry);

/*
 * Calls @fn, which may be NULL, for each entry, and returns its first failure. Gives -ENOENT if the
 * table is not in @text, and -EBADMSG if it cannot be read in just one way; either comes before
 * any call.
 */
int kt_hist_parse(const char *text, const struct kt_table_layout *layout, kt_table_entry_fn *fn,
		  void *ctx, struct kt_table_totals *totals);

#endif
