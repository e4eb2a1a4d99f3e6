#include "capture/tasks.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/file.h"
#include "base/proc.h"
#include "plan/target/target.h"
#include "symbols/roots.h"
#include "trace/own.h"

#define MAX_CMDLINE 2048
#define MAX_ANCESTORS 256
#define MAX_PROC_FILE ((size_t)64 << 20)

struct ids {
	int real, effective;
};

typedef void noter(struct kt_tasks *tasks, const struct kt_record *rec);

int kt_list_threads(int pid, kt_tids *tids)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings names = { 0 };
	char path[32];
	int rc;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	rc = kt_list_dir(AT_FDCWD, path, &arena, &names);
	kt_vec_for_each(&names, name)
		rc = rc ?: kt_vec_push(tids, atoi(*name));
	kt_vec_fini(&names);
	return rc;
}

int kt_parse_tids(const char *text, kt_tids *tids)
{
	char *end;

	for (int tid; (tid = (int)strtol(text, &end, 10)) > 0; text = end)
		if (kt_vec_push(tids, tid))
			return -ENOMEM;
	return 0;
}

int kt_list_children(int pid, kt_tids *pids)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	kt_tids tids = { 0 };
	int rc = kt_list_threads(pid, &tids);
	char path[64];

	kt_vec_for_each(&tids, tid) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, *tid);
		kt_read_at(AT_FDCWD, path, MAX_PROC_FILE, &text);
	}
	kt_vec_fini(&tids);
	return rc ?: kt_parse_tids(kt_buf_str(&text), pids);
}

int kt_list_target(const struct kt_plan *plan, int child, kt_tids *tids)
{
	kt_tids pids = { 0 };
	int rc = child && !plan->target.cgroup ? kt_vec_push(tids, child) : 0;

	rc = rc ?: kt_target_list(&plan->target, &pids);
	kt_vec_for_each(&pids, pid) {
		rc = rc ?: kt_list_threads(*pid, tids);
		rc = rc == -ENOENT || rc == -ESRCH ? 0 : rc; /* the process has ended */
	}
	kt_vec_fini(&pids);
	return rc;
}

bool kt_process_has_ended(int pid)
{
	KT_AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0)
		return kill(pid, 0) && errno == ESRCH;
	return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

enum kt_parties kt_event_parties(const struct kt_event *event)
{
	if (kt_event_is(event, "sched", "sched_switch"))
		return KT_PARTY_SWITCH;
	if (kt_streq(event->system, "sched") && kt_starts_with(event->name, "sched_wak") &&
	    kt_event_field(event, "pid"))
		return KT_PARTY_WOKEN;
	return KT_PARTY_CURRENT;
}

void kt_tasks_init(struct kt_tasks *tasks, const struct kt_plan *plan, struct kt_procs *procs,
		   struct kt_pending *pending, int child)
{
	*tasks = (struct kt_tasks){
		.plan = plan,
		.procs = procs,
		.pending = pending,
		.use_proc = !kt_in_pid_namespace(),
		.child = child,
		.wanted_ids = KT_MAP(struct ids),
	};
	kt_moves_init(&tasks->moves);
}

void kt_tasks_fini(struct kt_tasks *tasks)
{
	kt_map_fini(&tasks->looked_up);
	kt_map_fini(&tasks->parents);
	kt_map_fini(&tasks->adopters);
	kt_map_fini(&tasks->wanted_ids);
	kt_buf_fini(&tasks->saved_names);
	kt_buf_fini(&tasks->text);
	kt_buf_fini(&tasks->cgroup_text);
	kt_moves_fini(&tasks->moves);
}

static struct kt_task blank(int tid)
{
	return (struct kt_task){ .tid = tid,
				 .tgid = KT_UNKNOWN,
				 .ppid = KT_UNKNOWN,
				 .uid = KT_UNKNOWN,
				 .gid = KT_UNKNOWN,
				 .euid = KT_UNKNOWN,
				 .egid = KT_UNKNOWN };
}

static void post(struct kt_tasks *tasks, u64 ts, int cpu, int by, enum kt_task_change what,
		 const struct kt_task *task, const char *cmdline)
{
	int parent = what == KT_TASK_FORK && task->tgid == task->tid ?
			     kt_procs_tgid(tasks->procs, by) :
			     task->ppid;

	if (tasks->plan->orphans && parent > 0)
		kt_map_put_int(&tasks->parents, (u32)parent);
	kt_own_task(&tasks->pending->scratch, by, what, task, cmdline);
	kt_pending_post(tasks->pending, ts, cpu);
}

static bool is_in_group(const struct kt_tasks *tasks, const char *path)
{
	const char *group = tasks->plan->target.cgroup;

	return group && path && kt_cgroup_is_within(path, group);
}

/* The same, for a task that is in the cgroup at @path. NULL says nothing of that. */
static void post_in(struct kt_tasks *tasks, const struct kt_record *at, enum kt_task_change what,
		    struct kt_task task, const char *path, const char *cmdline)
{
	struct kt_cgroup cgroup = { path };

	task.cgroup = path ? &cgroup : NULL;
	if (tasks->plan->target.cgroup)
		task.in_target = is_in_group(tasks, path);
	post(tasks, at->ts, at->cpu, at->tid, what, &task, cmdline);
}

static const char *read_cgroup(struct kt_tasks *tasks, int tid)
{
	return kt_cgroup_of(tid, &tasks->cgroup_text);
}

static void post_seen(struct kt_tasks *tasks, u64 ts, int cpu, const struct kt_task *task,
		      const char *path, const char *cmdline)
{
	post_in(tasks, &(struct kt_record){ .ts = ts, .cpu = cpu, .tid = task->tid }, KT_TASK_SEEN,
		*task, path, cmdline);
}

/* The text lasts until the next call; NULL if there is none. */
static char *read_proc(struct kt_tasks *tasks, int tid, const char *file)
{
	char *text = kt_proc_read(&tasks->text, tid, "%s", file);

	return tasks->text.len ? text : NULL;
}

static int status_number(const char *status, const char *key)
{
	const char *at = strstr(status, key);

	return at ? (int)strtoul(at + strlen(key), NULL, 10) : KT_UNKNOWN;
}

/* The effective id follows the real one. */
static int effective_id(const char *status, const char *key)
{
	const char *at = strstr(status, key);

	return at ? status_number(at + strlen(key) + 1, "\t") : KT_UNKNOWN;
}

/* Returns whether it is a user task; with no such task, its tgid stays unknown. */
static bool read_status(struct kt_tasks *tasks, int tid, struct kt_task *task)
{
	const char *status = read_proc(tasks, tid, "status"), *name;
	size_t len = 0;

	if (!status || !kt_starts_with(status, "Name:\t"))
		return false;
	for (name = status + strlen("Name:\t"); *name && *name != '\n' && len < 15; name++) {
		bool escaped = *name == '\\' && name[1];

		name += escaped;
		task->comm[len++] = escaped && *name == 'n' ? '\n' : *name;
	}
	/* /proc adds a worker's current job to its name; the trace does not. */
	if (kt_starts_with(task->comm, "kworker/") && !kt_starts_with(task->comm, "kworker/R-"))
		task->comm[strcspn(task->comm, "-+")] = '\0';
	task->tgid = status_number(status, "\nTgid:");
	task->ppid = status_number(status, "\nPPid:");
	task->uid = status_number(status, "\nUid:");
	task->gid = status_number(status, "\nGid:");
	task->euid = effective_id(status, "\nUid:");
	task->egid = effective_id(status, "\nGid:");
	return strstr(status, "\nVmSize:");
}

bool kt_task_read(int tid, struct kt_task *task)
{
	struct kt_tasks tasks = { 0 };
	bool user;

	*task = blank(tid);
	user = read_status(&tasks, tid, task);
	kt_buf_fini(&tasks.text);
	return user;
}

static const char *read_cmdline(struct kt_tasks *tasks, int pid)
{
	char *text = read_proc(tasks, pid, "cmdline");
	size_t len = text ? kt_min(tasks->text.len, MAX_CMDLINE) : 0;

	while (len && !text[len - 1])
		len--;
	if (!len)
		return NULL;
	kt_words_join(text, len);
	text[len] = '\0';
	return text;
}

bool kt_parse_mapping(const char *line, struct kt_mapping *mapping)
{
	char access[5];
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, access, &mapping->offset, &mapping->major,
		   &mapping->minor, &mapping->inode, &path) != 7)
		return false;
	mapping->path = path && line[path] ? line + path : "//anon";
	return strchr(access, 'x');
}

void kt_list_mappings(int pid, void (*take)(void *ctx, const struct kt_mapping *mapping), void *ctx)
{
	struct kt_tasks tasks = { 0 };
	char *rest = read_proc(&tasks, kt_live_thread(pid), "maps");

	for (char *line; (line = kt_next_line(&rest));) {
		struct kt_mapping mapping = { .pid = pid };

		if (kt_parse_mapping(line, &mapping))
			take(ctx, &mapping);
	}
	kt_buf_fini(&tasks.text);
}

struct posting {
	struct kt_pending *pending;
	u64 ts;
	int tid;
};

static void post_mapping(void *ctx, const struct kt_mapping *mapping)
{
	const struct posting *posting = ctx;

	kt_own_mmap(&posting->pending->scratch, posting->tid, mapping);
	kt_pending_post(posting->pending, posting->ts, 0);
}

/* The trace calls process @pid @global. */
static void post_mappings(struct kt_tasks *tasks, int pid, int global, u64 ts)
{
	kt_roots_hold(kt_procs_roots(tasks->procs), pid);
	kt_list_mappings(pid, post_mapping, &(struct posting){ tasks->pending, ts, global });
}

/* Gives a task from /proc the ids that the trace has for it. False if it is gone. */
static bool translate(struct kt_tasks *tasks, struct kt_task *task)
{
	task->tid = kt_pidns_global(tasks->ids, task->tid);
	task->tgid = kt_pidns_global(tasks->ids, task->tgid);
	task->ppid = kt_pidns_global(tasks->ids, task->ppid);
	return task->tid;
}

static void post_process(struct kt_tasks *tasks, int pid, bool mappings, u64 ts)
{
	struct kt_task leader = blank(pid);
	bool has_memory = read_status(tasks, pid, &leader);
	bool alone = status_number(kt_buf_str(&tasks->text), "\nThreads:") <= 1;
	bool user = has_memory || !alone; /* the main thread may have ended before the others */
	int live = user && !has_memory ? kt_live_thread(pid) : pid;
	kt_tids tids = { 0 };

	if (leader.tgid == KT_UNKNOWN || !translate(tasks, &leader))
		return;
	leader.in_target = kt_plan_attaches_to(tasks->plan, pid);
	post_seen(tasks, ts, 0, &leader, read_cgroup(tasks, live),
		  user ? read_cmdline(tasks, live) : NULL);
	if (user && mappings)
		post_mappings(tasks, pid, leader.tid, ts);
	if (!alone)
		kt_list_threads(pid, &tids);
	kt_vec_for_each(&tids, tid) {
		struct kt_task thread = blank(*tid);

		thread.in_target = leader.in_target;
		if (*tid != pid && read_status(tasks, *tid, &thread) && translate(tasks, &thread))
			post_seen(tasks, ts, 0, &thread, read_cgroup(tasks, *tid), NULL);
	}
	if (user && !has_memory)
		post(tasks, ts, 0, leader.tid, KT_TASK_EXIT, &leader, NULL);
	kt_vec_fini(&tids);
}

static const char *command_line(struct kt_tasks *tasks)
{
	tasks->text.len = 0;
	for (const char *const *word = tasks->plan->target.argv; *word; word++)
		kt_buf_add(&tasks->text, *word, strlen(*word) + !!word[1]);
	kt_words_join(tasks->text.data, tasks->text.len);
	return kt_buf_str(&tasks->text);
}

static void post_command(struct kt_tasks *tasks, int local, u64 ts)
{
	const char *name = tasks->plan->target.argv[0], *slash = strrchr(name, '/');
	struct kt_task task = blank(tasks->child);

	if (kt_proc_is_ours())
		read_status(tasks, local, &task);
	name = slash ? slash + 1 : name;
	kt_task_set_comm(&task, name, strlen(name));
	task.tgid = task.tid;
	task.ppid = tasks->use_proc ? task.ppid : KT_UNKNOWN;
	task.in_target = true;
	post_seen(tasks, ts, 0, &task, kt_proc_is_ours() ? read_cgroup(tasks, local) : NULL,
		  command_line(tasks));
}

void kt_tasks_census(struct kt_tasks *tasks, int local_child, bool mappings, u64 ts)
{
	const struct kt_plan *plan = tasks->plan;
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings names = { 0 };

	tasks->mappings = mappings;
	if (tasks->child)
		post_command(tasks, local_child, ts);
	if ((!tasks->use_proc && !kt_pidns_is_open(tasks->ids)) || plan->no_tasks)
		return;
	kt_vec_for_each(&plan->target.pids, pid)
		post_process(tasks, *pid, mappings, ts);
	/* Any task may join a group, with all of its threads. */
	if (kt_plan_is_scoped(plan) && !plan->target.cgroup) {
		if (tasks->child) /* as the command's parent */
			post_process(tasks, getpid(), false, ts);
		return;
	}
	kt_list_dir(AT_FDCWD, "/proc", &arena, &names);
	kt_vec_for_each(&names, name) {
		int pid = atoi(*name);

		if (pid > 0 && pid != local_child && !kt_plan_attaches_to(plan, pid))
			post_process(tasks, pid,
				     mappings && pid != getpid() && !kt_plan_cgroup(plan), ts);
	}
	kt_vec_fini(&names);
}

/* The kernel remembers the names of the last few tasks that raised events, dead ones too. */
static void read_saved_name(struct kt_tasks *tasks, struct kt_task *task)
{
	char key[16];
	const char *at;

	if (kt_now_ns() - tasks->saved_names_at > 20 * NSEC_PER_MSEC) {
		tasks->saved_names.len = 0;
		kt_buf_putc(&tasks->saved_names, '\n');
		kt_tracefs_read(tasks->plan->fs, "saved_cmdlines", &tasks->saved_names);
		tasks->saved_names_at = kt_now_ns();
	}
	snprintf(key, sizeof(key), "\n%d ", task->tid);
	at = strstr(kt_buf_str(&tasks->saved_names), key);
	if (at && !kt_starts_with(at + strlen(key), "<...>"))
		kt_task_set_comm(task, at + strlen(key), strcspn(at + strlen(key), "\n"));
}

void kt_tasks_look_up(struct kt_tasks *tasks, int tid, u64 ts, int cpu)
{
	const struct kt_task *known = kt_procs_find(tasks->procs, tid);
	struct kt_task task = blank(tid);
	const char *cgroup = NULL;
	bool user;

	if (kt_map_get_int(&tasks->looked_up, (u32)tid) ||
	    !kt_map_put_int(&tasks->looked_up, (u32)tid))
		return;
	user = tasks->use_proc && read_status(tasks, tid, &task);
	if (known && known->comm[0])
		task.comm[0] = '\0'; /* what the trace said is as of the right time */
	else if (!task.comm[0])
		read_saved_name(tasks, &task);
	if (tasks->use_proc && !(known && known->cgroup))
		cgroup = read_cgroup(tasks, tid);
	post_seen(tasks, ts, cpu, &task, cgroup, user ? read_cmdline(tasks, tid) : NULL);
}

static u64 number(const struct kt_record *rec, const char *name)
{
	const struct kt_field *field = kt_event_field(rec->event, name);

	return field ? kt_field_int(field, rec) : 0;
}

static bool is_in_target(struct kt_tasks *tasks, int tid)
{
	const struct kt_task *known = kt_procs_find(tasks->procs, tid);

	return known && known->in_target;
}

static const char *birthplace(struct kt_tasks *tasks, const struct kt_record *rec, int child)
{
	const char *path = kt_moves_take_populated(&tasks->moves, rec);

	if (!path && tasks->use_proc)
		path = read_cgroup(tasks, child);
	return path								      ?:
		       kt_moves_last_group(&tasks->moves, child, &tasks->cgroup_text) ?:
		       KT_CGROUP_UNKNOWN;
}

/* perf tells only of the mappings that are made inside the group. */
static void welcome(struct kt_tasks *tasks, const struct kt_record *rec, int pid, bool was_inside,
		    const char *path)
{
	if (tasks->mappings && tasks->use_proc && kt_plan_cgroup(tasks->plan) && !was_inside &&
	    is_in_group(tasks, path))
		post_mappings(tasks, pid, pid, rec->ts);
}

static void note_fork(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct kt_task task = blank((int)number(rec, "pid"));
	const char *cgroup = NULL;

	if (!(number(rec, "clone_flags") & CLONE_THREAD))
		task.tgid = task.tid;
	kt_field_copy(kt_event_field(rec->event, "comm"), rec, task.comm, sizeof(task.comm));
	if (number(rec, "clone_flags") & CLONE_INTO_CGROUP) {
		cgroup = birthplace(tasks, rec, task.tid);
		task.in_target = is_in_target(tasks, rec->tid);
	}
	post_in(tasks, rec, KT_TASK_FORK, task, cgroup, NULL);
	welcome(tasks, rec, task.tid, task.in_target, cgroup);
}

static void post_move(struct kt_tasks *tasks, const struct kt_record *rec, int tid,
		      enum kt_task_change what, const char *path)
{
	struct kt_task task = blank(tid);

	task.in_target = is_in_target(tasks, tid);
	post_in(tasks, rec, what, task, path, NULL);
	welcome(tasks, rec, tid, task.in_target, path);
}

/* The event is the same for a whole process and for its first thread alone. */
static void post_threaded_move(struct kt_tasks *tasks, const struct kt_record *rec, int pid,
			       const char *path)
{
	kt_tids tids = { 0 };

	post_move(tasks, rec, pid, KT_TASK_MOVE, path);
	kt_list_threads(pid, &tids);
	kt_vec_for_each(&tids, tid)
		if (*tid != pid && kt_streq(read_cgroup(tasks, *tid) ?: "", path))
			post_move(tasks, rec, *tid, KT_TASK_MOVE, path);
	kt_vec_fini(&tids);
}

static void note_move(struct kt_tasks *tasks, const struct kt_record *rec)
{
	int tid = (int)number(rec, "pid"), tgid = kt_procs_tgid(tasks->procs, tid);
	const char *path;

	kt_moves_take_populated(&tasks->moves, rec);
	path = kt_moves_destination(&tasks->moves, rec);
	if (!path)
		return;
	if (tgid != tid && tgid != KT_UNKNOWN)
		post_move(tasks, rec, tid, KT_TASK_MOVE, path);
	else if (tasks->use_proc && kt_moves_is_threaded(path))
		post_threaded_move(tasks, rec, tid, path);
	else
		post_move(tasks, rec, tid, KT_TASK_MOVE_ALL, path);
}

static void note_populated(struct kt_tasks *tasks, const struct kt_record *rec)
{
	kt_moves_note_populated(&tasks->moves, rec);
}

static void note_rename(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct kt_task task = blank((int)number(rec, "pid") ?: rec->tid);

	kt_field_copy(kt_event_field(rec->event, "newcomm"), rec, task.comm, sizeof(task.comm));
	post(tasks, rec->ts, rec->cpu, rec->tid, KT_TASK_RENAME, &task, NULL);
}

/* By the file, since the ids in /proc may already be those of the program's later calls. */
static void take_file_ids(struct kt_task *task, const char *path, bool still_runs)
{
	char exe[32];
	struct statvfs fs;
	struct stat file;

	snprintf(exe, sizeof(exe), "/proc/%d/exe", task->tid);
	path = still_runs ? exe : path;
	if (*path != '/' || stat(path, &file) || !(file.st_mode & (S_ISUID | S_ISGID)) ||
	    statvfs(path, &fs) || fs.f_flag & ST_NOSUID)
		return;
	if (file.st_mode & S_ISUID)
		task->euid = (int)file.st_uid;
	if (file.st_mode & S_ISGID)
		task->egid = (int)file.st_gid;
}

/* /proc is read a moment late. If the task has moved on by then, the file's name has to do. */
static void note_exec(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct kt_task task = blank(rec->tid), now = blank(rec->tid);
	const char *cmdline = NULL;
	char path[MAX_CMDLINE];

	if (rec->tid == tasks->child && !tasks->child_has_exec)
		cmdline = command_line(tasks);
	else if (tasks->use_proc && read_status(tasks, rec->tid, &now) &&
		 kt_streq(now.comm, kt_record_comm(rec)))
		cmdline = read_cmdline(tasks, rec->tid);
	if (tasks->mappings && tasks->use_proc &&
	    (!kt_plan_is_scoped(tasks->plan) || is_in_target(tasks, rec->tid)))
		kt_roots_hold(kt_procs_roots(tasks->procs), rec->tid);
	tasks->child_has_exec |= rec->tid == tasks->child;
	kt_field_copy(kt_event_field(rec->event, "filename"), rec, path, sizeof(path));
	if (tasks->plan->creds)
		take_file_ids(&task, path, tasks->use_proc && cmdline);
	kt_words_join(path, strlen(path));
	post(tasks, rec->ts, rec->cpu, rec->tid, KT_TASK_EXEC, &task, cmdline ?: path);
}

/* No event tells. If /proc cannot, it is the nearest ancestor known to adopt orphans, or init. */
static int adopter_of(struct kt_tasks *tasks, int orphan, const struct kt_task *parent)
{
	struct kt_task now = blank(orphan);

	if (read_status(tasks, orphan, &now) && now.ppid > 0 && now.ppid != parent->tgid) {
		kt_map_put_int(&tasks->adopters, (u32)now.ppid);
		return now.ppid;
	}
	for (int depth = 0; parent && depth < MAX_ANCESTORS; depth++) {
		if (kt_map_get_int(&tasks->adopters, (u32)parent->ppid))
			return parent->ppid;
		parent = parent->ppid > 0 ? kt_procs_find(tasks->procs, parent->ppid) : NULL;
	}
	return 1;
}

/* Once the last thread of a process has ended. */
static void rehome_orphans(struct kt_tasks *tasks, const struct kt_record *rec)
{
	const struct kt_task *parent = kt_procs_find(tasks->procs, rec->tid), *it = NULL;
	void *known = parent ? kt_map_get_int(&tasks->parents, (u32)parent->tgid) : NULL;
	kt_tids orphans = { 0 };

	if (!known)
		return;
	while ((it = kt_procs_next(tasks->procs, it))) {
		if (it->exited || it == parent)
			continue;
		if (it->tgid == parent->tgid ||
		    (it->ppid == parent->tgid && kt_vec_push(&orphans, it->tid))) {
			kt_vec_fini(&orphans);
			return;
		}
	}
	kt_map_del(&tasks->parents, known);
	kt_vec_for_each(&orphans, tid) {
		struct kt_task task = blank(*tid);

		task.ppid = adopter_of(tasks, *tid, parent);
		if (!kt_procs_find(tasks->procs, task.ppid))
			kt_tasks_look_up(tasks, task.ppid, rec->ts, rec->cpu);
		post(tasks, rec->ts, rec->cpu, rec->tid, KT_TASK_CREDS, &task, NULL);
	}
	kt_vec_fini(&orphans);
}

static void note_exit(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct kt_task task = blank(rec->tid);

	if (tasks->plan->orphans && tasks->use_proc)
		rehome_orphans(tasks, rec);
	kt_moves_forget(&tasks->moves, rec->tid);
	kt_roots_note_exit(kt_procs_roots(tasks->procs), rec->tid, rec->ts);
	post(tasks, rec->ts, rec->cpu, rec->tid, KT_TASK_EXIT, &task, NULL);
}

/* The real id comes first in all these calls, then the effective one if there is more than one. */
static void note_id_call(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct ids *wanted = kt_map_put_int(&tasks->wanted_ids, (u32)rec->tid);
	int count = 0;

	kt_vec_for_each(&rec->event->fields, field) {
		if (!wanted || !kt_ends_with((*field)->name, "id") || (*field)->is_common ||
		    count == 2)
			continue;
		wanted->effective = (int)kt_field_int(*field, rec);
		if (!count++)
			wanted->real = wanted->effective;
	}
}

static void note_id_return(struct kt_tasks *tasks, const struct kt_record *rec)
{
	struct ids *wanted = kt_map_get_int(&tasks->wanted_ids, (u32)rec->tid);
	const struct kt_task *known = kt_procs_find(tasks->procs, rec->tid);
	bool plain = !strstr(rec->event->name, "setre"); /* it changes the real id only for root */
	bool is_user = kt_ends_with(rec->event->name, "uid");
	struct kt_task task = blank(rec->tid);

	if (wanted && !number(rec, "ret")) {
		if (!(plain && known && known->euid > 0))
			*(is_user ? &task.uid : &task.gid) = wanted->real;
		*(is_user ? &task.euid : &task.egid) = wanted->effective;
		post(tasks, rec->ts, rec->cpu, rec->tid, KT_TASK_CREDS, &task, NULL);
	}
	kt_map_del(&tasks->wanted_ids, wanted);
}

#define NR_BASIC_HOOKS 6
#define ID_CALL(name)                                     \
	{ "syscalls/sys_enter_" name, note_id_call },     \
	{                                                 \
		"syscalls/sys_exit_" name, note_id_return \
	}

static const struct hook {
	const char *path;
	noter *note;
} hooks[] = {
	{ "task/task_newtask", note_fork },
	{ "task/task_rename", note_rename },
	{ "sched/sched_process_exec", note_exec },
	{ "sched/sched_process_exit", note_exit },
	{ "cgroup/cgroup_attach_task", note_move },
	{ "cgroup/cgroup_notify_populated", note_populated },
	ID_CALL("setuid"),
	ID_CALL("setreuid"),
	ID_CALL("setresuid"),
	ID_CALL("setgid"),
	ID_CALL("setregid"),
	ID_CALL("setresgid"),
};

const char *kt_tasks_event(const struct kt_plan *plan, size_t index)
{
	if (plan->no_tasks || (plan->mode != KT_PLAN_STREAM && plan->mode != KT_PLAN_HOLD))
		return NULL;
	return index < (plan->creds ? ARRAY_SIZE(hooks) : NR_BASIC_HOOKS) ? hooks[index].path :
									    NULL;
}

static const struct hook *find_hook(const struct kt_plan *plan, const struct kt_event *event)
{
	size_t len = strlen(event->system);
	const char *path;

	for (size_t i = 0; (path = kt_tasks_event(plan, i)); i++)
		if (kt_starts_with(path, event->system) && path[len] == '/' &&
		    kt_streq(path + len + 1, event->name))
			return &hooks[i];
	return NULL;
}

bool kt_tasks_needs(const struct kt_plan *plan, const struct kt_event *event)
{
	return find_hook(plan, event);
}

void kt_tasks_note(struct kt_tasks *tasks, const struct kt_record *rec)
{
	find_hook(tasks->plan, rec->event)->note(tasks, rec);
}
