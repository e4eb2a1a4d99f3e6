/* The kernel stamps events by its own monotonic clock, which a time namespace shifts for us. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

static s64 shift;

/* A process's file tells of the namespace that its children get, which need not be its own. */
static bool read_shift(const char *process)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct stat ours, theirs;
	char path[64], *at;

	snprintf(path, sizeof(path), "/proc/%s/ns/time_for_children", process);
	if (stat("/proc/self/ns/time", &ours) || stat(path, &theirs) ||
	    ours.st_ino != theirs.st_ino)
		return false;
	snprintf(path, sizeof(path), "/proc/%s/timens_offsets", process);
	if (kt_read_at(AT_FDCWD, path, 4096, &text) ||
	    !(at = strstr(kt_buf_str(&text), "monotonic")))
		return false;
	shift = strtoll(at + strlen("monotonic"), &at, 10) * (s64)NSEC_PER_SEC;
	shift += strtoll(at, NULL, 10);
	return true;
}

static void find_shift(void)
{
	int saved = errno;
	char parent[16];

	snprintf(parent, sizeof(parent), "%d", getppid());
	if (!read_shift("self"))
		read_shift(parent);
	errno = saved;
}

u64 kt_now_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct timespec now;

	pthread_once(&once, find_shift);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec - (u64)shift;
}
