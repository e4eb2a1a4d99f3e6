#include "capture/read/ftrace.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/page.h"

#define MAX_CPUS 65536

struct ftrace_ring {
	struct kt_ring ring;
	struct kt_cpu_reader reader;
	struct kt_tracefs *fs;
	const char *dir;
	size_t page_size;
	size_t max_pages, pages_left; /* in one round, which must end however fast events come */
	u64 round;
	bool mono;
	bool overwrites; /* by design, so that what went before the first page is no loss */
	u64 reported;
};

int kt_list_cpus(const char *which, kt_cpus *cpus, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char path[64], *at;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", which);
	if (kt_read_at(AT_FDCWD, path, 1 << 20, &text))
		kt_buf_printf(&text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	for (at = (char *)kt_buf_str(&text); *at >= '0' && *at <= '9'; at += *at == ',') {
		long first = strtol(at, &at, 10),
		     last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		for (long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			if (kt_vec_push(cpus, (int)cpu))
				return kt_nomem(err);
	}
	return cpus->len ? 0 : kt_fail(err, -ENODEV, "%s lists no CPUs", path);
}

/* The first @count of these of the CPU's statistics. All together are what it was given to write.
 */
static u64 add_statistics(const struct ftrace_ring *self, size_t count)
{
	static const char *const keys[] = { "\noverrun:", "\ncommit overrun:", "\ndropped events:",
					    "entries:", "\nread events:" };
	KT_AUTO_BUF struct kt_buf stats = { 0 };
	char file[64];
	u64 total = 0;

	snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", self->ring.cpu);
	kt_tracefs_read_in(self->fs, self->dir, file, &stats);
	for (size_t i = 0; i < kt_min(count, ARRAY_SIZE(keys)); i++) {
		const char *at = strstr(kt_buf_str(&stats), keys[i]);

		total += at ? strtoull(at + strlen(keys[i]), NULL, 10) : 0;
	}
	return total;
}

u64 kt_ring_written(const struct kt_ring *ring)
{
	return add_statistics(container_of(ring, struct ftrace_ring, ring), SIZE_MAX);
}

/* The losses that the statistics show and the stream does not yet. */
static u64 unreported(const struct ftrace_ring *self, bool all_kinds)
{
	u64 total = add_statistics(self, all_kinds ? 3 : 1);

	return total > self->reported ? total - self->reported : 0;
}

/*
 * A full page has no room for the count of what was lost before it. The statistics always have
 * it, though they may be a moment ahead; going by them alone keeps the total exact.
 */
static u64 count_losses(struct ftrace_ring *self, bool all_kinds)
{
	u64 lost = unreported(self, all_kinds);

	self->reported += lost;
	return self->overwrites ? 0 : lost;
}

static bool read_ring(struct kt_ring *ring, u64 now, bool last, struct kt_buf *out)
{
	struct ftrace_ring *self = container_of(ring, struct ftrace_ring, ring);
	struct kt_ring_entry entry;
	struct kt_page page;

	if (self->round != now)
		self->pages_left = self->max_pages;
	self->round = now;
	for (; self->pages_left; self->pages_left--) {
		char *to = kt_buf_room(out, sizeof(entry) + self->page_size);
		size_t len;

		if (!to || out->len >= KT_CHUNK_BYTES)
			return to;
		len = kt_cpu_read(&self->reader, to + sizeof(entry));
		if (!len)
			break;
		kt_page_open(&page, to + sizeof(entry), len, sizeof(long), false);
		entry.lost = page.missed ? count_losses(self, false) : 0;
		entry.len = (u64)((const char *)page.end - (to + sizeof(entry)));
		memcpy(to, &entry, sizeof(entry));
		out->len += sizeof(entry) + kt_align(entry.len, 8);
		if (self->mono && page.ts > now)
			break;
	}
	entry = (struct kt_ring_entry){ .lost = last ? count_losses(self, true) : 0 };
	if (entry.lost)
		kt_buf_add(out, &entry, sizeof(entry));
	return false;
}

static void close_ring(struct kt_ring *ring)
{
	struct ftrace_ring *self = container_of(ring, struct ftrace_ring, ring);

	kt_cpu_close(&self->reader);
	free(self);
}

const char *kt_ring_dir(const struct kt_ring *ring)
{
	return container_of(ring, struct ftrace_ring, ring)->dir;
}

static size_t read_kilobytes(struct kt_tracefs *fs, const char *dir, const char *file)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_tracefs_read_in(fs, dir, file, &text);
	return strtoull(kt_buf_str(&text), NULL, 10) * 1024;
}

int kt_ring_open(struct kt_drain *drain, const struct kt_plan *plan, const char *dir,
		 const kt_cpus *cpus, bool mono, struct kt_err *err)
{
	size_t page_size =
		read_kilobytes(plan->fs, dir, "buffer_subbuf_size_kb") ?: (size_t)getpagesize();
	size_t bytes = read_kilobytes(plan->fs, dir, "per_cpu/cpu0/buffer_size_kb");
	char path[PATH_MAX];

	kt_vec_for_each(cpus, cpu) {
		struct ftrace_ring *self = malloc(sizeof(*self));
		int rc;

		if (!self || kt_vec_push(&drain->rings, &self->ring)) {
			free(self);
			return kt_nomem(err);
		}
		snprintf(path, sizeof(path), "%s/per_cpu/cpu%d/%s", dir, *cpu,
			 plan->mode == KT_PLAN_SNAPSHOT ? "snapshot_raw" : "trace_pipe_raw");
		*self = (struct ftrace_ring){
			.ring = { .cpu = *cpu, .read = read_ring, .close = close_ring },
			.fs = plan->fs,
			.dir = dir,
			.page_size = page_size,
			.max_pages = 2 * (bytes / page_size) + 64,
			.mono = mono,
			.overwrites = plan->mode != KT_PLAN_STREAM,
		};
		rc = kt_cpu_open(&self->reader, path, page_size);
		self->ring.fd = self->reader.fd;
		if (rc && rc != -ENODEV && rc != -ENOENT)
			return kt_fail(err, rc, "cannot open %s/%s: %s%s", plan->fs->path, path,
				       strerror(-rc),
				       rc == -EMFILE ? "; raise the limit with 'ulimit -n'" : "");
	}
	return 0;
}
