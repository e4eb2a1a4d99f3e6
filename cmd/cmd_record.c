/* ktrace record: saves events to a trace.dat. */
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "plan/choose.h"
#include "script.h"
#include "tracing.h"

#define MIN_SIZE 65536 /* the headers alone take some */

struct args {
	struct tracing_args tracing;
	struct script_args script_args;
	const char *output, *until, *script;
	u64 max_size;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "where to save; trace.dat if not given", flag_string, AT(output) },
	{ 0, "until", "EVENT:FILTER", "keep only the latest events, and stop at this one",
	  flag_string, AT(until) },
	{ 0, "max-size", "SIZE", "stop before the file grows past this", flag_size, AT(max_size) },
	{ 0, "script", "SCRIPT", "save what this script needs, for 'ktrace run -i'", flag_string,
	  AT(script) },
	{ 0 },
};

static int make_plan(const struct args *args, struct kt_plan *plan, struct kt_script **script,
		     struct kt_err *err)
{
	int rc = 0;

	if (args->max_size && args->max_size < MIN_SIZE)
		return kt_mistake(err, "--max-size must be at least %s", kt_size_text(MIN_SIZE).s);
	if (args->until)
		rc = kt_choose_until(plan, args->until, err);
	if (!rc && args->script)
		rc = script_for_record(args->script, &args->script_args, plan, script, err);
	if (!rc && (!args->script || !tracing_is_empty(&args->tracing)))
		rc = tracing_apply(&args->tracing, plan, err);
	if (!kt_tracer_is_latency(plan->tracer.name))
		plan->output = args->output;
	plan->output_limit = args->max_size;
	return rc;
}

/* A latency tracer's result is the recording; hist tables go to standard output. */
static int save_text(const struct args *args, struct kt_capture *capture,
		     const struct kt_plan *plan, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	int rc = tracing_read_text(capture, plan, &text, err);

	if (rc || plan->output)
		return rc ?: cli_flush(&text, err);
	fd = kt_create_output(args->output, err);
	if (fd < 0)
		return fd;
	rc = kt_buf_flush(&text, fd);
	return rc ? kt_fail(err, rc, "cannot write %s: %s", args->output, strerror(-rc)) : 0;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct kt_capture *capture = NULL;
	struct kt_script *script = NULL;
	struct args *args = data;
	struct kt_plan *plan;
	u64 events = 0;
	int rc;

	args->output = args->output ?: "trace.dat";
	rc = live_plan(&args->tracing.target, cli, &plan, err);
	rc = rc ?: make_plan(args, plan, &script, err);
	rc = rc ?: kt_capture_open(plan, &capture, err);
	if (!rc && script)
		rc = kt_script_annotate(script, capture, err);
	rc = rc ?: kt_capture_start(capture, err);
	if (!rc) {
		live_announce(plan);
		rc = live_drain(capture, &events, err) ?: save_text(args, capture, plan, err);
	}
	if (!rc && args->until && !kt_capture_was_triggered(capture))
		kt_warn(&cli_log, "'%s' never happened, so %s has the last moments of the run",
			args->until, args->output);
	rc = live_finish(capture, rc, err);
	if (rc >= 0 && isatty(STDERR_FILENO))
		cli_note("saved %s events in %s; 'ktrace report' reads it", kt_count_text(events).s,
			 args->output);
	kt_script_free(script);
	kt_plan_free(plan);
	return rc;
}

const struct command cmd_record = {
	.name = "record",
	.summary = "save events to a trace.dat",
	.usage = "-e EVENT [-f FILTER]... [-o FILE] [FLAG...] [-- COMMAND]",
	.examples = "ktrace record -e sched -- make\n"
		    "ktrace record -e block -a -d 10 -o disk.dat\n"
		    "ktrace record -e sched --until 'signal_generate: sig == 11'\n"
		    "ktrace record --script iotime -c 'grep foo f'\n",
	.groups = { TRACING_FLAG_GROUPS, { flags, 0 }, { script_flags, AT(script_args) } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.bare_letter = tracing_bare_letter,
	.run = run,
};
