#include "flight.h"

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct flight_args *args = data;

	(void)cli;
	return kt_recorder_plan(cli_session->plan, args->name, KT_PLAN_LEAVE, err) ?:
		       kt_recorder_switch(cli_session->plan, false, err);
}

const struct command cmd_stop = {
	.name = "stop",
	.summary = "pause a flight recorder, keeping what it holds",
	.usage = "[--name NAME]",
	.examples = "ktrace stop && ktrace extract\n",
	.groups = { { flight_name_flags, 0 } },
	.args_size = sizeof(struct flight_args),
	.run = run,
};
