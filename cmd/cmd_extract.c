#include "flight.h"

static int run(void *args, const struct cli *cli, struct kt_err *err)
{
	(void)cli;
	return flight_save(args, KT_PLAN_EXTRACT, err);
}

const struct command cmd_extract = {
	.name = "extract",
	.summary = "move a flight recorder's events into a trace.dat",
	.usage = "[--name NAME | --boot] [-o FILE]",
	.examples = "ktrace stop && ktrace extract && ktrace report\n",
	.groups = { { flight_name_flags, 0 },
		    { flight_boot_flags, 0 },
		    { flight_output_flags, 0 } },
	.args_size = sizeof(struct flight_args),
	.run = run,
};
