/*
 * Runs `ktrace --remote` on many hosts at once, through ssh. That command line is always the same,
 * so no shell sees the user's words. They go to its standard input, each ended by a NUL, once it
 * has printed the greeting; all that it prints after that is its result. The end of its input, or
 * a long silence there, ends its run as Ctrl-C would.
 */
#ifndef KT_FLEET_SSH_H
#define KT_FLEET_SSH_H

#include <signal.h>

#include "base/buf.h"
#include "base/vec.h"

#define KT_FLEET_FLAG "--remote"
#define KT_FLEET_GREETING "\nktrace is ready, in form 1\n"
#define KT_FLEET_COMMAND_FAILED 3 /* its exit status, if the result is whole */

/* The words of a request. The command's own follow. */
enum {
	KT_ASK_COUNT, /* of all words */
	KT_ASK_WALL,  /* the asker's clock, between the greeting and now */
	KT_ASK_PATIENCE,
	KT_ASK_HOST,
	KT_ASK_SCRIPT,
	KT_ASK_COMMAND,
};

struct kt_host {
	const char *name;
	struct kt_buf result; /* what has come, and has not been taken */
	bool ended;
	const char *failure; /* why its result is not whole, or NULL */
	int status;

	/* Private. */
	int pid, fds[3];
	bool greeted, stopped;
	u64 asked_at, heard_at, beat_at;
	struct kt_buf request, messages;
};

struct kt_fleet {
	KT_VEC(struct kt_host) hosts; /* zeroed but for their names */
	const char *const *words;     /* the command's name and arguments, up to a NULL */
	const char *script;	      /* the text of the one that they name, or NULL */
	bool here;		      /* this program stands in for each host, to read recordings */
	u64 timeout_ns;		      /* for a host to answer, when an answer is due */
	u64 duration_ns, interval_ns; /* which tell when that is; or 0 */
	const volatile sig_atomic_t *stop;

	/* Called when a host's result has grown, and when it has ended. Returns 0 or -errno. */
	int (*on_news)(void *ctx, struct kt_host *host, struct kt_err *err);
	/* For each line of a host's standard error. */
	void (*on_message)(void *ctx, const struct kt_host *host, const char *line, size_t len);
	void *ctx;
};

/* Returns when all hosts have ended. That some failed is no error. */
int kt_fleet_run(struct kt_fleet *fleet, struct kt_err *err);
/* Gives up on a host. @failure must outlive it. */
void kt_host_drop(struct kt_host *host, const char *failure);
void kt_fleet_fini(struct kt_fleet *fleet);

#endif
