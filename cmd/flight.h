/* What the flight recorder's commands share. */
#ifndef CMD_FLIGHT_H
#define CMD_FLIGHT_H

#include "capture/recorder.h"
#include "cli.h"

struct flight_args {
	const char *name, *output;
};

extern const struct flag flight_name_flags[], flight_output_flags[];

/* For KT_PLAN_EXTRACT and KT_PLAN_SNAPSHOT. */
int flight_save(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err);

#endif
