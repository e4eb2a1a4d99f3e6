/* The names that a JIT compiler lists in /tmp/perf-PID.map, a line each: "START SIZE NAME". */
#ifndef KT_JIT_H
#define KT_JIT_H

#include "base/base.h"

struct kt_jit_symbol {
	u64 addr, size;
	const char *name;
};

/* The file has to belong to @uid, which may be -1, to root or to this user. */
struct kt_jit *kt_jit_new(int pid, int uid);
void kt_jit_free(struct kt_jit *jit);

/* Reads what has been added to the file; returns whether there was anything. */
bool kt_jit_refresh(struct kt_jit *jit);
/* The latest entry that holds @addr, or NULL. */
const struct kt_jit_symbol *kt_jit_find(const struct kt_jit *jit, u64 addr);

#endif
