/* ktrace run: runs a script, live or over a recording. */
#include <unistd.h>

#include "base/file.h"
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
	struct kt_script_io io = { write_output, rotate, write_aside, &output };
	int rc = kt_session_open(cli_session);

	if (rc)
		return rc;
	if (output.path && (output.fd = kt_create_output(output.path, err)) < 0)
		return output.fd;
	io.terminal = isatty(args->format == KT_SCRIPT_TEXT ? output.fd : STDERR_FILENO);
	io.system_output = args->format == KT_SCRIPT_TEXT ? 0 : STDERR_FILENO;
	io.input = !args->from_stdin && !cli_session->inputs.len;
	rc = kt_session_end(cli_session, kt_session_run_script(cli_session, io));
	if (output.path && close(output.fd) && !rc)
		return kt_fail(err, -errno, "cannot write to %s: %s", output.path, strerror(errno));
	return rc;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct run_args *args = data;
	int rc;

	if (cli->help)
		return script_help(args, cli, err);
	rc = args->output ? kt_session_writes(cli_session, args->output) : 0;
	return rc ?: script_compile(args, cli, err) ?: run_script(args, err);
}

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write what the script prints to this file", flag_string,
	  offsetof(struct run_args, output) },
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
	.groups = { { compile_flags }, { flags }, { run_flags }, { period_flags } },
	.args_size = sizeof(struct run_args),
	.max_operands = SIZE_MAX,
	.own_help = true,
	.other_flag = script_param_flag,
	.claims_flag = script_has_param,
	.run = run,
};
