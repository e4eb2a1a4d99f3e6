/*
 * ftrace writes a stack just after its event, on the same CPU, but other CPUs' records and those
 * of interrupts can come between the two. So records wait in a queue while they are "open", that
 * is, while a stack may yet come for them, and the process table is fed as they leave it.
 */
#include "trace/stack/stacks.h"

#include "trace/own.h"
#include "trace/stack/record.h"

#define QUEUE_SIZE 8192 /* a power of two */
#define MAX_WAIT_NS (50 * NSEC_PER_MSEC)
/* A virtual CPU can stall between an event and its stack. Only a live reader minds waiting. */
#define MAX_STALL_NS (2 * NSEC_PER_SEC)
#define MAX_CPUS 8192
#define NR_CONTEXTS 4
#define UNWANTED UINT64_MAX

struct held {
	struct kt_record rec;
	struct kt_buf data;
	struct kt_stack_parts parts;
	bool open, has_stack, has_comm;
	char comm[KT_COMM_MAX];
};

struct kind {
	bool known, wanted;
	bool bookkeeping; /* never has a stack, and must reach the table before the next is unwound
			   */
	bool had_stack;
	struct kt_stack_format format;
};

/* The last event of each context: its place in the queue plus one, or UNWANTED, or 0. */
struct cpu {
	u64 last[NR_CONTEXTS];
};

struct stacks {
	struct kt_source source, *inner;
	kt_event_test *wanted;
	void *wanted_ctx;
	KT_VEC(struct kind) kinds; /* by event serial */
	KT_VEC(struct cpu) cpus;   /* of the first trace */
	struct kt_map other_cpus;  /* by trace and number */
	struct held *queue;
	u64 head, tail, now;
	bool ftrace_stacks; /* may come; else a stack can only be the very next record */
	bool feeds_early;
	bool ended;
	int end_code;
	struct kt_err end_err;
	struct kt_stack stack;
	/* A task that was given back its earlier name, and the name to restore. */
	struct kt_task *renamed;
	char later_comm[KT_COMM_MAX];
};

static struct held *slot(const struct stacks *stacks, u64 place)
{
	return &stacks->queue[place % QUEUE_SIZE];
}

static bool has_ftrace_stacks(const struct kt_trace *trace)
{
	return kt_schema_find(&trace->schema, "ftrace", "kernel_stack") ||
	       kt_schema_find(&trace->schema, "ftrace", "user_stack");
}

static struct kind *kind_of(struct stacks *stacks, const struct kt_record *rec)
{
	const struct kt_event *event = rec->event;
	struct kind *kind;

	if (event->serial >= stacks->kinds.len &&
	    kt_vec_extend(&stacks->kinds, (size_t)event->serial + 1))
		return NULL;
	kind = &stacks->kinds.items[event->serial];
	if (likely(kind->known))
		return kind;
	kind->known = true;
	kind->bookkeeping =
		event->hidden || (event->feeds_procs && kt_streq(event->system, KT_OWN_SYSTEM));
	kind->had_stack = event->gets_stack;
	kind->wanted =
		!stacks->wanted || event->feeds_procs || stacks->wanted(event, stacks->wanted_ctx);
	kt_stack_format_of(event, &kind->format);
	stacks->ftrace_stacks =
		stacks->ftrace_stacks || !event->format || has_ftrace_stacks(rec->trace);
	return kind;
}

static struct cpu *cpu_of(struct stacks *stacks, const struct kt_record *rec)
{
	size_t index = (unsigned int)rec->cpu % MAX_CPUS;

	if (unlikely(rec->trace != stacks->source.trace)) {
		const u64 key[] = { (uintptr_t)rec->trace, index };

		stacks->other_cpus.value_size = sizeof(struct cpu);
		return kt_map_put(&stacks->other_cpus, key, sizeof(key));
	}
	if (index >= stacks->cpus.len && kt_vec_extend(&stacks->cpus, index + 1))
		return NULL;
	return &stacks->cpus.items[index];
}

static int context_of(const struct kt_record *rec)
{
	if (rec->flags & KT_FLAG_NMI)
		return 3;
	return rec->flags & KT_FLAG_HARDIRQ ? 2 : !!(rec->flags & KT_FLAG_SOFTIRQ);
}

/* NULL if that event has left the queue. */
static struct held *still_held(const struct stacks *stacks, u64 last)
{
	return last > stacks->head && last != UNWANTED ? slot(stacks, last - 1) : NULL;
}

static void close_from(struct stacks *stacks, struct cpu *cpu, int context)
{
	for (; context < NR_CONTEXTS; context++) {
		struct held *held = still_held(stacks, cpu->last[context]);

		if (held)
			held->open = false;
		cpu->last[context] = 0;
	}
}

/* Text sources and captures name tasks as they read, which is ahead of what has been delivered. */
static void note_comm(const struct stacks *stacks, struct held *held)
{
	const struct kt_record *rec = &held->rec;
	const struct kt_task *task;

	if (!rec->event || (rec->event->format && !stacks->source.fed))
		return;
	task = kt_procs_find(rec->trace->procs, rec->tid);
	held->has_comm = task;
	if (task)
		memcpy(held->comm, task->comm, sizeof(held->comm));
}

static struct held *hold(struct stacks *stacks, const struct kt_record *rec)
{
	struct held *held = slot(stacks, stacks->tail);

	held->rec = *rec;
	held->data.len = 0;
	if (rec->kind == KT_RECORD_EVENT)
		kt_buf_add(&held->data, rec->data, rec->size);
	else
		held->rec.event = NULL;
	if (held->data.failed)
		return NULL;
	held->rec.data = held->data.data;
	held->rec.reader = NULL;
	held->parts.kernel.len = held->parts.user.len = 0;
	held->open = held->has_stack = held->has_comm = false;
	note_comm(stacks, held);
	stacks->tail++;
	return held;
}

static struct held *owner_of(struct stacks *stacks, const struct kt_record *rec, u64 last,
			     enum kt_stack_kind kind)
{
	struct held *held = still_held(stacks, last);

	if (!held || !held->open || held->rec.tid != rec->tid || held->rec.trace != rec->trace)
		return NULL;
	return kind == KT_STACK_KERNEL && held->has_stack ? NULL : held;
}

/* Some kernels write a stack with other flags than its event, and ktrace:stack has none. */
static u64 *last_before(struct cpu *cpu, const struct kt_record *rec, enum kt_stack_kind kind)
{
	int context = context_of(rec);

	if (kind == KT_STACK_OWN || !cpu->last[context])
		for (context = NR_CONTEXTS - 1; context && !cpu->last[context];)
			context--;
	return &cpu->last[context];
}

static int take_stack(struct stacks *stacks, const struct kt_record *rec, struct cpu *cpu,
		      const struct kt_stack_format *format)
{
	u64 *last = last_before(cpu, rec, format->kind);
	struct held *held = owner_of(stacks, rec, *last, format->kind);

	if (*last == UNWANTED)
		return 0;
	/* A trigger can record a stack alone. It then stands for the event. */
	if (!held) {
		close_from(stacks, cpu, (int)(last - cpu->last));
		held = hold(stacks, rec);
		if (!held)
			return -ENOMEM;
		*last = stacks->tail;
	}
	stacks->kinds.items[held->rec.event->serial].had_stack = true;
	held->has_stack = true;
	held->open = format->kind == KT_STACK_KERNEL;
	return kt_stack_record_read(format, rec, &held->parts);
}

static int take_event(struct stacks *stacks, const struct kt_record *rec)
{
	const struct kind *kind = kind_of(stacks, rec);
	struct cpu *cpu = cpu_of(stacks, rec);
	int context = context_of(rec);
	struct held *held;

	if (!kind || !cpu)
		return -ENOMEM;
	if (stacks->feeds_early && rec->event->feeds_procs && kt_procs_feed(rec->trace->procs, rec))
		return -ENOMEM;
	if (kind->format.kind)
		return take_stack(stacks, rec, cpu, &kind->format);
	if (!stacks->ftrace_stacks && stacks->head != stacks->tail &&
	    slot(stacks, stacks->tail - 1)->rec.trace == rec->trace)
		slot(stacks, stacks->tail - 1)->open = false;
	if (kind->bookkeeping)
		return hold(stacks, rec) ? 0 : -ENOMEM;
	close_from(stacks, cpu, context);
	cpu->last[context] = UNWANTED;
	if (!kind->wanted)
		return 0;
	held = hold(stacks, rec);
	if (!held)
		return -ENOMEM;
	held->open = true;
	cpu->last[context] = stacks->tail;
	return 0;
}

/* The consumer is waiting, so hold on only to events whose kind has had stacks before. */
static void close_at_tick(struct stacks *stacks)
{
	for (u64 place = stacks->head; place < stacks->tail; place++) {
		struct held *held = slot(stacks, place);

		held->open = held->open && stacks->ftrace_stacks && held->rec.event->format &&
			     stacks->kinds.items[held->rec.event->serial].had_stack;
	}
}

static int take(struct stacks *stacks, const struct kt_record *rec)
{
	struct cpu *cpu;

	stacks->now = rec->ts;
	if (likely(rec->kind == KT_RECORD_EVENT))
		return take_event(stacks, rec);
	if (rec->kind == KT_RECORD_TICK)
		close_at_tick(stacks);
	else if ((cpu = cpu_of(stacks, rec)))
		close_from(stacks, cpu, 0);
	return hold(stacks, rec) ? 0 : -ENOMEM;
}

static s64 patience(const struct stacks *stacks, const struct held *held)
{
	bool expected = !held->rec.trace->live || held->rec.event->gets_stack;

	return stacks->ftrace_stacks && expected && !held->has_stack ? MAX_STALL_NS : MAX_WAIT_NS;
}

static bool head_is_ready(const struct stacks *stacks)
{
	const struct held *held = slot(stacks, stacks->head);

	return stacks->head != stacks->tail &&
	       (!held->open || stacks->ended || stacks->tail - stacks->head == QUEUE_SIZE ||
		(s64)(stacks->now - held->rec.ts) > patience(stacks, held));
}

static const struct kt_record *deliver(struct stacks *stacks)
{
	struct held *held = slot(stacks, stacks->head++);

	if (held->has_stack) {
		stacks->stack = kt_stack_parts_view(&held->parts, &held->rec);
		held->rec.stack = &stacks->stack;
	}
	if (held->has_comm && kt_procs_find(held->rec.trace->procs, held->rec.tid)) {
		struct kt_task *task = kt_procs_get(held->rec.trace->procs, held->rec.tid);

		if (task && memcmp(task->comm, held->comm, sizeof(held->comm)) != 0) {
			memcpy(stacks->later_comm, task->comm, sizeof(held->comm));
			memcpy(task->comm, held->comm, sizeof(held->comm));
			stacks->renamed = task;
		}
	}
	return &held->rec;
}

static int next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	struct stacks *stacks = container_of(source, struct stacks, source);
	const struct kt_record *rec;
	int rc;

	if (stacks->renamed)
		memcpy(stacks->renamed->comm, stacks->later_comm, sizeof(stacks->later_comm));
	stacks->renamed = NULL;
	while (!head_is_ready(stacks)) {
		if (stacks->ended) {
			if (stacks->end_code && err)
				*err = stacks->end_err;
			return stacks->end_code;
		}
		rc = kt_source_pull(stacks->inner, &rec, &stacks->end_err);
		if (rc == -EAGAIN && source->trace->live) /* a capture that is polled */
			return rc;
		stacks->ended = rc <= 0;
		stacks->end_code = rc;
		if (rc > 0 && take(stacks, rec))
			return kt_nomem(err);
	}
	*result = deliver(stacks);
	return 1;
}

/* Not passed on: the stack of an event that was skipped would be taken for another's. */
static int select_events(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct stacks *stacks = container_of(source, struct stacks, source);

	stacks->wanted = wanted;
	stacks->wanted_ctx = ctx;
	return 0;
}

static void close_source(struct kt_source *source)
{
	struct stacks *stacks = container_of(source, struct stacks, source);

	for (u64 place = 0; place < QUEUE_SIZE && place <= stacks->tail; place++) {
		kt_buf_fini(&stacks->queue[place].data);
		kt_vec_fini(&stacks->queue[place].parts.kernel);
		kt_vec_fini(&stacks->queue[place].parts.user);
	}
	kt_source_close(stacks->inner);
	kt_vec_fini(&stacks->kinds);
	kt_vec_fini(&stacks->cpus);
	kt_map_fini(&stacks->other_cpus);
	free(stacks->queue);
	free(stacks);
}

int kt_source_with_stacks(struct kt_source *inner, struct kt_source **source, struct kt_err *err)
{
	static const struct kt_source_ops ops = { next, select_events, close_source };
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (stacks)
		stacks->queue = calloc(QUEUE_SIZE, sizeof(*stacks->queue));
	if (!stacks || !stacks->queue) {
		free(stacks);
		return kt_nomem(err);
	}
	stacks->source =
		(struct kt_source){ .ops = &ops, .trace = inner->trace, .fed = inner->fed };
	/* A capture unwinds by the table as it reads, so the table must not lag far behind it. */
	stacks->feeds_early = !inner->fed && inner->trace->live && has_ftrace_stacks(inner->trace);
	stacks->source.fed |= stacks->feeds_early;
	stacks->inner = inner;
	*source = &stacks->source;
	return 0;
}

bool kt_event_is_stack(const struct kt_event *event)
{
	struct kt_stack_format format;

	kt_stack_format_of(event, &format);
	return format.kind;
}
