/* The part of a recording that --from and --to choose. */
#ifndef KT_HISTORY_PERIOD_H
#define KT_HISTORY_PERIOD_H

#include "base/units.h"
#include "trace/source.h"

/* Zero it, and set the first three, which are optional. */
struct kt_period {
	const char *from, *to; /* as the user wrote them */
	u64 earlier_ns;	       /* how far to move those that are times of the clock */

	bool placed;
	u64 from_wall, to_wall;	       /* of those, since 1970; else 0 */
	struct kt_text from_ts, to_ts; /* see kt_period_in_trace() */
};

/*
 * Finds the day of a time such as 14:02, given when the newest recording begins. Only the first
 * call counts.
 */
int kt_period_place(struct kt_period *period, u64 newest, struct kt_err *err);
/* Gives both ends as kt_filter_set_from() takes them, or as NULL. */
int kt_period_in_trace(struct kt_period *period, struct kt_trace *trace, const char **from,
		       const char **to, struct kt_err *err);
/* "2026-12-31 14:02:00", in local time. */
struct kt_text kt_wall_text(u64 wall);

/*
 * A source that begins and ends with the period, as if no more had been recorded. Closing it closes
 * @inner, which on failure is left open.
 */
int kt_source_in_period(struct kt_source *inner, struct kt_period *period,
			struct kt_source **source, struct kt_err *err);

#endif
