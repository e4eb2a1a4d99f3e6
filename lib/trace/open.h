/* Opens recordings by their content: trace.dat or text, plain or inside gzip or zstd. */
#ifndef KT_OPEN_H
#define KT_OPEN_H

#include <signal.h>

#include "trace/source.h"

struct kt_open_options {
	/* Optional: once it is set, a pipe is taken to have ended. */
	const volatile sig_atomic_t *stop;
	struct kt_log log;
	struct kt_period *period;	  /* optional: which files of a history are needed */
	const kt_strings *symbol_folders; /* optional; it must outlive the source */
};

/* @options may be NULL, and are copied. The path "-" is standard input; a folder, a history. */
int kt_source_open(const char *path, const struct kt_open_options *options,
		   struct kt_source **source, struct kt_err *err);
/* @fd stays the caller's, who may close it at once. @name is for messages. */
int kt_source_open_fd(int fd, const char *name, const struct kt_open_options *options,
		      struct kt_source **source, struct kt_err *err);
/*
 * Merges the inputs by time: by the wall clock, if they are of several hosts. Each record points to
 * the trace of its own input.
 */
int kt_source_open_all(const char *const *paths, size_t count,
		       const struct kt_open_options *options, struct kt_source **source,
		       struct kt_err *err);

/* The traces behind a source that one of the above gave, in the order of their inputs. */
struct kt_trace *const *kt_source_traces(struct kt_source *source, size_t *count);

/* Whether it merges the recordings of several hosts. */
bool kt_source_spans_hosts(const struct kt_source *source);
/*
 * Lends the records of such a source's host number @index alone, until the next call, and returns
 * the host's name; NULL past the last.
 */
const char *kt_source_lend_host(struct kt_source *source, size_t index, struct kt_loan *loan);

/* Whether the source is one trace.dat, or several. */
bool kt_source_can_seek(const struct kt_source *source);
/*
 * Has the source go on from its first record at or after @ts, in logarithmic time. The order of
 * records never varies, so a time and the number of records before at that time mark a position.
 * The process table is not rewound. Fails with -ESPIPE on text.
 */
int kt_source_seek(struct kt_source *source, u64 ts, struct kt_err *err);

#endif
