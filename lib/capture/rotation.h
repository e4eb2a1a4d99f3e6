/* Keeps a history: names each file of a recording that rotates, and removes the old ones. */
#ifndef KT_CAPTURE_ROTATION_H
#define KT_CAPTURE_ROTATION_H

#include "plan/plan.h"
#include "trace/trace.h"

/* Makes the plan's folder, and takes it for this run. Returns the descriptor that holds it. */
int kt_rotation_open(const struct kt_plan *plan, struct kt_trace *trace, struct kt_err *err);
/* Whether a file that has got this old and this large should end. */
bool kt_rotation_is_due(const struct kt_plan *plan, u64 age_ns, u64 size);
/*
 * Makes room for the next file, and has @trace tell of that one, which begins at @ts; 0 for the
 * first. Sets *@path, which is to be freed.
 */
int kt_rotation_next(const struct kt_plan *plan, int folder, struct kt_trace *trace, u64 ts,
		     char **path, struct kt_err *err);

#endif
