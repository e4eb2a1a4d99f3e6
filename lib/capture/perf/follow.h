/*
 * The kernel ends perf events without a word: a task's when it execs a program that changes its
 * user, group or capabilities, and a CPU's when that goes offline. This notices both, and has the
 * events' owners open them again.
 */
#ifndef KT_PERF_FOLLOW_H
#define KT_PERF_FOLLOW_H

#include <pthread.h>

#include "capture/child.h"
#include "capture/read/ftrace.h"
#include "capture/tasks.h"

/* An owner of perf events. Its functions are NULL or run under the lock; they give 0 or -errno. */
struct kt_follower {
	int (*open_task)(struct kt_follower *follower, int tid);
	int (*open_cpu)(struct kt_follower *follower, int cpu);
};

struct kt_follow {
	const struct kt_plan *plan;
	struct kt_child *child;
	const kt_cpus *cpus; /* all that are present, online or not */
	pthread_mutex_t lock;
	KT_VEC(struct kt_follower *) followers;

	KT_VEC(u64) lives; /* of each of @cpus: see life_of() */
	u64 cpus_checked_at;
	int late_cpu, lost_cpu; /* one that was followed, and one that could not be; or -1 */

	struct kt_execs *execs;
	int execs_error;
};

int kt_follow_init(struct kt_follow *follow, const struct kt_plan *plan, struct kt_child *child,
		   const kt_cpus *cpus);
/* Before kt_follow_start(). Returns 0 or -ENOMEM. */
int kt_follow_join(struct kt_follow *follow, struct kt_follower *follower);
void kt_follow_leave(struct kt_follow *follow, const struct kt_follower *follower);

/* How an owner opens its events on threads. @begin closes those of an earlier attempt. */
struct kt_opener {
	void (*begin)(void *ctx, size_t threads);
	int (*open)(void *ctx, int tid, struct kt_err *err);
	void *ctx;
};

/* Opens them once on every thread of the target. */
int kt_follow_open_target(const struct kt_follow *follow, const struct kt_opener *opener,
			  struct kt_err *err);

/* Before the command is released. */
void kt_follow_start(struct kt_follow *follow);
/* For the thread that ends the run: the first now and then, the second at the end. */
void kt_follow_poll(struct kt_follow *follow);
void kt_follow_stop(struct kt_follow *follow);
/* Notes the doubts about a run that has ended. */
void kt_follow_review(struct kt_follow *follow);
/* Takes a zeroed one too. */
void kt_follow_fini(struct kt_follow *follow);

bool kt_cpu_is_online(int cpu);

/* execs.c: a thread that watches the target's forks, execs and exits. */

int kt_execs_start(struct kt_follow *follow);
/* These take NULL. */
void kt_execs_stop(struct kt_execs *execs);
/* Appends the tasks that had not ended when the watch did. */
void kt_execs_list(const struct kt_execs *execs, kt_tids *tids);
void kt_execs_review(const struct kt_execs *execs);
void kt_execs_free(struct kt_execs *execs);

#endif
