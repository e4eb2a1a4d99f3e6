#include "flight.h"

static int run(void *args, const struct cli *cli, struct kt_err *err)
{
	(void)cli;
	return flight_save(args, KT_PLAN_SNAPSHOT, err);
}

const struct command cmd_snapshot = {
	.name = "snapshot",
	.summary = "save what a flight recorder holds at this instant",
	.usage = "[--name NAME] [-o FILE]",
	.examples = "ktrace snapshot -o slow-moment.dat\n",
	.groups = { { flight_name_flags, 0 }, { flight_output_flags, 0 } },
	.args_size = sizeof(struct flight_args),
	.run = run,
};
