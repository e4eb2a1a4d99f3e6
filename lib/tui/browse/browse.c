/* The browser's frame: tabs, prompts, and indexing between keys. */
#include "tui/browse.h"

#include <stdio.h>

#include "base/units.h"
#include "tui/browse/pane.h"

#define SLICE_NS (40 * NSEC_PER_MSEC)
#define IDLE_MS 200
#define SEARCH_ROWS 100000 /* between looks at the keyboard */

static const struct kt_pane *const panes[] = {
	&kt_pane_events, &kt_pane_timeline, &kt_pane_views, &kt_pane_graph, &kt_pane_flame,
};

static const char help[] =
	"  1 to 5, Tab   events, timeline, report views, function graph, flame graph\n"
	"  arrows        move; also h j k l, PgUp, PgDn, Home and End\n"
	"  f             filter, as for 'ktrace report -F'; it applies as you type\n"
	"  /  n  N       search the events; the next match; the one before\n"
	"  t             go to a time: a timestamp, or +1.5s or +20ms from the start\n"
	"  ?  q          this help; quit\n"
	"\n"
	"  Events        d shows or hides the detail pane\n"
	"  Timeline      + and - zoom; Enter goes to the events at the cursor\n"
	"  Views         v and V choose the next view and the one before\n"
	"  Graph         Enter or Space folds; + and - unfold and fold all; e goes to\n"
	"                the call's events\n"
	"  Flame         Enter zooms in, and Backspace out; a shows or hides the\n"
	"                function's source and instructions\n";

enum question {
	ASK_FILTER,
	ASK_SEARCH,
	ASK_TIME,
	NR_QUESTIONS
};

struct frame {
	struct kt_browser browser;
	const char *name;
	struct {
		void *state;
		struct kt_err *failure; /* why it could not load */
	} loaded[ARRAY_SIZE(panes)];
	struct kt_prompt prompts[NR_QUESTIONS];
	struct kt_prompt *asking;
	char filter_before[KT_PROMPT_MAX];
	bool helping;
};

void kt_browser_say(struct kt_browser *browser, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(browser->message, sizeof(browser->message), fmt, ap);
	va_end(ap);
}

void kt_browser_wait(struct kt_browser *browser, const char *what)
{
	kt_screen_line(browser->screen, LINES - 1, A_BOLD, " %s...", what);
	refresh();
}

void kt_browser_go_to(struct kt_browser *browser, u64 ts)
{
	browser->pane = 0;
	browser->has_goal = true;
	browser->goal = ts;
}

static void note_warning(void *browser, const char *msg)
{
	kt_browser_say(browser, "%s", msg);
}

static void unload(struct frame *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(panes); i++) {
		if (frame->loaded[i].state && panes[i]->fini)
			panes[i]->fini(frame->loaded[i].state);
		free(frame->loaded[i].state);
		free(frame->loaded[i].failure);
	}
	memset(frame->loaded, 0, sizeof(frame->loaded));
}

/* The current pane's state, or NULL if it cannot be had. */
static void *pane_state(struct frame *frame)
{
	struct kt_browser *browser = &frame->browser;
	const struct kt_pane *pane = panes[browser->pane];
	typeof(&frame->loaded[0]) loaded = &frame->loaded[browser->pane];
	struct kt_err err = { 0 };

	if (!loaded->state && (loaded->state = calloc(1, pane->size)) && pane->load) {
		kt_browser_wait(browser, "Reading");
		if (pane->load(loaded->state, browser, &err) &&
		    (loaded->failure = malloc(sizeof(err))))
			*loaded->failure = err;
	}
	return loaded->failure ? NULL : loaded->state;
}

static void draw_tabs(struct frame *frame)
{
	struct kt_browser *browser = &frame->browser;
	char tab[32];
	int x = 0;

	for (size_t i = 0; i < ARRAY_SIZE(panes); i++) {
		int len = snprintf(tab, sizeof(tab), i == browser->pane ? "[%zu %s]" : " %zu %s ",
				   i + 1, panes[i]->name);

		kt_screen_text(browser->screen, 0, x, len, i == browser->pane ? A_BOLD : A_REVERSE,
			       tab, 0);
		x += len;
	}
	kt_screen_text(browser->screen, 0, x, 2, A_REVERSE, "", 0);
	kt_screen_text(browser->screen, 0, x + 2, COLS, A_REVERSE,
		       *browser->filter ? browser->filter : frame->name, 0);
}

static void draw(struct frame *frame)
{
	struct kt_browser *browser = &frame->browser;
	const struct kt_pane *pane = panes[browser->pane];
	void *state = frame->helping ? NULL : pane_state(frame);
	const struct kt_err *failure = frame->loaded[browser->pane].failure;
	attr_t alarm = A_BOLD | kt_screen_hue(browser->screen, KT_HUE_ALARM);

	erase();
	draw_tabs(frame);
	if (frame->helping)
		kt_screen_lines(browser->screen, 2, LINES - 3, help, 0, 0);
	else if (state)
		pane->draw(state, browser, LINES - 2);
	for (int i = 0; !frame->helping && failure && i * COLS < (int)strlen(failure->msg); i++)
		kt_screen_text(browser->screen, 2 + i, 0, COLS, A_NORMAL, failure->msg, i * COLS);
	if (*browser->message)
		kt_screen_line(browser->screen, LINES - 1 - !!frame->asking, alarm, "%s",
			       browser->message);
	if (frame->asking)
		kt_prompt_draw(browser->screen, frame->asking);
	else if (!*browser->message)
		kt_screen_line(browser->screen, LINES - 1, A_REVERSE,
			       " %s  f filter  ? help  q quit", pane->keys);
}

static int set_filter(struct frame *frame, const char *filter, struct kt_err *err)
{
	struct kt_browser *browser = &frame->browser;
	const struct kt_event_row *row = kt_rows_get(&browser->rows, browser->events.cursor);
	u64 ts = row && browser->events.cursor ? row->ts : 0;
	int rc = kt_rows_select(&browser->rows, filter, &(struct kt_log){ note_warning, browser },
				err);

	if (rc)
		return rc;
	snprintf(browser->filter, sizeof(browser->filter), "%s", filter);
	kt_browser_go_to(browser, browser->has_goal ? browser->goal : ts);
	browser->events.cursor = 0;
	unload(frame);
	return 0;
}

static void advance_index(struct kt_browser *browser, u64 budget_ns)
{
	struct kt_rows *rows = &browser->rows;
	struct kt_err err = { 0 };

	if (kt_rows_index(rows, budget_ns, &err))
		kt_browser_say(browser, "%s", err.msg);
	if (browser->has_goal && (rows->complete || rows->last_ts >= browser->goal)) {
		browser->events.cursor = browser->goal == UINT64_MAX ?
						 rows->count :
						 kt_rows_at_time(rows, browser->goal);
		browser->has_goal = false;
	}
}

/* Any key gives up. */
static void search(struct frame *frame, bool forward)
{
	struct kt_browser *browser = &frame->browser;
	const char *text = frame->prompts[ASK_SEARCH].text;
	size_t at = browser->events.cursor + forward, found = SIZE_MAX;
	struct kt_rows *rows = &browser->rows;

	browser->pane = 0;
	while (*text && found == SIZE_MAX &&
	       (forward ? at < rows->count || !rows->complete : at > 0)) {
		size_t to = forward ? kt_min(at + SEARCH_ROWS, rows->count) : at;
		size_t from = forward ? at : at - kt_min(at, SEARCH_ROWS);

		found = kt_rows_find(rows, from, to, text, forward);
		at = forward ? to : from;
		if (found != SIZE_MAX)
			break;
		advance_index(browser, SLICE_NS);
		kt_browser_wait(browser, "Searching");
		if ((forward ? at < rows->count : at > 0) &&
		    kt_screen_key(browser->screen, 0) != KT_KEY_NONE)
			return;
	}
	if (found != SIZE_MAX)
		browser->events.cursor = found;
	else if (*text)
		kt_browser_say(browser, "'%s' is not in any %s event", text,
			       forward ? "later" : "earlier");
}

static int go_to_time(struct kt_browser *browser, const char *text, struct kt_err *err)
{
	bool relative = *text == '+';
	u64 ts;
	int rc = browser->rows.ticks ? kt_parse_int(text, 0, INT64_MAX, (s64 *)&ts, err) :
				       kt_parse_time(text + relative, &ts, err);

	/* Lines show times rounded to a microsecond. */
	if (!rc)
		kt_browser_go_to(
			browser,
			relative ? browser->rows.first_ts + ts :
				   ts - (browser->rows.ticks ? 0 : kt_min(ts, NSEC_PER_USEC / 2)));
	return rc;
}

static void answer(struct frame *frame, int key)
{
	struct kt_prompt *prompt = frame->asking;
	enum kt_prompt_result result = kt_prompt_key(prompt, key);
	struct kt_err err = { 0 };
	int rc = 0;

	if (!prompt->label)
		frame->asking = NULL;
	if (prompt == &frame->prompts[ASK_FILTER] && result != KT_PROMPT_SAME) {
		const char *filter =
			result == KT_PROMPT_CANCELLED ? frame->filter_before : prompt->text;

		rc = kt_streq(filter, frame->browser.filter) ? 0 : set_filter(frame, filter, &err);
	} else if (result == KT_PROMPT_DONE && prompt == &frame->prompts[ASK_SEARCH]) {
		search(frame, true);
	} else if (result == KT_PROMPT_DONE) {
		rc = go_to_time(&frame->browser, prompt->text, &err);
	}
	if (rc)
		kt_browser_say(&frame->browser, "%s", err.msg);
}

static void ask(struct frame *frame, enum question question, const char *label, const char *text)
{
	frame->asking = &frame->prompts[question];
	frame->asking->label = label;
	snprintf(frame->asking->text, sizeof(frame->asking->text), "%s", text);
	memcpy(frame->filter_before, frame->browser.filter, sizeof(frame->filter_before));
}

static void act(struct frame *frame, int key)
{
	struct kt_browser *browser = &frame->browser;
	void *state;

	browser->message[0] = '\0';
	if (frame->asking)
		answer(frame, key);
	else if (frame->helping || key == '?')
		frame->helping = !frame->helping;
	else if (key >= '1' && key < '1' + (int)ARRAY_SIZE(panes))
		browser->pane = (size_t)(key - '1');
	else if (key == '\t')
		browser->pane = (browser->pane + 1) % ARRAY_SIZE(panes);
	else if (key == 'f' || key == 'F')
		ask(frame, ASK_FILTER, "Filter:", browser->filter);
	else if (key == '/')
		ask(frame, ASK_SEARCH, "Search:", "");
	else if (key == 't')
		ask(frame, ASK_TIME, "Go to time:", "");
	else if (key == 'n' || key == 'N')
		search(frame, key == 'n');
	else if ((state = pane_state(frame)))
		panes[browser->pane]->key(state, browser, key, LINES - 2);
}

static void run(struct frame *frame)
{
	struct kt_browser *browser = &frame->browser;

	for (bool stale = true;;) {
		int key;

		if (stale)
			draw(frame);
		key = kt_screen_key(browser->screen, browser->rows.complete ? IDLE_MS : 0);
		if (key == KEY_EXIT || (key == 'q' && !frame->asking && !frame->helping))
			return;
		stale = key != KT_KEY_NONE || !browser->rows.complete;
		if (key != KT_KEY_NONE && key != KEY_RESIZE)
			act(frame, key);
		advance_index(browser, key == KT_KEY_NONE ? SLICE_NS : 0);
	}
}

int kt_browse(struct kt_screen *screen, const char *path, const char *name, const char *filter,
	      struct kt_err *err)
{
	KT_AUTO_FREE struct frame *frame = calloc(1, sizeof(*frame));
	int rc;

	if (!frame)
		return kt_nomem(err);
	frame->browser.screen = screen;
	frame->browser.rows.path = path;
	frame->name = name;
	if (filter && strlen(filter) >= KT_PROMPT_MAX)
		return kt_mistake(err, "the filter is over %d bytes long; shorten it",
				  KT_PROMPT_MAX - 1);
	rc = set_filter(frame, filter ?: "", err) ?: kt_rows_index(&frame->browser.rows, 0, err);
	if (rc && frame->browser.rows.count) { /* damaged, but not useless */
		kt_browser_say(&frame->browser, "%s", err->msg);
		rc = 0;
	}
	if (!rc)
		run(frame);
	unload(frame);
	kt_rows_fini(&frame->browser.rows);
	return rc;
}
