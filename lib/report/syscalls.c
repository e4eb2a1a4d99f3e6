#include "report/syscalls.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"
#include "trace/print/json.h"
#include "trace/stack/symbolize.h"

#define TASK_WIDTH 22

/* One line: a call that returned, or that never will. */
struct line {
	const struct kt_syscall_step *step;
	const char *comm;
	int cpu; /* -1 if unknown */
	u64 ts, duration;
	struct kt_trace *trace;
};

/* Seconds with six decimals, right-aligned in @width. printf would cost more than all else. */
static void put_seconds(struct kt_buf *out, u64 ns, size_t width)
{
	char text[32], *end = text + sizeof(text), *at = end;

	for (u64 us = ns / NSEC_PER_USEC; us || end - at < 8; us /= 10) {
		if (end - at == 6)
			*--at = '.';
		*--at = (char)('0' + us % 10);
	}
	while ((size_t)(end - at) < width)
		*--at = ' ';
	kt_buf_add(out, at, (size_t)(end - at));
}

static void put_result(const struct kt_syscall_report *report, const struct kt_syscall_step *step,
		       struct kt_buf *out)
{
	const char *name = kt_syscall_failed(step->result) ? kt_errno_name(-step->result) : NULL;
	bool restart = step->result <= -KT_FIRST_RESTART && step->result >= -KT_LAST_RESTART;
	const char *meaning;

	if (!name) {
		kt_syscall_format_result(out, step);
		kt_fd_view_result(&report->fds, out);
		kt_syscall_format_outcome(out, step);
		return;
	}
	meaning = restart			   ? "Interrupted by a signal" :
		  step->result > -KT_FIRST_RESTART ? strerror((int)-step->result) :
						     NULL;
	kt_buf_puts(out, restart ? "? " : "-1 ");
	kt_buf_puts(out, name);
	if (meaning) {
		kt_buf_puts(out, " (");
		kt_buf_puts(out, meaning);
		kt_buf_putc(out, ')');
	}
}

static void put_head(const struct kt_syscall_report *report, const struct line *line, int tid,
		     struct kt_buf *out)
{
	size_t task;

	put_seconds(out, line->ts - kt_min(line->ts, report->start_ts), 10);
	kt_buf_putc(out, ' ');
	task = out->len;
	kt_escape_terminal(out, line->comm, strlen(line->comm));
	kt_buf_putc(out, '-');
	kt_buf_s64(out, tid);
	kt_buf_fill(out, ' ', 1 + TASK_WIDTH - kt_min(TASK_WIDTH, out->len - task));
}

/* The stack is named at the entry, while its code is still mapped. */
static int note_caller(struct kt_syscall_report *report, const struct kt_record *rec)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	struct kt_buf *text;
	size_t count;

	report->has_stacks = true;
	report->callers.value_size = sizeof(*text);
	text = kt_map_put_int(&report->callers, (u64)rec->tid);
	if (!text)
		return -ENOMEM;
	text->len = 0;
	if (report->format != KT_FORMAT_JSON) {
		kt_stack_print(text, rec->trace, rec->tid, rec->stack, " > ");
		return text->failed ? -ENOMEM : 0;
	}
	count = kt_stack_frames(rec->trace, rec->tid, rec->stack, frames, ARRAY_SIZE(frames));
	kt_buf_putc(text, ',');
	kt_json_open(text, "stack", '[');
	for (size_t i = 0; i < count; i++)
		kt_json_string(text, NULL, frames[i]->function);
	kt_json_close(text, ']');
	return text->failed ? -ENOMEM : 0;
}

static void put_caller(const struct kt_syscall_report *report, const struct kt_syscall_step *step,
		       struct kt_buf *out)
{
	const struct kt_buf *text =
		report->stacks ? kt_map_get_int(&report->callers, (u64)step->entry_tid) : NULL;

	if (text)
		kt_buf_add(out, text->data, text->len);
}

static void drop_caller(struct kt_syscall_report *report, int tid)
{
	struct kt_buf *text = kt_map_get_int(&report->callers, (u64)tid);

	if (text) {
		kt_buf_fini(text);
		kt_map_del(&report->callers, text);
	}
}

static void put_text(const struct kt_syscall_report *report, const struct line *line,
		     struct kt_buf *out)
{
	const struct kt_syscall_step *step = line->step;

	put_head(report, line, step->tid, out);
	kt_buf_puts(out, step->name);
	kt_buf_putc(out, '(');
	kt_syscall_format_args(out, step);
	kt_buf_puts(out, ") = ");
	if (step->is_return)
		put_result(report, step, out);
	else
		kt_buf_putc(out, '?');
	if (step->is_return && step->has_entry) {
		kt_buf_puts(out, " <");
		put_seconds(out, line->duration, 0);
		kt_buf_putc(out, '>');
	}
	kt_buf_putc(out, '\n');
	put_caller(report, step, out);
}

static void put_json_argument(struct kt_buf *out, const struct kt_syscall_step *step,
			      unsigned int i)
{
	static const char *const numbered[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	const char *key = step->call ? step->call->args[i].name : numbered[i];
	const struct kt_syscall_string *string = &step->strings[i];
	unsigned int kind = step->call ? step->call->args[i].kind : KT_ARG_HEX64;

	if (!kt_arg_is_text(kind)) {
		if (kt_arg_is_signed(kind))
			kt_json_s64(out, key, kt_arg_value(kind, step->args[i]));
		else
			kt_json_u64(out, key, (u64)kt_arg_value(kind, step->args[i]));
	} else if (string->state == KT_STRING_MISSING) {
		kt_json_null(out, key);
	} else if (kind != KT_ARG_ARGV) {
		kt_json_text(out, key, string->text, string->len);
	} else {
		kt_json_open(out, key, '[');
		for (size_t at = 0; at < string->len; at += strlen(string->text + at) + 1)
			kt_json_string(out, NULL, string->text + at);
		kt_json_close(out, ']');
	}
}

static void put_json_fields(struct kt_buf *out, const struct kt_syscall_step *step)
{
	unsigned int count = kt_syscall_shown_args(step);
	bool cut = false;

	kt_json_open(out, "fields", '{');
	for (unsigned int i = 0; i < count; i++) {
		put_json_argument(out, step, i);
		cut |= step->strings[i].state == KT_STRING_CUT;
	}
	kt_json_close(out, '}');
	if (cut)
		kt_json_bool(out, "cut", true);
}

static void put_json_number(struct kt_buf *out, const char *key, bool known, s64 value)
{
	if (known)
		kt_json_s64(out, key, value);
	else
		kt_json_null(out, key);
}

static void put_json_head(const struct line *line, int tid, struct kt_buf *out)
{
	kt_json_begin(out);
	kt_json_s64(out, "ts", (s64)line->ts);
	put_json_number(out, "cpu", line->cpu >= 0, line->cpu);
	kt_json_s64(out, "tid", tid);
	kt_json_string(out, "comm", line->comm);
}

static void put_json(struct kt_syscall_report *report, const struct line *line, struct kt_buf *out)
{
	const struct kt_syscall_step *step = line->step;
	const char *error = kt_syscall_failed(step->result) ? kt_errno_name(-step->result) : NULL;
	struct kt_buf *text = &report->scratch;

	put_json_head(line, step->tid, out);
	text->len = 0;
	kt_buf_puts(text, "syscall:");
	kt_buf_puts(text, step->name);
	kt_json_text(out, "event", text->data, text->len);
	put_json_fields(out, step);
	text->len = 0;
	kt_syscall_format_args(text, step);
	kt_json_text(out, "args", text->data, text->len);
	put_json_number(out, "result", step->is_return, step->result);
	kt_json_string(out, "errno", error);
	put_json_number(out, "duration_ns", step->is_return && step->has_entry,
			(s64)line->duration);
	kt_syscall_json_pointees(out, step);
	kt_fd_view_json(&report->fds, out);
	put_caller(report, step, out);
	kt_json_end(out);
}

static void put_line(struct kt_syscall_report *report, struct line *line, struct kt_buf *out)
{
	line->step = kt_fd_view_step(&report->fds, line->trace, line->step);
	if (report->format == KT_FORMAT_JSON)
		put_json(report, line, out);
	else
		put_text(report, line, out);
}

static int put_fate(struct kt_syscall_report *report, const struct kt_record *rec,
		    const struct kt_syscall_step *step, struct kt_buf *out)
{
	struct line line = { .cpu = rec->cpu, .ts = rec->ts };
	struct kt_fate fate;

	if (kt_fates_feed(&report->fates, rec, step, &fate))
		return -ENOMEM;
	if (fate.what == KT_FATE_NONE)
		return 0;
	line.comm = kt_record_comm(rec);
	report->start_ts = report->start_ts ?: rec->ts;
	if (report->format == KT_FORMAT_JSON) {
		put_json_head(&line, rec->tid, out);
		kt_fate_json(out, &fate);
		kt_json_end(out);
	} else {
		put_head(report, &line, rec->tid, out);
		kt_fate_format(out, &fate);
		kt_buf_putc(out, '\n');
	}
	return 0;
}

static void put_loss(const struct kt_syscall_report *report, const struct kt_record *rec,
		     struct kt_buf *out)
{
	if (report->format == KT_FORMAT_JSON)
		kt_record_json(rec, out);
	else
		kt_buf_printf(out, "[CPU %d lost %s events]\n", rec->cpu,
			      rec->lost ? kt_count_text(rec->lost).s : "some");
}

struct kt_syscall_total *kt_syscall_total_of(struct kt_syscall_totals *totals,
					     const struct kt_syscall_step *step)
{
	struct kt_syscall_total *total, *other = NULL;
	struct kt_syscall_total **slot =
		step->call ? &totals->known[kt_syscall_index(step->call)] : &other;

	if (*slot)
		return *slot;
	totals->by_name.value_size = sizeof(*total);
	total = kt_map_put_str(&totals->by_name, step->name);
	if (total)
		total->name = kt_map_key(&totals->by_name, total, NULL);
	return *slot = total;
}

int kt_syscall_count(struct kt_syscall_totals *totals, const struct kt_syscall_step *step, u64 ts)
{
	u64 ns = ts - kt_min(ts, step->entry_ts);
	struct kt_syscall_total *total;

	if (!step->is_return || !step->has_entry)
		return 0;
	total = kt_syscall_total_of(totals, step);
	if (!total)
		return -ENOMEM;
	total->calls++;
	total->errors += kt_syscall_failed(step->result);
	total->ns += ns;
	total->max_ns = kt_max(total->max_ns, ns);
	return totals->keeps_times ? kt_sketch_add(&total->times, ns) : 0;
}

void kt_syscall_totals_fini(struct kt_syscall_totals *totals)
{
	kt_map_for_each(&totals->by_name, struct kt_syscall_total, total)
		kt_sketch_fini(&total->times);
	kt_map_fini(&totals->by_name);
}

/* A new task starts by returning from the call that its parent made. */
static bool is_birth(const struct kt_syscall_step *step)
{
	return !step->has_entry && !step->result &&
	       (step->compat || kt_starts_with(step->name, "clone") ||
		kt_ends_with(step->name, "fork"));
}

static bool is_shown(struct kt_syscall_report *report, const struct line *line)
{
	const struct kt_syscall_step *step = line->step;

	return kt_syscall_set_has(&report->calls, step->call) && !is_birth(step) &&
	       line->duration >= report->slower_ns &&
	       (!report->failed || kt_syscall_failed(step->result)) &&
	       kt_fd_view_keeps(&report->fds, line->trace, step);
}

/* Whether the call's line is yet to come. */
static bool is_open(const struct kt_syscall_step *step)
{
	return !step->is_return && (!step->call || kt_syscall_returns(step->call));
}

static int add_step(struct kt_syscall_report *report, const struct kt_record *rec,
		    const struct kt_syscall_step *step, struct kt_buf *out)
{
	struct line line = { step, .cpu = rec->cpu, .ts = rec->ts, .trace = rec->trace };

	if (!report->nr_steps++ && !report->start_ts)
		report->start_ts = rec->ts;
	if (is_open(step))
		return 0;
	if (step->has_entry) {
		line.ts = step->entry_ts;
		line.duration = rec->ts - kt_min(rec->ts, step->entry_ts);
	}
	if (!is_shown(report, &line))
		return 0;
	if (report->summary)
		return kt_syscall_count(&report->totals, step, rec->ts);
	line.comm = kt_record_comm(rec);
	put_line(report, &line, out);
	return 0;
}

int kt_syscall_report_add(struct kt_syscall_report *report, const struct kt_source *source,
			  const struct kt_record *rec, struct kt_buf *out, struct kt_err *err)
{
	const struct kt_syscall_step *step = kt_syscall_step(source);
	int rc = 0;

	if (rec->kind == KT_RECORD_LOST && !report->summary)
		put_loss(report, rec, out);
	if (report->stacks && rec->stack)
		rc = note_caller(report, rec);
	if (!rc && step)
		rc = add_step(report, rec, step, out);
	if (report->stacks && step && !is_open(step))
		drop_caller(report, step->entry_tid);
	if (!rc && report->signals)
		rc = put_fate(report, rec, step, out);
	return rc ? kt_nomem(err) : 0;
}

static void put_unfinished(struct kt_syscall_report *report, const struct kt_source *source,
			   struct kt_buf *out)
{
	u64 end = (u64)kt_trace_note_int(source->trace, KT_NOTE_END, 0);
	const struct kt_syscall_step *step = NULL;

	while ((step = kt_syscall_next_pending(source, step))) {
		const struct kt_task *task = kt_procs_find(source->trace->procs, step->tid);
		struct line line = { step,
				     task && task->comm[0] ? task->comm : "<...>",
				     -1,
				     step->entry_ts,
				     end - kt_min(end, step->entry_ts),
				     source->trace };

		if (is_shown(report, &line))
			put_line(report, &line, out);
	}
}

static void summarize(const struct kt_syscall_report *report, const struct kt_source *source,
		      struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "name", "SYSCALL", KT_COL_TEXT },	{ "calls", "CALLS", KT_COL_COUNT },
		{ "errors", "ERRORS", KT_COL_COUNT },	{ "total_ns", "TOTAL", KT_COL_TIME },
		{ "percent", "SHARE", KT_COL_PERCENT }, { "mean_ns", "MEAN", KT_COL_TIME },
		{ "max_ns", "MAX", KT_COL_TIME },	{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "syscalls", NULL, columns);
	struct kt_syscall_total sum = { 0 };

	kt_map_for_each(&report->totals.by_name, struct kt_syscall_total, it) {
		sum.calls += it->calls;
		sum.errors += it->errors;
		sum.ns += it->ns;
	}
	kt_map_for_each(&report->totals.by_name, struct kt_syscall_total, it)
		kt_table_row(table, kt_cell_text(it->name), kt_cell_u64(it->calls),
			     kt_cell_u64(it->errors), kt_cell_u64(it->ns),
			     kt_cell_percent(it->ns, sum.ns), kt_cell_u64(it->ns / it->calls),
			     kt_cell_u64(it->max_ns));
	kt_table_sort(table, "total_ns", true);
	kt_doc_value(doc, "calls", "Calls", KT_COL_COUNT, kt_cell_u64(sum.calls));
	kt_doc_value(doc, "errors", "Errors", KT_COL_COUNT, kt_cell_u64(sum.errors));
	kt_doc_value(doc, "total_ns", "Time in calls", KT_COL_TIME, kt_cell_u64(sum.ns));
	kt_source_warn_losses(source, &source->trace->log);
	doc->doubts = source->trace->log.doubts;
}

int kt_syscall_report_finish(struct kt_syscall_report *report, const struct kt_source *source,
			     const struct kt_style *style, struct kt_buf *out, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };

	if (report->stacks && !report->has_stacks && !source->trace->live)
		kt_warn(&source->trace->log,
			"there are no stacks: the recording was made without --stack");
	if (!report->summary) {
		put_unfinished(report, source, out);
		return out->failed || report->scratch.failed ? kt_nomem(err) : 0;
	}
	summarize(report, source, &doc);
	return kt_doc_render(&doc, report->format, style, out, err);
}

void kt_syscall_report_fini(struct kt_syscall_report *report)
{
	kt_syscall_totals_fini(&report->totals);
	kt_fates_fini(&report->fates);
	kt_map_for_each(&report->callers, struct kt_buf, text)
		kt_buf_fini(text);
	kt_map_fini(&report->callers);
	kt_buf_fini(&report->scratch);
	kt_fd_view_fini(&report->fds);
}
