/* perf counters over a capture's target. A command's begin inside its exec, as perf stat's do. */
#ifndef KT_COUNTER_H
#define KT_COUNTER_H

#include "kernel/capture.h"

struct kt_counter_kind {
	const char *name; /* perf's */
	u32 type;
	u64 config;
	bool is_time; /* it counts nanoseconds */
};

/* The software and hardware counters, up to a zeroed row. */
extern const struct kt_counter_kind kt_counter_kinds[];

struct kt_counter {
	struct kt_counter_kind kind;
	const char *filter; /* of a tracepoint */
	KT_VEC(int) fds;
	bool user_only; /* the kernel's share is left out, for want of privilege */
	bool scaled;	/* the hardware was shared, so that the value is an estimate */
};

/* Between opening the capture and starting it. Gives -EOPNOTSUPP if the machine has no such thing.
 */
int kt_counter_open(struct kt_counter *counter, const struct kt_plan *plan,
		    const struct kt_capture *capture, struct kt_err *err);
/* The total so far. */
int kt_counter_read(struct kt_counter *counter, u64 *value, struct kt_err *err);
void kt_counter_close(struct kt_counter *counter);

#endif
