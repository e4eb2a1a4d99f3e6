/* The summary and the views of `ktrace report`, as their text. */
#include "report/views/analysis.h"
#include "tui/browse/pane.h"

#define MAX_ROWS 1000

struct views {
	size_t chosen; /* 0 is the summary, and the rest follow kt_views */
	struct kt_buf text;
	struct kt_scroll scroll;
};

static const struct kt_view *view_at(size_t index)
{
	return index ? kt_views[index - 1] : &kt_view_summary;
}

/* A view that does not suit the recording says so in its place. */
static int load(void *state, struct kt_browser *browser, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct views *views = state;
	struct kt_browse_pass reading;
	int rc = kt_reading_open(&reading, browser->rows.path, browser->filter, NULL, err);

	if (!rc)
		rc = kt_analyse(view_at(views->chosen),
				&(struct kt_analysis_options){ .top = MAX_ROWS }, reading.source,
				reading.filter, &doc, err);
	views->text.len = 0;
	views->scroll = (struct kt_scroll){ 0 };
	if (rc)
		kt_buf_printf(&views->text, "%s\n\n", err->msg);
	if (doc.tables.len)
		kt_doc_render(&doc, KT_FORMAT_TEXT, NULL, &views->text, NULL);
	kt_reading_close(&reading);
	return 0;
}

static void draw(void *state, struct kt_browser *browser, int height)
{
	struct views *views = state;
	const char *text = kt_buf_str(&views->text);
	size_t lines = kt_screen_lines(browser->screen, 0, 0, text, 0, 0),
	       shown = (size_t)kt_max(height - 1, 1);
	const struct kt_view *view = view_at(views->chosen);

	kt_scroll_fit(&views->scroll, lines > shown ? lines - shown + 1 : 1, 1);
	kt_screen_line(browser->screen, 1, A_BOLD, "%s: %s", view->name, view->help);
	kt_screen_lines(browser->screen, 2, height - 1, text, views->scroll.cursor,
			views->scroll.left);
}

static void key(void *state, struct kt_browser *browser, int pressed, int height)
{
	struct views *views = state;
	struct kt_err err = { 0 };
	size_t count = 1;

	if (pressed != 'v' && pressed != 'V') {
		kt_scroll_key(&views->scroll, pressed, height - 1);
		return;
	}
	while (view_at(count))
		count++;
	views->chosen = (views->chosen + (pressed == 'v' ? 1 : count - 1)) % count;
	kt_browser_wait(browser, "Reading");
	load(views, browser, &err);
}

static void fini(void *state)
{
	kt_buf_fini(&((struct views *)state)->text);
}

const struct kt_pane kt_pane_views = {
	"views", "v next view  V the one before", sizeof(struct views), load, draw, key, fini,
};
