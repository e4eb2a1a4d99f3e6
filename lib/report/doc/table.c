#include "report/doc/table.h"

#include <ctype.h>

void kt_doc_fini(struct kt_doc *doc)
{
	kt_vec_for_each(&doc->tables, table)
		kt_vec_fini(&(*table)->rows);
	kt_vec_fini(&doc->tables);
	kt_vec_fini(&doc->values);
	kt_vec_fini(&doc->notes);
	kt_arena_fini(&doc->arena);
	doc->failed = false;
}

static void *checked(struct kt_doc *doc, void *ptr)
{
	doc->failed |= !ptr;
	return ptr;
}

static const char *copy_text(struct kt_doc *doc, const char *text)
{
	const char *copy = text ? checked(doc, kt_arena_strdup(&doc->arena, text)) : NULL;

	return text && !copy ? "" : copy;
}

static struct kt_cell copy_cell(struct kt_doc *doc, struct kt_cell cell)
{
	if (cell.kind != KT_CELL_TEXT)
		return cell;
	return cell.text ? kt_cell_text(copy_text(doc, cell.text)) : kt_cell_none();
}

void kt_doc_value(struct kt_doc *doc, const char *key, const char *title, enum kt_column_type type,
		  struct kt_cell cell)
{
	struct kt_doc_value *value = checked(doc, kt_vec_add(&doc->values));

	if (!value)
		return;
	value->column = (struct kt_column){ copy_text(doc, key), copy_text(doc, title), type };
	value->cell = copy_cell(doc, cell);
}

void kt_doc_answer(struct kt_doc *doc, const char *sentence)
{
	doc->answer = checked(doc, kt_arena_strdup(&doc->arena, sentence));
}

void kt_doc_note(struct kt_doc *doc, const char *fmt, ...)
{
	const char *note;
	va_list ap;

	va_start(ap, fmt);
	note = kt_arena_vprintf(&doc->arena, fmt, ap);
	va_end(ap);
	doc->failed |= !note || kt_vec_push(&doc->notes, note);
}

static const char *capitals(struct kt_doc *doc, const char *key)
{
	char *title = checked(doc, kt_arena_strdup(&doc->arena, key));

	for (char *c = title; c && *c; c++)
		*c = (char)toupper((u8)*c);
	return title ? title : "";
}

struct kt_table *kt_doc_table(struct kt_doc *doc, const char *key, const char *title,
			      const struct kt_column *columns)
{
	struct kt_table *table = checked(doc, kt_arena_new(&doc->arena, struct kt_table));

	if (!table)
		return NULL;
	while (columns[table->nr_columns].key)
		table->nr_columns++;
	table->columns = kt_arena_array(&doc->arena, table->nr_columns + 1, sizeof(*columns));
	if (!table->columns || kt_vec_push(&doc->tables, table))
		return checked(doc, NULL);
	table->doc = doc;
	table->key = copy_text(doc, key);
	table->title = copy_text(doc, title);
	for (size_t i = 0; i < table->nr_columns; i++) {
		table->columns[i] = columns[i];
		table->columns[i].key = copy_text(doc, columns[i].key);
		table->columns[i].title = columns[i].title ? copy_text(doc, columns[i].title) :
							     capitals(doc, columns[i].key);
	}
	return table;
}

struct kt_row *kt_table_add(struct kt_table *table, const struct kt_cell *cells, size_t count)
{
	struct kt_row *row;

	if (!table)
		return NULL;
	row = kt_arena_alloc(&table->doc->arena, sizeof(*row) + table->nr_columns * sizeof(*cells));
	if (!row || kt_vec_push(&table->rows, row))
		return checked(table->doc, NULL);
	for (size_t i = 0; i < kt_min(count, table->nr_columns); i++)
		row->cells[i] = copy_cell(table->doc, cells[i]);
	return row;
}

void kt_row_histogram(struct kt_table *table, struct kt_row *row,
		      const struct kt_histogram *histogram)
{
	if (row)
		row->histogram = checked(table->doc, kt_arena_dup(&table->doc->arena, histogram,
								  sizeof(*histogram)));
}

void kt_row_detail(struct kt_table *table, struct kt_row *row, const char *lines)
{
	if (row)
		row->detail = copy_text(table->doc, lines);
}

int kt_table_column(const struct kt_table *table, const char *key)
{
	for (size_t i = 0; table && i < table->nr_columns; i++)
		if (kt_streq(table->columns[i].key, key))
			return (int)i;
	return -1;
}

double kt_cell_number(const struct kt_cell *cell)
{
	switch (cell->kind) {
	case KT_CELL_U64:
	case KT_CELL_BOOL:
		return (double)cell->u;
	case KT_CELL_S64:
		return (double)cell->s;
	case KT_CELL_REAL:
		return cell->real;
	default:
		return 0;
	}
}

static int compare_cells(const struct kt_cell *a, const struct kt_cell *b)
{
	if (a->kind == KT_CELL_TEXT && b->kind == KT_CELL_TEXT)
		return strcmp(a->text, b->text);
	if (a->kind == KT_CELL_TEXT || b->kind == KT_CELL_TEXT)
		return a->kind == KT_CELL_TEXT ? 1 : -1;
	if (a->kind == KT_CELL_U64 && b->kind == KT_CELL_U64)
		return kt_cmp(a->u, b->u);
	if (a->kind == KT_CELL_S64 && b->kind == KT_CELL_S64)
		return kt_cmp(a->s, b->s);
	return kt_cmp(kt_cell_number(a), kt_cell_number(b));
}

/* A row with the rows beneath it. */
struct subtree {
	const struct kt_cell *cell;
	size_t first, count;
	bool descending;
};

static int compare_subtrees(const void *left, const void *right)
{
	const struct subtree *a = left, *b = right;
	int order = kt_cmp(a->cell->kind == KT_CELL_NONE, b->cell->kind == KT_CELL_NONE);

	if (!order)
		order = compare_cells(a->cell, b->cell) * (a->descending ? -1 : 1);
	return order ? order : kt_cmp(a->first, b->first);
}

static int sort_rows(struct kt_row **rows, size_t count, int column, bool descending)
{
	struct subtree *trees KT_AUTO_FREE = NULL;
	struct kt_row **sorted KT_AUTO_FREE = NULL;
	size_t nr_trees = 0, done = 0;

	if (count < 2)
		return 0;
	trees = calloc(count, sizeof(*trees));
	if (!trees)
		return -ENOMEM;
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && rows[end]->depth > rows[first]->depth;)
			end++;
		if (sort_rows(rows + first + 1, end - first - 1, column, descending))
			return -ENOMEM;
		trees[nr_trees++] = (struct subtree){ &rows[first]->cells[column], first,
						      end - first, descending };
	}
	qsort(trees, nr_trees, sizeof(*trees), compare_subtrees);
	sorted = calloc(count, sizeof(*sorted));
	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < nr_trees; done += trees[i++].count)
		memcpy(sorted + done, rows + trees[i].first, trees[i].count * sizeof(*rows));
	memcpy(rows, sorted, count * sizeof(*rows));
	return 0;
}

void kt_table_sort(struct kt_table *table, const char *key, bool descending)
{
	int column = kt_table_column(table, key);

	if (column >= 0 && sort_rows(table->rows.items, table->rows.len, column, descending))
		table->doc->failed = true;
}

void kt_table_limit(struct kt_table *table, size_t rows)
{
	if (!table || !rows || table->rows.len <= rows)
		return;
	table->omitted += table->rows.len - rows;
	table->rows.len = rows;
}
