/* Turns a plan into writes to tracefs: for real in a capture, or as text for `explain`. */
#ifndef KT_SETUP_H
#define KT_SETUP_H

#include "capture/pidns.h"
#include "capture/setup/batch.h"
#include "capture/setup/budget.h"
#include "capture/undo/journal.h"
#include "plan/plan.h"
#include "trace/filter/filter.h"
#include "tracefs/writer.h"

#define KT_DIR_MAX 80
#define KT_OWN_THREADS 2

struct kt_setup {
	struct kt_plan *plan;
	struct kt_schema *schema; /* gets the formats of what is streamed; NULL when explaining */
	int nr_cpus;

	char main[KT_DIR_MAX];
	char anywhere[KT_DIR_MAX]; /* the same as @main unless the run needs a second instance */
	bool tracer_at_top;
	int lock, top_lock;

	/* The caller fills these between kt_setup_create() and kt_setup_configure(). */
	int own[KT_OWN_THREADS];
	int child;
	struct kt_pidns *ids; /* may be NULL */

	struct kt_budget budget;
	struct kt_journal journal;
	struct kt_batch batch;
	/* What the kernel cannot test, for events that keep a `condition`. */
	struct kt_filter *late;
};

/* Whether the plan changes tracefs at all. */
bool kt_plan_traces(const struct kt_plan *plan);

void kt_setup_init(struct kt_setup *setup, struct kt_plan *plan, struct kt_schema *schema);
/* Releases the locks, so it comes after kt_undo(). */
void kt_setup_fini(struct kt_setup *setup);

/* Fits the buffers to the memory that is left, and makes the instances. */
int kt_setup_create(struct kt_setup *setup, struct kt_err *err);
/* Does all the rest, and leaves tracing off. */
int kt_setup_configure(struct kt_setup *setup, struct kt_err *err);
/* Optional, before the next: starts just the events that ignore the target. */
int kt_setup_switch_on_second(struct kt_setup *setup, struct kt_err *err);
int kt_setup_switch_on(struct kt_setup *setup, struct kt_err *err);
/* For any thread. */
void kt_setup_switch_off(struct kt_setup *setup);

/* Instead of all that: finds a flight recorder's instance. */
int kt_setup_adopt(struct kt_setup *setup, struct kt_err *err);

/* The instance in which @event is streamed. */
const char *kt_setup_dir(const struct kt_setup *setup, const struct kt_plan_event *event);
const char *kt_setup_trigger_dir(const struct kt_setup *setup,
				 const struct kt_plan_trigger *trigger);
const char *kt_setup_tracer_dir(const struct kt_setup *setup);
/* Appends the id of one of ktrace's threads; a name for it, when explaining. */
void kt_setup_add_own(const struct kt_setup *setup, int thread, struct kt_buf *out);
/* Appends @filter, which may be NULL; on the whole machine, with what leaves out those threads. */
void kt_setup_add_filter(const struct kt_setup *setup, const struct kt_plan_event *on,
			 const char *filter, bool anywhere, struct kt_buf *out);

/* target.c */
/* Whether the kernel gets a list of the target's tasks. For most runs of a cgroup it does not. */
bool kt_setup_lists_tasks(const struct kt_setup *setup);
/* Has a pid list file, such as set_event_pid, name the target's threads. */
int kt_setup_write_target(struct kt_setup *setup, const char *dir, const char *file,
			  struct kt_err *err);
/* Brings those lists up to date with the target's cgroup, while tracing goes on. */
void kt_setup_add_joiners(struct kt_setup *setup);

/* probes.c */
int kt_setup_probes(struct kt_setup *setup, struct kt_err *err);
/* Adds an event to the capture's schema; a missing one is no error. */
int kt_setup_learn(struct kt_setup *setup, const char *system, const char *name,
		   struct kt_err *err);
/* Adds every event that the instance can produce, whoever enabled it. */
int kt_setup_learn_enabled(struct kt_setup *setup, struct kt_err *err);
/* Adds every event of the kernel's. */
int kt_setup_learn_all(struct kt_setup *setup, struct kt_err *err);
/* Fills the `hits` and `missed` of each probe of @kind. False if the kernel's lists kept changing.
 */
bool kt_setup_read_profile(const struct kt_setup *setup, enum kt_probe_kind kind, int attempts);

/* tracer.c */
int kt_setup_tracer(struct kt_setup *setup, struct kt_err *err);
int kt_setup_options(struct kt_setup *setup, struct kt_err *err);

#endif
