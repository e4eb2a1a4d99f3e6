/* Plans aggregations from what a user typed. Mistakes in it are kt_mistake()s. */
#ifndef KT_AGGREGATE_QUERY_H
#define KT_AGGREGATE_QUERY_H

#include "aggregate/hist.h"

struct kt_hist_query {
	/* Lists of names for kt_hist_field(). A key may end in .hex, .sym or .syscall. */
	kt_strings keys, sums;
	const char *dist; /* the field to put into buckets, or NULL */
	const char *sql;  /* see kt_hist_query_join() */
	u32 size;
	bool no_offload;
	bool as_shown; /* report's meanings: KT_KEY_SHOWN where a key has no ending, and pid a
			  thread */
	u64 max_rows;
};

/* @spec is as for plan/probe/spec.h, and @filter is a user's expression or NULL. */
struct kt_hist_choice {
	const char *spec, *filter;
};

/*
 * Each adds an aggregation to @set for each event. For a recording @plan is NULL, and one
 * aggregation has the events' labels as its first key; or with no spec, takes all as one.
 */
int kt_hist_query_events(struct kt_plan *plan, const struct kt_hist_query *query,
			 struct kt_hist_choice choice, struct kt_hist_set *set, struct kt_err *err);
/* Times calls. Fields may be those of the entry or of the return. */
int kt_hist_query_calls(struct kt_plan *plan, const struct kt_hist_query *query,
			struct kt_hist_choice choice, struct kt_hist_set *set, struct kt_err *err);
/* Times from one event to another. Each spec may end in ":FIELD[,FIELD...]"; the default is tid. */
int kt_hist_query_pair(struct kt_plan *plan, const struct kt_hist_query *query,
		       struct kt_hist_choice begin, struct kt_hist_choice end,
		       struct kt_hist_set *set, struct kt_err *err);

/* Of the event that query->sql makes from two others. */
int kt_hist_query_join(struct kt_plan *plan, const struct kt_hist_query *query,
		       struct kt_hist_set *set, struct kt_err *err);

#endif
