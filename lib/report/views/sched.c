/* --view sched: run time, wait time and wake-up latency of each task. */
#include "report/views/latency.h"
#include "trace/decode/states.h"

struct task {
	u64 run, wait, throttled, unknown, switches, preempted;
	u64 waited, held; /* before the run that is under way */
	bool woken;
	bool gaps[KT_GAP_CPUS + 1];
	struct kt_sketch latency;
};

struct sched {
	struct kt_roles roles;
	struct kt_states states;
	u64 last_ts;
	bool selected, is_filtered;
};

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return kt_role_schedules(kt_role_of(event));
}

/* A run and the wait before it count if the filter selects the switch that ends the run. */
static int on_span(void *state, const struct kt_state_span *span)
{
	struct task *task = (struct task *)span->thread->data;
	u64 time = span->end - span->start, waited = task->waited, held = task->held;
	struct sched *s = state;
	bool woken = task->woken, throttled = span->state == KT_STATE_THROTTLED;
	bool waits = !span->gap && (throttled || span->state == KT_STATE_RUNNABLE);

	task->waited = waits ? waited + (throttled ? 0 : time) : 0;
	task->held = waits ? held + (throttled ? time : 0) : 0;
	task->woken = waits && span->thread->woken;
	if (span->gap > KT_GAP_START && span->thread->tid) {
		task->unknown += time;
		task->gaps[span->gap] = true;
	}
	if (span->thread->state != KT_STATE_RUNNING || (span->rec ? !s->selected : s->is_filtered))
		return 0;
	task->switches += !!span->rec;
	task->preempted += span->next == KT_STATE_RUNNABLE;
	task->run += span->gap ? 0 : time;
	task->wait += waited;
	task->throttled += held;
	return woken ? kt_sketch_add(&task->latency, waited + held) : 0;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct sched *s = state;
	const struct kt_cast *cast = kt_cast_of(&s->roles, rec->event);

	if (!cast)
		return -ENOMEM;
	if (cast->role == KT_ROLE_SWITCH || kt_role_wakes(cast->role))
		s->last_ts = kt_max(s->last_ts, rec->ts);
	s->selected = selected;
	s->is_filtered |= !selected && cast->role == KT_ROLE_SWITCH;
	return kt_states_feed(&s->states, rec, cast);
}

static int init(void *state, const struct kt_analysis_options *options, struct kt_err *err)
{
	(void)options, (void)err;
	((struct sched *)state)->states = (struct kt_states){ on_span, state, sizeof(struct task) };
	return 0;
}

static void add_row(struct kt_table *table, const struct kt_thread *thread, bool has_throttles)
{
	const struct task *task = (const struct task *)thread->data;
	const struct kt_sketch *latency = &task->latency;
	struct kt_record rec = { .trace = thread->trace, .tid = thread->tid };
	bool known = !task->unknown;

	if (rec.tid && (task->switches || task->run || task->wait))
		kt_table_row(table, kt_cell_text(kt_record_comm(&rec)), kt_cell_s64(rec.tid),
			     known || task->run ? kt_cell_u64(task->run) : kt_cell_none(),
			     known || task->wait ? kt_cell_u64(task->wait) : kt_cell_none(),
			     kt_cell_u64(task->switches), kt_cell_u64(task->preempted),
			     kt_cell_u64(latency->count), kt_cell_percentile(latency, 50),
			     kt_cell_percentile(latency, 90), kt_cell_percentile(latency, 99),
			     kt_cell_percentile(latency, 100), kt_cell_u64(task->unknown),
			     has_throttles ? kt_cell_u64(task->throttled) : kt_cell_none());
}

/* The few switches that the trace has of a task outside its target would mislead. */
static void add_rows(struct sched *s, struct kt_table *table, struct kt_doc *doc,
		     const struct kt_log *log)
{
	bool lacks_switches = false, lacks_cpus = false, has_outsiders = false;

	kt_map_for_each(&s->states.threads, struct kt_thread, thread) {
		const struct task *task = (const struct task *)thread->data;

		if (kt_states_is_outsider(&s->states, thread)) {
			has_outsiders |= thread->tid;
			continue;
		}
		lacks_switches |= task->gaps[KT_GAP_SWITCHES];
		lacks_cpus |= task->gaps[KT_GAP_CPUS];
		add_row(table, thread, s->states.has_throttles);
	}
	if (lacks_switches || lacks_cpus)
		kt_doubt_quietly(log, "unknown-time",
				 "the trace does not show all that some tasks did");
	if (lacks_switches)
		kt_doc_note(doc, "The trace lacks some tasks' switches, so their time is unknown; "
				 "record with -a and no filter to have all.");
	else if (has_outsiders)
		kt_doc_note(doc, "These are the target's tasks; record with -a to have all.");
	if (lacks_cpus)
		kt_doc_note(doc, "Only some CPUs were traced, so time off those is unknown.");
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "comm", "TASK" },
		{ "tid", NULL, KT_COL_INT },
		{ "run_ns", "RUN", KT_COL_TIME },
		{ "wait_ns", "WAIT", KT_COL_TIME },
		{ "switches", NULL, KT_COL_COUNT },
		{ "preempted", NULL, KT_COL_COUNT },
		{ "wakeups", NULL, KT_COL_COUNT },
		{ "wakeup_p50_ns", "P50", KT_COL_TIME },
		{ "wakeup_p90_ns", "P90", KT_COL_TIME },
		{ "wakeup_p99_ns", "P99", KT_COL_TIME },
		{ "wakeup_max_ns", "MAX", KT_COL_TIME },
		{ "unknown_ns", "UNKNOWN", KT_COL_TIME },
		{ "throttled_ns", "THROTTLED", KT_COL_TIME },
		{ NULL },
	};
	struct sched *s = state;
	struct kt_table *table;
	int rc = kt_view_check(source, s->states.has_switches,
			       "-a -e sched:sched_switch -e sched:sched_waking", err);

	if (rc)
		return rc;
	if (kt_states_finish(&s->states, s->last_ts))
		return kt_nomem(err);
	table = kt_doc_table(doc, "tasks", "Time on a CPU and waiting for one; wake-up latency",
			     columns);
	add_rows(s, table, doc, &source->trace->log);
	if (table && !s->states.has_throttles)
		table->columns[kt_table_column(table, "throttled_ns")].flags |= KT_COL_DATA_ONLY;
	kt_table_sort(table, "run_ns", true);
	if (!s->states.has_wakeups)
		kt_doc_note(doc, "Without sched_waking events, only waits after preemption count.");
	return 0;
}

static void fini(void *state)
{
	struct sched *s = state;

	kt_map_for_each(&s->states.threads, struct kt_thread, thread)
		kt_sketch_fini(&((struct task *)thread->data)->latency);
	kt_states_fini(&s->states);
	kt_roles_fini(&s->roles);
}

const struct kt_view kt_view_sched = {
	"sched",
	"run time, wait time and wake-up latency of each task",
	sizeof(struct sched),
	.init = init,
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = fini,
	.pairs = true,
};
