/*
 * What tells throttled time from other waits for a CPU: kprobe:cfs_throttle and cfs_unthrottle.
 * Each has cgroup_id and target_cpu, and comes for the group at its limit and for each below it.
 */
#ifndef KT_PLAN_THROTTLE_H
#define KT_PLAN_THROTTLE_H

#include "plan/plan.h"

/* Adds them to a plan that streams sched_switch, if the machine uses the cpu controller. */
int kt_plan_throttling(struct kt_plan *plan, struct kt_err *err);

#endif
