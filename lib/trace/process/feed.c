/* What each kind of event tells the process table. */
#include <limits.h>
#include <sched.h>

#include "trace/own.h"
#include "trace/process/table.h"

typedef const struct kt_field *const *fields_t;

struct kt_updater {
	const char *system, *name;
	int (*learn)(struct kt_procs *procs, const struct kt_record *rec, fields_t fields);
	const char *fields[KT_UPDATE_FIELDS]; /* any of them may be missing */
};

static u64 number(const struct kt_field *field, const struct kt_record *rec)
{
	return field ? kt_field_int(field, rec) : 0;
}

static int learn_name(struct kt_procs *procs, const struct kt_record *rec,
		      const struct kt_field *pid, const struct kt_field *comm)
{
	int tid = (int)number(pid, rec);
	struct kt_value name;
	struct kt_task *task;

	if (tid <= 0 || !comm || !kt_field_value(comm, rec, &name) || !name.bytes)
		return 0;
	task = kt_procs_get(procs, tid);
	if (!task)
		return -ENOMEM;
	kt_task_set_comm(task, name.bytes, name.len);
	return 0;
}

static int learn_switch(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	return learn_name(procs, rec, f[0], f[1]) ?: learn_name(procs, rec, f[2], f[3]);
}

static int learn_wakeup(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	return learn_name(procs, rec, f[0], f[1]);
}

static int learn_rename(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	struct kt_task *task = kt_procs_get(procs, f[0] ? (int)number(f[0], rec) : rec->tid);
	char comm[KT_COMM_MAX];

	if (!task)
		return -ENOMEM;
	if (!procs->told)
		kt_procs_rename(task, kt_field_copy(f[1], rec, comm, sizeof(comm)));
	return 0;
}

static int learn_newtask(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	int tid = (int)number(f[0], rec);

	if (procs->told || tid <= 0)
		return 0;
	if (!kt_procs_fork(procs, rec->tid, tid, number(f[2], rec) & CLONE_THREAD))
		return -ENOMEM;
	return learn_name(procs, rec, f[0], f[1]);
}

/* This event does not say whether the child is a thread. */
static int learn_fork(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	int tid = (int)number(f[0], rec);
	struct kt_task *task;

	if (procs->told || tid <= 0)
		return 0;
	task = kt_procs_get(procs, tid);
	if (task && task->ppid == KT_UNKNOWN && (task->tgid == KT_UNKNOWN || task->tgid == tid))
		task->ppid = kt_record_tgid(rec);
	return learn_name(procs, rec, f[0], f[1]);
}

static int learn_exec(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	struct kt_task *task = kt_procs_get(procs, rec->tid);
	char path[PATH_MAX];
	const char *name;

	if (!task)
		return -ENOMEM;
	if (procs->told || !*kt_field_copy(f[0], rec, path, sizeof(path)))
		return 0;
	name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	kt_task_set_comm(task, name, strnlen(name, 15));
	task->tgid = task->tid;
	return 0;
}

enum {
	WHAT,
	PID,
	TGID,
	PPID,
	UID,
	GID,
	TARGET,
	COMM,
	CMDLINE,
	CGROUP,
	EUID,
	EGID
};

static void update(int *value, const struct kt_field *field, const struct kt_record *rec)
{
	if (field && (int)kt_field_int(field, rec) != KT_UNKNOWN)
		*value = (int)kt_field_int(field, rec);
}

/* A task can leave the target only with its cgroup. */
static int learn_cgroup(struct kt_procs *procs, struct kt_task *task, const struct kt_record *rec,
			fields_t f)
{
	enum kt_task_change what = (enum kt_task_change)number(f[WHAT], rec);
	char path[PATH_MAX];

	if (!*kt_field_copy(f[CGROUP], rec, path, sizeof(path)))
		return 0;
	if (kt_procs_set_cgroup(procs, task, kt_streq(path, KT_CGROUP_UNKNOWN) ? "" : path))
		return -ENOMEM;
	if (what != KT_TASK_SEEN)
		task->in_target = number(f[TARGET], rec);
	if (what == KT_TASK_MOVE_ALL)
		kt_procs_move_threads(procs, task);
	return 0;
}

static int learn_task(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	enum kt_task_change what = (enum kt_task_change)number(f[WHAT], rec);
	int tid = (int)number(f[PID], rec);
	struct kt_task *task;
	char text[4096];

	procs->told = true;
	task = what == KT_TASK_FORK ?
		       kt_procs_fork(procs, rec->tid, tid, (int)number(f[TGID], rec) != tid) :
		       kt_procs_get(procs, tid);
	if (!task)
		return -ENOMEM;
	update(&task->tgid, f[TGID], rec);
	update(&task->ppid, f[PPID], rec);
	update(&task->uid, f[UID], rec);
	update(&task->gid, f[GID], rec);
	update(&task->euid, f[EUID], rec);
	update(&task->egid, f[EGID], rec);
	task->in_target |= number(f[TARGET], rec) != 0;
	if (learn_cgroup(procs, task, rec, f))
		return -ENOMEM;
	kt_field_copy(f[COMM], rec, text, sizeof(text));
	if (what == KT_TASK_RENAME)
		kt_procs_rename(task, text);
	else if (*text)
		kt_task_set_comm(task, text, strlen(text));
	if (what == KT_TASK_EXIT)
		kt_procs_exit(procs, task);
	if ((what == KT_TASK_SEEN && kt_procs_join_group(procs, task)) ||
	    (what == KT_TASK_EXEC && kt_procs_exec(procs, task)))
		return -ENOMEM;
	kt_field_copy(f[CMDLINE], rec, text, sizeof(text));
	/* One word may be just the file's name. More are from /proc, and have a script's
	 * interpreter. */
	if (what == KT_TASK_EXEC && task->image->next_words && !strchr(text, ' '))
		return kt_procs_set_cmdline(procs, task, task->image->next_words);
	if (*text || what == KT_TASK_EXEC)
		return kt_procs_set_cmdline(procs, task, text);
	return 0;
}

static int learn_mmap(struct kt_procs *procs, const struct kt_record *rec, fields_t f)
{
	char path[PATH_MAX];
	struct kt_mapping mapping = {
		.pid = (int)number(f[0], rec),
		.start = number(f[1], rec),
		.end = number(f[2], rec),
		.offset = number(f[3], rec),
		.inode = number(f[4], rec),
		.major = (u32)number(f[5], rec),
		.minor = (u32)number(f[6], rec),
		.path = kt_field_copy(f[7], rec, path, sizeof(path)),
	};
	struct kt_task *task = kt_procs_get(procs, rec->tid);

	return task ? kt_procs_map(procs, task, &mapping) : -ENOMEM;
}

static const struct kt_updater updaters[] = {
	{ "sched",
	  "sched_switch",
	  learn_switch,
	  { "prev_pid", "prev_comm", "next_pid", "next_comm" } },
	{ "sched", "sched_waking", learn_wakeup, { "pid", "comm" } },
	{ "sched", "sched_wakeup", learn_wakeup, { "pid", "comm" } },
	{ "sched", "sched_process_fork", learn_fork, { "child_pid", "child_comm" } },
	{ "sched", "sched_process_exec", learn_exec, { "filename" } },
	{ "task", "task_newtask", learn_newtask, { "pid", "comm", "clone_flags" } },
	{ "task", "task_rename", learn_rename, { "pid", "newcomm" } },
	{ KT_OWN_SYSTEM,
	  "task",
	  learn_task,
	  { "what", "pid", "tgid", "ppid", "uid", "gid", "target", "comm", "cmdline", "cgroup",
	    "euid", "egid" } },
	{ KT_OWN_SYSTEM,
	  "mmap",
	  learn_mmap,
	  { "pid", "start", "end", "offset", "inode", "major", "minor", "path" } },
};

static const struct kt_updater *updater_of(const struct kt_event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(updaters); i++) {
		const struct kt_updater *updater = &updaters[i];

		/* A bare "task" or "mmap" in text may be anybody's. */
		if (kt_event_is(event, updater->system, updater->name) &&
		    (*event->system || !kt_streq(updater->system, KT_OWN_SYSTEM)))
			return updater;
	}
	return NULL;
}

bool kt_procs_learns_from(const struct kt_event *event)
{
	return updater_of(event);
}

int kt_procs_feed(struct kt_procs *procs, const struct kt_record *rec)
{
	const struct kt_event *event = rec->event;
	struct kt_update *update;

	if (unlikely(event->serial >= procs->updates.len) &&
	    kt_vec_extend(&procs->updates, event->serial + 1))
		return -ENOMEM;
	update = &procs->updates.items[event->serial];
	if (unlikely(!update->updater || update->nr_event_fields != event->fields.len)) {
		update->updater = updater_of(event);
		if (!update->updater)
			return 0;
		update->nr_event_fields = event->fields.len;
		for (size_t i = 0; i < KT_UPDATE_FIELDS && update->updater->fields[i]; i++)
			update->fields[i] = kt_event_field(event, update->updater->fields[i]);
	}
	return update->updater->learn(procs, rec, update->fields);
}
