/* Flight recorders: named instances that go on tracing after ktrace has exited. */
#ifndef KT_CAPTURE_RECORDER_H
#define KT_CAPTURE_RECORDER_H

#include "plan/plan.h"

/* Makes @plan about the recorder called @name; NULL is "default". Do this before adding probes. */
int kt_recorder_plan(struct kt_plan *plan, const char *name, enum kt_plan_mode mode,
		     struct kt_err *err);
/* The same, for the ring that survives a reboot. */
int kt_recorder_plan_boot(struct kt_plan *plan, enum kt_plan_mode mode, struct kt_err *err);
/* Pauses or resumes the recorder that @plan is about. */
int kt_recorder_switch(struct kt_plan *plan, bool on, struct kt_err *err);
int kt_recorder_remove(struct kt_plan *plan, struct kt_err *err);
/* Removes every recorder, and what dead runs left. Returns how many of both there were. */
int kt_recorders_remove(struct kt_plan *plan, struct kt_err *err);

#endif
