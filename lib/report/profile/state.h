/* What the files of this folder share. */
#ifndef KT_PROFILE_STATE_H
#define KT_PROFILE_STATE_H

#include "report/profile/profile.h"
#include "trace/decode/calls.h"
#include "trace/decode/states.h"

struct kt_profile_event {
	const struct kt_event *event;
	u64 count; /* of its records that were weighed as events */
};

struct kt_profile_call {
	u32 parent, path;
	const char *name; /* of a function, or of the task @tid; NULL if it never came */
	int tid;
	u64 self, count;
	bool is_user;
};

/* A function graph's calls, merged by their chains of callers. */
struct kt_profile_graph {
	struct kt_calls calls;
	KT_VEC(struct kt_profile_call) nodes;
	struct kt_map children;
	const struct kt_record *rec;
};

struct kt_profile {
	const struct kt_profile_options *options;
	struct kt_trace *trace;
	struct kt_profile_setup setup; /* of the recording */
	enum kt_profile_mode mode;     /* of the report */
	struct kt_calltree *tree;
	struct kt_calltree *events_tree;	/* what KT_PROFILE_AUTO falls back on */
	KT_VEC(struct kt_profile_event) events; /* by serial */
	struct kt_roles roles;
	struct kt_states states;
	struct kt_profile_graph graph;
	u64 last_ts;
	u64 nr_samples, nr_truncated;
	u64 first_ts;
	const struct kt_event *counter; /* the one that is weighed, in perf's text */
	u64 nr_other_samples;
	bool begun; /* the command has made its exec, or there is none */
};

static inline struct kt_call_time kt_profile_time_of(const struct kt_record *rec)
{
	return (struct kt_call_time){ rec->ts, 0, rec->tid, kt_record_comm(rec) };
}

/* Both start from the root: through the task's name, and then through the record's stack. */
int kt_profile_enter_task(const struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			  const char *comm, int tid);
int kt_profile_enter_record(struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			    const struct kt_record *rec);

/* NULL if memory runs out. */
struct kt_calltree *kt_profile_new_tree(const struct kt_profile *profile, const char *what,
					enum kt_weight unit);

int kt_profile_remark(struct kt_calltree *tree, const char *fmt, ...) KT_PRINTF(2, 3);
/* For the finished tree: remarks on what its stacks lack, and a doubt if that matters. */
int kt_profile_caveats(struct kt_profile *profile);

int kt_profile_perf_feed(struct kt_profile *profile, const struct kt_record *rec);

/* For off-CPU and wall time. */
void kt_profile_threads_init(struct kt_profile *profile);
int kt_profile_threads_feed(struct kt_profile *profile, const struct kt_record *rec,
			    const struct kt_cast *cast);
int kt_profile_threads_finish(struct kt_profile *profile);

/* For a function graph. The second weighs each function by its self time. */
int kt_profile_graph_feed(struct kt_profile *profile, const struct kt_record *rec);
int kt_profile_graph_finish(struct kt_profile *profile, struct kt_calltree *tree);
void kt_profile_graph_fini(struct kt_profile_graph *graph);

#endif
