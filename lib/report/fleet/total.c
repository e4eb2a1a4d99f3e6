/* Totals over hosts. A column's type and key tell whether it adds up; if in doubt it does not. */
#include "base/map.h"
#include "base/words.h"
#include "report/fleet/combine.h"

enum role {
	LOCAL, /* left out */
	KEY,
	SUM,
	LEAST,
	MOST,
	DERIVED, /* worked out anew where the sums allow it, and else empty */
};

static const char *const local_keys[] = {
	"*pid",	 "*pids",    "*pid()", "*tid",	  "*tids", "*tid()", "*tgid",  "cpu",
	"cpu()", "*[_$]cpu", "fd",     "*[_$]fd", "ts",	   "*_ts",   "thread", "process",
};
static const char *const derived[] = {
	"mean", "mean_ns", "avg", "p[0-9][0-9]", "p[0-9][0-9]_ns", "*_p[0-9][0-9]_ns", "percent",
};
static const char *const greatest[] = { "max", "*max_ns", "elapsed_ns", "interval_ns" };
static const char *const added_times[] = {
	"sum_*",   "total_ns",	 "self_ns",	 "*clock_ns",  "run_ns",
	"wait_ns", "unknown_ns", "throttled_ns", "per_second", "cpus_used",
};

static enum role role_of(const struct kt_column *column)
{
	enum kt_column_type type = column->type;

	if (column->flags & KT_COL_PER_HOST)
		return LOCAL;
	if (type == KT_COL_TEXT || type == KT_COL_INT || type == KT_COL_HEX)
		return kt_matches_any(column->key, local_keys) ? LOCAL : KEY;
	if (kt_matches_any(column->key, derived))
		return DERIVED;
	if (kt_matches_any(column->key, greatest))
		return MOST;
	if (kt_streq(column->key, "min"))
		return LEAST;
	if (type == KT_COL_COUNT || type == KT_COL_BYTES || type == KT_COL_BAR)
		return kt_streq(column->key, "variance") ? LOCAL : SUM;
	return kt_matches_any(column->key, added_times) ? SUM : LOCAL;
}

static bool is_number(struct kt_cell cell)
{
	return cell.kind == KT_CELL_U64 || cell.kind == KT_CELL_S64 || cell.kind == KT_CELL_REAL;
}

/* With a part unknown, so is the whole. */
static struct kt_cell fold(enum role role, struct kt_cell a, struct kt_cell b)
{
	double x = kt_cell_number(&a), y = kt_cell_number(&b);

	if (!is_number(a) || !is_number(b))
		return kt_cell_none();
	if (role != SUM)
		return (role == MOST) == (x > y) ? a : b;
	if (a.kind == KT_CELL_REAL || b.kind == KT_CELL_REAL)
		return kt_cell_real(x + y);
	return (struct kt_cell){ a.kind == b.kind ? a.kind : KT_CELL_S64, .u = a.u + b.u };
}

void kt_add_total_values(const struct kt_table *hosts, struct kt_doc *doc)
{
	for (size_t i = 1; i < hosts->nr_columns; i++) {
		const struct kt_column *column = &hosts->columns[i];
		enum role role = role_of(column);
		struct kt_cell total = { 0 };
		size_t parts = 0;

		if (role != SUM && role != MOST)
			continue;
		kt_vec_for_each(&hosts->rows, row)
			if ((*row)->tag)
				total = parts++ ? fold(role, total, (*row)->cells[i]) :
						  (*row)->cells[i];
		kt_doc_value(doc, column->key,
			     column->flags & KT_COL_DATA_ONLY ? NULL : column->title, column->type,
			     total);
	}
}

struct totals {
	struct kt_table *table;
	size_t *from; /* for each of its columns, the one that it is made of */
	enum role *roles;
	struct kt_cell *cells;
	struct kt_map rows; /* by their keys */
	struct kt_buf key;
};

static void make_key(struct totals *t, const struct kt_row *row)
{
	t->key.len = 0;
	for (size_t i = 0; i < t->table->nr_columns; i++) {
		const struct kt_cell *cell = &row->cells[t->from[i]];

		if (t->roles[i] == KEY && cell->kind == KT_CELL_TEXT)
			kt_buf_printf(&t->key, "=%s", cell->text);
		else if (t->roles[i] == KEY && cell->kind)
			kt_buf_u64(&t->key, cell->u);
		kt_buf_putc(&t->key, '\0');
	}
	kt_buf_puts(&t->key, row->detail ?: "");
}

static void add_histogram(struct kt_table *table, struct kt_row *total,
			  const struct kt_histogram *part)
{
	struct kt_histogram *sum = (struct kt_histogram *)total->histogram; /* the row's own copy */

	if (!sum) {
		kt_row_histogram(table, total, part);
		return;
	}
	kt_histogram_add_negative(sum, part->negative);
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++)
		kt_histogram_add(sum, kt_histogram_low(i), part->buckets[i]);
}

static int add_row(struct totals *t, const struct kt_row *row)
{
	struct kt_row **total;

	make_key(t, row);
	total = t->key.failed ? NULL : kt_map_put(&t->rows, t->key.data, t->key.len);
	if (!total)
		return -ENOMEM;
	for (size_t i = 0; i < t->table->nr_columns; i++) {
		t->cells[i] = t->roles[i] == DERIVED ? kt_cell_none() : row->cells[t->from[i]];
		if (*total && t->roles[i] != KEY)
			(*total)->cells[i] = fold(t->roles[i], (*total)->cells[i], t->cells[i]);
	}
	if (!*total) {
		*total = kt_table_add(t->table, t->cells, t->table->nr_columns);
		kt_row_detail(t->table, *total, row->detail);
	}
	if (*total && row->histogram)
		add_histogram(t->table, *total, row->histogram);
	return *total ? 0 : -ENOMEM;
}

static int column_like(const struct totals *t, const char *glob)
{
	for (size_t i = 0; i < t->table->nr_columns; i++)
		if (t->roles[i] == SUM && kt_matches_glob(t->table->columns[i].key, glob))
			return (int)i;
	return -1;
}

/* The column that a table's rows are weighed by. */
static int weight_of(const struct totals *t)
{
	static const char *const globs[] = { "bar", "total_ns", "sum*", "*" };
	int found = -1;

	for (size_t i = 0; found < 0 && i < ARRAY_SIZE(globs); i++)
		found = column_like(t, globs[i]);
	return found;
}

static struct kt_cell mean_of(struct kt_cell sum, u64 count)
{
	if (!count || count > INT64_MAX || !is_number(sum))
		return kt_cell_none();
	return sum.kind == KT_CELL_S64 ? kt_cell_s64(sum.s / (s64)count) :
					 kt_cell_u64(sum.u / count);
}

/* Percentiles with a tilde are estimates from the histogram on each host too. */
static void derive(const struct totals *t, size_t at)
{
	const struct kt_column *column = &t->table->columns[at];
	int count = column_like(t, "count"), sum = column_like(t, "total_ns");
	u64 all = 0;

	sum = sum < 0 ? column_like(t, "sum*") : sum;
	kt_vec_for_each(&t->table->rows, row)
		all += count < 0 ? 0 : (*row)->cells[count].u;
	kt_vec_for_each(&t->table->rows, it) {
		const struct kt_histogram *histogram = (*it)->histogram;
		struct kt_cell *cells = (*it)->cells;

		if (kt_streq(column->key, "percent") && count >= 0)
			cells[at] = kt_cell_percent(cells[count].u, all);
		else if (kt_streq(column->key, "avg") && count >= 0 && sum >= 0)
			cells[at] = mean_of(cells[sum], cells[count].u);
		else if (kt_starts_with(column->key, "mean") && histogram && sum >= 0)
			cells[at] = mean_of(cells[sum], histogram->count);
		else if (kt_starts_with(column->title, "~P") && histogram)
			cells[at] = kt_cell_u64(kt_histogram_percentile(
				histogram, strtod(column->title + 2, NULL)));
	}
}

static void finish(const struct totals *t, const struct kt_combining *how)
{
	struct kt_table *table = t->table;
	int by = how->sort ? kt_table_column(table, how->sort) : -1;

	for (size_t i = 0; i < table->nr_columns; i++) {
		bool known = t->roles[i] != DERIVED;

		if (!known)
			derive(t, i);
		kt_vec_for_each(&table->rows, row)
			known |= (*row)->cells[i].kind;
		table->columns[i].flags |= known ? 0 : KT_COL_DATA_ONLY;
	}
	for (size_t i = table->nr_columns; i--;)
		if (t->roles[i] == KEY)
			kt_table_sort(table, table->columns[i].key, false);
	if (by < 0 && !kt_ends_with(table->key, "_buckets_total"))
		by = weight_of(t);
	if (by >= 0)
		kt_table_sort(table, table->columns[by].key, t->roles[by] != KEY);
	kt_table_limit(table, how->top);
}

/* A tree has no total, and nor has a table of which some host kept only a part. */
static bool choose_columns(struct totals *t, const struct kt_table *table,
			   struct kt_column *columns)
{
	bool adds = false;

	for (size_t i = 0, count = 0; i < table->nr_columns; i++) {
		enum role role = role_of(&table->columns[i]);

		if (table->columns[i].flags & KT_COL_INDENT)
			return false;
		if (role == LOCAL)
			continue;
		adds |= role == SUM;
		t->from[count] = i;
		t->roles[count] = role;
		columns[count++] = table->columns[i];
	}
	return adds && !table->omitted;
}

void kt_add_total(const struct kt_table *table, const struct kt_combining *how)
{
	struct kt_doc *doc = table->doc;
	struct kt_arena *arena = &doc->arena;
	struct kt_column *columns = kt_arena_array(arena, table->nr_columns + 1, sizeof(*columns));
	const char *key = kt_arena_printf(arena, "%s_total", table->key);
	const char *title = kt_arena_printf(arena, "%s%s", table->title ?: "",
					    table->title ? ", on all hosts" : "All hosts");
	struct totals t = {
		.from = kt_arena_array(arena, table->nr_columns, sizeof(*t.from)),
		.roles = kt_arena_array(arena, table->nr_columns, sizeof(*t.roles)),
		.cells = kt_arena_array(arena, table->nr_columns, sizeof(*t.cells)),
		.rows = KT_MAP(struct kt_row *),
	};

	doc->failed |= !columns || !key || !title || !t.from || !t.roles || !t.cells;
	if (doc->failed || !choose_columns(&t, table, columns) ||
	    !(t.table = kt_doc_table(doc, key, title, columns)))
		return;
	t.table->detail_key = table->detail_key;
	kt_vec_for_each(&table->rows, row)
		doc->failed = doc->failed || add_row(&t, *row);
	if (!doc->failed)
		finish(&t, how);
	kt_map_fini(&t.rows);
	kt_buf_fini(&t.key);
}
