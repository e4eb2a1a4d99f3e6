/* A flame graph, hanging from the top: callers above, and width for weight. */
#include "report/code/annotate.h"
#include "report/profile/profile.h"
#include "trace/stack/stacks.h"
#include "tui/browse/pane.h"

struct flame {
	struct kt_calltree *tree;
	u32 root, cursor;	       /* the root fills the width */
	u32 first_depth;	       /* that is shown */
	struct kt_browse_pass reading; /* which the tree's samples point into */
	struct kt_buf code;	       /* of the cursor's function, while that is shown */
	struct kt_scroll scroll;
};

static bool accept(void *filter, const struct kt_record *rec)
{
	return kt_filter_match(filter, rec, NULL) > 0;
}

static int load(void *state, struct kt_browser *browser, struct kt_err *err)
{
	struct flame *flame = state;
	struct kt_browse_pass *reading = &flame->reading;
	int rc = kt_reading_open(reading, browser->rows.path, browser->filter, NULL, err);
	struct kt_profile_options options = { .accept = *browser->filter ? accept : NULL,
					      .ctx = reading->filter,
					      .by_address = true };

	rc = rc ?: kt_source_with_stacks(reading->source, &reading->source, err);
	rc = rc ?: kt_profile_read(reading->source, &options, &flame->tree, err);
	if (!rc && !flame->tree->nodes.items->total)
		return kt_fail(
			err, -ENODATA,
			"There are no stacks here; record with --stack, or 'ktrace profile -o FILE.dat'.");
	return rc;
}

static const struct kt_call_function *function_of(const struct flame *flame, u32 node)
{
	return &flame->tree->functions.items[flame->tree->nodes.items[node].function];
}

/* @before is the weight to the left of @index, within the root's. */
static void draw_node(const struct flame *flame, struct kt_screen *screen, u32 index, u64 before,
		      int height)
{
	const struct kt_call_node *nodes = flame->tree->nodes.items, *node = &nodes[index];
	double scale = COLS / (double)nodes[flame->root].total;
	int x = (int)((double)before * scale + 0.5),
	    width = (int)((double)(before + node->total) * scale + 0.5) - x;
	int line = (int)node->depth - (int)flame->first_depth;
	const struct kt_call_function *function = function_of(flame, index);
	attr_t attr = kt_screen_hue(screen, function->kind == KT_FRAME_KERNEL ? KT_HUE_COOL :
					    function->kind == KT_FRAME_LABEL  ? KT_HUE_NONE :
										KT_HUE_WARM);

	if (width < 1 || line >= height)
		return;
	if (line >= 0) {
		kt_screen_text(screen, 2 + line, x, 1, A_NORMAL, index == flame->cursor ? ">" : "|",
			       0);
		kt_screen_text(screen, 2 + line, x + 1, width - 1,
			       index == flame->cursor ? A_BOLD | A_UNDERLINE : attr | A_REVERSE,
			       function->name, 0);
	}
	for (u32 child = node->child; child;
	     before += nodes[child].total, child = nodes[child].sibling)
		draw_node(flame, screen, child, before, height);
}

static void draw_code(struct flame *flame, struct kt_screen *screen, int height)
{
	const char *text = kt_buf_str(&flame->code);
	size_t lines = kt_screen_lines(screen, 0, 0, text, 0, 0), shown = (size_t)kt_max(height, 1);

	kt_scroll_fit(&flame->scroll, lines > shown ? lines - shown + 1 : 1, 1);
	kt_screen_lines(screen, 1, height, text, flame->scroll.cursor, flame->scroll.left);
}

static void show_code(struct flame *flame, struct kt_browser *browser)
{
	const struct kt_call_function *function = function_of(flame, flame->cursor);
	struct kt_annotate_options options = { function->name, function->module, true,
					       KT_ANNOTATE_MIN_PERCENT };
	KT_AUTO_ANNOTATOR struct kt_annotator annotator = { 0 };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_err err = { 0 };

	kt_browser_wait(browser, "Reading");
	flame->scroll = (struct kt_scroll){ 0 };
	if (function->kind == KT_FRAME_LABEL || function->kind == KT_FRAME_WAIT)
		kt_browser_say(browser, "That is not a function; move down to one");
	else if (kt_annotate(&annotator, flame->tree->samples, &options, &doc, &err) ||
		 kt_doc_render(&doc, KT_FORMAT_TEXT, NULL, &flame->code, &err))
		kt_browser_say(browser, "%s", err.msg);
}

static void draw(void *state, struct kt_browser *browser, int height)
{
	struct flame *flame = state;
	const struct kt_calltree *tree = flame->tree;
	const struct kt_call_node *node = &tree->nodes.items[flame->cursor];
	u32 shown = (u32)kt_max(height - 1, 1);

	if (flame->code.len) {
		draw_code(flame, browser->screen, height);
		return;
	}
	flame->first_depth = kt_max(kt_min(flame->first_depth, node->depth),
				    tree->nodes.items[flame->root].depth);
	if (node->depth - flame->first_depth >= shown)
		flame->first_depth = node->depth - shown + 1;
	kt_screen_line(browser->screen, 1, A_BOLD, "%.1f%%  %s %s, %s its own  %s",
		       100.0 * (double)node->total / (double)tree->nodes.items->total,
		       kt_calltree_weight_text(tree, node->total).s, tree->what,
		       kt_calltree_weight_text(tree, node->self).s,
		       function_of(flame, flame->cursor)->name);
	draw_node(flame, browser->screen, flame->root, 0, height - 1);
}

static u32 heaviest_child(const struct kt_call_node *nodes, u32 parent)
{
	u32 best = nodes[parent].child;

	for (u32 child = best; child; child = nodes[child].sibling)
		best = nodes[child].total > nodes[best].total ? child : best;
	return best ?: parent;
}

static u32 left_sibling(const struct kt_call_node *nodes, u32 node)
{
	for (u32 child = nodes[nodes[node].parent].child; child; child = nodes[child].sibling)
		if (nodes[child].sibling == node)
			return child;
	return node;
}

static void key(void *state, struct kt_browser *browser, int pressed, int height)
{
	struct flame *flame = state;
	const struct kt_call_node *nodes = flame->tree->nodes.items;
	bool at_root = flame->cursor == flame->root;

	if (flame->code.len &&
	    (pressed == 'a' || pressed == KEY_BACKSPACE || pressed == KT_KEY_ESCAPE))
		flame->code.len = 0;
	else if (flame->code.len)
		kt_scroll_key(&flame->scroll, pressed, height);
	else if (pressed == 'a')
		show_code(flame, browser);
	else if (pressed == KEY_DOWN || pressed == 'j')
		flame->cursor = heaviest_child(nodes, flame->cursor);
	else if (pressed == KEY_UP || pressed == 'k')
		flame->cursor = nodes[flame->cursor].parent;
	else if ((pressed == KEY_RIGHT || pressed == 'l') && !at_root)
		flame->cursor = nodes[flame->cursor].sibling ?: flame->cursor;
	else if ((pressed == KEY_LEFT || pressed == 'h') && !at_root)
		flame->cursor = left_sibling(nodes, flame->cursor);
	else if (pressed == '\n' && nodes[flame->cursor].total)
		flame->root = flame->cursor;
	else if (pressed == KEY_BACKSPACE || pressed == KT_KEY_ESCAPE)
		flame->root = flame->first_depth = 0;
	if (nodes[flame->cursor].depth < nodes[flame->root].depth)
		flame->root = flame->cursor;
}

static void fini(void *state)
{
	struct flame *flame = state;

	kt_calltree_free(flame->tree);
	kt_reading_close(&flame->reading);
	kt_buf_fini(&flame->code);
}

const struct kt_pane kt_pane_flame = {
	"flame",
	"arrows move  Enter zoom  Backspace out  a code",
	sizeof(struct flame),
	load,
	draw,
	key,
	fini,
};
