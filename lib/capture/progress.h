/*
 * The kernel takes its time over each probe, so thousands can take minutes to attach or remove.
 * Such a stage says how far it is, and can be given up.
 */
#ifndef KT_CAPTURE_PROGRESS_H
#define KT_CAPTURE_PROGRESS_H

#include "plan/plan.h"

struct kt_progress {
	const struct kt_log *log;	   /* may be NULL */
	const volatile sig_atomic_t *stop; /* NULL for a stage that has to finish */
	const char *what;		   /* "attaching probes" */
	size_t total;

	size_t done;
	u64 due;
};

/* A stage of @plan's set-up. With only a few @events it is silent, and goes on to its end. */
struct kt_progress kt_progress_of(const struct kt_plan *plan, const char *what, size_t events);
/* Comes before each step. -EINTR if the run was told to end. */
int kt_progress_step(struct kt_progress *progress, struct kt_err *err);

#endif
