/* Taking back what a run did to tracefs, whether it is ending or has died. */
#ifndef KT_UNDO_H
#define KT_UNDO_H

#include "kernel/tracefs.h"

/* Instances, probe groups and synthetic events of ktrace's all start with this. */
#define KT_NAME_PREFIX "ktrace_"
/* And those of a flight recorder, which has no process to own it, with this. */
#define KT_RECORDER_PREFIX "ktrace_rec_"

enum kt_run_state {
	KT_RUN_LIVE,
	KT_RUN_DEAD, /* a leftover, which the next capture or `ktrace reset` removes */
	KT_RUN_RECORDER,
};

struct kt_run {
	char name[64];
	enum kt_run_state state;
};

typedef KT_VEC(struct kt_run) kt_runs;

/* Appends every run that has something in tracefs. Changes nothing. */
int kt_runs_list(struct kt_tracefs *fs, kt_runs *runs, struct kt_err *err);

/* Removes all that the run called @name made, found by looking at tracefs. */
int kt_undo(struct kt_tracefs *fs, const char *name, struct kt_err *err);
/* Undoes every dead run, and returns how many there were. */
int kt_sweep(struct kt_tracefs *fs, const struct kt_log *log);

#endif
