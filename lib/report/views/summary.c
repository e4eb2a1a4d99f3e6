/* --summary: duration, losses, and counts by event, task and CPU. */
#include "report/views/analysis.h"
#include "trace/fields.h"

#define RECENT 256

struct event_count {
	const struct kt_event *event;
	u64 count;
};

struct task_count {
	int tid;
	struct kt_trace *trace;
	u64 count;
};

struct cpu_count {
	u64 count, lost;
};

struct summary {
	u64 count, first, last;
	KT_VEC(struct event_count) events;
	KT_VEC(struct cpu_count) cpus;
	struct kt_map tasks;
	struct task_count *recent[RECENT];
};

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct summary *s = state;
	struct task_count **task = &s->recent[(u32)rec->tid % RECENT];
	size_t cpu = (u16)rec->cpu;

	(void)selected;
	if (unlikely(cpu >= s->cpus.len) && kt_vec_extend(&s->cpus, cpu + 1))
		return -ENOMEM;
	if (unlikely(rec->kind == KT_RECORD_LOST)) {
		s->cpus.items[cpu].lost += rec->lost;
		return 0;
	}
	if (unlikely(rec->event->serial >= s->events.len) &&
	    kt_vec_extend(&s->events, rec->event->serial + 1))
		return -ENOMEM;
	if (unlikely(!*task || (*task)->tid != rec->tid)) {
		s->tasks.value_size = sizeof(**task);
		*task = kt_map_put_int(&s->tasks, (u32)rec->tid);
		if (!*task)
			return -ENOMEM;
		(*task)->tid = rec->tid;
		(*task)->trace = rec->trace;
	}
	(*task)->count++;
	s->cpus.items[cpu].count++;
	s->events.items[rec->event->serial].event = rec->event;
	s->events.items[rec->event->serial].count++;
	s->first = s->count++ ? kt_min(s->first, rec->ts) : rec->ts;
	s->last = kt_max(s->last, rec->ts);
	return 0;
}

#define COUNT_COLUMNS                              \
	{ "count", NULL, KT_COL_COUNT },           \
	{                                          \
		"percent", "SHARE", KT_COL_PERCENT \
	}

/* Several inputs each have their own copy of an event. */
static void add_events(const struct summary *s, struct kt_doc *doc)
{
	static const struct kt_column columns[] = { { "event" }, COUNT_COLUMNS, { NULL } };
	struct kt_table *table = kt_doc_table(doc, "by_event", NULL, columns);
	struct kt_map totals KT_AUTO_MAP = KT_MAP(u64);
	struct kt_buf label KT_AUTO_BUF = { 0 };

	kt_vec_for_each(&s->events, it) {
		u64 *total;

		if (!it->count)
			continue;
		label.len = 0;
		kt_event_label(it->event, &label);
		total = kt_map_put_str(&totals, kt_buf_str(&label));
		doc->failed |= !total || label.failed;
		if (total)
			*total += it->count;
	}
	kt_map_for_each(&totals, u64, total)
		kt_table_row(table, kt_cell_text(kt_map_key(&totals, total, NULL)),
			     kt_cell_u64(*total), kt_cell_percent(*total, s->count));
	kt_table_sort(table, "event", false);
	kt_table_sort(table, "count", true);
}

static void add_tasks(const struct summary *s, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "comm", "TASK" }, { "tid", NULL, KT_COL_INT }, COUNT_COLUMNS, { NULL }
	};
	struct kt_table *table = kt_doc_table(doc, "by_task", NULL, columns);

	kt_map_for_each(&s->tasks, struct task_count, task) {
		struct kt_record rec = { .trace = task->trace, .tid = task->tid };

		kt_table_row(table, kt_cell_text(kt_record_comm(&rec)), kt_cell_s64(task->tid),
			     kt_cell_u64(task->count), kt_cell_percent(task->count, s->count));
	}
	kt_table_sort(table, "count", true);
}

static void add_cpus(const struct summary *s, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "cpu", NULL, KT_COL_INT }, COUNT_COLUMNS, { "lost", NULL, KT_COL_COUNT }, { NULL }
	};
	struct kt_table *table = kt_doc_table(doc, "by_cpu", NULL, columns);

	kt_vec_for_each(&s->cpus, cpu)
		if (cpu->count || cpu->lost)
			kt_table_row(table, kt_cell_s64(cpu - s->cpus.items),
				     kt_cell_u64(cpu->count), kt_cell_percent(cpu->count, s->count),
				     kt_cell_u64(cpu->lost));
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	const struct summary *s = state;
	bool ticks = source->trace->counts_ticks;

	(void)err;
	kt_doc_value(doc, "events", "Events", KT_COL_COUNT, kt_cell_u64(s->count));
	kt_doc_value(doc, ticks ? "duration_ticks" : "duration_ns",
		     ticks ? "Duration in ticks" : "Duration", ticks ? KT_COL_COUNT : KT_COL_TIME,
		     kt_cell_u64(s->last - s->first));
	kt_doc_value(doc, "first_ts", NULL, KT_COL_INT, kt_cell_u64(s->first));
	kt_doc_value(doc, "last_ts", NULL, KT_COL_INT, kt_cell_u64(s->last));
	kt_doc_value(doc, "lost", "Lost", KT_COL_COUNT, kt_cell_u64(source->lost));
	kt_doc_value(doc, "gaps", source->gaps ? "Losses of unknown size" : NULL, KT_COL_COUNT,
		     kt_cell_u64(source->gaps));
	add_events(s, doc);
	add_tasks(s, doc);
	add_cpus(s, doc);
	return 0;
}

static void fini(void *state)
{
	struct summary *s = state;

	kt_vec_fini(&s->events);
	kt_vec_fini(&s->cpus);
	kt_map_fini(&s->tasks);
}

const struct kt_view kt_view_summary = {
	.name = "summary",
	.help = "duration, losses, and counts by event, task and CPU",
	.size = sizeof(struct summary),
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
