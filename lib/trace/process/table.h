/* The inside of the process table: procs.c keeps it, and feed.c updates it. */
#ifndef KT_PROCESS_TABLE_H
#define KT_PROCESS_TABLE_H

#include "symbols/roots.h"
#include "trace/process/procs.h"

#define KT_PROCS_CACHE 256
#define KT_PROCS_REMEMBERED 4096 /* exited tasks */
#define KT_UPDATE_FIELDS 12

struct kt_image {
	unsigned int refs;
	char *cmdline, *words; /* one allocation */
	char *next_words;
	u64 version;
	u64 version_at_rename;
	KT_VEC(struct kt_region {
		struct kt_mapping mapping;
		u64 version; /* of the image, when it was mapped */
	})
	regions; /* sorted, and without overlaps */
};

/* How the table learns from one event. */
struct kt_update {
	const struct kt_updater *updater;
	size_t nr_event_fields; /* when the fields were looked up */
	const struct kt_field *fields[KT_UPDATE_FIELDS];
};

struct kt_procs {
	struct kt_map tasks; /* by tid */
	struct kt_task *cache[KT_PROCS_CACHE];
	struct kt_map paths;
	struct kt_map cgroups; /* by path */
	struct kt_roots roots;
	u32 last_serial;
	u64 last_version;
	struct {
		int tid;
		u32 serial;
	} exited[KT_PROCS_REMEMBERED];
	size_t nr_exits;
	int *old_groups;		  /* by tid, of the tasks that are gone from the table */
	KT_VEC(struct kt_update) updates; /* by event serial */
	bool told; /* the trace has ktrace:task records, which outrank what events imply */
};

/* Makes @tid a new task that inherits from @parent_tid. NULL if memory runs out. */
struct kt_task *kt_procs_fork(struct kt_procs *procs, int parent_tid, int tid, bool thread);
/* Has @task share its thread group leader's image. */
int kt_procs_join_group(struct kt_procs *procs, struct kt_task *task);
void kt_procs_rename(struct kt_task *task, const char *comm);
int kt_procs_exec(struct kt_procs *procs, struct kt_task *task);
int kt_procs_set_cmdline(struct kt_procs *procs, struct kt_task *task, const char *cmdline);
void kt_procs_exit(struct kt_procs *procs, struct kt_task *task);

/* cgroups.c. An empty @path means that it is unknown. */
int kt_procs_set_cgroup(struct kt_procs *procs, struct kt_task *task, const char *path);
/* Has the other threads of a process follow @leader, into its cgroup and in or out of the target.
 */
void kt_procs_move_threads(struct kt_procs *procs, const struct kt_task *leader);

#endif
