/* Follows each thread of the target through the scheduler's events. */
#include "report/whatif/observe/observer.h"
#include "trace/stack/stacks.h"
#include "trace/stack/symbolize.h"

#define MAX_CPUS 8192
#define MAX_WAKE_TIMES 4096

struct layout {
	const struct kt_cast *cast;
	unsigned int marks; /* a bit for each kind of mark that it is */
	enum kt_library_call call;
	const struct kt_field *object; /* of that */
	bool sends_locally, grows;
};

struct reader {
	struct kt_observer obs;
	const char *const *marks;
	KT_VEC(struct layout) layouts; /* by event serial */
	struct kt_roles roles;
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

static void learn_names(struct kt_observer *obs, struct kt_run_thread *thread, bool has_argv)
{
	const struct kt_task *task = kt_procs_find(obs->trace->procs, thread->tid);

	if (task && task->tgid != KT_UNKNOWN)
		thread->tgid = task->tgid;
	if (task && task->comm[0])
		memcpy(thread->comm, task->comm, sizeof(thread->comm));
	if (task && !has_argv && thread->tid == thread->tgid &&
	    !kt_streq(kt_task_cmdline(task), thread->command ?: ""))
		thread->command = kt_arena_strdup(&obs->run->arena, kt_task_cmdline(task));
}

static struct kt_watched *watched_of(struct kt_thread *thread)
{
	return thread ? (struct kt_watched *)thread->data : NULL;
}

static int add_thread(struct kt_observer *obs, struct kt_thread *new, u32 creator, u64 start)
{
	struct kt_run_thread thread = { new->tid, new->tid, "<...>", creator, start, start };

	learn_names(obs, &thread, false);
	*watched_of(new) = (struct kt_watched){ (u32)obs->run->threads.len, .known = true };
	return kt_vec_push(&obs->run->threads, thread);
}

/* Sets *@found to NULL for a task outside the target. */
static int watch(struct kt_observer *obs, const struct kt_record *rec, int tid,
		 struct kt_thread **found)
{
	struct kt_thread *thread = kt_states_thread(&obs->states, rec, tid);
	const struct kt_task *task;

	*found = thread && watched_of(thread)->known && !watched_of(thread)->dead ? thread : NULL;
	if (!thread || watched_of(thread)->known)
		return thread ? 0 : -ENOMEM;
	task = tid ? kt_procs_find(obs->trace->procs, tid) : NULL;
	if (!task || !task->in_target)
		return 0;
	if (!obs->run->threads.len)
		obs->run->start = obs->now;
	*found = thread;
	return add_thread(obs, thread, KT_NO_INDEX, obs->run->start);
}

static struct kt_run_span plain_span(enum kt_span_kind kind)
{
	return (struct kt_run_span){ .waker = KT_NO_INDEX, KT_NO_INDEX, KT_NO_INDEX, kind };
}

static int add_run(struct kt_observer *obs, struct kt_run_thread *thread, int on)
{
	size_t cpu = (unsigned int)on % MAX_CPUS;

	if (kt_vec_extend(&obs->cpu_ns, cpu + 1))
		return -ENOMEM;
	obs->cpu_ns.items[cpu] += obs->now - thread->end;
	thread->cpu_ns += obs->now - thread->end;
	return 0;
}

/* The replay needs every moment of a thread, so a span in doubt counts as its likeliest state. */
static int on_span(void *ctx, const struct kt_state_span *ended)
{
	struct kt_watched *watched = watched_of(ended->thread);
	bool ran = ended->state == KT_STATE_RUNNING;
	struct kt_run_span span = plain_span(ran ? KT_SPAN_RUNNING : KT_SPAN_RUNNABLE);
	struct kt_observer *obs = ctx;
	struct kt_run_thread *thread;

	if (!watched->known || watched->dead ||
	    (ended->rec ? ran && ended->next == KT_STATE_RUNNING : !ran))
		return 0;
	thread = kt_thread_of(obs, watched);
	if (ran || ended->next == KT_STATE_RUNNING)
		learn_names(obs, thread, watched->has_argv);
	if (ran && add_run(obs, thread, ended->thread->cpu))
		return -ENOMEM;
	if (ended->state == KT_STATE_BLOCKED)
		span = watched->has_wake ? watched->wake : plain_span(KT_SPAN_OUTSIDER);
	if (ended->thread->woken && !ended->gap && ended->rec && !ended->rec->tid &&
	    obs->wake_ns.len < MAX_WAKE_TIMES && kt_vec_push(&obs->wake_ns, obs->now - thread->end))
		return -ENOMEM;
	watched->has_wake &= ended->next != KT_STATE_RUNNING;
	watched->sent_locally = false;
	watched->dead = ended->next == KT_STATE_DEAD;
	span.start = thread->end;
	span.end = thread->end = obs->now;
	obs->nr_items++;
	return kt_vec_push(&thread->spans, span);
}

static enum kt_span_kind wait_kind(const struct kt_observer *obs, const struct kt_thread *sleeper,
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

static struct kt_run_span blame(const struct kt_observer *obs, struct kt_thread *woken,
				const struct kt_watched *waker)
{
	const struct kt_watched *sleeper = watched_of(woken);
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
	span.awaits = sleeper->in_op;
	span.channel = sleeper->in_op && sleeper->op.kind != KT_OP_POLL ? sleeper->op.channel :
									  span.waker_channel;
	span.kind = wait_kind(obs, woken, &span);
	return span;
}

static struct kt_run_span interrupted(struct kt_thread *sleeper, const struct kt_record *rec)
{
	const struct kt_watched *watched = watched_of(sleeper);
	bool timed = !sleeper->uninterruptible && rec->flags & KT_FLAG_HARDIRQ;
	struct kt_run_span span = plain_span(timed ? KT_SPAN_TIMER : KT_SPAN_IO);

	span.awaits = timed ? watched->in_op : !sleeper->uninterruptible;
	if (timed && watched->in_op)
		span.channel = watched->op.channel;
	return span;
}

/*
 * An interrupt runs in the name of whichever task it lands on, which is not to blame. But a packet
 * for this machine is delivered by a soft interrupt within its sender's call.
 */
static struct kt_run_span explain_wake(const struct kt_observer *obs, struct kt_thread *sleeper,
				       struct kt_thread *waker, const struct kt_record *rec)
{
	bool inside = waker && waker != sleeper;
	bool looped = inside && watched_of(waker)->sent_locally && !sleeper->uninterruptible &&
		      !(rec->flags & KT_FLAG_HARDIRQ);

	if (rec->flags & KT_FLAG_INTERRUPT && !looped)
		return interrupted(sleeper, rec);
	if (inside)
		return blame(obs, sleeper, watched_of(waker));
	return plain_span(sleeper->uninterruptible ? KT_SPAN_IO : KT_SPAN_OUTSIDER);
}

static int on_fork(struct kt_observer *obs, const struct kt_watched *parent,
		   const struct kt_record *rec, int tid)
{
	struct kt_thread *child = kt_states_thread(&obs->states, rec, tid);

	if (!child || kt_states_born(&obs->states, child, rec))
		return -ENOMEM;
	return add_thread(obs, child, parent->index, obs->now);
}

static int on_scheduler(struct kt_observer *obs, const struct kt_cast *cast,
			struct kt_thread *current, const struct kt_record *rec)
{
	int tid = (int)kt_cast_int(cast, cast->role == KT_ROLE_SWITCH ? 2 : 0, rec);
	struct kt_thread *other;

	if (cast->role == KT_ROLE_CHILD)
		return current ? on_fork(obs, watched_of(current), rec, tid) : 0;
	if (watch(obs, rec, tid, &other))
		return -ENOMEM;
	if (other && cast->role == KT_ROLE_WAKING) {
		watched_of(other)->wake = explain_wake(obs, other, current, rec);
		watched_of(other)->has_wake = true;
		obs->run->nr_wake_ups++;
	}
	return kt_states_feed(&obs->states, rec, cast);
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

static const struct layout *layout_of(struct reader *r, const struct kt_event *event)
{
	struct layout *layout;

	if (kt_vec_extend(&r->layouts, (size_t)event->serial + 1))
		return NULL;
	layout = &r->layouts.items[event->serial];
	if (layout->cast)
		return layout;
	for (unsigned int kind = 0; kind < KT_NR_MARK_KINDS; kind++)
		layout->marks |= (unsigned int)lists_event(r->marks[kind], event) << kind;
	layout->object = kt_event_field(event, "object");
	for (int call = KT_LIBRARY_JOIN; layout->object && call < KT_NR_LIBRARY_CALLS; call++)
		if (lists_event(kt_library_events[call], event))
			layout->call = call;
	layout->sends_locally = lists_event("net:netif_rx", event);
	layout->grows = lists_event("kmem:rss_stat", event);
	layout->cast = kt_cast_of(&r->roles, event);
	return layout->cast ? layout : NULL;
}

static int take(struct reader *r, const struct kt_record *rec, const struct kt_syscall_step *step)
{
	const struct layout *layout = layout_of(r, rec->event);
	enum kt_role role = layout ? layout->cast->role : KT_ROLE_NONE;
	bool schedules = role == KT_ROLE_SWITCH || role == KT_ROLE_WAKING || role == KT_ROLE_CHILD;
	struct kt_observer *obs = &r->obs;
	struct kt_thread *current;

	obs->run->large |= layout && layout->grows && !layout->marks;
	if (!layout || (!schedules && role != KT_ROLE_SAMPLE && !layout->marks && !layout->call &&
			!layout->sends_locally && !step))
		return layout ? 0 : -ENOMEM;
	/* No two records get one time, so that every edge of the graph points forwards. */
	obs->now = kt_max(obs->now + 1, rec->ts);
	obs->run->nr_events++;
	if (watch(obs, rec, rec->tid, &current))
		return -ENOMEM;
	if (current && (role != KT_ROLE_SAMPLE || !current->state) &&
	    kt_states_running(&obs->states, current, rec))
		return -ENOMEM;
	if (current && add_marks(obs, watched_of(current), layout->marks))
		return -ENOMEM;
	if (schedules)
		return on_scheduler(obs, layout->cast, current, rec);
	if (current && layout->sends_locally && !(rec->flags & KT_FLAG_HARDIRQ))
		watched_of(current)->sent_locally = true;
	if (current && layout->call)
		return kt_observe_library(obs, watched_of(current), layout->call,
					  kt_field_int(layout->object, rec));
	if (current && role == KT_ROLE_SAMPLE)
		return kt_observe_sample(obs, watched_of(current), rec);
	return current && step ? kt_observe_call(obs, watched_of(current), step) : 0;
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

	if (kt_states_finish(&obs->states, ++obs->now))
		return -ENOMEM;
	kt_vec_for_each(&run->threads, thread) {
		thread->killed =
			!thread->exit_ts && kt_map_get_int(&obs->exiters, (u64)thread->tgid);
		run->cpu_ns += thread->cpu_ns;
		run->end = kt_max(run->end, thread->end);
	}
	kt_vec_sort(&obs->wake_ns, compare_u64);
	run->wake_ns = obs->wake_ns.len ? obs->wake_ns.items[obs->wake_ns.len / 2] : 0;
	run->large |= !!kt_trace_note(obs->trace, KT_NOTE_LARGE, NULL);
	run->nr_cpus = count_cpus(obs);
	run->machine_cpus = (u32)kt_max(obs->trace->nr_cpus, 0);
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
	if (!source->trace->live && (!r->obs.states.has_switches || !run->cpu_ns))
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
	obs->states = (struct kt_states){ on_span, obs, sizeof(struct kt_watched) };
	obs->channels = obs->functions = obs->stacks = obs->exiters = obs->handles = KT_MAP(u32);
	obs->held = KT_MAP(u64);
	rc = read_all(&r, source, err);
	kt_symbols_warn(source->trace, log);
	kt_source_close(source);
	kt_states_fini(&obs->states);
	kt_roles_fini(&r.roles);
	kt_map_fini(&obs->channels);
	kt_map_fini(&obs->functions);
	kt_map_fini(&obs->stacks);
	kt_map_fini(&obs->exiters);
	kt_map_fini(&obs->handles);
	kt_map_fini(&obs->held);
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
	kt_vec_fini(&run->holds);
	kt_arena_fini(&run->arena);
}
