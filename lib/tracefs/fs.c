#include "tracefs/fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/suggest.h"

#define USUAL_PATH "/sys/kernel/tracing"
#define MAX_FILE ((size_t)256 << 20)
#define LIST_PATIENCE_NS (30 * NSEC_PER_SEC)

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
	KT_AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	KT_AUTO_CLOSE int mount = -1;
	int fd;

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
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

static int find(char *path, size_t size, struct kt_err *err)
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
	if (fd >= 0 && faccessat(fd, "tracing_on", W_OK, AT_EACCESS)) {
		int rc = -errno;

		close(fd);
		fd = mount_detached();
		fd = fd < 0 ? rc : fd;
	} else if (fd < 0) {
		fd = mount_detached();
	}
	if (fd >= 0 && lockdown && kt_streq(lockdown, "confidentiality")) {
		close(fd);
		fd = -EPERM;
	}
	return fd < 0 ? explain_failure(fd, err) : fd;
}

int kt_tracefs_open(struct kt_tracefs **result, struct kt_err *err)
{
	char path[PATH_MAX];
	int fd = find(path, sizeof(path), err);
	struct kt_tracefs *fs;

	if (fd < 0)
		return fd;
	fs = calloc(1, sizeof(*fs));
	if (!fs || !(fs->path = strdup(path))) {
		free(fs);
		close(fd);
		return kt_nomem(err);
	}
	fs->fd = fd;
	kt_schema_init(&fs->formats);
	*result = fs;
	return 0;
}

void kt_tracefs_close(struct kt_tracefs *fs)
{
	if (!fs)
		return;
	close(fs->fd);
	kt_schema_fini(&fs->formats);
	kt_vec_fini(&fs->events);
	kt_buf_fini(&fs->readme);
	kt_buf_fini(&fs->event_text);
	free(fs->path);
	free(fs);
}

int kt_tracefs_read(struct kt_tracefs *fs, const char *path, struct kt_buf *out)
{
	return kt_read_at(fs->fd, path, MAX_FILE, out);
}

int kt_tracefs_read_list(struct kt_tracefs *fs, const char *path, struct kt_buf *out)
{
	KT_AUTO_BUF struct kt_buf before = { 0 };
	u64 deadline = kt_now_ns() + LIST_PATIENCE_NS;

	for (int readings = 1;; readings++) {
		int rc;

		out->len = 0;
		rc = kt_tracefs_read(fs, path, out);
		if (rc || !out->len ||
		    (out->len == before.len && !memcmp(out->data, before.data, out->len)))
			return rc;
		if (readings > 2 && kt_now_ns() > deadline)
			return -EBUSY;
		before.len = 0;
		kt_buf_add(&before, out->data, out->len);
		if (before.failed)
			return -ENOMEM;
	}
}

bool kt_tracefs_has(struct kt_tracefs *fs, const char *path)
{
	return faccessat(fs->fd, path, F_OK, 0) == 0;
}

int kt_list_dir(int dirfd, const char *path, struct kt_arena *arena, kt_strings *names)
{
	int fd = openat(dirfd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), rc = 0;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir) {
		rc = -errno;
		kt_closep(&fd);
		return rc;
	}
	for (const struct dirent *entry; !rc && (entry = readdir(dir));) {
		const char *name;

		if (entry->d_name[0] == '.')
			continue;
		name = kt_arena_strdup(arena, entry->d_name);
		rc = name ? kt_vec_push(names, name) : -ENOMEM;
	}
	closedir(dir);
	return rc;
}

int kt_tracefs_events(struct kt_tracefs *fs, const kt_strings **events, struct kt_err *err)
{
	char *rest;
	int rc;

	*events = &fs->events;
	if (fs->events.len)
		return 0;
	rc = kt_tracefs_read_list(fs, "available_events", &fs->event_text);
	if (rc == -EBUSY)
		return kt_fail(err, rc,
			       "another tracer keeps changing the list of events; try again");
	if (rc)
		return kt_fail(
			err, rc,
			"cannot read %s/available_events: %s; the kernel needs CONFIG_EVENT_TRACING",
			fs->path, strerror(-rc));
	rest = fs->event_text.data;
	for (char *line; (line = kt_next_line(&rest));)
		if (strchr(line, ':') && !kt_starts_with(line, KT_NAME_PREFIX) &&
		    !kt_starts_with(line, "synthetic:" KT_NAME_PREFIX) &&
		    kt_vec_push(&fs->events, line))
			return kt_nomem(err);
	return 0;
}

static int no_such_event(struct kt_tracefs *fs, const char *pattern, struct kt_err *err)
{
	const char *colon = strchr(pattern, ':');
	struct kt_suggest whole = { .wanted = pattern },
			  name = { .wanted = colon ? colon + 1 : pattern };
	const kt_strings *events;
	char system[KT_SUGGEST_NAME_MAX];

	kt_tracefs_events(fs, &events, NULL);
	kt_vec_for_each(events, event) {
		const char *tail = strchr(*event, ':') + 1;

		snprintf(system, sizeof(system), "%.*s", (int)(tail - 1 - *event), *event);
		kt_suggest_offer(&whole, colon ? *event : system);
		kt_suggest_offer(colon ? &name : &whole, tail);
	}
	kt_err_set(err, true, "no event %s '%s'", strpbrk(pattern, "*?[") ? "matches" : "called",
		   pattern);
	if (kt_suggest_append(&whole, err) || kt_suggest_append(&name, err))
		return -ENOENT;
	if (kt_starts_with(pattern, "syscalls") && !kt_feature(fs, KT_FEATURE_SYSCALLS))
		kt_err_append(err, "; this kernel lacks CONFIG_FTRACE_SYSCALLS");
	else
		kt_err_append(err, "; 'ktrace list' shows the events");
	return -ENOENT;
}

static bool is_file_name(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

int kt_tracefs_event(struct kt_tracefs *fs, const char *system, const char *name,
		     const struct kt_event **result, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_event *event = NULL;
	char path[PATH_MAX];
	int rc = -ENOENT;

	*result = kt_schema_find(&fs->formats, system, name);
	if (*result)
		return 0;
	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	if (is_file_name(system) && is_file_name(name))
		rc = kt_tracefs_read(fs, path, &text);
	if (rc == -ENOENT || rc == -ENOTDIR || rc == -ENAMETOOLONG) {
		snprintf(path, sizeof(path), "%s:%s", system, name);
		return err ? no_such_event(fs, path, err) : -ENOENT;
	}
	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s: %s", fs->path, path, strerror(-rc));
	rc = kt_schema_parse(&fs->formats, system, text.data, text.len, &event, err);
	*result = event;
	return rc;
}

/* @name is NULL for a lone pattern, which may mean a system or an event. */
static bool matches_event(const char *system, const char *name, const char *event)
{
	const char *colon = strchr(event, ':');
	char own_system[NAME_MAX + 1];

	snprintf(own_system, sizeof(own_system), "%.*s", (int)(colon - event), event);
	if (!name)
		return !fnmatch(system, own_system, 0) || !fnmatch(system, colon + 1, 0);
	return (!*system || !fnmatch(system, own_system, 0)) &&
	       (!*name || !fnmatch(name, colon + 1, 0));
}

int kt_tracefs_match(struct kt_tracefs *fs, const char *pattern, kt_strings *matches,
		     struct kt_err *err)
{
	char *whole = kt_arena_strdup(&fs->formats.arena, kt_streq(pattern, "all") ? "*" : pattern);
	KT_AUTO_FREE char *system = whole ? strdup(whole) : NULL;
	size_t before = matches->len;
	const struct kt_event *exact;
	const kt_strings *events;
	char *name;
	int rc;

	if (!system)
		return kt_nomem(err);
	name = strpbrk(system, ":/");
	if (name) {
		whole[name - system] = ':';
		*name++ = '\0';
	}
	/* An exact name spares reading the whole list. The ftrace system cannot be enabled. */
	if (name && !kt_streq(system, "ftrace") &&
	    !kt_tracefs_event(fs, system, name, &exact, NULL))
		return kt_vec_push(matches, whole) ? kt_nomem(err) : 0;
	rc = kt_tracefs_events(fs, &events, err);
	if (rc)
		return rc;
	kt_vec_for_each(events, event)
		if (matches_event(system, name, *event) && kt_vec_push(matches, *event))
			return kt_nomem(err);
	return matches->len > before ? 0 : no_such_event(fs, whole, err);
}
