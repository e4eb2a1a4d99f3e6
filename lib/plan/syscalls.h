/* Putting system calls into a plan. trace/decode/syscall/stream.h decodes what the capture then
 * yields. */
#ifndef KT_PLAN_SYSCALLS_H
#define KT_PLAN_SYSCALLS_H

#include "plan/plan.h"
#include "trace/decode/syscall/stream.h"

/* Gather all that a run wants in one of these, and plan it once. A zeroed one wants nothing. */
struct kt_syscall_request {
	struct kt_syscall_set entries;
	struct kt_syscall_set returns; /* put a call in entries too for its arguments at return */
	struct kt_syscall_set strings; /* paths, strings and argv; implies entry and return */
	bool stack, ustack;	       /* on the records of entries and returns */
};

/*
 * A few calls get their own events, and many share those of raw_syscalls. Calls that this machine
 * lacks are skipped. More steps than were asked for may come, so test step->call.
 * Where the kernel has no way to give strings, this warns and they are missing.
 */
int kt_plan_syscalls(struct kt_plan *plan, const struct kt_syscall_request *request,
		     struct kt_err *err);

/*
 * The call's own entry or return event, not streamed, for a trigger. Its fields are named as in
 * the running kernel, and hold whole registers. -ENOENT if the kernel lacks it.
 */
int kt_plan_syscall_event(struct kt_plan *plan, const struct kt_syscall *call, bool is_return,
			  struct kt_plan_event **event, struct kt_err *err);
/*
 * An event of each 32-bit call, which raw_syscalls does not tell from the 64-bit call with the same
 * number. It is not streamed, and is NULL where the kernel can give none.
 */
int kt_plan_compat_event(struct kt_plan *plan, const char *name, struct kt_plan_event **event,
			 struct kt_err *err);

#endif
