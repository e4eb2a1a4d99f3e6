/* Finds what users name as a target: processes by name or descent, and cgroups. */
#ifndef KT_TARGET_H
#define KT_TARGET_H

#include "plan/plan.h"

/* processes.c */

/* Attaches to a list of process ids or names, with commas between them. */
int kt_target_attach(struct kt_target *target, const char *list, struct kt_err *err);
/*
 * Appends the processes that the target has now: those in its pids, and with `children` their
 * descendants; or those of its cgroup. Returns 0 or -errno.
 */
int kt_target_list(const struct kt_target *target, kt_tids *pids);
/* Has the target's pids say the same. */
int kt_target_refresh(struct kt_target *target);
/* Warns if the attached processes have children that the run leaves out. */
void kt_target_warn_of_children(const struct kt_plan *plan);

/* groups.c */

enum kt_group_kind {
	KT_GROUP_PATH,
	KT_GROUP_UNIT,
	KT_GROUP_CONTAINER,
};

/* Makes the target the cgroup that @name stands for. */
int kt_target_group(struct kt_plan *plan, enum kt_group_kind kind, const char *name,
		    struct kt_err *err);
/* Appends the processes of a cgroup and its subgroups; 0 for each outside this pid namespace. */
int kt_group_members(const char *path, kt_tids *pids);

#endif
