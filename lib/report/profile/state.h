/* What profile.c and threads.c share. */
#ifndef KT_PROFILE_STATE_H
#define KT_PROFILE_STATE_H

#include "report/profile/profile.h"

#define KT_PROFILE_FIELDS 3

enum kt_profile_role {
	KT_ROLE_UNSEEN,
	KT_ROLE_OTHER,
	KT_ROLE_SAMPLE, /* sampler, period, ip */
	KT_ROLE_TASK,	/* what, pid */
	KT_ROLE_SWITCH, /* prev_pid, prev_state, next_pid */
	KT_ROLE_WAKING, /* pid */
};

struct kt_profile_event {
	enum kt_profile_role role;
	const struct kt_event *event;
	const struct kt_field *fields[KT_PROFILE_FIELDS];
	u64 count; /* of its records that were weighed as events */
};

struct kt_profile {
	const struct kt_profile_options *options;
	struct kt_trace *trace;
	struct kt_profile_setup setup; /* of the recording */
	enum kt_profile_mode mode;     /* of the report */
	struct kt_calltree *tree;
	struct kt_calltree *events_tree;	/* what KT_PROFILE_AUTO falls back on */
	KT_VEC(struct kt_profile_event) events; /* by serial */
	struct kt_map threads;
	u64 last_ts;
	u64 nr_samples, nr_truncated;
	bool begun; /* the command has made its exec, or there is none */
};

/* Both start from the root: through the task's name, and then through the record's stack. */
int kt_profile_enter_task(const struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			  const char *comm, int tid);
int kt_profile_enter_record(struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			    const struct kt_record *rec);

/* For off-CPU and wall time. @values are those of the role's fields. */
void kt_profile_threads_init(struct kt_profile *profile);
int kt_profile_threads_feed(struct kt_profile *profile, const struct kt_record *rec,
			    enum kt_profile_role role, const u64 *values);
int kt_profile_threads_finish(struct kt_profile *profile);

#endif
