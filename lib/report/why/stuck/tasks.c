/* Waits for other tasks, and for what holds a task back from outside: the kernel, or a cgroup. */
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/cgroup.h"
#include "capture/tasks.h"
#include "report/why/stuck/scene.h"

#define BY_PIDFD 3 /* P_PIDFD */
#define MIN_THROTTLED_PERCENT 20

struct quota {
	u64 periods, throttled;
};

static int status_id(struct kt_scene *scene, int tid, const char *key, size_t depth)
{
	return kt_id_at_depth(kt_proc_read(&scene->text, tid, "status"), key, depth);
}

bool kt_on_exit(struct kt_scene *scene, struct kt_waiter *thread)
{
	int parent;

	if (thread->seen.pulse.state != 'Z')
		return false;
	parent = thread->process->nr_live ? 0 : status_id(scene, thread->tid, "PPid:", 0);
	thread->wait.object =
		thread->process->nr_live ? "the other threads to end" : "its parent to reap it";
	thread->wait.open = true;
	if (parent)
		kt_wait_add_holder(scene, &thread->wait, parent, 0);
	return true;
}

bool kt_on_tracer(struct kt_scene *scene, struct kt_waiter *thread)
{
	int pid;

	if (thread->seen.pulse.state != 't')
		return false;
	pid = status_id(scene, thread->tracer, "Tgid:", 0);
	thread->wait.object = "its tracer";
	thread->wait.unknown = "it is in another pid namespace";
	if (pid)
		kt_wait_add_holder(scene, &thread->wait, pid, thread->tracer);
	return true;
}

bool kt_on_stop(struct kt_scene *scene, struct kt_waiter *thread)
{
	(void)scene;
	thread->wait.object = "SIGCONT";
	return thread->seen.pulse.state == 'T';
}

/* Cuts the last name off a group's path; false at the root, which has no limits. */
static bool climb(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
	return slash && *path;
}

static struct quota read_quota(struct kt_scene *scene, const char *path)
{
	const char *stat = kt_cgroup_read(path, "cpu.stat", &scene->text);

	return (struct quota){ strtoull(kt_proc_field(stat, "nr_periods"), NULL, 10),
			       strtoull(kt_proc_field(stat, "nr_throttled"), NULL, 10) };
}

void kt_note_cgroup(struct kt_scene *scene, struct kt_party *process)
{
	char path[PATH_MAX];

	process->cgroup = kt_scene_printf(
		scene, "%s", kt_cgroup_of(kt_live_thread(process->pid), &scene->text) ?: "/");
	snprintf(path, sizeof(path), "%s", process->cgroup);
	scene->quotas.value_size = sizeof(struct quota);
	do {
		struct quota *quota = kt_map_get_str(&scene->quotas, path) ?
					      NULL :
					      kt_map_put_str(&scene->quotas, path);

		if (quota)
			*quota = read_quota(scene, path);
		if (*kt_cgroup_read(path, "cgroup.freeze", &scene->text) == '1')
			process->frozen_by = kt_scene_printf(scene, "%s", path);
	} while (climb(path));
}

/* A thread in an uninterruptible wait freezes only once that is over. */
bool kt_on_freezer(struct kt_scene *scene, struct kt_waiter *thread)
{
	if (!thread->process->frozen_by || thread->seen.pulse.state == 'D')
		return false;
	thread->wait.object =
		kt_scene_printf(scene, "frozen cgroup %s to be thawed", thread->process->frozen_by);
	return true;
}

bool kt_on_quota(struct kt_scene *scene, struct kt_waiter *thread)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", thread->process->cgroup);
	do {
		const struct quota *before = kt_map_get_str(&scene->quotas, path);
		struct quota now = read_quota(scene, path);
		u64 periods = before ? now.periods - before->periods : 0;
		u64 throttled = before ? now.throttled - before->throttled : 0;

		if (throttled && 100 * throttled >= MIN_THROTTLED_PERCENT * periods) {
			thread->wait.object = kt_scene_printf(
				scene,
				"the CPU quota of cgroup %s, which ran out in %" PRIu64
				" of %" PRIu64 " periods",
				path, throttled, periods);
			return true;
		}
	} while (climb(path));
	return false;
}

/* It is the thread's newest child. */
bool kt_on_vfork(struct kt_scene *scene, struct kt_waiter *thread)
{
	KT_AUTO_VEC kt_tids children = { 0 };
	const char *kernel = thread->seen.kernel;

	if (*kernel && !kt_starts_with(kernel, "kernel_clone") && !strstr(kernel, "vfork"))
		return false;
	kt_parse_tids(kt_proc_read(&scene->text, thread->tid, "task/%d/children", thread->tid),
		      &children);
	thread->wait.object = "a child of vfork() to exec or end";
	thread->wait.unknown = "/proc lists no child";
	if (children.len)
		kt_wait_add_holder(scene, &thread->wait, *kt_vec_last(&children), 0);
	return true;
}

/* Which children a wait is for: those with this id under this key of their status; NULL for all. */
static const char *wanted_children(struct kt_scene *scene, const struct kt_waiter *thread, int *id)
{
	int type = (int)kt_arg(thread, 0);

	*id = (int)kt_arg(thread, 1);
	if (kt_calls(thread, "wait4")) {
		*id = abs(type);
		type = type > 0 ? P_PID : type == -1 ? P_ALL : P_PGID;
	}
	if (type == BY_PIDFD)
		*id = kt_id_at_depth(kt_proc_read(&scene->text, thread->tid, "fdinfo/%d", *id),
				     "NSpid:", thread->process->depth);
	if (type == P_PGID && !*id)
		*id = status_id(scene, thread->tid, "NSpgid:", thread->process->depth);
	return type == P_ALL ? NULL : type == P_PGID ? "NSpgid:" : "NSpid:";
}

bool kt_on_child(struct kt_scene *scene, struct kt_waiter *thread)
{
	KT_AUTO_VEC kt_tids children = { 0 };
	int id;
	const char *key = wanted_children(scene, thread, &id);

	kt_list_children(thread->process->pid, &children);
	kt_vec_for_each(&children, child)
		if (!key || status_id(scene, *child, key, thread->process->depth) == id)
			kt_wait_add_holder(scene, &thread->wait, *child, 0);
	thread->wait.object = "a child to end";
	thread->wait.unknown = "it has no such child, and may be tracing another process";
	return true;
}

static bool has_frame(const struct kt_waiter *thread, const char *prefix)
{
	for (const char *at = thread->seen.kernel; (at = strstr(at, prefix)); at++)
		if (at == thread->seen.kernel || at[-1] == '\n' || at[-1] == '_')
			return true;
	return false;
}

/* By the start of a function's name in the kernel stack. */
static const char *kernel_cause(const struct kt_waiter *thread)
{
	static const char *const causes[][2] = {
		{ "rpc_wait", "an NFS server" },
		{ "nfs_", "an NFS server" },
		{ "fuse_", "the server of a FUSE file system" },
		{ "request_wait_answer", "the server of a FUSE file system" },
		{ "handle_userfault", "the handler of a userfaultfd" },
		{ "handle_over_high", "its cgroup to get below memory.high" },
		{ "refrigerator", "a frozen cgroup to be thawed" },
		{ "percpu_rwsem_wait", "a kernel lock, such as that of a frozen file system" },
		{ "rwsem_down", "a kernel lock" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (has_frame(thread, causes[i][0]))
			return causes[i][1];
	return NULL;
}

static const char *name_disk(struct kt_scene *scene, const struct kt_waiter *thread)
{
	int fd = (int)kt_arg(thread, 0);

	if (!thread->call || thread->call->args[0].kind != KT_ARG_FD)
		return "the disk";
	return kt_scene_printf(scene, "the disk under %s", kt_fd_text(scene, thread->tid, fd));
}

bool kt_on_disk(struct kt_scene *scene, struct kt_waiter *thread)
{
	static const char *const signs[] = {
		"io_schedule",
		"folio_wait_",
		"wait_on_page_",
		"lock_page",
		"folio_lock",
		"wait_on_buffer",
		"lock_buffer",
		"submit_bio",
		"blk_",
		"blkdev_",
		"bio_await",
		"rq_qos_wait",
		"iomap_dio_rw",
		"blockdev_direct_IO",
		"balance_dirty_pages",
		"wb_wait_for",
		"jbd2_",
		"xlog_",
		"xfs_buf_",
		"wait_current_trans",
		"ordered_extent",
		"swap_read",
	};

	if (thread->seen.pulse.state != 'D' || kernel_cause(thread))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (has_frame(thread, signs[i])) {
			thread->wait.object = name_disk(scene, thread);
			return true;
		}
	}
	return false;
}

bool kt_on_kernel(struct kt_scene *scene, struct kt_waiter *thread)
{
	const char *kernel = thread->seen.kernel;
	struct kt_wait *wait = &thread->wait;

	wait->object = kernel_cause(thread);
	if (wait->object || thread->seen.pulse.state != 'D')
		return wait->object;
	wait->object = kt_scene_printf(scene, "something unknown in the kernel%s%.*s",
				       *kernel ? ", at " : "", (int)strcspn(kernel, "+"), kernel);
	return true;
}
