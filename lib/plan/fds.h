/* Has a run follow descriptors. trace/process/fds/fds.h answers from what comes of it. */
#ifndef KT_PLAN_FDS_H
#define KT_PLAN_FDS_H

#include "plan/syscalls.h"
#include "trace/process/fds/fds.h"

/*
 * Adds the events and probes to @plan, and the calls to @request, which is to be planned after
 * this. Where the kernel cannot tell pipes and sockets apart, it warns.
 */
int kt_plan_fds(struct kt_plan *plan, enum kt_fds_detail detail, struct kt_syscall_request *request,
		struct kt_err *err);

#endif
