/* Watchpoints: events of the system "watch", which the CPU raises through perf. */
#ifndef KT_PLAN_WATCH_H
#define KT_PLAN_WATCH_H

#include "plan/plan.h"

#define KT_WATCH_SYSTEM "watch"

struct kt_watch {
	struct kt_plan_event event;
	u64 addr;
	u32 len;
	bool reads; /* as well as writes */
	/* For a program's variable: the address means that only where the file is @bias further on.
	 */
	struct kt_binary *binary;
	u64 bias;
	bool needs_fixed_layout;	/* the command has to run without random addresses */
	bool misplaced;			/* some process had the file elsewhere */
	const struct kt_kallsyms *syms; /* NULL if they were not needed */
};

/* The record of a hit. */
struct kt_watch_record {
	u16 type;
	u8 flags, preempt;
	s32 tid;
	u64 addr, ip;
	char function[64];
};

struct kt_watch_request {
	/* As kt_sites_user() takes it, or "kernel". NULL tries the target's program first. */
	const char *file;
	const char *variable; /* NAME, NAME+OFFSET, NAME.MEMBER, NAME[INDEX] or 0xADDRESS */
	u64 len;	      /* 0 for the variable's */
	bool reads;
};

/* Adds the event, unless the plan has the same. Nothing is streamed yet. */
int kt_plan_watch(struct kt_plan *plan, struct kt_watch_request request,
		  struct kt_plan_event **event, struct kt_err *err);
/* The same for what follows "watch:" in a spec. */
int kt_plan_watch_spec(struct kt_plan *plan, const char *text, struct kt_plan_event **event,
		       struct kt_err *err);

/* NULL for any other event, and for NULL. */
static inline struct kt_watch *kt_watch_of(const struct kt_plan_event *event)
{
	return event && event->own_task && kt_streq(event->system, KT_WATCH_SYSTEM) ?
		       container_of((struct kt_plan_event *)event, struct kt_watch, event) :
		       NULL;
}

#endif
