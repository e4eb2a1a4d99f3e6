/*
 * The slow spans of a tally against the ordinary ones.
 *
 * Each side's running time is exact. It is shared among functions, faults and softirqs in
 * proportion to all the side's samples, which is right on average even for spans far shorter than
 * the time between two samples.
 */
#ifndef KT_SPAN_VERDICT_H
#define KT_SPAN_VERDICT_H

#include "report/doc/histogram.h"
#include "report/why/span/tally.h"

struct kt_side {
	u64 count, sum, max;
	u64 running, samples;
	struct kt_span_part *parts; /* by cause; their times add up to @sum */
};

/* Something seen in the steps of a cause, and the part of them that it was seen in. */
struct kt_witness {
	const struct kt_step *step; /* the longest such; NULL if there is none */
	double share;
};

#define KT_MAX_BEHIND 3

struct kt_finding {
	u32 cause;
	double excess; /* the mean of a slow span less that of an ordinary one */
	struct kt_witness stack, object, who, behind[KT_MAX_BEHIND];
};

struct kt_verdict {
	const struct kt_spans *tally;
	struct kt_span_limit limit;
	u64 threshold; /* a slow span is longer than this */
	bool rounded;  /* to the edge of a class */
	struct kt_side slow, ordinary;
	size_t nr_kept; /* of the tally's, that are slow */
	struct kt_histogram histogram;
	KT_VEC(struct kt_finding)
	findings; /* each cause that slow spans have; the greatest first */
	/* Where the first is just one function of a slow path: that path's, up to a newline. */
	const char *caller;
	double caller_excess;
};

/* A @limit of none is the tally's own. Notes a doubt if much of the time is unknown. */
int kt_verdict_reach(struct kt_verdict *verdict, const struct kt_spans *tally,
		     struct kt_span_limit limit, const struct kt_log *log, struct kt_err *err);
void kt_verdict_fini(struct kt_verdict *verdict);

/* The one that it was most seen with. */
const char *kt_finding_stack(const struct kt_verdict *verdict, const struct kt_finding *finding);

static inline double kt_side_mean(const struct kt_side *side, u64 total)
{
	return side->count ? (double)total / (double)side->count : 0;
}

#endif
