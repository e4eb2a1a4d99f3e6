#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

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

static int create_regular(const char *path, bool exists, struct kt_err *err)
{
	char old[PATH_MAX + 8];
	int fd;

	snprintf(old, sizeof(old), "%s.old", path);
	if (exists && rename(path, old))
		return kt_fail(err, -errno,
			       "cannot keep the previous %s as %s: %m; use another name", path,
			       old);
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return kt_fail(err, -errno, "cannot create %s: %m; choose another place with -o",
			       path);
	give_to_sudo_caller(fd);
	return fd;
}

int kt_create_output(const char *path, struct kt_err *err)
{
	bool own_fd = kt_streq(path, "/dev/stdout") || kt_streq(path, "/dev/stderr") ||
		      (kt_starts_with(path, "/dev/fd/") && !strchr(path + 8, '/'));
	struct stat st;
	int fd;

	if (!own_fd) {
		if (lstat(path, &st))
			return create_regular(path, false, err);
		if (S_ISREG(st.st_mode))
			return create_regular(path, true, err);
		if (S_ISLNK(st.st_mode))
			return kt_fail(
				err, -ELOOP,
				"%s is a symbolic link, which ktrace never writes through; remove it or name its target",
				path);
	}
	fd = open_special(path, own_fd);
	if (fd < 0)
		return kt_fail(err, -errno, "cannot write to %s: %m; choose another place with -o",
			       path);
	return fd;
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
