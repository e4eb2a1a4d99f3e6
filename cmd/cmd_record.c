/* ktrace record: saves events to a trace.dat. */
#include <unistd.h>

#include "base/units.h"
#include "hosts.h"
#include "options.h"
#include "plan/choose.h"
#include "plan/throttle.h"
#include "remote.h"

#define MIN_SIZE 65536 /* the headers alone take some */

struct args {
	bool only_command;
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
	{ 0, "arg", "TEXT", "an argument of the script; repeat for more" },
	{ 0, "param", "NAME=VALUE", "set a parameter of the script" },
	{ 'G', "global", "NAME=VALUE", "set a global of the script" },
	{ 'I', "include", "DIR", "also take library files from here" },
	{ 0, "scoped", NULL, "limit a *.stp script to the target, like any other" },
	{ 0 },
};

static int make_plan(const struct args *args, struct kt_plan *plan, struct kt_err *err)
{
	int rc = 0;

	if (args->max_size && args->max_size < MIN_SIZE)
		return kt_mistake(err, "--max-size must be at least %s", kt_size_text(MIN_SIZE).s);
	plan->output = args->output;
	if (args->until)
		rc = kt_choose_until(plan, args->until, err);
	if (!rc && args->script)
		rc = kt_session_compile(cli_session, args->script, cli_remote.script);
	if (!rc && (!args->script || kt_session_has_choices(cli_session)))
		rc = kt_session_choose(cli_session);
	rc = rc ?: kt_plan_throttling(plan, err);
	if (!rc && kt_tracer_is_latency(plan->tracer.name)) {
		plan->output = NULL;
		rc = kt_session_writes(cli_session, args->output);
	}
	plan->output_limit = args->max_size;
	return rc;
}

/* A latency tracer's result is the recording; hist tables go to standard output. */
static int save_text(const struct args *args, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_session_read_text(cli_session, &text);

	return rc				 ?:
		       cli_session->plan->output ? cli_flush(&text, err) :
						   cli_save(&text, args->output, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct args *args = data;
	u64 events = 0;
	int rc;

	if (hosts_named()) {
		KT_AUTO_VEC kt_host_files files = { 0 };

		return hosts_record(cli, args->output ?: "trace.hosts", args->script, &files, err);
	}
	if (cli_remote.host)
		args->output = remote_recording();
	if (!args->output && !kt_plan_rotates(cli_session->plan))
		args->output = "trace.dat";
	rc = make_plan(args, cli_session->plan, err);
	rc = rc ?: kt_session_drain(cli_session, &events);
	rc = rc ?: save_text(args, err);
	if (!rc && args->until && !kt_capture_was_triggered(cli_session->capture))
		kt_warn(&cli_log, "'%s' never happened, so %s has the last moments of the run",
			args->until, args->output);
	rc = kt_session_end(cli_session, rc);
	if (!rc && isatty(STDERR_FILENO))
		cli_note("saved %s events in %s; 'ktrace report' reads it", kt_count_text(events).s,
			 args->output);
	return rc;
}

const struct command cmd_record = {
	.name = "record",
	.summary = "save events to a trace.dat",
	.usage = "-e EVENT [-f FILTER]... [-o FILE] [FLAG...] [-- COMMAND]",
	.examples = "ktrace record -e sched -- make\n"
		    "ktrace record -e block -a -d 10 -o disk.dat\n"
		    "ktrace record -e sched --until 'signal_generate: sig == 11'\n"
		    "ktrace record -e block --rotate 10min --keep 2GiB -o history\n"
		    "ktrace record -e sched -d 5 --host web1 --host web2 -o incident\n"
		    "ktrace record --script iotime -c 'grep foo f'\n",
	.groups = { TRACING_FLAG_GROUPS, { flags, 0 }, { history_flags }, { host_flags } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.bare_letter = tracing_bare_letter,
	.run = run,
};
