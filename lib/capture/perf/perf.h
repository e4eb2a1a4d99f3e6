/*
 * What a plan takes through perf_event_open: samplers, events with user stacks, uprobes with a
 * target, and mappings. All of one CPU's events share a ring.
 */
#ifndef KT_PERF_H
#define KT_PERF_H

#include <linux/perf_event.h>

#include "capture/perf/follow.h"
#include "capture/progress.h"

/* One row of the plan. It is opened once for each CPU and attached thread. */
struct kt_perf_stream {
	struct perf_event_attr attr;
	const char *label;
	struct kt_plan_event *event; /* NULL for a sampler, and for the mappings */
	u32 sampler;
	const struct kt_counter *part; /* of the sampler's counter, or NULL */
	bool anywhere;
	const char *cgroup; /* that limits it, unless it is inherited; or NULL */
	u64 nr_samples;	    /* that the drain has copied */
};

struct kt_perf_file {
	int fd, cpu;
	const struct kt_perf_stream *stream;
};

struct kt_perf {
	struct kt_plan *plan;
	KT_VEC(struct kt_perf_stream) streams;
	struct kt_follow *follow; /* its lock guards @files, @by_id and @found */
	struct kt_follower follower;
	KT_VEC(struct kt_perf_file) files;
	struct kt_map by_id; /* to a stream's address */
	kt_cpus cpus;
	KT_VEC(int) ring_fds; /* of each of @cpus */
	struct kt_ring found_ring;
	struct kt_buf found; /* records of the mappings made while a task had no events */
	bool running;
	bool mappings;
	size_t unmapped; /* the size of a ring that the kernel refused */
	struct kt_progress progress;
	KT_VEC(int) anchors;	/* descriptors: see anchor_events() */
	bool loose_descendants; /* the kernel can anchor only the target and its children */

	/* For decoding. */
	struct kt_unwinder *unwinder;
	u64 throttled;
	bool translates; /* perf gives the ids of a pid namespace, and the trace has global ones */
	struct kt_map global_ids, forking; /* by local tid; the local child of each global parent */
};

/* Adds the rings. */
int kt_perf_open(struct kt_perf *perf, struct kt_plan *plan, struct kt_follow *follow,
		 struct kt_drain *drain, struct kt_err *err);
/* For any thread. A command's events are enabled by its exec. */
void kt_perf_switch(struct kt_perf *perf, bool on);
/* Notes the doubts about a run that has ended. */
void kt_perf_review(const struct kt_perf *perf);
void kt_perf_fini(struct kt_perf *perf);
/* The size that each CPU's ring would have; 0 if the plan takes nothing through perf. */
size_t kt_perf_ring_bytes(struct kt_plan *plan, size_t nr_cpus);
void kt_perf_explain(struct kt_plan *plan, struct kt_buf *out);

/* aim.c */
void kt_perf_aim(const struct kt_plan *plan, struct kt_perf_stream *stream);
/* The label of a probe that is on a cgroup's first tasks and not on the group; or NULL. */
const char *kt_perf_partial_probe(const struct kt_perf *perf);

/* decode.c. A perf ring's chunk is a run of records as the kernel wrote them. */

/* Every record ends in this. */
struct kt_perf_trailer {
	u32 pid, tid;
	u64 time, id;
};

struct kt_perf_lost {
	struct perf_event_header header;
	u64 id, count;
	struct kt_perf_trailer trailer;
};

u64 kt_perf_time(const struct perf_event_header *record);
/* The task that raised it, by its global id. */
int kt_perf_tid(const struct kt_perf *perf, const struct perf_event_header *record);
/*
 * Copies a record out of a ring, for decoding. A sample loses the unused end of its stack, and gets
 * its stream's address for an id, so that only the drain has to look that up.
 */
void kt_perf_copy(const struct kt_perf *perf, const struct perf_event_header *record,
		  struct perf_event_header *copy);
/* Appends the record that the kernel would have written. */
void kt_perf_encode_mapping(const struct kt_mapping *mapping, u64 ts, struct kt_buf *out);
/* Posts the records that it stands for. */
void kt_perf_decode(struct kt_perf *perf, const struct perf_event_header *record, int cpu,
		    struct kt_procs *procs, struct kt_pending *pending);
/* Tells the decoder the global id of a task that @parent has just made. */
void kt_perf_note_fork(struct kt_perf *perf, int parent, int tid);
void kt_perf_note_id(struct kt_perf *perf, int local, int global);

#endif
