/* Capturing what the arguments of system calls point to. See kt_syscall_request.memory. */
#ifndef KT_PLAN_MEMORY_H
#define KT_PLAN_MEMORY_H

#include "plan/syscalls.h"

/* A probe's record must fit in a page. */
#define KT_MAX_DATA_BYTES 2048

bool kt_plan_can_read_memory(struct kt_plan *plan);
/* Where the kernel cannot, this warns and plans nothing. Call it once for a plan. */
int kt_plan_syscall_memory(struct kt_plan *plan, const struct kt_syscall_request *request,
			   struct kt_err *err);
/* Once the capture is open: warns if the kernel refused those probes. */
void kt_plan_warn_of_memory(const struct kt_plan *plan);

#endif
