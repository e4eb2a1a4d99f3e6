/* Rings that read the per-CPU buffers of a tracefs instance, a page at a time. */
#ifndef KT_READ_FTRACE_H
#define KT_READ_FTRACE_H

#include "capture/read/drain.h"
#include "plan/plan.h"

/* An ftrace ring's chunk is a run of these, each followed by @len bytes of page, padded to 8. */
struct kt_ring_entry {
	u64 lost; /* before the page, which may be empty */
	u64 len;
};

typedef KT_VEC(int) kt_cpus;

/* @which is "present" or "online". */
int kt_list_cpus(const char *which, kt_cpus *cpus, struct kt_err *err);

/* Adds a ring for each CPU of the instance at @dir, which must outlive them. */
int kt_ring_open(struct kt_drain *drain, const struct kt_plan *plan, const char *dir,
		 const kt_cpus *cpus, bool mono, struct kt_err *err);
/* The instance that an ftrace ring reads. */
const char *kt_ring_dir(const struct kt_ring *ring);
/* How many records the kernel has had for it, those that were lost included. */
u64 kt_ring_written(const struct kt_ring *ring);

#endif
