#include "capture/perf/perf.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/perf/open.h"
#include "capture/perf/watch.h"
#include "plan/pmu.h"
#include "symbols/unwind.h"

#define RING_BYTES ((size_t)4 << 20)
#define STACK_RING_BYTES ((size_t)16 << 20) /* for events that each copy a stack */
#define ALL_RINGS_BYTES ((size_t)128 << 20)
#define MIN_RING_BYTES ((size_t)128 << 10) /* a record may have 64 KiB */
#define MAX_STACK_BYTES 56000

struct perf_ring {
	struct kt_ring ring;
	const struct kt_perf *perf;
	struct perf_event_mmap_page *control;
	size_t size; /* of the data, which follows the control page */
	u64 reported;
};

static struct perf_event_attr base_attr(u32 type, u64 config)
{
	return (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.disabled = 1,
		.sample_id_all = 1,
		.exclude_callchain_user = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static void want_stacks(struct perf_event_attr *attr, bool kernel, bool user, u32 bytes)
{
	if (kernel)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!user)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = kt_unwind_regs_mask();
	attr->sample_stack_user = kt_min(kt_align(bytes, 8), MAX_STACK_BYTES);
}

static struct kt_perf_stream sampler_stream(const struct kt_plan *plan, u32 index)
{
	const struct kt_plan_sampler *sampler = &plan->samplers.items[index];
	struct kt_perf_stream stream = { base_attr(sampler->type, sampler->config), sampler->label,
					 .sampler = index };

	stream.attr.freq = sampler->frequency != 0;
	stream.attr.sample_period = sampler->frequency ?: sampler->period ?: 1;
	/* With a fixed period, asking for it would make a software event sample every hit. */
	if (stream.attr.freq)
		stream.attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (sampler->type == PERF_TYPE_BREAKPOINT)
		kt_perf_break_at(&stream.attr, sampler->config);
	stream.attr.exclude_idle = !sampler->idle && sampler->type == PERF_TYPE_SOFTWARE;
	want_stacks(&stream.attr, sampler->stack, sampler->ustack, plan->ustack_bytes);
	return stream;
}

static int add_sampler(struct kt_perf *perf, u32 index)
{
	struct kt_perf_stream stream = sampler_stream(perf->plan, index);

	stream.part = perf->plan->samplers.items[index].parts;
	do {
		if (stream.part)
			kt_perf_select(&stream.attr, stream.part);
		if (kt_vec_push(&perf->streams, stream))
			return -ENOMEM;
	} while (stream.part && (stream.part = stream.part->next));
	return 0;
}

static struct kt_perf_stream event_stream(const struct kt_plan *plan, struct kt_plan_event *event)
{
	struct kt_perf_stream stream = {
		base_attr(PERF_TYPE_TRACEPOINT, event->event ? (u64)event->event->id : 0),
		event->label,
		event,
		.anywhere = event->anywhere,
	};

	/* Without the period, an event that counts for N would be sampled N times. */
	stream.attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
	if (kt_watch_of(event))
		kt_watch_attr(kt_watch_of(event), &stream.attr);
	want_stacks(&stream.attr, event->stack, event->ustack,
		    event->ustack_bytes ?: plan->ustack_bytes);
	return stream;
}

static int list_streams(struct kt_perf *perf, struct kt_plan *plan)
{
	struct kt_perf_stream side = { base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY),
				       "mappings" };
	int rc = 0;

	perf->plan = plan;
	perf->mappings = plan->mappings;
	for (u32 i = 0; i < plan->samplers.len; i++)
		rc = rc ?: add_sampler(perf, i);
	kt_vec_for_each(&plan->events, event)
		if (kt_plan_uses_perf(plan, *event) && !(*event)->refused)
			rc = rc ?: kt_vec_push(&perf->streams, event_stream(plan, *event));
	kt_vec_for_each(&perf->streams, stream)
		perf->mappings |= stream->attr.sample_stack_user != 0;
	perf->translates = kt_in_pid_namespace();
	side.attr.mmap = side.attr.mmap2 = perf->mappings;
	side.attr.task = perf->translates;
	if (perf->mappings || (perf->translates && perf->streams.len))
		rc = rc ?: kt_vec_push(&perf->streams, side);
	return rc;
}

void kt_perf_explain(struct kt_plan *plan, struct kt_buf *out)
{
	struct kt_perf perf = { 0 };

	out->failed |= list_streams(&perf, plan) != 0;
	kt_vec_for_each(&perf.streams, stream) {
		kt_buf_printf(out, "# perf_event_open: %s, %s", stream->label,
			      kt_plan_is_scoped(plan) && !stream->anywhere ? "on the target" :
									     "on every CPU");
		if (stream->attr.freq)
			kt_buf_printf(out, ", at %llu Hz", stream->attr.sample_freq);
		if (stream->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			kt_buf_puts(out, ", with kernel stacks");
		if (stream->attr.sample_stack_user)
			kt_buf_puts(out, ", with user stacks");
		if (stream->event && stream->event->filter)
			kt_buf_printf(out, ", if %s", stream->event->filter);
		kt_buf_putc(out, '\n');
	}
	kt_vec_fini(&perf.streams);
}

/* The kernel reports a loss with the next record that fits. At the end there is none. */
static void add_last_losses(struct perf_ring *self, u64 now, struct kt_buf *out)
{
	struct kt_perf_lost lost = { { PERF_RECORD_LOST, 0, sizeof(lost) }, .trailer.time = now };
	u64 values[2];

	kt_vec_for_each(&self->perf->files, file)
		if (file->cpu == self->ring.cpu &&
		    read(file->fd, values, sizeof(values)) == sizeof(values))
			lost.count += values[1];
	if (lost.count <= self->reported)
		return;
	lost.count -= self->reported;
	kt_buf_add(out, &lost, sizeof(lost));
}

static bool take_records(struct kt_ring *ring, u64 now, bool last, struct kt_buf *out)
{
	struct perf_ring *self = container_of(ring, struct perf_ring, ring);
	const u8 *data = (const u8 *)self->control + getpagesize();
	u64 head = __atomic_load_n(&self->control->data_head, __ATOMIC_ACQUIRE);
	u64 tail = self->control->data_tail;
	bool caught_up = false;

	while (tail != head && out->len < KT_CHUNK_BYTES) {
		size_t at = tail & (self->size - 1), to_end = self->size - at;
		const struct perf_event_header *record = (const void *)(data + at);
		size_t size = record->size;
		struct perf_event_header *copy = (void *)kt_buf_room(out, size);

		if (!copy || size < sizeof(*copy))
			return false;
		if (size > to_end) {
			memcpy(copy, record, to_end);
			memcpy((u8 *)copy + to_end, data, size - to_end);
			record = copy;
		}
		tail += size;
		kt_perf_copy(self->perf, record, copy);
		out->len += copy->size;
		if (copy->type == PERF_RECORD_LOST)
			self->reported += ((const struct kt_perf_lost *)(void *)copy)->count;
		caught_up = !last && kt_perf_time(copy) > now;
	}
	__atomic_store_n(&self->control->data_tail, tail, __ATOMIC_RELEASE);
	if (last && tail == head)
		add_last_losses(self, now, out);
	return tail != head && !caught_up;
}

static bool read_ring(struct kt_ring *ring, u64 now, bool last, struct kt_buf *out)
{
	pthread_mutex_t *lock = &container_of(ring, struct perf_ring, ring)->perf->follow->lock;
	bool more;

	pthread_mutex_lock(lock);
	more = take_records(ring, now, last, out);
	pthread_mutex_unlock(lock);
	return more;
}

static bool read_found(struct kt_ring *ring, u64 now, bool last, struct kt_buf *out)
{
	struct kt_perf *perf = container_of(ring, struct kt_perf, found_ring);

	(void)now;
	(void)last;
	pthread_mutex_lock(&perf->follow->lock);
	kt_buf_add(out, kt_buf_str(&perf->found), perf->found.len);
	out->failed |= perf->found.failed;
	perf->found.len = 0;
	pthread_mutex_unlock(&perf->follow->lock);
	return false;
}

static void close_found(struct kt_ring *ring)
{
	kt_buf_fini(&container_of(ring, struct kt_perf, found_ring)->found);
}

static void close_ring(struct kt_ring *ring)
{
	struct perf_ring *self = container_of(ring, struct perf_ring, ring);

	if (self->control)
		munmap(self->control, self->size + (size_t)getpagesize());
	kt_closep(&ring->fd);
	free(self);
}

static size_t ring_size(const struct kt_perf *perf)
{
	size_t wanted = RING_BYTES, size = kt_max(MIN_RING_BYTES, (size_t)getpagesize());

	kt_vec_for_each(&perf->streams, stream)
		if (stream->attr.sample_stack_user && !stream->attr.freq)
			wanted = STACK_RING_BYTES;
	wanted = perf->plan->buffer_bytes ?: kt_min(wanted, ALL_RINGS_BYTES / perf->cpus.len);
	while (size * 2 <= wanted)
		size *= 2;
	return size;
}

size_t kt_perf_ring_bytes(struct kt_plan *plan, size_t nr_cpus)
{
	struct kt_perf perf = { .cpus.len = nr_cpus };
	size_t size = list_streams(&perf, plan) || perf.streams.len ? ring_size(&perf) : 0;

	kt_vec_fini(&perf.streams);
	return size;
}

/* The ring belongs to an idle event of our own, since one on the target would die with it. */
static int open_ring(struct kt_perf *perf, int cpu, struct kt_drain *drain, struct kt_err *err)
{
	struct perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_ring *self = malloc(sizeof(*self));
	void *memory;

	if (!self || kt_vec_push(&drain->rings, &self->ring)) {
		free(self);
		return kt_nomem(err);
	}
	*self = (struct perf_ring){ { cpu, -1, true, read_ring, close_ring },
				    perf,
				    .size = ring_size(perf) };
	attr.watermark = 1;
	attr.wakeup_watermark = (u32)(self->size / 8);
	self->ring.fd = kt_perf_event_open(&attr, 0, cpu);
	if (self->ring.fd < 0)
		return kt_perf_fail(err, self->ring.fd, perf->streams.items[0].label);
	memory = mmap(NULL, self->size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		      self->ring.fd, 0);
	if (memory == MAP_FAILED) {
		perf->unmapped = self->size;
		return kt_fail(
			err, -errno,
			"cannot map a perf buffer of %s: %m; add CAP_IPC_LOCK, or raise 'ulimit -l' or kernel.perf_event_mlock_kb",
			kt_size_text(self->size).s);
	}
	self->control = memory;
	return self->ring.fd;
}

static int open_file(struct kt_perf *perf, const struct kt_perf_stream *stream, int tid, int cpu,
		     int ring_fd, struct kt_err *err)
{
	const char *filter =
		stream->event && !kt_watch_of(stream->event) ? stream->event->filter : NULL;
	struct perf_event_attr attr = stream->attr;
	const struct kt_perf_stream **slot;
	int fd;
	u64 id;

	if (stream->part && !kt_id_ranges_hold(&stream->part->cpus, cpu))
		return 0;
	attr.enable_on_exec &= !perf->running;
	fd = tid < 0 ? kt_perf_event_open_in(&attr, stream->cgroup, cpu) :
		       kt_perf_event_open(&attr, tid, cpu);
	/* A thread may have just ended. Only a task's events can wait for an offline CPU. */
	if (fd == -ESRCH || (fd < 0 && tid < 0 && !kt_cpu_is_online(cpu)))
		return 0;
	if ((fd == -EINVAL || fd == -EOPNOTSUPP) && attr.type >= PERF_TYPE_MAX)
		return kt_fail(
			err, fd,
			"the kernel will not sample %s; some sources only count, so try 'ktrace stat'",
			stream->label);
	if (fd < 0)
		return kt_perf_fail(err, fd, stream->label);
	if (kt_vec_push(&perf->files, (struct kt_perf_file){ fd, cpu, stream })) {
		close(fd);
		return kt_nomem(err);
	}
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
	    (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)))
		return kt_perf_fail(err, -errno, stream->label);
	slot = kt_map_put_int(&perf->by_id, id);
	if (!slot)
		return kt_nomem(err);
	*slot = stream;
	return perf->running && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

/* On one of perf->cpus: the target's streams for a thread, or the others for a @tid of -1. */
static int open_streams(struct kt_perf *perf, size_t index, int tid, struct kt_err *err)
{
	int cpu = perf->cpus.items[index], rc = 0;

	kt_vec_for_each(&perf->streams, stream) {
		bool side = stream->attr.type == PERF_TYPE_SOFTWARE &&
			    stream->attr.config == PERF_COUNT_SW_DUMMY;

		if (rc || stream->attr.inherit != (tid >= 0))
			continue;
		rc = kt_progress_step(&perf->progress, err);
		if (!rc && (side || kt_plan_traces_cpu(perf->plan, cpu)))
			rc = open_file(perf, stream, tid, cpu, perf->ring_fds.items[index], err);
	}
	return rc;
}

static bool has_targeted_uprobe(const struct kt_perf *perf)
{
	kt_vec_for_each(&perf->streams, stream)
		if (stream->attr.inherit && stream->event && stream->event->kind == KT_PROBE_USER)
			return true;
	return false;
}

static int add_anchor(struct kt_perf *perf, int tid, bool inherited)
{
	struct perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	int fd;

	attr.read_format = 0;
	if (inherited)
		kt_perf_anchor(&attr);
	fd = kt_perf_event_open(&attr, tid, perf->cpus.items[0]);
	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	if (!kt_vec_push(&perf->anchors, fd))
		return 0;
	close(fd);
	return -ENOMEM;
}

/*
 * See kt_perf_anchor(). Where the kernel refuses that, an event that is not inherited at least
 * keeps the target and its children apart.
 */
static int anchor_events(struct kt_perf *perf, int tid, struct kt_err *err)
{
	int rc = add_anchor(perf, tid, true);

	if (rc == -EINVAL && !perf->running)
		perf->loose_descendants = true;
	if (rc == -EINVAL)
		rc = add_anchor(perf, tid, false);
	return rc ? kt_perf_fail(err, rc, perf->streams.items[0].label) : 0;
}

static int open_task(struct kt_perf *perf, int tid, struct kt_err *err)
{
	int rc = has_targeted_uprobe(perf) ? anchor_events(perf, tid, err) : 0;

	for (size_t i = 0; i < perf->cpus.len && !rc; i++)
		rc = open_streams(perf, i, tid, err);
	return rc;
}

struct finding {
	struct kt_buf *out;
	u64 ts;
};

static void add_found(void *ctx, const struct kt_mapping *mapping)
{
	const struct finding *finding = ctx;

	kt_perf_encode_mapping(mapping, finding->ts, finding->out);
}

/* The mappings are read after the events are open, and dated before, so that none is missed. */
static int reopen_task(struct kt_follower *follower, int tid)
{
	struct kt_perf *perf = container_of(follower, struct kt_perf, follower);
	struct finding finding = { &perf->found, kt_now_ns() };
	int rc = open_task(perf, tid, NULL);

	if (perf->mappings && kt_proc_is_ours())
		kt_list_mappings(tid, add_found, &finding);
	return rc;
}

static int reopen_cpu(struct kt_follower *follower, int cpu)
{
	struct kt_perf *perf = container_of(follower, struct kt_perf, follower);
	size_t index = 0;

	kt_vec_for_each(&perf->files, file)
		if (file->cpu == cpu && !file->stream->attr.inherit)
			ioctl(file->fd, PERF_EVENT_IOC_DISABLE, 0);
	while (perf->cpus.items[index] != cpu)
		index++;
	return open_streams(perf, index, -1, NULL);
}

static int open_cpus(struct kt_perf *perf, struct kt_drain *drain, struct kt_err *err)
{
	kt_vec_for_each(perf->follow->cpus, cpu)
		if (kt_vec_push(&perf->cpus, *cpu))
			return kt_nomem(err);
	for (size_t i = 0; i < perf->cpus.len; i++) {
		int fd = open_ring(perf, perf->cpus.items[i], drain, err), rc = kt_min(fd, 0);

		if (!rc)
			rc = kt_vec_push(&perf->ring_fds, fd) ? kt_nomem(err) :
								open_streams(perf, i, -1, err);
		if (rc)
			return rc;
	}
	/* Last, so that no round of the drain has a task's new samples without its mappings. */
	perf->found_ring = (struct kt_ring){ 0, -1, true, read_found, close_found };
	return kt_vec_push(&drain->rings, &perf->found_ring) ? kt_nomem(err) : 0;
}

static int check_possible(const struct kt_perf *perf, struct kt_err *err)
{
	const struct kt_plan *plan = perf->plan;
	const char *label = perf->streams.items[0].label;

	if (plan->clock && !kt_streq(plan->clock, "mono"))
		return kt_mistake(err,
				  "%s is read through perf, on the mono clock; leave out -C %s",
				  label, plan->clock);
	if (plan->mode != KT_PLAN_STREAM)
		return kt_mistake(
			err,
			"%s needs a reader all the time, which a flight recorder lacks; for user stacks by frame pointers, use -O userstacktrace",
			label);
	if (perf->translates && !kt_plan_is_scoped(plan))
		return kt_fail(
			err, -EOPNOTSUPP,
			"%s is read through perf, which cannot name the tasks outside this pid namespace; trace a command, or run ktrace in the host's namespace",
			label);
	return 0;
}

/* Of the streams on @threads of the target; with none, of the other streams. */
static void begin_progress(struct kt_perf *perf, size_t threads)
{
	size_t streams = 0;

	kt_vec_for_each(&perf->streams, stream)
		streams += stream->attr.inherit == (threads > 0);
	perf->progress = kt_progress_of(perf->plan, "opening perf events", streams);
	perf->progress.total *= perf->follow->cpus->len * kt_max(threads, 1);
}

static int open_first(void *perf, int tid, struct kt_err *err)
{
	return open_task(perf, tid, err);
}

static void begin_tasks(void *ctx, size_t threads)
{
	struct kt_perf *perf = ctx;

	while (perf->files.len && kt_vec_last(&perf->files)->stream->attr.inherit)
		close(perf->files.items[--perf->files.len].fd);
	while (perf->anchors.len)
		close(perf->anchors.items[--perf->anchors.len]);
	begin_progress(perf, threads);
}

int kt_perf_open(struct kt_perf *perf, struct kt_plan *plan, struct kt_follow *follow,
		 struct kt_drain *drain, struct kt_err *err)
{
	int rc;

	perf->by_id = KT_MAP(struct kt_perf_stream *);
	perf->global_ids = perf->forking = KT_MAP(int);
	if (list_streams(perf, plan))
		return kt_nomem(err);
	if (!perf->streams.len)
		return 0;
	perf->follow = follow;
	kt_vec_for_each(&perf->streams, stream) {
		kt_perf_aim(plan, stream);
		if (stream->attr.inherit)
			perf->follower.open_task = reopen_task;
		else
			perf->follower.open_cpu = reopen_cpu;
	}
	begin_progress(perf, 0);
	rc = check_possible(perf, err) ?: open_cpus(perf, drain, err);
	if (!rc &&
	    (!(perf->unwinder = kt_unwinder_new()) || kt_follow_join(follow, &perf->follower)))
		rc = kt_nomem(err);
	if (!rc && perf->follower.open_task)
		rc = kt_follow_open_target(
			follow, &(struct kt_opener){ begin_tasks, open_first, perf }, err);
	perf->progress = (struct kt_progress){ 0 }; /* what is opened later is no set-up */
	return rc;
}

void kt_perf_switch(struct kt_perf *perf, bool on)
{
	perf->running = on;
	kt_vec_for_each(&perf->files, file)
		if (!on || !file->stream->attr.enable_on_exec)
			ioctl(file->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void kt_perf_review(const struct kt_perf *perf)
{
	if (perf->throttled)
		kt_doubt(
			&perf->plan->log, "throttled",
			"the kernel throttled sampling %s times, so some samples are missing; use a lower rate",
			kt_count_text(perf->throttled).s);
}

void kt_perf_fini(struct kt_perf *perf)
{
	kt_vec_for_each(&perf->files, file)
		close(file->fd);
	kt_vec_fini(&perf->files);
	kt_vec_for_each(&perf->anchors, fd)
		close(*fd);
	kt_vec_fini(&perf->anchors);
	kt_vec_fini(&perf->streams);
	kt_vec_fini(&perf->cpus);
	kt_vec_fini(&perf->ring_fds);
	kt_map_fini(&perf->by_id);
	kt_map_fini(&perf->global_ids);
	kt_map_fini(&perf->forking);
	if (perf->unwinder)
		kt_unwinder_free(perf->unwinder);
	perf->unwinder = NULL;
}
