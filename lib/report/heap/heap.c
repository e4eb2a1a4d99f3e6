/* Replays allocations and frees. doc.c presents the result. */
#include "report/heap/heap.h"

#include "base/units.h"
#include "plan/heap/entries.h"
#include "trace/own.h"

#define FIRST_SLOT_NS (10 * NSEC_PER_USEC)
#define MAX_FIELDS 6
#define MAX_CANDIDATES 1024 /* of the blocks whose addresses are unknown, for one free */
#define ADDRESS_SPACE ((u64)1 << 47)
#define MAX_ERRNO 4095

struct process {
	KT_VEC(struct kt_heap_block)
	unplaced; /* of unknown address; their `addr` is the alignment */
	KT_VEC(struct kt_heap_block) regions; /* anonymous mappings */
	struct kt_ledger ledger;
	size_t threads;
	bool leader_gone;
};

/* The latest call of an operator new that has no return probe, until it is known to be over. */
struct open_new {
	u64 entry, caller; /* its address, and the one that it returns to */
	struct kt_heap_block block;
};

struct thread {
	struct process *process;
	u32 depth; /* of allocator calls: only the outermost counts */
	u32 path, map_path;
	u64 size, align, out;
	bool in_place;
	struct open_new open_new;
	u64 freed, freed_by; /* the block and the entry of its latest call, if that was a free */
	struct kt_heap_block moved;	   /* what realloc was given, held aside until it returns */
	u64 latest;			   /* its last allocation */
	struct kt_heap_call_record resize; /* the recorder's realloc that is under way */
	u64 map_size, map_old, map_old_size;
};

struct replay {
	struct kt_heap *heap;
	struct kt_map processes, threads;
	KT_VEC(struct binding) bindings; /* by event serial */
	const struct kt_record *rec;
	const struct kt_field *const *fields;
	struct thread *thread; /* the latest to be looked up, if it is still there */
	int tid;
};

struct binding {
	bool bound;
	const struct handler *handler;
	const struct kt_field *fields[MAX_FIELDS];
};

static inline u64 field(const struct replay *r, int index)
{
	return r->fields[index] ? kt_field_int(r->fields[index], r->rec) : 0;
}

/* Carries the level forward to the record's time, halving the resolution when slots run out. */
static void advance_clock(struct kt_heap *heap, u64 ts)
{
	heap->end = kt_max(ts, heap->end);
	if (likely(heap->end - heap->start < heap->nr_slots * heap->slot_ns))
		return;
	while ((heap->end - heap->start) / heap->slot_ns >= KT_HEAP_SLOTS) {
		while (heap->nr_slots < KT_HEAP_SLOTS)
			heap->highest[heap->nr_slots++] = heap->heap.total.live;
		heap->nr_slots /= 2;
		heap->slot_ns *= 2;
		for (size_t i = 0; i < heap->nr_slots; i++)
			heap->highest[i] = kt_max(heap->highest[2 * i], heap->highest[2 * i + 1]);
	}
	while (heap->nr_slots <= (heap->end - heap->start) / heap->slot_ns)
		heap->highest[heap->nr_slots++] = heap->heap.total.live;
}

/* A site that has not changed since the peak still holds what it held then. */
static void settle(const struct kt_heap_pool *pool, struct kt_heap_use *site)
{
	if (site->epoch != pool->total.epoch)
		site->peak = site->live;
	site->epoch = pool->total.epoch;
}

static void change_live(struct replay *r, struct kt_heap_pool *pool, struct kt_heap_use *site,
			s64 bytes)
{
	u64 *highest = &r->heap->highest[r->heap->nr_slots - 1];

	settle(pool, site);
	site->live += (u64)bytes;
	pool->total.live += (u64)bytes;
	if (pool->total.live > pool->total.peak) {
		pool->total.peak = pool->total.live;
		pool->total.epoch++;
		pool->peak_ts = r->heap->end;
	}
	*highest = kt_max(*highest, r->heap->heap.total.live);
}

static void count_allocation(struct kt_heap_use *use, u64 size)
{
	use->smallest = use->allocations++ ? kt_min(use->smallest, size) : size;
	use->largest = kt_max(use->largest, size);
	use->bytes += size;
}

static int allocate(struct replay *r, struct kt_heap_pool *pool, u32 path,
		    struct kt_heap_block *block)
{
	block->born = r->heap->end;
	block->site = kt_map_put_int(&pool->sites, path);
	if (!block->site)
		return -ENOMEM;
	count_allocation(block->site, block->size);
	count_allocation(&pool->total, block->size);
	change_live(r, pool, block->site, (s64)block->size);
	return 0;
}

static void count_free(struct replay *r, const struct kt_heap_block *block)
{
	u64 lifetime = r->heap->end - block->born;

	block->site->frees++;
	block->site->lifetime_ns += lifetime;
	r->heap->heap.total.frees++;
	kt_histogram_add(&r->heap->lifetimes, lifetime, 1);
}

static void leak(struct replay *r, struct kt_heap_pool *pool, const struct kt_heap_block *block)
{
	block->site->leaked += block->size;
	block->site->leaked_blocks++;
	pool->total.leaked += block->size;
	pool->total.leaked_blocks++;
	change_live(r, pool, block->site, -(s64)block->size);
}

/* NULL unless it is in use. */
static struct kt_heap_block *find_block(struct process *process, u64 addr)
{
	struct kt_ledger_entry *entry = kt_ledger_find(&process->ledger, addr);

	return entry && entry->block.site ? &entry->block : NULL;
}

static struct kt_heap_block *put_block(struct process *process, u64 addr)
{
	struct kt_ledger_entry *entry = kt_ledger_put(&process->ledger, addr);

	return entry ? &entry->block : NULL;
}

static struct kt_heap_block remove_unplaced(struct process *process, struct kt_heap_block *block)
{
	struct kt_heap_block removed = *block;
	size_t later = (size_t)(kt_vec_last(&process->unplaced) - block);

	memmove(block, block + 1, later * sizeof(*block));
	process->unplaced.len--;
	return removed;
}

/* The newest that could be at @addr, and that has @size if that is not 0. */
static bool take_unplaced(struct replay *r, struct process *process, u64 addr, u64 size,
			  struct kt_heap_block *taken)
{
	size_t len = process->unplaced.len, first = len - kt_min(len, MAX_CANDIDATES);
	struct kt_heap_block *found = NULL;
	bool guess = false;

	for (size_t i = len; !guess && i-- > first;) {
		struct kt_heap_block *block = &process->unplaced.items[i];

		if ((block->addr && addr % block->addr) || (size && block->size != size))
			continue;
		guess = found && (found->size != block->size || found->site != block->site);
		found = found ?: block;
	}
	r->heap->guessed_frees += guess || first;
	if (found)
		*taken = remove_unplaced(process, found);
	return found;
}

/* Takes the block at @addr off the heap; its site is NULL if there is none. */
static struct kt_heap_block take(struct replay *r, struct process *process, u64 addr, u64 size)
{
	struct kt_heap_block *known = find_block(process, addr), block = { 0 };

	if (known)
		block = *known;
	else if (addr && !take_unplaced(r, process, addr, size, &block))
		r->heap->unknown_frees++;
	if (known)
		known->site = NULL;
	if (block.site)
		change_live(r, &r->heap->heap, block.site, -(s64)block.size);
	block.addr = addr;
	return block;
}

/* Only a call that the operator made, or jumped to, has its return address on the stack. */
static bool is_inside_new(const struct replay *r, const struct thread *thread)
{
	const struct kt_stack *stack = r->rec->stack;

	if (!thread->open_new.caller || !stack)
		return false;
	for (u32 i = 0; i < stack->nr_user; i++)
		if (stack->user[i] == (i ? thread->open_new.caller : thread->open_new.entry))
			return i;
	return false;
}

/* The block is counted at once. Its address is learnt only if the operator calls another entry. */
static int begin_new(struct replay *r, struct thread *thread)
{
	const struct kt_stack *stack = r->rec->stack;
	struct kt_heap_block *block;

	if (thread->size >= ADDRESS_SPACE) /* it will throw */
		return 0;
	block = kt_vec_add(&thread->process->unplaced);
	if (!block)
		return -ENOMEM;
	*block = (struct kt_heap_block){ thread->align, thread->size };
	kt_histogram_add(&r->heap->sizes, block->size, 1);
	if (allocate(r, &r->heap->heap, thread->path, block))
		return -ENOMEM;
	if (stack && stack->nr_user > 1)
		thread->open_new = (struct open_new){ stack->user[0], stack->user[1], *block };
	r->heap->blind_new = true;
	return 0;
}

static int place_new(struct thread *thread, u64 addr)
{
	const struct kt_heap_block *wanted = &thread->open_new.block;
	struct process *process = thread->process;

	thread->open_new.caller = 0;
	for (size_t i = process->unplaced.len; i--;) {
		struct kt_heap_block *block = &process->unplaced.items[i], *placed;

		if (block->site != wanted->site || block->size != wanted->size)
			continue;
		placed = put_block(process, addr);
		if (!placed)
			return -ENOMEM;
		*placed = remove_unplaced(process, block);
		thread->latest = placed->addr = addr;
		break;
	}
	return 0;
}

static int on_alloc(struct replay *r, struct thread *thread)
{
	bool returns = field(r, 5) != KT_HEAP_THROWS;
	bool nested = thread->depth || is_inside_new(r, thread);

	thread->depth += returns;
	thread->freed = 0;
	if (nested)
		return 0;
	thread->open_new.caller = 0;
	if (__builtin_mul_overflow(field(r, 0), field(r, 1), &thread->size))
		thread->size = UINT64_MAX;
	thread->align = field(r, 2);
	/* Now, since another thread may be handed the address before realloc returns. */
	thread->moved = take(r, thread->process, field(r, 3), 0);
	thread->out = field(r, 4);
	thread->in_place = field(r, 5) == KT_HEAP_IN_PLACE;
	thread->path = 0;
	return kt_calltree_enter_record(r->heap->tree, &thread->path, r->rec) ?:
		       returns						      ? 0 :
										begin_new(r, thread);
}

static int put_back(struct replay *r, struct thread *thread)
{
	struct kt_heap_block *block = put_block(thread->process, thread->moved.addr);

	if (!block)
		return -ENOMEM;
	*block = thread->moved;
	change_live(r, &r->heap->heap, block->site, (s64)block->size);
	return 0;
}

static void count_realloc(struct replay *r, struct kt_heap_block *block,
			  const struct kt_heap_block *old)
{
	struct kt_heap_use *uses[] = { block->site, &r->heap->heap.total };

	block->reallocs = old->reallocs + 1;
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		uses[i]->reallocs++;
		uses[i]->realloc_bytes +=
			block->addr == old->addr ? 0 : kt_min(old->size, block->size);
		uses[i]->longest_chain = kt_max(uses[i]->longest_chain, block->reallocs);
	}
}

/* An @addr of 0 with @succeeded is a block whose address is unknown. */
static int finish_call(struct replay *r, struct thread *thread, bool succeeded, u64 addr)
{
	struct process *process = thread->process;
	struct kt_heap_block *block;

	if (!thread->depth || --thread->depth)
		return 0;
	if (thread->open_new.caller)
		return succeeded && addr ? place_new(thread, addr) : 0;
	if (thread->moved.site && !succeeded && thread->size)
		return put_back(r, thread);
	if (thread->moved.site)
		count_free(r, &thread->moved);
	if (!succeeded)
		return 0;
	block = addr ? put_block(process, addr) : kt_vec_add(&process->unplaced);
	if (!block)
		return -ENOMEM;
	if (block->site) { /* its free was lost, or went past the probes */
		change_live(r, &r->heap->heap, block->site, -(s64)block->size);
		count_free(r, block);
	}
	*block = (struct kt_heap_block){ addr ?: thread->align, thread->size };
	kt_histogram_add(&r->heap->sizes, block->size, 1);
	thread->latest = addr;
	if (allocate(r, &r->heap->heap, thread->path, block))
		return -ENOMEM;
	if (thread->moved.site)
		count_realloc(r, block, &thread->moved);
	return 0;
}

static int on_return(struct replay *r, struct thread *thread)
{
	if (thread->in_place && thread->depth == 1)
		return finish_call(r, thread, field(r, 0) >= thread->size, thread->moved.addr);
	return finish_call(r, thread, field(r, 0), field(r, 0));
}

static int on_memalign_return(struct replay *r, struct thread *thread)
{
	u64 offset = thread->out - field(r, 1), addr = 0;
	struct kt_value frame;

	if (r->fields[2] && offset % sizeof(u64) == 0 &&
	    kt_field_value(r->fields[2], r->rec, &frame))
		addr = kt_value_item(r->fields[2], &frame, offset / sizeof(u64));
	return finish_call(r, thread, !field(r, 0), addr);
}

static void release(struct replay *r, struct thread *thread, u64 addr, u64 size)
{
	struct kt_heap_block block = take(r, thread->process, addr, size);

	if (!block.site)
		return;
	count_free(r, &block);
	if (addr != thread->latest)
		return;
	thread->latest = 0;
	block.site->temporary++;
	r->heap->heap.total.temporary++;
}

/* A free has no return probe, so one entry that calls another shows as the same address twice. */
static int on_free(struct replay *r, struct thread *thread)
{
	u64 addr = field(r, 0), entry = field(r, 2);

	if (thread->depth || (addr == thread->freed && entry != thread->freed_by &&
			      !find_block(thread->process, addr)))
		return 0;
	thread->open_new.caller = 0;
	thread->freed = addr;
	thread->freed_by = entry;
	release(r, thread, addr, field(r, 1));
	return 0;
}

static u64 whole_pages(const struct replay *r, u64 bytes)
{
	return kt_align(bytes, r->rec->trace->page_size);
}

/* Cuts the range out of every region. Returns the site of one that it touched, or NULL. */
static struct kt_heap_use *unmap(struct replay *r, struct process *process, u64 start, u64 size)
{
	struct kt_heap_use *site = NULL;
	u64 end = start + size;

	for (size_t i = process->regions.len; i--;) {
		struct kt_heap_block *region = &process->regions.items[i], tail = *region;
		u64 from = kt_max(start, region->addr),
		    to = kt_min(end, region->addr + region->size);

		if (from >= to)
			continue;
		site = region->site;
		change_live(r, &r->heap->mapped, site, -(s64)(to - from));
		tail.size -= to - tail.addr;
		tail.addr = to;
		region->size = from - region->addr;
		if (!region->size)
			*region = process->regions.items[--process->regions.len];
		if (tail.size && kt_vec_push(&process->regions, tail))
			leak(r, &r->heap->mapped, &tail);
	}
	return site;
}

/* What the allocator maps for itself is already counted as heap. */
static int on_mmap(struct replay *r, struct thread *thread)
{
	thread->map_size =
		thread->depth || is_inside_new(r, thread) ? 0 : whole_pages(r, field(r, 0));
	thread->map_old_size = 0;
	thread->map_path = 0;
	return thread->map_size ?
		       kt_calltree_enter_record(r->heap->tree, &thread->map_path, r->rec) :
		       0;
}

static int on_mremap(struct replay *r, struct thread *thread)
{
	thread->map_old = field(r, 0);
	thread->map_old_size = whole_pages(r, field(r, 1));
	thread->map_size = thread->map_old_size ? whole_pages(r, field(r, 2)) : 0;
	return 0;
}

static int on_mapped(struct replay *r, struct thread *thread)
{
	struct kt_heap_block region = { field(r, 0), thread->map_size };
	struct process *process = thread->process;

	thread->map_size = 0;
	if (!region.size || region.addr >= (u64)-MAX_ERRNO)
		return 0;
	if (thread->map_old_size &&
	    !(region.site = unmap(r, process, thread->map_old, thread->map_old_size)))
		return 0;
	unmap(r, process, region.addr, region.size);
	if (region.site)
		change_live(r, &r->heap->mapped, region.site, (s64)region.size);
	else if (allocate(r, &r->heap->mapped, thread->map_path, &region))
		return -ENOMEM;
	return kt_vec_push(&process->regions, region);
}

static int on_munmap(struct replay *r, struct thread *thread)
{
	unmap(r, thread->process, field(r, 0), whole_pages(r, field(r, 1)));
	return 0;
}

/* From here to retire(), the recorder's records. Most have their stacks' paths from a site. */
static int read_call(struct replay *r, struct thread *thread, struct kt_heap_call_record *call,
		     u32 *path)
{
	struct kt_heap_site *site = kt_ledger_site(&thread->process->ledger, r->rec, field(r, 2));

	*call = (struct kt_heap_call_record){ r->rec, field(r, 0), field(r, 1),
					      (enum kt_preload_way)field(r, 3), site };
	if (!site ||
	    (path && !site->path && kt_calltree_enter_record(r->heap->tree, &site->path, r->rec)))
		return -ENOMEM;
	if (path)
		*path = site->path;
	return 0;
}

static int on_whole_alloc(struct replay *r, struct thread *thread)
{
	bool nested = field(r, 3) == KT_PRELOAD_NESTED;
	struct kt_heap_call_record call;

	if (read_call(r, thread, &call, nested ? NULL : &thread->path) ||
	    kt_misuse_allocated(&r->heap->misuse, &thread->process->ledger, &call))
		return -ENOMEM;
	if (nested)
		return 0;
	thread->depth = 1;
	thread->size = call.size;
	thread->moved.site = NULL;
	return finish_call(r, thread, true, call.addr);
}

static int on_whole_free(struct replay *r, struct thread *thread)
{
	struct kt_heap_call_record call;
	int rc = read_call(r, thread, &call, NULL);

	rc = rc ?: kt_misuse_freed(&r->heap->misuse, &thread->process->ledger, &call);
	if (rc > 0)
		release(r, thread, call.addr, 0);
	return kt_min(rc, 0);
}

static int on_resize(struct replay *r, struct thread *thread)
{
	struct kt_heap_call_record *call = &thread->resize;
	int rc = read_call(r, thread, call, &thread->path);

	rc = rc ?: kt_misuse_freed(&r->heap->misuse, &thread->process->ledger, call);
	thread->depth = 1;
	thread->size = call->size;
	thread->moved = take(r, thread->process, rc > 0 ? call->addr : 0, 0);
	return kt_min(rc, 0);
}

static int on_resized(struct replay *r, struct thread *thread)
{
	struct kt_heap_call_record *call = &thread->resize;

	if (!thread->depth)
		return 0;
	if (!field(r, 0) && call->size)
		kt_misuse_kept(&thread->process->ledger, call->addr);
	call->addr = field(r, 0);
	if (call->addr && kt_misuse_allocated(&r->heap->misuse, &thread->process->ledger, call))
		return -ENOMEM;
	return finish_call(r, thread, call->addr, call->addr);
}

/* Without a site, it is the result of an mremap. */
static int on_whole_mmap(struct replay *r, struct thread *thread)
{
	struct kt_heap_call_record call;

	if (field(r, 2))
		thread->map_old_size = 0;
	else if (!thread->map_old_size)
		return 0;
	thread->map_size = whole_pages(r, field(r, 1));
	return read_call(r, thread, &call, field(r, 2) ? &thread->map_path : NULL) ?:
		       on_mapped(r, thread);
}

/* What a process holds when it ends or execs was never freed. */
static void retire(struct replay *r, struct process *process)
{
	kt_vec_for_each(&process->ledger.entries, entry)
		if (entry->block.site)
			leak(r, &r->heap->heap, &entry->block);
	kt_vec_for_each(&process->unplaced, block)
		if (block->site)
			leak(r, &r->heap->heap, block);
	kt_vec_for_each(&process->regions, region)
		leak(r, &r->heap->mapped, region);
	kt_vec_fini(&process->unplaced);
	kt_vec_fini(&process->regions);
	kt_ledger_fini(&process->ledger);
}

static int on_exec(struct replay *r, struct thread *thread)
{
	kt_map_for_each(&r->threads, struct thread, each) /* a realloc's site is about to go */
		if (each->resize.site && each->process == thread->process)
			each->depth = 0;
	retire(r, thread->process);
	thread->process->leader_gone = false;
	thread->process->ledger.whole = true;
	*thread = (struct thread){ thread->process };
	return 0;
}

static int on_task_exit(struct replay *r, struct thread *thread)
{
	struct process *process = thread->process;

	process->leader_gone |= kt_record_tgid(r->rec) == r->rec->tid;
	kt_map_del(&r->threads, thread);
	r->thread = NULL;
	if (!--process->threads && process->leader_gone) {
		retire(r, process);
		kt_map_del(&r->processes, process);
	}
	return 0;
}

static const struct handler {
	const char *system, *name;
	int (*handle)(struct replay *r, struct thread *thread);
	const char *fields[MAX_FIELDS];
} handlers[] = {
	{ "uprobe", "heap_alloc", on_alloc, { "size", "count", "align", "old", "out", "call" } },
	{ "uretprobe", "heap_alloc", on_return, { "ret" } },
	{ "uretprobe", "heap_memalign", on_memalign_return, { "ret", "sp", "frame" } },
	{ "uprobe", "heap_free", on_free, { "ptr", "size", "__probe_ip" } },
	{ "syscalls", "sys_enter_mmap", on_mmap, { "len" } },
	{ "syscalls", "sys_exit_mmap", on_mapped, { "ret" } },
	{ "syscalls", "sys_enter_mremap", on_mremap, { "addr", "old_len", "new_len" } },
	{ "syscalls", "sys_exit_mremap", on_mapped, { "ret" } },
	{ "syscalls", "sys_enter_munmap", on_munmap, { "addr", "len" } },
	{ "sched", "sched_process_exec", on_exec },
	{ "sched", "sched_process_exit", on_task_exit },
	{ KT_OWN_SYSTEM, "heap_alloc", on_whole_alloc, { "addr", "size", "site", "way" } },
	{ KT_OWN_SYSTEM, "heap_free", on_whole_free, { "addr", "size", "site", "way" } },
	{ KT_OWN_SYSTEM, "heap_resize", on_resize, { "addr", "size", "site", "way" } },
	{ KT_OWN_SYSTEM, "heap_return", on_resized, { "addr" } },
	{ KT_OWN_SYSTEM, "heap_mmap", on_whole_mmap, { "addr", "size", "site" } },
	{ KT_OWN_SYSTEM, "heap_mremap", on_mremap, { "addr", "size" } },
	{ KT_OWN_SYSTEM, "heap_munmap", on_munmap, { "addr", "size" } },
	{ KT_OWN_SYSTEM, "heap_exec", on_exec },
	{ KT_OWN_SYSTEM, "heap_exit", on_task_exit },
};

static const struct binding *bind(struct replay *r, const struct kt_event *event)
{
	struct binding *binding;

	if (kt_vec_extend(&r->bindings, event->serial + 1))
		return NULL;
	binding = &r->bindings.items[event->serial];
	for (size_t i = 0; !binding->bound && i < ARRAY_SIZE(handlers); i++) {
		if (!kt_event_is(event, handlers[i].system, handlers[i].name))
			continue;
		binding->handler = &handlers[i];
		for (size_t f = 0; f < MAX_FIELDS && handlers[i].fields[f]; f++)
			binding->fields[f] = kt_event_field(event, handlers[i].fields[f]);
	}
	binding->bound = true;
	return binding;
}

static struct thread *thread_of(struct replay *r)
{
	struct thread *thread;

	if (r->thread && r->tid == r->rec->tid)
		return r->thread;
	r->tid = r->rec->tid;
	r->thread = thread = kt_map_put_int(&r->threads, (u32)r->tid);
	if (thread && !thread->process) {
		thread->process = kt_map_put_int(&r->processes, (u32)kt_record_tgid(r->rec));
		if (!thread->process)
			return NULL;
		thread->process->threads++;
	}
	return thread;
}

static int replay_record(struct replay *r, const struct kt_record *rec)
{
	const struct binding *binding;
	struct thread *thread;

	r->rec = rec;
	if (rec->kind == KT_RECORD_LOST) {
		r->heap->lost += rec->lost ?: 1;
		r->heap->misuse.blind = true;
		/* A lost return must not make every later call look nested. */
		kt_map_for_each(&r->threads, struct thread, each)
			each->depth = 0;
	}
	if (rec->kind != KT_RECORD_EVENT)
		return 0;
	binding = bind(r, rec->event);
	if (!binding)
		return -ENOMEM;
	if (!binding->handler)
		return kt_unprobed_feed(&r->heap->unprobed, rec);
	thread = thread_of(r);
	if (!thread)
		return -ENOMEM;
	if (!r->heap->nr_slots)
		r->heap->start = rec->ts;
	advance_clock(r->heap, rec->ts);
	r->fields = binding->fields;
	return binding->handler->handle(r, thread);
}

int kt_heap_read(struct kt_heap *heap, struct kt_source *source, struct kt_err *err)
{
	struct replay r = { heap, KT_MAP(struct process), KT_MAP(struct thread) };
	const struct kt_record *rec;
	int rc;

	heap->preloaded = kt_schema_find(&source->trace->schema, KT_OWN_SYSTEM, "heap_alloc");
	heap->misuse.looked = heap->preloaded;
	if (!heap->preloaded && !kt_schema_find(&source->trace->schema, "uprobe", "heap_alloc"))
		return kt_fail(
			err, -ENODATA,
			"this recording has no allocations; make one with 'ktrace heap -o FILE.dat'");
	heap->heap.sites = heap->mapped.sites = KT_MAP(struct kt_heap_use);
	heap->sizes.unit = KT_UNIT_BYTES;
	heap->lifetimes.unit = KT_UNIT_NS;
	heap->slot_ns = FIRST_SLOT_NS;
	heap->tree = kt_calltree_new("Heap", "allocated", KT_WEIGHT_BYTES);
	if (heap->tree)
		heap->tree->flat = heap->tables_only;
	rc = heap->tree ? 1 : kt_nomem(err);
	while (rc > 0 && (rc = kt_source_next(source, &rec, err)) > 0)
		if (replay_record(&r, rec))
			rc = kt_nomem(err);
	kt_map_for_each(&r.processes, struct process, process)
		retire(&r, process);
	kt_map_for_each(&heap->heap.sites, struct kt_heap_use, site)
		settle(&heap->heap, site);
	kt_map_for_each(&heap->mapped.sites, struct kt_heap_use, site)
		settle(&heap->mapped, site);
	if (heap->guessed_frees)
		kt_doubt(
			&source->trace->log, "unpaired",
			"%s frees were matched to %s, so the peak and the leaks may be off%s",
			kt_count_text(heap->guessed_frees).s,
			heap->blind_new ? "operator new's blocks by size alone" :
					  "posix_memalign blocks by alignment alone",
			heap->blind_new ?
				"; --unsafe follows them exactly, but aborts a program whose new throws" :
				"");
	if (heap->misuse.unseen_frees)
		kt_doubt(
			&source->trace->log, "unpaired",
			"%s blocks were freed past the recorder, as by a library opened with RTLD_DEEPBIND, so what that allocated is left out; --probes sees it",
			kt_count_text(heap->misuse.unseen_frees).s);
	if (heap->tree)
		kt_calltree_date(heap->tree, source->trace, heap->start, heap->end);
	kt_map_fini(&r.processes);
	kt_map_fini(&r.threads);
	kt_vec_fini(&r.bindings);
	return rc;
}

void kt_heap_fini(struct kt_heap *heap)
{
	kt_map_fini(&heap->heap.sites);
	kt_map_fini(&heap->mapped.sites);
	kt_misuse_fini(&heap->misuse);
	kt_unprobed_fini(&heap->unprobed);
	kt_calltree_free(heap->tree);
	heap->tree = NULL;
}
