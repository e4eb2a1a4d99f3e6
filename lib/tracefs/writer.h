/*
 * The one way to write to tracefs. That gives one place to refuse a second command hidden in a
 * user's text, to fetch the kernel's reason for a refusal, to print instead of writing, and to
 * make the Nth write fail ($KTRACE_FAIL_WRITE) so that tests can check the clean-up.
 */
#ifndef KT_TRACEFS_WRITER_H
#define KT_TRACEFS_WRITER_H

#include "tracefs/fs.h"

struct kt_writer {
	struct kt_tracefs *fs;
	struct kt_buf *explain; /* if set, nothing is written: the shell commands go here */
	unsigned int writes, fail_at;
};

enum kt_write_mode {
	KT_REPLACE,
	KT_APPEND, /* truncating a list would delete other people's entries */
};

/* A writer for setting up, which obeys $KTRACE_FAIL_WRITE. */
struct kt_writer kt_setup_writer(struct kt_tracefs *fs);

/* @dir is "." or "instances/NAME". Empty text clears a list. */
int kt_writer_write(struct kt_writer *writer, const char *dir, const char *file,
		    enum kt_write_mode mode, const char *text, struct kt_err *err);
int kt_writer_mkdir(struct kt_writer *writer, const char *dir, struct kt_err *err);

/* For undoing, where there is nothing to explain. Returns 0 or -errno. */
int kt_writer_put(struct kt_tracefs *fs, const char *dir, const char *file, enum kt_write_mode mode,
		  const char *text);
/* Appends DIR/FILE to @out. */
int kt_writer_read(struct kt_tracefs *fs, const char *dir, const char *file, struct kt_buf *out);

#endif
