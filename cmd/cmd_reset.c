#include "flight.h"

static const struct flag flags[] = {
	{ 'B', "name", "NAME", "remove only this flight recorder", flag_string,
	  offsetof(struct flight_args, name) },
	{ 0 },
};

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct flight_args *args = data;
	struct kt_plan *plan = cli_session->plan;
	int rc;

	(void)cli;
	if (args->name || args->boot) {
		rc = flight_plan(args, KT_PLAN_LEAVE, err);
		rc = rc ?: kt_recorder_remove(plan, err);
		rc = rc ?: 1;
	} else {
		rc = kt_recorders_remove(plan, err);
	}
	if (rc > 0)
		cli_note("removed %d %s", rc,
			 rc == 1 ? "recorder or leftover" : "recorders and leftovers");
	else if (!rc)
		cli_note("nothing of ktrace's to remove");
	return kt_min(rc, 0);
}

const struct command cmd_reset = {
	.name = "reset",
	.summary = "remove flight recorders and what killed runs left, and nothing else",
	.usage = "[--name NAME | --boot]",
	.examples = "ktrace reset\n"
		    "ktrace reset --name web\n",
	.groups = { { flags, 0 }, { flight_boot_flags, 0 } },
	.args_size = sizeof(struct flight_args),
	.run = run,
};
