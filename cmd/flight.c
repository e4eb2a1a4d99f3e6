#include "flight.h"

#include "base/units.h"
#include "live.h"

const struct flag flight_name_flags[] = {
	{ 'B', "name", "NAME", "which flight recorder; 'default' if not given", flag_string,
	  offsetof(struct flight_args, name) },
	{ 0 },
};

const struct flag flight_output_flags[] = {
	{ 'o', "output", "FILE", "where to save; trace.dat if not given", flag_string,
	  offsetof(struct flight_args, output) },
	{ 0 },
};

int flight_save(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err)
{
	struct kt_plan *plan = kt_plan_new();
	struct kt_capture *capture = NULL;
	u64 events = 0;
	int rc;

	if (!plan)
		return kt_nomem(err);
	plan->output = args->output ?: "trace.dat";
	plan->log = cli_log;
	plan->stop = cli_catch_signals(); /* reading empties the recorder, so see it through */
	rc = kt_recorder_plan(plan, args->name, mode, err);
	rc = rc ?: kt_capture_open(plan, &capture, err);
	rc = rc ?: kt_capture_start(capture, err);
	rc = rc ?: live_drain(capture, &events, err);
	rc = live_finish(capture, rc, err);
	if (!rc)
		cli_note("saved %s events in %s", kt_count_text(events).s, plan->output);
	kt_plan_free(plan);
	return rc;
}
