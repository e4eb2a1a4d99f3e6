/* Follows each thread of the target through the scheduler's events. */
#include "report/whatif/observer.h"
#include "trace/own.h"
#include "trace/stack/stacks.h"
#include "trace/stack/symbolize.h"

/* Bits of sched_switch's prev_state. A preempted task has none of them. */
#define STATE_BLOCKED 0xff
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_DEAD 0x30

#define MAX_CPUS 8192
#define MAX_WAKE_TIMES 4096

enum role {
	ROLE_UNKNOWN,
	ROLE_NONE,
	ROLE_SWITCH,
	ROLE_WAKING,
	ROLE_FORK,
	ROLE_SAMPLE
};

struct layout {
	enum role role;
	const struct kt_field *task, *state;
	unsigned int marks; /* a bit for each kind of mark that it is */
};

struct reader {
	struct kt_observer obs;
	const char *const *marks;
	KT_VEC(struct layout) layouts; /* by event serial */
	bool saw_switch;
};

static bool lists_event(const char *list, const struct kt_event *event)
{
	size_t system = strlen(event->system);

	while (list && *list) {
		size_t len = strcspn(list, " "), skip = 0;

		if (len > system && !strncmp(list, event->system, system) && list[system] == ':')
			skip = system + 1;
		if (len - skip == strlen(event->name) &&
		    !strncmp(list + skip, event->name, len - skip))
			return true;
		list += len + !!list[len];
	}
	return false;
}

static void lay_out(const struct reader *r, const struct kt_event *event, struct layout *layout)
{
	layout->role = ROLE_NONE;
	for (unsigned int kind = 0; kind < KT_NR_MARK_KINDS; kind++)
		layout->marks |= (unsigned int)lists_event(r->marks[kind], event) << kind;
	if (kt_event_is(event, KT_OWN_SYSTEM, "sample")) {
		layout->role = ROLE_SAMPLE;
	} else if (kt_event_is(event, "sched", "sched_switch")) {
		layout->task = kt_event_field(event, "next_pid");
		layout->state = kt_event_field(event, "prev_state");
		layout->role = layout->task && layout->state ? ROLE_SWITCH : ROLE_NONE;
	} else if (kt_event_is(event, "sched", "sched_waking")) {
		layout->task = kt_event_field(event, "pid");
		layout->role = layout->task ? ROLE_WAKING : ROLE_NONE;
	} else if (kt_event_is(event, "sched", "sched_process_fork")) {
		layout->task = kt_event_field(event, "child_pid");
		layout->role = layout->task ? ROLE_FORK : ROLE_NONE;
	}
}

static void learn_names(struct kt_observer *obs, struct kt_run_thread *thread)
{
	const struct kt_task *task = kt_procs_find(obs->trace->procs, thread->tid);

	if (task && task->tgid != KT_UNKNOWN)
		thread->tgid = task->tgid;
	if (task && task->comm[0])
		memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

static struct kt_watched *add_thread(struct kt_observer *obs, int tid, u32 creator, u64 start)
{
	struct kt_watched *watched = kt_map_put_int(&obs->watched, (u64)tid);
	struct kt_run_thread thread = { tid, tid, "<...>", creator, start, start };

	learn_names(obs, &thread);
	if (!watched || kt_vec_push(&obs->run->threads, thread))
		return NULL;
	*watched = (struct kt_watched){ (u32)obs->run->threads.len - 1, .since = start };
	return watched;
}

/* Sets *@watched to NULL for a task outside the target. */
static int watch(struct kt_observer *obs, int tid, struct kt_watched **watched)
{
	const struct kt_task *task;

	*watched = kt_map_get_int(&obs->watched, (u64)tid);
	if (*watched) {
		if ((*watched)->state == KT_DEAD)
			*watched = NULL;
		return 0;
	}
	task = tid ? kt_procs_find(obs->trace->procs, tid) : NULL;
	if (!task || !task->in_target)
		return 0;
	if (!obs->run->threads.len)
		obs->run->start = obs->now;
	*watched = add_thread(obs, tid, KT_NO_INDEX, obs->run->start);
	return *watched ? 0 : -ENOMEM;
}

static struct kt_run_span plain_span(enum kt_span_kind kind)
{
	return (struct kt_run_span){ .waker = KT_NO_INDEX, KT_NO_INDEX, KT_NO_INDEX, kind };
}

/* Ends the thread's present state now, as @span. */
static int close_span(struct kt_observer *obs, struct kt_watched *watched, struct kt_run_span span)
{
	struct kt_run_thread *thread = kt_thread_of(obs, watched);

	span.start = watched->since;
	span.end = thread->end = watched->since = obs->now;
	if (span.kind == KT_SPAN_RUNNING) {
		size_t cpu = (unsigned int)watched->cpu % MAX_CPUS;

		if (kt_vec_extend(&obs->cpu_ns, cpu + 1))
			return -ENOMEM;
		obs->cpu_ns.items[cpu] += span.end - span.start;
		thread->cpu_ns += span.end - span.start;
	}
	obs->nr_items++;
	return kt_vec_push(&thread->spans, span);
}

/* The thread is on a CPU, whatever the trace said of it last. */
static int start_running(struct kt_observer *obs, struct kt_watched *watched, int cpu)
{
	int rc = 0;

	if (watched->state == KT_QUEUED) {
		rc = close_span(obs, watched, plain_span(KT_SPAN_RUNNABLE));
	} else if (watched->state == KT_ASLEEP) {
		rc = close_span(obs, watched,
				watched->has_early_wake ? watched->early_wake :
							  plain_span(KT_SPAN_OUTSIDER));
	}
	if (watched->state != KT_ON_CPU) {
		watched->has_early_wake = watched->was_woken = false;
		learn_names(obs, kt_thread_of(obs, watched));
	}
	watched->state = KT_ON_CPU;
	watched->cpu = cpu;
	return rc;
}

static int switch_out(struct kt_observer *obs, struct kt_watched *watched, u64 state)
{
	learn_names(obs, kt_thread_of(obs, watched));
	watched->state = state & STATE_DEAD    ? KT_DEAD :
			 state & STATE_BLOCKED ? KT_ASLEEP :
						 KT_QUEUED;
	watched->uninterruptible = state & STATE_UNINTERRUPTIBLE;
	return close_span(obs, watched, plain_span(KT_SPAN_RUNNING));
}

static int switch_in(struct kt_observer *obs, struct kt_watched *watched,
		     const struct kt_record *rec)
{
	if (watched->state == KT_QUEUED && watched->was_woken && !rec->tid &&
	    obs->wake_ns.len < MAX_WAKE_TIMES &&
	    kt_vec_push(&obs->wake_ns, obs->now - watched->since))
		return -ENOMEM;
	if (watched->state == KT_UNSEEN)
		watched->state = KT_QUEUED;
	return start_running(obs, watched, rec->cpu);
}

static enum kt_span_kind wait_kind(const struct kt_observer *obs, const struct kt_watched *sleeper,
				   const struct kt_run_span *span)
{
	if (obs->run->threads.items[span->waker].exit_ts)
		return KT_SPAN_JOIN;
	if (sleeper->uninterruptible)
		return KT_SPAN_KERNEL_LOCK;
	if (span->channel == KT_NO_INDEX)
		return KT_SPAN_OTHER;
	return obs->run->channels.items[span->channel].is_futex ? KT_SPAN_FUTEX :
								  KT_SPAN_DESCRIPTOR;
}

static struct kt_run_span blame(const struct kt_observer *obs, const struct kt_watched *sleeper,
				const struct kt_watched *waker)
{
	const struct kt_run_thread *thread = kt_thread_of(obs, waker);
	const u32 *exiter = kt_map_get_int(&obs->exiters, (u64)thread->tgid);
	struct kt_run_span span = plain_span(KT_SPAN_OTHER);

	span.waker = waker->index;
	span.woken = obs->now;
	/* Whichever thread happens to die last tells the parent, for the one that ended them all.
	 */
	if (exiter && !thread->exit_ts &&
	    thread->start < obs->run->threads.items[*exiter].exit_ts) {
		span.waker = *exiter;
		span.woken = obs->run->threads.items[*exiter].exit_ts;
	}
	if (waker->in_op)
		span.waker_channel = waker->op.channel;
	span.channel = sleeper->in_op ? sleeper->op.channel : span.waker_channel;
	span.kind = wait_kind(obs, sleeper, &span);
	return span;
}

/* An interrupt runs in the name of whichever task it lands on, which is not to blame. */
static int on_waking(struct kt_observer *obs, struct kt_watched *sleeper,
		     const struct kt_watched *waker, const struct kt_record *rec)
{
	struct kt_run_span span;

	if (rec->flags & KT_FLAG_INTERRUPT)
		span = plain_span(sleeper->uninterruptible || !(rec->flags & KT_FLAG_HARDIRQ) ?
					  KT_SPAN_IO :
					  KT_SPAN_TIMER);
	else if (waker && waker != sleeper)
		span = blame(obs, sleeper, waker);
	else
		span = plain_span(sleeper->uninterruptible ? KT_SPAN_IO : KT_SPAN_OUTSIDER);
	if (sleeper->state == KT_ON_CPU) {
		sleeper->early_wake = span;
		sleeper->has_early_wake = true;
	}
	if (sleeper->state != KT_ASLEEP && sleeper->state != KT_UNSEEN)
		return 0;
	sleeper->state = KT_QUEUED;
	sleeper->was_woken = true;
	return close_span(obs, sleeper, span);
}

static int on_fork(struct kt_observer *obs, const struct kt_watched *parent, int tid)
{
	struct kt_watched *child = add_thread(obs, tid, parent->index, obs->now);

	if (!child)
		return -ENOMEM;
	child->state = KT_QUEUED;
	return 0;
}

static int on_scheduler(struct reader *r, const struct layout *layout, struct kt_watched *current,
			const struct kt_record *rec)
{
	int tid = (int)kt_field_int(layout->task, rec), rc;
	struct kt_observer *obs = &r->obs;
	struct kt_watched *other;

	if (layout->role == ROLE_FORK)
		return current ? on_fork(obs, current, tid) : 0;
	rc = watch(obs, tid, &other);
	if (layout->role == ROLE_WAKING)
		return rc ?: other ? on_waking(obs, other, current, rec) : 0;
	r->saw_switch = true;
	if (!rc && current)
		rc = switch_out(obs, current, kt_field_int(layout->state, rec));
	return rc ?: other ? switch_in(obs, other, rec) : 0;
}

static int add_marks(struct kt_observer *obs, const struct kt_watched *watched, unsigned int marks)
{
	/* An event that is both ends one request before it begins the next. */
	for (int kind = KT_NR_MARK_KINDS - 1; marks && kind >= 0; kind--) {
		if (!(marks >> kind & 1))
			continue;
		obs->nr_items++;
		if (kt_vec_push(&obs->run->marks,
				(struct kt_run_mark){ obs->now, watched->index, kind }))
			return -ENOMEM;
	}
	return 0;
}

static int take(struct reader *r, const struct kt_record *rec, const struct kt_syscall_step *step)
{
	struct kt_observer *obs = &r->obs;
	struct kt_watched *current;
	struct layout *layout;

	if (kt_vec_extend(&r->layouts, (size_t)rec->event->serial + 1))
		return -ENOMEM;
	layout = &r->layouts.items[rec->event->serial];
	if (layout->role == ROLE_UNKNOWN)
		lay_out(r, rec->event, layout);
	if (layout->role == ROLE_NONE && !layout->marks && !step)
		return 0;
	/* No two records get one time, so that every edge of the graph points forwards. */
	obs->now = kt_max(obs->now + 1, rec->ts);
	if (watch(obs, rec->tid, &current))
		return -ENOMEM;
	if (current && layout->role != ROLE_SAMPLE && start_running(obs, current, rec->cpu))
		return -ENOMEM;
	if (current && add_marks(obs, current, layout->marks))
		return -ENOMEM;
	if (layout->task)
		return on_scheduler(r, layout, current, rec);
	if (!current)
		return 0;
	if (layout->role != ROLE_SAMPLE)
		return step ? kt_observe_call(obs, current, step) : 0;
	if (current->state == KT_UNSEEN && start_running(obs, current, rec->cpu))
		return -ENOMEM;
	return kt_observe_sample(obs, current, rec);
}

static int compare_u64(const void *a, const void *b)
{
	return kt_cmp(*(const u64 *)a, *(const u64 *)b);
}

/* Threads that queued for a few CPUs while others stayed unused were confined to those few. */
static u32 count_cpus(const struct kt_observer *obs)
{
	u64 busiest = 0, queued = 0;
	u32 used = 0;

	kt_vec_for_each(&obs->cpu_ns, ns)
		busiest = kt_max(busiest, *ns);
	kt_vec_for_each(&obs->cpu_ns, ns)
		used += *ns > busiest / 50;
	kt_vec_for_each(&obs->run->threads, thread)
		kt_vec_for_each(&thread->spans, span)
			queued += span->kind == KT_SPAN_RUNNABLE ? span->end - span->start : 0;
	if (queued < obs->run->cpu_ns / 10 && obs->trace->nr_cpus > (int)used)
		return (u32)obs->trace->nr_cpus;
	return kt_max(used, 1);
}

static int conclude(struct kt_observer *obs)
{
	struct kt_observed *run = obs->run;

	obs->now++;
	kt_map_for_each(&obs->watched, struct kt_watched, watched)
		if (watched->state == KT_ON_CPU &&
		    close_span(obs, watched, plain_span(KT_SPAN_RUNNING)))
			return -ENOMEM;
	kt_vec_for_each(&run->threads, thread) {
		thread->killed =
			!thread->exit_ts && kt_map_get_int(&obs->exiters, (u64)thread->tgid);
		run->cpu_ns += thread->cpu_ns;
		run->end = kt_max(run->end, thread->end);
	}
	kt_vec_sort(&obs->wake_ns, compare_u64);
	run->wake_ns = obs->wake_ns.len ? obs->wake_ns.items[obs->wake_ns.len / 2] : 0;
	run->nr_cpus = count_cpus(obs);
	return 0;
}

static int read_all(struct reader *r, struct kt_source *source, struct kt_err *err)
{
	struct kt_observed *run = r->obs.run;
	const struct kt_record *rec;
	int rc;

	while ((rc = kt_source_next(source, &rec, err)) > 0) {
		run->lossy |= rec->kind == KT_RECORD_LOST && !run->cut_short;
		run->cut_short = r->obs.nr_items >= KT_RUN_MAX_ITEMS;
		if (rec->kind == KT_RECORD_EVENT && !run->cut_short &&
		    take(r, rec, kt_syscall_step(source)))
			return kt_nomem(err);
	}
	if (rc)
		return rc;
	if (kt_name_samples(&r->obs) || conclude(&r->obs))
		return kt_nomem(err);
	if (!source->trace->live && (!r->saw_switch || !run->cpu_ns))
		return kt_fail(
			err, -ENODATA,
			"the recording does not show how a target was scheduled; make one with 'ktrace whatif -o FILE -- COMMAND'");
	return run->cpu_ns ? 0 : kt_fail(err, -ENODATA, "the target never ran while it was traced");
}

int kt_observe(struct kt_source *source, const char *const marks[KT_NR_MARK_KINDS],
	       const struct kt_log *log, struct kt_observed *run, struct kt_err *err)
{
	struct reader r = { { run, source->trace }, marks };
	struct kt_observer *obs = &r.obs;
	struct kt_source *stacked;
	int rc = kt_source_with_stacks(source, &stacked, err);

	if (rc) {
		kt_source_close(source);
		return rc;
	}
	rc = kt_source_with_syscalls(stacked, &source, err);
	if (rc)
		return rc;
	obs->watched = KT_MAP(struct kt_watched);
	obs->channels = obs->functions = obs->stacks = obs->exiters = KT_MAP(u32);
	rc = read_all(&r, source, err);
	kt_symbols_warn(source->trace, log);
	kt_source_close(source);
	kt_map_fini(&obs->watched);
	kt_map_fini(&obs->channels);
	kt_map_fini(&obs->functions);
	kt_map_fini(&obs->stacks);
	kt_map_fini(&obs->exiters);
	kt_vec_fini(&obs->cpu_ns);
	kt_vec_fini(&obs->wake_ns);
	kt_vec_fini(&obs->unnamed);
	kt_vec_fini(&obs->unnamed_depths);
	kt_vec_fini(&r.layouts);
	return rc;
}

void kt_observed_fini(struct kt_observed *run)
{
	kt_vec_for_each(&run->threads, thread) {
		kt_vec_fini(&thread->spans);
		kt_vec_fini(&thread->ops);
	}
	kt_vec_fini(&run->threads);
	kt_vec_fini(&run->channels);
	kt_vec_fini(&run->functions);
	kt_vec_fini(&run->stacks);
	kt_vec_fini(&run->samples);
	kt_vec_fini(&run->marks);
	kt_arena_fini(&run->arena);
}
