/* The timeline of a slow span: its longest steps, and what those that it waited for were doing. */
#include <stdio.h>

#include "report/why/span/split.h"

#define MAX_STEPS 12
#define MAX_BEHIND 3	 /* for each step */
#define MAX_WAKERS 4	 /* in a chain */
#define MAX_FOLLOWED 256 /* waits, for each step */
#define NEGLIGIBLE 50	 /* a part of a wait that is so many times shorter is left out */
#define MAX_FOUND 64

typedef KT_VEC(struct kt_step) step_list;

/* What the ends of the chains of wakers were doing during one wait. */
struct pursuit {
	struct kt_splitter *splitter;
	step_list found;
	const char *waker; /* the first of them */
	size_t followed;
};

static enum kt_cause_kind kind_of(const struct kt_splitter *splitter, u32 cause)
{
	return splitter->spots.tally->causes.items[cause].kind;
}

static const char *draw_strip(struct kt_splitter *splitter, u64 start, u64 length)
{
	double cells[KT_STRIP_CELLS][KT_NR_CAUSE_KINDS] = { 0 };
	double scale = KT_STRIP_CELLS / (double)length;
	char strip[KT_STRIP_CELLS + 1] = "";

	kt_vec_for_each(&splitter->slices, slice) {
		double from = (double)(slice->start - start) * scale;
		double to = from + (double)slice->ns * scale;

		for (int i = (int)from; i < to && i < KT_STRIP_CELLS; i++)
			cells[i][kind_of(splitter, slice->cause)] +=
				kt_min(to, i + 1) - kt_max(from, i);
	}
	for (size_t i = 0; i < KT_STRIP_CELLS; i++) {
		size_t most = 0;

		for (size_t kind = 1; kind < KT_NR_CAUSE_KINDS; kind++)
			most = cells[i][kind] > cells[i][most] ? kind : most;
		strip[i] = kt_cause_kinds[most].letter;
	}
	return kt_spans_text(splitter->spots.tally, strip);
}

static int longer_step(const void *a, const void *b)
{
	return kt_cmp(((const struct kt_step *)b)->ns, ((const struct kt_step *)a)->ns);
}

/* Adds @step to one like it, if there is one. */
static int merge_step(step_list *steps, struct kt_step step)
{
	kt_vec_for_each(steps, it) {
		if (it->cause == step.cause && it->who == step.who) {
			step.ns += it->ns;
			*it = step.ns > 2 * it->ns ? step : *it;
			it->ns = step.ns;
			return 0;
		}
	}
	return steps->len < MAX_FOUND ? kt_vec_push(steps, step) : 0;
}

static const char *name_holder(struct kt_spans *tally, const struct kt_turn *turn)
{
	char name[2 * KT_COMM_MAX];

	snprintf(name, sizeof(name), "%s%s", turn->tid ? turn->comm : "the idle task",
		 turn->shared ? " or an untraced task" : "");
	return kt_spans_text(tally, name);
}

/* What the target's own tasks ran is known from their samples. */
static int add_turn(struct kt_splitter *splitter, const struct kt_turn *turn, u64 start, u64 end,
		    step_list *found)
{
	struct kt_step step = { .ns = end - start, .behind = true, .tid = turn->tid };
	KT_AUTO_VEC kt_slices slices = { 0 };
	int rc = turn->tid && !turn->shared ?
			 kt_split_thread(splitter, turn->tid, start, end, &slices) :
			 0;

	step.who = name_holder(splitter->spots.tally, turn);
	step.stack = step.object = kt_spans_text(splitter->spots.tally, "");
	kt_vec_for_each(&slices, slice) {
		struct kt_step known = step;

		if (!slice->running || !slice->path)
			continue;
		known.ns = slice->ns;
		known.cause = slice->cause;
		known.stack = kt_spot_stack(&splitter->spots, slice->path);
		step.ns -= slice->ns;
		rc = rc ?: merge_step(found, known);
	}
	return rc ?: merge_step(found, step);
}

/* Who had the CPU during @wait, the longest first. */
static int find_holders(struct kt_splitter *splitter, const struct kt_slice *wait, step_list *found)
{
	const kt_turns *turns = kt_history_turns(splitter->history, wait->cpu);
	size_t begun = turns ? kt_vec_count_up_to(turns, start, wait->start) : 0;
	u64 end = wait->start + wait->ns;
	int rc = 0;

	for (size_t i = begun ? begun - 1 : 0;
	     !rc && turns && i < turns->len && turns->items[i].start < end; i++)
		rc = add_turn(
			splitter, &turns->items[i], kt_max(turns->items[i].start, wait->start),
			i + 1 < turns->len ? kt_min(turns->items[i + 1].start, end) : end, found);
	kt_vec_sort(found, longer_step);
	return rc;
}

static const char *name_object(struct kt_splitter *splitter, const struct kt_slice *slice)
{
	const struct kt_syscall *call = kt_spot_call(&splitter->spots, slice->path);
	char text[40] = "";

	if (call && kind_of(splitter, slice->cause) == KT_CAUSE_BLOCKED &&
	    slice->arg != UINT64_MAX) {
		if (call->args[0].kind == KT_ARG_FD && slice->file)
			return kt_spans_text(splitter->spots.tally, slice->file);
		if (call->args[0].kind == KT_ARG_FD)
			snprintf(text, sizeof(text), "descriptor %d", (int)slice->arg);
		else if (kt_streq(call->name, "futex"))
			snprintf(text, sizeof(text), "the futex at 0x%" PRIx64, slice->arg);
	}
	return kt_spans_text(splitter->spots.tally, text);
}

/* Also fills @holders, for a wait for a CPU. */
static int make_step(struct kt_splitter *splitter, const struct kt_slice *slice,
		     struct kt_step *step, step_list *holders)
{
	int rc = kind_of(splitter, slice->cause) == KT_CAUSE_RUNNABLE ?
			 find_holders(splitter, slice, holders) :
			 0;

	*step = (struct kt_step){ .ns = slice->ns,
				  .cause = slice->cause,
				  .who = kt_spans_text(splitter->spots.tally, ""),
				  .stack = kt_spot_stack(&splitter->spots, slice->path),
				  .object = name_object(splitter, slice) };
	if (holders->len) {
		step->object = step->who = holders->items->who;
		step->tid = holders->items->tid;
	}
	return rc;
}

static int add_behind(struct pursuit *pursuit, const struct kt_slice *slice, const char *who,
		      int tid)
{
	KT_AUTO_VEC step_list holders = { 0 };
	struct kt_step step;
	int rc = make_step(pursuit->splitter, slice, &step, &holders);

	step.behind = true;
	step.who = kt_spans_text(pursuit->splitter->spots.tally, who);
	step.tid = tid;
	return rc ?: merge_step(&pursuit->found, step);
}

/* The waker was free to wake it only once its own waits had ended, so those are followed too. */
static int pursue(struct pursuit *pursuit, const struct kt_slice *wait, const char *via, int depth)
{
	struct kt_splitter *splitter = pursuit->splitter;
	KT_AUTO_VEC kt_slices slices = { 0 };
	KT_AUTO_BUF struct kt_buf who = { 0 };
	const struct kt_past *past;
	int rc = kt_history_of(splitter->history, splitter->now, wait->waker, &past);

	if (rc)
		return rc;
	pursuit->waker = pursuit->waker ?: past->comm;
	pursuit->followed++;
	kt_buf_puts(&who, past->comm);
	if (via)
		kt_buf_printf(&who, ", which %s waited for,", via);
	rc = kt_split_thread(splitter, wait->waker, wait->start, wait->start + wait->ns, &slices);
	kt_vec_for_each(&slices, slice) {
		if (slice->waker > 0 && depth < MAX_WAKERS && pursuit->followed < MAX_FOLLOWED)
			rc = rc ?: pursue(pursuit, slice, past->comm, depth + 1);
		else
			rc = rc ?: add_behind(pursuit, slice, kt_buf_str(&who), wait->waker);
	}
	return rc;
}

static int add_step(struct kt_splitter *splitter, struct kt_span_class *span,
		    const struct kt_slice *slice, u64 start)
{
	struct pursuit pursuit = { splitter };
	struct kt_step step;
	int rc = make_step(splitter, slice, &step, &pursuit.found);

	step.at = slice->start - start;
	if (!rc && slice->waker > 0) {
		rc = pursue(&pursuit, slice, NULL, 1);
		step.who = kt_spans_text(splitter->spots.tally, pursuit.waker ?: "");
		step.tid = slice->waker;
	} else if (slice->by_interrupt) {
		step.who = kt_spans_text(splitter->spots.tally, "an interrupt");
	}
	rc = rc ?: kt_vec_push(&span->steps, step);
	kt_vec_sort(&pursuit.found, longer_step);
	pursuit.found.len = kt_min(pursuit.found.len, MAX_BEHIND);
	kt_vec_for_each(&pursuit.found, it)
		if (!rc && it->tid && it->ns > slice->ns / NEGLIGIBLE)
			rc = kt_vec_push(&span->steps, *it);
	kt_vec_fini(&pursuit.found);
	return rc;
}

/* Joins the slices of running that have one cause, and that only interrupts come between. */
static void join_runs(const struct kt_splitter *splitter, kt_slices *slices)
{
	struct kt_slice *run = NULL;
	size_t kept = 0;

	kt_vec_for_each(slices, slice) {
		if (run && slice->running && slice->cause == run->cause) {
			run->ns += slice->ns;
			continue;
		}
		slices->items[kept++] = *slice;
		if (slice->running || kind_of(splitter, slice->cause) != KT_CAUSE_INTERRUPTS)
			run = slice->running ? &slices->items[kept - 1] : NULL;
	}
	slices->len = kept;
}

static int longer_slice(const void *a, const void *b)
{
	const struct kt_slice *x = a, *y = b;

	return kt_cmp(y->ns, x->ns) ?: kt_cmp(x->start, y->start);
}

static int earlier_slice(const void *a, const void *b)
{
	return kt_cmp(((const struct kt_slice *)a)->start, ((const struct kt_slice *)b)->start);
}

int kt_split_steps(struct kt_splitter *splitter, struct kt_span_class *span, u64 start)
{
	kt_slices *slices = &splitter->slices;
	int rc = 0;

	span->strip = draw_strip(splitter, start, span->sum);
	join_runs(splitter, slices);
	kt_vec_sort(slices, longer_slice);
	slices->len = kt_min(slices->len, MAX_STEPS);
	kt_vec_sort(slices, earlier_slice);
	kt_vec_for_each(slices, slice)
		rc = rc ?: add_step(splitter, span, slice, start);
	return rc;
}
