/* The waits for a thread or a process to end, which need not have blocked. */
#include "report/whatif/edges/finder.h"

/* A parent keeps slots filled, as make -j does, if it refilled one beside this many children. */
#define MIN_BYSTANDERS 3

struct joiner {
	struct kt_edge_finder *f;
	kt_items exits;	      /* under their processes */
	kt_items sure, maybe; /* moments by which a thread has, or may have, joined others */
	bool *seen;	      /* by thread: the trace shows who waited for it */
	bool any_called;      /* so the probe on pthread_join() works */
};

static void file_moments(struct joiner *j, u32 i)
{
	const struct kt_run_thread *thread = &j->f->run->threads.items[i];

	kt_vec_for_each(&thread->spans, span) {
		if (span->kind != KT_SPAN_JOIN)
			continue;
		kt_finder_push(j->f, &j->sure,
			       (struct kt_filed){ i, i, kt_resumption(i, span).ts });
		j->seen[span->waker] |= j->f->run->threads.items[span->waker].creator == i;
	}
	kt_vec_for_each(&thread->ops, op)
		if ((op->kind == KT_OP_REAP || op->kind == KT_OP_REAP_ANY) && op->result > 0)
			kt_finder_push(j->f, &j->sure, (struct kt_filed){ i, i, op->exit });
	if (thread->exit_ts) {
		kt_finder_push(j->f, &j->sure, (struct kt_filed){ i, i, thread->exit_ts });
		kt_finder_push(j->f, &j->exits,
			       (struct kt_filed){ (u32)thread->tgid, i, thread->exit_ts });
	}
	if (thread->creator != KT_NO_INDEX)
		kt_finder_push(j->f, &j->maybe,
			       (struct kt_filed){ thread->creator, i, thread->start - 1 });
	j->any_called |= !!thread->joined.ts;
}

/* The last thread to exit of the process that @op reaped; or KT_NO_INDEX. */
static u32 reaped_by(const struct joiner *j, const struct kt_run_op *op)
{
	size_t at;

	if ((op->kind != KT_OP_REAP && op->kind != KT_OP_REAP_ANY) || op->result <= 0)
		return KT_NO_INDEX;
	at = kt_items_seek(&j->exits, (u32)op->result, op->exit);
	return at && j->exits.items[at - 1].root == op->result ? j->exits.items[at - 1].thread :
								 KT_NO_INDEX;
}

/* When @thread next did one of the things in @list, from @ts on; or UINT64_MAX. */
static u64 next_moment(const kt_items *list, u32 thread, u64 ts)
{
	size_t at = kt_items_seek(list, thread, ts);

	return at < list->len && list->items[at].root == thread ? list->items[at].ts : UINT64_MAX;
}

/* The children that went on while @parent reaped another and started a third. */
static u32 count_bystanders(const struct joiner *j, u32 parent)
{
	const struct kt_run_thread *threads = j->f->run->threads.items;
	u64 last_reap = 0, refilled = 0;
	u32 count = 0;

	kt_vec_for_each(&threads[parent].ops, op) {
		u32 child = op->kind == KT_OP_REAP_ANY ? reaped_by(j, op) : KT_NO_INDEX;

		if (child == KT_NO_INDEX)
			continue;
		if (next_moment(&j->maybe, parent, last_reap) < op->exit)
			refilled = last_reap;
		count += threads[child].start < refilled;
		last_reap = op->exit;
	}
	return count;
}

static void add_reaps(struct joiner *j, u32 parent)
{
	const struct kt_run_thread *threads = j->f->run->threads.items;
	u32 bystanders = count_bystanders(j, parent);
	bool likely = bystanders >= MIN_BYSTANDERS;

	kt_vec_for_each(&threads[parent].ops, op) {
		u32 child = reaped_by(j, op), *by_name;
		struct kt_run_point end;

		if (child == KT_NO_INDEX)
			continue;
		j->seen[child] = true;
		by_name = &j->f->awaited_by_name.items[child];
		end = kt_point(child, kt_min(threads[child].end, op->exit - 1));
		if (bystanders && op->kind == KT_OP_REAP_ANY) {
			*by_name = kt_if_not(KT_GUESS_SHARING, likely);
			kt_edge_add(j->f, KT_EDGE_TURN, kt_if_so(KT_GUESS_SHARING, likely), end,
				    kt_point(parent, op->exit));
		}
		kt_edge_add(j->f, KT_EDGE_JOIN, *by_name, end, kt_point(parent, op->exit));
	}
}

/*
 * Joining a thread that has already ended takes no system call. Unless a probe showed it, the
 * creator did so between that end and its own next join, and likely before it started another.
 */
static void guess_join(struct joiner *j, u32 i)
{
	const struct kt_run_thread *thread = &j->f->run->threads.items[i];
	const struct kt_run_point end = kt_point(i, thread->exit_ts);
	u64 latest = next_moment(&j->sure, thread->creator, end.ts);
	u64 likely = next_moment(&j->maybe, thread->creator, end.ts);

	if (latest != UINT64_MAX)
		kt_edge_add(j->f, KT_EDGE_JOIN, KT_ALWAYS, end, kt_point(thread->creator, latest));
	if (likely < latest && !j->any_called)
		kt_edge_add(j->f, KT_EDGE_JOIN, KT_UNDER(KT_GUESS_JOINS, KT_LIKELY), end,
			    kt_point(thread->creator, likely));
	if (end.ts < j->f->run->threads.items[thread->creator].end)
		kt_edge_add(j->f, KT_EDGE_JOIN, KT_UNDER(KT_GUESS_JOINS, KT_WARY), end,
			    kt_point(thread->creator, end.ts + 1));
}

static void add_join(struct joiner *j, u32 i)
{
	const struct kt_run_thread *thread = &j->f->run->threads.items[i];

	if (thread->joined.ts)
		kt_edge_add(j->f, KT_EDGE_JOIN, KT_ALWAYS, kt_point(i, thread->exit_ts),
			    thread->joined);
	if (thread->joined.ts < thread->exit_ts && !j->seen[i] && thread->creator != KT_NO_INDEX)
		guess_join(j, i);
}

void kt_add_joins(struct kt_edge_finder *f)
{
	u32 count = (u32)f->run->threads.len;
	KT_AUTO_FREE bool *seen = calloc(count + 1, sizeof(*seen));
	struct joiner j = { f, .seen = seen };

	f->edges->failed |= !seen;
	if (!seen)
		return;
	f->root = KT_NO_INDEX;
	for (u32 i = 0; i < count; i++) {
		f->awaited_by_name.items[i] = KT_ALWAYS;
		file_moments(&j, i);
	}
	kt_items_sort(&j.exits);
	kt_items_sort(&j.sure);
	kt_items_sort(&j.maybe);
	for (u32 i = 0; i < count; i++)
		add_reaps(&j, i);
	for (u32 i = 0; i < count; i++)
		if (f->run->threads.items[i].exit_ts)
			add_join(&j, i);
	kt_vec_fini(&j.exits);
	kt_vec_fini(&j.sure);
	kt_vec_fini(&j.maybe);
}
