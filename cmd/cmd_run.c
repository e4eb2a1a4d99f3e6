/* ktrace run: runs a script, live or over a recording. */
#include <unistd.h>

#include "base/file.h"
#include "script.h"

struct output {
	const char *path; /* NULL for standard output */
	int fd;
	unsigned int generation;
	const struct kt_plan *plan;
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
	fd = path ? kt_create_output(path, err) : kt_nomem(err);
	if (fd < 0)
		return fd;
	close(output->fd);
	output->fd = fd;
	return 0;
}

static int start(void *ctx, struct kt_capture *capture, struct kt_err *err)
{
	const struct output *output = ctx;
	int rc = kt_capture_start(capture, err);

	if (!rc)
		live_announce(output->plan);
	return rc;
}

static int trace(struct session *session, const struct kt_script_io *io, struct kt_err *err)
{
	struct kt_capture *capture = NULL;
	int rc = kt_capture_open(session->plan, &capture, err);

	if (rc)
		return rc;
	rc = kt_script_run(session->script, capture, io, err);
	if (!rc)
		rc = kt_capture_finish(capture, err);
	kt_script_report(session->script);
	/* What the script holds may point into the capture. */
	kt_script_free(session->script);
	session->script = NULL;
	return live_finish(capture, rc, err);
}

static int replay(struct session *session, const struct kt_script_io *io, struct kt_err *err)
{
	int rc = kt_script_replay(session->script, session->source, io, err);

	kt_script_report(session->script);
	kt_source_warn_losses(session->source, &cli_log);
	return rc;
}

static int run_session(struct session *session, const struct run_args *args, struct kt_err *err)
{
	struct output output = { args->output, STDOUT_FILENO, .plan = session->plan };
	struct kt_script_io io = { write_output, rotate,  write_aside,
				   start,	 &output, cli_catch_signals() };
	int rc;

	if (output.path && (output.fd = kt_create_output(output.path, err)) < 0)
		return output.fd;
	io.terminal = isatty(args->format == KT_SCRIPT_TEXT ? output.fd : STDERR_FILENO);
	io.system_output = args->format == KT_SCRIPT_TEXT ? 0 : STDERR_FILENO;
	io.input = !session->from_stdin && !args->input;
	io.duration_ns = args->input ? args->target.duration_ns : 0;
	rc = args->input ? replay(session, &io, err) : trace(session, &io, err);
	if (output.path && close(output.fd) && rc >= 0)
		return kt_fail(err, -errno, "cannot write to %s: %s", output.path, strerror(errno));
	return rc;
}

static int run(void *args, const struct cli *cli, struct kt_err *err)
{
	struct session session = { 0 };
	int rc;

	if (cli->help)
		return script_help(args, cli, err);
	rc = session_open(&session, args, cli, err);
	if (!rc)
		rc = run_session(&session, args, err);
	session_close(&session);
	return rc;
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
	.groups = { { compile_flags },
		    { flags },
		    { target_flags, offsetof(struct run_args, target) } },
	.args_size = sizeof(struct run_args),
	.max_operands = SIZE_MAX,
	.own_help = true,
	.other_flag = script_param_flag,
	.run = run,
};
