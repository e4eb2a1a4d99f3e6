#include "report/why/span/split.h"

#define MAX_HANDOVERS 16

/* One thread's past, being cut into slices. */
struct cutter {
	struct kt_splitter *splitter;
	const struct kt_past *past;
	kt_slices *slices;
	u64 at;
	size_t sample, first_sample, end_sample; /* the next one, of those in the range */
};

static u32 cause_of(struct cutter *cutter, enum kt_cause_kind kind, const char *name)
{
	return kt_spans_cause(cutter->splitter->spots.tally, kind, name, 0, cutter->splitter->rare);
}

static int cut(struct cutter *cutter, u64 end, struct kt_slice slice)
{
	slice.start = cutter->at;
	slice.ns = kt_elapsed(cutter->at, end);
	cutter->at += slice.ns;
	return slice.ns ? kt_vec_push(cutter->slices, slice) : 0;
}

static int cut_unknown(struct cutter *cutter, u64 end, enum kt_state_gap gap)
{
	static const char *const reasons[] = {
		[KT_GAP_NONE] = "too much has happened since",
		[KT_GAP_START] = "the thread had raised no event yet",
		[KT_GAP_LOSS] = "events were lost",
		[KT_GAP_SWITCHES] = "not all the thread's switches were traced",
		[KT_GAP_CPUS] = "not every CPU was traced",
	};

	if (end <= cutter->at)
		return 0;
	if (!cutter->splitter->history->states.has_switches)
		gap = KT_GAP_START;
	return cut(cutter, end,
		   (struct kt_slice){ .cause = cause_of(cutter, KT_CAUSE_UNKNOWN, reasons[gap]) });
}

/* Running time goes to the next sample, and what comes after the last goes to that. */
static int cut_running(struct cutter *cutter, u64 end)
{
	struct kt_splitter *splitter = cutter->splitter;
	const struct kt_sample *samples = cutter->past->samples.items;
	int rc = 0;

	if (cutter->first_sample == cutter->end_sample)
		return cut(cutter, end,
			   (struct kt_slice){ .cause = KT_UNSAMPLED, .running = true });
	while (!rc && cutter->at < end) {
		const struct kt_sample *sample;

		while (cutter->sample + 1 < cutter->end_sample &&
		       samples[cutter->sample].ts <= cutter->at)
			cutter->sample++;
		sample = &samples[cutter->sample];
		rc = cut(cutter, sample->ts > cutter->at ? kt_min(sample->ts, end) : end,
			 (struct kt_slice){ .cause = kt_spot_cause(&splitter->spots, sample->path,
								   false, splitter->rare),
					    .path = sample->path,
					    .running = true });
	}
	return rc;
}

static int cut_stretch(struct cutter *cutter, u64 end, const struct kt_stretch *stretch)
{
	struct kt_splitter *splitter = cutter->splitter;
	struct kt_slice slice = { .path = stretch->path };

	if (stretch->gap || !stretch->state)
		return cut_unknown(cutter, end, stretch->gap ?: KT_GAP_LOSS);
	if (stretch->state == KT_STATE_RUNNABLE) {
		slice.cause = cause_of(cutter, KT_CAUSE_RUNNABLE, "a CPU");
		slice.cpu = stretch->cpu;
	} else if (stretch->state == KT_STATE_BLOCKED) {
		slice.cause = kt_spot_cause(&splitter->spots, stretch->path, true, splitter->rare);
		slice.waker = stretch->waker;
		slice.by_interrupt = !stretch->waker;
		slice.arg = stretch->arg;
		slice.file = stretch->file;
	} else if (stretch->state == KT_STATE_THROTTLED) {
		slice.cause = cause_of(cutter, KT_CAUSE_THROTTLED, stretch->name);
	} else if (stretch->name) {
		slice.cause = cause_of(cutter, KT_CAUSE_INTERRUPTS, stretch->name);
	} else {
		return cut_running(cutter, end);
	}
	return cut(cutter, end, slice);
}

/* If @class is given, it gets the samples. */
static int cut_thread(struct kt_splitter *splitter, int tid, u64 start, u64 end, kt_slices *slices,
		      struct kt_span_class *class)
{
	struct cutter cutter = { splitter, .slices = slices, .at = start };
	int rc = kt_history_of(splitter->history, splitter->now, tid, &cutter.past);
	const struct kt_past *past = cutter.past;

	if (rc)
		return rc;
	cutter.sample = cutter.first_sample = kt_vec_count_up_to(&past->samples, ts, start);
	cutter.end_sample = kt_vec_count_up_to(&past->samples, ts, end);
	for (size_t i = cutter.first_sample; class && i < cutter.end_sample; i++)
		kt_spans_add(splitter->spots.tally, class,
			     kt_spot_cause(&splitter->spots, past->samples.items[i].path, false,
					   splitter->rare),
			     (struct kt_span_part){ .samples = 1 });
	for (size_t i = kt_vec_count_up_to(&past->stretches, end, start);
	     !rc && i < past->stretches.len && cutter.at < end; i++) {
		const struct kt_stretch *stretch = &past->stretches.items[i];

		rc = cut_unknown(&cutter, kt_min(stretch->start, end), KT_GAP_NONE) ?:
			     cut_stretch(&cutter, kt_min(stretch->end, end), stretch);
	}
	return rc ?: cut_unknown(&cutter, end, KT_GAP_SWITCHES);
}

int kt_split_thread(struct kt_splitter *splitter, int tid, u64 start, u64 end, kt_slices *slices)
{
	return cut_thread(splitter, tid, start, end, slices, NULL);
}

/*
 * A thread that did not begin the span got it when it was last woken by the one that did, or else
 * from a sleep that is older than the span. Failing that, it was busy all along, and the span
 * queued behind what it did.
 */
static const struct kt_stretch *find_handover(const struct kt_past *past,
					      const struct kt_ended_span *span, u64 end)
{
	for (size_t i = kt_vec_count_up_to(&past->stretches, end, end); i--;) {
		const struct kt_stretch *stretch = &past->stretches.items[i];

		if (stretch->end <= span->start)
			break;
		if (stretch->state == KT_STATE_BLOCKED && stretch->waker > 0 &&
		    (stretch->waker == span->first_tid || stretch->start <= span->start))
			return stretch;
	}
	return NULL;
}

static int cut_path(struct kt_splitter *splitter, const struct kt_ended_span *span, int tid,
		    u64 end, struct kt_span_class *class, int handovers)
{
	const struct kt_stretch *handover = NULL;
	const struct kt_past *past;
	u64 start = span->start;
	int rc = kt_history_of(splitter->history, span->end, tid, &past);

	if (!rc && tid != span->first_tid && handovers < MAX_HANDOVERS)
		handover = find_handover(past, span, end);
	if (handover) {
		start = handover->end;
		rc = cut_path(splitter, span, handover->waker, start, class, handovers + 1);
	}
	return rc ?: cut_thread(splitter, tid, start, end, &splitter->slices, class);
}

int kt_split_span(struct kt_splitter *splitter, const struct kt_ended_span *span, size_t *rank)
{
	const struct kt_record *end = span->end;
	struct kt_spans *tally = splitter->spots.tally;
	struct kt_span_class *class = kt_spans_count(tally, kt_elapsed(span->start, end->ts), rank);
	/* The task that an interrupt lands on has nothing to do with it. */
	int tid = end->tid <= 0 || end->flags & KT_FLAG_INTERRUPT ? span->first_tid : end->tid;
	const struct kt_past *past;

	splitter->now = end;
	splitter->rare = *rank;
	splitter->slices.len = 0;
	if (!class || cut_path(splitter, span, tid, end->ts, class, 0))
		return -ENOMEM;
	kt_vec_for_each(&splitter->slices, slice)
		kt_spans_add(tally, class, slice->running ? KT_UNSAMPLED : slice->cause,
			     (struct kt_span_part){ slice->ns });
	if (!*rank)
		return 0;
	if (kt_history_of(splitter->history, end, tid, &past))
		return -ENOMEM;
	class->start = kt_elapsed(splitter->history->states.start, span->start);
	class->tid = tid;
	class->comm = kt_spans_text(tally, past->comm);
	class->key = kt_spans_text(tally, span->key);
	return kt_split_steps(splitter, class, span->start);
}

void kt_splitter_fini(struct kt_splitter *splitter)
{
	kt_spots_fini(&splitter->spots);
	kt_vec_fini(&splitter->slices);
}
