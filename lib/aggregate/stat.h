/*
 * Counts events as perf stat does. Each gets an aggregation, but many system calls share one of
 * raw_syscalls. The software and hardware counters are perf's own.
 */
#ifndef KT_AGGREGATE_STAT_H
#define KT_AGGREGATE_STAT_H

#include "aggregate/hist.h"
#include "capture/perf/counters.h"

/* A hybrid CPU's parts are read one after another, so their times never quite add up. */
#define KT_STAT_SLACK 0.001
#define KT_STAT_SCALED "The hardware counters took turns, so their values are scaled estimates."
#define KT_STAT_USER_ONLY \
	"Without root, kernel.perf_event_paranoid has the counters leave out what happens in the kernel."

/* A figure that is worked out from two counters: @factor times @part over @whole. */
struct kt_stat_ratio {
	const char *key, *title;
	const char *part, *whole;
	int factor; /* 100 for a percentage */
	bool usual; /* its counters are opened when no event is named */
};

extern const struct kt_stat_ratio kt_stat_ratios[]; /* ends with a NULL key */

struct kt_stat_line {
	const char *name;
	const char *filter; /* as the user wrote it, or NULL */
	bool is_event;	    /* and not a software or hardware counter */
	bool named;	    /* by itself, and not by a pattern or by default */
	bool missing;	    /* this machine cannot count it */
	u64 count;	    /* between the last two readings */
	double missed; /* the part of that time in which others had the hardware; 1 if it is unknown
			*/
	struct kt_perf_counter counter; /* if it is no event */

	/* Private. */
	struct kt_hist_source source;
	struct kt_hist *hist;
	bool shared; /* its aggregation is by system call number */
	s64 number;
	u64 before;
};

/* Zero it, and set the first three. The caller opens and frees @hists. */
struct kt_stat {
	struct kt_plan *plan;
	struct kt_hist_set *hists;
	bool no_offload;
	KT_VEC(struct kt_stat_line) lines;
	bool changes_identity;	    /* the command does, at its exec */
	struct kt_plan_event *exec; /* while the command has yet to get that far */
};

/* @spec is as for plan/probe/spec.h, or a counter's name. @filter is a user's expression, or NULL.
 */
int kt_stat_add(struct kt_stat *stat, const char *spec, const char *filter, struct kt_err *err);
/* After the last kt_stat_add(). It adds the software and hardware counters. */
int kt_stat_plan(struct kt_stat *stat, struct kt_err *err);
int kt_stat_open(struct kt_stat *stat, struct kt_capture *capture, struct kt_err *err);
int kt_stat_feed(struct kt_stat *stat, const struct kt_record *rec, struct kt_err *err);
int kt_stat_read(struct kt_stat *stat, bool last, struct kt_err *err);
void kt_stat_fini(struct kt_stat *stat);

#endif
