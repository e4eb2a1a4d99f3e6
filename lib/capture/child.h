/*
 * The traced command. It waits stopped, not in a system call, so that the first thing that the
 * trace shows of it is its execve.
 */
#ifndef KT_CAPTURE_CHILD_H
#define KT_CAPTURE_CHILD_H

#include <sys/resource.h>

#include "plan/plan.h"

struct kt_child {
	int pid; /* 0 if there is none */
	const char *name;
	struct kt_child_page *shared;
	bool released, reaped;
	bool can_hold, held; /* see kt_child_hold() */
	int hold_fd;
	int status; /* as a shell gives it */
};

/*
 * Forks it, and returns once it has stopped. It first calls @announce, if not NULL, and takes
 * @files as its limit on descriptors.
 */
int kt_child_start(struct kt_child *child, const struct kt_target *target,
		   const struct rlimit *files, void (*announce)(void *ctx), void *ctx,
		   struct kt_err *err);
/* Whether the exec is known to change its user, group or capabilities, and root can follow it. */
bool kt_command_changes_identity(const struct kt_target *target);
/*
 * Before the release, has such a command stop again before its first instruction, unless it has
 * been resumed by then. One thread at a time may call these, and they do nothing to other commands.
 */
void kt_child_hold(struct kt_child *child);
void kt_child_resume(struct kt_child *child);
void kt_child_release(struct kt_child *child);
/* For any thread: it does not reap. */
bool kt_child_has_ended(const struct kt_child *child);
/* Reaps it, after ending it and its descendants if need be. Fails if the exec did. */
int kt_child_finish(struct kt_child *child, struct kt_err *err);

#endif
