/* Printing records as they come, as text or in one of the export formats. */
#ifndef CMD_STREAM_H
#define CMD_STREAM_H

#include "cli.h"
#include "report/export/export.h"
#include "trace/print/print.h"

/* A zeroed one prints nothing. */
struct stream {
	struct kt_printer *printer;
	struct kt_export *export; /* instead, for the formats other than text */
	struct kt_buf text;
};

/* @format and @options may be NULL. */
int stream_init(struct stream *stream, const char *format, const struct kt_print_options *options,
		struct kt_err *err);
kt_consumer stream_add;
/* Writes what is left, unless the pipe is closed. @rc is how the run went; returns its first
 * failure. */
int stream_finish(struct stream *stream, int rc, struct kt_err *err);
void stream_fini(struct stream *stream);

#endif
