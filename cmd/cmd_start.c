#include "flight.h"
#include "tracing.h"

struct args {
	struct tracing_args tracing;
	struct flight_args flight;
};

static int start(const struct args *args, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_capture *capture = NULL;
	u64 events;
	int rc;

	if (plan->duration_ns)
		return kt_mistake(
			err,
			"a flight recorder runs until 'ktrace stop'; for a set time, use 'ktrace record -d'");
	rc = tracing_apply(&args->tracing, plan, err);
	rc = rc ?: live_start(plan, &capture, err);
	rc = rc ?: live_drain(capture, &events, err);
	rc = live_finish(capture, rc, err);
	if (rc >= 0)
		cli_note(
			"recording; 'ktrace snapshot' saves the latest events, and 'ktrace reset' ends it");
	return rc;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = data;
	struct kt_plan *plan;
	int rc = live_plan(&args->tracing.target, cli, &plan, err);

	rc = rc ?: kt_recorder_plan(plan, args->flight.name, KT_PLAN_LEAVE, err);
	if (!rc)
		rc = tracing_is_empty(&args->tracing) ? kt_recorder_switch(plan, true, err) :
							start(args, plan, err);
	kt_plan_free(plan);
	return rc;
}

const struct command cmd_start = {
	.name = "start",
	.summary = "leave a flight recorder running; with no events, resume one",
	.usage = "[--name NAME] [-e EVENT [-f FILTER]]... [FLAG...]",
	.examples = "ktrace start -e sched -e block -b 16M\n"
		    "ktrace start --name web -e syscalls -x 188\n",
	.groups = { { flight_name_flags, offsetof(struct args, flight) }, TRACING_FLAG_GROUPS },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.bare_letter = tracing_bare_letter,
	.run = run,
};
