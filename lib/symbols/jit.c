#include "symbols/jit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/proc.h"

#define MAX_FILE_BYTES (128 << 20)
#define MAX_LINE 65536
/* An entry is listed under the region in which it starts, or under LARGE if it exceeds one. */
#define REGION_SHIFT 16
#define LARGE UINT64_MAX

struct entry {
	struct kt_jit_symbol symbol;
	u64 serial;
	const struct entry *earlier;
};

struct kt_jit {
	int fd, pid, inner_pid, uid;
	off_t done;
	u64 count;
	struct kt_map regions;
	struct kt_arena arena;
};

/* A process in a container names the file by the pid that it has there. */
static int inner_pid(int pid)
{
	KT_AUTO_BUF struct kt_buf status = { 0 };
	char path[32], *line, *last;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	if (kt_read_at(AT_FDCWD, path, 1 << 20, &status))
		return pid;
	line = strstr(kt_buf_str(&status), "\nNSpid:");
	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	last = strrchr(line, '\t');
	return last ? (int)strtol(last, NULL, 10) : pid;
}

struct kt_jit *kt_jit_new(int pid, int uid)
{
	struct kt_jit *jit = calloc(1, sizeof(*jit));

	if (jit)
		*jit = (struct kt_jit){ .fd = -1,
					.pid = pid,
					.inner_pid = inner_pid(pid),
					.uid = uid,
					.regions = KT_MAP(const struct entry *) };
	return jit;
}

void kt_jit_free(struct kt_jit *jit)
{
	if (!jit)
		return;
	kt_closep(&jit->fd);
	kt_map_fini(&jit->regions);
	kt_arena_fini(&jit->arena);
	free(jit);
}

/* Anybody can put a file in /tmp. */
static int open_trusted(const struct kt_jit *jit, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat info;

	if (fd < 0 || (!fstat(fd, &info) && S_ISREG(info.st_mode) &&
		       (!info.st_uid || info.st_uid == geteuid() || (int)info.st_uid == jit->uid)))
		return fd;
	close(fd);
	return -1;
}

static int open_map(const struct kt_jit *jit)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", kt_live_thread(jit->pid),
		 jit->inner_pid);
	fd = open_trusted(jit, path);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", jit->pid);
	return fd >= 0 ? fd : open_trusted(jit, path);
}

static void add_line(struct kt_jit *jit, char *line)
{
	struct entry parsed = { .serial = jit->count }, *entry;
	const struct entry **latest;
	char *name;

	parsed.symbol.addr = strtoull(line, &name, 16);
	parsed.symbol.size = strtoull(name, &name, 16);
	name += strspn(name, " \t");
	parsed.symbol.name = kt_arena_dup(&jit->arena, name, strcspn(name, "\r"));
	if (!parsed.symbol.size || !parsed.symbol.name || !*parsed.symbol.name)
		return;
	entry = kt_arena_new(&jit->arena, struct entry);
	latest = kt_map_put_int(&jit->regions, parsed.symbol.size >> REGION_SHIFT ?
						       LARGE :
						       parsed.symbol.addr >> REGION_SHIFT);
	if (!entry || !latest)
		return;
	parsed.earlier = *latest;
	*entry = parsed;
	*latest = entry;
	jit->count++;
}

bool kt_jit_refresh(struct kt_jit *jit)
{
	u64 before = jit->count;
	char block[MAX_LINE];
	ssize_t got;

	if (jit->fd < 0)
		jit->fd = open_map(jit);
	while (jit->fd >= 0 && jit->done < MAX_FILE_BYTES &&
	       (got = pread(jit->fd, block, sizeof(block), jit->done)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', (size_t)(block + got - line))); line = end + 1) {
			*end = '\0';
			add_line(jit, line);
		}
		/* An unfinished line is left for next time, unless it fills the block. */
		if (line == block && got < MAX_LINE)
			break;
		jit->done += line == block ? got : line - block;
	}
	return jit->count != before;
}

const struct kt_jit_symbol *kt_jit_find(const struct kt_jit *jit, u64 addr)
{
	const u64 regions[] = { addr >> REGION_SHIFT, (addr >> REGION_SHIFT) - 1, LARGE };
	const struct entry *best = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		const struct entry **latest = kt_map_get_int(&jit->regions, regions[i]);
		const struct entry *entry = latest ? *latest : NULL;

		while (entry && addr - entry->symbol.addr >= entry->symbol.size)
			entry = entry->earlier;
		if (entry && (!best || entry->serial > best->serial))
			best = entry;
	}
	return best ? &best->symbol : NULL;
}
