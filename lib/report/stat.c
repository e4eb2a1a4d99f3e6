#include "report/stat.h"

#include <ctype.h>

static const struct kt_column event_columns[] = {
	{ "event", NULL, KT_COL_TEXT },
	{ "count", NULL, KT_COL_COUNT },
	{ "per_second", "PER SECOND", KT_COL_REAL },
	{ "bar", "", KT_COL_BAR },
	{ "filter", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ NULL },
};

static bool is_known(const struct kt_stat_line *line)
{
	return !line->missing && line->missed < 1;
}

static const struct kt_stat_line *known_line(const struct kt_stat *stat, const char *name)
{
	kt_vec_for_each(&stat->lines, line)
		if (kt_streq(line->name, name) && is_known(line))
			return line;
	return NULL;
}

/* In JSON, "page-faults" is "page_faults" and "msr/tsc/" is "msr_tsc". */
static const char *key_of(const char *name, const char *suffix, struct kt_doc *doc)
{
	char *key = kt_arena_printf(&doc->arena, "%.*s%s",
				    (int)strlen(name) - kt_ends_with(name, "/"), name, suffix);

	doc->failed |= !key;
	for (char *c = key; c && *c; c++)
		*c = isalnum((u8)*c) ? *c : '_';
	return key ?: "";
}

static void add_counter(const struct kt_stat_line *line, struct kt_doc *doc)
{
	const struct kt_counter *kind = &line->counter.kind;
	enum kt_column_type type = kind->is_time ? KT_COL_TIME :
				   kind->scale	 ? KT_COL_REAL :
						   KT_COL_COUNT;
	struct kt_cell cell = kind->scale ? kt_cell_real((double)line->count * kind->scale) :
					    kt_cell_u64(line->count);
	const char *title =
		kind->unit ? kt_arena_printf(&doc->arena, "%s (%s)", line->name, kind->unit) :
			     line->name;

	kt_doc_value(doc, key_of(line->name, kind->is_time ? "_ns" : "", doc),
		     is_known(line) ? title : NULL, type, is_known(line) ? cell : kt_cell_none());
	if (kind->unit)
		kt_doc_value(doc, key_of(line->name, "_unit", doc), NULL, KT_COL_TEXT,
			     kt_cell_text(kind->unit));
	if (line->missed > KT_STAT_SLACK)
		kt_doc_value(doc, key_of(line->name, "_counted_percent", doc), NULL, KT_COL_PERCENT,
			     kt_cell_real(100 * (1 - line->missed)));
}

static void add_ratios(const struct kt_stat *stat, struct kt_doc *doc)
{
	for (const struct kt_stat_ratio *ratio = kt_stat_ratios; ratio->key; ratio++) {
		const struct kt_stat_line *part = known_line(stat, ratio->part);
		const struct kt_stat_line *whole = known_line(stat, ratio->whole);

		if (part && whole && whole->count)
			kt_doc_value(doc, ratio->key, ratio->title,
				     ratio->factor == 100 ? KT_COL_PERCENT : KT_COL_REAL,
				     kt_cell_real(ratio->factor * (double)part->count /
						  (double)whole->count));
	}
}

static void add_notes(const struct kt_stat *stat, struct kt_doc *doc)
{
	KT_AUTO_BUF struct kt_buf turns = { 0 };
	bool user_only = false;

	kt_vec_for_each(&stat->lines, line) {
		if (line->missed >= 1)
			kt_doc_note(
				doc,
				"%s never had a turn, so it is unknown; run for longer, or count fewer things.",
				line->name);
		else if (line->missed > KT_STAT_SLACK)
			kt_buf_printf(&turns, "%s%s %.1f%%", turns.len ? ", " : "", line->name,
				      100 * (1 - line->missed));
		if (line->counter.kind.reach == KT_COUNTS_MACHINE && kt_plan_is_scoped(stat->plan))
			kt_doc_note(doc, "%s knows no tasks, so it is the whole machine's.",
				    line->name);
		if (line->counter.kind.misses_cores)
			kt_doc_note(doc, "%s counts on only some kinds of core%s.", line->name,
				    line->counter.follower.open_task ?
					    ", and is not scaled for any turns that it took" :
					    "");
		user_only |= line->counter.user_only && !line->missing;
	}
	if (turns.len)
		kt_doc_note(doc, KT_STAT_SCALED " Time counted: %s.", kt_buf_str(&turns));
	if (user_only)
		kt_doc_note(doc, KT_STAT_USER_ONLY);
}

void kt_stat_doc_counters(const struct kt_stat *stat, u64 span_ns, struct kt_doc *doc)
{
	const struct kt_stat_line *clock = known_line(stat, "task-clock");

	kt_vec_for_each(&stat->lines, line)
		if (!line->is_event)
			add_counter(line, doc);
	if (span_ns && kt_plan_is_scoped(stat->plan))
		kt_doc_value(doc, "cpus_used", "CPUs used", KT_COL_REAL,
			     clock ? kt_cell_real((double)clock->count / (double)span_ns) :
				     kt_cell_none());
	add_ratios(stat, doc);
	add_notes(stat, doc);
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
	kt_stat_doc_counters(stat, span_ns, doc);
	add_events(stat, span_ns, doc);
	return 0;
}
