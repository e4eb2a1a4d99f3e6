/* Runs handlers that only filter and aggregate in the kernel. compiler.h has the order. */
#ifndef KT_OFFLOAD_H
#define KT_OFFLOAD_H

#include "script/provider.h"

/* These return 0 or -errno with cc->err filled. None is called in a replay or with no_offload. */

/* Sets `offloaded` and `why` in the handlers that trace, and adds triggers to cc->plan. */
int kt_offload_plan(struct kt_compiler *cc);
int kt_offload_open(struct kt_compiler *cc, struct kt_vm *vm, struct kt_capture *capture);
/* Adds to the VM's globals what the kernel has counted since the last call. */
int kt_offload_sync(struct kt_compiler *cc);
/* Warns of full tables. */
void kt_offload_report(struct kt_compiler *cc);

#endif
