/* Reads trace.dat, versions 6 and 7. open.h is the usual way in. */
#ifndef KT_DAT_READ_H
#define KT_DAT_READ_H

#include "trace/source.h"

/*
 * Takes over @fd, which must be seekable, even on failure. The trace starts at its offset @start.
 * A file that holds a latency tracer's text gives a text source.
 */
int kt_dat_open(int fd, u64 start, const char *name, const struct kt_log *log,
		struct kt_source **source, struct kt_err *err);

bool kt_source_is_dat(const struct kt_source *source);
void kt_dat_seek(struct kt_source *source, u64 ts);
/* Has the source end in an error even if it finds no damage itself. */
void kt_dat_distrust(struct kt_source *source);

/* The length of the longest instance name in a trace from a trace.dat; else 0. */
size_t kt_dat_instance_width(const struct kt_trace *trace);
/* Appends the CPU count, buffer statistics and layout; false if @trace is not from a trace.dat. */
bool kt_dat_describe(struct kt_trace *trace, struct kt_buf *out);

#endif
