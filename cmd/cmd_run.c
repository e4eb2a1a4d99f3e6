/* ktrace run: runs a script, live or over a recording. */
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "hosts.h"
#include "remote.h"
#include "run_output.h"
#include "script.h"

struct output {
	const char *path; /* NULL for standard output */
	int fd;
	unsigned int generation;
};

static int write_output(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	const struct output *output = ctx;
	int rc;

	if (!output->path)
		return cli_flush(text, err);
	rc = kt_buf_flush(text, output->fd);
	return rc ? kt_fail(err, rc, "cannot write to %s: %s", output->path, strerror(-rc)) : 0;
}

static int write_aside(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	(void)ctx;
	(void)err;
	kt_buf_flush(text, STDERR_FILENO);
	return 0;
}

static int rotate(void *ctx, struct kt_err *err)
{
	struct output *output = ctx;
	const char *path;
	int fd;

	if (!output->path)
		return 0;
	path = kt_arena_printf(&cli_arena, "%s.%u", output->path, ++output->generation);
	fd = path ? kt_session_check_output(cli_session, path) ?: kt_create_output(path, err) :
		    kt_nomem(err);
	if (fd < 0)
		return fd;
	close(output->fd);
	output->fd = fd;
	return 0;
}

static int run_script(const struct run_args *args, struct kt_err *err)
{
	struct output output = { args->output, STDOUT_FILENO };
	struct kt_script_io io = { write_output, rotate, write_aside, .ctx = &output };
	int rc = kt_session_open(cli_session);

	if (rc)
		return rc;
	if (output.path && !args->interval_ns &&
	    (output.fd = kt_create_output(output.path, err)) < 0)
		return output.fd;
	io.terminal = isatty(args->format == KT_SCRIPT_TEXT ? output.fd : STDERR_FILENO);
	io.system_output = args->format == KT_SCRIPT_TEXT ? 0 : STDERR_FILENO;
	io.input = !args->from_stdin && !cli_session->inputs.len;
	if (cli_remote.host)
		return run_for_asker(io, err);
	if (args->interval_ns)
		return run_into_metrics(io, output.path, args->interval_ns);
	rc = kt_session_end(cli_session, kt_session_run_script(cli_session, io));
	if (output.path && close(output.fd) && !rc)
		return kt_fail(err, -errno, "cannot write to %s: %s", output.path, strerror(errno));
	return rc;
}

static int check_interval(struct run_args *args, struct kt_err *err)
{
	bool keeps_metrics = args->format == KT_SCRIPT_PROMETHEUS && args->output;

	/* A script's parameter of that name serves for both. */
	kt_vec_for_each(&cli_session->script_options.params, param)
		if (keeps_metrics && kt_starts_with(*param, "interval="))
			kt_parse_time(*param + strlen("interval="), &args->interval_ns, NULL);
	if (args->interval_ns && !keeps_metrics)
		return kt_mistake(
			err,
			"--interval keeps a file of metrics up to date; add --format prometheus and -o FILE.prom");
	return 0;
}

static int ask_hosts(const struct run_args *args, const struct cli *cli, struct kt_err *err)
{
	struct hosts_question question = {
		args->format == KT_SCRIPT_JSON ? KT_FORMAT_JSON : KT_FORMAT_TEXT,
		.script = args->text	    ? NULL :
			  cli->operands.len ? cli->operands.items[0] :
					      "-",
		.output = args->output,
	};

	if (args->format == KT_SCRIPT_PROMETHEUS)
		return kt_mistake(
			err,
			"each host serves its own metrics; run this there, with --interval and -o");
	if (!args->text && !cli->operands.len && isatty(STDIN_FILENO))
		return kt_mistake(err, "name a script or a tool, or give a script's text with -e");
	if (question.script && kt_session_reads(cli_session, question.script))
		return -ENOMEM;
	return hosts_answer(cli, &question, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct run_args *args = data;
	int rc;

	if (cli->help)
		return script_help(args, cli, err);
	rc = check_interval(args, err);
	if (!rc && hosts_wanted())
		return ask_hosts(args, cli, err);
	if (!rc && args->output)
		rc = kt_session_writes(cli_session, args->output);
	return rc ?: script_compile(args, cli, err) ?: run_script(args, err);
}

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write what the script prints to this file", flag_string,
	  offsetof(struct run_args, output) },
	{ 0, "interval", "TIME", "with --format prometheus, replace the file of -o this often",
	  flag_interval, offsetof(struct run_args, interval_ns), .yields = true },
	{ 0 },
};

const struct command cmd_run = {
	.name = "run",
	.summary = "run a script, or a shipped tool by name",
	.usage = "[FLAG...] SCRIPT [ARGUMENT...] [--PARAMETER VALUE...] [-- COMMAND]",
	.examples =
		"ktrace run iotime -c 'grep foo f'\n"
		"ktrace run -e 'probe kernel.function(\"vfs_write\") { count by execname }' -d 1\n"
		"ktrace run iotime -i trace.dat\n",
	.groups = { { compile_flags }, { flags }, { run_flags }, { period_flags }, { host_flags } },
	.args_size = sizeof(struct run_args),
	.max_operands = SIZE_MAX,
	.own_help = true,
	.other_flag = script_param_flag,
	.claims_flag = script_has_param,
	.run = run,
};
