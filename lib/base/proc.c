#include "base/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

#define MAX_FILE ((size_t)64 << 20)

char *kt_proc_read(struct kt_buf *text, int tid, const char *fmt, ...)
{
	char path[96];
	int len = snprintf(path, sizeof(path), "/proc/%d/", tid);
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(path + len, sizeof(path) - (size_t)len, fmt, ap);
	va_end(ap);
	text->len = 0;
	if (kt_read_at(AT_FDCWD, path, MAX_FILE, text))
		text->len = 0;
	return (char *)kt_buf_str(text);
}

const char *kt_proc_field(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key) + strspn(at + strlen(key), " \t");
	return "";
}

static bool has_exited(int tid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	return readlink(path, &first, 1) < 0 && errno == ENOENT;
}

int kt_live_thread(int pid)
{
	char path[32];
	int live = pid;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	dir = has_exited(pid) ? opendir(path) : NULL;
	if (!dir)
		return pid;
	for (const struct dirent *entry; live == pid && (entry = readdir(dir));)
		if (atoi(entry->d_name) > 0 && !has_exited(atoi(entry->d_name)))
			live = atoi(entry->d_name);
	closedir(dir);
	return live;
}
