/* An answer as values, tables and notes. */
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "report/whatif/whatif.h"

#define MAX_ROWS 12
#define COMMAND_BYTES 120

static const char *const kind_names[KT_NR_SPAN_KINDS] = {
	[KT_SPAN_RUNNING] = "running",
	[KT_SPAN_RUNNABLE] = "waiting for a CPU",
	[KT_SPAN_TIMER] = "timer",
	[KT_SPAN_IO] = "I/O",
	[KT_SPAN_OUTSIDER] = "another program",
	[KT_SPAN_FUTEX] = "futex",
	[KT_SPAN_DESCRIPTOR] = "descriptor",
	[KT_SPAN_JOIN] = "join",
	[KT_SPAN_KERNEL_LOCK] = "kernel lock",
	[KT_SPAN_OTHER] = "other",
};

/* Keeps a gain that rounds to nothing from showing as -0.0. */
static struct kt_cell gain_cell(double gain)
{
	return kt_cell_real(fabs(gain) < 0.05 ? 0 : round(gain * 100) / 100);
}

static const char *task_name(struct kt_doc *doc, const struct kt_run_thread *thread)
{
	return kt_arena_printf(&doc->arena, "%s-%d", thread->comm, thread->tid) ?: "";
}

static u64 count_marks(const struct kt_observed *run, enum kt_mark_kind kind)
{
	u64 count = 0;

	kt_vec_for_each(&run->marks, mark)
		count += mark->kind == kind;
	return count;
}

/* What was measured; or if @changed, that in the proportion of the two replays. */
static void add_goal(const struct kt_answer *answer, struct kt_doc *doc, bool changed)
{
	const struct kt_outcome *real = &answer->measured, *from = &answer->baseline;
	const struct kt_outcome *to = changed ? &answer->changed : from;
	double done = (double)count_marks(answer->run, KT_MARK_PROGRESS);

	if (answer->question->goal == KT_GOAL_THROUGHPUT)
		kt_doc_value(doc, changed ? "predicted_per_second" : "per_second",
			     changed ? "Predicted per second" : "Progress per second", KT_COL_REAL,
			     kt_cell_real(done * 1e9 /
					  fmax(real->progress * to->progress / from->progress, 1)));
	else if (answer->question->goal == KT_GOAL_LATENCY)
		kt_doc_value(doc, changed ? "predicted_latency_ns" : "latency_ns",
			     changed ? "Predicted latency" : "Mean latency", KT_COL_TIME,
			     kt_cell_u64((u64)(real->latency * to->latency / from->latency)));
	else if (changed)
		kt_doc_value(doc, "predicted_wall_ns", "Predicted wall time", KT_COL_TIME,
			     kt_cell_u64((u64)(real->wall * to->wall / from->wall)));
}

static void add_run(const struct kt_answer *answer, struct kt_doc *doc)
{
	static const char *const goals[] = { "wall", "throughput", "latency" };
	const struct kt_observed *run = answer->run;

	kt_doc_value(doc, "goal", NULL, KT_COL_TEXT, kt_cell_text(goals[answer->question->goal]));
	kt_doc_value(doc, "wall_ns", "Wall time", KT_COL_TIME, kt_cell_u64(run->end - run->start));
	kt_doc_value(doc, "replayed_ns", "As replayed", KT_COL_TIME,
		     kt_cell_u64((u64)answer->baseline.wall));
	kt_doc_value(doc, "cpu_ns", "CPU time", KT_COL_TIME, kt_cell_u64(run->cpu_ns));
	kt_doc_value(doc, "cpus", "CPUs", KT_COL_COUNT, kt_cell_u64(run->nr_cpus));
	kt_doc_value(doc, "nr_threads", "Threads", KT_COL_COUNT, kt_cell_u64(run->threads.len));
	kt_doc_value(doc, "samples", "Samples", KT_COL_COUNT, kt_cell_u64(run->samples.len));
	if (answer->question->goal == KT_GOAL_THROUGHPUT)
		kt_doc_value(doc, "progress", "Progress", KT_COL_COUNT,
			     kt_cell_u64(count_marks(run, KT_MARK_PROGRESS)));
	if (answer->question->goal == KT_GOAL_LATENCY)
		kt_doc_value(doc, "requests", "Requests", KT_COL_COUNT,
			     kt_cell_u64(answer->baseline.nr_requests));
	add_goal(answer, doc, false);
}

static void add_prediction(const struct kt_answer *answer, struct kt_doc *doc)
{
	const struct kt_question *question = answer->question;
	KT_AUTO_BUF struct kt_buf change = { 0 };

	kt_vec_for_each(&question->speedups, speedup)
		kt_buf_printf(&change, "%s%s=%g%%", change.len ? ", " : "", speedup->function,
			      100 * speedup->fraction);
	if (question->nr_cpus)
		kt_buf_printf(&change, "%s%u CPU%s", change.len ? ", " : "", question->nr_cpus,
			      question->nr_cpus == 1 ? "" : "s");
	if (!change.len)
		return;
	kt_doc_value(doc, "change", "What if", KT_COL_TEXT, kt_cell_text(kt_buf_str(&change)));
	add_goal(answer, doc, true);
	kt_doc_value(doc, "predicted_gain_percent", "Predicted gain", KT_COL_PERCENT,
		     gain_cell(answer->gain.likely));
	kt_doc_value(doc, "low_gain_percent", NULL, KT_COL_PERCENT, gain_cell(answer->gain.low));
	kt_doc_value(doc, "high_gain_percent", NULL, KT_COL_PERCENT, gain_cell(answer->gain.high));
	kt_doc_value(doc, "trust", "Trust", KT_COL_TEXT,
		     kt_cell_text(kt_gain_trust(answer, &answer->gain, NULL, &doc->arena)));
}

/* One block character for each point, against the highest of all curves. */
static void draw_curve(const double *curve, double highest, char *text)
{
	for (size_t i = 0; i < KT_CURVE_POINTS; i++)
		text += sprintf(text, "\xe2\x96%c",
				0x81 + (int)lround(7 * fmax(curve[i], 0) / highest));
}

static void add_functions(const struct kt_answer *answer, struct kt_doc *doc)
{
#define POINT(percent)                                                      \
	{                                                                   \
		"gain_at_" #percent, NULL, KT_COL_PERCENT, KT_COL_DATA_ONLY \
	}
	static const struct kt_column columns[] = {
		{ "function", "FUNCTION", KT_COL_TEXT, KT_COL_FUNCTION },
		{ "cpu_percent", "CPU", KT_COL_PERCENT },
		{ "path_percent", "PATH", KT_COL_PERCENT },
		{ "predicted_gain_percent", "GAIN", KT_COL_PERCENT },
		{ "most", "AT MOST", KT_COL_PERCENT, KT_COL_TEXT_ONLY },
		{ "curve", "10%...100%", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "trust", "TRUST", KT_COL_TEXT },
		{ "samples", NULL, KT_COL_COUNT, KT_COL_DATA_ONLY },
		{ "low_gain_percent", NULL, KT_COL_PERCENT, KT_COL_DATA_ONLY },
		{ "high_gain_percent", NULL, KT_COL_PERCENT, KT_COL_DATA_ONLY },
		POINT(10),
		POINT(20),
		POINT(30),
		POINT(40),
		POINT(50),
		POINT(60),
		POINT(70),
		POINT(80),
		POINT(90),
		POINT(100),
		{ NULL },
	};
#undef POINT
	enum {
		NR_CELLS = ARRAY_SIZE(columns) - 1
	};
	const char *title =
		kt_arena_printf(&doc->arena, "Functions, by %s if each took half its time",
				kt_goal_text(answer->question->goal));
	struct kt_table *table = kt_doc_table(doc, "functions", title, columns);
	double highest = 1;

	kt_vec_for_each(&answer->ranking, it)
		for (size_t i = 0; i < KT_CURVE_POINTS; i++)
			highest = fmax(highest, it->curve[i]);
	kt_vec_for_each(&answer->ranking, it) {
		char drawing[3 * KT_CURVE_POINTS + 1];
		struct kt_cell cells[NR_CELLS] = {
			kt_cell_text(answer->run->functions.items[it->function].name),
			gain_cell(it->cpu_percent),
			gain_cell(it->path_percent),
			gain_cell(it->gain.likely),
			gain_cell(it->curve[KT_CURVE_POINTS - 1]),
			kt_cell_text(drawing),
			kt_cell_text(kt_gain_trust(answer, &it->gain, it->curve, &doc->arena)),
			kt_cell_u64(it->gain.nr_samples),
			gain_cell(it->gain.low),
			gain_cell(it->gain.high),
		};

		draw_curve(it->curve, highest, drawing);
		for (size_t i = 0; i < KT_CURVE_POINTS; i++)
			cells[NR_CELLS - KT_CURVE_POINTS + i] = gain_cell(it->curve[i]);
		kt_table_add(table, cells, NR_CELLS);
	}
}

static void add_path(const struct kt_answer *answer, struct kt_doc *doc)
{
	static const struct kt_column by_thread[] = {
		{ "comm", "THREAD", KT_COL_TEXT },     { "tid", "TID", KT_COL_INT },
		{ "path_ns", "ON PATH", KT_COL_TIME }, { "path_percent", "SHARE", KT_COL_PERCENT },
		{ "cpu_ns", "CPU TIME", KT_COL_TIME }, { NULL },
	};
	static const struct kt_column by_kind[] = {
		{ "kind", "STATE", KT_COL_TEXT },
		{ "path_ns", "ON PATH", KT_COL_TIME },
		{ "path_percent", "SHARE", KT_COL_PERCENT },
		{ NULL },
	};
	const struct kt_critical_path *path = &answer->path;
	struct kt_table *table =
		kt_doc_table(doc, "threads", "Critical path, by thread", by_thread);

	for (size_t i = 0; i < answer->run->threads.len; i++) {
		const struct kt_run_thread *thread = &answer->run->threads.items[i];

		kt_table_row(table, kt_cell_text(thread->comm), kt_cell_s64(thread->tid),
			     kt_cell_u64(path->thread_ns.items[i]),
			     kt_cell_percent(path->thread_ns.items[i], path->total_ns),
			     kt_cell_u64(thread->cpu_ns));
	}
	kt_table_sort(table, "path_ns", true);
	kt_table_limit(table, MAX_ROWS);
	table = kt_doc_table(doc, "states", "Critical path, by state", by_kind);
	for (size_t kind = 0; kind < KT_NR_SPAN_KINDS; kind++)
		if (path->kind_ns[kind])
			kt_table_row(table, kt_cell_text(kind_names[kind]),
				     kt_cell_u64(path->kind_ns[kind]),
				     kt_cell_percent(path->kind_ns[kind], path->total_ns));
	kt_table_sort(table, "path_ns", true);
}

/* The start and the end of a long line, which has the file's name more often than the middle has.
 */
static const char *shortened(struct kt_doc *doc, const char *line)
{
	size_t head = COMMAND_BYTES / 3, tail = strlen(line);

	if (tail <= COMMAND_BYTES)
		return line;
	tail -= COMMAND_BYTES - head - strlen("...");
	while (head && (line[head] & 0xc0) == 0x80)
		head--;
	while ((line[tail] & 0xc0) == 0x80)
		tail++;
	return kt_arena_printf(&doc->arena, "%.*s...%s", (int)head, line, line + tail) ?: "";
}

/* The process's own line; or if that was gone before it could be read, its name. */
static const char *command_of(const struct kt_run_thread *thread)
{
	return thread->command && *thread->command ? thread->command : thread->comm;
}

/* Under make, thread names say only that some compiler or other ran. */
static void add_commands(const struct kt_answer *answer, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "pid", "PID", KT_COL_INT },
		{ "start_ns", "STARTED", KT_COL_TIME },
		{ "path_ns", "ON PATH", KT_COL_TIME },
		{ "path_percent", "SHARE", KT_COL_PERCENT },
		{ "command", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "short", "COMMAND", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ NULL },
	};
	const struct kt_observed *run = answer->run;
	KT_AUTO_MAP struct kt_map on_path = KT_MAP(u64);
	struct kt_table *table;

	for (size_t i = 0; i < run->threads.len; i++) {
		u64 *ns = kt_map_put_int(&on_path, (u64)run->threads.items[i].tgid);

		doc->failed |= !ns;
		if (ns)
			*ns += answer->path.thread_ns.items[i];
	}
	if (on_path.len < 2)
		return;
	table = kt_doc_table(doc, "commands", "Critical path, by command", columns);
	kt_vec_for_each(&run->threads, thread) {
		const u64 *ns = kt_map_get_int(&on_path, (u64)thread->tid);
		const char *parent = thread->creator == KT_NO_INDEX || !thread->creator ?
					     NULL :
					     command_of(&run->threads.items[thread->creator]);
		struct kt_row *row;

		if (!ns || !*ns)
			continue;
		row = kt_table_row(table, kt_cell_s64(thread->tid),
				   kt_cell_u64(thread->start - run->start), kt_cell_u64(*ns),
				   kt_cell_percent(*ns, answer->path.total_ns),
				   kt_cell_text(command_of(thread)),
				   kt_cell_text(shortened(doc, command_of(thread))));
		if (parent && !kt_streq(parent, command_of(thread)))
			kt_row_detail(
				table, row,
				kt_arena_printf(&doc->arena, "run by %s", shortened(doc, parent)) ?:
					"");
	}
	kt_table_sort(table, "path_ns", true);
	kt_table_limit(table, MAX_ROWS);
}

struct wait_key {
	u32 waiter, waker, kind, channel;
};

struct wait_total {
	u64 count, ns;
};

static const char *wait_object(const struct kt_answer *answer, const struct wait_key *key,
			       struct kt_doc *doc)
{
	static const char *const uses[] = { "condition", "mutex", "barrier", "pipe" };
	const struct kt_channel *channel;
	enum kt_channel_use use;

	if (key->channel == KT_NO_INDEX)
		return kind_names[key->kind];
	channel = &answer->run->channels.items[key->channel];
	use = kt_edges_link(&answer->edges, key->channel)->use;
	if (channel->is_futex)
		return kt_arena_printf(&doc->arena, "%s %#" PRIx64, uses[use], channel->address) ?:
												   "";
	return kt_arena_printf(&doc->arena, "%s fd %" PRIu64, channel->is_write ? "write to" : "read from", channel->address) ?:
		       "";
}

static void total_waits(const struct kt_answer *answer, u32 waiter, struct kt_map *totals,
			struct kt_doc *doc)
{
	kt_vec_for_each(&answer->run->threads.items[waiter].spans, span) {
		struct wait_key key = { waiter, span->waker, span->kind, KT_NO_INDEX };
		struct wait_total *total;

		if (!kt_span_has_waker(span))
			continue;
		if (span->kind == KT_SPAN_FUTEX)
			key.channel = kt_edges_link(&answer->edges, span->channel)->root;
		else if (span->kind == KT_SPAN_DESCRIPTOR && span->channel != span->waker_channel)
			key.channel = span->channel;
		total = kt_map_put(totals, &key, sizeof(key));
		doc->failed |= !total;
		if (total)
			*total = (struct wait_total){ total->count + 1,
						      total->ns + span->end - span->start };
	}
}

static void add_waits(const struct kt_answer *answer, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "waiter", "WAITER", KT_COL_TEXT },
		{ "waker", "WAITS FOR", KT_COL_TEXT },
		{ "on", "ON", KT_COL_TEXT },
		{ "count", "TIMES", KT_COL_COUNT },
		{ "blocked_ns", "BLOCKED", KT_COL_TIME },
		{ NULL },
	};
	KT_AUTO_MAP struct kt_map totals = KT_MAP(struct wait_total);
	const struct kt_run_thread *threads = answer->run->threads.items;
	struct kt_table *table = kt_doc_table(doc, "waits", "Who waits for whom", columns);

	for (u32 i = 0; i < answer->run->threads.len; i++)
		total_waits(answer, i, &totals, doc);
	kt_map_for_each(&totals, struct wait_total, total) {
		const struct wait_key *key = kt_map_key(&totals, total, NULL);

		kt_table_row(table, kt_cell_text(task_name(doc, &threads[key->waiter])),
			     kt_cell_text(task_name(doc, &threads[key->waker])),
			     kt_cell_text(wait_object(answer, key, doc)), kt_cell_u64(total->count),
			     kt_cell_u64(total->ns));
	}
	kt_table_sort(table, "blocked_ns", true);
	kt_table_limit(table, MAX_ROWS);
}

static void add_notes(const struct kt_answer *answer, struct kt_doc *doc)
{
	const struct kt_observed *run = answer->run;
	double error = kt_replay_error(answer);
	double spinning = kt_spinning_percent(run);

	if (run->lossy)
		kt_doc_note(
			doc,
			"Events were lost, so waits may be missing or misplaced. Record again with a larger buffer (-b).");
	if (run->cut_short)
		kt_doc_note(
			doc,
			"Only the first %s is analysed: that fills the limit of %s intervals, calls and samples.",
			kt_time_text(run->end - run->start).s, kt_count_text(KT_RUN_MAX_ITEMS).s);
	if (run->samples.len < 100)
		kt_doc_note(
			doc,
			"There are too few samples to rank functions well. Run for longer, or raise -F.");
	if (fabs(error) > KT_MAX_REPLAY_ERROR)
		kt_doc_note(
			doc,
			"The replay is %.0f%% %s than the run, so the gains are rough. It has the CPUs to itself and shares them evenly; was the machine busy?",
			fabs(error), error < 0 ? "shorter" : "longer");
	if (spinning > KT_MAX_SPINNING)
		kt_doc_note(
			doc,
			"%.0f%% of the samples are in functions that spin. The replay takes that for work, so it understates the gains of what they wait for.",
			spinning);
}

void kt_whatif_document(const struct kt_answer *answer, struct kt_doc *doc)
{
	add_run(answer, doc);
	add_prediction(answer, doc);
	add_functions(answer, doc);
	add_path(answer, doc);
	add_waits(answer, doc);
	add_commands(answer, doc);
	add_notes(answer, doc);
}
