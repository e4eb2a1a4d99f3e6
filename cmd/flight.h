/* What the flight recorder's commands share. */
#ifndef CMD_FLIGHT_H
#define CMD_FLIGHT_H

#include "capture/recorder.h"
#include "cli.h"

struct flight_args {
	const char *name, *output;
	bool boot;
};

extern const struct flag flight_name_flags[], flight_boot_flags[], flight_output_flags[];

/* Makes the session's plan about the recorder that @args name. */
int flight_plan(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err);
/* For KT_PLAN_EXTRACT and KT_PLAN_SNAPSHOT. */
int flight_save(const struct flight_args *args, enum kt_plan_mode mode, struct kt_err *err);

#endif
