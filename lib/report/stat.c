#include "report/stat.h"

static const struct kt_column event_columns[] = {
	{ "event", NULL, KT_COL_TEXT },
	{ "count", NULL, KT_COL_COUNT },
	{ "per_second", "PER SECOND", KT_COL_REAL },
	{ "bar", "", KT_COL_BAR },
	{ "filter", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ NULL },
};

static u64 count_of(const struct kt_stat *stat, const char *name)
{
	kt_vec_for_each(&stat->lines, line)
		if (kt_streq(line->name, name))
			return line->count;
	return 0;
}

/* "page-faults" is "page_faults" in JSON. */
static void add_counter(const struct kt_stat_line *line, struct kt_doc *doc)
{
	bool is_time = line->counter.kind.is_time;
	char *key = kt_arena_printf(&doc->arena, "%s%s", line->name, is_time ? "_ns" : "");

	doc->failed |= !key;
	for (char *c = key; c && *c; c++)
		if (*c == '-')
			*c = '_';
	if (key)
		kt_doc_value(doc, key, line->missing ? NULL : line->name,
			     is_time ? KT_COL_TIME : KT_COL_COUNT,
			     line->missing ? kt_cell_none() : kt_cell_u64(line->count));
}

static void add_counters(const struct kt_stat *stat, u64 span_ns, struct kt_doc *doc)
{
	bool scaled = false, user_only = false;

	kt_vec_for_each(&stat->lines, line) {
		if (!line->is_event)
			add_counter(line, doc);
		scaled |= line->counter.scaled;
		user_only |= line->counter.user_only && !line->missing;
	}
	if (span_ns && kt_plan_is_scoped(stat->plan))
		kt_doc_value(doc, "cpus_used", "CPUs used", KT_COL_REAL,
			     kt_cell_real((double)count_of(stat, "task-clock") / (double)span_ns));
	if (count_of(stat, "cycles"))
		kt_doc_value(doc, "instructions_per_cycle", "Instructions per cycle", KT_COL_REAL,
			     kt_cell_real((double)count_of(stat, "instructions") /
					  (double)count_of(stat, "cycles")));
	if (scaled)
		kt_doc_note(doc, KT_STAT_SCALED);
	if (user_only)
		kt_doc_note(doc, KT_STAT_USER_ONLY);
}

static void add_events(const struct kt_stat *stat, u64 span_ns, struct kt_doc *doc)
{
	struct kt_table *table = NULL;
	size_t silent = 0;

	kt_vec_for_each(&stat->lines, line) {
		if (!line->is_event)
			continue;
		table = table ?: kt_doc_table(doc, "events", NULL, event_columns);
		if (!line->count && !line->named) {
			silent++;
			continue;
		}
		kt_table_row(table, kt_cell_text(line->name), kt_cell_u64(line->count),
			     span_ns ? kt_cell_real((double)line->count * 1e9 / (double)span_ns) :
				       kt_cell_none(),
			     kt_cell_u64(line->count),
			     line->filter ? kt_cell_text(line->filter) : kt_cell_none());
	}
	if (table)
		kt_table_sort(table, "count", true);
	if (silent)
		kt_doc_note(doc, "%zu more %s did not fire.", silent,
			    silent == 1 ? "event" : "events");
}

int kt_stat_doc(struct kt_stat *stat, bool last, u64 span_ns, struct kt_doc *doc,
		struct kt_err *err)
{
	int rc = kt_stat_read(stat, last, err);

	if (rc)
		return rc;
	add_counters(stat, span_ns, doc);
	add_events(stat, span_ns, doc);
	return 0;
}
