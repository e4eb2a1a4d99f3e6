/* function_graph's calls as a tree that folds, under a root for each task. */
#include "base/units.h"
#include "trace/decode/calls.h"
#include "tui/browse/pane.h"

#define MAX_CALLS 2000000
#define MAX_INDENT 60
#define UNKNOWN UINT64_MAX

/* Links are indexes; 0 is the hidden root. */
struct call {
	const char *name;
	u64 ts, duration;
	u32 parent, first, last, next, previous;
	u8 level;
	bool open;
};

struct graph {
	KT_VEC(struct call) calls;
	struct kt_roles roles; /* owns the names */
	struct kt_map tasks;   /* to their roots */
	const struct kt_record *rec;
	u32 cursor, top;
};

static u32 add_call(struct graph *g, u32 parent, const char *name, u64 ts)
{
	u32 index = (u32)g->calls.len;
	struct call *above;

	if (!name || index >= MAX_CALLS || kt_vec_reserve(&g->calls, index + 1))
		return 0;
	above = &g->calls.items[parent];
	g->calls.items[g->calls.len++] = (struct call){
		name,
		ts,
		UNKNOWN,
		parent,
		.previous = above->last,
		.level = (u8)kt_min(above->level + 1, MAX_INDENT),
		.open = !parent,
	};
	*(above->last ? &g->calls.items[above->last].next : &above->first) = index;
	above->last = index;
	return index;
}

static u32 task_root(struct graph *g)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };
	const struct kt_record *rec = g->rec;
	u32 *root = kt_map_put_int(&g->tasks, kt_task_key(rec));

	if (!root || *root)
		return root ? *root : 0;
	kt_buf_printf(&name, rec->tid > 0 ? "%s-%d" : "%s on CPU %d", kt_record_comm(rec),
		      rec->tid > 0 ? rec->tid : rec->cpu);
	return *root = add_call(g, 0, kt_roles_name(&g->roles, kt_buf_str(&name), name.len),
				rec->ts);
}

/* Adds it if need be, under the nearest caller that the filter has not left out. 0 if full. */
static u32 place(struct graph *g, struct kt_call_frame *frame)
{
	u32 parent;

	while (frame && frame->function && !frame->selected)
		frame = frame->caller;
	if (!frame)
		return task_root(g);
	if (!*frame->data && (parent = place(g, frame->caller)))
		*frame->data = add_call(g, parent, frame->function ?: "[unknown]", g->rec->ts);
	return (u32)*frame->data;
}

static int on_close(void *state, struct kt_call_frame *frame)
{
	struct graph *g = state;
	struct call *call;

	if (frame->selected && !place(g, frame))
		return -ENOSPC;
	if (!*frame->data || !frame->function)
		return 0;
	call = &g->calls.items[*frame->data];
	call->name = frame->function;
	call->duration = frame->timed ? frame->duration : UNKNOWN;
	return 0;
}

static int load(void *state, struct kt_browser *browser, struct kt_err *err)
{
	KT_CLEANUP(kt_calls_fini) struct kt_calls calls = { on_close, state, sizeof(u64) };
	struct graph *g = state;
	struct kt_call_frame *entered;
	struct kt_browse_pass reading;
	int rc = kt_vec_add(&g->calls) ?
			 kt_reading_open(&reading, browser->rows.path, browser->filter, NULL, err) :
			 kt_nomem(err);

	if (rc)
		return rc;
	g->tasks = KT_MAP(u32);
	while (kt_source_next(reading.source, &g->rec, NULL) > 0) {
		bool selected = kt_filter_match(reading.filter, g->rec, NULL) > 0;

		if (!kt_calls_feed(&calls, &g->roles, g->rec, selected, &entered) &&
		    (!entered || !selected || place(g, entered)))
			continue;
		kt_browser_say(browser,
			       "Only the first %s calls are shown; a filter (f) reaches the rest",
			       kt_count_text(g->calls.len).s);
		break;
	}
	kt_reading_close(&reading);
	g->cursor = g->top = g->calls.items[0].first;
	return g->cursor ?
		       0 :
		       kt_fail(err, -ENODATA,
			       "There is no function graph here; record one with -p function_graph, or with calls.");
}

/* These give 0 past the ends. */
static u32 below(const struct graph *g, u32 at)
{
	const struct call *calls = g->calls.items;

	if (calls[at].open && calls[at].first)
		return calls[at].first;
	while (at && !calls[at].next)
		at = calls[at].parent;
	return calls[at].next;
}

static u32 last_shown_in(const struct graph *g, u32 at)
{
	while (g->calls.items[at].open && g->calls.items[at].last)
		at = g->calls.items[at].last;
	return at;
}

static u32 above(const struct graph *g, u32 at)
{
	const struct call *call = &g->calls.items[at];

	return call->previous ? last_shown_in(g, call->previous) : call->parent;
}

static u32 moved(const struct graph *g, u32 at, int lines)
{
	for (u32 next; lines && (next = lines > 0 ? below(g, at) : above(g, at));
	     lines += lines > 0 ? -1 : 1)
		at = next;
	return at;
}

static void keep_cursor_shown(struct graph *g, int height)
{
	u32 at = g->cursor;

	for (int i = 0; at && i < height; i++, at = above(g, at))
		if (at == g->top)
			return;
	g->top = below(g, g->cursor) == g->top ?
			 g->cursor :
			 moved(g, g->cursor, at == g->top ? 1 - height : -height / 2);
}

static void draw(void *state, struct kt_browser *browser, int height)
{
	struct graph *g = state;
	u32 at;

	keep_cursor_shown(g, height);
	at = g->top;
	for (int y = 1; at && y <= height; y++, at = below(g, at)) {
		const struct call *call = &g->calls.items[at];

		kt_screen_line(browser->screen, y,
			       at == g->cursor ? A_REVERSE :
			       !call->parent   ? A_BOLD :
						 A_NORMAL,
			       "%9s %*s%c %s%s",
			       call->duration == UNKNOWN ? "" : kt_time_text(call->duration).s,
			       2 * (call->level - 1), "",
			       !call->first ? ' ' :
			       call->open   ? '-' :
					      '+',
			       call->name, !call->parent ? "" : "()");
	}
}

static void fold_all(struct graph *g, bool open)
{
	kt_vec_for_each(&g->calls, call)
		call->open = open || !call->parent;
	while (!open && g->calls.items[g->cursor].level > 2)
		g->cursor = g->calls.items[g->cursor].parent;
}

static void key(void *state, struct kt_browser *browser, int pressed, int height)
{
	struct graph *g = state;
	struct call *call = &g->calls.items[g->cursor];
	struct kt_scroll scroll = { .cursor = INT16_MAX };

	if (pressed == '\n' || pressed == ' ')
		call->open = !call->open;
	else if (pressed == KEY_RIGHT || pressed == 'l')
		call->open = true;
	else if ((pressed == KEY_LEFT || pressed == 'h') && call->open && call->first)
		call->open = false;
	else if (pressed == KEY_LEFT || pressed == 'h')
		g->cursor = call->parent ?: g->cursor;
	else if (pressed == '+' || pressed == '=' || pressed == '-')
		fold_all(g, pressed != '-');
	else if (pressed == 'e')
		kt_browser_go_to(browser, call->ts);
	else if (!kt_scroll_key(&scroll, pressed, height))
		return;
	else if (!scroll.cursor || scroll.cursor > INT32_MAX)
		g->cursor = scroll.cursor ? last_shown_in(g, g->calls.items[0].last) :
					    g->calls.items[0].first;
	else
		g->cursor = moved(g, g->cursor, (int)scroll.cursor - INT16_MAX);
}

static void fini(void *state)
{
	struct graph *g = state;

	kt_vec_fini(&g->calls);
	kt_roles_fini(&g->roles);
	kt_map_fini(&g->tasks);
}

const struct kt_pane kt_pane_graph = {
	"graph", "Enter fold  + - all  e events", sizeof(struct graph), load, draw, key, fini,
};
