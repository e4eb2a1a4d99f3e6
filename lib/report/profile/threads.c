/*
 * Off-CPU and wall time. Each thread is always in one state, and every change hands on the time
 * since the one before, so a thread's weights add up to its life whatever was missed. A wait goes
 * to the stack taken as the thread left the CPU, and running time to the thread's next sample.
 */
#include <stdio.h>

#include "report/profile/state.h"
#include "trace/own.h"

/* Bits of prev_state. Any of the low eight means that the task is not runnable. */
#define STATE_ASLEEP 0xff
#define STATE_DEAD 0x30

enum state {
	UNSEEN, /* was there when tracing began, and has shown nothing of itself since */
	RUNNING,
	RUNNABLE,
	BLOCKED,
	ENDED,
};

struct thread {
	struct kt_call_thread sums;
	int tgid;
	enum state state;
	u64 since;
	u64 unsampled; /* running time since the last sample */
	u32 path;      /* where it left the CPU; 0 if unknown */
	bool hidden;   /* by the filter, when it did */
	char comm[KT_COMM_MAX];
	char waker[KT_COMM_MAX + 24]; /* "" until it is woken */
};

void kt_profile_threads_init(struct kt_profile *profile)
{
	profile->threads = KT_MAP(struct thread);
}

static int add(struct kt_profile *profile, struct thread *thread, u32 path, const char *label,
	       enum kt_frame_kind kind, u64 end, u64 span)
{
	int rc = 0;

	if (!span || (path ? thread->hidden : !!profile->options->accept))
		return 0;
	if (!path)
		rc = kt_profile_enter_task(profile, profile->tree, &path, thread->comm,
					   thread->sums.tid);
	if (!rc && label)
		rc = kt_calltree_enter_name(profile->tree, &path, label, kind);
	return rc ?: kt_calltree_add_at(profile->tree, path, span, end - span, span);
}

static int change_state(struct kt_profile *profile, struct thread *thread, enum state state, u64 ts)
{
	u64 span = ts > thread->since ? ts - thread->since : 0;
	const char *label = *thread->waker ? thread->waker : "[not woken]";
	enum state was = thread->state;

	thread->state = state;
	thread->since += span;
	if (was == RUNNING) {
		thread->sums.running += span;
		thread->unsampled += span;
		return 0;
	}
	if (was == RUNNABLE) {
		thread->sums.runnable += span;
		if (profile->mode != KT_PROFILE_WALL)
			return 0;
		label = "[waiting for a CPU]";
	} else {
		thread->sums.blocked += span;
		if (was == UNSEEN)
			label = "[asleep since before tracing]";
		else if (!*thread->waker && state != ENDED)
			label = "[woken unseen]";
	}
	return add(profile, thread, thread->path, label, KT_FRAME_WAIT, thread->since, span);
}

/* What a thread does shows that it is running, and if it is new to us, that it has been. */
static int seen_running(struct kt_profile *profile, struct thread *thread, u64 ts)
{
	if (thread->state == UNSEEN)
		thread->state = RUNNING;
	return change_state(profile, thread, RUNNING, ts);
}

static int end_thread(struct kt_profile *profile, struct thread *thread, u64 ts)
{
	struct kt_calltree *tree = profile->tree;
	int rc;

	if (thread->state == ENDED)
		return 0;
	rc = change_state(profile, thread, ENDED, ts);
	if (!rc && profile->mode == KT_PROFILE_WALL)
		rc = add(profile, thread, 0, "[running, not sampled]", KT_FRAME_LABEL,
			 thread->since, thread->unsampled);
	thread->sums.comm = kt_arena_strdup(&tree->arena, thread->comm);
	return rc ?: thread->sums.comm ? kt_vec_push(&tree->threads, thread->sums) : -ENOMEM;
}

static int begin_thread(struct kt_profile *profile, const struct kt_task *task, enum state state,
			u64 ts)
{
	struct thread *thread = kt_map_put_int(&profile->threads, (u64)task->tid);
	int rc = !thread ? -ENOMEM : thread->sums.tid ? end_thread(profile, thread, ts) : 0;

	if (rc)
		return rc;
	*thread = (struct thread){
		.sums.tid = task->tid, .tgid = task->tgid, .state = state, .since = ts
	};
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
	return 0;
}

static const struct kt_task *counted_task(const struct kt_profile *profile, int tid)
{
	const struct kt_task *task = tid > 0 ? kt_procs_find(profile->trace->procs, tid) : NULL;

	return task && profile->begun && (task->in_target || !profile->setup.scoped) ? task : NULL;
}

/* NULL for a thread that does not count. Outside the target, one counts from its first event. */
static struct thread *find_thread(struct kt_profile *profile, u64 tid, u64 ts, int *rc)
{
	const struct kt_task *task = counted_task(profile, (int)tid);
	struct thread *thread = task ? kt_map_get_int(&profile->threads, (u64)task->tid) : NULL;

	if (task && !thread && !task->exited) {
		*rc = begin_thread(profile, task, UNSEEN, ts);
		thread = kt_map_get_int(&profile->threads, (u64)task->tid);
	}
	if (!thread || *rc || thread->state == ENDED)
		return NULL;
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
	return thread;
}

/* A thread other than the first that calls exec takes over the first one's tid. */
static int on_exec(struct kt_profile *profile, const struct kt_task *task, u64 ts)
{
	const struct thread *known = kt_map_get_int(&profile->threads, (u64)task->tid);
	int rc = 0;

	if (known && known->state != ENDED)
		return 0;
	kt_map_for_each(&profile->threads, struct thread, thread)
		if (!rc && known && thread->tgid == task->tgid)
			rc = end_thread(profile, thread, ts);
	return rc ?: begin_thread(profile, task, RUNNING, ts);
}

static int on_task(struct kt_profile *profile, u64 what, int tid, u64 ts)
{
	const struct kt_task *task = kt_procs_find(profile->trace->procs, tid);
	struct thread *thread;
	int rc = 0;

	profile->begun |= what == KT_TASK_EXEC && task && task->in_target;
	task = counted_task(profile, tid);
	if (!task)
		return 0;
	if (what == KT_TASK_FORK)
		return begin_thread(profile, task, RUNNABLE, ts);
	if (what == KT_TASK_EXEC)
		return on_exec(profile, task, ts);
	if (what == KT_TASK_SEEN && !task->in_target)
		return 0;
	if (what == KT_TASK_SEEN)
		ts = kt_max(ts, (u64)kt_trace_note_int(profile->trace, KT_NOTE_START, 0));
	thread = find_thread(profile, (u64)tid, ts, &rc);
	if (!thread || what != KT_TASK_EXIT)
		return rc;
	return seen_running(profile, thread, ts) ?: end_thread(profile, thread, ts);
}

static int on_switch(struct kt_profile *profile, u64 prev, u64 prev_state, u64 next, u64 ts)
{
	int rc = 0;
	struct thread *thread = find_thread(profile, prev, ts, &rc);

	if (thread) {
		rc = seen_running(profile, thread, ts);
		thread->path = 0;
		thread->state = prev_state & STATE_ASLEEP ? BLOCKED : RUNNABLE;
		if (!rc && (prev_state & STATE_DEAD))
			rc = end_thread(profile, thread, ts);
	}
	thread = rc ? NULL : find_thread(profile, next, ts, &rc);
	if (!thread)
		return rc;
	if (thread->state == UNSEEN)
		thread->state = RUNNABLE;
	rc = change_state(profile, thread, RUNNING, ts);
	thread->waker[0] = '\0';
	return rc;
}

/* An interrupt borrows whichever task it lands on, which has nothing to do with the wake-up. */
static void name_waker(const struct kt_record *rec, char *name, size_t size)
{
	const struct kt_task *task = kt_procs_find(rec->trace->procs, rec->tid);

	if ((rec->flags & KT_FLAG_INTERRUPT) || !rec->tid)
		snprintf(name, size, "[woken by an interrupt]");
	else if (task && *task->comm)
		snprintf(name, size, "[woken by %s]", task->comm);
	else
		snprintf(name, size, "[woken by task %d]", rec->tid);
}

/* It can come just before the thread has left the CPU; the name then waits for the next switch. */
static int on_waking(struct kt_profile *profile, const struct kt_record *rec, u64 tid)
{
	int rc = 0;
	struct thread *thread = find_thread(profile, tid, rec->ts, &rc);

	if (!thread)
		return rc;
	name_waker(rec, thread->waker, sizeof(thread->waker));
	if (thread->state != BLOCKED && thread->state != UNSEEN)
		return 0;
	return change_state(profile, thread, RUNNABLE, rec->ts);
}

static int on_sample(struct kt_profile *profile, const struct kt_record *rec, u64 sampler)
{
	const struct kt_profile_options *options = profile->options;
	bool at_switch = sampler == (profile->setup.mode == KT_PROFILE_WALL);
	int rc = 0;
	struct thread *thread = find_thread(profile, (u64)rec->tid, rec->ts, &rc);
	u32 path;

	if (!thread)
		return rc;
	if (!at_switch)
		rc = seen_running(profile, thread, rec->ts);
	if (rc || (!at_switch && profile->mode != KT_PROFILE_WALL))
		return rc;
	thread->hidden = options->accept && !options->accept(options->ctx, rec);
	if (at_switch)
		return kt_profile_enter_record(profile, profile->tree, &thread->path, rec);
	rc = kt_profile_enter_record(profile, profile->tree, &path, rec);
	rc = rc ?: add(profile, thread, path, NULL, 0, thread->since, thread->unsampled);
	thread->unsampled = 0;
	return rc;
}

int kt_profile_threads_feed(struct kt_profile *profile, const struct kt_record *rec,
			    enum kt_profile_role role, const u64 *values)
{
	switch (rec->trace == profile->trace ? role : KT_ROLE_OTHER) {
	case KT_ROLE_TASK:
		return on_task(profile, values[0], (int)values[1], rec->ts);
	case KT_ROLE_SWITCH:
		return on_switch(profile, values[0], values[1], values[2], rec->ts);
	case KT_ROLE_WAKING:
		return on_waking(profile, rec, values[0]);
	case KT_ROLE_SAMPLE:
		return on_sample(profile, rec, values[0]);
	default:
		return 0;
	}
}

int kt_profile_threads_finish(struct kt_profile *profile)
{
	u64 end = (u64)kt_trace_note_int(profile->trace, KT_NOTE_END, 0);
	int rc = 0;

	kt_map_for_each(&profile->threads, struct thread, thread)
		if (!rc)
			rc = end_thread(profile, thread, kt_max(end, profile->last_ts));
	return rc;
}
