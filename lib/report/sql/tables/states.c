/* The table thread_states: each span of one thread in one state. */
#include "trace/decode/states.h"

#include "report/sql/table.h"

enum {
	DUR = KT_SQL_OWN,
	STATE,
	UNINTERRUPTIBLE,
	WAKER_TID
};

static bool wants(const struct kt_event *event, void *unused)
{
	(void)unused;
	return kt_role_schedules(kt_role_of(event));
}

static int emit(void *table, const struct kt_state_span *span)
{
	static const char *const names[] = {
		[KT_STATE_UNKNOWN] = "unknown",	  [KT_STATE_RUNNING] = "running",
		[KT_STATE_RUNNABLE] = "runnable", [KT_STATE_THROTTLED] = "throttled",
		[KT_STATE_BLOCKED] = "blocked",
	};
	const struct kt_thread *thread = span->thread;
	enum kt_state state = span->gap ? KT_STATE_UNKNOWN : span->state;
	struct kt_record rec = { .cpu = state ? thread->cpu : -1,
				 .ts = span->start,
				 thread->trace,
				 .tid = thread->tid };

	if (!thread->tid || span->state == KT_STATE_DEAD || span->gap == KT_GAP_START ||
	    (!state && span->start == span->end))
		return 0;
	kt_sql_start_row(table, &rec);
	kt_sql_set_int(table, DUR, (s64)(span->end - span->start));
	kt_sql_set_text(table, STATE, names[state]);
	if (state == KT_STATE_BLOCKED)
		kt_sql_set_int(table, UNINTERRUPTIBLE, thread->uninterruptible);
	if (state == KT_STATE_RUNNABLE && thread->woken && thread->waker.seen)
		kt_sql_set_int(table, WAKER_TID, thread->waker.tid);
	return kt_sql_emit(table);
}

/* Each input has its own losses, and its own end. */
struct input {
	struct kt_states states;
	u64 last_ts;
};

static int feed(struct kt_sql_table *table, const struct kt_record *rec, bool selected)
{
	const struct kt_cast *cast = kt_cast_of(&table->sql->roles, rec->event);
	struct kt_map *inputs = table->state;
	struct input *input;

	(void)selected;
	inputs->value_size = sizeof(*input);
	input = kt_map_put_int(inputs, (uintptr_t)rec->trace);
	if (!cast || !input)
		return -ENOMEM;
	input->states.on_span = emit;
	input->states.ctx = table;
	table->seen |= cast->role == KT_ROLE_SWITCH;
	/* Which other events are read depends on the query, and these rows must not. */
	if (rec->event && !kt_role_schedules(cast->role))
		return 0;
	table->last_ts = kt_max(table->last_ts, rec->ts);
	input->last_ts = kt_max(input->last_ts, rec->ts);
	return kt_states_feed(&input->states, rec, cast);
}

static int finish(struct kt_sql_table *table)
{
	int rc = 0;

	kt_map_for_each(table->state, struct input, input)
		if (!rc && table->seen)
			rc = kt_states_finish(&input->states, input->last_ts);
	return rc;
}

static void fini(void *inputs)
{
	kt_map_for_each(inputs, struct input, input)
		kt_states_fini(&input->states);
	kt_map_fini(inputs);
}

const struct kt_sql_decoder kt_sql_states = {
	"thread_states",
	"ktrace record -a -e sched:sched_switch -e sched:sched_waking",
	{ { "dur", KT_TYPE_INT },
	  { "state", KT_TYPE_STRING },
	  { "uninterruptible", KT_TYPE_INT },
	  { "waker_tid", KT_TYPE_INT } },
	sizeof(struct kt_map),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
