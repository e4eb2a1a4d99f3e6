#include "capture/sieve.h"

#include "base/doubts.h"
#include "trace/own.h"

/* Dropping this many records within a second is a flood, and a task with so many has a part in it.
 */
#define FLOOD 100000
#define NOISY 500

void kt_sieve_init(struct kt_sieve *sieve, struct kt_setup *setup, struct kt_procs *procs)
{
	if (kt_plan_cgroup(setup->plan))
		*sieve = (struct kt_sieve){ setup, procs, kt_setup_lists_tasks(setup),
					    .noise = KT_MAP(u64), .muted = KT_MAP(bool) };
}

void kt_sieve_fini(struct kt_sieve *sieve)
{
	kt_map_fini(&sieve->noise);
	kt_map_fini(&sieve->muted);
}

static bool is_inside(struct kt_sieve *sieve, int tid)
{
	const struct kt_task *task = kt_procs_find(sieve->procs, tid);

	return task && task->in_target;
}

static void put_muted(struct kt_sieve *sieve, const char *tids)
{
	kt_tracefs_write(sieve->setup->plan->fs, sieve->setup->main, "set_event_notrace_pid", tids,
			 NULL);
}

static void mute_the_noisy(struct kt_sieve *sieve)
{
	KT_AUTO_BUF struct kt_buf tids = { 0 };

	kt_map_for_each(&sieve->noise, u64, count) {
		int tid = (int)kt_map_key_int(&sieve->noise, count);
		const struct kt_task *task = kt_procs_find(sieve->procs, tid);

		if (*count >= NOISY && !(task && (task->exited || task->in_target)) &&
		    !kt_map_get_int(&sieve->muted, (u32)tid) &&
		    kt_map_put_int(&sieve->muted, (u32)tid))
			kt_buf_printf(&tids, "%d ", tid);
	}
	if (tids.len && !tids.failed)
		put_muted(sieve, kt_buf_str(&tids));
}

static void count_noise(struct kt_sieve *sieve, const struct kt_record *rec)
{
	u64 *count = kt_map_put_int(&sieve->noise, (u32)rec->tid);

	if (count)
		++*count;
	if (++sieve->nr_dropped == FLOOD)
		mute_the_noisy(sieve);
	else if (rec->ts - sieve->counted_from < NSEC_PER_SEC)
		return;
	kt_map_fini(&sieve->noise);
	sieve->nr_dropped = 0;
	sieve->counted_from = rec->ts;
}

bool kt_sieve_keeps(struct kt_sieve *sieve, const struct kt_record *rec, int other)
{
	/* Where records are read at the end, those that told of their tasks may be overwritten. */
	if (is_inside(sieve, rec->tid) || (other && is_inside(sieve, other)) ||
	    sieve->setup->plan->mode != KT_PLAN_STREAM)
		return true;
	if (!sieve->listed)
		count_noise(sieve, rec);
	return false;
}

/* The kernel cannot take one task off its list. Those that are still noisy will be muted again. */
static void unmute_all(struct kt_sieve *sieve)
{
	put_muted(sieve, "");
	kt_map_fini(&sieve->muted);
}

static bool has_muted(struct kt_sieve *sieve, int tid)
{
	kt_map_for_each(&sieve->muted, bool, it) {
		int muted = (int)kt_map_key_int(&sieve->muted, it);

		if (muted == tid || kt_procs_tgid(sieve->procs, muted) == tid)
			return true;
	}
	return false;
}

static void note_joiner(struct kt_sieve *sieve, int tid)
{
	const struct kt_plan *plan = sieve->setup->plan;

	if (sieve->partial_probe)
		kt_doubt(
			&plan->log, "late-tasks",
			"%s misses the tasks that joined the group during the run; --unsafe sees them, but slows every process that uses the file",
			sieve->partial_probe);
	if (sieve->listed) {
		if (plan->mode == KT_PLAN_STREAM)
			kt_setup_add_joiners(sieve->setup);
		kt_doubt(
			&plan->log, "late-tasks",
			"tasks joined the group during the run, and their first events are missing, as this run needs a list of tasks in the kernel; see ktrace(1)");
	} else if (has_muted(sieve, tid)) {
		unmute_all(sieve);
		kt_doubt(
			&plan->log, "late-tasks",
			"a task that flooded the trace from outside then joined the group, and its first events there may be missing");
	}
}

static u64 number(const struct kt_record *rec, const char *name)
{
	return kt_field_int(kt_event_field(rec->event, name), rec);
}

void kt_sieve_note(struct kt_sieve *sieve, const struct kt_record *rec)
{
	const struct kt_plan *plan = sieve->setup->plan;
	enum kt_task_change what = (enum kt_task_change)number(rec, "what");
	int tid = (int)number(rec, "pid");
	char cgroup[sizeof(KT_CGROUP_UNKNOWN)];
	bool was_inside;

	/* Its id may go to another task. */
	if (what == KT_TASK_EXIT && kt_map_get_int(&sieve->muted, (u32)tid))
		unmute_all(sieve);
	kt_field_copy(kt_event_field(rec->event, "cgroup"), rec, cgroup, sizeof(cgroup));
	if (what == KT_TASK_SEEN || !*cgroup)
		return;
	was_inside = is_inside(sieve, what == KT_TASK_FORK ? rec->tid : tid);
	if (kt_streq(cgroup, KT_CGROUP_UNKNOWN))
		kt_doubt(
			&plan->log, "late-tasks",
			"a task was born straight into a cgroup that could not be found out, so it is left out");
	else if (number(rec, "target") && !was_inside)
		note_joiner(sieve, tid);
	else if (!number(rec, "target") && was_inside && sieve->listed &&
		 (plan->triggers.len || plan->mode != KT_PLAN_STREAM))
		kt_doubt(
			&plan->log, "late-tasks",
			"tasks left the group during the run, and the kernel went on tracing them");
}
