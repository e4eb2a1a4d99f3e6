/* What the views that time pairs of events share. */
#ifndef KT_VIEWS_LATENCY_H
#define KT_VIEWS_LATENCY_H

#include "report/views/analysis.h"
#include "trace/decode/roles.h"

#define KT_LATENCY_COLUMNS                                                          \
	{ "total_ns", "TOTAL", KT_COL_TIME }, { "mean_ns", "MEAN", KT_COL_TIME },   \
		{ "p50_ns", "P50", KT_COL_TIME }, { "p99_ns", "P99", KT_COL_TIME }, \
	{                                                                           \
		"max_ns", "MAX", KT_COL_TIME                                        \
	}

static inline struct kt_cell kt_cell_percentile(const struct kt_sketch *sketch, double percent)
{
	return sketch->count ? kt_cell_u64(kt_sketch_percentile(sketch, percent)) : kt_cell_none();
}

#define KT_LATENCY_CELLS(sketch)                                                        \
	kt_cell_u64((sketch)->sum),                                                     \
		(sketch)->count ? kt_cell_u64(kt_sketch_mean(sketch)) : kt_cell_none(), \
		kt_cell_percentile(sketch, 50), kt_cell_percentile(sketch, 99),         \
		kt_cell_percentile(sketch, 100)

/* Fails unless the view's events were @seen, on a clock that tells the time. */
static inline int kt_view_check(const struct kt_source *source, bool seen, const char *record,
				struct kt_err *err)
{
	if (!seen)
		return kt_fail(err, -ENODATA,
			       "the trace has no events for this view; record them with "
			       "'ktrace record %s'",
			       record);
	if (source->trace->counts_ticks)
		return kt_fail(err, -ENODATA,
			       "the trace's clock counts ticks, not time; "
			       "record it with a clock such as mono or local");
	return 0;
}

#endif
