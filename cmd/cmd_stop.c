#include "flight.h"

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct flight_args *args = data;
	struct kt_plan *plan = kt_plan_new();
	int rc;

	(void)cli;
	if (!plan)
		return kt_nomem(err);
	rc = kt_recorder_plan(plan, args->name, KT_PLAN_LEAVE, err);
	rc = rc ?: kt_recorder_switch(plan, false, err);
	kt_plan_free(plan);
	return rc;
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
