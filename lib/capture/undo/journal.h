/*
 * A few settings exist only at the top level, where nothing marks them as ours. A run that changes
 * them keeps a journal: what each was, and what the run made of it. The journal is the buffer of an
 * instance of its own, so whoever can see the settings can see it, in any mount namespace.
 */
#ifndef KT_UNDO_JOURNAL_H
#define KT_UNDO_JOURNAL_H

#include "plan/plan.h"

#define KT_JOURNAL_SUFFIX "_undo"
/* Version 0.1.0 kept it in a file here, and its recorders may still be running. */
#define KT_OLD_JOURNAL_DIR "/run"

struct kt_journal {
	struct kt_plan *plan;
	struct kt_map saved; /* a set of files */
};

/* Comes before each change to a top-level @file. */
int kt_journal_save(struct kt_journal *journal, const char *file, struct kt_err *err);
/* Comes after the last. From then on, any other value is somebody else's, and will be left. */
int kt_journal_seal(struct kt_journal *journal, struct kt_err *err);
/* Comes after tracing_on is set, and before it is cleared. For any thread, with a NULL @err. */
int kt_journal_note_switch(const struct kt_journal *journal, bool on, struct kt_err *err);
void kt_journal_fini(struct kt_journal *journal);

/* Whether the run called @name has saved @file; any file, for NULL. */
bool kt_journal_has(struct kt_tracefs *fs, const char *name, const char *file);
/* Puts back what is still as that run left it, and tells @log of the rest. */
int kt_journal_restore(struct kt_tracefs *fs, const char *name, bool by_owner,
		       const struct kt_log *log);

/* A top-level file's value, in the form in which it would be written. */
int kt_setting_read(struct kt_tracefs *fs, const char *file, struct kt_buf *value);

#endif
