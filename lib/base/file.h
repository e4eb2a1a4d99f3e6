/* Reading whole files, and creating results the way root should. */
#ifndef KT_FILE_H
#define KT_FILE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

/* These return 0 or -errno. The readers append to @out, and give -EFBIG past @limit bytes. */
int kt_write_all(int fd, const void *data, size_t len);
int kt_read_fd(int fd, size_t limit, struct kt_buf *out);
int kt_read_at(int dirfd, const char *path, size_t limit, struct kt_buf *out);
int kt_read_file(const char *path, size_t limit, struct kt_buf *out, struct kt_err *err);

/* Appends the names in a folder, which are kept in @arena. Returns 0 or -errno. */
int kt_list_dir(int dirfd, const char *path, struct kt_arena *arena, kt_strings *names);

/* Closes every descriptor from @first on. Safe between fork and exec. */
void kt_close_from(int first);

/* Cuts the next line off the string at *@rest, in place; NULL when none is left. */
char *kt_next_line(char **rest);

/*
 * Creates @path with mode 0600 for the sudo caller, if any, and returns its descriptor or -errno.
 * An existing file is first renamed to PATH.old. A symbolic link is refused, but for /dev/stdout
 * and the like; those, devices and FIFOs are opened as they are.
 */
int kt_create_output(const char *path, struct kt_err *err);
/* Gives @path the bytes of @text, which it empties, in one step: no reader sees a part. */
int kt_replace_file(const char *path, struct kt_buf *text, unsigned int mode, struct kt_err *err);
/* Opens a folder for results, which is made likewise if need be. */
int kt_create_folder(const char *path, struct kt_err *err);
/* Fails as kt_create_output() would, but leaves everything as it is. */
int kt_check_output(const char *path, struct kt_err *err);
/* Whether there is a previous file that it would rename. */
bool kt_output_displaces(const char *path);
/* Takes a new file back. If it @displaced one, that gets its name again. */
void kt_withdraw_output(const char *path, bool displaced);
/* The descriptor that /dev/stdout, /dev/stderr or /dev/fd/N stands for; else -1. */
int kt_output_descriptor(const char *path);

#define KT_OLD_SUFFIX ".old"

/* A file without a name in $TMPDIR or /var/tmp. Returns its descriptor or -errno. */
int kt_create_temp(void);

/* The file that running @name would execute, by $PATH; NULL if none. Free it. */
char *kt_find_program(const char *name);

#endif
