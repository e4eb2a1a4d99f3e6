/*
 * Without CAP_IPC_LOCK, perf's rings count against kernel.perf_event_mlock_kb and then against
 * RLIMIT_MEMLOCK. The first is shared with the user's other processes, so only trying tells.
 */
#ifndef KT_PERF_FIT_H
#define KT_PERF_FIT_H

#include "capture/perf/perf.h"

/* As kt_perf_open(), halving all the rings, with a warning, until the kernel maps them. */
int kt_perf_open_fitting(struct kt_perf *perf, struct kt_plan *plan, struct kt_follow *follow,
			 struct kt_drain *drain, struct kt_err *err);

#endif
