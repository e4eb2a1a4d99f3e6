/* ktrace report: prints, converts or analyses a recording. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/suggest.h"
#include "hosts.h"
#include "options.h"
#include "report/export/convert.h"
#include "report/fleet/split.h"
#include "report/profile/profile.h"
#include "report/sql/sql.h"
#include "report/views/analysis.h"
#include "script/tool.h"
#include "trace/open.h"
#include "trace/print/print.h"
#include "trace/text/text.h"

#define DEFAULT_INPUT "trace.dat"

struct selection {
	kt_strings kept, dropped; /* the -F before and after -v */
	bool negating;
};

struct args {
	kt_strings cpus, pids, comms;
	struct selection selection;
	const char *output, *format, *view, *sql;
	struct kt_print_options print;
	struct kt_analysis_options analysis;
	u64 top;
	bool no_plugins, events, stat, summary, uncompressed;
};

struct report {
	struct args *args;
	const struct kt_view *view;
	bool draws_stacks;
	struct kt_conversion job;
};

#define AT(member) offsetof(struct args, member)

static int add_filter(void *field, const char *value, struct kt_err *err)
{
	struct selection *selection = field;
	kt_strings *list = selection->negating ? &selection->dropped : &selection->kept;

	return flag_strings(list, value, err);
}

static int add_input(void *field, const char *value, struct kt_err *err)
{
	(void)field;
	return flag_strings(&cli_session->inputs, value, err);
}

/* A query has spaces, and may start with a comment's dashes. */
static bool is_query(const char *word)
{
	return strpbrk(word, " \t\n(*") ? access(word, F_OK) : !*word;
}

static const struct flag flags[] = {
	{ 'i', "input", "FILE", "read this, or - for standard input; several merge by time",
	  add_input },
	{ 'F', "filter", "FILTER", "keep what matches 'EVENT: EXPRESSION'; several are ORed",
	  add_filter, AT(selection) },
	{ 'v', "invert", NULL, "drop what the -F after this match", flag_bool,
	  AT(selection.negating) },
	{ 0, "cpu", "LIST", "only these CPUs, such as 0,2-4", flag_strings, AT(cpus) },
	{ 0, "pid", "LIST", "only these threads or processes", flag_strings, AT(pids) },
	{ 0, "comm", "LIST", "only tasks with these names or globs", flag_strings, AT(comms) },
	{ 't', "nanoseconds", NULL, "show timestamps in full", flag_bool, AT(print.nanoseconds) },
	{ 'l', "latency", NULL, "show the interrupt and preemption flags", flag_bool,
	  AT(print.latency) },
	{ 'R', "raw", NULL, "show each field as name=value", flag_bool, AT(print.raw) },
	{ 0, "plugins", NULL, "print as trace-cmd does by default; slower", flag_bool,
	  AT(print.plugins) },
	{ 'N', "no-plugins", NULL, "cancel --plugins", flag_bool, AT(no_plugins) },
	{ 0, "ts-diff", NULL, "show the time since the line before", flag_bool, AT(print.ts_diff) },
	{ 0, "events", NULL, "show the formats of the file's events", flag_bool, AT(events) },
	{ 0, "stat", NULL, "show the file's layout and buffer statistics", flag_bool, AT(stat) },
	{ 0, "summary", NULL, "duration, losses, and counts by event, task and CPU", flag_bool,
	  AT(summary) },
	{ 0, "by", "FIELD,...", "count events by these fields", flag_string, AT(analysis.by) },
	{ 0, "sum", "FIELD", "add up this field", flag_string, AT(analysis.sum) },
	{ 0, "hist", "FIELD", "draw a histogram of this field", flag_string, AT(analysis.hist) },
	{ 0, "top", "N", "keep the first N rows of each table", flag_count, AT(top) },
	{ 0, "view", "sched|syscalls|io|irq|funcs|stacks", "show a ready-made analysis",
	  flag_string, AT(view) },
	{ 0, "sql", "[QUERY]", "answer a query; with none, list the tables", flag_string, AT(sql),
	  .is_value = is_query },
	{ 0, "format", "text|json|csv|perfetto|dat|sqlite|clickhouse",
	  "what to write; else -o's extension decides", flag_string, AT(format) },
	{ 'o', "output", "FILE",
	  "write here; .svg, .html, .folded, .pb.gz and .callgrind take the stacks", flag_string,
	  AT(output) },
	{ 0, "uncompressed", NULL, "write a trace.dat without zstd", flag_bool, AT(uncompressed) },
	{ 0, "strict", NULL, "fail unless the result is exact" },
	{ 0 },
};

static const struct {
	const char *name, *extension;
} formats[] = {
	{ "text", ".txt" },	 { "json", ".json" },
	{ "csv", ".csv" },	 { "perfetto", ".pftrace" },
	{ "dat", ".dat" },	 { "sqlite", ".db" },
	{ "sqlite", ".sqlite" }, { "clickhouse", ".clickhouse" },
};

static int choose_format(struct args *args, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = args->format };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!args->format && args->output &&
		    kt_ends_with(args->output, formats[i].extension))
			args->format = formats[i].name;
		if (!args->format)
			continue;
		if (kt_streq(args->format, formats[i].name))
			return 0;
		kt_suggest_offer(&near, formats[i].name);
	}
	if (!args->format) {
		args->format = "text";
		return 0;
	}
	kt_err_set(err, true, "no format '%s'", args->format);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err,
			      "; there are text, json, csv, perfetto, dat, sqlite and clickhouse");
	return -EINVAL;
}

static int choose_answer(struct report *report, struct kt_err *err)
{
	struct args *args = report->args;
	bool by = args->analysis.by || args->analysis.sum || args->analysis.hist;
	int rc;

	report->draws_stacks = !args->format && args->output && kt_calltree_writes(args->output);
	if (report->draws_stacks && args->view && kt_streq(args->view, "stacks"))
		args->view = NULL;
	if (!report->draws_stacks && args->output &&
	    (kt_ends_with(args->output, ".gz") || kt_ends_with(args->output, ".zst")))
		return kt_mistake(err,
				  "%s would not be packed; leave out -o and pipe the result "
				  "through gzip or zstd",
				  args->output);
	rc = choose_format(args, err);
	if (rc)
		return rc;
	if (kt_streq(args->format, "sqlite") && !args->output)
		return kt_mistake(err, "a database needs a file; add -o FILE.db");
	if (kt_streq(args->format, "sqlite"))
		args->sql = args->sql ?: "";
	if (args->summary + by + !!args->view + !!args->sql + (args->events || args->stat) +
		    report->draws_stacks >
	    1)
		return kt_mistake(
			err, "choose one of --summary, --by, --view, --sql, --events or --stat, "
			     "and an -o that takes stacks");
	if ((args->events || args->stat) && !kt_streq(args->format, "text"))
		return kt_mistake(err, "--events and --stat give only text");
	args->print.plugins &= !args->no_plugins;
	args->analysis.top = args->top;
	report->view = args->summary ? &kt_view_summary : by ? &kt_view_by : NULL;
	rc = args->view ? kt_view_find(args->view, &report->view, err) : 0;
	if (!rc && args->top && !report->view)
		return kt_mistake(err, "--top limits a table; add --summary, --by or --view");
	if ((report->view || args->sql) &&
	    (kt_streq(args->format, "dat") || kt_streq(args->format, "perfetto") ||
	     kt_streq(args->format, "clickhouse")))
		return kt_mistake(err, "a table can be text, json or csv, but not %s",
				  args->format);
	if (!args->output && kt_streq(args->format, "dat") && isatty(STDOUT_FILENO))
		return kt_mistake(err, "a trace.dat is not for a terminal; add -o FILE");
	return rc;
}

static int make_filter(const struct args *args, struct kt_filter *filter, struct kt_err *err)
{
	int rc = filter ? 0 : kt_nomem(err);

	if (args->selection.negating && !args->selection.dropped.len)
		return kt_mistake(err, "-v negates the -F that come after it, and there are none");
	if (filter)
		kt_filter_set_log(filter, &cli_log);
	kt_vec_for_each(&args->selection.kept, spec)
		rc = rc ?: kt_filter_add(filter, *spec, false, err);
	kt_vec_for_each(&args->selection.dropped, spec)
		rc = rc ?: kt_filter_add(filter, *spec, true, err);
	kt_vec_for_each(&args->cpus, list)
		rc = rc ?: kt_filter_add_cpus(filter, *list, err);
	kt_vec_for_each(&args->pids, list)
		rc = rc ?: kt_filter_add_pids(filter, *list, err);
	kt_vec_for_each(&args->comms, list)
		rc = rc ?: kt_filter_add_comms(filter, *list, err);
	cli_session->keeps_period = filter;
	return rc;
}

/* ssh, cron and the like give a command a pipe with nothing in it. */
static const char *default_input(void)
{
	struct pollfd in = { STDIN_FILENO, POLLIN };
	struct stat st;
	int waiting = 0;

	if (fstat(STDIN_FILENO, &st) || S_ISCHR(st.st_mode))
		return DEFAULT_INPUT;
	if (S_ISREG(st.st_mode) || access(DEFAULT_INPUT, F_OK) || poll(&in, 1, -1) <= 0 ||
	    ioctl(STDIN_FILENO, FIONREAD, &waiting) || waiting)
		return "-";
	cli_note("standard input is empty, so this is " DEFAULT_INPUT);
	return DEFAULT_INPUT;
}

/* Where the result goes, or NULL for standard output. */
static const char *output_path(const struct args *args)
{
	return args->output && !kt_streq(args->output, "-") ? args->output : NULL;
}

static int open_inputs(struct report *report, const struct cli *cli, struct kt_err *err)
{
	kt_strings *inputs = &cli_session->inputs;
	struct kt_trace *const *traces;
	size_t nr_traces;
	int rc = 0;

	kt_vec_for_each(&cli->operands, path)
		rc = rc ?: flag_strings(inputs, *path, err);
	if (!rc && !inputs->len)
		rc = flag_strings(inputs, default_input(), err);
	rc = rc ?: hosts_expand_inputs(err);
	if (!rc && output_path(report->args))
		rc = kt_session_writes(cli_session, report->args->output);
	rc = rc ?: kt_session_open(cli_session);
	if (rc)
		return rc;
	report->job.source = cli_session->source;
	traces = kt_source_traces(report->job.source, &nr_traces);
	if (kt_streq(report->args->format, "dat") && (nr_traces > 1 || kt_trace_is_text(*traces)))
		return kt_mistake(err,
				  "--format dat needs exactly one input, itself a trace.dat: %s",
				  inputs->len > 1 ? "each file numbers its events in its own way" :
						    "text lacks the events' binary form");
	return kt_filter_prepare(report->job.filter, traces, nr_traces, err);
}

static int write_result(const struct args *args, struct kt_buf *text, struct kt_err *err)
{
	return output_path(args) ? cli_save(text, args->output, err) : cli_flush(text, err);
}

static int convert(const struct args *args, struct kt_conversion job, struct kt_err *err)
{
	KT_AUTO_CLOSE int fd = output_path(args) ? kt_create_output(args->output, err) : -1;

	if (output_path(args) && fd < 0)
		return fd;
	job.fd = output_path(args) ? fd : STDOUT_FILENO;
	job.name = output_path(args) ?: "standard output";
	if (kt_streq(args->format, "text"))
		return kt_convert_to_text(&job, &args->print, cli_session->inputs.items, err);
	if (kt_streq(args->format, "dat"))
		return kt_convert_to_dat(&job, !args->uncompressed, err);
	return kt_convert_to_export(&job, args->format, err);
}

static struct kt_sql_job sql_job(const struct report *report)
{
	const char *query = kt_skip_bom(report->args->sql);

	return (struct kt_sql_job){ report->job.source, report->job.filter,
				    query[strspn(query, " \t\r\n")] ? query : NULL };
}

static int save_database(const struct report *report, struct kt_err *err)
{
	const char *path = report->args->output;
	bool displaces = kt_output_displaces(path);
	KT_AUTO_CLOSE int fd = kt_create_output(path, err);
	struct kt_sql_job job = sql_job(report);
	int rc = fd < 0 ? fd : kt_sql_save(&job, fd, err);

	if (rc && fd >= 0)
		kt_withdraw_output(path, displaces);
	return rc;
}

static int analyse(struct report *report, struct kt_err *err)
{
	struct kt_style style = { .colour = !report->args->output && cli_colour() };
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_doc doc KT_AUTO_DOC = { 0 };
	enum kt_format format;
	int written;
	int rc = kt_format_parse(report->args->format, &format, err);

	if (!rc && report->view) {
		rc = kt_analyse_hosts(report->view, &report->args->analysis, report->job.source,
				      report->job.filter, &doc, err);
	} else if (!rc) {
		struct kt_sql_job job = sql_job(report);

		rc = kt_sql_answer(&job, &doc, err);
	}
	if (!doc.tables.len || (rc && !report->view))
		return rc;
	doc.doubts = kt_session_doubts(cli_session);
	written = kt_doc_render(&doc, format, &style, &text, err);
	written = written ?: write_result(report->args, &text, err);
	return written ?: rc;
}

static bool is_selected(void *filter, const struct kt_record *rec)
{
	return kt_filter_match(filter, rec, NULL) > 0;
}

static int draw_stacks(struct report *report, struct kt_err *err)
{
	struct kt_profile_options options = { .ctx = report->job.filter };
	int rc;

	if (!kt_filter_is_empty(report->job.filter))
		options.accept = is_selected;
	if (kt_source_spans_hosts(cli_session->source))
		rc = kt_profile_export_hosts(cli_session->source, &options, report->args->output,
					     err);
	else
		rc = kt_source_with_stacks(cli_session->source, &cli_session->source, err) ?:
			     kt_profile_export(cli_session->source, &options, report->args->output,
					       err);
	return rc || !options.accept ? rc : kt_filter_finish(report->job.filter, err);
}

static int answer(struct report *report, struct kt_err *err)
{
	const struct args *args = report->args;
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (args->events || args->stat)
		return kt_describe_inputs(&report->job, args->stat, args->events, &text, err) ?:
			       write_result(args, &text, err);
	if (report->draws_stacks)
		return draw_stacks(report, err);
	if (kt_streq(args->format, "sqlite"))
		return save_database(report, err);
	return report->view || args->sql ? analyse(report, err) : convert(args, report->job, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct args *args = data;
	struct report report = { args, .job.filter = kt_filter_new() };
	int rc = choose_answer(&report, err) ?: make_filter(args, report.job.filter, err);

	rc = rc ?: open_inputs(&report, cli, err);
	rc = rc ?: answer(&report, err);
	kt_filter_free(report.job.filter);
	kt_vec_fini(&args->selection.kept);
	kt_vec_fini(&args->selection.dropped);
	return rc;
}

const struct command cmd_report = {
	.name = "report",
	.summary = "print, filter, convert or analyse a recording",
	.usage = "[-F FILTER]... [FLAG...] [FILE...]",
	.examples = "ktrace report -F 'sched_switch: prev_state == 1'\n"
		    "ktrace report --summary trace.txt.gz\n"
		    "ktrace report -F kmalloc --by call_site --sum bytes_alloc --top 10\n"
		    "ktrace report --view sched\n"
		    "ktrace report --sql 'SELECT comm, count(*) FROM sched_switch GROUP BY comm'\n"
		    "ktrace report --format perfetto -o trace.json\n"
		    "cat /sys/kernel/tracing/trace_pipe | ktrace report -F 'next_pid != 0'\n",
	.groups = { { flags, 0 }, { period_flags } },
	.args_size = sizeof(struct args),
	.max_operands = SIZE_MAX,
	.run = run,
};
