#include "tui/grid.h"

#include <ctype.h>

#define MAX_COLUMNS 32
#define MAX_NAME_WIDTH 16 /* of a text column that has numbers after it, on a narrow screen */
#define MAX_TEXT_WIDTH 48
#define WIDE_SCREEN 120

typedef KT_VEC(const struct kt_row *) row_list;

static bool is_shown(const struct kt_column *column)
{
	return !(column->flags & KT_COL_DATA_ONLY) && column->type != KT_COL_BAR;
}

static bool is_last_shown(const struct kt_table *table, size_t index)
{
	while (++index < table->nr_columns)
		if (is_shown(&table->columns[index]))
			return false;
	return true;
}

/* A NULL @row gives the heading. */
static const char *cell_text(const struct kt_table *table, const struct kt_row *row, size_t index,
			     struct kt_buf *text)
{
	const struct kt_column *column = &table->columns[index];

	text->len = 0;
	if (row && column->flags & KT_COL_INDENT)
		kt_buf_fill(text, ' ', row->depth);
	if (row)
		kt_cell_format(&row->cells[index], column->type, text);
	else
		kt_buf_puts(text, column->title);
	return kt_buf_str(text);
}

static bool holds(const struct kt_table *table, const struct kt_row *row, const char *filter,
		  struct kt_buf *text)
{
	for (size_t i = 0; *filter && i < table->nr_columns; i++) {
		enum kt_column_type type = table->columns[i].type;

		if ((type == KT_COL_TEXT || type == KT_COL_INT) &&
		    strcasestr(cell_text(table, row, i, text), filter))
			return true;
	}
	return !*filter;
}

static void measure(const struct kt_table *table, const row_list *rows, size_t first, size_t end,
		    int *widths, struct kt_buf *text)
{
	for (size_t i = 0; i < kt_min(table->nr_columns, MAX_COLUMNS); i++) {
		bool before_number =
			i + 1 < table->nr_columns && table->columns[i + 1].type != KT_COL_TEXT;
		size_t width = strlen(cell_text(table, NULL, i, text));

		for (size_t row = first; row < end; row++) {
			cell_text(table, rows->items[row], i, text);
			width = kt_max(width, kt_text_width(text->data, text->len));
		}
		if (table->columns[i].type == KT_COL_TEXT && !is_last_shown(table, i))
			width = kt_min(width, COLS < WIDE_SCREEN && (before_number ||
								     table->nr_columns > 8) ?
						      MAX_NAME_WIDTH :
						      MAX_TEXT_WIDTH);
		widths[i] = (int)kt_min(width, INT16_MAX);
	}
}

static void draw_row(const struct kt_grid *grid, struct kt_screen *screen,
		     const struct kt_table *table, const struct kt_row *row, const int *widths,
		     int y, attr_t attr, struct kt_buf *text)
{
	int x = -grid->scroll.left, gap = table->nr_columns > 8 && COLS < WIDE_SCREEN ? 1 : 2;

	kt_screen_text(screen, y, 0, COLS, attr, "", 0);
	for (size_t i = 0; i < kt_min(table->nr_columns, MAX_COLUMNS); i++) {
		bool is_text = table->columns[i].type == KT_COL_TEXT;
		int used, start;

		if (!is_shown(&table->columns[i]))
			continue;
		if (!is_text && x + widths[i] > COLS) /* part of a number would mislead */
			break;
		cell_text(table, row, i, text);
		used = kt_min((int)kt_text_width(text->data, text->len), widths[i]);
		start = is_text ? x : x + widths[i] - used;
		if (is_text || x >= 0)
			kt_screen_text(screen, y, kt_max(start, 0), used + kt_min(start, 0),
				       !row && grid->sort == i + 1 ? attr | A_UNDERLINE : attr,
				       kt_buf_str(text), kt_max(-start, 0));
		x += widths[i] + gap;
	}
}

void kt_grid_draw(struct kt_grid *grid, struct kt_screen *screen, struct kt_table *table, int y,
		  int height, const char *filter, bool active)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_scroll *scroll = &grid->scroll;
	int widths[MAX_COLUMNS] = { 0 };
	KT_AUTO_VEC row_list rows = { 0 };
	size_t end;

	if (height < 2)
		return;
	if (grid->sort && grid->sort <= table->nr_columns) {
		const struct kt_column *column = &table->columns[grid->sort - 1];

		kt_table_sort(table, column->key,
			      (column->type != KT_COL_TEXT && column->type != KT_COL_INT) !=
				      grid->reversed);
	}
	kt_vec_for_each(&table->rows, row) {
		if (!holds(table, *row, filter, &text) || kt_vec_push(&rows, *row))
			continue;
		if (grid->follows && grid->tag && (*row)->tag == grid->tag)
			scroll->cursor = rows.len - 1;
	}
	kt_scroll_fit(scroll, rows.len, height - 1);
	grid->tag = rows.len ? rows.items[scroll->cursor]->tag : 0;
	end = kt_min(rows.len, scroll->top + (size_t)height - 1);
	measure(table, &rows, scroll->top, end, widths, &text);
	draw_row(grid, screen, table, NULL, widths, y, A_BOLD, &text);
	for (size_t i = scroll->top; i < end; i++)
		draw_row(grid, screen, table, rows.items[i], widths, y + 1 + (int)(i - scroll->top),
			 active && i == scroll->cursor ? A_REVERSE : A_NORMAL, &text);
}

bool kt_grid_key(struct kt_grid *grid, const struct kt_table *table, int key, int height)
{
	size_t count = table->nr_columns;

	if (kt_scroll_key(&grid->scroll, key, height - 1)) {
		grid->tag = 0;
		grid->follows = grid->scroll.cursor > 0;
		return true;
	}
	if (key == 'r') {
		grid->sort += !grid->sort;
		grid->reversed = !grid->reversed;
		return true;
	}
	if (key != '<' && key != '>' && key != 's')
		return false;
	do
		grid->sort = key == '<' ? (grid->sort > 1 ? grid->sort - 1 : count) :
					  grid->sort % count + 1;
	while (!is_shown(&table->columns[grid->sort - 1]));
	grid->reversed = grid->follows = false;
	grid->scroll.cursor = 0;
	return true;
}
