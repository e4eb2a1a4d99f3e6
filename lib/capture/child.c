#include "capture/child.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/tasks.h"

#define GRACE_NS (2 * NSEC_PER_SEC)
#define ARGV_PADDING 64
#define MAX_GROUPS 256

/* Shared memory lets the two talk without a system call. */
struct kt_child_page {
	atomic_bool go;
	atomic_int error;
	bool went; /* as far as its exec */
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
	const char **inherited = launch->env;
	size_t count = 0, kept = 3;

	while (inherited[count])
		count++;
	launch->env = kt_arena_array(arena, count + kept + 1, sizeof(*launch->env));
	if (!launch->env || !(launch->env[0] = kt_arena_printf(arena, "HOME=%s", user->pw_dir)) ||
	    !(launch->env[1] = kt_arena_printf(arena, "USER=%s", user->pw_name)) ||
	    !(launch->env[2] = kt_arena_printf(arena, "LOGNAME=%s", user->pw_name)))
		return -ENOMEM;
	for (const char **entry = inherited; *entry; entry++)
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

static bool changes_identity(const struct launch *launch)
{
	uid_t uid = launch->change_user ? launch->uid : getuid();
	gid_t gid = launch->change_user ? launch->gid : getgid();
	struct stat st;

	if (geteuid() || stat(launch->path, &st))
		return false;
	return (st.st_mode & S_ISUID && st.st_uid != uid) ||
	       (st.st_mode & S_ISGID && st.st_gid != gid) ||
	       (uid && getxattr(launch->path, "security.capability", NULL, 0) > 0);
}

bool kt_command_changes_identity(const struct kt_target *target)
{
	KT_AUTO_FREE char *path = target->argv ? kt_find_program(target->argv[0]) : NULL;
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	struct launch launch = { path, .env = (const char **)environ };

	return path && !(target->user && prepare_user(&launch, target->user, &arena, NULL)) &&
	       changes_identity(&launch);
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
	shared->went = true;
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
	struct launch launch = { path, padded_copy(target->argv, &arena),
				 target->env ? (const char **)target->env : (const char **)environ,
				 files };
	int parent = getpid(), pid, rc, ends[2];
	KT_AUTO_CLOSE int closed_by_exec = -1;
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
	child->can_hold = changes_identity(&launch) && !pipe2(ends, O_CLOEXEC);
	if (child->can_hold) {
		child->hold_fd = ends[0];
		closed_by_exec = ends[1];
	}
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

/*
 * The exec closes the pipe's other end, and the kernel tells of that with a signal of our choice.
 * ptrace could stop it there too, but a traced exec may be denied its new identity.
 */
void kt_child_hold(struct kt_child *child)
{
	child->held = child->can_hold && !fcntl(child->hold_fd, F_SETOWN, child->pid) &&
		      !fcntl(child->hold_fd, F_SETSIG, SIGSTOP) &&
		      !fcntl(child->hold_fd, F_SETFL, O_ASYNC);
}

void kt_child_resume(struct kt_child *child)
{
	if (!child->can_hold)
		return;
	fcntl(child->hold_fd, F_SETFL, 0);
	close(child->hold_fd);
	if (child->held)
		kill(child->pid, SIGCONT);
	child->can_hold = child->held = false;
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
	kt_tids children = { 0 };

	if (depth < 64 && kt_proc_is_ours())
		kt_list_children(pid, &children);
	kill(pid, sig);
	kill(pid, SIGCONT);
	kt_vec_for_each(&children, it)
		signal_tree(*it, sig, depth + 1);
	kt_vec_fini(&children);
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
	bool died_early;
	int error;

	kt_child_resume(child);
	if (child->pid && !child->reaped) {
		if (kt_child_has_ended(child))
			await(child, 0);
		else
			terminate(child);
	}
	if (!child->shared)
		return 0;
	error = child->released ? child->shared->error : 0;
	died_early = child->released && child->status && !child->shared->went;
	munmap(child->shared, sizeof(*child->shared));
	child->shared = NULL;
	if (died_early)
		return kt_fail(err, -ECHILD, "%s was killed before it started", child->name);
	if (error == ENOENT)
		return kt_fail(err, KT_NO_COMMAND,
			       "cannot run %s: its interpreter or loader is missing", child->name);
	return error ? kt_fail(err, -error, "cannot run %s: %s", child->name, strerror(error)) : 0;
}
