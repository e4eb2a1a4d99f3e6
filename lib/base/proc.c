#include "base/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/base.h"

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
