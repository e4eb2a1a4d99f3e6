/* A verdict in words and tables. */
#include <math.h>

#include "base/units.h"
#include "report/why/span/span.h"

#define WORST 3
#define BRIEF_STACKS 3 /* causes that get their stacks and wakers, for reading */
#define BRIEF_KERNEL 3 /* frames */
#define BRIEF_USER 6
#define MOSTLY 0.9 /* a witness with less of a share than this has company */
#define MINOR 0.05 /* a share that is not worth a line */
#define FEW_SAMPLES 20

struct writer {
	const struct kt_verdict *verdict;
	struct kt_span_style style;
	struct kt_doc *doc;
	struct kt_buf text, stack;
};

static const struct kt_cause *cause_at(const struct writer *w, u32 index)
{
	return &w->verdict->tally->causes.items[index];
}

static struct kt_cell cell_ns(double ns)
{
	return kt_cell_s64(llround(ns));
}

static struct kt_cell cell_text(const char *text)
{
	return *text ? kt_cell_text(text) : kt_cell_none();
}

/* Where slow spans differ from ordinary ones by nothing, no cause has a share. */
static struct kt_cell cell_share(const struct kt_verdict *verdict, double excess)
{
	double all = kt_side_mean(&verdict->slow, verdict->slow.sum) -
		     kt_side_mean(&verdict->ordinary, verdict->ordinary.sum);

	return all > 0 ? kt_cell_real(100 * excess / all) : kt_cell_none();
}

static void put_cause(struct writer *w, u32 index)
{
	const struct kt_cause *cause = cause_at(w, index);

	kt_buf_printf(&w->text, "%s %s", kt_cause_kinds[cause->kind].before, cause->name);
}

static void put_witness(struct writer *w, const char *before, const char *text, double share)
{
	if (*text)
		kt_buf_printf(&w->text, "%s%s%s", before, text,
			      share < MOSTLY ? " and others" : "");
}

static const char *before_object(const struct writer *w, u32 cause)
{
	return cause_at(w, cause)->kind == KT_CAUSE_RUNNABLE ? ", behind " : ", on ";
}

static void put_step(struct writer *w, const struct kt_step *step)
{
	if (step->behind)
		kt_buf_printf(&w->text, "%s was ", step->who);
	if (step->behind && step->cause == KT_UNSAMPLED)
		kt_buf_puts(&w->text, "running");
	else
		put_cause(w, step->cause);
	put_witness(w, before_object(w, step->cause), step->object, 1);
	if (!step->behind && cause_at(w, step->cause)->kind == KT_CAUSE_BLOCKED)
		put_witness(w, ", woken by ", step->who, 1);
}

static void put_finding(struct writer *w, const struct kt_finding *finding)
{
	put_cause(w, finding->cause);
	if (finding->object.step)
		put_witness(w, before_object(w, finding->cause), finding->object.step->object,
			    finding->object.share);
	if (finding->who.step && cause_at(w, finding->cause)->kind == KT_CAUSE_BLOCKED)
		put_witness(w, ", woken by ", finding->who.step->who, finding->who.share);
}

static const char *take_text(struct writer *w)
{
	const char *text = kt_buf_str(&w->text);

	w->text.len = 0;
	return text;
}

static void put_frames(struct kt_buf *out, const char *stack, char kind, size_t most,
		       const char *between)
{
	size_t count = 0;

	for (size_t len; *stack; stack += len + !!stack[len]) {
		len = strcspn(stack, "\n");
		if (*stack != kind || count++ > most)
			continue;
		kt_buf_puts(out, count > 1 ? between : "");
		if (count > most)
			kt_buf_puts(out, "...");
		else
			kt_buf_add(out, stack + 1, len - 1);
	}
	kt_buf_puts(out, count ? "\n" : "");
}

static void add_stack(struct writer *w, struct kt_table *table, struct kt_row *row,
		      const char *stack)
{
	bool brief = w->style.brief;

	w->stack.len = 0;
	kt_buf_puts(&w->stack, brief && *stack == KT_LINE_KERNEL ? "kernel: " : "");
	put_frames(&w->stack, stack, KT_LINE_KERNEL, brief ? BRIEF_KERNEL : SIZE_MAX - 1,
		   brief ? " < " : "\n");
	put_frames(&w->stack, stack, KT_LINE_USER, brief ? BRIEF_USER : SIZE_MAX - 1,
		   brief ? " < " : "\n");
	if (w->stack.len || !brief)
		kt_row_detail(table, row, kt_buf_str(&w->stack));
}

/* That a task ran is no news where it had the CPU. */
static bool is_news(const struct writer *w, u32 cause, const struct kt_step *behind)
{
	return cause_at(w, cause)->kind != KT_CAUSE_RUNNABLE || behind->cause != KT_UNSAMPLED;
}

static void add_answer(struct writer *w)
{
	const struct kt_verdict *v = w->verdict;
	const struct kt_finding *first = v->findings.items;
	u64 count = v->histogram.count;

	if (!count)
		kt_buf_printf(&w->text, "No span of %s both began and ended during the run",
			      v->tally->probes);
	else if (!v->slow.count)
		kt_buf_printf(&w->text, "%s %s %s slow: the longest took %s",
			      count > 1 ? "None of the" : "The",
			      count > 1 ? kt_count_text(count).s : "one",
			      count > 1 ? "spans was" : "span was not",
			      kt_time_text(v->ordinary.max).s);
	else
		kt_buf_printf(&w->text, "%s of %s spans took over %s",
			      kt_count_text(v->slow.count).s, kt_count_text(count).s,
			      kt_time_text(v->threshold).s);
	if (v->findings.len && cell_share(v, first->excess).kind) {
		kt_buf_printf(&w->text, ", and spent %.0f%% of their %stime ",
			      fmin(cell_share(v, first->excess).real, 100),
			      v->ordinary.count ? "extra " : "");
		put_finding(w, first);
		if (first->behind[0].share > 1 - MOSTLY &&
		    is_news(w, first->cause, first->behind[0].step)) {
			kt_buf_puts(&w->text, first->behind[0].share < MOSTLY ?
						      "; for much of that, " :
						      "; meanwhile ");
			put_step(w, first->behind[0].step);
		}
		if (v->caller)
			kt_buf_printf(&w->text, "; about %.0f%% went on %.*s and what it called",
				      fmin(cell_share(v, v->caller_excess).real, 100),
				      (int)strcspn(v->caller, "\n"), v->caller);
	}
	kt_buf_putc(&w->text, '.');
	kt_doc_answer(w->doc, take_text(w));
}

static void add_totals(struct writer *w)
{
	static const struct kt_column columns[] = {
		{ "count", "SPANS", KT_COL_COUNT },
		{ "ordinary_mean_ns", "ORDINARY MEAN", KT_COL_TIME },
		{ "slow_mean_ns", "SLOW MEAN", KT_COL_TIME },
		{ "max_ns", "LONGEST", KT_COL_TIME },
		{ NULL },
	};
	const struct kt_verdict *v = w->verdict;
	const struct kt_side *sides[] = { &v->ordinary, &v->slow };
	struct kt_cell means[2];
	struct kt_table *table;

	kt_doc_value(w->doc, "span", NULL, KT_COL_TEXT, kt_cell_text(v->tally->probes));
	kt_doc_value(w->doc, "spans", NULL, KT_COL_COUNT, kt_cell_u64(v->histogram.count));
	kt_doc_value(w->doc, "slow_spans", NULL, KT_COL_COUNT, kt_cell_u64(v->slow.count));
	kt_doc_value(w->doc, "threshold_ns", NULL, KT_COL_TIME, kt_cell_u64(v->threshold));
	kt_doc_value(w->doc, "slow_time_ns", NULL, KT_COL_TIME, kt_cell_u64(v->slow.sum));
	if (!v->histogram.count)
		return;
	for (size_t i = 0; i < 2; i++)
		means[i] = sides[i]->count ? kt_cell_u64(sides[i]->sum / sides[i]->count) :
					     kt_cell_none();
	table = kt_doc_table(w->doc, "latency", "Latency", columns);
	kt_row_histogram(table,
			 kt_table_row(table, kt_cell_u64(v->histogram.count), means[0], means[1],
				      kt_cell_u64(kt_max(v->slow.max, v->ordinary.max))),
			 &v->histogram);
}

/* clang-format off */
#define COMPARISON_COLUMNS \
	{ "time_ns", NULL, KT_COL_TIME, KT_COL_DATA_ONLY }, \
	{ "slow_ns", "SLOW", KT_COL_TIME }, \
	{ "ordinary_ns", "ORDINARY", KT_COL_TIME }, \
	{ "excess_ns", "EXTRA", KT_COL_TIME }, \
	{ "excess_percent", "SHARE", KT_COL_PERCENT }
/* clang-format on */

static void compare(const struct kt_verdict *v, u64 slow_ns, u64 ordinary_ns, struct kt_cell *cells)
{
	double slow = kt_side_mean(&v->slow, slow_ns);
	double ordinary = kt_side_mean(&v->ordinary, ordinary_ns);

	cells[0] = kt_cell_u64(slow_ns);
	cells[1] = cell_ns(slow);
	cells[2] = v->ordinary.count ? cell_ns(ordinary) : kt_cell_none();
	cells[3] = cell_ns(slow - ordinary);
	cells[4] = cell_share(v, slow - ordinary);
}

static void add_split(struct writer *w)
{
	static const struct kt_column columns[] = { COMPARISON_COLUMNS, { "kind" }, { NULL } };
	struct kt_table *table =
		kt_doc_table(w->doc, "split", "Where the time of a span goes, on average", columns);
	const struct kt_verdict *v = w->verdict;

	for (enum kt_cause_kind kind = 0; kind < KT_NR_CAUSE_KINDS; kind++) {
		struct kt_cell cells[] = { [5] = kt_cell_text(kt_cause_kinds[kind].name) };
		u64 slow = 0, ordinary = 0;

		for (u32 i = 0; i < v->tally->causes.len; i++) {
			slow += cause_at(w, i)->kind == kind ? v->slow.parts[i].ns : 0;
			ordinary += cause_at(w, i)->kind == kind ? v->ordinary.parts[i].ns : 0;
		}
		compare(v, slow, ordinary, cells);
		if (slow || ordinary)
			kt_table_add(table, cells, ARRAY_SIZE(cells));
	}
}

/* @cells has the comparison, and the text is the row's words. */
static struct kt_row *add_cause_row(struct writer *w, struct kt_table *table, struct kt_cell *cells,
				    u32 index, const struct kt_step *object,
				    const struct kt_step *who)
{
	const struct kt_cause *cause = cause_at(w, index);

	return kt_table_row(table, kt_cell_text(kt_cause_kinds[cause->kind].name), cells[0],
			    cells[1], cells[2], cells[3], cells[4], kt_cell_text(take_text(w)),
			    kt_cell_text(cause->name), cell_text(object ? object->object : ""),
			    cell_text(who ? who->who : ""),
			    who && who->tid ? kt_cell_s64(who->tid) : kt_cell_none());
}

static void add_finding(struct writer *w, struct kt_table *table, const struct kt_finding *finding,
			bool in_detail)
{
	const struct kt_verdict *v = w->verdict;
	u64 time = v->slow.parts[finding->cause].ns;
	struct kt_cell cells[5];
	struct kt_row *row;

	compare(v, time, v->ordinary.parts[finding->cause].ns, cells);
	put_finding(w, finding);
	row = add_cause_row(w, table, cells, finding->cause, finding->object.step,
			    finding->who.step);
	if (!in_detail)
		return;
	add_stack(w, table, row, kt_finding_stack(v, finding));
	for (const struct kt_witness *it = finding->behind;
	     it < finding->behind + KT_MAX_BEHIND && it->share > MINOR; it++) {
		compare(v, (u64)((double)time * it->share), 0, cells);
		cells[2] = cells[3] = cells[4] = kt_cell_none();
		put_step(w, it->step);
		row = add_cause_row(w, table, cells, it->step->cause, it->step, it->step);
		add_stack(w, table, row, it->step->stack);
		if (row)
			row->depth = 1;
	}
}

static void add_causes(struct writer *w)
{
	static const struct kt_column columns[] = {
		{ "kind", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		COMPARISON_COLUMNS,
		{ "what", "CAUSE", KT_COL_TEXT, KT_COL_INDENT },
		{ "name", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "object", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "task", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "tid", NULL, KT_COL_INT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	const struct kt_verdict *v = w->verdict;
	size_t count = kt_min(w->style.top ?: SIZE_MAX, v->findings.len);
	struct kt_table *table =
		count || !w->style.brief ?
			kt_doc_table(w->doc, "causes", "What slow spans have more of", columns) :
			NULL;

	if (!table)
		return;
	table->detail_key = "stack";
	table->omitted = v->findings.len - count;
	for (size_t i = 0; i < count; i++)
		add_finding(
			w, table, &v->findings.items[i],
			!w->style.brief || !i ||
				(i < BRIEF_STACKS &&
				 cell_share(v, v->findings.items[i].excess).real > 100 * MINOR));
}

static void add_step_row(struct writer *w, struct kt_table *table, struct kt_cell at, u64 ns,
			 const char *kind, u32 depth)
{
	struct kt_row *row = kt_table_row(table, at, kt_cell_u64(ns), cell_text(kind),
					  kt_cell_text(take_text(w)));

	if (row)
		row->depth = depth;
}

static void add_timeline(struct writer *w, struct kt_table *table, const struct kt_span_class *span)
{
	u64 least = w->style.brief ? (u64)((double)span->sum * MINOR) : 0, rest = span->sum;
	const struct kt_step *shown = NULL;
	struct kt_row *row;

	kt_buf_printf(&w->text, "%s (%d)%s%s", span->comm, span->tid, *span->key ? ", key " : "",
		      span->key);
	row = kt_table_row(table, kt_cell_u64(span->start), kt_cell_u64(span->sum), kt_cell_none(),
			   kt_cell_text(take_text(w)));
	kt_buf_printf(&w->text, w->style.brief ? "|%s|" : "%s", span->strip);
	kt_row_detail(table, row, take_text(w));
	kt_vec_for_each(&span->steps, step) {
		if (!step->behind)
			shown = step->ns >= least ? step : NULL;
		if (!shown || step->ns < least || (step->behind && !is_news(w, shown->cause, step)))
			continue;
		rest -= step->behind ? 0 : kt_min(step->ns, rest);
		put_step(w, step);
		add_step_row(w, table, step->behind ? kt_cell_none() : kt_cell_u64(step->at),
			     step->ns, kt_cause_kinds[cause_at(w, step->cause)->kind].name,
			     1 + step->behind);
	}
	kt_buf_puts(&w->text, rest ? "shorter steps" : "");
	if (rest)
		add_step_row(w, table, kt_cell_none(), rest, "", 1);
}

static void add_worst(struct writer *w)
{
	static const struct kt_column columns[] = {
		{ "at_ns", "AT", KT_COL_TIME },
		{ "time_ns", "TIME", KT_COL_TIME },
		{ "kind", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "what", NULL, KT_COL_TEXT, KT_COL_INDENT },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(w->doc, "worst", "The slowest spans", columns);

	if (table)
		table->detail_key = "timeline";
	for (size_t i = 0; i < kt_min(w->verdict->nr_kept, WORST); i++)
		add_timeline(w, table, w->verdict->tally->kept.items[i]);
	for (size_t i = 0; w->style.brief && i < KT_NR_CAUSE_KINDS; i++)
		kt_buf_printf(&w->text, "%s%c %s", i ? ", " : "", kt_cause_kinds[i].letter,
			      kt_cause_kinds[i].name);
	if (w->style.brief)
		kt_doc_note(w->doc, "In a timeline: %s.", take_text(w));
}

static void add_notes(struct writer *w)
{
	const struct kt_verdict *v = w->verdict;
	const struct kt_spans *tally = v->tally;
	const struct kt_finding *first = v->findings.items;

	if (v->findings.len && v->slow.samples < FEW_SAMPLES &&
	    (first->cause == KT_UNSAMPLED || v->slow.parts[first->cause].samples))
		kt_doc_note(w->doc,
			    "Only %" PRIu64 " samples fell in slow spans, so the split of their "
			    "running time is rough; trace for longer, or raise -F.",
			    v->slow.samples);
	if (v->slow.samples >= FEW_SAMPLES && v->slow.running / v->slow.samples > 2 * tally->period)
		kt_doc_note(
			w->doc,
			"Slow spans have under half the samples that their running time calls for; a hypervisor may have taken the CPU.");
	if (v->slow.count && !v->ordinary.count)
		kt_doc_note(w->doc, "Every span was slow, so there are no ordinary ones to compare "
				    "them with; try --slower p90.");
	if (v->rounded)
		kt_doc_note(w->doc,
			    "Spans near the limit were summed in groups, so it was moved to %s.",
			    kt_time_text(v->threshold).s);
	if (tally->unended && (!v->histogram.count || tally->unended_ns > v->threshold))
		kt_doc_note(w->doc,
			    "Left out: %s still open at the end of the run, the oldest for %s.",
			    kt_count_text(tally->unended).s, kt_time_text(tally->unended_ns).s);
	if (tally->abandoned)
		kt_doc_note(
			w->doc,
			"Left out: %s that began and never ended, as the thread exited, the span "
			"began again, or events were lost.",
			kt_count_text(tally->abandoned).s);
}

void kt_span_document(const struct kt_verdict *verdict, struct kt_span_style style,
		      struct kt_doc *doc)
{
	struct writer w = { verdict, style, doc };

	add_answer(&w);
	add_totals(&w);
	add_causes(&w);
	if (verdict->slow.count)
		add_split(&w);
	if (verdict->nr_kept)
		add_worst(&w);
	add_notes(&w);
	doc->failed |= w.text.failed || w.stack.failed;
	kt_buf_fini(&w.text);
	kt_buf_fini(&w.stack);
}
