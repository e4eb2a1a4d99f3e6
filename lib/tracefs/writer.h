/*
 * The only way to change tracefs. That gives one place to refuse a second command hidden in a
 * user's text, to fetch the kernel's reason for a refusal, to print instead of writing
 * (kt_dry_run), and to make a write fail so that tests can check the clean-up.
 *
 * $KTRACE_FAIL_WRITE counts the changes that are given an @err. Those of undoing are given none,
 * and may come from any thread.
 */
#ifndef KT_TRACEFS_WRITER_H
#define KT_TRACEFS_WRITER_H

#include "tracefs/fs.h"

/* Replaces a setting, or adds to a list. Only empty text clears a list. */
int kt_tracefs_write(struct kt_tracefs *fs, const char *dir, const char *file, const char *text,
		     struct kt_err *err);

/* -EEXIST if it is there already. */
int kt_instance_create(struct kt_tracefs *fs, const char *dir, struct kt_err *err);
int kt_instance_destroy(struct kt_tracefs *fs, const char *dir);

int kt_dynevent_create(struct kt_tracefs *fs, const struct kt_dynevent *event, struct kt_err *err);
int kt_dynevent_destroy(struct kt_tracefs *fs, const struct kt_dynevent *event);

#endif
