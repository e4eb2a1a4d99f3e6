/* Other places than a stream for what a script reports. */
#ifndef CMD_RUN_OUTPUT_H
#define CMD_RUN_OUTPUT_H

#include "cli.h"

/* These take over the output of @io, and run the session's script. */
/* Keeps @path for node_exporter's textfile collector. */
int run_into_metrics(struct kt_script_io io, const char *path, u64 interval_ns);
/* For --host: the final report goes back as a document. */
int run_for_asker(struct kt_script_io io, struct kt_err *err);

#endif
