/* ktrace explain: shows what a run would do, and changes nothing. */
#include "base/escape.h"
#include "script.h"

static int run(void *args, const struct cli *cli, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, out = { 0 };
	int rc;

	if (cli->help)
		return script_help(args, cli, err);
	rc = script_compile(args, cli, err) ?: kt_session_describe(cli_session, &text);
	kt_escape_lines(&out, text.data, text.len);
	return rc ?: cli_flush(&out, err);
}

const struct command cmd_explain = {
	.name = "explain",
	.summary = "show where a script's handlers would run, and what it would write to tracefs",
	.usage = "[FLAG...] SCRIPT [ARGUMENT...] [--PARAMETER VALUE...] [-- COMMAND]",
	.examples = "ktrace explain -e 'probe kernel.function(\"vfs_write\") { count }'\n"
		    "ktrace explain iotime -c 'grep foo f'\n",
	.groups = { { compile_flags }, { run_flags } },
	.args_size = sizeof(struct run_args),
	.max_operands = SIZE_MAX,
	.own_help = true,
	.other_flag = script_param_flag,
	.claims_flag = script_has_param,
	.run = run,
};
