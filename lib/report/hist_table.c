#include "report/hist_table.h"

#define MAX_COLUMNS (KT_HIST_KEYS + KT_HIST_VALUES + 8)

static const struct {
	const char *key;
	double percent;
} percentiles[] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 } };

struct builder {
	const struct kt_hist_spec *spec;
	const struct kt_hist_view *view;
	bool labelled; /* the first column names the event */
	struct kt_arena arena;
	struct kt_column columns[MAX_COLUMNS + 1];
	size_t nr_columns;
	const char *weight; /* the column that bars and the default order go by */
	bool failed;
};

static enum kt_unit unit_of(const struct kt_hist_field *value)
{
	if (value->what == KT_HIST_ELAPSED || kt_ends_with(value->name, "_ns") ||
	    kt_streq(value->name, "runtime"))
		return KT_UNIT_NS;
	return strstr(value->name, "bytes") ? KT_UNIT_BYTES : KT_UNIT_NONE;
}

static enum kt_column_type type_of(const struct kt_hist_field *value)
{
	enum kt_unit unit = unit_of(value);

	return unit == KT_UNIT_NS    ? KT_COL_TIME :
	       unit == KT_UNIT_BYTES ? KT_COL_BYTES :
				       KT_COL_COUNT;
}

static const char *join(struct builder *b, const char *first, const char *second)
{
	const char *text = kt_arena_printf(&b->arena, "%s%s", first, second);

	b->failed |= !text;
	return text ?: "";
}

static const char *add_column(struct builder *b, const char *key, const char *title,
			      enum kt_column_type type)
{
	b->columns[b->nr_columns++] = (struct kt_column){ key, title, type };
	return key;
}

/* The first of the keys that the user chose. */
static size_t first_key(const struct kt_hist_spec *spec)
{
	return spec->keys[0].what == KT_HIST_LABEL;
}

static void add_key_columns(struct builder *b)
{
	b->labelled |= b->spec->nr_keys == first_key(b->spec);
	if (b->labelled)
		add_column(b, "event", NULL, KT_COL_TEXT);
	for (size_t i = first_key(b->spec); i < b->spec->nr_keys; i++) {
		const struct kt_hist_field *key = &b->spec->keys[i];
		bool taken = kt_streq(key->name, "count") ||
			     (kt_streq(key->name, "event") &&
			      (b->labelled || key->what != KT_HIST_EVENT));

		add_column(b, taken ? join(b, "by_", key->name) : key->name, NULL,
			   kt_hist_is_text(key) || key->style >= KT_KEY_SYMBOL ? KT_COL_TEXT :
			   key->style == KT_KEY_HEX			       ? KT_COL_HEX :
										 KT_COL_INT);
	}
}

static void add_columns(struct builder *b)
{
	const struct kt_hist_spec *spec = b->spec;
	bool timed = spec->nr_values && spec->values[0].what == KT_HIST_ELAPSED;
	const char *suffix = timed ? "_ns" : "";

	add_key_columns(b);
	b->weight = add_column(b, "count", NULL, KT_COL_COUNT);
	for (size_t i = 0; i < spec->nr_values; i++) {
		const char *key = i || !timed ? join(b, "sum_", spec->values[i].name) : "total_ns";

		add_column(b, key, i || !timed ? NULL : "TOTAL", type_of(&spec->values[i]));
		if (!i)
			b->weight = key;
	}
	if (!spec->buckets) {
		add_column(b, "bar", "", KT_COL_BAR);
		return;
	}
	add_column(b, join(b, "mean", suffix), "MEAN", type_of(&spec->values[0]));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		add_column(b, join(b, percentiles[i].key, suffix),
			   join(b, "~P", percentiles[i].key + 1), type_of(&spec->values[0]));
}

int kt_hist_view_check(const struct kt_hist_view *view, const struct kt_hist_spec *spec,
		       struct kt_err *err)
{
	struct builder b = { .spec = spec, .view = view };
	bool found = !view->sort;

	add_columns(&b);
	for (size_t i = 0; i < b.nr_columns && !found; i++)
		found = kt_streq(b.columns[i].key, view->sort);
	if (!found)
		kt_err_set(err, true, "no column '%s' to sort by; there are", view->sort);
	for (size_t i = 0; i < b.nr_columns && !found; i++)
		if (b.columns[i].type != KT_COL_BAR)
			kt_err_append(err, "%s %s", i ? "," : "", b.columns[i].key);
	kt_arena_fini(&b.arena);
	return found ? 0 : -EINVAL;
}

static int take_row(void *ctx, const struct kt_hist_row *row, struct kt_err *err)
{
	struct kt_hist_totals *totals = ctx;
	const struct kt_hist_spec *spec = totals->spec;
	struct kt_hist_total *total =
		kt_map_put(&totals->rows, row->keys, spec->nr_keys * sizeof(*row->keys));

	if (!total)
		return kt_nomem(err);
	totals->count += row->count;
	total->count += row->count;
	for (size_t i = 0; i < spec->nr_values; i++)
		total->sums[i] += row->sums[i];
	if (!spec->buckets)
		return 0;
	if (!total->histogram &&
	    !(total->histogram = kt_arena_new(&totals->arena, struct kt_histogram)))
		return kt_nomem(err);
	if (row->bucket >= 0)
		kt_histogram_add(total->histogram, (u64)row->bucket, row->count);
	else if (spec->values[0].is_signed)
		kt_histogram_add_negative(total->histogram, row->count);
	else
		kt_histogram_add(total->histogram, UINT64_MAX, row->count);
	return 0;
}

int kt_hist_totals_read(struct kt_hist_totals *totals, struct kt_hist *hist, bool last,
			struct kt_err *err)
{
	kt_hist_totals_fini(totals);
	totals->rows = KT_MAP(struct kt_hist_total);
	totals->spec = kt_hist_spec(hist);
	return kt_hist_read(hist, last, take_row, totals, err);
}

void kt_hist_totals_fini(struct kt_hist_totals *totals)
{
	kt_map_fini(&totals->rows);
	kt_arena_fini(&totals->arena);
}

static struct kt_cell number_cell(bool is_signed, u64 number)
{
	return is_signed ? kt_cell_s64((s64)number) : kt_cell_u64(number);
}

static struct kt_cell key_cell(struct kt_trace *trace, const struct kt_hist_field *field,
			       const struct kt_hist_key *key, struct kt_doc *doc)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *copy;

	if (key->text && !kt_hist_is_stack(field))
		return kt_cell_text(key->text);
	if (key->text)
		kt_buf_add(&text, key->text, strcspn(key->text, "\n"));
	else if (!kt_hist_key_name(trace, field, key->number, &text))
		return number_cell(field->style != KT_KEY_HEX &&
					   (field->is_signed || key->is_negative),
				   key->number);
	copy = kt_arena_strdup(&doc->arena, kt_buf_str(&text));
	doc->failed |= text.failed || !copy;
	return kt_cell_text(copy ?: "");
}

size_t kt_hist_key_cells(const struct kt_hist_totals *totals, const struct kt_hist_total *total,
			 size_t first, struct kt_doc *doc, struct kt_cell *cells)
{
	const struct kt_hist_key *keys = kt_map_key(&totals->rows, total, NULL);

	for (size_t i = first; i < totals->spec->nr_keys; i++)
		cells[i - first] = key_cell(totals->trace, &totals->spec->keys[i], &keys[i], doc);
	return totals->spec->nr_keys - first;
}

void kt_hist_add_row(const struct kt_hist_totals *totals, const struct kt_hist_total *total,
		     struct kt_table *table, const struct kt_cell *cells, size_t count)
{
	const struct kt_hist_key *keys = kt_map_key(&totals->rows, total, NULL);
	struct kt_row *row = kt_table_add(table, cells, count);

	if (total->histogram)
		kt_row_histogram(table, row, total->histogram);
	for (size_t i = 0; i < totals->spec->nr_keys; i++)
		if (kt_hist_is_stack(&totals->spec->keys[i]) && keys[i].text)
			kt_row_detail(table, row, keys[i].text);
}

static size_t add_statistics(const struct kt_hist_field *value, const struct kt_hist_total *total,
			     struct kt_cell *cells)
{
	size_t n = 0;

	total->histogram->unit = unit_of(value);
	cells[n++] = value->is_signed ? kt_cell_s64((s64)total->sums[0] / (s64)total->count) :
					kt_cell_u64(total->sums[0] / total->count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		cells[n++] = kt_cell_u64(
			kt_histogram_percentile(total->histogram, percentiles[i].percent));
	return n;
}

static void add_row(const struct builder *b, const struct kt_hist_totals *totals,
		    const struct kt_hist_total *total, struct kt_table *table)
{
	const struct kt_hist_spec *spec = totals->spec;
	struct kt_cell cells[MAX_COLUMNS];
	size_t n = 0;

	if (b->labelled && !first_key(spec))
		cells[n++] = kt_cell_text(spec->label);
	n += kt_hist_key_cells(totals, total, b->labelled ? 0 : first_key(spec), table->doc,
			       cells + n);
	cells[n++] = kt_cell_u64(total->count);
	for (size_t i = 0; i < spec->nr_values; i++)
		cells[n++] = number_cell(spec->values[i].is_signed, total->sums[i]);
	if (spec->buckets)
		n += add_statistics(&spec->values[0], total, cells + n);
	else
		cells[n++] = kt_cell_u64(!spec->nr_values ? total->count :
							    (u64)kt_max((s64)total->sums[0], 0));
	kt_hist_add_row(totals, total, table, cells, n);
}

/* Ties go by the keys, so that the order does not show where the rows were counted. */
static void sort_rows(const struct builder *b, struct kt_table *table)
{
	size_t nr_keys = b->spec->nr_keys - first_key(b->spec) + b->labelled;
	const char *by = b->view->sort ?: b->weight;

	for (size_t i = nr_keys; i--;)
		kt_table_sort(table, b->columns[i].key, false);
	kt_table_sort(table, by, kt_table_column(table, by) >= (int)nr_keys);
	kt_table_limit(table, b->view->top);
}

int kt_hist_tabulate(struct kt_hist_set *set, bool last, const struct kt_hist_view *view,
		     struct kt_trace *trace, struct kt_doc *doc, struct kt_err *err)
{
	struct builder b = {
		.spec = kt_hist_spec(set->hists.items[0]),
		.view = view,
		.labelled = set->hists.len > 1 || kt_hist_nr_events(set->hists.items[0]) > 1,
	};
	KT_CLEANUP(kt_hist_totals_fini) struct kt_hist_totals totals = { trace };
	struct kt_table *table;
	int rc = 0;

	add_columns(&b);
	table = kt_doc_table(doc, "rows", NULL, b.columns);
	for (size_t i = 0; table && i < set->hists.len && !rc; i++) {
		rc = kt_hist_totals_read(&totals, set->hists.items[i], last, err);
		kt_map_for_each(&totals.rows, struct kt_hist_total, total)
			if (!rc)
				add_row(&b, &totals, total, table);
	}
	if (table)
		sort_rows(&b, table);
	kt_doc_value(doc, "events", "Events", KT_COL_COUNT, kt_cell_u64(totals.count));
	kt_arena_fini(&b.arena);
	return !rc && b.failed ? kt_nomem(err) : rc;
}
