/* Puts system calls into a plan. trace/decode/syscall/stream.h decodes what comes of it. */
#ifndef KT_PLAN_SYSCALLS_H
#define KT_PLAN_SYSCALLS_H

#include "plan/plan.h"
#include "trace/decode/syscall/stream.h"
#include "trace/filter/tree.h"

/*
 * What the wanted entries or returns of @call pass, on its own event; for a NULL @call, those of
 * all calls, on raw_syscalls. It is asked only where the decoder can do without the other steps.
 */
typedef const struct kt_expr_node *kt_syscall_condition(void *ctx, const struct kt_syscall *call,
							bool is_return);

/* As the events of all returns have it. */
extern const struct kt_field kt_syscall_result_field;

/* Gather all that a run wants in one of these, and plan it once. A zeroed one wants nothing. */
struct kt_syscall_request {
	struct kt_syscall_set entries;
	struct kt_syscall_set returns; /* put a call in entries too for its arguments at return */
	struct kt_syscall_set strings; /* paths, strings and argv; implies entry and return */
	/* What arguments point to: data and structures. Implies entry and return. */
	struct kt_syscall_set memory;
	/* What they are given, captured before the entry, where a page may not be mapped in yet. */
	struct kt_syscall_set early;
	/* As @memory, for rare calls that only read it, at no cost to other calls. Ask for both
	 * steps.
	 */
	struct kt_syscall_set inputs;
	u32 data_bytes;	    /* of each read and write, at most KT_MAX_DATA_BYTES */
	bool signals;	    /* and the ends of tasks, for trace/decode/syscall/signals.h */
	bool callers;	    /* a user stack for each call, on a record of its entry */
	bool stack, ustack; /* on the records of entries and returns */
	bool spare_others;  /* however many calls are wanted, no other pays for a filter */
	kt_syscall_condition *condition; /* optional */
	void *ctx;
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
/* Streams what the decoder needs, beside records of raw_syscalls, to know the 32-bit calls. */
int kt_plan_syscall_abis(struct kt_plan *plan, struct kt_err *err);

/* Probes that only 32-bit calls pass, with fields as in raw_syscalls. */
enum kt_compat_probe {
	KT_COMPAT_ENTRY,  /* id: one for each sys_enter */
	KT_COMPAT_DURING, /* id: before each sys_exit, and after the sys_enter */
	KT_COMPAT_RETURN, /* ret: one for each sys_exit */
};

/* The last two come @with_return. */
bool kt_can_probe_compat(struct kt_plan *plan, bool with_return);
/* The event is optional, and not streamed. */
int kt_plan_compat_event(struct kt_plan *plan, enum kt_compat_probe which,
			 struct kt_plan_event **event, struct kt_err *err);

#endif
