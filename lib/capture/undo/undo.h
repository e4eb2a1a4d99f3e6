/* Taking back what a run did to tracefs, whether it is ending or has died. */
#ifndef KT_UNDO_H
#define KT_UNDO_H

#include "plan/plan.h"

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
 * saves searching every event for triggers.
 */
int kt_undo(struct kt_tracefs *fs, const char *name, const struct kt_plan *plan,
	    struct kt_err *err);
/* Undoes every dead run, and returns how many there were. */
int kt_sweep(struct kt_tracefs *fs, const struct kt_log *log);

/* A process that undoes the run if its owner dies. */
struct kt_guardian {
	int pid, fd;
};

int kt_guardian_start(struct kt_guardian *guardian, const struct kt_plan *plan, struct kt_err *err);
/* Ends it without its undoing anything. Takes a zeroed guardian too. */
void kt_guardian_dismiss(struct kt_guardian *guardian);

/*
 * A few settings exist only at the top level, where nothing marks them as ours. Their old values
 * go into a file under /run before they are changed, and kt_undo() puts them back.
 */
int kt_journal_save(struct kt_tracefs *fs, const char *name, const char *file, struct kt_err *err);
/* Whether the run has saved @file; any file, for NULL. */
bool kt_journal_has(struct kt_tracefs *fs, const char *name, const char *file);
int kt_journal_restore(struct kt_tracefs *fs, const char *name);
/* A top-level file's value, in the form in which it would be written. */
int kt_setting_read(struct kt_tracefs *fs, const char *file, struct kt_buf *value);

#define KT_JOURNAL_DIR "/run"

#endif
