/*
 * Off-CPU and wall time. Every span of a thread is handed on, as its likeliest state if need be, so
 * its weights add up to its life whatever was missed. A wait goes to the stack taken as the thread
 * left the CPU, and running time to the thread's next sample.
 */
#include <stdio.h>

#include "report/code/samples.h"
#include "report/profile/state.h"
#include "trace/own.h"

/* Only for those that count, from @since, and while they do. */
struct thread {
	struct kt_call_thread sums;
	int tgid;
	bool counts;
	u64 since;
	u64 unsampled; /* running time since the last sample */
	u32 path;      /* where it left the CPU; 0 if unknown */
	bool hidden;   /* by the filter, when it did */
	char comm[KT_COMM_MAX];
};

static struct thread *data_of(struct kt_thread *thread)
{
	return (struct thread *)thread->data;
}

static int add(struct kt_profile *profile, struct thread *thread, u32 path, const char *label,
	       enum kt_frame_kind kind, u64 end, u64 span)
{
	struct kt_call_time when = { end - span, span, thread->sums.tid, thread->comm };
	int rc = 0;

	if (!span || (path ? thread->hidden : !!profile->options->accept))
		return 0;
	if (!path)
		rc = kt_profile_enter_task(profile, profile->tree, &path, thread->comm,
					   thread->sums.tid);
	if (!rc && label)
		rc = kt_calltree_enter_name(profile->tree, &path, label, kind);
	return rc ?: kt_calltree_add_at(profile->tree, path, span, when);
}

static const char *name_wait(const struct kt_state_span *span, char *name, size_t size)
{
	const struct kt_thread *thread = span->thread;
	const struct kt_task *task = kt_procs_find(thread->trace->procs, thread->waker.tid);

	if (span->gap == KT_GAP_LOSS)
		return "[unknown: events were lost]";
	if (span->state == KT_STATE_RUNNABLE)
		return "[waiting for a CPU]";
	if (span->state == KT_STATE_THROTTLED)
		return "[throttled by its cgroup]";
	if (!thread->state)
		return "[asleep since before tracing]";
	if (!thread->waker.seen)
		return span->rec ? "[woken unseen]" : "[not woken]";
	if (!thread->waker.tid)
		return "[woken by an interrupt]";
	if (task && *task->comm)
		snprintf(name, size, "[woken by %s]", task->comm);
	else
		snprintf(name, size, "[woken by task %d]", thread->waker.tid);
	return name;
}

static int end_thread(struct kt_profile *profile, struct thread *thread)
{
	struct kt_calltree *tree = profile->tree;
	int rc = 0;

	if (!thread->counts)
		return 0;
	thread->counts = false;
	if (profile->mode == KT_PROFILE_WALL)
		rc = add(profile, thread, 0, "[running, not sampled]", KT_FRAME_LABEL,
			 thread->since, thread->unsampled);
	thread->sums.comm = kt_arena_strdup(&tree->arena, thread->comm);
	return rc ?: thread->sums.comm ? kt_vec_push(&tree->threads, thread->sums) : -ENOMEM;
}

static int on_span(void *ctx, const struct kt_state_span *span)
{
	struct thread *thread = data_of(span->thread);
	u64 time = kt_elapsed(thread->since, span->end);
	bool throttled = span->state == KT_STATE_THROTTLED;
	bool runnable = throttled || span->state == KT_STATE_RUNNABLE;
	struct kt_profile *profile = ctx;
	char name[KT_COMM_MAX + 24];

	if (!thread->counts)
		return 0;
	thread->since += time;
	if (span->state == KT_STATE_RUNNING) {
		thread->sums.running += time;
		thread->unsampled += time;
		if (span->next != KT_STATE_RUNNING)
			thread->path = 0;
		return span->next == KT_STATE_DEAD ? end_thread(profile, thread) : 0;
	}
	if (throttled)
		thread->sums.throttled += time;
	else
		*(runnable ? &thread->sums.runnable : &thread->sums.blocked) += time;
	if (runnable && profile->mode != KT_PROFILE_WALL)
		return 0;
	return add(profile, thread, thread->path, name_wait(span, name, sizeof(name)),
		   KT_FRAME_WAIT, thread->since, time);
}

void kt_profile_threads_init(struct kt_profile *profile)
{
	profile->states = (struct kt_states){ on_span, profile, sizeof(struct thread) };
}

static int end_at(struct kt_profile *profile, struct kt_thread *thread, u64 ts)
{
	if (!data_of(thread)->counts)
		return 0;
	return kt_states_flush(&profile->states, thread, ts) ?:
							       end_thread(profile, data_of(thread));
}

static void begin_thread(struct thread *thread, const struct kt_task *task, u64 ts)
{
	*thread = (struct thread){ { .tid = task->tid }, task->tgid, true, ts };
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

static const struct kt_task *counted_task(const struct kt_profile *profile, int tid)
{
	const struct kt_task *task = tid > 0 ? kt_procs_find(profile->trace->procs, tid) : NULL;

	return task && profile->begun && (task->in_target || !profile->setup.scoped) ? task : NULL;
}

/* NULL for a thread that does not count. Outside the target, one counts from its first event. */
static struct kt_thread *find_thread(struct kt_profile *profile, const struct kt_record *rec,
				     u64 tid, u64 ts, int *rc)
{
	const struct kt_task *task = counted_task(profile, (int)tid);
	struct kt_thread *thread = task ? kt_states_thread(&profile->states, rec, task->tid) : NULL;

	if (task && !thread)
		*rc = -ENOMEM;
	if (thread && !data_of(thread)->sums.tid && !task->exited)
		begin_thread(data_of(thread), task, ts);
	if (!thread || !data_of(thread)->counts)
		return NULL;
	memcpy(data_of(thread)->comm, task->comm, sizeof(task->comm));
	return thread;
}

static int on_birth(struct kt_profile *profile, const struct kt_record *rec,
		    const struct kt_task *task, bool by_exec)
{
	struct kt_thread *thread = kt_states_thread(&profile->states, rec, task->tid);
	int rc = 0;

	if (!thread || (by_exec && data_of(thread)->counts))
		return thread ? 0 : -ENOMEM;
	/* A thread other than the first that calls exec takes over the first one's tid. */
	if (by_exec && data_of(thread)->sums.tid)
		kt_map_for_each(&profile->states.threads, struct kt_thread, other)
			if (!rc && data_of(other)->tgid == task->tgid)
				rc = end_at(profile, other, rec->ts);
	rc = rc ?: end_at(profile, thread, rec->ts);
	rc = rc		     ?:
		     by_exec ? kt_states_running(&profile->states, thread, rec) :
			       kt_states_born(&profile->states, thread, rec);
	begin_thread(data_of(thread), task, rec->ts);
	return rc;
}

/* After a move to another cgroup, which may have taken a whole process out of the target. */
static int end_leavers(struct kt_profile *profile, u64 ts)
{
	int rc = 0;

	kt_map_for_each(&profile->states.threads, struct kt_thread, thread)
		if (!rc && !counted_task(profile, thread->tid))
			rc = end_at(profile, thread, ts);
	return rc;
}

static int on_task(struct kt_profile *profile, const struct kt_record *rec, u64 what, int tid)
{
	const struct kt_task *task = kt_procs_find(profile->trace->procs, tid);
	struct kt_thread *thread;
	u64 ts = rec->ts;
	int rc = 0;

	profile->begun |= what == KT_TASK_EXEC && task && task->in_target;
	task = counted_task(profile, tid);
	if (!task && (what == KT_TASK_MOVE || what == KT_TASK_MOVE_ALL))
		return end_leavers(profile, ts);
	if (!task || (what == KT_TASK_SEEN && !task->in_target))
		return 0;
	if (what == KT_TASK_FORK || what == KT_TASK_EXEC)
		return on_birth(profile, rec, task, what == KT_TASK_EXEC);
	if (what == KT_TASK_SEEN)
		ts = kt_max(ts, (u64)kt_trace_note_int(profile->trace, KT_NOTE_START, 0));
	thread = find_thread(profile, rec, (u64)tid, ts, &rc);
	if (!thread || what != KT_TASK_EXIT)
		return rc;
	return kt_states_running(&profile->states, thread, rec) ?: end_at(profile, thread, ts);
}

static int on_sample(struct kt_profile *profile, const struct kt_record *rec, u64 sampler)
{
	const struct kt_profile_options *options = profile->options;
	bool at_switch = sampler == (profile->setup.mode == KT_PROFILE_WALL);
	int rc = 0;
	struct kt_thread *found = find_thread(profile, rec, (u64)rec->tid, rec->ts, &rc);
	struct thread *thread;
	u32 path;

	if (!found)
		return rc;
	if (!at_switch)
		rc = kt_states_running(&profile->states, found, rec) ?:
			     kt_states_flush(&profile->states, found, rec->ts);
	if (rc || (!at_switch && profile->mode != KT_PROFILE_WALL))
		return rc;
	thread = data_of(found);
	thread->hidden = options->accept && !options->accept(options->ctx, rec);
	if (at_switch)
		return kt_profile_enter_record(profile, profile->tree, &thread->path, rec);
	rc = kt_profile_enter_record(profile, profile->tree, &path, rec);
	rc = rc ?: add(profile, thread, path, NULL, 0, thread->since, thread->unsampled);
	if (!rc && !thread->hidden)
		rc = kt_samples_add(profile->tree->samples, rec, thread->unsampled);
	thread->unsampled = 0;
	return rc;
}

int kt_profile_threads_feed(struct kt_profile *profile, const struct kt_record *rec,
			    const struct kt_cast *cast)
{
	u64 first = kt_cast_int(cast, 0, rec);
	int rc = 0;

	if (cast->role == KT_ROLE_OWN_TASK)
		return on_task(profile, rec, first, (int)kt_cast_int(cast, 1, rec));
	if (cast->role == KT_ROLE_SAMPLE)
		return on_sample(profile, rec, first);
	if (cast->role == KT_ROLE_SWITCH || cast->role == KT_ROLE_WAKING)
		find_thread(profile, rec, first, rec->ts, &rc);
	if (cast->role == KT_ROLE_SWITCH)
		find_thread(profile, rec, kt_cast_int(cast, 2, rec), rec->ts, &rc);
	return rc ?: kt_states_feed(&profile->states, rec, cast);
}

int kt_profile_threads_finish(struct kt_profile *profile)
{
	u64 end = (u64)kt_trace_note_int(profile->trace, KT_NOTE_END, 0);
	int rc = 0;

	kt_map_for_each(&profile->states.threads, struct kt_thread, thread)
		rc = rc ?: end_at(profile, thread, kt_max(end, profile->last_ts));
	return rc;
}
