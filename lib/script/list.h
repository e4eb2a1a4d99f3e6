/* What a probe point matches, as `stap -L` shows it. */
#ifndef KT_SCRIPT_LIST_H
#define KT_SCRIPT_LIST_H

#include "plan/plan.h"

/* @variables is "name:string $file:struct file * $count:size_t". Returns 0 or -ENOMEM. */
typedef int kt_script_lister(void *ctx, const char *point, const char *variables);

/* Calls @fn for each match of @point, which may name aliases. No match is a mistake. */
int kt_script_list(struct kt_plan *plan, const char *point, kt_script_lister *fn, void *ctx,
		   struct kt_err *err);

#endif
