/* What the commands that trace have in common: target flags, and a capture's start and end. */
#ifndef CMD_LIVE_H
#define CMD_LIVE_H

#include "capture/capture.h"
#include "cli.h"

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

/* On a terminal, says that tracing has begun and how to end it. */
void live_announce(const struct kt_plan *plan);
/* Opens and starts a capture, and announces it. */
int live_start(struct kt_plan *plan, struct kt_capture **capture, struct kt_err *err);

/* Reads the stream to its end, for a plan whose output file is all that is wanted. */
int live_drain(struct kt_capture *capture, u64 *events, struct kt_err *err);

/*
 * Finishes and frees @capture, which may be NULL, and warns of losses. @rc is how the run went so
 * far. Returns what a command should: @rc if it is an error, else the traced command's status.
 */
int live_finish(struct kt_capture *capture, int rc, struct kt_err *err);

#endif
