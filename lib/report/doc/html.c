#include "report/doc/html.h"

#include "base/embedded.h"
#include "base/escape.h"

void kt_html_text(struct kt_buf *out, const char *before, const char *text, const char *after)
{
	kt_buf_puts(out, before);
	kt_escape_xml(out, text, strlen(text));
	kt_buf_puts(out, after);
}

void kt_html_begin(struct kt_buf *out, const char *title, const char *subject, const char *style)
{
	kt_buf_printf(out,
		      "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
		      "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
		      "<style>\n%s%s</style>\n",
		      kt_embedded("lib/report/web/page.css"), kt_embedded(style));
	kt_html_text(out, "<title>", title, "");
	kt_html_text(out, "", subject, "</title>\n");
	kt_html_text(out, "<h1>", title, "");
	kt_html_text(out, "", subject, "</h1>\n");
}

static void put_lines(struct kt_buf *out, const char *lines)
{
	kt_buf_puts(out, "<pre>");
	for (size_t len; *lines; lines += len + !!lines[len]) {
		len = strcspn(lines, "\n");
		kt_escape_xml(out, lines, len);
		kt_buf_putc(out, '\n');
	}
	kt_buf_puts(out, "</pre>");
}

/* Draws the headings if @row is NULL. */
static void put_row(struct kt_buf *out, const struct kt_table *table, const struct kt_row *row,
		    struct kt_buf *text)
{
	kt_buf_puts(out, "\n<tr>");
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct kt_column *column = &table->columns[i];

		if (column->flags & KT_COL_DATA_ONLY)
			continue;
		kt_buf_printf(out, "<t%c%s", row ? 'd' : 'h',
			      column->type == KT_COL_TEXT ? "" : " class=n");
		if (row && row->depth && column->flags & KT_COL_INDENT)
			kt_buf_printf(out, " style='padding-left:%uem'", 2 * row->depth);
		text->len = 0;
		if (row)
			kt_cell_format(&row->cells[i], column->type, text);
		kt_html_text(out, ">", row ? kt_buf_str(text) : column->title, "");
		if (row && row->detail && column->flags & KT_COL_INDENT)
			put_lines(out, row->detail);
	}
}

void kt_html_table(struct kt_buf *out, const struct kt_table *table)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_html_text(out, "<section><h2>", table->title ?: "", "</h2><table>");
	put_row(out, table, NULL, &text);
	kt_vec_for_each(&table->rows, row)
		put_row(out, table, *row, &text);
	kt_buf_puts(out, "</table>");
	kt_vec_for_each(&table->rows, row) {
		if (!(*row)->histogram)
			continue;
		text.len = 0;
		kt_histogram_text((*row)->histogram, 0, &text);
		put_lines(out, kt_buf_str(&text));
	}
	if (table->omitted)
		kt_buf_printf(out, "<p>and %zu more</p>", table->omitted);
	kt_buf_puts(out, "</section>\n");
	out->failed |= text.failed;
}
