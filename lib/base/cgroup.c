#include "base/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/file.h"

#define USUAL_MOUNT "/sys/fs/cgroup"
#define MAX_LIST ((size_t)64 << 10)
#define ID_DIGITS 64

static bool is_unified(const char *folder)
{
	struct statfs fs;

	return !statfs(folder, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC;
}

const char *kt_cgroup_mount(struct kt_buf *text)
{
	char line[2 * PATH_MAX];
	struct mntent entry;
	FILE *mounts;

	if (is_unified(USUAL_MOUNT))
		return USUAL_MOUNT;
	text->len = 0;
	mounts = setmntent("/proc/self/mounts", "re");
	while (mounts && !text->len && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (kt_streq(entry.mnt_type, "cgroup2") && is_unified(entry.mnt_dir))
			kt_buf_puts(text, entry.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return text->len ? kt_buf_str(text) : NULL;
}

int kt_cgroup_open(const char *path)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *mount = kt_cgroup_mount(&text);
	char folder[PATH_MAX];
	int fd;

	/* A cgroup namespace shows a group outside it as "/../NAME". */
	if (!mount || strstr(path, "/../") || kt_ends_with(path, "/.."))
		return -ENOENT;
	if ((size_t)snprintf(folder, sizeof(folder), "%s%s", mount, path) >= sizeof(folder))
		return -ENAMETOOLONG;
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

const char *kt_cgroup_of(int tid, struct kt_buf *text)
{
	char file[32], *rest;

	snprintf(file, sizeof(file), "/proc/%d/cgroup", tid);
	text->len = 0;
	if (kt_read_at(AT_FDCWD, file, MAX_LIST, text))
		return NULL;
	rest = text->data;
	for (char *line; (line = kt_next_line(&rest));) {
		if (!kt_starts_with(line, "0::/"))
			continue;
		if (kt_ends_with(line, " (deleted)"))
			*strrchr(line, ' ') = '\0';
		return line + strlen("0::");
	}
	/* The kernel leaves the line out until the hierarchy is first mounted. */
	return "/";
}

bool kt_cgroup_is_within(const char *path, const char *group)
{
	size_t len = kt_streq(group, "/") ? 0 : strlen(group);

	return !strncmp(path, group, len) && (!path[len] || path[len] == '/') &&
	       !kt_starts_with(path + len, "/../");
}

static bool cut_prefix(const char **name, const char *end, const char *prefix)
{
	size_t len = strlen(prefix);

	if ((size_t)(end - *name) <= len || memcmp(*name, prefix, len) != 0)
		return false;
	*name += len;
	return true;
}

/* The id in the name of one folder, which ends at *@end. That is moved to the id's end. */
static const char *id_in(const char *name, const char **end)
{
	static const char *const engines[] = { "docker-", "libpod-", "cri-containerd-", "crio-",
					       "nerdctl-" };
	const size_t suffix = strlen(".scope");
	const char *colon = memrchr(name, ':', (size_t)(*end - name));

	if ((size_t)(*end - name) > suffix && !memcmp(*end - suffix, ".scope", suffix)) {
		*end -= suffix;
		/* Run by hand, these take any name for an id. */
		if (cut_prefix(&name, *end, "runc-") || cut_prefix(&name, *end, "crun-"))
			return name;
	}
	/* SLICE:PREFIX:ID was meant for systemd, and given to the cgroupfs driver. */
	if (colon)
		name = colon + 1;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (cut_prefix(&name, *end, engines[i]))
			break;
	/* This leaves out "libpod-conmon-ID", which is the monitor beside a container. */
	return *end - name == ID_DIGITS && strspn(name, "0123456789abcdef") == ID_DIGITS ? name :
											   NULL;
}

const char *kt_cgroup_container(const char *path, size_t *len)
{
	const char *found = NULL;

	for (const char *name = path; *name; name = strchrnul(name, '/')) {
		const char *end, *id;

		name += *name == '/';
		end = strchrnul(name, '/');
		id = id_in(name, &end);
		if (id) {
			found = id;
			*len = (size_t)(end - id);
		}
	}
	return found;
}
