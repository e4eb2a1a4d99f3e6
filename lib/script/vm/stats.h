/* Aggregates: what <<< keeps, and histograms as SystemTap draws them. */
#ifndef KT_VM_STATS_H
#define KT_VM_STATS_H

#include "script/vm/vm.h"

#define KT_HISTOGRAMS (1U << KT_X_HIST_LOG | 1U << KT_X_HIST_LINEAR)

struct kt_stats {
	u64 count;
	s64 sum, min, max;
	s64 origin;		    /* the first sample */
	double deviations, squares; /* from the origin, for @variance */
	u64 buckets[];		    /* kt_stats_buckets() of them */
};

/* A linear histogram has a row below its range, and one above. 0 without a histogram. */
u32 kt_stats_buckets(const struct kt_var *var);
void kt_stats_merge(struct kt_stats *stats, const struct kt_var *var,
		    const struct kt_samples *samples);
/* Not for histograms. 0 where there are no samples. */
s64 kt_stats_extract(const struct kt_stats *stats, enum kt_extractor extractor);
/* The least and the greatest value of a row. */
void kt_stats_range(const struct kt_var *var, u32 bucket, s64 *low, s64 *high);
void kt_stats_draw(const struct kt_stats *stats, const struct kt_var *var, struct kt_buf *out);

#endif
