#include "symbols/jit/map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/doubts.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/units.h"
#include "symbols/jit/jvm.h"

#define MAX_FILE_BYTES (128 << 20)
#define MAX_LINE 65536
/* An entry is listed under each page that it touches, or if those are many, under LARGE. */
#define PAGE_BITS 12
#define MAX_PAGES 16
#define LARGE UINT64_MAX
/* A JVM is asked again this soon for code that has no name, and this soon anyway. */
#define ASK_PAUSE_NS NSEC_PER_SEC
#define ASK_STALE_NS (3 * NSEC_PER_SEC)

struct entry {
	struct kt_jit_symbol symbol;
	u64 serial;
};

struct listing {
	const struct entry *entry;
	const struct listing *earlier;
};

struct kt_jit {
	int pid, uid;
	int tmp_fd; /* the process's /tmp, which can be reached only while it lives */
	char name[32];
	int fd;
	off_t done;
	u64 last_line; /* a hash of the bytes before @done, to tell if they are written over */
	u64 read_at;
	bool asks;
	u64 asked_at, answered_at;
	const struct kt_log *log;
	u64 count;
	struct kt_map pages;
	struct kt_arena arena;
};

/* A process in a container names the file by the pid that it has there. */
static int inner_pid(int pid)
{
	KT_AUTO_BUF struct kt_buf status = { 0 };
	const char *ids = kt_proc_field(kt_proc_read(&status, pid, "status"), "NSpid:");

	for (char *end; *ids >= '0' && *ids <= '9'; ids = end + (*end == '\t'))
		pid = (int)strtol(ids, &end, 10);
	return pid;
}

struct kt_jit *kt_jit_new(int pid, int uid, bool asks, const struct kt_log *log)
{
	struct kt_jit *jit = calloc(1, sizeof(*jit));
	char path[32];

	if (!jit)
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", kt_live_thread(pid));
	*jit = (struct kt_jit){ .pid = pid,
				.uid = uid,
				.tmp_fd = open(path, O_PATH | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW),
				.fd = -1,
				.asks = asks && kt_is_jvm(pid),
				.answered_at = kt_now_ns(), /* one that has just started is deaf */
				.log = log,
				.pages = KT_MAP(const struct listing *) };
	snprintf(jit->name, sizeof(jit->name), "perf-%d.map", inner_pid(pid));
	return jit;
}

void kt_jit_free(struct kt_jit *jit)
{
	if (!jit)
		return;
	kt_closep(&jit->fd);
	kt_closep(&jit->tmp_fd);
	kt_map_fini(&jit->pages);
	kt_arena_fini(&jit->arena);
	free(jit);
}

/* Anybody can put a file in /tmp. */
static int open_trusted(const struct kt_jit *jit, int folder, const char *path)
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat info;

	if (fd < 0 || (!fstat(fd, &info) && S_ISREG(info.st_mode) &&
		       (!info.st_uid || info.st_uid == geteuid() || (int)info.st_uid == jit->uid)))
		return fd;
	close(fd);
	return -1;
}

static int open_map(const struct kt_jit *jit)
{
	int fd = open_trusted(jit, jit->tmp_fd, jit->name);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", jit->pid);
	return fd >= 0 ? fd : open_trusted(jit, AT_FDCWD, path);
}

static void list_under(struct kt_jit *jit, const struct entry *entry, u64 page)
{
	const struct listing **latest = kt_map_put_int(&jit->pages, page);
	struct listing *listing = latest ? kt_arena_new(&jit->arena, struct listing) : NULL;

	if (listing) {
		*listing = (struct listing){ entry, *latest };
		*latest = listing;
	}
}

static void add_line(struct kt_jit *jit, char *line, u64 since)
{
	struct kt_jit_symbol symbol = { .since = since };
	const struct kt_jit_symbol *known;
	struct entry *entry;
	char *name;

	symbol.addr = strtoull(line, &name, 16);
	symbol.size = strtoull(name, &name, 16);
	name += strspn(name, " \t");
	name[strcspn(name, "\r")] = '\0';
	known = kt_jit_find(jit, symbol.addr, KT_JIT_LATEST);
	if (symbol.addr + symbol.size <= symbol.addr || !*name ||
	    (known && known->addr == symbol.addr && known->size == symbol.size &&
	     kt_streq(known->name, name)))
		return;
	symbol.name = kt_arena_strdup(&jit->arena, name);
	entry = symbol.name ? kt_arena_new(&jit->arena, struct entry) : NULL;
	if (!entry)
		return;
	*entry = (struct entry){ symbol, jit->count++ };
	if (symbol.size >> PAGE_BITS >= MAX_PAGES)
		list_under(jit, entry, LARGE);
	else
		for (u64 page = symbol.addr >> PAGE_BITS;
		     page <= (symbol.addr + symbol.size - 1) >> PAGE_BITS; page++)
			list_under(jit, entry, page);
}

static u64 hash_before_done(const struct kt_jit *jit)
{
	char bytes[128];
	off_t from = kt_max(jit->done - (off_t)sizeof(bytes), (off_t)0);
	ssize_t got = pread(jit->fd, bytes, (size_t)(jit->done - from), from);

	return kt_hash(bytes, got > 0 ? (size_t)got : 0);
}

/* Lines are spread evenly, by their ends, over the time from @from to @to. */
static void read_lines(struct kt_jit *jit, off_t size, u64 from, u64 to)
{
	double pace = (double)(to - from) / (double)(size - jit->done);
	off_t first = jit->done;
	char block[MAX_LINE];
	ssize_t got;

	while (jit->done < size &&
	       (got = pread(jit->fd, block, (size_t)kt_min(size - jit->done, (off_t)MAX_LINE),
			    jit->done)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', (size_t)(block + got - line))); line = end + 1) {
			*end = '\0';
			add_line(
				jit, line,
				from + (u64)(pace * (double)(jit->done - first + end + 1 - block)));
		}
		/* An unfinished line is left for next time, unless it fills the block. */
		if (line == block && got < MAX_LINE)
			break;
		jit->done += line == block ? got : line - block;
	}
	jit->last_line = hash_before_done(jit);
}

static u64 written_at(const struct stat *info, u64 now)
{
	double age = (double)kt_wall_ns() - (double)info->st_mtim.tv_sec * 1e9 -
		     (double)info->st_mtim.tv_nsec;

	return age <= 0 ? now : age < (double)now ? now - (u64)age : 0;
}

/* A map that is written whole says nothing of when its code came, but that it was after @since. */
static bool read_news(struct kt_jit *jit, u64 since, bool whole)
{
	u64 before = jit->count, now = kt_now_ns();
	struct stat info;

	jit->read_at = now;
	if (jit->fd < 0)
		jit->fd = open_map(jit);
	if (jit->fd < 0 || fstat(jit->fd, &info))
		return false;
	whole |= jit->done && hash_before_done(jit) != jit->last_line;
	jit->done = whole ? 0 : jit->done;
	since = jit->count ? since : 0;
	if (kt_min(info.st_size, (off_t)MAX_FILE_BYTES) > jit->done)
		read_lines(jit, kt_min(info.st_size, (off_t)MAX_FILE_BYTES), since,
			   whole || !since ? since : kt_max(written_at(&info, now), since));
	return jit->count != before;
}

bool kt_jit_refresh(struct kt_jit *jit)
{
	return read_news(jit, jit->read_at, false);
}

const struct kt_jit_symbol *kt_jit_find(const struct kt_jit *jit, u64 addr, u64 when)
{
	const u64 pages[] = { addr >> PAGE_BITS, LARGE };
	const struct entry *latest = NULL, *first = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		const struct listing **list = kt_map_get_int(&jit->pages, pages[i]);

		for (const struct listing *it = list ? *list : NULL; it; it = it->earlier) {
			const struct entry *entry = it->entry;

			if (addr - entry->symbol.addr >= entry->symbol.size)
				continue;
			if (entry->symbol.since <= when) {
				latest = latest && latest->serial > entry->serial ? latest : entry;
				break;
			}
			first = first && first->serial < entry->serial ? first : entry;
		}
	}
	return latest ? &latest->symbol : first ? &first->symbol : NULL;
}

/* The file is taken away again, unless it was there already. One that exits may leave a last. */
static void ask_jvm(struct kt_jit *jit)
{
	bool was_there = !faccessat(jit->tmp_fd, jit->name, F_OK, AT_SYMLINK_NOFOLLOW);
	struct kt_err err = { 0 };
	int rc;

	jit->asked_at = kt_max(kt_now_ns(), jit->answered_at + ASK_PAUSE_NS);
	rc = kt_jvm_write_map(jit->pid, jit->asked_at, &err);
	if (rc && rc != -ESRCH)
		kt_doubt(jit->log, "symbols", "the JVM %d did not name its code: %s", jit->pid,
			 err.msg);
	kt_closep(&jit->fd);
	jit->fd = -1;
	read_news(jit, jit->answered_at, true);
	if (!was_there && jit->fd >= 0)
		unlinkat(jit->tmp_fd, jit->name, 0);
	jit->asks = !rc;
	jit->answered_at = kt_now_ns();
}

const struct kt_jit_symbol *kt_jit_at(struct kt_jit *jit, u64 addr, u64 when)
{
	u64 needed = when == KT_JIT_LATEST ? kt_now_ns() : when;

	if (!jit->asks && needed > jit->read_at)
		kt_jit_refresh(jit);
	else if (jit->asks && needed > jit->asked_at &&
		 (needed - jit->asked_at > ASK_STALE_NS ||
		  (when != KT_JIT_LATEST && !kt_jit_find(jit, addr, when))))
		ask_jvm(jit);
	return kt_jit_find(jit, addr, when);
}
