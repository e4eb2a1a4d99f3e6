/* Writes a document as JSON or CSV. */
#include <math.h>

#include "base/escape.h"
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
		kt_buf_printf(out, "%.*g", fabs(cell->real) < 1e4 ? 6 : 15, cell->real);
	else if (type == KT_COL_HEX)
		kt_buf_printf(out, "%s0x%" PRIx64 "%s", quote, cell->u, quote);
	else if (cell->kind == KT_CELL_S64)
		kt_buf_s64(out, cell->s);
	else
		kt_buf_u64(out, cell->u);
}

static void json_comma(struct kt_buf *out)
{
	if (out->len && out->data[out->len - 1] != '{' && out->data[out->len - 1] != '[')
		kt_buf_putc(out, ',');
}

static void json_key(const char *key, struct kt_buf *out)
{
	json_comma(out);
	kt_escape_json(out, key, strlen(key));
	kt_buf_putc(out, ':');
}

static void json_member(const struct kt_column *column, const struct kt_cell *cell,
			struct kt_buf *out)
{
	json_key(column->key, out);
	if (is_empty(cell))
		kt_buf_puts(out, "null");
	else if (cell->kind == KT_CELL_TEXT)
		kt_escape_json(out, cell->text, strlen(cell->text));
	else
		put_number(cell, column->type, "\"", out);
}

static void json_detail(const char *line, struct kt_buf *out)
{
	json_key("detail", out);
	kt_buf_putc(out, '[');
	while (*line) {
		size_t len = strcspn(line, "\n");

		json_comma(out);
		kt_escape_json(out, line, len);
		line += len + !!line[len];
	}
	kt_buf_putc(out, ']');
}

/* Writes the rows from @at on that are at least @depth deep; returns the index after them. */
static size_t json_rows(const struct kt_table *table, size_t at, u32 depth, struct kt_buf *out)
{
	kt_buf_putc(out, '[');
	while (at < table->rows.len && table->rows.items[at]->depth >= depth) {
		const struct kt_row *row = table->rows.items[at++];

		json_comma(out);
		kt_buf_putc(out, '{');
		for (size_t i = 0; i < table->nr_columns; i++)
			if (is_data(&table->columns[i]))
				json_member(&table->columns[i], &row->cells[i], out);
		if (row->detail)
			json_detail(row->detail, out);
		if (row->histogram) {
			json_key("histogram", out);
			kt_histogram_json(row->histogram, out);
		}
		if (is_tree(table)) {
			json_key("children", out);
			at = json_rows(table, at, row->depth + 1, out);
		}
		kt_buf_putc(out, '}');
	}
	kt_buf_putc(out, ']');
	return at;
}

void kt_render_json(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out)
{
	(void)style;
	kt_buf_putc(out, '{');
	kt_vec_for_each(&doc->values, value)
		json_member(&value->column, &value->cell, out);
	kt_vec_for_each(&doc->tables, table) {
		json_key((*table)->key, out);
		json_rows(*table, 0, 0, out);
		if ((*table)->omitted)
			kt_buf_printf(out, ",\"%s_omitted\":%zu", (*table)->key, (*table)->omitted);
	}
	if (doc->notes.len) {
		json_key("notes", out);
		kt_buf_putc(out, '[');
		kt_vec_for_each(&doc->notes, note) {
			json_comma(out);
			kt_escape_json(out, *note, strlen(*note));
		}
		kt_buf_putc(out, ']');
	}
	kt_buf_puts(out, "}\n");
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
	kt_buf_puts(out, extras.detail ? "detail," : "");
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
