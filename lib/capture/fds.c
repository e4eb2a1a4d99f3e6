/*
 * A running process changes its descriptors while /proc is read. So a record says from when it is
 * sure, and the calls that the trace has up to then outrank it. Only what was the same just before
 * tracing began is taken to hold from the start.
 */
#include "capture/fds.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/tasks.h"
#include "trace/own.h"
#include "trace/process/fds/fds.h"
#include "trace/process/fds/proc.h"
#include "trace/process/fds/record.h"

/* Reading all again after losses takes at most one part in this many of the time. */
#define RECOVERY_SHARE 10

struct subject {
	int tid, local;
	bool held; /* a command before its exec */
	u64 ts;
	struct kt_proc_files *reader;
};

int kt_fd_census_describe(const struct kt_plan *plan, struct kt_trace *trace, struct kt_err *err)
{
	if (!plan->fds)
		return 0;
	if (kt_trace_set_note_int(trace, KT_NOTE_FDS, plan->fds))
		return kt_nomem(err);
	return kt_fd_record_register(&trace->schema, err);
}

static u64 key_of(int tid, int fd)
{
	return (u64)tid << 32 | (u32)fd;
}

static u64 hash_link(int tid, int fd)
{
	char link[PATH_MAX];

	return kt_proc_fd_link(tid, fd, link) ? 0 : kt_hash(link, strlen(link));
}

static void remember(struct kt_fd_census *census, int pid, int fd)
{
	u64 *hash = kt_map_put_int(&census->before, key_of(pid, fd));

	if (hash)
		*hash = hash_link(pid, fd);
}

void kt_fd_census_begin(struct kt_fd_census *census, const struct kt_plan *plan,
			struct kt_pending *pending)
{
	if (!plan->fds)
		return;
	*census = (struct kt_fd_census){ plan, pending, !kt_in_pid_namespace(),
					 .before = KT_MAP(u64) };
	if (!census->use_proc)
		return;
	kt_vec_for_each(&census->plan->target.pids, pid) {
		kt_fd_numbers fds = { 0 };

		remember(census, *pid, KT_FD_ROOT);
		remember(census, *pid, AT_FDCWD);
		kt_proc_list_fds(*pid, &fds);
		kt_vec_for_each(&fds, fd)
			remember(census, *pid, *fd);
		kt_vec_fini(&fds);
	}
}

static void post(struct kt_fd_census *census, int tid, u64 ts, const struct kt_fd_news_item *item)
{
	kt_fd_record_write(&census->pending->scratch, tid, item);
	kt_pending_post(census->pending, ts, 0);
}

/* 0 for ktrace's own mount namespace. */
static u64 view_of(int tid)
{
	struct stat ours, theirs;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", tid);
	if (stat(path, &theirs) || stat("/proc/self/ns/mnt", &ours))
		return 0;
	return theirs.st_ino == ours.st_ino ? 0 : theirs.st_ino;
}

static bool is_here(int tid, const char *folder)
{
	KT_AUTO_FREE char *here = getcwd(NULL, 0);

	return here && kt_streq(here, folder) && !view_of(tid);
}

static bool is_unchanged(const struct kt_fd_census *census, int tid, int fd,
			 const struct kt_proc_file *found)
{
	const u64 *before = kt_map_get_int(&census->before, key_of(tid, fd));

	return before && *before == found->link_hash;
}

static void post_file(struct kt_fd_census *census, const struct subject *subject, int fd)
{
	struct kt_fd_news_item item = { KT_FD_OPEN, fd };
	struct kt_proc_file found;

	/* What a command would close at its exec is ktrace's own. */
	if (kt_proc_file(subject->reader, subject->local, fd, &found) ||
	    (subject->held && found.cloexec))
		return;
	if (!subject->held && !is_unchanged(census, subject->local, fd, &found))
		item.from = census->plan->clock ? UINT64_MAX : kt_now_ns();
	item.file = found.file;
	item.dev = fd == KT_FD_ROOT ? view_of(subject->local) : found.dev;
	item.flags = found.cloexec ? KT_FD_CLOEXEC : 0;
	if (fd == AT_FDCWD && is_here(subject->local, found.name))
		item.flags |= KT_FD_HERE;
	post(census, subject->tid, subject->ts, &item);
}

static void post_folders(struct kt_fd_census *census, const struct subject *subject)
{
	post_file(census, subject, KT_FD_ROOT);
	post_file(census, subject, AT_FDCWD);
}

static void post_files(struct kt_fd_census *census, const struct subject *subject)
{
	kt_fd_numbers fds = { 0 };
	int rc = kt_proc_list_fds(subject->local, &fds);

	kt_vec_for_each(&fds, fd)
		post_file(census, subject, *fd);
	kt_vec_fini(&fds);
	if (!rc && subject->held)
		post(census, subject->tid, subject->ts,
		     &(struct kt_fd_news_item){ KT_FD_COMPLETE });
}

void kt_fd_census_command(struct kt_fd_census *census, int pid, int local, u64 ts)
{
	struct kt_proc_files reader = { 0 };
	struct subject command = { pid, local, true, ts, &reader };

	if (!census->plan || !pid || !kt_proc_is_ours())
		return;
	census->command = pid;
	post_folders(census, &command);
	post_files(census, &command);
	kt_proc_files_fini(&reader);
}

/*
 * Posts which of @owners has the table that @tid uses; if none has, it joins them. Without kcmp(),
 * threads are taken to share, as nearly all do.
 */
static bool owns_table(struct kt_fd_census *census, kt_tids *owners, int tid, int type, u64 ts)
{
	struct kt_fd_news_item item = { type == KCMP_FS ? KT_FD_SHARES_DIRS : KT_FD_SHARES_FDS,
					tid };

	kt_vec_for_each(owners, owner)
		if (item.fd == tid && syscall(SYS_kcmp, *owner, tid, type, 0, 0) <= 0)
			item.fd = *owner;
	post(census, tid, ts, &item);
	return item.fd == tid && !kt_vec_push(owners, tid);
}

static void post_process(struct kt_fd_census *census, struct kt_proc_files *reader, int pid, u64 ts)
{
	kt_tids tids = { 0 }, with_folders = { 0 }, with_files = { 0 };

	kt_list_threads(pid, &tids);
	kt_vec_for_each(&tids, tid) {
		/* The leader comes first, as the one that the others are said to share with. */
		if (*tid == pid) {
			*tid = tids.items[0];
			tids.items[0] = pid;
		}
	}
	kt_vec_for_each(&tids, tid) {
		struct subject thread = { *tid, *tid, false, ts, reader };

		if (owns_table(census, &with_folders, *tid, KCMP_FS, ts))
			post_folders(census, &thread);
		if (owns_table(census, &with_files, *tid, KCMP_FILES, ts))
			post_files(census, &thread);
	}
	kt_vec_fini(&tids);
	kt_vec_fini(&with_folders);
	kt_vec_fini(&with_files);
}

void kt_fd_census_take(struct kt_fd_census *census, u64 ts)
{
	struct kt_proc_files reader = { 0 };
	u64 start = kt_now_ns();

	kt_vec_for_each(&census->due, pid)
		if (census->use_proc && *pid != getpid())
			post_process(census, &reader, *pid, ts);
	census->due.len = 0;
	census->next_at = start + RECOVERY_SHARE * (kt_now_ns() - start);
	kt_proc_files_fini(&reader);
	kt_map_fini(&census->before);
}

static void recover(struct kt_fd_census *census, struct kt_procs *procs)
{
	bool all = !kt_plan_is_scoped(census->plan);
	const struct kt_task *task = NULL;

	census->lost = false;
	while ((task = kt_procs_next(procs, task)))
		if (task->tid > 0 && task->tid == task->tgid && !task->exited &&
		    (all || task->in_target))
			census->pending->queue.failed |= kt_vec_push(&census->due, task->tid) != 0;
}

/* The calls of a task outside the target are not traced, so its descriptors could not be followed.
 */
static void notice_task(struct kt_fd_census *census, const struct kt_record *rec)
{
	int tid = (int)kt_fd_record_number(rec, "pid");
	u64 what = kt_fd_record_number(rec, "what");
	bool in_target = kt_fd_record_number(rec, "target"), due;
	const struct kt_task *before =
		kt_procs_find(rec->trace->procs, what == KT_TASK_FORK ? rec->tid : tid);

	if (what == KT_TASK_SEEN)
		due = (in_target || !kt_plan_is_scoped(census->plan)) && tid != census->command &&
		      (int)kt_fd_record_number(rec, "tgid") == tid;
	else
		due = in_target && before && !before->in_target; /* it has joined a cgroup */
	if (due)
		census->pending->queue.failed |= kt_vec_push(&census->due, tid) != 0;
}

void kt_fd_census_notice(struct kt_fd_census *census, const struct kt_record *rec)
{
	if (rec->kind == KT_RECORD_LOST)
		census->lost = true;
	else if (rec->kind == KT_RECORD_TICK && census->lost && kt_now_ns() >= census->next_at)
		recover(census, rec->trace->procs);
	else if (rec->kind == KT_RECORD_EVENT && rec->event->hidden &&
		 kt_streq(rec->event->name, "task"))
		notice_task(census, rec);
}

void kt_fd_census_gap(struct kt_fd_census *census, u64 from, u64 to)
{
	if (census->plan)
		post(census, 0, from, &(struct kt_fd_news_item){ KT_FD_GAP, .from = to });
}

void kt_fd_census_fini(struct kt_fd_census *census)
{
	kt_map_fini(&census->before);
	kt_vec_fini(&census->due);
}
