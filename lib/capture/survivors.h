/* What a target leaves running when it ends, as a daemon's first process does. */
#ifndef KT_CAPTURE_SURVIVORS_H
#define KT_CAPTURE_SURVIVORS_H

#include "capture/perf/follow.h"
#include "capture/setup/setup.h"

/* A zeroed one has none. */
struct kt_survivors {
	size_t count; /* of processes */
	struct kt_task first;
};

/* As soon as the target has ended, and @follow has stopped. @setup is NULL with no instance. */
void kt_survivors_find(struct kt_survivors *survivors, const struct kt_setup *setup,
		       const struct kt_follow *follow);
void kt_survivors_review(const struct kt_survivors *survivors, const struct kt_log *log);

#endif
