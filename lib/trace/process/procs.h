/* The process table: who each task is, as of the record that the source last gave. */
#ifndef KT_PROCESS_PROCS_H
#define KT_PROCESS_PROCS_H

#include "symbols/mapping.h"
#include "trace/record.h"

#define KT_COMM_MAX 32
#define KT_UNKNOWN (-1)

#define KT_CGROUP_UNKNOWN "unknown"

/* One for each path, for as long as the table lives: its address can serve as a key. */
struct kt_cgroup {
	const char *path;      /* see base/cgroup.h */
	const char *container; /* its id; "" outside any */
};

struct kt_task {
	int tid;
	int tgid, ppid, uid, gid; /* KT_UNKNOWN where the trace does not say; ppid is a tgid */
	int euid, egid;		  /* likewise */
	u32 serial;		  /* tells apart the tasks that had one tid */
	bool in_target;		  /* the run's target, or started by it */
	bool exited;		  /* kept a while longer, for the events of its last moments */
	char comm[KT_COMM_MAX];	  /* "" if unknown */
	struct kt_image *image;	  /* private: what the threads of one program share */
	/* NULL where the trace does not say. */
	const struct kt_cgroup *cgroup;
};

struct kt_procs *kt_procs_new(void);
void kt_procs_free(struct kt_procs *procs);

/* NULL if the trace has said nothing of @tid. Valid until the next record. */
const struct kt_task *kt_procs_find(struct kt_procs *procs, int tid);
/* Finds or adds, for a source that knows names or tgids by itself. NULL if memory runs out. */
struct kt_task *kt_procs_get(struct kt_procs *procs, int tid);
int kt_procs_map(struct kt_procs *procs, struct kt_task *task, const struct kt_mapping *mapping);
void kt_task_set_comm(struct kt_task *task, const char *comm, size_t len);
/* The thread group that @tid was last in, however long ago it exited; or KT_UNKNOWN. */
int kt_procs_tgid(struct kt_procs *procs, int tid);
/* The task after @task, the first for NULL, NULL at the end. */
const struct kt_task *kt_procs_next(const struct kt_procs *procs, const struct kt_task *task);

/* Never NULL: where the trace does not say, both names are KT_CGROUP_UNKNOWN. */
const struct kt_cgroup *kt_procs_cgroup(struct kt_procs *procs, int tid);

/* The arguments with spaces between them, or "" if they could not be read in time. */
const char *kt_task_cmdline(const struct kt_task *task);
/* The same, with KT_WORD_SPACE for each space that is inside an argument. */
#define KT_WORD_SPACE '\x1f'
const char *kt_task_words(const struct kt_task *task);
/* Turns @len bytes of words, with NULs between them, into that form. */
void kt_words_join(char *text, size_t len);
/* The words of the exec that @tid has begun, for when /proc is read too late. 0 or -ENOMEM. */
int kt_procs_expect_exec(struct kt_procs *procs, int tid, const char *words);
/* Whether it has mapped code from a file whose path matches @glob. */
bool kt_task_maps_file(const struct kt_task *task, const char *glob);
/* The executable mapping that holds @addr, or NULL. Its path lives as long as the table. */
const struct kt_mapping *kt_task_mapping(const struct kt_task *task, u64 addr);
/* What mappings lead to when their process has ended. Only a capture adds to them. */
struct kt_roots *kt_procs_roots(struct kt_procs *procs);
/* Changes whenever the task's mappings do, and is never reused: a key for address caches. */
u64 kt_task_mappings_version(const struct kt_task *task);

/* Whether kt_procs_feed() learns from such events: ktrace's own, forks, renames, switches. */
bool kt_procs_learns_from(const struct kt_event *event);
int kt_procs_feed(struct kt_procs *procs, const struct kt_record *rec);

/* The name of the record's task: "<idle>" for tid 0, "<...>" if unknown. Not escaped. */
const char *kt_record_comm(const struct kt_record *rec);
/* The record's thread group; its tid if unknown. */
int kt_record_tgid(const struct kt_record *rec);

#endif
