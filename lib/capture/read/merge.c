#include "capture/read/merge.h"

#include "trace/own.h"
#include "trace/page.h"

#define TICK_NS (100 * NSEC_PER_MSEC)

/* The next thing in one ring. */
struct kt_place_in_ring {
	struct kt_ring *ring;
	struct kt_chunk *chunk;
	size_t next;	    /* offset in the chunk */
	bool queued;	    /* in the heap */
	bool follows_tasks; /* its instance has the events that kt_tasks needs */
	u64 ts;
	u64 lost; /* if not 0, the thing is this loss */
	struct kt_page page;
	const struct perf_event_header *record;
};

/* What the merge has to do about one event. */
struct kt_merge_role {
	bool known;
	bool for_tasks, only_for_tasks;
	bool is_stack, is_fork, with_own, tested_late;
	bool sifted, tells_sieve; /* see capture/sieve.h */
	enum kt_parties parties;
	const struct kt_field *party[2];
	const struct kt_field *cgroup_id; /* which has to be named while the group exists */
	bool is_call;			  /* a program's entry or exit */
	struct kt_return_fields call;
};

static bool step_in_ring(struct kt_place_in_ring *place)
{
	const struct kt_chunk *chunk = place->chunk;
	struct kt_ring_entry entry;

	place->lost = 0;
	while (!kt_page_next(&place->page)) {
		u64 reached = place->page.ts;

		if (place->next >= chunk->len)
			return false;
		memcpy(&entry, chunk->data + place->next, sizeof(entry));
		place->next += sizeof(entry);
		kt_page_open(&place->page, chunk->data + place->next, entry.len, sizeof(long),
			     false);
		/*
		 * When the kernel hands a page out in parts, it dates each without the time in the
		 * discarded events before it, such as a synthetic one with an event probe.
		 */
		place->page.ts = kt_max(place->page.ts, reached);
		place->next += kt_align(entry.len, 8);
		place->lost = entry.lost;
		if (place->lost) {
			place->ts = kt_max(place->ts, place->page.ts);
			return true;
		}
	}
	place->ts = place->page.ts;
	return true;
}

static bool step_in_perf(struct kt_place_in_ring *place)
{
	if (place->next >= place->chunk->len)
		return false;
	place->record = (const void *)(place->chunk->data + place->next);
	place->next += place->record->size;
	place->ts = kt_perf_time(place->record);
	place->lost = place->record->type == PERF_RECORD_LOST ?
			      ((const struct kt_perf_lost *)(const void *)place->record)->count :
			      0;
	return true;
}

/* 1 if the ring has a next thing, 0 if not for now, or -errno. */
static int step(struct kt_merge *merge, struct kt_place_in_ring *place)
{
	while (!place->chunk || !(place->ring->perf ? step_in_perf(place) : step_in_ring(place))) {
		int rc;

		kt_chunk_free(place->chunk);
		place->next = 0;
		place->page = (struct kt_page){ .ts = place->page.ts };
		rc = kt_spool_pop(&merge->drain->spool, &place->ring->queue, &place->chunk);
		if (rc <= 0)
			return rc;
	}
	if (unlikely(place->lost))
		kt_fd_census_gap(&merge->fds, merge->last_ts + 1, place->ts);
	return 1;
}

static bool is_before(const struct kt_place_in_ring *a, const struct kt_place_in_ring *b)
{
	return a->ts != b->ts ? a->ts < b->ts : a < b;
}

static void sift_down(struct kt_merge *merge, size_t at)
{
	struct kt_place_in_ring **heap = merge->heap, *moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->heap_len; at = child) {
		child += child + 1 < merge->heap_len && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static int step_first(struct kt_merge *merge)
{
	int rc = step(merge, merge->heap[0]);

	merge->spent = NULL;
	if (rc <= 0) {
		merge->heap[0]->queued = false;
		merge->heap[0] = merge->heap[--merge->heap_len];
	}
	sift_down(merge, 0);
	return kt_min(rc, 0);
}

/* Waits for the horizon to move, by at most one tick, and looks again at the empty rings. */
static int refill(struct kt_merge *merge)
{
	u64 watermark, limit = merge->horizon + TICK_NS;
	int rc = kt_drain_wait(merge->drain, merge->horizon, &watermark);

	if (watermark == KT_DRAINED && (limit >= merge->drain->end || merge->drain->hold))
		limit = KT_DRAINED;
	merge->horizon = kt_min(watermark, limit);
	merge->tick_due = true;
	for (size_t i = 0; rc >= 0 && i < merge->nr_places; i++) {
		struct kt_place_in_ring *place = &merge->places[i];

		if (!place->queued && (rc = step(merge, place)) > 0) {
			place->queued = true;
			merge->heap[merge->heap_len++] = place;
		}
	}
	for (size_t i = merge->heap_len / 2; i--;)
		sift_down(merge, i);
	return kt_min(rc, 0);
}

static void fill_role(const struct kt_merge *merge, const struct kt_event *event,
		      struct kt_merge_role *role)
{
	const struct kt_setup *setup = merge->setup;

	role->known = true;
	role->for_tasks = role->only_for_tasks = kt_tasks_needs(setup->plan, event);
	role->is_stack = kt_event_is_stack(event);
	role->is_fork = kt_event_is(event, "task", "task_newtask");
	role->with_own = event->hidden || kt_event_is(event, "ktrace", "mmap");
	role->sifted = merge->sieve.setup && !role->with_own;
	role->tells_sieve = merge->sieve.setup && kt_event_is(event, "ktrace", "task");
	role->parties = kt_event_parties(event);
	role->party[0] =
		kt_event_field(event, role->parties == KT_PARTY_SWITCH ? "prev_pid" : "pid");
	role->party[1] = kt_event_field(event, "next_pid");
	role->cgroup_id = kt_event_field(event, "cgroup_id");
	role->is_call = kt_return_fields_bind(&role->call, event);
	kt_vec_for_each(&setup->plan->events, it) {
		const struct kt_plan_event *wanted = *it;

		if (wanted->event != event || !wanted->stream)
			continue;
		role->with_own = wanted->with_own;
		role->tested_late = wanted->condition;
		role->sifted &= !wanted->anywhere;
		if (!kt_plan_uses_perf(setup->plan, wanted) &&
		    kt_streq(kt_setup_dir(setup, wanted), setup->anywhere))
			role->only_for_tasks = false;
	}
}

static const struct kt_merge_role *role_of(struct kt_merge *merge, const struct kt_event *event)
{
	struct kt_merge_role *role;

	if (unlikely(event->serial >= merge->roles.len) &&
	    kt_vec_extend(&merge->roles, event->serial + 1))
		return NULL;
	role = &merge->roles.items[event->serial];
	if (unlikely(!role->known))
		fill_role(merge, event, role);
	return role;
}

static bool is_own_thread(const struct kt_merge *merge, int tid)
{
	if (tid && tid == merge->trace->helper_pid && !merge->in_pidns)
		return true;
	return tid == merge->setup->own[0] || tid == merge->setup->own[1];
}

/* Only what concerns nobody else: a switch to another task, or an interrupt, is not ours alone. */
static bool is_own(const struct kt_merge *merge, const struct kt_merge_role *role,
		   const struct kt_record *rec)
{
	int a, b;

	if (role->parties == KT_PARTY_CURRENT)
		return is_own_thread(merge, rec->tid) && !(rec->flags & KT_FLAG_INTERRUPT);
	a = (int)kt_field_int(role->party[0], rec);
	if (role->parties == KT_PARTY_WOKEN)
		return is_own_thread(merge, a);
	b = (int)kt_field_int(role->party[1], rec);
	return (!a || is_own_thread(merge, a)) && (!b || is_own_thread(merge, b));
}

/* As the kernel's pid filter would: a switch or a wake-up passes for either of its tasks. */
static bool is_in_group(struct kt_merge *merge, const struct kt_merge_role *role)
{
	const struct kt_field *other = role->party[role->parties == KT_PARTY_SWITCH];

	return kt_sieve_keeps(
		&merge->sieve, &merge->rec,
		role->parties == KT_PARTY_CURRENT ? 0 : (int)kt_field_int(other, &merge->rec));
}

/* 1 if the decoded record belongs in the stream, 0 if not, or -errno. */
static int is_wanted(struct kt_merge *merge, const struct kt_merge_role *role, struct kt_err *err)
{
	const struct kt_record *rec = &merge->rec;
	int wanted = 1;

	if (role->is_stack)
		return !merge->dropped[rec->cpu];
	if (unlikely(role->tells_sieve))
		kt_sieve_note(&merge->sieve, rec);
	if ((role->sifted && !is_in_group(merge, role)) ||
	    (merge->sees_own && !role->with_own && is_own(merge, role, rec)))
		wanted = 0;
	else if (unlikely(role->is_call))
		wanted = kt_returns_sift(&merge->returns, &role->call, rec);
	if (wanted > 0 && role->tested_late)
		wanted = kt_filter_match(merge->setup->late, rec, err);
	if (!rec->event->hidden)
		merge->dropped[rec->cpu] = !wanted;
	return wanted;
}

/* Posts a ktrace:task record if the table has nothing on @tid. That has to come first. */
static bool introduces(struct kt_merge *merge, const struct kt_place_in_ring *place, int tid)
{
	const struct kt_task *task = kt_procs_find(merge->trace->procs, tid);

	if (likely(task && task->tgid != KT_UNKNOWN) || tid <= 0)
		return false;
	kt_tasks_look_up(merge->tasks, tid, place->ts, place->ring->cpu);
	return !kt_pending_is_empty(&merge->pending);
}

/* The bookkeeping events are not in the trace's schema, and a trigger can enable any other. */
static bool decode(struct kt_merge *merge)
{
	struct kt_record *rec = &merge->rec;

	if (likely(kt_record_decode(rec, &merge->trace->schema)))
		return true;
	if (kt_record_decode(rec, &merge->setup->plan->fs->formats) &&
	    kt_tasks_needs(merge->setup->plan, rec->event))
		return true;
	if (!merge->relearnt)
		kt_setup_learn_enabled(merge->setup, NULL);
	merge->relearnt = true;
	if (kt_record_decode(rec, &merge->trace->schema))
		return true;
	merge->undecoded++;
	return false;
}

static void note_fork(struct kt_merge *merge, const struct kt_record *rec, int child)
{
	const struct kt_task *parent = kt_procs_find(rec->trace->procs, rec->tid);
	struct kt_perf *perf = merge->perf;

	if (perf->translates)
		kt_perf_note_fork(perf, rec->tid, child);
	if (perf->loose_descendants && parent && parent->in_target &&
	    parent->tgid != merge->setup->child &&
	    !kt_plan_attaches_to(merge->setup->plan, parent->tgid)) {
		kt_doubt(
			&rec->trace->log, "missed-probes",
			"a child of the target made threads or processes, in which this kernel can drop uprobes unseen; make that child the target, or use Linux 6.12");
		perf->loose_descendants = false; /* it has been said */
	}
}

/* These three return 1 if merge->rec is the next record, 0 to look further, or -errno. */
static int take_from_ftrace(struct kt_merge *merge, struct kt_place_in_ring *place,
			    struct kt_err *err)
{
	struct kt_record *rec = &merge->rec;
	const struct kt_merge_role *role;

	rec->data = place->page.data;
	rec->size = place->page.size;
	merge->spent = place;
	if ((merge->setup->batch.ip && !kt_batch_reshape(&merge->setup->batch, rec)) ||
	    !decode(merge))
		return 0;
	if (introduces(merge, place, rec->tid)) {
		merge->spent = NULL;
		return 0;
	}
	role = role_of(merge, rec->event);
	if (!role)
		return -ENOMEM;
	if (unlikely(role->cgroup_id))
		kt_trace_cgroup(rec->trace, kt_field_int(role->cgroup_id, rec));
	if (unlikely(role->for_tasks) && place->follows_tasks) {
		kt_tasks_note(merge->tasks, rec);
		if (role->is_fork)
			note_fork(merge, rec, (int)kt_field_int(role->party[0], rec));
		if (role->only_for_tasks) {
			merge->dropped[rec->cpu] = true;
			return 0;
		}
	}
	return is_wanted(merge, role, err);
}

static int take_from_ring(struct kt_merge *merge, struct kt_place_in_ring *place,
			  struct kt_err *err)
{
	struct kt_record *rec = &merge->rec;

	rec->ts = place->ts;
	rec->cpu = place->ring->cpu;
	rec->lost = place->lost;
	rec->kind = place->lost ? KT_RECORD_LOST : KT_RECORD_EVENT;
	if (unlikely(place->lost)) {
		kt_returns_forget(&merge->returns);
		rec->event = NULL;
		merge->spent = place;
		return 1;
	}
	if (!place->ring->perf)
		return take_from_ftrace(merge, place, err);
	if (!introduces(merge, place, kt_perf_tid(merge->perf, place->record))) {
		kt_perf_decode(merge->perf, place->record, rec->cpu, merge->trace->procs,
			       &merge->pending);
		merge->spent = place;
	}
	return 0;
}

static int take_from_pending(struct kt_merge *merge, struct kt_err *err)
{
	const struct kt_merge_role *role;

	if (merge->pending.queue.failed)
		return -ENOMEM;
	merge->rec.kind = KT_RECORD_EVENT;
	merge->rec.lost = 0;
	kt_pending_take(&merge->pending, &merge->rec);
	kt_own_stamp(&merge->trace->schema, (void *)merge->rec.data);
	if (!decode(merge))
		return 0;
	role = role_of(merge, merge->rec.event);
	return role ? is_wanted(merge, role, err) : -ENOMEM;
}

/* On another clock, a record is safe once every ring has been read since it was. */
static bool is_due(const struct kt_merge *merge, const struct kt_place_in_ring *place)
{
	return (merge->mono ? place->ts : place->chunk->read_at) <= merge->horizon;
}

static int take_tick(struct kt_merge *merge)
{
	merge->tick_due = false;
	merge->ended = merge->horizon == KT_DRAINED;
	merge->rec = (struct kt_record){ .kind = KT_RECORD_TICK, .trace = merge->trace };
	if (merge->mono)
		merge->rec.ts = merge->ended ? merge->drain->end : merge->horizon;
	return 1;
}

int kt_merge_next(struct kt_merge *merge, const struct kt_record **result, struct kt_err *err)
{
	int rc = 0;

	while (!rc) {
		if (!kt_pending_is_empty(&merge->pending))
			rc = take_from_pending(merge, err);
		else if (unlikely(merge->fds.due.len) && !merge->ended)
			kt_fd_census_take(&merge->fds, merge->last_ts);
		else if (merge->spent)
			rc = step_first(merge);
		else if (merge->heap_len && is_due(merge, merge->heap[0]))
			rc = take_from_ring(merge, merge->heap[0], err);
		else if (merge->tick_due)
			rc = take_tick(merge);
		else if (merge->ended)
			return 0;
		else if (merge->poll_fd &&
			 !kt_drain_is_ready(merge->drain, merge->horizon, *merge->poll_fd))
			return -EAGAIN;
		else
			rc = refill(merge);
	}
	if (unlikely(rc < 0))
		return rc == -EINVAL ?
			       rc :
			       kt_fail(err, rc, "cannot queue the trace: %s", strerror(-rc));
	/* A CPU that stalls in the middle of an event delivers it late. Time must not go back. */
	merge->last_ts = merge->rec.ts = kt_max(merge->rec.ts, merge->last_ts);
	if (unlikely(merge->fds.plan))
		kt_fd_census_notice(&merge->fds, &merge->rec);
	*result = &merge->rec;
	return 1;
}

static int learn_task_events(struct kt_plan *plan)
{
	const struct kt_event *event;
	const char *path;

	for (size_t i = 0; plan->fs && (path = kt_tasks_event(plan, i)); i++) {
		KT_AUTO_FREE char *system = strndup(path, strcspn(path, "/"));

		if (!system)
			return -ENOMEM;
		kt_tracefs_event(plan->fs, system, strchr(path, '/') + 1, &event, NULL);
	}
	return 0;
}

int kt_merge_begin(struct kt_merge *merge, u64 start, struct kt_err *err)
{
	struct kt_setup *setup = merge->setup;
	size_t count = merge->drain->rings.len;

	merge->rec.trace = merge->trace;
	merge->horizon = start;
	merge->returns.plan = setup->plan;
	merge->in_pidns = kt_in_pid_namespace();
	merge->sees_own = !kt_plan_is_scoped(setup->plan) || setup->plan->target.cgroup;
	kt_sieve_init(&merge->sieve, setup, merge->trace->procs);
	merge->sieve.partial_probe = kt_perf_partial_probe(merge->perf);
	kt_fd_census_begin(&merge->fds, setup->plan, &merge->pending);
	kt_vec_for_each(&setup->plan->events, event)
		merge->sees_own |= (*event)->anywhere;
	merge->places = calloc(count + 1, sizeof(*merge->places));
	merge->heap = calloc(count + 1, sizeof(*merge->heap));
	merge->dropped = calloc((size_t)merge->trace->nr_cpus + 1, sizeof(*merge->dropped));
	if (!merge->places || !merge->heap || !merge->dropped ||
	    (count && learn_task_events(setup->plan)))
		return kt_nomem(err);
	kt_vec_for_each(&merge->drain->rings, ring)
		merge->places[merge->nr_places++] = (struct kt_place_in_ring){
			.ring = *ring,
			.follows_tasks =
				!(*ring)->perf && kt_streq(kt_ring_dir(*ring), setup->anywhere),
		};
	return setup->late ? kt_filter_prepare(setup->late, &merge->trace, 1, err) : 0;
}

void kt_merge_fini(struct kt_merge *merge)
{
	for (size_t i = 0; i < merge->nr_places; i++)
		kt_chunk_free(merge->places[i].chunk);
	free(merge->places);
	free(merge->heap);
	free(merge->dropped);
	kt_vec_fini(&merge->roles);
	kt_sieve_fini(&merge->sieve);
	kt_returns_forget(&merge->returns);
	kt_fd_census_fini(&merge->fds);
	kt_buf_fini(&merge->pending.queue);
	kt_buf_fini(&merge->pending.scratch);
	*merge = (struct kt_merge){ .ended = true };
}
