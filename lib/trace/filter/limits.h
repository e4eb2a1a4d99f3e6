/* Inside the filter: the limits on CPU, task and time that apply to every event. */
#ifndef KT_FILTER_LIMITS_H
#define KT_FILTER_LIMITS_H

#include "trace/trace.h"

struct kt_id_range {
	int first, last;
};

typedef KT_VEC(struct kt_id_range) kt_id_ranges;

struct kt_time_limit {
	bool set, relative;
	u64 ns, ticks;
	u64 slack; /* the digits left out stand for anything that rounds to the rest */
};

/* Zeroed limits let everything pass. */
struct kt_filter_limits {
	kt_id_ranges cpus, pids;
	kt_strings comms;
	struct kt_time_limit from, to;
	bool started;
	u64 first_ts;
	bool in_ticks;
	struct kt_arena arena;
};

void kt_limits_fini(struct kt_filter_limits *limits);
/* @what is "CPU" or "process id". */
int kt_id_ranges_parse(kt_id_ranges *ranges, const char *list, const char *what,
		       struct kt_err *err);
bool kt_id_ranges_hold(const kt_id_ranges *ranges, int id);
int kt_limits_add_comms(struct kt_filter_limits *limits, const char *list, struct kt_err *err);
int kt_time_limit_parse(struct kt_time_limit *limit, const char *text, struct kt_err *err);

/* The first and last timestamps that pass. */
u64 kt_limits_from(const struct kt_filter_limits *limits);
u64 kt_limits_to(const struct kt_filter_limits *limits);
/* Times are counted from the first record that this sees. */
bool kt_limits_pass_time(struct kt_filter_limits *limits, const struct kt_record *rec);
bool kt_limits_pass_task(const struct kt_filter_limits *limits, const struct kt_record *rec);
/* Fails if the time limits could not have selected anything. */
int kt_limits_check(const struct kt_filter_limits *limits, struct kt_err *err);

#endif
