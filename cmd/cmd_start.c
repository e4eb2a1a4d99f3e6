#include "flight.h"
#include "options.h"

struct args {
	bool only_command;
	struct flight_args flight;
};

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = data;
	struct kt_plan *plan = cli_session->plan;
	int rc = flight_plan(&args->flight, KT_PLAN_LEAVE, err);
	u64 events;

	(void)cli;
	if (!rc && args->flight.boot && !kt_session_has_choices(cli_session))
		return kt_mistake(err, "--boot needs the events to record; name them with -e");
	if (rc || !kt_session_has_choices(cli_session))
		return rc ?: kt_recorder_switch(plan, true, err);
	if (plan->duration_ns)
		return kt_mistake(
			err,
			"a flight recorder runs until 'ktrace stop'; for a set time, use 'ktrace record -d'");
	rc = kt_session_choose(cli_session) ?: kt_session_drain(cli_session, &events);
	rc = kt_session_end(cli_session, rc);
	if (!rc && args->flight.boot)
		cli_note("recording; after a crash, 'ktrace extract --boot' saves the last events");
	else if (!rc)
		cli_note(
			"recording; 'ktrace snapshot' saves the latest events, and 'ktrace reset' ends it");
	return rc;
}

const struct command cmd_start = {
	.name = "start",
	.summary = "leave a flight recorder running; with no events, resume one",
	.usage = "[--name NAME] [-e EVENT [-f FILTER]]... [FLAG...]",
	.examples = "ktrace start -e sched -e block -b 16M\n"
		    "ktrace start --name web -e syscalls -x 188\n",
	.groups = { { flight_name_flags, offsetof(struct args, flight) },
		    { flight_boot_flags, offsetof(struct args, flight) },
		    TRACING_FLAG_GROUPS },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.bare_letter = tracing_bare_letter,
	.run = run,
};
