/* Why a system call failed: the kernel function in which its error began. */
#ifndef KT_WHY_FAILED_H
#define KT_WHY_FAILED_H

#include "base/map.h"
#include "report/doc/table.h"
#include "report/why/failed/origin.h"
#include "session/session.h"
#include "trace/decode/syscall/stream.h"

#define KT_RESULT_EVENT "failed_result" /* the return probes' names start with this */
#define KT_MAX_ASIDE 16

/* An error that began somewhere during a system call. */
struct kt_inner_error {
	const struct kt_kfunc *function;
	int error;
	u32 count;
};

struct kt_inner_errors {
	struct kt_inner_error items[KT_MAX_ASIDE]; /* the latest different ones */
	size_t len;
};

struct kt_failure {
	char name[32], text[512]; /* "mount", and the same with its arguments */
	char comm[KT_COMM_MAX];
	int tid, error;
	u64 ts;
	bool in_reply; /* the call succeeded, and netlink's answer to it holds the error */
	int weight;    /* see kt_failure_weight() */
	bool fatal;    /* its process did not exit with 0 */
	struct kt_origin origin;
	const char *no_origin; /* why, if the chain is empty */
	struct kt_inner_errors inner;
};

/* Failures of one call, with one error, origin and weight. */
struct kt_failure_group {
	struct kt_failure likeliest;
	u64 count;
};

/* Zero it, and set @calls. */
struct kt_failed {
	struct kt_syscall_set calls;
	enum kt_value_source {
		KT_VALUES_NONE,
		KT_VALUES_GRAPH,
		KT_VALUES_BREAKPOINT,
		KT_VALUES_PROBES,
	} values;
	struct kt_btf *btf; /* NULL if the kernel has none */

	struct kt_map functions; /* struct kt_kfunc, by address */
	struct kt_map groups;
	struct kt_map suspects; /* of each living process, its likeliest failure */
	struct kt_failure lead; /* the likeliest of all, if there are any */
	u64 nr_failures;
	bool succeeded; /* the target exited with 0 */
	struct kt_arena arena;
};

void kt_failed_fini(struct kt_failed *failed);

/* plan.c */
int kt_failed_plan(struct kt_failed *failed, struct kt_plan *plan, struct kt_err *err);
/* The function called @name, of @module or NULL, with its type if BTF has that. */
struct kt_kfunc kt_failed_describe(struct kt_btf *btf, const char *module, const char *name);

/* reach.c. Adds return probes on the nearest functions that @roots call directly, and counts them.
 */
int kt_failed_plan_probes(struct kt_plan *plan, struct kt_btf *btf, const kt_strings *roots,
			  size_t *count, struct kt_err *err);

/* observe.c. Begins the session, and reads it to its end. */
int kt_failed_observe(struct kt_failed *failed, struct kt_session *session);

/* rank.c */
/* From 0, for what most programs meet and ignore, to 4. @command is the process's, or "". */
int kt_failure_weight(const struct kt_syscall_step *step, int error, const char *command);
/* Returns 0 or -ENOMEM. */
int kt_failed_add(struct kt_failed *failed, int pid, const struct kt_failure *failure);
void kt_failed_note_exit(struct kt_failed *failed, int pid, bool fatal);
/* At the end, for the processes whose exits were not seen. */
void kt_failed_settle(struct kt_failed *failed);
/* The group that @failure was counted in. */
struct kt_failure_group *kt_failed_group(const struct kt_failed *failed,
					 const struct kt_failure *failure);

/* document.c. Lists @rows other failures, or all for 0. */
void kt_failed_document(const struct kt_failed *failed, size_t rows, struct kt_doc *doc);

#endif
