/* Finds the script that a command line names, and compiles it. */
#include "script.h"

#include <unistd.h>

#include "base/escape.h"
#include "trace/open.h"

#define SCRIPT(member) offsetof(struct script_args, member)
#define RUN(member) offsetof(struct run_args, member)

const struct flag script_flags[] = {
	{ 0, "arg", "TEXT", "an argument of the script; repeat for more", flag_strings,
	  SCRIPT(args) },
	{ 0, "param", "NAME=VALUE", "set a parameter of the script", flag_strings, SCRIPT(params) },
	{ 'G', "global", "NAME=VALUE", "set a global of the script", flag_strings,
	  SCRIPT(globals) },
	{ 'I', "include", "DIR", "also take library files from here", flag_strings,
	  SCRIPT(include_dirs) },
	{ 0, "scoped", NULL, "limit a *.stp script to the target, like any other", flag_bool,
	  SCRIPT(scoped) },
	{ 0 },
};

static int flag_format(void *field, const char *value, struct kt_err *err)
{
	static const char *const names[] = { "text", "json", "prometheus" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (kt_streq(value, names[i])) {
			*(enum kt_script_format *)field = i;
			return 0;
		}
	}
	return kt_mistake(err, "'%s' is not text, json or prometheus", value);
}

static int flag_guru(void *field, const char *value, struct kt_err *err)
{
	(void)field;
	(void)value;
	return kt_mistake(
		err,
		"ktrace has no guru mode: it loads no code into the kernel, and only observes");
}

const struct flag compile_flags[] = {
	{ 'e', "eval", "SCRIPT", "the text of the script", flag_string, RUN(text) },
	{ 'i', "input", "FILE", "replay this recording instead of tracing", flag_string,
	  RUN(input) },
	{ 'G', "global", "NAME=VALUE", "set a global", flag_strings, RUN(script.globals) },
	{ 'I', "include", "DIR", "also take library files from here", flag_strings,
	  RUN(script.include_dirs) },
	{ 'D', "limit", "NAME=VALUE", "change a limit, such as MAXACTION", flag_strings,
	  RUN(script.limits) },
	{ 'T', NULL, "TIME", "the same as -d", flag_time, RUN(target.duration_ns) },
	{ 0, "format", "text|json|prometheus", "how to print the globals at the end", flag_format,
	  RUN(format) },
	{ 0, "scoped", NULL, "limit a *.stp script to the target, like any other", flag_bool,
	  RUN(script.scoped) },
	{ 0, "no-offload", NULL, "run every handler in user space", flag_bool, RUN(no_offload) },
	{ 'v', "verbose", NULL, "tell of each stage, and of optional probes left out", flag_bool,
	  RUN(verbose) },
	{ 'g', NULL, NULL, "refused: there is no guru mode", flag_guru, 0 },
	{ 0 },
};

int script_param_flag(void *args, const char *name, const char *value, struct kt_err *err)
{
	struct run_args *run = args;

	if (run->nr_params == ARRAY_SIZE(run->params))
		return kt_mistake(err, "too many parameters, at --%s", name);
	run->params[run->nr_params] = kt_arena_printf(&cli_arena, "%s=%s", name, value);
	return run->params[run->nr_params++] ? 0 : kt_nomem(err);
}

static void note_progress(void *ctx, const char *msg)
{
	(void)ctx;
	cli_note("%s", msg);
}

static struct kt_script_options options_of(const struct script_args *args)
{
	return (struct kt_script_options){
		.args = args->args,
		.params = args->params,
		.globals = args->globals,
		.limits = args->limits,
		.include_dirs = args->include_dirs,
		.log = cli_log,
		.progress = { note_progress },
	};
}

/* In SystemTap, -c and -x only set target(), and the run outlives a -x process. */
static void apply_target_rule(const char *name, const struct script_args *args,
			      struct kt_plan *plan)
{
	if (kt_ends_with(name, ".stp") && !args->scoped)
		plan->target.all = plan->target.outlive = true;
}

int script_for_record(const char *name, const struct script_args *args, struct kt_plan *plan,
		      struct kt_script **script, struct kt_err *err)
{
	struct kt_script_options options = options_of(args);
	int rc = kt_script_load(&cli_arena, name, &options.text, err);

	options.name = name;
	options.plan = plan;
	options.recording = true;
	apply_target_rule(name, args, plan);
	return rc ? rc : kt_script_compile(&options, script, err);
}

/* Sets the name, the text and the arguments. */
static int load(const struct run_args *args, const struct cli *cli,
		struct kt_script_options *options, bool *from_stdin, struct kt_err *err)
{
	const char *name = cli->operands.len ? cli->operands.items[0] : "-";

	options->args = cli->operands;
	options->name = "<-e>";
	options->text = args->text;
	if (args->text)
		return 0;
	if (!cli->operands.len && isatty(STDIN_FILENO))
		return kt_mistake(
			err,
			"name a script or a tool, or give a script's text with -e; 'ktrace list --scripts' lists the tools");
	*from_stdin = kt_streq(name, "-");
	if (*from_stdin && args->input && kt_streq(args->input, "-"))
		return kt_mistake(err,
				  "the script and the recording cannot both be on standard input");
	if (options->args.len) {
		options->args.items++;
		options->args.len--;
	}
	options->name = *from_stdin ? "<stdin>" : name;
	return kt_script_load(&cli_arena, name, &options->text, err);
}

static int read_header(const struct kt_script_options *options, struct kt_tool *tool,
		       struct kt_err *err)
{
	extern const struct command cmd_run;
	int rc = kt_tool_parse(&cli_arena, options->text, tool, err);

	for (size_t i = 0; !rc && i < tool->nr_params; i++)
		if (cli_find_flag(&cmd_run, tool->params[i].name) ||
		    kt_streq(tool->params[i].name, "help"))
			rc = kt_mistake(err, "the parameter --%s has the name of a flag; rename it",
					tool->params[i].name);
	if (rc)
		kt_err_prefix(err, "%s: ", options->name);
	return rc;
}

int script_help(const struct run_args *args, const struct cli *cli, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, out = { 0 };
	struct kt_script_options options = { 0 };
	struct kt_tool tool;
	bool from_stdin;
	int rc;

	if (args->text || !cli->operands.len)
		return cli_help(cli->command, err);
	rc = load(args, cli, &options, &from_stdin, err);
	if (!rc)
		rc = read_header(&options, &tool, err);
	if (rc)
		return rc;
	kt_tool_help(&tool, options.name, &text);
	kt_escape_lines(&out, text.data, text.len);
	return cli_flush(&out, err);
}

static int open_recording(struct session *session, const struct run_args *args,
			  const struct cli *cli, struct kt_err *err)
{
	if (args->target.command || args->target.pids.len || cli->rest)
		return kt_mistake(
			err, "-i replays a recording, so there is no command or process to trace");
	return kt_source_open(
		args->input,
		&(struct kt_open_options){ .log = cli_log, .stop = cli_catch_signals() },
		&session->source, err);
}

int session_open(struct session *session, const struct run_args *args, const struct cli *cli,
		 struct kt_err *err)
{
	struct kt_script_options options = options_of(&args->script);
	struct kt_tool tool;
	int rc = load(args, cli, &options, &session->from_stdin, err);

	if (!rc)
		rc = read_header(&options, &tool, err);
	if (!rc)
		rc = args->input ? open_recording(session, args, cli, err) :
				   live_plan(&args->target, cli, &session->plan, err);
	if (rc)
		return rc;
	if (session->plan)
		apply_target_rule(options.name, &args->script, session->plan);
	options.params = (kt_strings){ (const char **)args->params, args->nr_params };
	options.plan = session->plan;
	options.trace = session->source ? session->source->trace : NULL;
	options.no_offload = args->no_offload;
	options.verbose = args->verbose;
	options.format = args->format;
	return kt_script_compile(&options, &session->script, err);
}

void session_close(struct session *session)
{
	kt_script_free(session->script);
	if (session->source)
		kt_source_close(session->source);
	if (session->plan)
		kt_plan_free(session->plan);
}
