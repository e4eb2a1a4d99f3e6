/* The views that are aggregations: --by with --sum and --hist, and --view stacks. */
#include "aggregate/query.h"
#include "base/units.h"
#include "report/hist_table.h"
#include "report/views/analysis.h"

#define MAX_ROWS 500000

struct by {
	struct kt_hist_set set;
	struct kt_hist *hist;
	struct kt_hist_totals totals;
	const char *sum;
};

static int init_by(void *state, const struct kt_analysis_options *options, struct kt_err *err)
{
	const char *keys = options->by, *sum = options->sum;
	struct kt_hist_query query = { { &keys, keys != NULL },
				       { &sum, sum != NULL },
				       options->hist,
				       .as_shown = true,
				       .max_rows = MAX_ROWS };
	struct by *by = state;
	int rc;

	if (sum && sum[strcspn(sum, ", ")])
		return kt_mistake(err, "--sum takes one field; 'ktrace hist -i' takes several");
	rc = kt_hist_query_events(NULL, &query, (struct kt_hist_choice){ 0 }, &by->set, err);
	by->hist = rc ? NULL : by->set.hists.items[0];
	by->sum = sum && *sum ? sum : NULL;
	return rc;
}

static int wrap(void *state, struct kt_source **source, struct kt_err *err)
{
	return kt_hist_set_wrap(&((struct by *)state)->set, source, err);
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	(void)selected;
	return kt_hist_feed(((struct by *)state)->hist, rec, NULL);
}

static int read_totals(struct by *by, const struct kt_source *source, struct kt_err *err)
{
	by->totals.trace = source->trace;
	return kt_hist_set_check(&by->set, err) ?:
		       kt_hist_totals_read(&by->totals, by->hist, true, err);
}

static struct kt_column key_column(const struct kt_hist_field *key, struct kt_arena *arena)
{
	bool hex = key->style == KT_KEY_SHOWN ? key->is_address : key->style == KT_KEY_HEX;
	const char *name = key->name;

	/* The table has columns of these names already. */
	if (kt_streq(name, "count") || kt_streq(name, "percent") || kt_streq(name, "sum"))
		name = kt_arena_printf(arena, "by_%s", name) ?: name;
	return (struct kt_column){ name, NULL, hex ? KT_COL_HEX : KT_COL_TEXT };
}

static int finish_by(void *state, const struct kt_source *source, struct kt_doc *doc,
		     struct kt_err *err)
{
	struct kt_column columns[KT_HIST_KEYS + 4] = { 0 };
	struct by *by = state;
	const struct kt_hist_spec *spec = kt_hist_spec(by->hist);
	struct kt_hist_losses losses = kt_hist_losses(by->hist);
	struct kt_table *table;
	int rc = read_totals(by, source, err);
	size_t n;

	if (rc)
		return rc;
	for (n = 0; n < spec->nr_keys; n++)
		columns[n] = key_column(&spec->keys[n], &doc->arena);
	columns[n++] = (struct kt_column){ "count", NULL, KT_COL_COUNT };
	columns[n++] = (struct kt_column){ "percent", "SHARE", KT_COL_PERCENT };
	if (by->sum)
		columns[n] = (struct kt_column){ "sum", NULL, KT_COL_COUNT };
	table = kt_doc_table(doc, "rows", NULL, columns);
	kt_map_for_each(&by->totals.rows, struct kt_hist_total, total) {
		struct kt_cell cells[KT_HIST_KEYS + 3];

		n = kt_hist_key_cells(&by->totals, total, 0, doc, cells);
		cells[n++] = kt_cell_u64(total->count);
		cells[n++] = kt_cell_percent(total->count, by->totals.count);
		if (by->sum)
			cells[n++] = kt_cell_s64((s64)total->sums[spec->nr_values - 1]);
		kt_hist_add_row(&by->totals, total, table, cells, n);
	}
	kt_table_sort(table, by->sum ? "sum" : "count", true);
	if (losses.lacking)
		kt_doc_note(doc, "Events left out for lack of these fields: %s.",
			    kt_count_text(losses.lacking).s);
	if (losses.dropped)
		kt_doc_note(doc, "The table is full at %s rows; events left out: %s.",
			    kt_count_text(MAX_ROWS).s, kt_count_text(losses.dropped).s);
	return 0;
}

static void fini(void *state)
{
	struct by *by = state;

	kt_hist_totals_fini(&by->totals);
	kt_hist_set_fini(&by->set);
}

const struct kt_view kt_view_by = {
	.name = "by",
	.help = "counts, sums and distributions by the values of fields",
	.size = sizeof(struct by),
	.init = init_by,
	.wrap = wrap,
	.feed = feed,
	.finish = finish_by,
	.fini = fini,
};

static int init_stacks(void *state, const struct kt_analysis_options *options, struct kt_err *err)
{
	static const struct kt_hist_spec spec = {
		.keys = { { KT_HIST_LABEL }, { KT_HIST_CALLERS } },
		.nr_keys = 2,
		.max_rows = UINT32_MAX,
	};
	struct by *by = state;
	int rc = kt_hist_set_plan(&by->set, NULL, &spec, err);

	(void)options;
	by->hist = rc ? NULL : by->set.hists.items[0];
	return rc;
}

static int finish_stacks(void *state, const struct kt_source *source, struct kt_doc *doc,
			 struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "count", NULL, KT_COL_COUNT },
		{ "percent", "SHARE", KT_COL_PERCENT },
		{ "event" },
		{ NULL },
	};
	struct by *by = state;
	int rc = read_totals(by, source, err);
	struct kt_table *table;

	if (rc || !by->totals.count)
		return rc ?: kt_fail(err, -ENODATA, KT_HIST_NO_STACKS);
	table = kt_doc_table(doc, "stacks", NULL, columns);
	kt_map_for_each(&by->totals.rows, struct kt_hist_total, total) {
		struct kt_cell cells[4] = { kt_cell_u64(total->count),
					    kt_cell_percent(total->count, by->totals.count) };

		kt_hist_key_cells(&by->totals, total, 0, doc, cells + 2);
		kt_hist_add_row(&by->totals, total, table, cells, 3);
	}
	kt_table_sort(table, "count", true);
	return 0;
}

const struct kt_view kt_view_stacks = {
	.name = "stacks",
	.help = "the most frequent stacks of each event",
	.size = sizeof(struct by),
	.init = init_stacks,
	.wrap = wrap,
	.feed = feed,
	.finish = finish_stacks,
	.fini = fini,
};
