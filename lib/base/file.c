#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

#define OLD_NAME_MAX (PATH_MAX + sizeof(KT_OLD_SUFFIX))
#define ATTR_MOUNT_ROOT 0x2000 /* of statx(); older headers lack it */

int kt_write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = write(fd, (const char *)data + done, len - done);

		if (n < 0 && errno != EINTR)
			return -errno;
		if (n > 0)
			done += (size_t)n;
	}
	return 0;
}

int kt_read_fd(int fd, size_t limit, struct kt_buf *out)
{
	for (size_t start = out->len;;) {
		char *to = kt_buf_room(out, 4096);
		ssize_t n;

		if (!to)
			return -ENOMEM;
		/* Some kernel files allocate as much as is asked for. */
		n = read(fd, to, kt_min(out->cap - out->len - 1, (size_t)1 << 20));
		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0) {
			*to = '\0';
			return n ? -errno : 0;
		}
		out->len += (size_t)n;
		if (out->len - start > limit)
			return -EFBIG;
	}
}

int kt_read_at(int dirfd, const char *path, size_t limit, struct kt_buf *out)
{
	KT_AUTO_CLOSE int fd = openat(dirfd, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : kt_read_fd(fd, limit, out);
}

int kt_read_file(const char *path, size_t limit, struct kt_buf *out, struct kt_err *err)
{
	int rc = kt_read_at(AT_FDCWD, path, limit, out);

	if (rc == -EFBIG)
		return kt_fail(err, rc, "%s is larger than the limit of %s", path,
			       kt_size_text(limit).s);
	return rc ? kt_fail(err, rc, "cannot read %s: %s", path, strerror(-rc)) : 0;
}

/* glibc has closefrom() only since 2.34, and Linux close_range since 5.9. */
void kt_close_from(int first)
{
	if (syscall(__NR_close_range, first, ~0U, 0))
		for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;)
			close((int)fd);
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

char *kt_next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : NULL;
}

static void give_to_sudo_caller(int fd)
{
	const char *uid = secure_getenv("SUDO_UID"), *gid = secure_getenv("SUDO_GID");
	s64 user, group;

	if (geteuid() || !uid || !gid || kt_parse_int(uid, 0, UINT32_MAX - 1, &user, NULL) ||
	    kt_parse_int(gid, 0, UINT32_MAX - 1, &group, NULL))
		return;
	if (fchown(fd, (uid_t)user, (gid_t)group))
		return; /* a file system without owners */
}

/* Opens a device, FIFO or link to a descriptor. A regular file swapped in meanwhile is refused. */
static int open_special(const char *path, bool follow)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (follow ? O_APPEND : O_NOFOLLOW));
	struct stat st;

	if (fd >= 0 && !follow && (fstat(fd, &st) || S_ISREG(st.st_mode))) {
		close(fd);
		errno = EEXIST;
		return -1;
	}
	return fd;
}

static const char *old_name(char old[OLD_NAME_MAX], const char *path)
{
	snprintf(old, OLD_NAME_MAX, "%s" KT_OLD_SUFFIX, path);
	return old;
}

static int cannot_keep(const char *path, int rc, struct kt_err *err)
{
	return kt_fail(err, rc,
		       "cannot keep the previous %s as %s" KT_OLD_SUFFIX ": %s; use another name",
		       path, path, strerror(-rc));
}

static int cannot(const char *verb, const char *path, int rc, struct kt_err *err)
{
	return kt_fail(err, rc, "cannot %s %s: %s; choose another place with -o", verb, path,
		       strerror(-rc));
}

static int create_regular(const char *path, bool exists, struct kt_err *err)
{
	char old[OLD_NAME_MAX];
	int fd;

	if (exists && rename(path, old_name(old, path)))
		return cannot_keep(path, -errno, err);
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0) {
		give_to_sudo_caller(fd);
		return fd;
	}
	fd = cannot("create", path, -errno, err);
	if (exists && fd != -EEXIST)
		kt_withdraw_output(path, true);
	return fd;
}

int kt_output_descriptor(const char *path)
{
	s64 fd;

	if (kt_streq(path, "/dev/stdout"))
		return 1;
	if (kt_streq(path, "/dev/stderr"))
		return 2;
	if (!kt_starts_with(path, "/dev/fd/") ||
	    kt_parse_int(path + strlen("/dev/fd/"), 0, INT_MAX, &fd, NULL))
		return -1;
	return (int)fd;
}

/* The type of what is at @path, as in st_mode; 0 for nothing; or -errno. */
static int output_type(const char *path, struct kt_err *err)
{
	struct stat st;

	if (kt_output_descriptor(path) >= 0)
		return S_IFLNK;
	if (lstat(path, &st))
		return errno == ENOENT && *path ? 0 : cannot("create", path, -errno, err);
	if (S_ISLNK(st.st_mode))
		return kt_fail(
			err, -ELOOP,
			"%s is a symbolic link, which ktrace never writes through; remove it or name its target",
			path);
	return (int)(st.st_mode & S_IFMT);
}

int kt_create_folder(const char *path, struct kt_err *err)
{
	/* With a slash at its end, a link would be followed. */
	KT_AUTO_FREE char *name = strdup(path);
	bool made;
	int fd;

	if (!name)
		return kt_nomem(err);
	for (size_t len = strlen(name); len > 1 && name[--len] == '/';)
		name[len] = '\0';
	made = !mkdir(name, 0700);
	if (!made && errno != EEXIST)
		return cannot("create", path, -errno, err);
	fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return cannot("use the folder", path, -errno, err);
	if (made)
		give_to_sudo_caller(fd);
	return fd;
}

int kt_create_output(const char *path, struct kt_err *err)
{
	int type = output_type(path, err), fd;

	if (type < 0)
		return type;
	if (!type || type == S_IFREG)
		return create_regular(path, type, err);
	fd = open_special(path, type == S_IFLNK);
	return fd < 0 ? cannot("write to", path, -errno, err) : fd;
}

int kt_replace_file(const char *path, struct kt_buf *text, unsigned int mode, struct kt_err *err)
{
	int type = output_type(path, err), fd, rc;
	char draft[PATH_MAX + 16];

	if (type && type != S_IFREG)
		return type < 0 ?
			       type :
			       kt_fail(err, -EINVAL,
				       "%s cannot be replaced, since it is not a plain file", path);
	snprintf(draft, sizeof(draft), "%.*s.ktrace-XXXXXX", (int)(basename(path) - path), path);
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return cannot("create", path, -errno, err);
	give_to_sudo_caller(fd);
	rc = fchmod(fd, mode) ? -errno : kt_buf_flush(text, fd);
	if (close(fd) && !rc)
		rc = -errno;
	if (!rc && rename(draft, path))
		rc = -errno;
	if (rc)
		unlink(draft);
	return rc ? cannot("write to", path, rc, err) : 0;
}

void kt_withdraw_output(const char *path, bool displaced)
{
	char old[OLD_NAME_MAX];

	if (displaced)
		rename(old_name(old, path), path);
	else if (output_type(path, NULL) == S_IFREG)
		unlink(path);
}

bool kt_output_displaces(const char *path)
{
	return output_type(path, NULL) == S_IFREG;
}

/* Only trying tells: access() lets root write to /proc, and knows nothing of a full disk. */
static int try_folder(const char *path, bool frees_space)
{
	char probe[PATH_MAX + 16];
	KT_AUTO_CLOSE int fd = -1;

	snprintf(probe, sizeof(probe), "%.*s.ktrace-XXXXXX", (int)(basename(path) - path), path);
	fd = mkostemp(probe, O_CLOEXEC);
	if (fd < 0 || unlink(probe))
		return -errno;
	return frees_space ? 0 : kt_write_all(fd, "", 1);
}

/* Why rename() would refuse to take the name @path from its file; 0 if it would not. */
static int check_movable(const char *path)
{
	char dir[PATH_MAX + 2];
	struct statx st;
	struct stat folder;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_UID, &st))
		return errno == ENAMETOOLONG ? -errno : 0;
	if (S_ISDIR(st.stx_mode))
		return -EISDIR;
	if (st.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
		return -EPERM;
	if (st.stx_attributes & ATTR_MOUNT_ROOT)
		return -EBUSY;
	snprintf(dir, sizeof(dir), "%.*s.", (int)(basename(path) - path), path);
	if (geteuid() && st.stx_uid != geteuid() && !stat(dir, &folder) &&
	    (folder.st_mode & S_ISVTX) && folder.st_uid != geteuid())
		return -EPERM;
	return 0;
}

int kt_check_output(const char *path, struct kt_err *err)
{
	int type = output_type(path, err), rc;
	char old[OLD_NAME_MAX];

	if (type < 0)
		return type;
	if (type == S_IFDIR || type == S_IFSOCK)
		return cannot("write to", path, type == S_IFDIR ? -EISDIR : -ENXIO, err);
	if (type && type != S_IFREG)
		return access(path, W_OK) ? cannot("write to", path, -errno, err) : 0;
	rc = try_folder(path, type && !access(old_name(old, path), F_OK));
	if (rc)
		return cannot("create", path, rc, err);
	rc = type ? check_movable(path) ?: check_movable(old_name(old, path)) : 0;
	return rc ? cannot_keep(path, rc, err) : 0;
}

int kt_create_temp(void)
{
	const char *dirs[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++) {
		int fd;

		if (!dirs[i] || !*dirs[i])
			continue;
		snprintf(path, sizeof(path), "%s/ktrace-XXXXXX", dirs[i]);
		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0) {
			unlink(path);
			return fd;
		}
	}
	return -errno;
}

static bool is_program(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode) && !access(path, X_OK);
}

char *kt_find_program(const char *name)
{
	const char *dirs = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return access(name, F_OK) ? NULL : strdup(name);
	for (dirs = dirs ? dirs : "/usr/local/bin:/usr/bin:/bin"; *name; dirs++) {
		int len = (int)strcspn(dirs, ":");

		snprintf(path, sizeof(path), "%.*s%s/%s", len, dirs, len ? "" : ".", name);
		if (is_program(path))
			return strdup(path);
		dirs += len;
		if (!*dirs)
			break;
	}
	return NULL;
}
