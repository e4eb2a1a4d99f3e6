/*
 * The events of a recording as numbered rows, without holding them. An index, built a little at a
 * time, has one bit for each record and one position for each block of records; a block's rows are
 * read again when they are wanted, and a few blocks are kept.
 */
#ifndef KT_BROWSE_ROWS_H
#define KT_BROWSE_ROWS_H

#include "trace/filter/filter.h"
#include "trace/print/print.h"
#include "trace/source.h"

#define KT_BLOCK_RECORDS 1024
#define KT_CACHED_BLOCKS 48

/* One pass over the file. */
struct kt_browse_pass {
	struct kt_source *source;
	struct kt_filter *filter;
};

/* @filter may be "". @log may be NULL. */
int kt_reading_open(struct kt_browse_pass *reading, const char *path, const char *filter,
		    const struct kt_log *log, struct kt_err *err);
void kt_reading_close(struct kt_browse_pass *reading);

struct kt_event_row {
	u64 ts;
	const char *line, *detail;
};

struct kt_block {
	u64 ts;	     /* of its first record */
	u64 earlier; /* records before that one with the same time */
	size_t first_row;
	u64 selected[KT_BLOCK_RECORDS / 64];
};

struct kt_cached_block {
	size_t block;
	u64 used; /* 0 if empty */
	KT_VEC(struct kt_event_row) rows;
	struct kt_arena arena;
};

struct kt_rows {
	const char *path;
	size_t count; /* so far */
	bool complete;
	u64 first_ts, last_ts;
	bool ticks;

	struct kt_browse_pass indexer, pager;
	u64 indexed, paged; /* records that each has read */
	u64 same_ts;
	KT_VEC(struct kt_block) blocks;
	struct kt_printer *printer;
	struct kt_cached_block cache[KT_CACHED_BLOCKS];
	u64 clock;
};

/* Starts afresh. On failure @rows, which starts zeroed but for its path, stays as it was. */
int kt_rows_select(struct kt_rows *rows, const char *filter, const struct kt_log *log,
		   struct kt_err *err);
void kt_rows_fini(struct kt_rows *rows);
/* Indexes for about @budget_ns. Damage completes the index, and is also returned. */
int kt_rows_index(struct kt_rows *rows, u64 budget_ns, struct kt_err *err);

/* Valid until the next call. NULL if it cannot be read. */
const struct kt_event_row *kt_rows_get(struct kt_rows *rows, size_t row);
/* The first row at or after @ts, or `count`. */
size_t kt_rows_at_time(struct kt_rows *rows, u64 ts);
/* The first row, or else the last, from @from up to @to whose line holds @text; or SIZE_MAX. */
size_t kt_rows_find(struct kt_rows *rows, size_t from, size_t to, const char *text, bool first);
/* As event lines show it. */
void kt_rows_format_time(const struct kt_rows *rows, u64 ts, struct kt_buf *out);

#endif
