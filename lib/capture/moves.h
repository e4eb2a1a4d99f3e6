/* Reads from the kernel's events which tasks change their cgroup, and to which. */
#ifndef KT_CAPTURE_MOVES_H
#define KT_CAPTURE_MOVES_H

#include <limits.h>

#include "base/buf.h"
#include "capture/perf/tap.h"
#include "plan/plan.h"

struct kt_moves {
	bool in_namespace;    /* events have the host's paths, and /proc those of the namespace */
	char *namespace_root; /* as the host calls it, once that is known */
	struct kt_map first_tasks; /* by parent's tid: the group that its fork is populating */
	KT_VEC(struct kt_tap) exits;
	struct kt_map last_groups; /* by tid: the id of the group in which it ended */
	char path[PATH_MAX];
};

void kt_moves_init(struct kt_moves *moves);
void kt_moves_fini(struct kt_moves *moves);

/* The paths that these return last until the next call. */

/* Where a cgroup_attach_task record moves its task; NULL if that is in a v1 hierarchy. */
const char *kt_moves_destination(struct kt_moves *moves, const struct kt_record *rec);
/* Whether threads can be moved to the group one by one. */
bool kt_moves_is_threaded(const char *path);

/*
 * No event says where CLONE_INTO_CGROUP puts a child. But if the group was empty, the parent raises
 * cgroup_notify_populated just before task_newtask. Give every such record to the first of these.
 */
void kt_moves_note_populated(struct kt_moves *moves, const struct kt_record *rec);
/* Takes what was noted for the task of @rec; NULL if nothing was. */
const char *kt_moves_take_populated(struct kt_moves *moves, const struct kt_record *rec);

/*
 * Otherwise /proc tells, unless the child is gone by then. For that case, perf can say in which
 * group each task ends. Where it cannot, these do nothing.
 */
void kt_moves_watch_exits(struct kt_moves *moves, struct kt_tracefs *fs);
/* NULL if that is not known. */
const char *kt_moves_last_group(struct kt_moves *moves, int tid, struct kt_buf *text);
/* For every exit in the stream. */
void kt_moves_forget(struct kt_moves *moves, int tid);

#endif
