/* A plan's watchpoints, as perf's breakpoints. */
#ifndef KT_PERF_WATCH_H
#define KT_PERF_WATCH_H

#include <linux/perf_event.h>

#include "plan/watch.h"
#include "trace/process/procs.h"

void kt_watch_attr(const struct kt_watch *watch, struct perf_event_attr *attr);
/* Fills @out with the record of a hit. False if the address is something else in @task. */
bool kt_watch_hit(const struct kt_watch *watch, const struct kt_task *task, int tid, u64 ip,
		  struct kt_buf *out);
/* Notes a doubt if @mapping puts a watched file where its watchpoint is not. */
void kt_watch_check_mapping(const struct kt_plan *plan, const struct kt_mapping *mapping);
/* With @on, what this thread starts has the addresses that the plan expects. Then call it without.
 */
int kt_watch_fix_layout(const struct kt_plan *plan, bool on, struct kt_err *err);

#endif
