/* Draws a document for a terminal. */
#include <math.h>

#include "base/escape.h"
#include "base/units.h"
#include "report/doc/render.h"
#include "symbols/demangle.h"

#define GAP 2
#define BAR_WIDTH 20
#define UNDER_ROW 4
#define MAX_INDENT 64
#define FUNCTION_WIDTH 80
/* A longer cell pushes the rest of its own row aside instead of widening every row. */
#define MAX_PADDING 100

/* By table rather than wcwidth(), whose answer depends on a locale that sudo often drops. */
static size_t code_width(u32 code)
{
	static const struct {
		u32 first, last;
		u8 width;
	} ranges[] = {
		{ 0x300, 0x36f, 0 },	 { 0x1100, 0x115f, 2 }, { 0x200b, 0x200f, 0 },
		{ 0x2e80, 0xa4cf, 2 },	 { 0xac00, 0xd7a3, 2 }, { 0xf900, 0xfaff, 2 },
		{ 0xfe00, 0xfe0f, 0 },	 { 0xff01, 0xff60, 2 }, { 0x1f300, 0x1faff, 2 },
		{ 0x20000, 0x3fffd, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && code >= ranges[i].first; i++)
		if (code <= ranges[i].last)
			return ranges[i].width;
	return 1;
}

size_t kt_text_width(const char *s, size_t len)
{
	size_t width = 0;

	for (size_t at = 0, size; at < len; at += size ? size : 1) {
		u32 code;

		size = kt_utf8_decode(s + at, len - at, &code);
		width += size ? code_width(code) : 1;
	}
	return width;
}

static void format_whole(u64 n, bool negative, enum kt_column_type type, struct kt_buf *out)
{
	if (type == KT_COL_HEX) {
		kt_buf_printf(out, "0x%" PRIx64, negative ? -n : n);
		return;
	}
	if (negative)
		kt_buf_putc(out, '-');
	if (type == KT_COL_COUNT)
		kt_buf_puts(out, kt_count_text(n).s);
	else if (type == KT_COL_TIME)
		kt_buf_puts(out, kt_time_text(n).s);
	else if (type == KT_COL_BYTES)
		kt_buf_puts(out, kt_size_text(n).s);
	else
		kt_buf_u64(out, n);
}

void kt_cell_format(const struct kt_cell *cell, enum kt_column_type type, struct kt_buf *out)
{
	double number = kt_cell_number(cell);

	if (type == KT_COL_BAR)
		return;
	if (cell->kind == KT_CELL_NONE || !isfinite(number))
		kt_buf_putc(out, '-');
	else if (cell->kind == KT_CELL_TEXT)
		kt_escape_terminal(out, cell->text, strlen(cell->text));
	else if (cell->kind == KT_CELL_BOOL)
		kt_buf_puts(out, cell->u ? "yes" : "no");
	else if (type == KT_COL_PERCENT)
		kt_buf_printf(out, "%.1f%%", number);
	else if (cell->kind != KT_CELL_REAL)
		format_whole(number < 0 ? -cell->u : cell->u, number < 0, type, out);
	else if (type == KT_COL_NUMBER)
		kt_buf_printf(out, "%.15g", number);
	else if (type == KT_COL_REAL || type == KT_COL_TEXT || fabs(number) > 1e18)
		kt_buf_printf(out, "%.2f", number);
	else
		format_whole((u64)llround(fabs(number)), number <= -0.5, type, out);
}

struct measure {
	size_t width;
	double most;
};

struct page {
	const struct kt_style *style;
	struct kt_buf *out;
	struct kt_buf cell; /* the one being drawn */
	size_t start;	    /* where the document begins in @out */
	size_t owed;	    /* spaces, written only if something follows them */
};

static void bold(struct page *page, bool on)
{
	if (page->style->colour)
		kt_buf_puts(page->out, on ? "\033[1m" : "\033[0m");
}

static void end_line(struct page *page)
{
	kt_buf_putc(page->out, '\n');
	page->owed = 0;
}

static void new_paragraph(struct page *page)
{
	if (page->out->len > page->start)
		end_line(page);
}

static void place_cell(struct page *page, size_t width, bool right)
{
	size_t used = kt_text_width(page->cell.data, page->cell.len);
	size_t padding = width > used ? width - used : 0;

	page->owed += right ? padding : 0;
	if (page->cell.len) {
		kt_buf_fill(page->out, ' ', page->owed);
		kt_buf_add(page->out, page->cell.data, page->cell.len);
		page->owed = 0;
	}
	page->owed += (right ? 0 : padding) + GAP;
}

static void load_text(struct page *page, const char *text)
{
	page->cell.len = 0;
	kt_escape_terminal(&page->cell, text, strlen(text));
}

static void load_cell(struct page *page, const struct kt_table *table, const struct kt_row *row,
		      size_t i, double most)
{
	const struct kt_column *column = &table->columns[i];
	double number = kt_cell_number(&row->cells[i]);
	struct kt_cell cell = row->cells[i];
	KT_AUTO_BUF struct kt_buf name = { 0 };

	if (column->flags & KT_COL_FUNCTION && cell.kind == KT_CELL_TEXT) {
		kt_shorten_name(&name, cell.text, FUNCTION_WIDTH);
		cell.text = kt_buf_str(&name);
	}
	page->cell.len = 0;
	if (column->flags & KT_COL_INDENT)
		kt_buf_fill(&page->cell, ' ', 2 * kt_min(row->depth, MAX_INDENT));
	if (column->type == KT_COL_BAR && number > 0 && isfinite(number) && number <= most)
		kt_buf_fill(&page->cell, '#', (size_t)ceil(number / most * BAR_WIDTH));
	kt_cell_format(&cell, column->type, &page->cell);
}

static struct measure measure_column(struct page *page, const struct kt_table *table, size_t i)
{
	struct measure measure = { 0 };

	load_text(page, table->columns[i].title);
	measure.width = kt_text_width(page->cell.data, page->cell.len);
	kt_vec_for_each(&table->rows, row)
		measure.most = fmax(measure.most, kt_cell_number(&(*row)->cells[i]));
	kt_vec_for_each(&table->rows, row) {
		size_t width;

		load_cell(page, table, *row, i, measure.most);
		width = kt_text_width(page->cell.data, page->cell.len);
		if (width <= MAX_PADDING)
			measure.width = kt_max(measure.width, width);
	}
	return measure;
}

/* Draws the headings if @row is NULL. */
static void draw_cells(struct page *page, const struct kt_table *table, const struct kt_row *row,
		       const struct measure *measures)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct kt_column *column = &table->columns[i];

		if (column->flags & KT_COL_DATA_ONLY)
			continue;
		if (row)
			load_cell(page, table, row, i, measures[i].most);
		else
			load_text(page, column->title);
		place_cell(page, measures[i].width,
			   column->type != KT_COL_TEXT && column->type != KT_COL_BAR);
	}
}

static void draw_under_row(struct page *page, const struct kt_row *row)
{
	for (const char *line = row->detail; line && *line;) {
		size_t len = strcspn(line, "\n");

		kt_buf_fill(page->out, ' ', UNDER_ROW);
		kt_escape_terminal(page->out, line, len);
		end_line(page);
		line += len + !!line[len];
	}
	if (row->histogram)
		kt_histogram_text(row->histogram, UNDER_ROW, page->out);
}

static void draw_table(struct page *page, const struct kt_table *table)
{
	struct measure *measures KT_AUTO_FREE = calloc(table->nr_columns + 1, sizeof(*measures));
	bool spaced = false;

	if (!measures) {
		page->out->failed = true;
		return;
	}
	for (size_t i = 0; i < table->nr_columns; i++)
		measures[i] = measure_column(page, table, i);
	new_paragraph(page);
	bold(page, true);
	if (table->title) {
		kt_escape_terminal(page->out, table->title, strlen(table->title));
		end_line(page);
	}
	draw_cells(page, table, NULL, measures);
	bold(page, false);
	end_line(page);
	kt_vec_for_each(&table->rows, row) {
		if (spaced)
			end_line(page);
		draw_cells(page, table, *row, measures);
		end_line(page);
		draw_under_row(page, *row);
		spaced = (*row)->detail || (*row)->histogram;
	}
	if (table->omitted)
		kt_buf_printf(page->out, "(%s more)\n", kt_count_text(table->omitted).s);
}

static void draw_values(struct page *page, const struct kt_doc *doc)
{
	size_t width = 0;

	kt_vec_for_each(&doc->values, value)
		if (value->column.title)
			width = kt_max(width, strlen(value->column.title) + 1);
	kt_vec_for_each(&doc->values, value) {
		if (!value->column.title)
			continue;
		load_text(page, value->column.title);
		kt_buf_putc(&page->cell, ':');
		place_cell(page, width, false);
		page->cell.len = 0;
		kt_cell_format(&value->cell, value->column.type, &page->cell);
		place_cell(page, 0, false);
		end_line(page);
	}
}

void kt_render_text(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out)
{
	struct page page = { .style = style, .out = out, .start = out->len };

	if (doc->answer) {
		kt_escape_terminal(out, doc->answer, strlen(doc->answer));
		end_line(&page);
	}
	draw_values(&page, doc);
	kt_vec_for_each(&doc->tables, table)
		draw_table(&page, *table);
	if (doc->notes.len)
		new_paragraph(&page);
	kt_vec_for_each(&doc->notes, note) {
		kt_escape_lines(out, *note, strlen(*note));
		end_line(&page);
	}
	out->failed |= page.cell.failed;
	kt_buf_fini(&page.cell);
}
