/* ktrace top: from "the machine is slow" to the cause. */
#include "base/file.h"
#include "options.h"
#include "terminal.h"
#include "tui/top.h"

#define BATCH_ROWS 20
#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)

struct args {
	struct kt_monitor_options options;
	const char *format;
	u64 count, rows;
	bool batch, functions, cgroups;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'e', "event", "EVENT", "count this event, probe or counter, such as page-faults",
	  flag_string, AT(options.event) },
	{ 'f', "filter", "FILTER", "count only what matches", flag_string, AT(options.filter) },
	{ 0, "by", "FIELD,...", "a row for each value of these; comm if not given", flag_string,
	  AT(options.by) },
	{ 0, "functions", NULL, "show the hottest functions", flag_bool, AT(functions) },
	{ 0, "cgroups", NULL, "show each cgroup's use, limits, throttling, pressure and kills",
	  flag_bool, AT(cgroups) },
	{ 0, "tree", NULL, "put processes under their parents", flag_bool, AT(options.tree) },
	{ 'I', "interval", "TIME", "how often to refresh; 1 if not given", flag_time,
	  AT(options.interval_ns) },
	{ 0, "batch", NULL, "print each refresh, and take no keys", flag_bool, AT(batch) },
	{ 0, "format", "text|json|csv", "how --batch prints; it implies --batch", flag_string,
	  AT(format) },
	{ 'n', "count", "N", "with --batch, stop after this many refreshes", flag_count,
	  AT(count) },
	{ 0, "top", "N", "with --batch, the rows in a table; 20 in text, else all", flag_count,
	  AT(rows) },
	{ 0 },
};

static int print(const struct args *args, struct kt_doc *doc, enum kt_format format, bool first,
		 struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf gap = { 0 };

	kt_vec_for_each(&doc->tables, table)
		if (!kt_streq((*table)->key, "resources"))
			kt_table_limit(*table,
				       args->rows ?: (format == KT_FORMAT_TEXT ? BATCH_ROWS : 0));
	if (!first && format != KT_FORMAT_JSON)
		kt_buf_putc(&gap, '\n');
	return cli_flush(&gap, err) ?: cli_print(doc, format, err);
}

static int run_batch(const struct args *args, struct kt_monitor *monitor, struct kt_err *err)
{
	enum kt_format format;
	int rc = kt_format_parse(args->format, &format, err) ?: kt_monitor_start(monitor, err),
	    stopped;

	for (u64 printed = 0; !rc && !monitor->ended && (!args->count || printed < args->count);) {
		rc = kt_monitor_poll(monitor, err);
		if (rc > 0)
			rc = print(args, &monitor->doc, format, !printed++, err);
	}
	stopped = kt_monitor_stop(monitor, rc ? NULL : err);
	return rc ?: stopped ?: monitor->status;
}

static int run_screen(const struct kt_monitor *monitor, bool roams, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf warnings = { 0 };
	struct kt_screen screen;
	int rc = terminal_open(&screen, "ktrace top --batch", err);
	char *rest;

	rc = rc ?: kt_top_run(&screen, monitor, roams, &warnings, err);
	kt_screen_close(&screen);
	kt_buf_str(&warnings);
	rest = warnings.data;
	for (const char *line; (line = kt_next_line(&rest));)
		kt_warn(&cli_log, "%s", line);
	return rc;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct args *args = data;
	const struct kt_plan *plan = cli_session->plan;
	bool batch = args->batch || args->format;
	struct kt_monitor monitor = { &kt_monitor_machine, args->options, cli_session };

	(void)cli;
	monitor.options.interval_ns = args->options.interval_ns ?: NSEC_PER_SEC;
	if (monitor.options.interval_ns < MIN_INTERVAL_NS)
		return kt_mistake(err, "the interval is too short: give 100ms or more");
	if (!args->options.event && !args->functions &&
	    kt_streq(args->options.by ?: "", "cgroup")) {
		args->cgroups = true;
		args->options.by = monitor.options.by = NULL;
	}
	if ((args->cgroups || args->options.tree) &&
	    (args->options.event || args->functions || kt_plan_is_scoped(plan)))
		return kt_mistake(
			err,
			"--cgroups and --tree show the whole machine; they take no -e, --functions or target");
	if (args->functions && args->options.event)
		return kt_mistake(
			err,
			"give -e or --functions; for a counter's functions, add --by function");
	if (!args->options.event &&
	    (args->options.filter || (args->options.by && !args->functions)))
		return kt_mistake(err, "-f and --by are about an event; name one with -e");
	if (!batch && (plan->target.argv || args->count || args->rows))
		return kt_mistake(
			err, "a command, -n and --top go with --batch; on the screen, use -x PID");
	if (args->options.event)
		monitor.kind = kt_monitor_for_event(args->options.event);
	else if (args->cgroups)
		monitor.kind = &kt_monitor_cgroups;
	else if (args->functions || kt_plan_is_scoped(plan))
		monitor.kind = args->functions ? &kt_monitor_samples : &kt_monitor_task;
	if (batch)
		return run_batch(args, &monitor, err);
	return run_screen(&monitor,
			  !args->options.event && !args->options.by && !plan->target.pids.len, err);
}

const struct command cmd_top = {
	.name = "top",
	.summary = "watch the machine's resources and tasks live, and go down to the cause",
	.usage = "[-e EVENT [--by FIELD] | --functions | --cgroups | -x PID] [--batch] [FLAG...]",
	.examples = "ktrace top\n"
		    "ktrace top -e page-faults\n"
		    "ktrace top -e raw_syscalls:sys_enter --by comm,id.syscall\n"
		    "ktrace top --batch --format json -n 3\n",
	.groups = { { flags, 0 }, { run_flags } },
	.args_size = sizeof(struct args),
	.run = run,
};
