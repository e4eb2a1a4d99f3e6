#include "trace/source.h"

#include "base/units.h"

/* What was read before any damage still gets its answer, and the session fails after that. */
static KT_ASIDE int end_of(const struct kt_trace *trace, int rc, const struct kt_err *err)
{
	/* Text without any event has none in its schema. */
	bool readable = rc == -EBADMSG && err && trace->schema.events.len;

	return readable && kt_doubt_damage(&trace->log, trace->unfinished, err->msg) ? 0 : rc;
}

int kt_source_next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	for (;;) {
		int rc = kt_source_pull(source, result, err);
		const struct kt_record *rec;

		if (unlikely(rc <= 0))
			return end_of(source->trace, rc, err);
		rec = *result;
		if (unlikely(rec->kind != KT_RECORD_EVENT))
			return 1;
		rec->trace->now = rec->ts;
		if (rec->event->feeds_procs && !source->fed &&
		    kt_procs_feed(rec->trace->procs, rec))
			return kt_nomem(err);
		if (likely(!rec->event->hidden) || source->show_hidden)
			return 1;
	}
}

int kt_source_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	return source->ops->select ? source->ops->select(source, wanted, ctx) : 0;
}

void kt_source_close(struct kt_source *source)
{
	if (source && source->ops->close)
		source->ops->close(source);
}

static int loan_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	return kt_source_pull(container_of(source, struct kt_loan, source)->inner, rec, err);
}

static int loan_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	return kt_source_select(container_of(source, struct kt_loan, source)->inner, wanted, ctx);
}

struct kt_source *kt_source_lend(struct kt_source *inner, struct kt_loan *loan)
{
	static const struct kt_source_ops ops = { loan_next, loan_select };

	*loan = (struct kt_loan){ { &ops, inner->trace, inner->fed }, inner };
	return &loan->source;
}

void kt_source_warn_losses(const struct kt_source *source, const struct kt_log *log)
{
	const char *advice =
		"so the results are incomplete; trace fewer events, or use a larger buffer (-b)";

	if (source->gaps)
		kt_doubt(log, "lost-events", "%s%s events were lost, %s",
			 source->lost ? "more than " : "",
			 source->lost ? kt_count_text(source->lost).s : "some", advice);
	else if (source->lost)
		kt_doubt(log, "lost-events", "%s %s lost, %s", kt_count_text(source->lost).s,
			 source->lost == 1 ? "event was" : "events were", advice);
}
