#include "flight.h"

#include "base/units.h"

const struct flag flight_name_flags[] = {
	{ 'B', "name", "NAME", "which flight recorder; 'default' if not given", flag_string,
	  offsetof(struct flight_args, name) },
	{ 0 },
};

const struct flag flight_boot_flags[] = {
	{ 0, "boot", NULL, "the recorder whose ring survives a crash and a reboot", flag_bool,
	  offsetof(struct flight_args, boot) },
	{ 0 },
};

const struct flag flight_output_flags[] = {
	{ 'o', "output", "FILE", "where to save; trace.dat if not given", flag_string,
	  offsetof(struct flight_args, output) },
	{ 0 },
};

int flight_plan(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err)
{
	if (args->boot && args->name)
		return kt_mistake(err, "give --name or --boot, not both");
	return args->boot ? kt_recorder_plan_boot(cli_session->plan, mode, err) :
			    kt_recorder_plan(cli_session->plan, args->name, mode, err);
}

int flight_save(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err)
{
	struct kt_plan *plan = cli_session->plan;
	int rc = flight_plan(args, mode, err);
	u64 events = 0;

	plan->output = args->output ?: "trace.dat";
	rc = kt_session_end(cli_session, rc ?: kt_session_drain(cli_session, &events));
	if (!rc)
		cli_note("saved %s events in %s", kt_count_text(events).s, plan->output);
	return rc;
}
