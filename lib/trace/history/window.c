/* Cuts a stream down to a period. */
#include "trace/filter/limits.h"
#include "trace/history/period.h"
#include "trace/own.h"

struct window {
	struct kt_source source, *inner;
	struct kt_filter_limits limits;
	struct kt_record moved;
	bool inside;
};

static struct window *window_of(struct kt_source *source)
{
	return container_of(source, struct window, source);
}

static int note_bounds(struct window *w)
{
	struct kt_trace *trace = w->source.trace;
	u64 from = kt_limits_from(&w->limits), to = kt_limits_to(&w->limits);

	if (from > (u64)kt_trace_note_int(trace, KT_NOTE_START, 0) &&
	    kt_trace_set_note_int(trace, KT_NOTE_START, (s64)from))
		return -ENOMEM;
	if (to < (u64)kt_trace_note_int(trace, KT_NOTE_END, 0))
		return kt_trace_set_note_int(trace, KT_NOTE_END, (s64)to);
	return 0;
}

static int end(struct window *w, struct kt_err *err)
{
	int rc = note_bounds(w) ? kt_nomem(err) : kt_limits_check(&w->limits, err);

	if (!rc && !w->inside)
		kt_warn(&w->source.trace->log, "the recording has no event in that period");
	return rc;
}

static int next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	struct window *w = window_of(source);
	int rc;

	while ((rc = w->inner->ops->next(w->inner, result, err)) > 0) {
		const struct kt_record *rec = *result;
		bool started = w->limits.started;
		bool hidden = rec->event && rec->event->hidden;
		bool passes = !hidden && kt_limits_pass_time(&w->limits, rec);

		source->fed = w->inner->fed;
		if (started != w->limits.started && note_bounds(w))
			return kt_nomem(err);
		w->inside |= passes && rec->event;
		if (passes || rec->kind == KT_RECORD_TICK)
			return 1;
		if (w->limits.started && rec->ts > kt_limits_to(&w->limits))
			return kt_trace_set_note_int(source->trace, KT_NOTE_END,
						     (s64)kt_limits_to(&w->limits)) ?
				       kt_nomem(err) :
				       end(w, err);
		/* What became of the tasks before the period happens as it begins. */
		if (hidden || (rec->event && kt_event_is_bookkeeping(rec->event))) {
			w->moved = *rec;
			w->moved.ts = kt_max(rec->ts, kt_limits_from(&w->limits));
			*result = &w->moved;
			return 1;
		}
		if (rec->event && rec->event->feeds_procs && !source->fed &&
		    kt_procs_feed(rec->trace->procs, rec))
			return kt_nomem(err);
	}
	return rc ?: end(w, err);
}

/* A relative time counts from the first event of any kind. */
static int select_events(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct window *w = window_of(source);

	return w->limits.from.relative || w->limits.to.relative ?
		       0 :
		       kt_source_select(w->inner, wanted, ctx);
}

static void close_window(struct kt_source *source)
{
	kt_source_close(window_of(source)->inner);
	free(window_of(source));
}

int kt_source_in_period(struct kt_source *inner, struct kt_period *period,
			struct kt_source **source, struct kt_err *err)
{
	static const struct kt_source_ops ops = { next, select_events, close_window };
	struct window draft = { { &ops, inner->trace, inner->fed }, inner }, *w;
	const char *from, *to;
	int rc = kt_period_in_trace(period, inner->trace, &from, &to, err);

	if (!rc && from)
		rc = kt_time_limit_parse(&draft.limits.from, from, err);
	if (!rc && to)
		rc = kt_time_limit_parse(&draft.limits.to, to, err);
	if (rc)
		return rc;
	draft.limits.first_ts = (u64)kt_trace_note_int(inner->trace, KT_NOTE_START, 0);
	w = draft.limits.from.relative || draft.limits.to.relative || !note_bounds(&draft) ?
		    malloc(sizeof(*w)) :
		    NULL;
	if (!w)
		return kt_nomem(err);
	*w = draft;
	*source = &w->source;
	return 0;
}
