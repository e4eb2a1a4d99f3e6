/* Writes a document as JSON or CSV. */
#include <math.h>

#include "base/escape.h"
#include "base/json.h"
#include "report/doc/render.h"

static bool is_data(const struct kt_column *column)
{
	return column->type != KT_COL_BAR && !(column->flags & KT_COL_TEXT_ONLY);
}

static bool is_tree(const struct kt_table *table)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		if (table->columns[i].flags & KT_COL_INDENT)
			return true;
	return false;
}

static bool is_empty(const struct kt_cell *cell)
{
	return cell->kind == KT_CELL_NONE || !isfinite(kt_cell_number(cell));
}

static void put_number(const struct kt_cell *cell, enum kt_column_type type, const char *quote,
		       struct kt_buf *out)
{
	if (cell->kind == KT_CELL_BOOL)
		kt_buf_puts(out, cell->u ? "true" : "false");
	else if (cell->kind == KT_CELL_REAL)
		kt_buf_printf(out, "%.*g", type != KT_COL_NUMBER && fabs(cell->real) < 1e4 ? 6 : 15,
			      cell->real);
	else if (type == KT_COL_HEX)
		kt_buf_printf(out, "%s0x%" PRIx64 "%s", quote, cell->u, quote);
	else if (cell->kind == KT_CELL_S64)
		kt_buf_s64(out, cell->s);
	else
		kt_buf_u64(out, cell->u);
}

static void json_member(const struct kt_column *column, const struct kt_cell *cell,
			struct kt_buf *out)
{
	kt_json_name(out, column->key, strlen(column->key));
	if (is_empty(cell))
		kt_json_null(out, NULL);
	else if (cell->kind == KT_CELL_TEXT)
		kt_json_string(out, NULL, cell->text);
	else
		put_number(cell, column->type, "\"", out);
}

static void json_detail(const char *key, const char *line, struct kt_buf *out)
{
	kt_json_open(out, key, '[');
	while (*line) {
		size_t len = strcspn(line, "\n");

		kt_json_text(out, NULL, line, len);
		line += len + !!line[len];
	}
	kt_json_close(out, ']');
}

/* Writes the rows from @at on that are at least @depth deep; returns the index after them. */
static size_t json_rows(const struct kt_table *table, const char *key, size_t at, u32 depth,
			struct kt_buf *out)
{
	kt_json_open(out, key, '[');
	while (at < table->rows.len && table->rows.items[at]->depth >= depth) {
		const struct kt_row *row = table->rows.items[at++];

		kt_json_open(out, NULL, '{');
		for (size_t i = 0; i < table->nr_columns; i++)
			if (is_data(&table->columns[i]))
				json_member(&table->columns[i], &row->cells[i], out);
		if (row->detail)
			json_detail(table->detail_key ?: "detail", row->detail, out);
		if (row->histogram) {
			kt_json_key(out, "histogram");
			kt_histogram_json(row->histogram, out);
		}
		if (is_tree(table))
			at = json_rows(table, "children", at, row->depth + 1, out);
		kt_json_close(out, '}');
	}
	kt_json_close(out, ']');
	return at;
}

void kt_render_json(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out)
{
	KT_AUTO_BUF struct kt_buf key = { 0 };

	(void)style;
	kt_json_begin(out);
	if (doc->answer)
		kt_json_string(out, "answer", doc->answer);
	kt_vec_for_each(&doc->values, value)
		json_member(&value->column, &value->cell, out);
	kt_vec_for_each(&doc->tables, table) {
		kt_json_name(out, (*table)->key, strlen((*table)->key));
		json_rows(*table, NULL, 0, 0, out);
		key.len = 0;
		kt_buf_printf(&key, "%s_omitted", (*table)->key);
		if ((*table)->omitted)
			kt_json_u64(out, kt_buf_str(&key), (*table)->omitted);
	}
	if (doc->doubts)
		kt_doubts_json(doc->doubts, out);
	if (doc->notes.len) {
		kt_json_open(out, "notes", '[');
		kt_vec_for_each(&doc->notes, note)
			kt_json_string(out, NULL, *note);
		kt_json_close(out, ']');
	}
	kt_json_end(out);
	out->failed |= key.failed;
}

/* Every CSV cell is written with a comma after it, and the last comma becomes the newline. */
static void csv_end_line(struct kt_buf *out)
{
	if (out->len && out->data[out->len - 1] == ',')
		out->len--;
	kt_buf_putc(out, '\n');
}

static void csv_cell(struct kt_cell cell, enum kt_column_type type, struct kt_buf *out)
{
	if (cell.kind == KT_CELL_TEXT)
		kt_escape_csv(out, cell.text, strlen(cell.text));
	else if (!is_empty(&cell))
		put_number(&cell, type, "", out);
	kt_buf_putc(out, ',');
}

struct extras {
	bool depth, detail, histogram;
};

static void csv_cells(const struct kt_table *table, const struct kt_row *row,
		      const struct extras *extras, struct kt_buf *out)
{
	if (extras->depth)
		csv_cell(kt_cell_u64(row->depth), KT_COL_INT, out);
	for (size_t i = 0; i < table->nr_columns; i++)
		if (is_data(&table->columns[i]))
			csv_cell(row->cells[i], table->columns[i].type, out);
	if (extras->detail)
		csv_cell(kt_cell_text(row->detail ? row->detail : ""), KT_COL_TEXT, out);
}

static void csv_row(const struct kt_table *table, const struct kt_row *row,
		    const struct extras *extras, struct kt_buf *out)
{
	const struct kt_histogram *hist = row->histogram;

	if (!hist || !hist->count) {
		csv_cells(table, row, extras, out);
		kt_buf_puts(out, extras->histogram ? ",,," : "");
		csv_end_line(out);
		return;
	}
	if (hist->negative) {
		csv_cells(table, row, extras, out);
		kt_buf_printf(out, ",-1,%" PRIu64 "\n", hist->negative);
	}
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++) {
		if (!hist->buckets[i])
			continue;
		csv_cells(table, row, extras, out);
		kt_buf_printf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", kt_histogram_low(i),
			      kt_histogram_high(i), hist->buckets[i]);
	}
}

static void csv_table(const struct kt_table *table, struct kt_buf *out)
{
	struct extras extras = { .depth = is_tree(table) };

	kt_vec_for_each(&table->rows, row) {
		extras.detail |= !!(*row)->detail;
		extras.histogram |= !!(*row)->histogram;
	}
	kt_buf_puts(out, extras.depth ? "depth," : "");
	for (size_t i = 0; i < table->nr_columns; i++)
		if (is_data(&table->columns[i]))
			csv_cell(kt_cell_text(table->columns[i].key), KT_COL_TEXT, out);
	if (extras.detail)
		csv_cell(kt_cell_text(table->detail_key ?: "detail"), KT_COL_TEXT, out);
	kt_buf_puts(out, extras.histogram ? "bucket_low,bucket_high,bucket_count," : "");
	csv_end_line(out);
	kt_vec_for_each(&table->rows, row)
		csv_row(table, *row, &extras, out);
}

void kt_render_csv(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out)
{
	(void)style;
	kt_vec_for_each(&doc->tables, table) {
		if (table != doc->tables.items)
			kt_buf_putc(out, '\n');
		csv_table(*table, out);
	}
	if (doc->tables.len || !doc->values.len)
		return;
	kt_vec_for_each(&doc->values, value)
		csv_cell(kt_cell_text(value->column.key), KT_COL_TEXT, out);
	csv_end_line(out);
	kt_vec_for_each(&doc->values, value)
		csv_cell(value->cell, value->column.type, out);
	csv_end_line(out);
}
