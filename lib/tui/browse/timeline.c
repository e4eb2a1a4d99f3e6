/*
 * A strip for each CPU and task. With switches in the recording, a cell shows how much of its time
 * was spent running, or '?' if the trace cannot tell; without, or with a filter,
 * how many events it has.
 */
#include <stdio.h>

#include "base/units.h"
#include "trace/decode/states.h"
#include "trace/open.h"
#include "tui/browse/pane.h"

#define LABEL_WIDTH 22
#define MAX_CELLS 400
#define MAX_STRIPS 4096

static const char shades[] = " .:-=+*#%@";

struct strip {
	int cpu, tid; /* one is -1 */
	char label[KT_COMM_MAX + 16];
	u64 total;
	bool ran;
	float cells[MAX_CELLS];
	float known[MAX_CELLS];
};

struct timeline {
	u64 from, to;
	int nr_cells, cursor;
	bool weighs_time, has_switches, is_zoomed;
	struct kt_map followed; /* the tids that the whole recording shows to have run */
	float densest;
	struct kt_map strips; /* by tid, or by -1 - cpu */
	KT_VEC(struct strip *) order;
	struct kt_scroll scroll;
};

static int cells_that_fit(void)
{
	return kt_max(kt_min(COLS - LABEL_WIDTH, MAX_CELLS), 1);
}

static u64 cell_ns(const struct timeline *t)
{
	return (t->to - t->from) / (u64)t->nr_cells + 1;
}

static struct strip *strip_of(struct timeline *t, int cpu, int tid)
{
	u64 key = (u64)(cpu >= 0 ? -1 - (s64)cpu : tid);
	struct strip *strip = kt_map_get_int(&t->strips, key);

	if (strip || (cpu < 0 && (tid <= 0 || t->strips.len >= MAX_STRIPS)))
		return strip;
	strip = t->strips.len < 2 * MAX_STRIPS ? kt_map_put_int(&t->strips, key) : NULL;
	if (strip)
		*strip = (struct strip){ cpu, tid };
	return strip;
}

static void add_span(const struct timeline *t, struct strip *strip, u64 from, u64 to, bool ran)
{
	u64 width = cell_ns(t);

	for (from = kt_max(from, t->from), to = kt_min(to, t->to); strip && from < to;) {
		u64 cell = (from - t->from) / width,
		    part = kt_min(to, t->from + (cell + 1) * width) - from;

		strip->known[cell] += (float)part / (float)width;
		strip->cells[cell] += ran ? (float)part / (float)width : 0;
		strip->total += ran ? part : 0;
		from += part;
	}
}

/* A zoomed view starts in the middle, and goes by what the whole one found of each task. */
static int on_span(void *state, const struct kt_state_span *span)
{
	const struct kt_thread *thread = span->thread;
	bool ran = span->state == KT_STATE_RUNNING, known = !span->gap;
	struct timeline *t = state;
	struct strip *task = strip_of(t, -1, thread->tid);

	if (t->is_zoomed)
		known = span->gap <= KT_GAP_START && kt_map_get_int(&t->followed, (u64)thread->tid);
	else if (span->gap == KT_GAP_START)
		known = !ran;
	else if (known && ran && !kt_map_put_int(&t->followed, (u64)thread->tid))
		return -ENOMEM;
	if (task)
		task->ran |= ran && span->start <= t->to;
	if (known)
		add_span(t, task, span->start, span->end, ran);
	if (known && ran)
		add_span(t, strip_of(t, kt_max(thread->cpu, 0), -1), span->start, span->end,
			 thread->tid);
	return 0;
}

static void add_event(struct timeline *t, struct strip *strip, u64 ts)
{
	float *cell = strip ? &strip->cells[(ts - t->from) / cell_ns(t)] : NULL;

	if (!cell)
		return;
	strip->total++;
	*cell += 1;
	t->densest = kt_max(t->densest, *cell);
}

static int cpus_then_busiest(const void *left, const void *right)
{
	const struct strip *a = *(struct strip *const *)left, *b = *(struct strip *const *)right;

	if (a->cpu != b->cpu)
		return kt_cmp((u32)a->cpu, (u32)b->cpu);
	return kt_cmp(b->total, a->total) ?: kt_cmp(a->tid, b->tid);
}

static void finish_strips(struct timeline *t, struct kt_procs *procs)
{
	kt_map_for_each(&t->strips, struct strip, strip) {
		const struct kt_task *task =
			strip->cpu < 0 ? kt_procs_find(procs, strip->tid) : NULL;

		if (strip->cpu >= 0)
			snprintf(strip->label, sizeof(strip->label), "CPU %d", strip->cpu);
		else
			snprintf(strip->label, sizeof(strip->label), "%s-%d",
				 task && *task->comm ? task->comm : "<...>", strip->tid);
		if ((strip->total || strip->ran || strip->cpu >= 0) &&
		    kt_vec_push(&t->order, strip))
			break;
	}
	kt_vec_sort(&t->order, cpus_then_busiest);
}

/* A switch says who ran before it, so those just past the window are needed too. */
static int fill(struct timeline *t, struct kt_browser *browser, struct kt_err *err)
{
	KT_CLEANUP(kt_roles_fini) struct kt_roles roles = { 0 };
	KT_CLEANUP(kt_states_fini) struct kt_states states = { on_span, t, .start = t->from };
	const struct kt_record *rec;
	struct kt_browse_pass reading;
	int rc = kt_reading_open(&reading, browser->rows.path, browser->filter, NULL, err);
	u64 end = t->weighs_time ? t->to + kt_max(t->to - t->from, NSEC_PER_SEC / 10) : t->to;

	if (rc)
		return rc;
	kt_map_fini(&t->strips);
	t->order.len = 0;
	t->densest = 1;
	t->nr_cells = cells_that_fit();
	if (kt_source_can_seek(reading.source))
		kt_source_seek(reading.source, t->from, NULL);
	while (kt_source_next(reading.source, &rec, NULL) > 0 && rec->ts <= end) {
		const struct kt_cast *cast =
			rec->ts >= t->from ? kt_cast_of(&roles, rec->event) : NULL;
		struct strip *cpu =
			cast && rec->event ? strip_of(t, kt_max(rec->cpu, 0), -1) : NULL;

		if (cast && t->weighs_time) {
			kt_states_feed(&states, rec, cast);
		} else if (cpu && kt_filter_match(reading.filter, rec, NULL) > 0) {
			add_event(t, cpu, rec->ts);
			add_event(t, strip_of(t, -1, rec->tid), rec->ts);
		}
	}
	kt_states_finish(&states, t->to);
	t->has_switches = states.has_switches;
	finish_strips(t, reading.source->trace->procs);
	kt_reading_close(&reading);
	return 0;
}

static int load(void *state, struct kt_browser *browser, struct kt_err *err)
{
	struct timeline *t = state;
	int rc;

	kt_rows_index(&browser->rows, UINT64_MAX / 2, NULL);
	t->strips = KT_MAP(struct strip);
	t->followed = KT_MAP(bool);
	t->from = browser->rows.first_ts;
	t->to = kt_max(browser->rows.last_ts, t->from);
	t->weighs_time = !*browser->filter;
	rc = fill(t, browser, err);
	if (rc || !t->weighs_time || t->has_switches)
		return rc;
	t->weighs_time = false;
	return fill(t, browser, err);
}

static void draw_strip(const struct timeline *t, struct kt_screen *screen,
		       const struct strip *strip, int y, bool chosen)
{
	kt_screen_text(screen, y, 0, LABEL_WIDTH - 1,
		       chosen	       ? A_REVERSE :
		       strip->cpu >= 0 ? A_BOLD :
					 A_NORMAL,
		       strip->label, 0);
	for (int i = 0; i < t->nr_cells; i++) {
		float share = kt_min(strip->cells[i] / t->densest, 1.0F);
		size_t shade = share > 0 ? 1 + (size_t)(share * (sizeof(shades) - 2.5F)) : 0;
		bool unknown = t->weighs_time && !shade && strip->known[i] < 0.5F &&
			       t->from + (u64)(i + 1) * cell_ns(t) <= t->to + cell_ns(t) / 2;

		mvaddch(y, LABEL_WIDTH + i,
			(chtype)(unknown ? '?' : shades[shade]) | (i == t->cursor ? A_REVERSE : 0) |
				kt_screen_hue(screen, strip->cpu >= 0 ? KT_HUE_COOL : KT_HUE_WARM));
	}
}

static u64 cursor_time(const struct timeline *t)
{
	return t->from + (u64)t->cursor * cell_ns(t);
}

static void draw(void *state, struct kt_browser *browser, int height)
{
	KT_AUTO_BUF struct kt_buf at = { 0 };
	struct timeline *t = state;

	if (t->nr_cells != cells_that_fit())
		fill(t, browser, NULL);
	t->cursor = kt_max(kt_min(t->cursor, t->nr_cells - 1), 0);
	kt_scroll_fit(&t->scroll, t->order.len, height - 1);
	kt_rows_format_time(&browser->rows, cursor_time(t), &at);
	kt_screen_line(browser->screen, 1, A_BOLD, "%s, from . to @%s   %s a column   cursor at %s",
		       t->weighs_time ? "Time running" : "Events",
		       t->weighs_time ? ", ? unknown" : "",
		       (browser->rows.ticks ? kt_count_text : kt_time_text)(cell_ns(t)).s,
		       kt_buf_str(&at));
	for (size_t i = t->scroll.top; i < t->order.len && (int)(i - t->scroll.top) < height - 1;
	     i++)
		draw_strip(t, browser->screen, t->order.items[i], 2 + (int)(i - t->scroll.top),
			   i == t->scroll.cursor);
}

/* Shows @span around the cursor. */
static void reframe(struct timeline *t, struct kt_browser *browser, u64 span)
{
	u64 first = browser->rows.first_ts, last = kt_max(browser->rows.last_ts, first),
	    at = kt_min(cursor_time(t), last);

	span = kt_min(kt_max(span, (u64)t->nr_cells), last - first);
	t->from = kt_min(at - kt_min(at - first, span / 2), last - span);
	t->to = t->from + span;
	t->is_zoomed = span < last - first;
	t->cursor = (int)((at - t->from) / cell_ns(t));
	kt_browser_wait(browser, "Reading");
	fill(t, browser, NULL);
}

static void key(void *state, struct kt_browser *browser, int pressed, int height)
{
	struct timeline *t = state;
	int step =
		(pressed == KEY_RIGHT || pressed == 'l') - (pressed == KEY_LEFT || pressed == 'h');
	u64 span = t->to - t->from;

	if (step && (t->cursor + step < 0 || t->cursor + step >= t->nr_cells))
		reframe(t, browser, span);
	else if (step)
		t->cursor += step;
	else if (pressed == '+' || pressed == '=' || pressed == '-')
		reframe(t, browser, pressed == '-' ? span * 4 : span / 4);
	else if (pressed == '\n')
		kt_browser_go_to(browser, cursor_time(t));
	else
		kt_scroll_key(&t->scroll, pressed, height - 1);
}

static void fini(void *state)
{
	struct timeline *t = state;

	kt_map_fini(&t->strips);
	kt_map_fini(&t->followed);
	kt_vec_fini(&t->order);
}

const struct kt_pane kt_pane_timeline = {
	"timeline",
	"+ - zoom  Enter events at the cursor",
	sizeof(struct timeline),
	load,
	draw,
	key,
	fini,
};
