/* Taking back what a run did to tracefs, whether it is ending or has died. */
#ifndef KT_UNDO_H
#define KT_UNDO_H

#include "capture/undo/journal.h"

/* A run is alive while it holds a lock on its instance's folder. */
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

/*
 * Removes all that the run called @name made, found by looking at tracefs. Its @plan, if known,
 * saves searching every event for triggers. @log is told of settings that are no longer the run's.
 */
int kt_undo(struct kt_tracefs *fs, const char *name, const struct kt_plan *plan,
	    const struct kt_log *log, struct kt_err *err);
/* Undoes every dead run, and returns how many there were. */
int kt_sweep(struct kt_tracefs *fs, const struct kt_log *log);

/* A process that undoes the run if its owner dies. */
struct kt_guardian {
	int pid, fd;
};

int kt_guardian_start(struct kt_guardian *guardian, const struct kt_plan *plan, struct kt_err *err);
/* Ends it without its undoing anything. Takes a zeroed guardian too. */
void kt_guardian_dismiss(struct kt_guardian *guardian);

#endif
