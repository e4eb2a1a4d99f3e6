#include "base/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

#define USUAL_MOUNT "/sys/fs/cgroup"
#define MAX_LIST ((size_t)64 << 10)
#define ID_DIGITS 64
#define FILEID_KERNFS 0xfe
#define INITIAL_NAMESPACE 0xEFFFFFFBU /* its inode, on every kernel */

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

char *kt_cgroup_read(const char *path, const char *file, struct kt_buf *text)
{
	KT_AUTO_CLOSE int folder = kt_cgroup_open(path);

	text->len = 0;
	if (folder >= 0)
		kt_read_at(folder, file, MAX_LIST, text);
	return (char *)kt_buf_str(text);
}

static int add_children(const char *path, struct kt_arena *arena, kt_strings *groups)
{
	int fd = kt_cgroup_open(path), rc = 0;
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder) {
		kt_closep(&fd);
		return fd < 0 ? fd : -ENOMEM;
	}
	for (const struct dirent *it; !rc && (it = readdir(folder));) {
		const char *child;

		if (it->d_type != DT_DIR || kt_streq(it->d_name, ".") || kt_streq(it->d_name, ".."))
			continue;
		child = kt_arena_printf(arena, "%s/%s", path[1] ? path : "", it->d_name);
		rc = child ? kt_vec_push(groups, child) : -ENOMEM;
	}
	closedir(folder);
	return rc;
}

int kt_cgroup_list(const char *path, struct kt_arena *arena, kt_strings *groups)
{
	size_t first = groups->len;
	int rc = kt_vec_push(groups, path) ?: add_children(path, arena, groups);

	/* A subgroup may go at any moment. */
	for (size_t i = first + 1; !rc && i < groups->len; i++)
		if (add_children(groups->items[i], arena, groups) == -ENOMEM)
			rc = -ENOMEM;
	return rc;
}

int kt_cgroup_by_id(u64 id, struct kt_buf *out)
{
	KT_AUTO_FREE struct file_handle *handle = malloc(sizeof(*handle) + sizeof(id));
	KT_AUTO_CLOSE int root = kt_cgroup_open("/"), fd = -1;
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *mount = kt_cgroup_mount(&text);
	char link[32], folder[PATH_MAX];

	if (!handle || root < 0 || !mount)
		return handle ? -ENOENT : -ENOMEM;
	*handle = (struct file_handle){ sizeof(id), FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(root, handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!realpath(link, folder) || !kt_cgroup_is_within(folder, mount))
		return -ENOENT;
	kt_buf_puts(out, folder[strlen(mount)] ? folder + strlen(mount) : "/");
	return 0;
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

const char *kt_cgroup_at(const char *folder, struct kt_buf *text)
{
	KT_AUTO_FREE char *whole = realpath(folder, NULL);
	struct stat st;

	if (!whole || !is_unified(whole) || stat(whole, &st) || !S_ISDIR(st.st_mode))
		return NULL;
	text->len = 0;
	for (char *rest = whole; (rest = strchr(rest + 1, '/'));) {
		bool is_mount;

		*rest = '\0';
		is_mount = is_unified(whole);
		*rest = '/';
		if (is_mount) {
			kt_buf_puts(text, rest);
			return text->failed ? NULL : kt_buf_str(text);
		}
	}
	return "/";
}

bool kt_in_cgroup_namespace(void)
{
	struct stat st;

	return !stat("/proc/self/ns/cgroup", &st) && st.st_ino != INITIAL_NAMESPACE;
}

bool kt_cgroup_has_perf(void)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_read_at(AT_FDCWD, "/proc/self/cgroup", MAX_LIST, &text);
	return !strstr(kt_buf_str(&text), "perf_event:") &&
	       !strstr(kt_buf_str(&text), "perf_event,");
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
