/* How much memory may be taken without another process paying for it. */
#ifndef KT_MEMORY_H
#define KT_MEMORY_H

#include "base/base.h"

/* Bytes that are free or hold only cached files; UINT64_MAX where there is no limit to be found. */
struct kt_memory {
	u64 machine;
	u64 cgroup; /* the least under any limit of this process's group and its ancestors */
};

/* @proc is where procfs is mounted. */
struct kt_memory kt_memory_left(const char *proc);

#endif
