#include "report/hist_table.h"

#include "base/suggest.h"
#include "trace/decode/syscall/syscall.h"
#include "trace/stack/symbolize.h"

#define MAX_COLUMNS (KT_HIST_KEYS + KT_HIST_VALUES + 8)

static const struct {
	const char *key;
	double percent;
} percentiles[] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 } };

struct total {
	u64 count, sums[KT_HIST_VALUES];
	struct kt_histogram *histogram;
};

struct builder {
	const struct kt_hist_spec *spec;
	const struct kt_hist_view *view;
	struct kt_trace *trace;
	bool several;
	struct kt_arena arena;
	struct kt_map totals; /* by the keys of a row */
	struct kt_column columns[MAX_COLUMNS + 1];
	size_t nr_columns;
	const char *weight; /* the column that bars and the default order go by */
	bool failed;
};

int kt_key_style_parse(char *key, enum kt_key_style *style, struct kt_err *err)
{
	static const char *const modifiers[] = {
		[KT_KEY_HEX] = "hex",
		[KT_KEY_SYMBOL] = "sym",
		[KT_KEY_SYSCALL] = "syscall",
	};
	static const char *const code[] = { "call_site", "location", "function", "func", "caller" };
	char *dot = strchr(key, '.');

	*style = KT_KEY_PLAIN;
	for (size_t i = 0; i < ARRAY_SIZE(code); i++)
		if (kt_streq(key, code[i]))
			*style = KT_KEY_SYMBOL;
	if (!dot)
		return 0;
	for (size_t i = KT_KEY_HEX; i < ARRAY_SIZE(modifiers); i++) {
		if (kt_streq(dot + 1, modifiers[i])) {
			*style = (enum kt_key_style)i;
			*dot = '\0';
			return 0;
		}
	}
	return kt_mistake(
		err, "%s: a key may end in .hex, .sym or .syscall; for buckets, use --dist", key);
}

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

static void add_key_columns(struct builder *b)
{
	if (b->several || !b->spec->nr_keys)
		add_column(b, "event", NULL, KT_COL_TEXT);
	for (size_t i = 0; i < b->spec->nr_keys; i++) {
		const struct kt_hist_field *key = &b->spec->keys[i];
		enum kt_key_style style = b->view->styles[i];
		bool text =
			key->is_string || key->what == KT_HIST_COMM || key->what == KT_HIST_STACK;
		bool taken = kt_streq(key->name, "count") || kt_streq(key->name, "event");

		add_column(b, taken ? join(b, "by_", key->name) : key->name, NULL,
			   text || style >= KT_KEY_SYMBOL ? KT_COL_TEXT :
			   style == KT_KEY_HEX		  ? KT_COL_HEX :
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
	struct builder *b = ctx;
	struct total *total =
		kt_map_put(&b->totals, row->keys, b->spec->nr_keys * sizeof(*row->keys));

	if (!total)
		return kt_nomem(err);
	total->count += row->count;
	for (size_t i = 0; i < b->spec->nr_values; i++)
		total->sums[i] += row->sums[i];
	if (!b->spec->buckets)
		return 0;
	if (!total->histogram && !(total->histogram = kt_arena_new(&b->arena, struct kt_histogram)))
		return kt_nomem(err);
	total->histogram->unit = unit_of(&b->spec->values[0]);
	if (row->bucket >= 0)
		kt_histogram_add(total->histogram, (u64)row->bucket, row->count);
	else if (b->spec->values[0].is_signed)
		kt_histogram_add_negative(total->histogram, row->count);
	else
		kt_histogram_add(total->histogram, UINT64_MAX, row->count);
	return 0;
}

static struct kt_cell number_cell(const struct kt_hist_field *field, u64 number)
{
	return field->is_signed ? kt_cell_s64((s64)number) : kt_cell_u64(number);
}

static struct kt_cell key_cell(struct builder *b, size_t i, const struct kt_hist_key *key)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const struct kt_syscall *call;
	struct kt_symbol symbol;

	if (key->text && b->spec->keys[i].what != KT_HIST_STACK)
		return kt_cell_text(key->text);
	if (key->text) {
		kt_buf_add(&text, key->text, strcspn(key->text, "\n"));
	} else if (b->view->styles[i] == KT_KEY_SYMBOL) {
		symbol = kt_symbolize_kernel(b->trace, key->number, false);
		kt_symbol_print(&text, &symbol, key->number);
	} else if (b->view->styles[i] == KT_KEY_SYSCALL &&
		   (call = kt_syscall_by_nr(kt_syscall_abi_native(), (s64)key->number))) {
		return kt_cell_text(call->name);
	} else {
		return b->view->styles[i] == KT_KEY_HEX ?
			       kt_cell_u64(key->number) :
			       number_cell(&b->spec->keys[i], key->number);
	}
	b->failed |= text.failed;
	return kt_cell_text(join(b, kt_buf_str(&text), ""));
}

static size_t add_statistics(const struct builder *b, const struct total *total,
			     struct kt_cell *cells)
{
	const struct kt_hist_field *value = &b->spec->values[0];
	size_t n = 0;

	cells[n++] = value->is_signed ? kt_cell_s64((s64)total->sums[0] / (s64)total->count) :
					kt_cell_u64(total->sums[0] / total->count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		cells[n++] = kt_cell_u64(
			kt_histogram_percentile(total->histogram, percentiles[i].percent));
	return n;
}

static void add_row(struct builder *b, struct kt_table *table, const struct total *total)
{
	const struct kt_hist_key *keys = kt_map_key(&b->totals, total, NULL);
	const struct kt_hist_spec *spec = b->spec;
	struct kt_cell cells[MAX_COLUMNS];
	struct kt_row *row;
	size_t n = 0;

	if (b->several || !spec->nr_keys)
		cells[n++] = kt_cell_text(spec->label);
	for (size_t i = 0; i < spec->nr_keys; i++)
		cells[n++] = key_cell(b, i, &keys[i]);
	cells[n++] = kt_cell_u64(total->count);
	for (size_t i = 0; i < spec->nr_values; i++)
		cells[n++] = number_cell(&spec->values[i], total->sums[i]);
	if (spec->buckets)
		n += add_statistics(b, total, cells + n);
	else
		cells[n++] = kt_cell_u64(!spec->nr_values ? total->count :
							    (u64)kt_max((s64)total->sums[0], 0));
	row = kt_table_add(table, cells, n);
	if (total->histogram)
		kt_row_histogram(table, row, total->histogram);
	for (size_t i = 0; i < spec->nr_keys; i++)
		if (spec->keys[i].what == KT_HIST_STACK)
			kt_row_detail(table, row, keys[i].text);
}

/* Ties go by the keys, so that the order does not show where the rows were counted. */
static void sort_rows(const struct builder *b, struct kt_table *table)
{
	size_t nr_keys = b->spec->nr_keys + (b->several || !b->spec->nr_keys);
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
		.trace = trace,
		.several = set->hists.len > 1,
		.totals = KT_MAP(struct total),
	};
	struct kt_table *table;
	u64 events = 0;
	int rc = 0;

	add_columns(&b);
	table = kt_doc_table(doc, "rows", NULL, b.columns);
	for (size_t i = 0; table && i < set->hists.len && !rc; i++) {
		b.spec = kt_hist_spec(set->hists.items[i]);
		rc = kt_hist_read(set->hists.items[i], last, take_row, &b, err);
		kt_map_for_each(&b.totals, struct total, total) {
			events += total->count;
			if (!rc)
				add_row(&b, table, total);
		}
		kt_map_fini(&b.totals);
	}
	if (table)
		sort_rows(&b, table);
	kt_doc_value(doc, "events", "Events", KT_COL_COUNT, kt_cell_u64(events));
	kt_arena_fini(&b.arena);
	return !rc && b.failed ? kt_nomem(err) : rc;
}
