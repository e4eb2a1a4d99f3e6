/* Cuts a run into intervals of trace time. A live one ends at a tick, when all before it is known.
 */
#include "session/session.h"

static void set_due(struct kt_session *session, struct kt_interval *interval, u64 due)
{
	interval->due = interval->length_ns ? due : UINT64_MAX;
	if (interval->length_ns && session->capture)
		kt_capture_wake_at(session->capture, due);
}

/* @ts stands in for a recording that does not say. */
static void set_start(struct kt_session *session, struct kt_interval *interval, u64 ts)
{
	interval->started = true;
	interval->start = interval->to =
		(u64)kt_trace_note_int(session->source->trace, KT_NOTE_START, (s64)ts);
	set_due(session, interval, interval->start + interval->length_ns);
}

static int close_at(struct kt_interval *interval, u64 ts)
{
	interval->from = interval->to;
	interval->to = kt_max(ts, interval->from);
	return 1;
}

static int close_due(struct kt_session *session, struct kt_interval *interval, u64 ts)
{
	u64 boundary = ts - (ts - interval->due) % interval->length_ns;

	set_due(session, interval, kt_max(boundary + interval->length_ns, ts + interval->least_ns));
	return close_at(interval, session->capture ? ts : boundary);
}

/* The last interval is not made too short for the sake of the one before it. */
static bool is_due(const struct kt_session *session, const struct kt_interval *interval,
		   const struct kt_record *tick)
{
	u64 duration = session->plan->duration_ns;

	return tick->ts >= interval->due && !kt_trace_note(tick->trace, KT_NOTE_END, NULL) &&
	       (!duration || tick->ts + interval->least_ns <= interval->start + duration);
}

int kt_session_step(struct kt_session *session, struct kt_interval *interval, kt_consumer *consume,
		    void *ctx)
{
	const struct kt_record *rec = interval->held;
	int rc = kt_session_begin(session);

	if (!rc && rec)
		rc = consume(ctx, rec, &session->err);
	interval->held = NULL;
	if (rc)
		return rc;
	if (!interval->started && session->capture)
		set_start(session, interval, kt_now_ns());
	while ((rc = kt_source_next(session->source, &rec, &session->err)) > 0) {
		if (!interval->started && rec->kind == KT_RECORD_EVENT)
			set_start(session, interval, rec->ts);
		interval->latest = kt_max(interval->latest, rec->ts);
		if (!session->capture && interval->started && interval->length_ns &&
		    rec->ts >= interval->due) {
			interval->held = rec;
			return close_due(session, interval, rec->ts);
		}
		rc = consume(ctx, rec, &session->err);
		if (rc)
			return rc;
		if (rec->kind == KT_RECORD_TICK && session->capture)
			return is_due(session, interval, rec) ?
				       close_due(session, interval, rec->ts) :
				       0;
	}
	if (rc)
		return rc;
	if (!interval->started)
		set_start(session, interval, interval->latest);
	interval->last = true;
	return close_at(interval, (u64)kt_trace_note_int(session->source->trace, KT_NOTE_END,
							 (s64)interval->latest));
}
