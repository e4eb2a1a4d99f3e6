/* Finds the script that a command line names, and compiles it. */
#include "script.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/words.h"
#include "remote.h"
#include "script/tool.h"

#define RUN(member) offsetof(struct run_args, member)

static int flag_format(void *field, const char *value, struct kt_err *err)
{
	static const char *const names[] = { "text", "json", "prometheus" };
	int format = kt_word_index(value, names);

	if (format < 0)
		return kt_mistake(err, "'%s' is not text, json or prometheus", value);
	*(enum kt_script_format *)field = format;
	return 0;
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
	{ 'i', "input", "FILE", "replay this recording instead of tracing" },
	{ 'G', "global", "NAME=VALUE", "set a global" },
	{ 'I', "include", "DIR", "also take library files from here" },
	{ 'D', "limit", "NAME=VALUE", "change a limit, such as MAXACTION" },
	{ 'T', NULL, "TIME", "the same as -d", .option = "duration" },
	{ 0, "format", "text|json|prometheus", "how to print the globals at the end", flag_format,
	  RUN(format) },
	{ 0, "scoped", NULL, "limit a *.stp script to the target, like any other" },
	{ 0, "no-offload", NULL, "run every handler in user space" },
	{ 'v', "verbose", NULL, "tell of each stage, and of optional probes left out", flag_bool,
	  RUN(verbose) },
	{ 'g', NULL, NULL, "refused: there is no guru mode", flag_guru, 0 },
	{ 0 },
};

int script_param_flag(void *args, const char *name, const char *value, struct kt_err *err)
{
	const char *param = kt_arena_printf(&cli_arena, "%s=%s", name, value);

	(void)args;
	return param ? kt_session_option(cli_session, "param", param) : kt_nomem(err);
}

/* With --host, the file is the asker's. */
static int load_text(const char *path, const char **text, struct kt_err *err)
{
	*text = cli_remote.script;
	return *text ? 0 : kt_script_load(&cli_arena, path, text, err);
}

/* A pipe can be read only once, so a script that comes from one has no say. */
bool script_has_param(void *args, const struct cli *cli, const char *name)
{
	const char *path = cli->operands.len ? cli->operands.items[0] : "-";
	const char *text = ((struct run_args *)args)->text;
	struct kt_tool tool;
	struct stat st;

	if (!text && (kt_streq(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode)) ||
		      load_text(path, &text, NULL)))
		return false;
	if (kt_tool_parse(&cli_arena, text, &tool, NULL))
		return false;
	for (size_t i = 0; i < tool.nr_params; i++)
		if (kt_streq(tool.params[i].name, name))
			return true;
	return false;
}

static bool is_reserved(const char *name)
{
	extern const struct command cmd_run;
	const struct flag *flag = cli_find_flag(&cmd_run, name);

	return (flag && !flag->yields) || kt_streq(name, "help");
}

static int read_header(const char *name, const char *text, struct kt_tool *tool, struct kt_err *err)
{
	int rc = kt_tool_parse(&cli_arena, text, tool, err);

	for (size_t i = 0; !rc && i < tool->nr_params; i++)
		if (is_reserved(tool->params[i].name))
			rc = kt_mistake(err, "the parameter --%s has the name of a flag; rename it",
					tool->params[i].name);
	if (rc)
		kt_err_prefix(err, "%s: ", name);
	return rc;
}

/* Sets args->text, if -e has not. */
static int load(struct run_args *args, const struct cli *cli, const char **name,
		struct kt_tool *tool, struct kt_err *err)
{
	const char *path = cli->operands.len ? cli->operands.items[0] : "-";
	const kt_strings *inputs = &cli_session->inputs;

	args->from_stdin = !args->text && kt_streq(path, "-");
	*name = args->text ? "<-e>" : args->from_stdin ? "<stdin>" : path;
	if (!args->text && !cli->operands.len && isatty(STDIN_FILENO))
		return kt_mistake(
			err,
			"name a script or a tool, or give a script's text with -e; 'ktrace list --scripts' lists the tools");
	if (args->from_stdin && inputs->len && kt_streq(inputs->items[0], "-"))
		return kt_mistake(err,
				  "the script and the recording cannot both be on standard input");
	return (args->text ? 0 : load_text(path, &args->text, err)) ?:
		       read_header(*name, args->text, tool, err);
}

int script_help(struct run_args *args, const struct cli *cli, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, out = { 0 };
	struct kt_tool tool;
	const char *name;
	int rc;

	if (args->text || !cli->operands.len)
		return cli_help(cli->command, err);
	rc = load(args, cli, &name, &tool, err);
	if (rc)
		return rc;
	kt_tool_help(&tool, name, &text);
	kt_escape_lines(&out, text.data, text.len);
	return cli_flush(&out, err);
}

int script_compile(struct run_args *args, const struct cli *cli, struct kt_err *err)
{
	struct kt_script_options *options = &cli_session->script_options;
	size_t first_arg = !args->text;
	struct kt_tool tool;
	const char *name;
	int rc = load(args, cli, &name, &tool, err);

	for (size_t i = first_arg; !rc && i < cli->operands.len; i++)
		rc = kt_session_option(cli_session, "arg", cli->operands.items[i]);
	options->progress = cli_progress;
	options->verbose = args->verbose;
	options->format = args->format;
	return rc ?: kt_session_compile(cli_session, name, args->text);
}
