/* Turns perf's records into ours. perf_event_open(2) has their layout. */
#include <limits.h>

#include "capture/perf/perf.h"
#include "capture/perf/watch.h"
#include "capture/returns.h"
#include "symbols/unwind.h"
#include "trace/own.h"

/* How every sample starts. */
struct sample {
	struct perf_event_header header;
	union {
		u64 id;
		const struct kt_perf_stream *stream; /* after kt_perf_copy() */
	};
	u64 ip;
	u32 pid, tid;
	u64 time;
};

struct mmap2 {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, len, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 prot, flags;
	char path[];
};

struct fork {
	struct perf_event_header header;
	u32 pid, ppid, tid, ptid;
};

static const struct kt_perf_trailer *trailer_of(const struct perf_event_header *record)
{
	return (const void *)((const u8 *)record + record->size - sizeof(struct kt_perf_trailer));
}

u64 kt_perf_time(const struct perf_event_header *record)
{
	const struct sample *sample = (const void *)record;

	return record->type == PERF_RECORD_SAMPLE ? sample->time : trailer_of(record)->time;
}

static int global_id(const struct kt_perf *perf, u32 local)
{
	const int *global = perf->translates ? kt_map_get_int(&perf->global_ids, local) : NULL;

	return global ? *global : (int)local;
}

int kt_perf_tid(const struct kt_perf *perf, const struct perf_event_header *record)
{
	const struct sample *sample = (const void *)record;

	return global_id(perf, record->type == PERF_RECORD_SAMPLE ? sample->tid :
								    trailer_of(record)->tid);
}

void kt_perf_note_id(struct kt_perf *perf, int local, int global)
{
	int *slot = kt_map_put_int(&perf->global_ids, (u32)local);

	if (slot)
		*slot = global;
}

/* perf announces a fork just before the tracepoint does, from the same parent. */
void kt_perf_note_fork(struct kt_perf *perf, int parent, int tid)
{
	int *local = kt_map_get_int(&perf->forking, (u32)parent);

	if (local)
		kt_perf_note_id(perf, *local, tid);
	kt_map_del(&perf->forking, local);
}

/* The copy comes last, and is followed by how much of it is filled. */
static size_t trimmed_size(const struct kt_perf_stream *stream,
			   const struct perf_event_header *record)
{
	size_t copy = stream->attr.sample_stack_user;
	u64 used;

	if (!copy || record->size < sizeof(struct sample) + copy + 2 * sizeof(used))
		return record->size;
	used = kt_load((const u8 *)record + record->size - sizeof(used), sizeof(used), false);
	return record->size - sizeof(used) - (copy - kt_min(used, copy) / 8 * 8);
}

void kt_perf_copy(const struct kt_perf *perf, const struct perf_event_header *record,
		  struct perf_event_header *copy)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct kt_perf_stream **stream =
		is_sample ? kt_map_get_int(&perf->by_id,
					   ((const struct sample *)(const void *)record)->id) :
			    NULL;
	size_t size = stream ? trimmed_size(*stream, record) : record->size;

	memmove(copy, record, size);
	copy->size = (u16)size;
	if (stream)
		(*stream)->nr_samples++;
	if (is_sample)
		((struct sample *)(void *)copy)->stream = stream ? *stream : NULL;
}

void kt_perf_encode_mapping(const struct kt_mapping *mapping, u64 ts, struct kt_buf *out)
{
	static const char padding[8];
	size_t len = strnlen(mapping->path, PATH_MAX), padded = kt_align(len + 1, 8);
	struct kt_perf_trailer trailer = { (u32)mapping->pid, (u32)mapping->pid, ts };
	struct mmap2 mmap = {
		.header = { PERF_RECORD_MMAP2, 0, (u16)(sizeof(mmap) + padded + sizeof(trailer)) },
		.pid = trailer.pid,
		.tid = trailer.tid,
		.start = mapping->start,
		.len = mapping->end - mapping->start,
		.offset = mapping->offset,
		.major = mapping->major,
		.minor = mapping->minor,
		.inode = mapping->inode,
	};

	if (!kt_buf_room(out, mmap.header.size))
		return;
	kt_buf_add(out, &mmap, sizeof(mmap));
	kt_buf_add(out, mapping->path, len);
	kt_buf_add(out, padding, padded - len);
	kt_buf_add(out, &trailer, sizeof(trailer));
}

static u32 read_callchain(struct kt_cursor *cur, u64 *ips)
{
	u32 count = 0;

	for (u64 left = kt_cur_u64(cur); left && !cur->failed; left--) {
		u64 ip = kt_cur_u64(cur);

		if (ip < (u64)PERF_CONTEXT_MAX && count < KT_MAX_FRAMES)
			ips[count++] = ip;
	}
	return count;
}

static const struct kt_mapping *find_mapping(void *task, u64 addr)
{
	return kt_task_mapping(task, addr);
}

static u32 unwind(struct kt_perf *perf, struct kt_cursor *cur, const struct kt_task *task, u64 *ips)
{
	struct kt_user_state state = { .mapping = find_mapping, .ctx = (void *)task };
	u64 abi = kt_cur_u64(cur);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE) /* a kernel thread */
		return 0;
	state.regs =
		kt_cur_bytes(cur, sizeof(u64) * (u64)__builtin_popcountll(kt_unwind_regs_mask()));
	state.stack_len = kt_cur_u64(cur);
	state.stack_len = kt_min(state.stack_len, kt_cur_left(cur));
	state.stack = kt_cur_bytes(cur, state.stack_len);
	if (cur->failed)
		return 0;
	return (u32)kt_unwind(perf->unwinder, &state, ips,
			      abi == PERF_SAMPLE_REGS_ABI_64 ? KT_MAX_FRAMES : 1);
}

/* @cur is at the registers. */
static u64 peek_arg(struct kt_cursor cur, u64 type)
{
	if (!(type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR)) ||
	    kt_cur_u64(&cur) != PERF_SAMPLE_REGS_ABI_64)
		return 0;
	if (type & PERF_SAMPLE_REGS_USER)
		kt_cur_bytes(&cur, sizeof(u64) * kt_unwind_first_arg());
	return kt_cur_u64(&cur);
}

static void decode_sample(struct kt_perf *perf, const struct sample *sample, int cpu,
			  struct kt_procs *procs, struct kt_pending *pending)
{
	struct kt_cursor cur = { (const u8 *)sample, sample->header.size, sizeof(*sample) };
	const struct kt_perf_stream *stream = sample->stream;
	u64 type = stream ? stream->attr.sample_type : 0, kernel[KT_MAX_FRAMES],
	    user[KT_MAX_FRAMES];
	bool in_user =
		(sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	struct kt_stack stack = { .kernel = kernel, .user = user };
	int tid = global_id(perf, sample->tid);
	u32 inner = 0;
	u64 period;

	if (!stream)
		return;
	period = type & PERF_SAMPLE_PERIOD ? kt_cur_u64(&cur) : stream->attr.sample_period;
	if (type & PERF_SAMPLE_CALLCHAIN)
		stack.nr_kernel = read_callchain(&cur, kernel);
	if (kt_watch_of(stream->event)) {
		if (!kt_watch_hit(kt_watch_of(stream->event), kt_procs_find(procs, tid), tid,
				  sample->ip, &pending->scratch))
			return;
	} else if (stream->event) {
		u32 size = kt_cur_u32(&cur);
		const u8 *raw = kt_cur_bytes(&cur, size);

		if (!raw || size < 8)
			return;
		tid = (int)kt_load(raw + 4, 4, false); /* perf's is -1 for a task that is exiting */
		pending->scratch.len = 0;
		kt_buf_add(&pending->scratch, raw, size);
		if (stream->event->at_exits && stream->event->ustack)
			inner = kt_returns_inner_frames(
				perf->plan, &(struct kt_record){ .event = stream->event->event,
								 .data = raw,
								 .size = size });
	} else if (tid > 0 || (!tid && perf->plan->samplers.items[stream->sampler].idle)) {
		kt_own_sample(&pending->scratch, tid, stream->sampler, in_user, sample->ip, period,
			      peek_arg(cur, type));
	} else {
		return;
	}
	kt_pending_post(pending, sample->time, cpu);
	if (type & PERF_SAMPLE_REGS_USER)
		stack.nr_user = unwind(perf, &cur, kt_procs_find(procs, tid), user);
	if (stack.nr_user > inner) {
		stack.user += inner;
		stack.nr_user -= inner;
	}
	if (type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER)) {
		kt_own_stack(&pending->scratch, tid, &stack);
		kt_pending_post(pending, sample->time, cpu);
	}
}

static void decode_mmap(struct kt_perf *perf, const struct mmap2 *mmap, int cpu,
			struct kt_pending *pending)
{
	struct kt_mapping mapping = {
		.start = mmap->start,
		.end = mmap->start + mmap->len,
		.offset = mmap->offset,
		.inode = mmap->inode,
		.major = mmap->major,
		.minor = mmap->minor,
		.pid = (int)mmap->pid,
		.path = mmap->path,
	};

	if (!mmap->tid) /* a task outside this pid namespace */
		return;
	kt_watch_check_mapping(perf->plan, &mapping);
	kt_own_mmap(&pending->scratch, global_id(perf, mmap->tid), &mapping);
	kt_pending_post(pending, kt_perf_time(&mmap->header), cpu);
}

void kt_perf_decode(struct kt_perf *perf, const struct perf_event_header *record, int cpu,
		    struct kt_procs *procs, struct kt_pending *pending)
{
	const struct fork *fork = (const void *)record;
	int *child;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		decode_sample(perf, (const void *)record, cpu, procs, pending);
		break;
	case PERF_RECORD_MMAP2:
		decode_mmap(perf, (const void *)record, cpu, pending);
		break;
	case PERF_RECORD_FORK:
		if (perf->translates &&
		    (child = kt_map_put_int(&perf->forking, (u32)kt_perf_tid(perf, record))))
			*child = (int)fork->tid;
		break;
	case PERF_RECORD_THROTTLE:
		perf->throttled++;
		break;
	default:
		break;
	}
}
