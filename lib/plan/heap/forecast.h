/*
 * A probe has to be in a file before the target runs it, and nothing short of ptrace holds a
 * process at an exec or a dlopen. So the files are foreseen, from the words that may name them.
 * A wrong guess costs the target nothing, and report/heap/unprobed.h tells of what was missed.
 */
#ifndef KT_PLAN_HEAP_FORECAST_H
#define KT_PLAN_HEAP_FORECAST_H

#include "plan/site/resolver.h"

typedef KT_VEC(struct kt_binary *) kt_binaries;

/*
 * Appends the programs and libraries that the target has mapped or may come to, leaving out the C
 * library of a command. Returns 0 or -ENOMEM.
 */
int kt_forecast_files(struct kt_plan *plan, kt_binaries *files);

#endif
