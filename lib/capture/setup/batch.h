/*
 * Arming a kprobe makes the kernel go through all its functions, and disarming and deleting one
 * each wait for RCU. So when a wildcard asks only that many entries be streamed, the function
 * tracer stands in for the kprobes, in one step, and its records are reshaped into theirs.
 */
#ifndef KT_SETUP_BATCH_H
#define KT_SETUP_BATCH_H

#include "plan/plan.h"
#include "trace/record.h"

struct kt_batch {
	struct kt_map events;	   /* the address of a kt_event, by that of its function */
	const struct kt_field *ip; /* of ftrace:function; NULL if there is no batch */
	int function_id;
	u64 record[2];
};

/* Marks the events that qualify, and sets the plan's tracer. Leaves @batch zeroed if too few do. */
int kt_batch_plan(struct kt_batch *batch, struct kt_plan *plan, struct kt_err *err);
void kt_batch_fini(struct kt_batch *batch);

/* Points @rec at the kprobe's form of a function record. False for a function that is not wanted.
 */
bool kt_batch_reshape(struct kt_batch *batch, struct kt_record *rec);

#endif
