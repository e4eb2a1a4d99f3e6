/*
 * Turns the ring's entries into records. The target can write anything there, so each is copied
 * and checked first. The capture below gives only ticks, and the end.
 */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/preload/preload.h"
#include "capture/survivors.h"
#include "capture/tasks.h"
#include "symbols/unwind.h"
#include "trace/own.h"

#define FIRST_ID 65480
#define MAX_REST_MS 16
#define MAX_NAMED 8
#define RETURN_BYTES (16 << 10) /* room is given back to writers in such steps */

/* After those of enum kt_preload_kind that are events. */
enum {
	EVENT_EXEC = KT_PRELOAD_STACK,
	EVENT_EXIT,
	NR_EVENTS
};

static const char *const event_names[NR_EVENTS] = {
	"heap_alloc",  "heap_resize", "heap_return", "heap_free", "heap_mmap",
	"heap_munmap", "heap_mremap", "heap_exec",   "heap_exit",
};

struct heap_record {
	u16 type, flags;
	s32 tid;
	u64 addr, size, site, way;
};

/* clang-format off */
static const char fields[] =
	KT_OWN_FIELD("u64 addr", 8, 8, 0)
	KT_OWN_FIELD("u64 size", 16, 8, 0)
	KT_OWN_FIELD("u64 site", 24, 8, 0)
	KT_OWN_FIELD("u64 way", 32, 8, 0);
/* clang-format on */

struct process {
	int pid, pidfd;
	bool dead;
	u64 end; /* once it is dead: a place in the ring that is past all its entries */
	kt_tids threads;
	struct kt_map stacks; /* by site */
	struct kt_arena arena;
};

struct stream {
	struct kt_source source, *inner;
	struct kt_preload_ring *ring;
	u64 size, at, limit, returned, lost;
	u64 next_end; /* the least of the dead processes' */
	const struct kt_event *events[NR_EVENTS];
	bool saves, draining, done, damaged;
	int ticks, rest_ms;

	struct kt_map processes; /* by pid */
	struct kt_map threads;	 /* by tid: its process */
	struct kt_map launches;	 /* by pid: what it runs, or "" once the recorder is there */
	KT_VEC(struct pollfd) fds;
	int last_tid;
	struct process *last;
	struct recent {
		u64 site;
		const struct kt_stack *stack;
	} recent[1024];

	struct kt_pending pending;
	struct kt_record rec;
	struct heap_record data;
	struct kt_preload_entry entry;
	u64 more[KT_PRELOAD_MAX_ENTRY / sizeof(u64)]; /* what followed it, and a NUL */
};

struct launch {
	char file[256];
};

static void post(struct stream *s)
{
	kt_pending_post(&s->pending, s->rec.ts, 0);
}

static void post_event(struct stream *s, int event, int tid)
{
	struct heap_record data = { (u16)(FIRST_ID + event), .tid = tid };

	s->pending.scratch.len = 0;
	kt_buf_add(&s->pending.scratch, &data, sizeof(data));
	post(s);
}

static void post_task(struct stream *s, int by, enum kt_task_change what, int tid, int pid,
		      const char *comm)
{
	struct kt_task task = { tid,	    pid,	KT_UNKNOWN, KT_UNKNOWN,
				KT_UNKNOWN, KT_UNKNOWN, KT_UNKNOWN, .in_target = true };

	memcpy(task.comm, comm, strnlen(comm, sizeof(task.comm) - 1));
	kt_own_task(&s->pending.scratch, by, what, &task, NULL);
	post(s);
}

static struct process *process_of(struct stream *s, int tid)
{
	struct process **process;

	if (likely(tid == s->last_tid))
		return s->last;
	process = kt_map_get_int(&s->threads, (u32)tid);
	s->last_tid = tid;
	return s->last = process ? *process : NULL;
}

static void end_thread(struct stream *s, int tid, int pid)
{
	post_event(s, EVENT_EXIT, tid);
	post_task(s, tid, KT_TASK_EXIT, tid, pid, "");
	kt_map_del(&s->threads, kt_map_get_int(&s->threads, (u32)tid));
	s->last_tid = 0;
	s->last = NULL;
}

static void free_process(struct process *process)
{
	kt_closep(&process->pidfd);
	kt_vec_fini(&process->threads);
	kt_map_fini(&process->stacks);
	kt_arena_fini(&process->arena);
}

static void end_process(struct stream *s, struct process *process)
{
	for (size_t i = process->threads.len; i--;)
		if (process_of(s, process->threads.items[i]) == process)
			end_thread(s, process->threads.items[i], process->pid);
	free_process(process);
	memset(s->recent, 0, sizeof(s->recent));
	kt_map_del(&s->processes, process);
}

/*
 * Processes are looked at after the limit is set. So one that is found alive was so for all the
 * entries up to that, and the end of any other goes before what its parent did on seeing it.
 */
static void note_death(struct stream *s, struct process *process)
{
	process->dead = true;
	process->end = s->ring->ends[(u32)process->pid % KT_PRELOAD_PIDS];
	s->next_end = kt_min(s->next_end, process->end);
}

static void end_the_dead(struct stream *s)
{
	struct process *next;

	s->next_end = UINT64_MAX;
	for (struct process *it = kt_map_next(&s->processes, NULL); it; it = next) {
		next = kt_map_next(&s->processes, it);
		if (it->dead && it->end <= s->at)
			end_process(s, it);
		else if (it->dead)
			s->next_end = kt_min(s->next_end, it->end);
	}
}

static int add_thread(struct stream *s, struct process *process, int tid)
{
	struct process *former = process_of(s, tid), **slot;

	if (former)
		end_thread(s, tid, former->pid);
	slot = kt_map_put_int(&s->threads, (u32)tid);
	if (!slot)
		return -ENOMEM;
	s->last = *slot = process;
	s->last_tid = tid;
	return kt_vec_push(&process->threads, tid);
}

/* A child begins with its parent's mappings, in case it cannot read /proc. */
static int take_process(struct stream *s, bool forked)
{
	int pid = s->entry.tid, parent = (int)s->entry.addr;
	struct process *process = kt_map_get_int(&s->processes, (u32)pid);
	struct launch *launch = forked ? NULL : kt_map_put_int(&s->launches, (u32)pid);

	if (process)
		end_process(s, process);
	process = kt_map_put_int(&s->processes, (u32)pid);
	if (!process)
		return -ENOMEM;
	*process = (struct process){ pid, (int)syscall(SYS_pidfd_open, pid, 0),
				     .stacks = KT_MAP(struct kt_stack) };
	if (process->pidfd < 0 ? errno == ESRCH :
				 poll(&(struct pollfd){ process->pidfd, POLLIN }, 1, 0) > 0)
		note_death(s, process);
	if ((!forked && !launch) || add_thread(s, process, pid))
		return -ENOMEM;
	post_task(s, parent, KT_TASK_FORK, pid, pid, "");
	if (forked)
		return 0;
	*launch->file = '\0';
	post_task(s, pid, KT_TASK_RENAME, pid, pid, ""); /* an exec drops what came before this */
	post_task(s, pid, KT_TASK_EXEC, pid, pid, "");
	post_event(s, EVENT_EXEC, pid);
	return 0;
}

static int take_thread(struct stream *s)
{
	struct process *process = kt_map_get_int(&s->processes, (u32)s->entry.addr);
	const char *name = (const char *)s->more;
	int tid = s->entry.tid;

	if (!process)
		return 0;
	if (process_of(s, tid) == process) {
		post_task(s, tid, KT_TASK_RENAME, tid, process->pid, name);
		return 0;
	}
	if (add_thread(s, process, tid))
		return -ENOMEM;
	post_task(s, process->pid, KT_TASK_FORK, tid, process->pid, name);
	return 0;
}

/* A spawned process may have started before its parent tells of it. */
static int expect(struct stream *s, int pid, const char *file, bool spawned)
{
	struct launch *launch;

	if (spawned && kt_map_get_int(&s->launches, (u32)pid))
		return 0;
	launch = kt_map_put_int(&s->launches, (u32)pid);
	if (!launch)
		return -ENOMEM;
	*launch = (struct launch){ "" };
	memcpy(launch->file, file, strnlen(file, sizeof(launch->file) - 1));
	return 0;
}

static int take_stack(struct stream *s, struct process *process)
{
	size_t count = kt_min((s->entry.len - sizeof(s->entry)) / sizeof(u64), KT_PRELOAD_FRAMES);
	struct kt_stack *stack = kt_map_put_int(&process->stacks, s->entry.site);

	if (stack && !stack->user) {
		if (s->entry.size)
			s->more[count++] = KT_IP_TRUNCATED;
		stack->user = kt_arena_dup(&process->arena, s->more, count * sizeof(u64));
		stack->nr_user = (u32)count;
	}
	return stack && stack->user ? 0 : -ENOMEM;
}

static int take_mapping(struct stream *s, const struct process *process)
{
	struct kt_mapping mapping = { .pid = process->pid };

	if (kt_parse_mapping((const char *)s->more, &mapping)) {
		kt_own_mmap(&s->pending.scratch, s->entry.tid, &mapping);
		post(s);
	}
	return 0;
}

static const struct kt_stack *stack_of(struct stream *s, struct process *process, u64 site)
{
	struct recent *recent = &s->recent[site % ARRAY_SIZE(s->recent)];

	if (recent->site != site || !recent->stack)
		*recent = (struct recent){ site, kt_map_get_int(&process->stacks, site) };
	return recent->stack;
}

static int take_call(struct stream *s, struct process *process)
{
	const struct kt_preload_entry *entry = &s->entry;
	const struct kt_stack *stack = entry->site ? stack_of(s, process, entry->site) : NULL;
	struct kt_record *rec = &s->rec;

	rec->event = s->events[entry->kind];
	s->data = (struct heap_record){ (u16)rec->event->id, 0,		  entry->tid, entry->addr,
					entry->size,	     entry->site, entry->way };
	rec->data = &s->data;
	rec->size = sizeof(s->data);
	rec->tid = entry->tid;
	if (!s->saves) {
		rec->stack = stack;
	} else if (stack) {
		kt_own_stack(&s->pending.scratch, entry->tid, stack);
		post(s);
	}
	return 1;
}

static bool copy_entry(struct stream *s)
{
	const u8 *from = s->ring->data + (s->at & (s->size - 1));
	size_t len;

	memcpy(&s->entry, from, sizeof(s->entry));
	atomic_signal_fence(memory_order_seq_cst); /* so that the copy is what gets checked */
	len = s->entry.len;
	if (len < sizeof(s->entry) || len > kt_min(KT_PRELOAD_MAX_ENTRY, s->limit - s->at) ||
	    len % 8 || s->entry.kind > KT_PRELOAD_SPAWNED)
		return false;
	s->at += len;
	len -= sizeof(s->entry);
	if (len)
		memcpy(s->more, from + sizeof(s->entry), len);
	s->more[len / sizeof(u64)] = 0;
	if (s->at - s->returned >= RETURN_BYTES)
		s->ring->tail = s->returned = s->at;
	return true;
}

static void give_up(struct stream *s)
{
	s->ring->closed = s->damaged = true;
	s->limit = s->at;
}

/* These return 1 if s->rec is the next record, 0 to look further, or -errno. */
static int take_entry(struct stream *s)
{
	struct process *process;

	if (!copy_entry(s)) {
		give_up(s);
		return 0;
	}
	s->rec.ts = kt_max(s->rec.ts, s->entry.ts);
	switch (s->entry.kind) {
	case KT_PRELOAD_START:
	case KT_PRELOAD_FORK:
		return take_process(s, s->entry.kind == KT_PRELOAD_FORK);
	case KT_PRELOAD_THREAD:
		return take_thread(s);
	case KT_PRELOAD_EXEC:
	case KT_PRELOAD_SPAWNED:
		return expect(s, (int)s->entry.addr, (const char *)s->more,
			      s->entry.kind == KT_PRELOAD_SPAWNED);
	}
	process = process_of(s, s->entry.tid);
	if (!process) {
		s->ring->lost++;
		return 0;
	}
	if (likely(s->entry.kind < KT_PRELOAD_STACK))
		return take_call(s, process);
	return s->entry.kind == KT_PRELOAD_STACK ? take_stack(s, process) :
						   take_mapping(s, process);
}

static int take_pending(struct stream *s)
{
	struct kt_trace *trace = s->source.trace;
	struct kt_record *rec = &s->rec;
	u64 ts = rec->ts;

	if (s->pending.queue.failed)
		return -ENOMEM;
	kt_pending_take(&s->pending, rec);
	rec->ts = ts;
	kt_own_stamp(&trace->schema, (void *)rec->data);
	if (!kt_record_decode(rec, &trace->schema))
		return 0;
	return rec->event->feeds_procs && kt_procs_feed(trace->procs, rec) ? -ENOMEM : 1;
}

/* Waits for up to @ms, for a tick or a death; and then takes on what has been written. */
static int begin_batch(struct stream *s, int ms)
{
	u64 head, lost;
	size_t i = 1;

	s->fds.len = 0;
	if (kt_vec_reserve(&s->fds, s->processes.len + 1))
		return -ENOMEM;
	s->fds.items[s->fds.len++] = (struct pollfd){ s->ticks, POLLIN };
	kt_map_for_each(&s->processes, struct process, it)
		s->fds.items[s->fds.len++] = (struct pollfd){ it->dead ? -1 : it->pidfd, POLLIN };
	s->ring->tail = s->returned = s->at;
	if (ms)
		poll(s->fds.items, s->fds.len, ms);
	head = s->damaged ? s->at : s->ring->head;
	poll(s->fds.items, s->fds.len, 0);
	kt_map_for_each(&s->processes, struct process, it)
		if (s->fds.items[i++].revents)
			note_death(s, it);
	s->limit = head;
	if (head - s->at > s->size)
		give_up(s);
	lost = s->ring->lost;
	if (lost == s->lost)
		return 0;
	s->rec.kind = KT_RECORD_LOST;
	s->rec.event = NULL;
	s->rec.lost = lost - s->lost;
	s->lost = lost;
	return 1;
}

static void review(struct stream *s)
{
	const struct kt_log *log = &s->source.trace->log;
	KT_AUTO_MAP struct kt_map named = KT_MAP(bool);

	kt_map_for_each(&s->launches, struct launch, it)
		if (*it->file && named.len < MAX_NAMED && !kt_map_get_str(&named, it->file) &&
		    kt_map_put_str(&named, it->file))
			kt_doubt(
				log, "allocator",
				"%s ran without the recorder, being static, setuid, sanitized or out of its reach; what it allocated is left out, unless you add --probes",
				it->file);
	if (s->ring->foreign)
		kt_doubt(
			log, "allocator",
			"processes in another pid namespace are left out, unless you add --probes");
	if (s->damaged)
		kt_doubt(
			log, "lost-events",
			"the target wrote over the recorder's memory, so the profile ends there; --probes is safe from that");
	else if (s->ring->abandoned)
		kt_doubt(log, "lost-events",
			 "the target went on unrecorded after waiting a minute for ktrace");
}

/* If the run is cut short, the target is there too, and no descendant is news. */
static void find_survivors(struct stream *s)
{
	struct kt_trace *trace = s->source.trace;
	struct kt_survivors survivors = { 0 };

	if (!kt_process_has_ended((int)kt_trace_note_int(trace, KT_NOTE_TARGET, 0)))
		return;
	kt_map_for_each(&s->processes, struct process, it) {
		const struct kt_task *task = kt_procs_find(trace->procs, it->pid);

		if (task && !kt_process_has_ended(it->pid) && !survivors.count++)
			survivors.first = *task;
	}
	kt_survivors_review(&survivors, &trace->log);
}

static int take_from_capture(struct stream *s, struct kt_err *err)
{
	const struct kt_record *tick;
	int rc = kt_source_pull(s->inner, &tick, err);

	if (rc > 0) {
		s->rec.kind = KT_RECORD_TICK;
		s->rec.event = NULL;
		/* Not past an entry that is still to be read. */
		if (s->ring->head == s->at)
			s->rec.ts = kt_max(s->rec.ts, tick->ts);
		return 1;
	}
	if (!rc)
		s->ring->closed = s->draining = true;
	else if (rc != -EAGAIN)
		return rc;
	rc = begin_batch(s, s->draining || s->ring->head - s->at > s->size / 16 ? 0 : s->rest_ms);
	s->rest_ms = s->limit == s->at ? kt_min(2 * s->rest_ms, MAX_REST_MS) : 1;
	return rc;
}

static int next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct stream *s = container_of(source, struct stream, source);
	int rc = 0;

	s->rec.kind = KT_RECORD_EVENT;
	s->rec.stack = NULL;
	s->rec.lost = 0;
	*rec = &s->rec;
	while (!rc && !s->done) {
		if (!kt_pending_is_empty(&s->pending)) {
			rc = take_pending(s);
		} else if (s->next_end <= s->at) {
			end_the_dead(s);
		} else if (s->at != s->limit) {
			rc = take_entry(s);
		} else if (!s->draining) {
			rc = take_from_capture(s, err);
		} else {
			review(s);
			find_survivors(s);
			s->done = true;
		}
	}
	return rc == -ENOMEM ? kt_nomem(err) : rc;
}

static void close_stream(struct kt_source *source)
{
	struct stream *s = container_of(source, struct stream, source);

	kt_map_for_each(&s->processes, struct process, it)
		free_process(it);
	kt_map_fini(&s->processes);
	kt_map_fini(&s->threads);
	kt_map_fini(&s->launches);
	kt_vec_fini(&s->fds);
	kt_buf_fini(&s->pending.queue);
	kt_buf_fini(&s->pending.scratch);
	kt_closep(&s->ticks);
	kt_source_close(s->inner);
	free(s);
}

int kt_preload_stream(struct kt_preload *preload, const struct kt_plan *plan,
		      struct kt_capture *capture, struct kt_err *err)
{
	static const struct kt_source_ops ops = { .next = next, .close = close_stream };
	struct kt_source **stage = kt_capture_stages(capture);
	struct stream *s = malloc(sizeof(*s));
	int rc = 0;

	if (!s)
		return kt_nomem(err);
	*s = (struct stream){
		.source = { &ops, (*stage)->trace, .fed = true },
		.inner = *stage,
		.ring = preload->ring,
		.size = preload->size,
		.next_end = UINT64_MAX,
		.saves = plan->output,
		.ticks = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.rest_ms = 1,
		.processes = KT_MAP(struct process),
		.threads = KT_MAP(struct process *),
		.launches = KT_MAP(struct launch),
		.rec.trace = (*stage)->trace,
	};
	*stage = &s->source;
	if (s->ticks < 0)
		return kt_fail(err, -errno, "cannot make an eventfd: %m");
	kt_capture_poll(capture, &s->ticks);
	for (int i = 0; !rc && i < NR_EVENTS; i++)
		rc = kt_own_event(
			&s->source.trace->schema, KT_OWN_SYSTEM, event_names[i], FIRST_ID + i,
			fields,
			"\"addr=0x%llx size=%llu way=%llu\", REC->addr, REC->size, REC->way",
			&s->events[i], err);
	if (!rc && expect(s, kt_capture_child(capture), plan->target.argv[0], false))
		rc = kt_nomem(err);
	return rc;
}
