/* --view sched: run time, wait time and wake-up latency of each task. */
#include "report/views/latency.h"

/* A task that leaves the CPU with none of these set is still runnable. */
#define SLEEP_STATES 0xff

enum state {
	UNKNOWN,
	RUNNING,
	PREEMPTED,
	WOKEN,
	ASLEEP,
};

struct task {
	struct kt_trace *trace;
	enum state state, before_run;
	u64 since, waited;
	u64 epoch; /* of losses, when its state was last known */
	u64 run, wait, switches, preempted;
	struct kt_sketch latency;
};

struct sched {
	struct kt_roles roles;
	struct kt_map tasks;
	u64 epoch, last_ts;
	bool seen, has_wakeups, is_filtered;
};

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return kt_role_of(event) == KT_ROLE_SWITCH || kt_role_of(event) == KT_ROLE_WAKE;
}

static struct task *task_of(struct sched *s, u64 tid, const struct kt_record *rec)
{
	struct task *task;

	s->tasks.value_size = sizeof(*task);
	task = kt_map_put_int(&s->tasks, (u32)tid);
	if (!task)
		return NULL;
	if (task->epoch != s->epoch)
		task->state = UNKNOWN;
	task->epoch = s->epoch;
	task->trace = rec->trace;
	return task;
}

static int count_run(struct task *task, u64 end)
{
	if (task->state != RUNNING)
		return 0;
	task->run += kt_elapsed(task->since, end);
	task->wait += task->waited;
	return task->before_run == WOKEN ? kt_sketch_add(&task->latency, task->waited) : 0;
}

/* A run and the wait before it count if the filter selects the switch that ends the run. */
static int take_switch(struct sched *s, const struct kt_cast *cast, const struct kt_record *rec,
		       bool selected)
{
	struct task *prev = task_of(s, kt_cast_int(cast, 0, rec), rec);
	struct task *next = task_of(s, kt_cast_int(cast, 2, rec), rec);
	bool runnable = !(kt_cast_int(cast, 1, rec) & SLEEP_STATES);

	if (!prev || !next || (selected && count_run(prev, rec->ts)))
		return -ENOMEM;
	s->seen = true;
	s->is_filtered |= !selected;
	prev->switches += selected;
	prev->preempted += selected && runnable;
	prev->state = runnable ? PREEMPTED : ASLEEP;
	prev->since = rec->ts;
	next->before_run = next->state;
	next->waited = next->state == WOKEN || next->state == PREEMPTED ?
			       kt_elapsed(next->since, rec->ts) :
			       0;
	next->state = RUNNING;
	next->since = rec->ts;
	return 0;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct sched *s = state;
	const struct kt_cast *cast;
	struct task *task;

	if (rec->kind == KT_RECORD_LOST) {
		s->epoch++;
		return 0;
	}
	cast = kt_cast_of(&s->roles, rec->event);
	if (!cast || (cast->role != KT_ROLE_SWITCH && cast->role != KT_ROLE_WAKE))
		return cast ? 0 : -ENOMEM;
	s->last_ts = kt_max(s->last_ts, rec->ts);
	if (cast->role == KT_ROLE_SWITCH)
		return take_switch(s, cast, rec, selected);
	s->has_wakeups = true;
	task = task_of(s, kt_cast_int(cast, 0, rec), rec);
	if (task && (task->state == ASLEEP || task->state == UNKNOWN)) {
		task->state = WOKEN;
		task->since = rec->ts;
	}
	return task ? 0 : -ENOMEM;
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
		{ NULL },
	};
	struct sched *s = state;
	struct kt_table *table;
	int rc = kt_view_check(source, s->seen, "-a -e sched:sched_switch -e sched:sched_waking",
			       err);

	if (rc)
		return rc;
	table = kt_doc_table(doc, "tasks", "Time on a CPU and waiting for one; wake-up latency",
			     columns);
	kt_map_for_each(&s->tasks, struct task, task) {
		struct kt_record rec = { .trace = task->trace,
					 .tid = (int)kt_map_key_int(&s->tasks, task) };
		const struct kt_sketch *latency = &task->latency;

		if (!s->is_filtered && task->epoch == s->epoch && count_run(task, s->last_ts))
			return kt_nomem(err);
		if (rec.tid && (task->switches || task->run || task->wait))
			kt_table_row(
				table, kt_cell_text(kt_record_comm(&rec)), kt_cell_s64(rec.tid),
				kt_cell_u64(task->run), kt_cell_u64(task->wait),
				kt_cell_u64(task->switches), kt_cell_u64(task->preempted),
				kt_cell_u64(latency->count), kt_cell_percentile(latency, 50),
				kt_cell_percentile(latency, 90), kt_cell_percentile(latency, 99),
				kt_cell_percentile(latency, 100));
	}
	kt_table_sort(table, "run_ns", true);
	if (!s->has_wakeups)
		kt_doc_note(doc, "Without sched_waking events, only waits after preemption count.");
	return 0;
}

static void fini(void *state)
{
	struct sched *s = state;

	kt_map_for_each(&s->tasks, struct task, task)
		kt_sketch_fini(&task->latency);
	kt_map_fini(&s->tasks);
	kt_roles_fini(&s->roles);
}

const struct kt_view kt_view_sched = {
	"sched",
	"run time, wait time and wake-up latency of each task",
	sizeof(struct sched),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = fini,
	.pairs = true,
};
