/* perf counters over a capture's target, or over the machine. */
#ifndef KT_PERF_COUNTERS_H
#define KT_PERF_COUNTERS_H

#include "capture/perf/follow.h"
#include "plan/sampling.h"

/* As the kernel gives it. It was meant to count for @enabled nanoseconds, and did for @running. */
struct kt_count {
	u64 value, enabled, running;
};

struct kt_counter_file {
	int fd, cpu;
	bool same_task;	       /* as the file before it, on another kind of core */
	struct kt_count total; /* at the last reading */
	struct kt_count fresh; /* between that and the one before */
};

/*
 * The sum of the files' fresh counts, each scaled to all of its time. The value is an estimate if
 * running is less than enabled, and unknown if running is then 0.
 */
struct kt_count kt_count_estimate(const struct kt_counter_file *files, size_t count);

struct kt_perf_counter {
	struct kt_counter kind;
	const char *filter; /* of a tracepoint */
	bool anywhere;	    /* it ignores the target */
	bool from_exec;	    /* a command's begins inside its exec, as perf stat's does */
	bool paused;	    /* until kt_perf_counter_switch() */
	bool anchored;	    /* a uprobe's must be: see kt_perf_anchor() */
	KT_VEC(struct kt_counter_file) files;
	struct kt_follow *follow; /* while it is open; its lock guards @files */
	struct kt_follower follower;
	bool user_only; /* the kernel's share is left out, for want of privilege */
};

/* Between opening the capture and starting it. -EOPNOTSUPP if the machine has no such thing. */
int kt_perf_counter_open(struct kt_perf_counter *counter, struct kt_follow *follow,
			 struct kt_err *err);
/* These are for any thread, and take a counter that is not open too. */
void kt_perf_counter_switch(struct kt_perf_counter *counter, bool on);
/* Since it was opened; what is new to the next reading stays so. */
u64 kt_perf_counter_total(struct kt_perf_counter *counter);
/* Whether a BPF program is on its tracepoint, and so decides which hits perf sees. */
bool kt_perf_counter_has_bpf(struct kt_perf_counter *counter);
/* What is new since the last reading: see kt_count_estimate(). */
int kt_perf_counter_read(struct kt_perf_counter *counter, struct kt_count *count,
			 struct kt_err *err);
void kt_perf_counter_close(struct kt_perf_counter *counter);

#endif
