/* What top reads from the cgroups' own files. */
#ifndef KT_TOP_CGROUPS_H
#define KT_TOP_CGROUPS_H

#include "base/buf.h"
#include "base/map.h"

/* A zeroed one is ready. */
struct kt_throttling {
	struct kt_map groups; /* by path */
	struct kt_buf text;
	u32 round;
};

/* Begins the next interval. */
void kt_throttling_advance(struct kt_throttling *throttling);
/* The nanoseconds of this interval in which @group, or one above it, was throttled. */
u64 kt_throttling_of(struct kt_throttling *throttling, const char *group);
void kt_throttling_fini(struct kt_throttling *throttling);

#endif
