/* perf counters over a capture's target. A command's begin inside its exec, as perf stat's do. */
#ifndef KT_PERF_COUNTERS_H
#define KT_PERF_COUNTERS_H

#include "capture/capture.h"
#include "capture/perf/follow.h"
#include "plan/sampling.h"

struct kt_counter_file {
	int fd, cpu;
};

struct kt_perf_counter {
	struct kt_counter kind;
	const char *filter; /* of a tracepoint */
	KT_VEC(struct kt_counter_file) files;
	struct kt_follow *follow; /* while it is open; its lock guards @files */
	struct kt_follower follower;
	bool user_only; /* the kernel's share is left out, for want of privilege */
	bool scaled;	/* the hardware was shared, so that the value is an estimate */
};

/* Between opening the capture and starting it. -EOPNOTSUPP if the machine has no such thing. */
int kt_perf_counter_open(struct kt_perf_counter *counter, const struct kt_plan *plan,
			 struct kt_capture *capture, struct kt_err *err);
/* The total so far. */
int kt_perf_counter_read(struct kt_perf_counter *counter, u64 *value, struct kt_err *err);
void kt_perf_counter_close(struct kt_perf_counter *counter);

#endif
