/* A small perf buffer of one rare tracepoint, for facts that are asked for outside the stream. */
#ifndef KT_PERF_TAP_H
#define KT_PERF_TAP_H

#include "capture/perf/open.h"
#include "trace/record.h"

struct kt_tap {
	struct perf_event_mmap_page *control; /* NULL unless it is open */
	int fd;
	const struct kt_event *event;
	bool with_cgroup;
	u64 sample[32];
};

/* Set @event and @with_cgroup first. @pid and @cpu are perf_event_open(2)'s. Gives 0 or -errno. */
int kt_tap_open(struct kt_tap *tap, int pid, int cpu);
/* Takes the oldest hit, and gives the data and size of its record; false if there is none. */
bool kt_tap_next(struct kt_tap *tap, struct kt_record *rec, u64 *cgroup_id);
void kt_tap_close(struct kt_tap *tap);

#endif
