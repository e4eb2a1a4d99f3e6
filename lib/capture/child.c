#include "capture/child.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define GRACE_NS (2 * NSEC_PER_SEC)
#define ARGV_PADDING 64
#define MAX_GROUPS 256

/* Shared memory lets the two talk without a system call. */
struct kt_child_page {
	atomic_bool go;
	atomic_int error;
};

/* All that needs memory is worked out before the fork. */
struct launch {
	const char *path;
	const char *const *argv;
	const char **env;
	const struct rlimit *files;
	bool change_user;
	uid_t uid;
	gid_t gid, groups[MAX_GROUPS];
	int nr_groups;
};

/* A probe on execve reads past the last argument, where the environment would otherwise be. */
static const char *const *padded_copy(const char *const *argv, struct kt_arena *arena)
{
	size_t count = 0;
	const char **copy;

	while (argv[count])
		count++;
	copy = kt_arena_array(arena, count + ARGV_PADDING, sizeof(*copy));
	return copy ? memcpy(copy, argv, count * sizeof(*copy)) : NULL;
}

static int prepare_environment(struct launch *launch, const struct passwd *user,
			       struct kt_arena *arena)
{
	size_t count = 0, kept = 3;

	while (environ[count])
		count++;
	launch->env = kt_arena_array(arena, count + kept + 1, sizeof(*launch->env));
	if (!launch->env || !(launch->env[0] = kt_arena_printf(arena, "HOME=%s", user->pw_dir)) ||
	    !(launch->env[1] = kt_arena_printf(arena, "USER=%s", user->pw_name)) ||
	    !(launch->env[2] = kt_arena_printf(arena, "LOGNAME=%s", user->pw_name)))
		return -ENOMEM;
	for (char **entry = environ; *entry; entry++)
		if (!kt_starts_with(*entry, "HOME=") && !kt_starts_with(*entry, "USER=") &&
		    !kt_starts_with(*entry, "LOGNAME="))
			launch->env[kept++] = *entry;
	return 0;
}

static int prepare_user(struct launch *launch, const char *name, struct kt_arena *arena,
			struct kt_err *err)
{
	const struct passwd *user = getpwnam(name);
	s64 uid;

	if (!user && !kt_parse_int(name, 0, UINT32_MAX, &uid, NULL))
		user = getpwuid((uid_t)uid);
	if (!user)
		return kt_mistake(err, "no user '%s'; 'getent passwd' lists the users", name);
	launch->change_user = true;
	launch->uid = user->pw_uid;
	launch->gid = user->pw_gid;
	launch->nr_groups = MAX_GROUPS;
	getgrouplist(user->pw_name, user->pw_gid, launch->groups, &launch->nr_groups);
	launch->nr_groups = kt_min(launch->nr_groups, MAX_GROUPS);
	return prepare_environment(launch, user, arena) ? kt_nomem(err) : 0;
}

/* A signal that comes before the exec should do what it would after. */
static void drop_handlers(void)
{
	struct sigaction action;

	for (int sig = 1; sig < SIGRTMIN; sig++)
		if (!sigaction(sig, NULL, &action) && action.sa_handler != SIG_IGN)
			signal(sig, SIG_DFL);
}

/* A probe on execve cannot read a page that the child has not used since the fork. */
static void touch_words(const char *const *argv)
{
	for (; *argv; argv++)
		for (const volatile char *c = *argv; *c; c++)
			continue;
}

__attribute__((noreturn)) static void run(const struct launch *launch, struct kt_child_page *shared,
					  int parent)
{
	const char *slash = strrchr(launch->path, '/');
	int self = getpid();

	drop_handlers();
	prctl(PR_SET_NAME, slash ? slash + 1 : launch->path);
	setrlimit(RLIMIT_NOFILE, launch->files);
	if (launch->change_user && (setgroups((size_t)launch->nr_groups, launch->groups) ||
				    setgid(launch->gid) || setuid(launch->uid))) {
		shared->error = errno;
		_exit(126);
	}
	/* If the parent dies first, wake and give up. After the exec this signal is harmless. */
	prctl(PR_SET_PDEATHSIG, SIGCONT);
	while (!shared->go) {
		if (getppid() != parent)
			_exit(126);
		kill(self, SIGSTOP);
	}
	touch_words(launch->argv);
	/* With a slash in the path this does not search, but it does run a bare script with sh. */
	execvpe(launch->path, (char *const *)launch->argv, (char *const *)launch->env);
	shared->error = errno;
	_exit(errno == ENOENT ? 127 : 126);
}

static void note_status(struct kt_child *child, int status)
{
	child->reaped = true;
	child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void await(struct kt_child *child, int options)
{
	int status = 0;

	while (waitpid(child->pid, &status, options) < 0 && errno == EINTR)
		continue;
	if (!WIFSTOPPED(status))
		note_status(child, status);
}

int kt_child_start(struct kt_child *child, const struct kt_target *target,
		   const struct rlimit *files, void (*announce)(void *ctx), void *ctx,
		   struct kt_err *err)
{
	KT_AUTO_FREE char *path = kt_find_program(target->argv[0]);
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	struct launch launch = { path, padded_copy(target->argv, &arena), (const char **)environ,
				 files };
	int parent = getpid(), pid, rc;
	void *page;

	if (!launch.argv)
		return kt_nomem(err);
	if (!path)
		return kt_fail(err, KT_NO_COMMAND, "%s: command not found; check its name and PATH",
			       target->argv[0]);
	rc = target->user ? prepare_user(&launch, target->user, &arena, err) : 0;
	if (rc)
		return rc;
	page = mmap(NULL, sizeof(*child->shared), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return kt_nomem(err);
	child->shared = page;
	child->name = target->argv[0];
	pid = fork();
	if (pid < 0)
		return kt_fail(err, -errno, "cannot start %s: %m", child->name);
	if (!pid) {
		if (announce)
			announce(ctx);
		run(&launch, child->shared, parent);
	}
	child->pid = pid;
	await(child, WUNTRACED);
	if (child->reaped && child->shared->error)
		return kt_fail(err, -child->shared->error,
			       "cannot become user %s: %s; run this with sudo", target->user,
			       strerror(child->shared->error));
	return child->reaped ?
		       kt_fail(err, -ECHILD, "%s was killed before it started", child->name) :
		       0;
}

void kt_child_release(struct kt_child *child)
{
	if (!child->pid)
		return;
	child->released = true;
	child->shared->go = true;
	kill(child->pid, SIGCONT);
}

bool kt_child_has_ended(const struct kt_child *child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

/* Children are listed before their parent is signalled, since they are adopted when it dies. */
static void signal_tree(int pid, int sig, int depth)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf children = { 0 };
	kt_strings tids = { 0 };
	char path[64], *end;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	if (depth < 64 && kt_proc_is_ours())
		kt_list_dir(AT_FDCWD, path, &arena, &tids);
	kt_vec_for_each(&tids, tid) {
		snprintf(path, sizeof(path), "/proc/%d/task/%s/children", pid, *tid);
		kt_read_at(AT_FDCWD, path, 1 << 20, &children);
	}
	kt_vec_fini(&tids);
	kill(pid, sig);
	kill(pid, SIGCONT);
	for (const char *at = kt_buf_str(&children); (pid = (int)strtol(at, &end, 10)) > 0;
	     at = end)
		signal_tree(pid, sig, depth + 1);
}

static void terminate(struct kt_child *child)
{
	u64 deadline = kt_now_ns() + GRACE_NS;

	if (child->released)
		signal_tree(child->pid, SIGTERM, 0);
	while (child->released && !kt_child_has_ended(child) && kt_now_ns() < deadline)
		usleep(5000);
	if (!kt_child_has_ended(child))
		signal_tree(child->pid, SIGKILL, 0);
	await(child, 0);
	child->status = 0;
}

int kt_child_finish(struct kt_child *child, struct kt_err *err)
{
	int error;

	if (child->pid && !child->reaped) {
		if (kt_child_has_ended(child))
			await(child, 0);
		else
			terminate(child);
	}
	if (!child->shared)
		return 0;
	error = child->released ? child->shared->error : 0;
	munmap(child->shared, sizeof(*child->shared));
	child->shared = NULL;
	if (error == ENOENT)
		return kt_fail(err, KT_NO_COMMAND,
			       "cannot run %s: its interpreter or loader is missing", child->name);
	return error ? kt_fail(err, -error, "cannot run %s: %s", child->name, strerror(error)) : 0;
}
