/*
 * What a plan takes through perf_event_open: samplers, events with user stacks, uprobes with a
 * target, and mappings. All of one CPU's events share a ring.
 */
#ifndef KT_PERF_H
#define KT_PERF_H

#include <linux/perf_event.h>

#include "capture/read/ftrace.h"
#include "capture/read/pending.h"

/* One row of the plan. It is opened once for each CPU and attached thread. */
struct kt_perf_stream {
	struct perf_event_attr attr;
	const char *label;
	struct kt_plan_event *event; /* NULL for a sampler, and for the mappings */
	u32 sampler;
	bool anywhere;
};

struct kt_perf_file {
	int fd, cpu;
	const struct kt_perf_stream *stream;
};

struct kt_perf {
	struct kt_plan *plan;
	KT_VEC(struct kt_perf_stream) streams;
	KT_VEC(struct kt_perf_file) files;
	struct kt_map by_id; /* to a stream's address */
	kt_cpus cpus;
	bool mappings;
	KT_VEC(int) anchors;	/* descriptors: see anchor_events() */
	bool loose_descendants; /* the kernel can anchor only the target and its children */

	/* For decoding. */
	struct kt_unwinder *unwinder;
	u64 throttled;
	bool translates; /* perf gives the ids of a pid namespace, and the trace has global ones */
	struct kt_map global_ids, forking; /* by local tid; the local child of each global parent */
};

/* Adds the rings. @child is the command's local pid, or 0. */
int kt_perf_open(struct kt_perf *perf, struct kt_plan *plan, int child, struct kt_drain *drain,
		 struct kt_err *err);
/* For any thread. A command's events are enabled by its exec. */
void kt_perf_switch(const struct kt_perf *perf, bool on);
/* Notes the doubts about a run that has ended. */
void kt_perf_review(const struct kt_perf *perf);
void kt_perf_fini(struct kt_perf *perf);
void kt_perf_explain(struct kt_plan *plan, struct kt_buf *out);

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
/* The size to which a sample can be cut, without the unused end of its stack copy. */
size_t kt_perf_trimmed_size(const struct kt_perf *perf, const struct perf_event_header *record);
/* Posts the records that it stands for. */
void kt_perf_decode(struct kt_perf *perf, const struct perf_event_header *record, int cpu,
		    struct kt_procs *procs, struct kt_pending *pending);
/* Tells the decoder the global id of a task that @parent has just made. */
void kt_perf_note_fork(struct kt_perf *perf, int parent, int tid);
void kt_perf_note_id(struct kt_perf *perf, int local, int global);

#endif
