#include "trace/decode/states.h"

#include "base/cgroup.h"

/* Bits of prev_state. A preempted task has none of the low eight. */
#define STATE_ASLEEP 0xff
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_DEAD 0x30

struct kt_states_cpu {
	const struct kt_trace *trace;
	const char *instance; /* of its last switch */
	int number;
	bool has_target, has_mask; /* its trace has */
	struct kt_thread *current; /* NULL if unknown */
	u64 seen, idled;	   /* its last record, and its last switch to the idle task */
};

static struct kt_states_cpu *cpu_of(struct kt_states *s, const struct kt_record *rec)
{
	const u64 key[] = { (uintptr_t)rec->trace, (u64)rec->cpu };
	struct kt_states_cpu *cpu = s->last;

	if (cpu && cpu->number == rec->cpu && cpu->trace == rec->trace)
		return cpu;
	s->cpus.value_size = sizeof(*cpu);
	s->last = cpu = kt_map_put(&s->cpus, key, sizeof(key));
	if (cpu && !cpu->trace)
		*cpu = (struct kt_states_cpu){
			.trace = rec->trace,
			.number = rec->cpu,
			.has_target = kt_trace_note(rec->trace, KT_NOTE_TARGET, NULL),
			.has_mask = kt_trace_note(rec->trace, KT_NOTE_CPUMASK, NULL),
		};
	return cpu;
}

struct kt_thread *kt_states_thread(struct kt_states *s, const struct kt_record *rec, int tid)
{
	const u64 key[] = { (uintptr_t)rec->trace, (u64)(tid > 0 ? tid : -1 - (s64)rec->cpu) };
	struct kt_thread *thread = s->last ? s->last->current : NULL;

	if (thread && tid > 0 && thread->tid == tid && thread->trace == rec->trace)
		return thread;
	s->start = s->start ?: rec->ts;
	s->threads.value_size = sizeof(*thread) + s->data_size;
	thread = kt_map_put(&s->threads, key, sizeof(key));
	if (thread && !thread->trace)
		*thread = (struct kt_thread){ rec->trace, kt_max(tid, 0), rec->cpu,
					      .since = s->start, .gap = KT_GAP_START };
	return thread;
}

/*
 * A trace of a target has another task's switches only where it meets the target. One switch
 * between two others shows that the whole machine was traced.
 */
bool kt_states_is_outsider(const struct kt_states *s, struct kt_thread *thread)
{
	const struct kt_task *task;

	if (thread->followed || s->unscoped || !s->last || !s->last->has_target)
		return false;
	task = thread->tid ? kt_procs_find(thread->trace->procs, thread->tid) : NULL;
	thread->followed = task && task->in_target;
	return !thread->followed;
}

static enum kt_state_gap gap_of(const struct kt_states *s, struct kt_thread *thread,
				enum kt_state next, const struct kt_record *rec)
{
	if (thread->state == KT_STATE_DEAD)
		return KT_GAP_NONE;
	if (thread->slipped || kt_states_is_outsider(s, thread))
		return KT_GAP_SWITCHES;
	if (thread->state != KT_STATE_RUNNING && thread->losses != s->losses)
		return KT_GAP_LOSS;
	if (thread->gap || thread->state == KT_STATE_RUNNING || !s->last || !s->last->has_mask)
		return thread->gap;
	/* It waited for this very CPU, which had no time for it. */
	if (thread->state == KT_STATE_RUNNABLE && next == KT_STATE_RUNNING &&
	    thread->cpu == rec->cpu && s->last->idled <= thread->since)
		return KT_GAP_NONE;
	return KT_GAP_CPUS;
}

/* @likely is for a span that began unknown: how it ends is the only clue. */
static int change(struct kt_states *s, struct kt_thread *thread, enum kt_state likely,
		  enum kt_state next, u64 ts, const struct kt_record *rec)
{
	struct kt_state_span span = {
		thread,	       thread->state ?: likely,	  next, gap_of(s, thread, next, rec),
		thread->since, kt_max(ts, thread->since), rec,
	};
	int rc = s->on_span(s->ctx, &span);

	if (thread->on && next != KT_STATE_RUNNING) {
		thread->on->current = NULL;
		thread->on = NULL;
	}
	thread->state = next;
	thread->since = span.end;
	thread->losses = s->losses;
	thread->gap = next ? KT_GAP_NONE : span.gap;
	return rc;
}

static bool is_waiting(const struct kt_thread *thread)
{
	return thread->state == KT_STATE_RUNNABLE || thread->state == KT_STATE_THROTTLED;
}

/* Moves a waiting thread between runnable and throttled, as its CPU and its cgroup now are. */
static int settle(struct kt_states *s, struct kt_thread *thread, const struct kt_record *rec)
{
	enum kt_state state = KT_STATE_RUNNABLE;

	if (!is_waiting(thread))
		return 0;
	kt_vec_for_each(&s->throttles, it)
		if (it->cpu == thread->cpu && it->trace == thread->trace && thread->tid &&
		    kt_cgroup_is_within(kt_procs_cgroup(thread->trace->procs, thread->tid)->path,
					it->cgroup))
			state = KT_STATE_THROTTLED;
	return state == thread->state ? 0 : change(s, thread, state, state, rec->ts, rec);
}

static int on_throttle(struct kt_states *s, const struct kt_record *rec, const struct kt_cast *cast)
{
	struct kt_throttle news = { rec->trace,
				    kt_trace_cgroup(rec->trace, kt_cast_int(cast, 0, rec)),
				    (int)kt_cast_int(cast, 1, rec) };
	int rc = 0;

	if (!news.cgroup)
		return 0;
	s->has_throttles = true;
	/* A group is there once for each limit above it that is in force. */
	kt_vec_for_each(&s->throttles, it) {
		if (cast->role == KT_ROLE_UNTHROTTLE && it->cgroup == news.cgroup &&
		    it->cpu == news.cpu) {
			*it = s->throttles.items[--s->throttles.len];
			break;
		}
	}
	if (cast->role == KT_ROLE_THROTTLE)
		rc = kt_vec_push(&s->throttles, news);
	kt_map_for_each(&s->threads, struct kt_thread, thread)
		if (!rc && thread->cpu == news.cpu)
			rc = settle(s, thread, rec);
	return rc;
}

/* It has left its CPU unseen, so its other runs may hide absences too. */
static int slip(struct kt_states *s, struct kt_thread *thread, u64 ts)
{
	s->has_slips = true;
	thread->slipped = thread->tid && !thread->followed;
	thread->gap = KT_GAP_SWITCHES;
	return change(s, thread, KT_STATE_RUNNING, KT_STATE_UNKNOWN, ts, NULL);
}

static int put_on_cpu(struct kt_states *s, struct kt_states_cpu *cpu, struct kt_thread *thread,
		      enum kt_state likely, const struct kt_record *rec)
{
	int rc = cpu->current ? slip(s, cpu->current, rec->ts) : 0;

	if (!rc && thread->on)
		rc = slip(s, thread, rec->ts);
	if (!thread->state)
		thread->cpu = rec->cpu;
	rc = rc ?: change(s, thread, likely, KT_STATE_RUNNING, kt_max(rec->ts, cpu->seen), rec);
	thread->cpu = rec->cpu;
	thread->waker.seen = thread->woken = false;
	thread->on = cpu;
	cpu->current = thread;
	return rc;
}

int kt_states_running(struct kt_states *s, struct kt_thread *thread, const struct kt_record *rec)
{
	struct kt_states_cpu *cpu = cpu_of(s, rec);

	if (!cpu || cpu->current == thread)
		return cpu ? 0 : -ENOMEM;
	if (thread->state)
		thread->gap = KT_GAP_SWITCHES;
	return put_on_cpu(s, cpu, thread, KT_STATE_RUNNING, rec);
}

static int on_switch(struct kt_states *s, struct kt_states_cpu *cpu, const struct kt_record *rec,
		     const struct kt_cast *cast)
{
	struct kt_thread *prev = kt_states_thread(s, rec, (int)kt_cast_int(cast, 0, rec));
	struct kt_thread *next = kt_states_thread(s, rec, (int)kt_cast_int(cast, 2, rec));
	u64 bits = kt_cast_int(cast, 1, rec);
	enum kt_state state = bits & STATE_DEAD	  ? KT_STATE_DEAD :
			      bits & STATE_ASLEEP ? KT_STATE_BLOCKED :
						    KT_STATE_RUNNABLE;
	int rc;

	if (!prev || !next)
		return -ENOMEM;
	if (cpu->current == next && cpu->instance != rec->instance)
		return 0; /* two buffers have recorded it */
	cpu->instance = rec->instance;
	s->has_switches = true;
	s->unscoped |= kt_states_is_outsider(s, prev) && kt_states_is_outsider(s, next);
	rc = kt_states_running(s, prev, rec);
	rc = rc ?: change(s, prev, KT_STATE_RUNNING, state, rec->ts, rec);
	prev->uninterruptible = bits & STATE_UNINTERRUPTIBLE;
	rc = rc ?: settle(s, prev, rec);
	rc = rc ?: put_on_cpu(s, cpu, next, KT_STATE_RUNNABLE, rec);
	/* Nobody traces the idle task, so this switch is there for the other's sake. */
	if (!prev->tid != !next->tid) {
		struct kt_thread *other = prev->tid ? prev : next;

		other->followed = true;
		other->slipped = false;
	}
	if (!next->tid)
		cpu->idled = rec->ts;
	return rc;
}

/* sched_waking is raised by the waker; sched_wakeup comes later, and maybe on another CPU. */
static int on_wake(struct kt_states *s, const struct kt_record *rec, const struct kt_cast *cast)
{
	struct kt_thread *thread = kt_states_thread(s, rec, (int)kt_cast_int(cast, 0, rec));
	bool waking = cast->role == KT_ROLE_WAKING;
	int rc = 0;

	if (!thread || !thread->tid)
		return thread ? 0 : -ENOMEM;
	s->has_wakeups = true;
	s->has_waking |= waking;
	if (waking || !s->has_waking) {
		thread->waker.seen = true;
		thread->waker.tid = rec->flags & KT_FLAG_INTERRUPT ? 0 : kt_max(rec->tid, 0);
	}
	if (thread->state == KT_STATE_RUNNING)
		return 0;
	if (waking && thread->woken) /* again, so it has run */
		thread->gap = KT_GAP_SWITCHES;
	if (!is_waiting(thread) || thread->gap || thread->losses != s->losses) {
		rc = change(s, thread, KT_STATE_BLOCKED, KT_STATE_RUNNABLE, rec->ts, rec);
		thread->woken = true;
	}
	thread->cpu = (int)kt_cast_int(cast, 1, rec);
	return rc ?: settle(s, thread, rec);
}

/* Runs on other CPUs are not touched. Threads that are on none find out when their spans end. */
static int on_loss(struct kt_states *s, struct kt_states_cpu *cpu)
{
	struct kt_thread *thread = cpu->current;
	int rc =
		thread ? change(s, thread, KT_STATE_RUNNING, KT_STATE_UNKNOWN, cpu->seen, NULL) : 0;

	s->losses++;
	s->throttles.len = 0; /* their ends may be lost */
	s->lost_since = cpu->seen;
	return rc;
}

int kt_states_feed(struct kt_states *s, const struct kt_record *rec, const struct kt_cast *cast)
{
	struct kt_states_cpu *cpu = cpu_of(s, rec);

	if (!cpu)
		return -ENOMEM;
	if (rec->kind == KT_RECORD_LOST)
		return on_loss(s, cpu);
	cpu->seen = kt_max(cpu->seen, rec->ts);
	if (cast->role == KT_ROLE_SWITCH)
		return on_switch(s, cpu, rec, cast);
	if (cast->role == KT_ROLE_THROTTLE || cast->role == KT_ROLE_UNTHROTTLE)
		return on_throttle(s, rec, cast);
	return kt_role_wakes(cast->role) ? on_wake(s, rec, cast) : 0;
}

int kt_states_born(struct kt_states *s, struct kt_thread *thread, const struct kt_record *rec)
{
	int rc = change(s, thread, KT_STATE_DEAD, KT_STATE_RUNNABLE, rec->ts, rec);

	thread->waker.seen = thread->woken = thread->slipped = false;
	return rc;
}

int kt_states_flush(struct kt_states *s, struct kt_thread *thread, u64 ts)
{
	return change(s, thread, KT_STATE_BLOCKED, thread->state, ts, NULL);
}

int kt_states_finish(struct kt_states *s, u64 ts)
{
	int rc = 0;

	kt_map_for_each(&s->threads, struct kt_thread, thread) {
		/* Where others have left unseen, no news of this one says nothing. */
		if (s->has_slips && !thread->followed && thread->state == KT_STATE_RUNNING)
			thread->gap = KT_GAP_SWITCHES;
		rc = rc ?: kt_states_flush(s, thread, ts);
	}
	return rc;
}

void kt_states_fini(struct kt_states *s)
{
	kt_map_fini(&s->threads);
	kt_map_fini(&s->cpus);
	kt_vec_fini(&s->throttles);
}
