/* Finding tracefs, or mounting it for this process alone, and handing it to libtracefs. */
#include "tracefs/mount.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <mntent.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

#define USUAL_PATH "/sys/kernel/tracing"

static struct {
	pthread_mutex_t lock;
	unsigned int users;
	int fd;
} held = { PTHREAD_MUTEX_INITIALIZER };

/* Shared by those who call libtracefs; fork() takes it for itself. */
static pthread_rwlock_t calls = PTHREAD_RWLOCK_INITIALIZER;

/* A descriptor, or -errno; -ENODEV if @path is something else. */
static int open_if_tracefs(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs st;

	if (fd < 0)
		return -errno;
	if (!fstatfs(fd, &st) && st.f_type == TRACEFS_MAGIC)
		return fd;
	close(fd);
	return -ENODEV;
}

/* libtracefs would settle for debugfs, where a look at tracing/ makes the kernel mount it. */
static int open_mounted_elsewhere(char *path, size_t size)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char strings[2 * PATH_MAX];
	struct mntent entry;
	int fd = -ENODEV;

	while (mounts && fd < 0 && getmntent_r(mounts, &entry, strings, sizeof(strings)))
		if (kt_streq(entry.mnt_type, "tracefs") &&
		    (fd = open_if_tracefs(entry.mnt_dir)) >= 0)
			snprintf(path, size, "%s", entry.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return fd;
}

/* A mount that is attached nowhere, and goes away with its last descriptor. */
static int mount_detached(void)
{
	KT_AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	KT_AUTO_CLOSE int mount = -1;
	int fd;

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	fd = mount < 0 ? -1 : openat(mount, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int explain_failure(int rc, struct kt_err *err)
{
	const char *lockdown = kt_lockdown();

	if (geteuid())
		return kt_fail(
			err, -EACCES,
			"tracing needs root, since only root may use tracefs; run this with sudo");
	if (lockdown && kt_streq(lockdown, "confidentiality"))
		return kt_fail(
			err, -EPERM,
			"the kernel is in lockdown (confidentiality), which forbids tracing even to root; boot with lockdown=integrity, or without Secure Boot");
	if (rc == -ENODEV)
		return kt_fail(err, rc,
			       "this kernel has no tracefs; use one built with CONFIG_FTRACE");
	if (rc == -EROFS)
		return kt_fail(err, rc,
			       "tracefs is read-only here; run 'mount -o remount,rw " USUAL_PATH
			       "', or use a privileged container");
	return kt_fail(
		err, rc,
		"cannot use or mount tracefs: %s; in a container, ask for CAP_SYS_ADMIN, or else run 'mount -t tracefs tracefs " USUAL_PATH
		"'",
		strerror(-rc));
}

static int find(char *path, size_t size, bool *detached, struct kt_err *err)
{
	const char *chosen = secure_getenv("KTRACE_TRACEFS"), *lockdown = kt_lockdown();
	int fd;

	snprintf(path, size, "%s", chosen && *chosen ? chosen : USUAL_PATH);
	fd = open_if_tracefs(path);
	if (fd < 0 && fd != -EACCES && chosen && *chosen)
		return kt_fail(
			err, fd,
			"KTRACE_TRACEFS is %s, but tracefs is not mounted there; unset it, or run 'mount -t tracefs tracefs %s'",
			path, path);
	if (fd < 0)
		fd = open_mounted_elsewhere(path, size);
	*detached = fd < 0 || faccessat(fd, "tracing_on", W_OK, AT_EACCESS);
	if (*detached) {
		int unwritable = fd < 0 ? 0 : -errno;

		kt_closep(&fd);
		fd = mount_detached();
		fd = fd < 0 && unwritable ? unwritable : fd;
	}
	if (fd >= 0 && lockdown && kt_streq(lockdown, "confidentiality")) {
		close(fd);
		fd = -EPERM;
	}
	return fd < 0 ? explain_failure(fd, err) : fd;
}

static void before_fork(void)
{
	pthread_rwlock_wrlock(&calls);
}

static void after_fork(void)
{
	pthread_rwlock_unlock(&calls);
}

static void in_child(void)
{
	pthread_rwlock_init(&calls, NULL);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, in_child);
}

/* Takes over @fd. A path through it goes on working if tracefs is unmounted under a run. */
static int hold(int fd, char *path, bool detached, struct kt_err *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	KT_AUTO_CLOSE int spare = fd;
	char link[32];
	bool has_proc;

	if (held.users)
		return 0;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	has_proc = !access(link, F_OK);
	if (detached && !has_proc)
		return kt_fail(
			err, -ENOENT,
			"cannot reach tracefs without /proc; mount that, or run 'mount -t tracefs tracefs " USUAL_PATH
			"'");
	if (tracefs_set_tracing_dir(has_proc ? link : path))
		return kt_nomem(err);
	pthread_once(&once, watch_forks);
	held.fd = fd;
	spare = -1;
	return 0;
}

int kt_tracefs_open(struct kt_tracefs **result, struct kt_err *err)
{
	const char *fail_at = secure_getenv("KTRACE_FAIL_WRITE");
	char path[PATH_MAX];
	struct kt_tracefs *fs;
	bool detached = false;
	int fd = find(path, sizeof(path), &detached, err), rc;

	if (fd < 0)
		return fd;
	fs = calloc(1, sizeof(*fs) + strlen(path) + 1);
	if (!fs) {
		close(fd);
		return kt_nomem(err);
	}
	pthread_mutex_lock(&held.lock);
	rc = hold(fd, path, detached, err);
	held.users += !rc;
	pthread_mutex_unlock(&held.lock);
	if (rc) {
		free(fs);
		return rc;
	}
	memcpy(fs->path, path, strlen(path));
	fs->detached = detached;
	fs->fail_at = fail_at ? strtoul(fail_at, NULL, 10) : 0;
	kt_schema_init(&fs->formats);
	*result = fs;
	return 0;
}

void kt_tracefs_close(struct kt_tracefs *fs)
{
	if (!fs)
		return;
	pthread_mutex_lock(&held.lock);
	if (!--held.users) {
		tracefs_set_tracing_dir(NULL);
		close(held.fd);
	}
	pthread_mutex_unlock(&held.lock);
	kt_schema_fini(&fs->formats);
	kt_vec_fini(&fs->events);
	kt_buf_fini(&fs->readme);
	kt_buf_fini(&fs->event_text);
	free(fs);
}

void kt_tracefs_close_others(int keep)
{
	int low = kt_min(keep, held.fd), high = kt_max(keep, held.fd);

	for (int fd = 0; fd < high; fd++)
		if (fd != low)
			close(fd);
	kt_close_from(high + 1);
}

struct tracefs_instance *kt_instance_get(const char *dir)
{
	const char *slash = strchr(dir, '/');
	struct tracefs_instance *instance = tracefs_instance_alloc(NULL, slash ? slash + 1 : NULL);

	if (instance)
		pthread_rwlock_rdlock(&calls);
	return instance;
}

void kt_instance_put(struct tracefs_instance **instance)
{
	if (!*instance)
		return;
	tracefs_instance_free(*instance);
	pthread_rwlock_unlock(&calls);
}
