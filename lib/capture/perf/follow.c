#include "capture/perf/follow.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/doubts.h"
#include "capture/perf/open.h"

#define MAX_ATTEMPTS 20
#define CHECK_NS (100 * NSEC_PER_MSEC)

static bool has_cpu(const kt_cpus *cpus, int cpu)
{
	kt_vec_for_each(cpus, it)
		if (*it == cpu)
			return true;
	return false;
}

bool kt_cpu_is_online(int cpu)
{
	kt_cpus online = { 0 };
	bool found = kt_list_cpus("online", &online, NULL) || has_cpu(&online, cpu);

	kt_vec_fini(&online);
	return found;
}

/*
 * A number that changes each time the CPU comes online, and is 0 while it is offline: this folder
 * is made anew. So a short absence shows too, and a suspend, which sends no uevent.
 */
static u64 life_of(int cpu)
{
	struct stat st;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return stat(path, &st) ? 0 : st.st_ino;
}

int kt_follow_init(struct kt_follow *follow, const struct kt_plan *plan, struct kt_child *child,
		   const kt_cpus *cpus)
{
	int rc = 0;

	*follow =
		(struct kt_follow){ plan,	    child,	   cpus, PTHREAD_MUTEX_INITIALIZER,
				    .late_cpu = -1, .lost_cpu = -1 };
	kt_vec_for_each(cpus, cpu)
		rc = rc ?: kt_vec_push(&follow->lives, life_of(*cpu));
	return rc;
}

int kt_follow_join(struct kt_follow *follow, struct kt_follower *follower)
{
	return kt_vec_push(&follow->followers, follower);
}

void kt_follow_leave(struct kt_follow *follow, const struct kt_follower *follower)
{
	pthread_mutex_lock(&follow->lock);
	kt_vec_for_each(&follow->followers, it)
		if (*it == follower)
			*it = follow->followers.items[--follow->followers.len];
	pthread_mutex_unlock(&follow->lock);
}

static int compare_tids(const void *a, const void *b)
{
	return kt_cmp(*(const int *)a, *(const int *)b);
}

/* Replaces @tids, which is sorted, and returns whether any is new; or -errno. */
static int list_again(const struct kt_follow *follow, kt_tids *tids, struct kt_err *err)
{
	kt_tids now = { 0 };
	int rc = kt_list_target(follow->plan, follow->child->pid, &now);
	bool grew = false;

	kt_vec_sort(&now, compare_tids);
	kt_vec_for_each(&now, tid)
		grew |= !tids->len ||
			!bsearch(tid, tids->items, tids->len, sizeof(int), compare_tids);
	kt_vec_fini(tids);
	*tids = now;
	return rc ? kt_fail(err, rc, "cannot list the target's threads: %s", strerror(-rc)) : grew;
}

/*
 * A task that is born meanwhile may have inherited all of the events, some or none, and nothing
 * tells which. So the only sure way is to start again until none is.
 */
int kt_follow_open_target(const struct kt_follow *follow, const struct kt_opener *opener,
			  struct kt_err *err)
{
	kt_tids tids = { 0 };
	int rc = list_again(follow, &tids, err);

	for (int attempt = 0; rc > 0 && attempt < MAX_ATTEMPTS; attempt++) {
		opener->begin(opener->ctx, tids.len);
		rc = 0;
		kt_vec_for_each(&tids, tid)
			rc = rc ?: opener->open(opener->ctx, *tid, err);
		rc = rc ?: list_again(follow, &tids, err);
	}
	kt_vec_fini(&tids);
	if (rc > 0)
		kt_doubt(
			&follow->plan->log, "late-tasks",
			"the target kept making tasks while perf was attached to it, so counts and samples may miss a few of those; a group (--cgroup) has no such race");
	return kt_min(rc, 0);
}

void kt_follow_start(struct kt_follow *follow)
{
	/* In a pid namespace, nothing else tells which of the target's tasks are left. */
	bool wanted = kt_in_pid_namespace() && !follow->plan->target.cgroup;
	bool needed = false;
	int rc;

	kt_vec_for_each(&follow->followers, it)
		needed |= (*it)->open_task != NULL;
	if (!kt_plan_is_scoped(follow->plan) || !(needed || wanted))
		return;
	rc = kt_execs_start(follow);
	follow->execs_error = needed ? rc : 0;
}

static void reopen_cpu(struct kt_follow *follow, int cpu)
{
	kt_vec_for_each(&follow->followers, it)
		if ((*it)->open_cpu)
			*((*it)->open_cpu(*it, cpu) ? &follow->lost_cpu : &follow->late_cpu) = cpu;
}

static void check_cpus(struct kt_follow *follow)
{
	bool needed = false;

	pthread_mutex_lock(&follow->lock);
	kt_vec_for_each(&follow->followers, it)
		needed |= (*it)->open_cpu != NULL;
	for (size_t i = 0; needed && i < follow->lives.len; i++) {
		int cpu = follow->cpus->items[i];
		u64 life = life_of(cpu);

		/* The folder comes before the CPU can take events. */
		if (life && life != follow->lives.items[i] && kt_cpu_is_online(cpu)) {
			follow->lives.items[i] = life;
			reopen_cpu(follow, cpu);
		}
	}
	pthread_mutex_unlock(&follow->lock);
}

void kt_follow_poll(struct kt_follow *follow)
{
	u64 now = kt_now_ns();

	if (now - follow->cpus_checked_at < CHECK_NS)
		return;
	follow->cpus_checked_at = now;
	check_cpus(follow);
}

void kt_follow_stop(struct kt_follow *follow)
{
	kt_execs_stop(follow->execs);
	check_cpus(follow);
}

static void review_cpus(const struct kt_follow *follow)
{
	const struct kt_log *log = &follow->plan->log;
	kt_cpus online = { 0 };

	if (follow->lost_cpu >= 0)
		kt_doubt(
			log, "cpus",
			"CPU %d came online during the run, and perf could not watch it; its counts and samples are missing",
			follow->lost_cpu);
	else if (follow->late_cpu >= 0)
		kt_doubt(
			log, "cpus",
			"CPU %d came online during the run, and its counts and samples are missing for the moment before ktrace noticed",
			follow->late_cpu);
	kt_list_cpus("online", &online, NULL);
	kt_vec_for_each(&online, cpu)
		if (!has_cpu(follow->cpus, *cpu))
			kt_doubt(log, "cpus",
				 "CPU %d was added during the run, and was not watched; run again",
				 *cpu);
	kt_vec_fini(&online);
}

void kt_follow_review(struct kt_follow *follow)
{
	if (follow->followers.len || follow->plan->fs)
		review_cpus(follow);
	kt_execs_review(follow->execs);
	if (follow->execs_error)
		kt_doubt(
			&follow->plan->log, "detached",
			"cannot tell whether the target ran a setuid program, which perf would have missed: %s; %s",
			strerror(-follow->execs_error), kt_perf_advice(follow->execs_error));
}

void kt_follow_fini(struct kt_follow *follow)
{
	kt_execs_free(follow->execs);
	follow->execs = NULL;
	kt_vec_fini(&follow->followers);
	kt_vec_fini(&follow->lives);
}
