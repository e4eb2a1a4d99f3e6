/* For a recording that begins in the middle of a run. */
#ifndef KT_PROCESS_CENSUS_H
#define KT_PROCESS_CENSUS_H

#include "trace/trace.h"

typedef int kt_census_fn(void *ctx, const struct kt_record *rec);

/* Gives @fn a record of time @ts for each living task and mapping. 0, -ENOMEM or what @fn gave. */
int kt_procs_census(struct kt_trace *trace, u64 ts, kt_census_fn *fn, void *ctx);

#endif
