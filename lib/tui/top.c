#include "tui/top.h"

#include <stdio.h>

#include "tui/grid.h"

#define MAX_TABLES 3
#define IDLE_MS 100

static const char help[] =
	"  Enter      the system calls, files and stacks of the task under the cursor\n"
	"  f          the hottest functions; of that task, if one is open\n"
	"  c          the cgroups, with their limits, throttling, pressure and kills\n"
	"  t          put processes under their parents, or not\n"
	"  Esc        back\n"
	"  arrows     move; left and right show more columns\n"
	"  Tab        the next table\n"
	"  < >  r     sort by another column; reverse\n"
	"  /          show only the rows that hold some text\n"
	"  Space      pause the screen\n"
	"  ?  q       this help; quit\n"
	"\n"
	"  CPU, RUNQ, BLOCK and THROT are shares of the interval that a process's threads\n"
	"  ran, waited for a CPU, were in uninterruptible waits, and were stopped by a\n"
	"  cgroup's quota. Processes that ended in the interval share a row for each name.\n"
	"\n"
	"  A resource is saturated when work has to wait for it. The disk and network\n"
	"  rows show the busiest device; drops include TCP's retransmits.\n";

struct top {
	struct kt_screen *screen;
	const struct kt_monitor *first;
	struct kt_monitor monitor;
	struct kt_doc shown;
	struct kt_grid grids[MAX_TABLES];
	size_t active;
	struct kt_prompt filter;
	int pid; /* that the view is narrowed to, or 0 */
	bool roams, paused, helping;
	struct kt_buf *warnings;
	char message[256];
};

static void note_warning(void *ctx, const char *msg)
{
	struct top *top = ctx;

	snprintf(top->message, sizeof(top->message), "%s", msg);
	if (!strstr(kt_buf_str(top->warnings), msg))
		kt_buf_printf(top->warnings, "%s\n", msg);
}

static int adjust_plan(void *ctx, struct kt_plan *plan)
{
	struct top *top = ctx;

	plan->log = (struct kt_log){ note_warning, top };
	plan->wake_fd = fileno(top->screen->keyboard);
	return top->pid ? kt_vec_push(&plan->target.pids, top->pid) : 0;
}

/* The first table of the machine's view is a fixed header. */
static size_t first_grid(const struct top *top)
{
	return top->monitor.kind == &kt_monitor_machine;
}

static void draw_title(struct top *top)
{
	KT_AUTO_BUF struct kt_buf title = { 0 };
	const struct kt_monitor *monitor = &top->monitor;

	kt_buf_printf(&title, " ktrace top: %s", monitor->options.event ?: monitor->kind->title);
	if (top->pid && monitor->kind != &kt_monitor_task)
		kt_buf_printf(&title, " of %d", top->pid);
	kt_vec_for_each(&top->shown.values, value) {
		kt_buf_printf(&title, "   %s ", value->column.title);
		kt_cell_format(&value->cell, value->column.type, &title);
	}
	if (*top->filter.text)
		kt_buf_printf(&title, "   only '%s'", top->filter.text);
	kt_screen_line(top->screen, 0, A_REVERSE | A_BOLD, "%s%s", kt_buf_str(&title),
		       top->paused			  ? "   PAUSED" :
		       monitor->ended && monitor->session ? "   ENDED" :
							    "");
}

static int table_height(const struct top *top, size_t index)
{
	size_t fixed = first_grid(top), count = kt_min(top->shown.tables.len, MAX_TABLES);
	int header = fixed ? (int)top->shown.tables.items[0]->rows.len + 2 : 0;

	return index < fixed ? header : (LINES - 2 - header) / (int)(count - fixed);
}

static void draw_tables(struct top *top)
{
	size_t count = kt_min(top->shown.tables.len, MAX_TABLES);
	int y = 1;

	if (!count)
		kt_screen_line(top->screen, 2, A_NORMAL, " Measuring...");
	for (size_t i = 0; i < count; i++) {
		int height = table_height(top, i);

		kt_grid_draw(&top->grids[i], top->screen, top->shown.tables.items[i], y,
			     height - (i + 1 < count), i < first_grid(top) ? "" : top->filter.text,
			     i == top->active);
		y += height;
	}
}

static void draw(struct top *top)
{
	const char *alarm = top->shown.notes.len ? top->shown.notes.items[0] : top->message;

	erase();
	draw_title(top);
	if (top->helping)
		kt_screen_lines(top->screen, 2, LINES - 3, help, 0, 0);
	else
		draw_tables(top);
	if (top->filter.label)
		kt_prompt_draw(top->screen, &top->filter);
	else if (*alarm)
		kt_screen_line(top->screen, LINES - 1,
			       A_BOLD | kt_screen_hue(top->screen, KT_HUE_ALARM), "%s", alarm);
	else
		kt_screen_line(top->screen, LINES - 1, A_REVERSE,
			       " %s< > sort  / filter  ? help  q quit",
			       !top->roams     ? "" :
			       first_grid(top) ? "Enter task  f functions  c cgroups  t tree  " :
						 "Esc back  ");
	refresh();
}

static void forget_shown(struct top *top)
{
	kt_doc_fini(&top->shown);
	top->shown = (struct kt_doc){ 0 };
}

/* Takes the monitor's document, so that a pause can keep it while newer ones come. */
static void show_latest(struct top *top)
{
	forget_shown(top);
	top->shown = top->monitor.doc;
	top->monitor.doc = (struct kt_doc){ 0 };
	kt_vec_for_each(&top->shown.tables, table)
		(*table)->doc = &top->shown;
}

static int open_view(struct top *top, const struct kt_monitor_kind *kind, int pid,
		     struct kt_err *err)
{
	int rc = kt_monitor_stop(&top->monitor, err);

	top->monitor = (struct kt_monitor){ kind, top->first->options, top->first->model,
					    adjust_plan, top };
	top->pid = pid;
	top->active = first_grid(top);
	top->paused = false;
	top->filter = (struct kt_prompt){ 0 };
	memset(top->grids, 0, sizeof(top->grids));
	forget_shown(top);
	draw(top);
	return rc ?: kt_monitor_start(&top->monitor, err);
}

/* A view that cannot open, as when its process has just ended, leads back to the first. */
static int roam(struct top *top, const struct kt_monitor_kind *kind, int pid, struct kt_err *err)
{
	if (!top->roams || (kind == top->monitor.kind && pid == top->pid) ||
	    !open_view(top, kind, pid, err))
		return 0;
	snprintf(top->message, sizeof(top->message), "%.255s", err->msg);
	return open_view(top, top->first->kind, 0, err);
}

static int act(struct top *top, int key, struct kt_err *err)
{
	size_t count = kt_min(top->shown.tables.len, MAX_TABLES);
	struct kt_grid *grid = &top->grids[top->active];

	top->message[0] = '\0';
	if (top->helping || key == '?')
		top->helping = !top->helping;
	else if (key == '/')
		top->filter.label = "Show rows with:";
	else if (key == ' ' || key == 'p')
		top->paused = !top->paused;
	else if (key == '\t' && count)
		top->active = top->active + 1 < count ? top->active + 1 : first_grid(top);
	else if (key == '\n' && first_grid(top) && grid->tag)
		return roam(top, &kt_monitor_task, (int)grid->tag, err);
	else if (key == 'f')
		return roam(top, &kt_monitor_samples, top->pid, err);
	else if (key == 'c')
		return roam(top, &kt_monitor_cgroups, 0, err);
	else if (key == 't')
		top->monitor.options.tree = !top->monitor.options.tree;
	else if (key == KT_KEY_ESCAPE && *top->filter.text)
		top->filter.text[0] = '\0';
	else if (key == KT_KEY_ESCAPE || key == KEY_BACKSPACE)
		return roam(top, &kt_monitor_machine, 0, err);
	else if (top->active < count)
		kt_grid_key(grid, top->shown.tables.items[top->active], key,
			    table_height(top, top->active));
	return 0;
}

/* Returns 1 to quit. */
static int take_keys(struct top *top, struct kt_err *err)
{
	int key = kt_screen_key(top->screen, top->monitor.ended ? IDLE_MS : 0), rc = 0;

	for (; !rc && key != KT_KEY_NONE; key = kt_screen_key(top->screen, 0)) {
		if (key == KEY_EXIT || (key == 'q' && !top->filter.label && !top->helping))
			return 1;
		if (!top->filter.label)
			rc = key == KEY_RESIZE ? 0 : act(top, key, err);
		else if (kt_prompt_key(&top->filter, key) == KT_PROMPT_CANCELLED)
			top->filter.text[0] = '\0';
		draw(top);
	}
	return rc;
}

int kt_top_run(struct kt_screen *screen, const struct kt_monitor *monitor, bool roams,
	       struct kt_buf *warnings, struct kt_err *err)
{
	struct top top = { screen, monitor, .roams = roams, .warnings = warnings };
	int rc = open_view(&top, monitor->kind, 0, err), stopped;

	while (!rc) {
		rc = kt_monitor_poll(&top.monitor, err);
		if (rc > 0 && !top.paused) {
			show_latest(&top);
			draw(&top);
		}
		if (rc >= 0)
			rc = top.monitor.ended && top.monitor.deadline ? 1 : take_keys(&top, err);
	}
	forget_shown(&top);
	stopped = kt_monitor_stop(&top.monitor, rc < 0 ? NULL : err);
	return rc < 0 ? rc : stopped;
}
