/*
 * The ring that survives a reboot. It is an instance that the kernel's command line makes, so a
 * plan about it has that instance's name, and nothing ever removes it.
 */
#ifndef KT_CAPTURE_BOOT_H
#define KT_CAPTURE_BOOT_H

#include "plan/plan.h"
#include "trace/trace.h"

#define KT_BOOT_ARGUMENTS "reserve_mem=12M:0x2000000:trace trace_instance=boot_map@trace"

static inline bool kt_plan_uses_boot_ring(const struct kt_plan *plan)
{
	return !kt_starts_with(plan->name, KT_NAME_PREFIX);
}

enum kt_boot_state {
	KT_BOOT_MISSING,
	KT_BOOT_EMPTY,
	KT_BOOT_ARMED,
	KT_BOOT_UNSAVED, /* it holds events of an earlier boot */
};

/* Copies the instance's name, if there is one. */
enum kt_boot_state kt_boot_ring_find(struct kt_tracefs *fs, char *name, size_t size);

/* In place of making an instance. */
int kt_boot_ring_prepare(const struct kt_plan *plan, struct kt_err *err);
/* Stops and empties it. */
int kt_boot_ring_clear(const struct kt_plan *plan, struct kt_err *err);
/* Makes @trace one of the earlier boot, of which this one's tasks and addresses tell nothing. */
int kt_boot_describe(struct kt_trace *trace, const struct kt_plan *plan);

#endif
