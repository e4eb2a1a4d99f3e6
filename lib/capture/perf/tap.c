#include "capture/perf/tap.h"

#include <sys/mman.h>
#include <unistd.h>

#define RING_BYTES ((size_t)128 << 10)

static size_t ring_bytes(void)
{
	return kt_max(RING_BYTES, (size_t)getpagesize());
}

int kt_tap_open(struct kt_tap *tap, int pid, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = (u64)tap->event->id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW | (tap->with_cgroup ? PERF_SAMPLE_CGROUP : 0),
	};
	void *memory;

	tap->fd = kt_perf_event_open(&attr, pid, cpu);
	if (tap->fd < 0)
		return tap->fd;
	memory = mmap(NULL, ring_bytes() + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
		      MAP_SHARED, tap->fd, 0);
	if (memory == MAP_FAILED) {
		close(tap->fd);
		return -ENOMEM;
	}
	tap->control = memory;
	return 0;
}

/* Copies the oldest record into tap->sample, as far as it fits. */
static const struct perf_event_header *take(struct kt_tap *tap)
{
	const u64 *words = (const u64 *)tap->control + (size_t)getpagesize() / sizeof(u64);
	const struct perf_event_header *header = (const void *)tap->sample;
	size_t count = ring_bytes() / sizeof(u64);
	u64 tail = tap->control->data_tail;

	if (tail == __atomic_load_n(&tap->control->data_head, __ATOMIC_ACQUIRE))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tap->sample); i++)
		memcpy(&tap->sample[i], &words[(tail / sizeof(u64) + i) % count], sizeof(u64));
	__atomic_store_n(&tap->control->data_tail, tail + header->size, __ATOMIC_RELEASE);
	return header;
}

bool kt_tap_next(struct kt_tap *tap, struct kt_record *rec, u64 *cgroup_id)
{
	for (const struct perf_event_header *header; tap->control && (header = take(tap));) {
		struct kt_cursor cur = { (const u8 *)header,
					 kt_min(header->size, sizeof(tap->sample)),
					 sizeof(*header) };

		rec->size = kt_cur_u32(&cur);
		rec->data = kt_cur_bytes(&cur, rec->size);
		if (tap->with_cgroup)
			*cgroup_id = kt_cur_u64(&cur);
		if (header->type == PERF_RECORD_SAMPLE && !cur.failed)
			return true;
	}
	return false;
}

void kt_tap_close(struct kt_tap *tap)
{
	if (!tap->control)
		return;
	munmap(tap->control, ring_bytes() + (size_t)getpagesize());
	close(tap->fd);
	tap->control = NULL;
}
