/* Turns the readings of aggregations into a table. */
#ifndef KT_HIST_TABLE_H
#define KT_HIST_TABLE_H

#include "aggregate/hist.h"
#include "report/doc/table.h"

struct kt_hist_view {
	const char *sort; /* a column's key; NULL for the first sum, or else the count */
	u64 top;	  /* 0 for all rows */
};

/* The rows of one reading that have the same keys. */
struct kt_hist_total {
	u64 count, sums[KT_HIST_VALUES];
	struct kt_histogram *histogram; /* if the aggregation has buckets */
};

/* Zero it, and set @trace, for the names of addresses and calls. */
struct kt_hist_totals {
	struct kt_trace *trace;
	const struct kt_hist_spec *spec;
	struct kt_map rows; /* kt_hist_key[] to kt_hist_total, in the order of first sight */
	u64 count;	    /* of all readings */
	struct kt_arena arena;
};

/* Replaces the rows by what is new in @hist. */
int kt_hist_totals_read(struct kt_hist_totals *totals, struct kt_hist *hist, bool last,
			struct kt_err *err);
void kt_hist_totals_fini(struct kt_hist_totals *totals);

/* Stores the cells of @total's keys from @first on, and returns how many. */
size_t kt_hist_key_cells(const struct kt_hist_totals *totals, const struct kt_hist_total *total,
			 size_t first, struct kt_doc *doc, struct kt_cell *cells);
/* Adds a row of @cells, with @total's distribution and stack under it. */
void kt_hist_add_row(const struct kt_hist_totals *totals, const struct kt_hist_total *total,
		     struct kt_table *table, const struct kt_cell *cells, size_t count);

/* Fails with a kt_mistake() if the table of @spec would have no column @view->sort. */
int kt_hist_view_check(const struct kt_hist_view *view, const struct kt_hist_spec *spec,
		       struct kt_err *err);

/*
 * Reads the set, whose aggregations have the same keys and values, and adds the table "rows" of
 * what is new to @doc. With several, a column "event" has their labels.
 */
int kt_hist_tabulate(struct kt_hist_set *set, bool last, const struct kt_hist_view *view,
		     struct kt_trace *trace, struct kt_doc *doc, struct kt_err *err);

#endif
