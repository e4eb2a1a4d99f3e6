/* The one way to perf_event_open(2), and to what its failures mean. */
#ifndef KT_PERF_OPEN_H
#define KT_PERF_OPEN_H

#include <linux/perf_event.h>

#include "plan/pmu.h"

/* Sets what @attr counts. */
void kt_perf_select(struct perf_event_attr *attr, const struct kt_counter *part);

/* A descriptor, or -errno: -EOPNOTSUPP whichever way the kernel says that it has no such event. */
int kt_perf_event_open(struct perf_event_attr *attr, int pid, int cpu);
/* The same, for the tasks of a cgroup and its subgroups; or with NULL, for all. */
int kt_perf_event_open_in(struct perf_event_attr *attr, const char *cgroup, int cpu);
/*
 * Whether that can work. The perf_event controller may be in cgroup v1; and in v2 it comes on only
 * once some other controller has been enabled, as systemd and container runtimes do.
 */
bool kt_perf_knows_cgroup(const char *cgroup);
/* Whether this process may open events on the whole machine, the kernel's share included. */
bool kt_perf_is_open_to_us(void);
/*
 * Tasks with the same inherited events trade them at a switch, to save work. But a uprobe stays
 * with the task that an event was made for, so when one task exits with another's events, the other
 * silently loses its probes. An inherited event that samples its count forbids the trade: the first
 * makes @attr such a one, and the second says whether the kernel takes that.
 */
void kt_perf_anchor(struct perf_event_attr *attr);
bool kt_perf_can_anchor(void);
/* What to do about a failure of that, or of setting up its descriptor. */
const char *kt_perf_advice(int rc);
/* Fills @err with both, and returns @rc. */
int kt_perf_fail(struct kt_err *err, int rc, const char *label);

/*
 * Makes @attr a hardware breakpoint on the kernel's instruction at @addr, whose samples have the
 * register for functions' results as their `arg`. False if this architecture has no such thing.
 */
bool kt_perf_break_at(struct perf_event_attr *attr, u64 addr);

#endif
