/* What the commands that trace have in common: target flags, and a capture's start and end. */
#ifndef CMD_LIVE_H
#define CMD_LIVE_H

#include "cli.h"
#include "kernel/capture.h"

struct target_args {
	const char *command; /* -c */
	kt_strings pids;     /* -x, -P */
	bool all;	     /* -a */
	u64 duration_ns;     /* -d */
	const char *user;    /* --user */
	u64 buffer_bytes;    /* -b */
	u64 maxactive;	     /* --maxactive */
	bool strict;	     /* --strict */
	bool unsafe;	     /* --unsafe */
};

extern const struct flag target_flags[];

/* A new plan with the target, the limits, the log and the stop flag set. */
int live_plan(const struct target_args *args, const struct cli *cli, struct kt_plan **plan,
	      struct kt_err *err);

/* Opens and starts a capture; on a terminal, says that tracing has begun. */
int live_start(struct kt_plan *plan, struct kt_capture **capture, struct kt_err *err);

/*
 * Finishes and frees @capture, which may be NULL, and warns of losses. @rc is how the run went so
 * far. Returns what a command should: @rc if it is an error, else the traced command's status.
 */
int live_finish(struct kt_capture *capture, int rc, struct kt_err *err);

#endif
