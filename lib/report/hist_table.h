/* Turns the readings of aggregations into a table. */
#ifndef KT_HIST_TABLE_H
#define KT_HIST_TABLE_H

#include "aggregate/hist.h"
#include "report/doc/table.h"

enum kt_key_style {
	KT_KEY_PLAIN,
	KT_KEY_HEX,
	KT_KEY_SYMBOL, /* a kernel address */
	KT_KEY_SYSCALL,
};

struct kt_hist_view {
	enum kt_key_style styles[KT_HIST_KEYS];
	const char *sort; /* a column's key; NULL for the first sum, or else the count */
	u64 top;	  /* 0 for all rows */
};

/* Cuts ".hex", ".sym" or ".syscall" off @key, in place. Without one, the name decides. */
int kt_key_style_parse(char *key, enum kt_key_style *style, struct kt_err *err);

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
