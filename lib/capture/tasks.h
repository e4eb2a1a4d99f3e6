/* Follows tasks for the process table: tracepoints and /proc become ktrace:task records. */
#ifndef KT_CAPTURE_TASKS_H
#define KT_CAPTURE_TASKS_H

#include "capture/moves.h"
#include "capture/pidns.h"
#include "capture/read/pending.h"
#include "plan/plan.h"

/* Appends the threads of a process. Returns 0 or -errno. */
int kt_list_threads(int pid, kt_tids *tids);
/* The same for the children of all its threads, which needs CONFIG_PROC_CHILDREN. */
int kt_list_children(int pid, kt_tids *pids);
/* And for the target's threads. @child is the command's local pid, or 0. */
int kt_list_target(const struct kt_plan *plan, int child, kt_tids *tids);
/* And for the numbers in @text. */
int kt_parse_tids(const char *text, kt_tids *tids);

/* Fills @task from /proc, and returns whether it is a user task that has not begun to exit. */
bool kt_task_read(int tid, struct kt_task *task);
/* Fills in all but the pid from a line of /proc/PID/maps, if it is of code. */
bool kt_parse_mapping(const char *line, struct kt_mapping *mapping);
/* Calls @take with each executable mapping that /proc shows for a process. */
void kt_list_mappings(int pid, void (*take)(void *ctx, const struct kt_mapping *mapping),
		      void *ctx);

/* A zombie counts as ended. For any thread. */
bool kt_process_has_ended(int pid);

/* Whose event it is, when deciding whether it is ktrace's own. */
enum kt_parties {
	KT_PARTY_CURRENT, /* the running task's, unless it comes from an interrupt */
	KT_PARTY_SWITCH,  /* both tasks' */
	KT_PARTY_WOKEN,
};

enum kt_parties kt_event_parties(const struct kt_event *event);

/* The "system/name" of each event that is needed for this; NULL past the last. */
const char *kt_tasks_event(const struct kt_plan *plan, size_t index);
bool kt_tasks_needs(const struct kt_plan *plan, const struct kt_event *event);

struct kt_tasks {
	const struct kt_plan *plan;
	struct kt_procs *procs;
	struct kt_pending *pending;
	bool use_proc;	      /* /proc has the pids that the kernel traces by */
	struct kt_pidns *ids; /* or else these lead from its pids to those; may be NULL */
	bool mappings;	      /* are wanted */
	int child;
	bool child_has_exec;
	struct kt_map looked_up;  /* a set of tids */
	struct kt_map parents;	  /* the processes that may have children */
	struct kt_map adopters;	  /* the processes that have taken in orphans */
	struct kt_map wanted_ids; /* by tid: the argument of a setuid call that has not returned */
	struct kt_moves moves;
	struct kt_buf saved_names, text, cgroup_text;
	u64 saved_names_at;
};

void kt_tasks_init(struct kt_tasks *tasks, const struct kt_plan *plan, struct kt_procs *procs,
		   struct kt_pending *pending, int child);
void kt_tasks_fini(struct kt_tasks *tasks);

/* Each of these posts what it finds. @local_child is the command's pid in this namespace. */
void kt_tasks_census(struct kt_tasks *tasks, int local_child, bool mappings, u64 ts);
/* For a task that the table does not know; only the first call for it does anything. */
void kt_tasks_look_up(struct kt_tasks *tasks, int tid, u64 ts, int cpu);
/* For an event that kt_tasks_needs(). */
void kt_tasks_note(struct kt_tasks *tasks, const struct kt_record *rec);

#endif
