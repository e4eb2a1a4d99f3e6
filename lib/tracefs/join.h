/* A query that joins two events, made into a synthetic event and two triggers by libtracefs. */
#ifndef KT_TRACEFS_JOIN_H
#define KT_TRACEFS_JOIN_H

#include "tracefs/fs.h"

struct kt_join {
	const char *fields; /* of the synthetic event: "pid_t pid; u64 delta" */
	/* The begin, whose values wait in a table, and then the end. */
	struct kt_join_side {
		const char *system, *event;
		const char *keys,
			*variables; /* as a hist trigger lists them; the second may be "" */
		const char *filter; /* or NULL */
	} sides[2];
	const char *arguments; /* of the synthetic event, in terms of the end's variables */
};

/* Changes nothing. The strings are in @arena. A bad query is a kt_mistake(). */
int kt_tracefs_join(struct kt_tracefs *fs, const char *query, struct kt_arena *arena,
		    struct kt_join *join, struct kt_err *err);

#endif
