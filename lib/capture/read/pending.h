/* Records that a capture makes up itself, waiting for their turn in the stream. */
#ifndef KT_READ_PENDING_H
#define KT_READ_PENDING_H

#include "trace/trace.h"

struct kt_pending {
	struct kt_buf queue;
	size_t taken;
	struct kt_buf scratch; /* build a record here, then post it */
};

struct kt_pending_entry {
	u64 ts;
	s32 cpu;
	u32 size;
};

static inline void kt_pending_post(struct kt_pending *box, u64 ts, int cpu)
{
	struct kt_pending_entry entry = { ts, cpu, (u32)box->scratch.len };

	if (box->taken == box->queue.len)
		box->taken = box->queue.len = 0;
	box->queue.failed |= box->scratch.failed;
	kt_buf_add(&box->queue, &entry, sizeof(entry));
	kt_buf_add(&box->queue, box->scratch.data, box->scratch.len);
}

static inline bool kt_pending_is_empty(const struct kt_pending *box)
{
	return box->taken == box->queue.len;
}

/* Sets the time, CPU and bytes of @rec, which last until the next post. */
static inline void kt_pending_take(struct kt_pending *box, struct kt_record *rec)
{
	struct kt_pending_entry entry;

	memcpy(&entry, box->queue.data + box->taken, sizeof(entry));
	rec->ts = entry.ts;
	rec->cpu = entry.cpu;
	rec->size = entry.size;
	rec->data = box->queue.data + box->taken + sizeof(entry);
	box->taken += sizeof(entry) + entry.size;
}

#endif
