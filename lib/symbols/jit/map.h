/*
 * The names that a JIT compiler lists in /tmp/perf-PID.map, a line each: "START SIZE NAME". The
 * lines have no times, so they are dated by when the file was seen to grow. Times are kt_now_ns().
 */
#ifndef KT_JIT_MAP_H
#define KT_JIT_MAP_H

#include "base/base.h"

#define KT_JIT_LATEST UINT64_MAX

struct kt_jit_symbol {
	u64 addr, size;
	const char *name;
	u64 since; /* 0 for what the first reading found */
};

/*
 * The file has to belong to @uid, which may be -1, to root or to this user. With @asks, a JVM is
 * made to write it; what goes wrong with that is told to @log.
 */
struct kt_jit *kt_jit_new(int pid, int uid, bool asks, const struct kt_log *log);
void kt_jit_free(struct kt_jit *jit);

/* Reads what has been added to the file; returns whether there was anything. */
bool kt_jit_refresh(struct kt_jit *jit);
/* Of what has been read: the entry that held @addr at @when, else the first that did, or NULL. */
const struct kt_jit_symbol *kt_jit_find(const struct kt_jit *jit, u64 addr, u64 when);
/* The same, after reading as far as @when. It may wait for a JVM. */
const struct kt_jit_symbol *kt_jit_at(struct kt_jit *jit, u64 addr, u64 when);

#endif
