/* The event list, and the detail of the event under the cursor. */
#include "base/units.h"
#include "tui/browse/pane.h"

#define DETAIL_COLUMN 38

struct events {
	bool plain; /* no detail pane */
};

static int list_height(const struct events *events, int height)
{
	return height - 1 - (events->plain || height < 12 ? 0 : height / 4 + 1);
}

/* The first line is a heading. The rest go into as many columns as it takes. */
static void draw_detail(struct kt_screen *screen, const char *detail, int y, int height)
{
	KT_AUTO_FREE char *copy = strdup(detail);
	char *rest = copy;
	int count = -1, columns;

	for (const char *c = detail; *c; c++)
		count += *c == '\n';
	if (!copy || height < 2)
		return;
	columns = kt_max(kt_min((count + height - 2) / (height - 1), COLS / DETAIL_COLUMN), 1);
	kt_screen_line(screen, y, A_BOLD, "%s", strsep(&rest, "\n"));
	for (int i = 0; rest && *rest && i < columns * (height - 1); i++)
		kt_screen_text(screen, y + 1 + i % (height - 1),
			       2 + i / (height - 1) * (COLS / columns), COLS / columns - 2,
			       A_NORMAL, strsep(&rest, "\n"), 0);
}

static void draw(void *state, struct kt_browser *browser, int height)
{
	struct kt_scroll *scroll = &browser->events;
	struct kt_rows *rows = &browser->rows;
	int shown = list_height(state, height);
	const struct kt_event_row *row;

	kt_scroll_fit(scroll, rows->count, shown);
	for (int i = 0; i < shown && (row = kt_rows_get(rows, scroll->top + (size_t)i)); i++)
		kt_screen_text(browser->screen, 1 + i, 0, COLS,
			       scroll->top + (size_t)i == scroll->cursor ? A_REVERSE : A_NORMAL,
			       row->line, scroll->left);
	row = kt_rows_get(rows, scroll->cursor);
	if (!row) {
		kt_screen_line(browser->screen, 2, A_NORMAL,
			       rows->complete ? " No event matches." : " Reading...");
		return;
	}
	kt_screen_line(browser->screen, 1 + shown, A_REVERSE, " Event %s of %s%s, %s in",
		       kt_count_text(scroll->cursor + 1).s, kt_count_text(rows->count).s,
		       rows->complete ? "" : " so far",
		       (rows->ticks ? kt_count_text :
				      kt_time_text)(row->ts - kt_min(row->ts, rows->first_ts))
			       .s);
	draw_detail(browser->screen, row->detail, 2 + shown, height - shown - 1);
}

static void key(void *state, struct kt_browser *browser, int pressed, int height)
{
	struct events *events = state;

	browser->has_goal = false;
	if (pressed == 'd' || pressed == '\n')
		events->plain = !events->plain;
	else if (pressed == KEY_END || pressed == 'G')
		kt_browser_go_to(browser, UINT64_MAX);
	else
		kt_scroll_key(&browser->events, pressed, list_height(events, height));
}

const struct kt_pane kt_pane_events = {
	"events", "/ search  t time  d detail  Tab next pane", sizeof(struct events), NULL, draw,
	key,
};
