/* perf counters over a capture's target. A command's begin inside its exec, as perf stat's do. */
#ifndef KT_PERF_METER_H
#define KT_PERF_METER_H

#include "capture/capture.h"
#include "plan/sampling.h"

struct kt_meter {
	struct kt_counter kind;
	const char *filter; /* of a tracepoint */
	KT_VEC(int) fds;
	bool user_only; /* the kernel's share is left out, for want of privilege */
	bool scaled;	/* the hardware was shared, so that the value is an estimate */
};

/* Between opening the capture and starting it. Gives -EOPNOTSUPP if the machine has no such thing.
 */
int kt_meter_open(struct kt_meter *meter, const struct kt_plan *plan,
		  const struct kt_capture *capture, struct kt_err *err);
/* The total so far. */
int kt_meter_read(struct kt_meter *meter, u64 *value, struct kt_err *err);
void kt_meter_close(struct kt_meter *meter);

#endif
