/* The bytes of a file or pipe, unpacked if they are gzip or zstd. */
#ifndef KT_INPUT_H
#define KT_INPUT_H

#include <sys/types.h>

#include "trace/open.h"

struct kt_input;

/* Takes over @fd, even on failure. @stop may be NULL. Waits for the first bytes. */
int kt_input_open(int fd, const char *name, const volatile sig_atomic_t *stop,
		  struct kt_input **input, struct kt_err *err);
/* These two suit a kt_text_input. */
ssize_t kt_input_read(void *input, void *to, size_t size, bool wait, struct kt_err *err);
void kt_input_close(void *input);
const char *kt_input_name(const struct kt_input *input);

/* Before the first read: 1 if the contents start with @magic, 0 if not, or -errno. */
int kt_input_starts_with(struct kt_input *input, const char *magic, size_t len, struct kt_err *err);
/*
 * Before the first read: a new descriptor that can seek in the contents, which begin at *@start.
 * If they had to be copied and that ended in an error, it is in @err and in *@damage.
 */
int kt_input_seekable(struct kt_input *input, u64 *start, int *damage, struct kt_err *err);

#endif
