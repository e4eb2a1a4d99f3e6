#include "report/why/span/history.h"

#include "trace/process/fds/fds.h"

#define MAX_SIZE (1 << 18) /* stretches, samples and turns that are left after trimming */
#define TRIM_EVERY 8192
#define MAX_PATHS (1 << 18)
#define MAX_NAMES 65536
#define SHORT_STACK 2 /* user frames, once there are MAX_PATHS */

static struct kt_past *past_of(struct kt_thread *thread)
{
	return (struct kt_past *)thread->data;
}

static const char *keep_name(struct kt_history *history, const char *name, size_t len)
{
	if (history->roles.names.len >= MAX_NAMES && !kt_map_get(&history->roles.names, name, len))
		return "one of too many to list";
	return kt_roles_name(&history->roles, name, len);
}

static const char *update_comm(struct kt_history *history, struct kt_thread *thread)
{
	const struct kt_task *task = kt_procs_find(history->trace->procs, thread->tid);
	const char *comm = task && *task->comm ? task->comm : "an unnamed task";
	struct kt_past *past = past_of(thread);

	if (!past->comm || !kt_streq(past->comm, comm))
		past->comm = keep_name(history, comm, strlen(comm));
	return past->comm;
}

static bool continues(const struct kt_stretch *last, const struct kt_stretch *next)
{
	return last->state == next->state && last->end == next->start && last->cpu == next->cpu &&
	       last->name == next->name && last->gap == next->gap;
}

static int on_span(void *ctx, const struct kt_state_span *span)
{
	struct kt_history *history = ctx;
	const struct kt_thread *thread = span->thread;
	struct kt_past *past = past_of(span->thread);
	struct kt_stretch stretch = past->now;
	bool running = span->state == KT_STATE_RUNNING;

	past->now.file = NULL;
	if (running != (span->next == KT_STATE_RUNNING))
		past->now = (struct kt_stretch){ 0 };
	stretch.start = span->start;
	stretch.end = span->end;
	stretch.state = span->state;
	stretch.gap = span->gap;
	stretch.cpu = span->state == KT_STATE_RUNNABLE ? thread->cpu : 0;
	stretch.waker = thread->waker.seen ? thread->waker.tid : KT_WAKER_UNSEEN;
	if (span->state == KT_STATE_THROTTLED)
		stretch.name = kt_procs_cgroup(history->trace->procs, thread->tid)->path;
	if (past->stretches.len && continues(kt_vec_last(&past->stretches), &stretch)) {
		kt_vec_last(&past->stretches)->end = stretch.end;
		kt_vec_last(&past->stretches)->waker = stretch.waker;
	} else if (thread->tid && stretch.end > stretch.start && span->state != KT_STATE_DEAD) {
		history->size++;
		if (!kt_vec_push(&past->stretches, stretch))
			return 0;
		free(stretch.file);
		return -ENOMEM;
	}
	free(stretch.file);
	return 0;
}

int kt_history_init(struct kt_history *history, struct kt_trace *trace)
{
	*history = (struct kt_history){
		trace,
		{ on_span, history, sizeof(struct kt_past) },
		.stacks = kt_calltree_new("", "", KT_WEIGHT_NS),
		.cpus = KT_MAP(kt_turns),
		.trim_at = TRIM_EVERY,
	};
	return history->stacks ? 0 : -ENOMEM;
}

static int on_switch(struct kt_history *history, const struct kt_record *rec,
		     const struct kt_cast *cast)
{
	struct kt_states *states = &history->states;
	struct kt_thread *prev = kt_states_thread(states, rec, (int)kt_cast_int(cast, 0, rec));
	struct kt_thread *next = kt_states_thread(states, rec, (int)kt_cast_int(cast, 2, rec));
	kt_turns *turns = kt_map_put_int(&history->cpus, (u64)rec->cpu);
	struct kt_turn *last;

	if (!prev || !next || !turns || !update_comm(history, prev) ||
	    !update_comm(history, next) || (!turns->len && !kt_vec_add(turns)))
		return -ENOMEM;
	last = kt_vec_last(turns);
	last->shared = !last->comm || last->tid != prev->tid;
	last->tid = prev->tid;
	last->comm = past_of(prev)->comm;
	history->size++;
	return kt_vec_push(turns, (struct kt_turn){ rec->ts, past_of(next)->comm, next->tid });
}

static int note_file(struct kt_history *history, const struct kt_record *rec,
		     struct kt_stretch *stretch)
{
	const struct kt_open_file *file =
		stretch->arg <= INT32_MAX ? kt_fd_find(rec->trace, rec->tid, (int)stretch->arg) :
					    NULL;

	free(stretch->file);
	stretch->file = NULL;
	if (!file)
		return 0;
	history->scratch.len = 0;
	kt_open_file_text(&history->scratch, file, rec->ts);
	stretch->file = strdup(kt_buf_str(&history->scratch));
	return stretch->file ? 0 : -ENOMEM;
}

/* The sample of a switch comes just after the switch, and stands for one event and no time. */
static int on_sample(struct kt_history *history, const struct kt_record *rec,
		     const struct kt_cast *cast)
{
	struct kt_thread *thread = kt_states_thread(&history->states, rec, rec->tid);
	u64 period = kt_cast_int(cast, 1, rec);
	struct kt_stack stack = *rec->stack;
	struct kt_past *past;
	u32 path = 0;

	if (history->stacks->paths.len >= MAX_PATHS) {
		history->full = true;
		stack.nr_user = kt_min(stack.nr_user, SHORT_STACK);
		stack.nr_kernel = history->stacks->paths.len < 2 * MAX_PATHS ? stack.nr_kernel : 0;
	}
	if (!thread ||
	    kt_calltree_enter_stack(history->stacks, &path, rec->trace, rec->tid, &stack))
		return -ENOMEM;
	past = past_of(thread);
	if (period > 1) {
		history->period = period;
		history->size++;
		return kt_states_running(&history->states, thread, rec) ?:
			       kt_vec_push(&past->samples, (struct kt_sample){ rec->ts, path });
	}
	if (thread->state == KT_STATE_RUNNING)
		return 0;
	past->now.path = path;
	past->now.arg = cast->refs[3].field ? kt_cast_int(cast, 3, rec) : UINT64_MAX;
	return thread->state == KT_STATE_BLOCKED ? note_file(history, rec, &past->now) : 0;
}

static int on_interrupt(struct kt_history *history, const struct kt_record *rec,
			const struct kt_cast *cast)
{
	struct kt_thread *thread = kt_states_thread(&history->states, rec, rec->tid);
	const char *name = NULL;

	if (!thread || thread->state != KT_STATE_RUNNING)
		return thread ? 0 : -ENOMEM;
	if (cast->role == KT_ROLE_VECTOR_ENTER || cast->role == KT_ROLE_IRQ_ENTER) {
		name = kt_interrupt_name(&history->roles, cast, rec);
		if (!name)
			return -ENOMEM;
	}
	if (kt_states_flush(&history->states, thread, rec->ts))
		return -ENOMEM;
	past_of(thread)->now.name = name;
	return 0;
}

int kt_history_feed(struct kt_history *history, const struct kt_record *rec)
{
	const struct kt_cast *cast = kt_cast_of(&history->roles, rec->event);

	if (!cast || kt_states_feed(&history->states, rec, cast))
		return -ENOMEM;
	switch (cast->role) {
	case KT_ROLE_SWITCH:
		return on_switch(history, rec, cast);
	case KT_ROLE_SAMPLE:
		return rec->stack && rec->tid > 0 ? on_sample(history, rec, cast) : 0;
	case KT_ROLE_IRQ_ENTER:
	case KT_ROLE_IRQ_EXIT:
	case KT_ROLE_VECTOR_ENTER:
	case KT_ROLE_VECTOR_EXIT:
		return rec->tid > 0 ? on_interrupt(history, rec, cast) : 0;
	default:
		return 0;
	}
}

int kt_history_running(struct kt_history *history, const struct kt_record *rec)
{
	struct kt_thread *thread = kt_states_thread(&history->states, rec, rec->tid);

	return thread ? kt_states_running(&history->states, thread, rec) : -ENOMEM;
}

int kt_history_of(struct kt_history *history, const struct kt_record *rec, int tid,
		  const struct kt_past **past)
{
	struct kt_thread *thread = kt_states_thread(&history->states, rec, tid);

	if (!thread || !update_comm(history, thread))
		return -ENOMEM;
	*past = past_of(thread);
	if (thread->since >= rec->ts || !thread->state)
		return 0;
	return kt_states_flush(&history->states, thread, rec->ts);
}

const kt_turns *kt_history_turns(const struct kt_history *history, int cpu)
{
	return kt_map_get_int(&history->cpus, (u64)cpu);
}

/* Drops the first @count items, or more to leave at most @most. Gives how many are left. */
#define DROP(v, count, most)                                               \
	({                                                                 \
		size_t left_ = kt_min((v)->len - (count), most);           \
		if (left_)                                                 \
			memmove((v)->items, (v)->items + (v)->len - left_, \
				left_ * sizeof(*(v)->items));              \
		else                                                       \
			kt_vec_fini(v);                                    \
		(v)->len = left_;                                          \
	})

static size_t trim_past(struct kt_past *past, u64 horizon, size_t most)
{
	size_t old = kt_vec_count_up_to(&past->stretches, end, horizon);

	for (size_t i = 0; i < past->stretches.len && (i < old || past->stretches.len - i > most);
	     i++)
		free(past->stretches.items[i].file);
	return DROP(&past->stretches, old, most) +
	       DROP(&past->samples, kt_vec_count_up_to(&past->samples, ts, horizon), most);
}

static size_t trim_all(struct kt_history *history, u64 horizon, size_t most)
{
	struct kt_map *threads = &history->states.threads;
	struct kt_thread *next = kt_map_next(threads, NULL);
	size_t size = 0;

	for (struct kt_thread *thread; (thread = next);) {
		size_t left = trim_past(past_of(thread), horizon, most);

		next = kt_map_next(threads, thread);
		size += left;
		if (!left && thread->state == KT_STATE_DEAD)
			kt_map_del(threads, thread);
	}
	kt_map_for_each(&history->cpus, kt_turns, turns) {
		size_t begun = kt_vec_count_up_to(turns, start, horizon);

		size += DROP(turns, begun ? begun - 1 : 0, most);
	}
	return size;
}

void kt_history_trim(struct kt_history *history, u64 horizon)
{
	size_t most = MAX_SIZE;

	if (history->size < history->trim_at)
		return;
	while ((history->size = trim_all(history, horizon, most)) > MAX_SIZE && most > 1)
		most /= 2;
	history->trim_at = history->size * 3 / 2 + history->states.threads.len + TRIM_EVERY;
}

void kt_history_fini(struct kt_history *history)
{
	trim_all(history, UINT64_MAX, 0);
	kt_map_for_each(&history->states.threads, struct kt_thread, thread)
		free(past_of(thread)->now.file);
	kt_states_fini(&history->states);
	kt_roles_fini(&history->roles);
	kt_calltree_free(history->stacks);
	kt_map_fini(&history->cpus);
	kt_buf_fini(&history->scratch);
}
