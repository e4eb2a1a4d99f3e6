/* One run, or one recording, into a tally. */
#include <sched.h>
#include <sys/resource.h>

#include "base/units.h"
#include "report/why/span/excerpt.h"
#include "report/why/span/marks.h"
#include "report/why/span/span.h"
#include "trace/process/fds/fds.h"
#include "trace/stack/stacks.h"

#define DEFAULT_PERCENTILE 99
#define RATE_SAMPLES 256
#define MAX_BACKLOG 8192 /* samples */
#define MAX_LAG_NS (30 * NSEC_PER_SEC)
/* A span's surroundings are recorded if it is among so many slowest when it ends. */
#define RECORDED_RANKS 50
/* A recording has this from its start, and the tally only if its run came to an end. */
#define NOTE_EXCERPT "span.excerpt"

struct observer {
	struct kt_session *session;
	struct kt_spans *tally;
	kt_span_marks marks;
	struct kt_history history;
	struct kt_span_pairs pairs;
	struct kt_splitter splitter;
	struct kt_excerpt excerpt;
	u64 now, nr_samples, rated_at, safe_lag;
	bool may_give_way, gives_way;
};

int kt_span_limit_parse(const char *text, struct kt_span_limit *limit, struct kt_err *err)
{
	char *end;

	*limit = (struct kt_span_limit){ 0 };
	if (*text != 'p' && *text != 'P') {
		if (kt_parse_time(text, &limit->ns, NULL) || !limit->ns)
			return kt_mistake(
				err,
				"'%s' is neither a time above 0, as in 5ms, nor a percentile, as in p99",
				text);
		return 0;
	}
	limit->percentile = strtod(text + 1, &end);
	if (*end || !(limit->percentile > 0 && limit->percentile < 100))
		return kt_mistake(err, "'%s' is not a percentile between p0 and p100, as in p99.9",
				  text);
	return 0;
}

static int on_span(void *ctx, const struct kt_ended_span *span)
{
	struct observer *obs = ctx;
	size_t rank;
	int rc = kt_split_span(&obs->splitter, span, &rank);

	if (!rc && rank && rank <= RECORDED_RANKS)
		rc = kt_excerpt_keep(&obs->excerpt, span->start, span->end->ts);
	return rc ?: obs->tally->failed ? -ENOMEM : 0;
}

/*
 * Unwinding stacks would take a CPU from the very spans that are being timed. So for as long as it
 * keeps up, this thread runs only on a CPU that is otherwise idle, which the scheduler still counts
 * as such. The thread that drains the kernel's buffers keeps its priority.
 */
static void give_way(struct observer *obs, bool on)
{
	if (obs->may_give_way && on != obs->gives_way)
		sched_setscheduler(0, on ? SCHED_IDLE : SCHED_OTHER, &(struct sched_param){ 0 });
	obs->gives_way = on;
}

/* Samples are most of what waits to be read, so the lag that is safe depends on their rate. */
static void keep_up(struct observer *obs, const struct kt_record *rec)
{
	u64 lag = kt_elapsed(obs->now, kt_now_ns());

	if (rec->stack && ++obs->nr_samples % RATE_SAMPLES == 0) {
		obs->safe_lag = kt_elapsed(obs->rated_at, obs->now) * (MAX_BACKLOG / RATE_SAMPLES);
		obs->rated_at = obs->now;
	}
	give_way(obs, lag < kt_min(obs->safe_lag, MAX_LAG_NS) / (obs->gives_way ? 1 : 2));
}

/* Coming back takes the same right as being less nice does. */
static bool can_come_back(void)
{
	int nice = getpriority(PRIO_PROCESS, 0);

	return sched_getscheduler(0) == SCHED_OTHER && !setpriority(PRIO_PROCESS, 0, nice - 1) &&
	       !setpriority(PRIO_PROCESS, 0, nice);
}

static int feed(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct observer *obs = ctx;
	u64 horizon;
	int rc = 0;

	obs->now = kt_max(obs->now, rec->ts);
	if (obs->may_give_way && (rec->stack || rec->kind == KT_RECORD_TICK))
		keep_up(obs, rec);
	if (rec->kind != KT_RECORD_TICK)
		rc = kt_history_feed(&obs->history, rec) ?
			     kt_nomem(err) :
			     kt_span_pairs_feed(&obs->pairs, &obs->history, rec, err);
	horizon = kt_span_pairs_horizon(&obs->pairs, obs->now);
	kt_history_trim(&obs->history, horizon);
	return rc ?: kt_excerpt_advance(&obs->excerpt, rec, horizon, err);
}

static int wrap_source(struct observer *obs, const char *recording)
{
	struct kt_source **source = &obs->session->source;
	struct kt_err *err = &obs->session->err;
	int rc = recording ? kt_excerpt_open(&obs->excerpt, source, recording, err) : 0;

	if (!rc && recording && kt_trace_set_note_int((*source)->trace, NOTE_EXCERPT, 1))
		rc = kt_nomem(err);
	rc = rc ?: kt_source_with_stacks(*source, source, err);
	if (!rc && kt_trace_note((*source)->trace, KT_NOTE_FDS, NULL))
		rc = kt_source_with_syscalls(*source, source, err) ?:
			     kt_source_with_fds(*source, source, err);
	if (!rc)
		(*source)->show_hidden = true;
	return rc;
}

static int conclude(struct observer *obs, struct kt_trace *trace, struct kt_err *err)
{
	struct kt_spans *tally = obs->tally;

	if (!trace->live && !obs->pairs.met)
		return kt_mistake(err, "the trace has no events of %s; record with the same --span",
				  tally->probes);
	if (!trace->live && !obs->history.states.has_switches)
		return kt_fail(err, -ENODATA,
			       "the trace has no sched_switch events, so it cannot say why; record "
			       "with `ktrace why --span ... -o FILE`");
	if (obs->pairs.keyless && !tally->kept.len && !tally->classes.len)
		return kt_mistake(
			err,
			"the field of --key could not be read in the events of %s; check its name",
			tally->probes);
	if (obs->pairs.keyless)
		kt_doubt(&trace->log, "unreadable",
			 "left out %s events whose key could not be read",
			 kt_count_text(obs->pairs.keyless).s);
	tally->period = obs->history.period;
	tally->abandoned = obs->pairs.abandoned;
	tally->unended = obs->pairs.open.len;
	tally->unended_ns = obs->now - kt_span_pairs_horizon(&obs->pairs, obs->now);
	kt_symbols_warn(trace, &trace->log);
	if (tally->full || obs->history.full)
		kt_doubt(
			&trace->log, "uncounted",
			"there were too many different stacks to tell them all apart; trace for less "
			"long");
	return tally->failed || (obs->excerpt.inner && kt_spans_save(tally, trace)) ?
		       kt_nomem(err) :
		       0;
}

static int read_stream(struct observer *obs, const char *recording)
{
	struct kt_session *session = obs->session;
	struct kt_trace *trace = session->source->trace;
	struct kt_err *err = &session->err;
	int rc = kt_history_init(&obs->history, trace) ? kt_nomem(err) : 0;

	obs->pairs = (struct kt_span_pairs){ &obs->marks, on_span, obs };
	obs->splitter = (struct kt_splitter){ &obs->history, { obs->tally, obs->history.stacks } };
	kt_vec_for_each(&session->plan->events, event)
		if (!rc && (*event)->event)
			rc = kt_span_pairs_check(&obs->pairs, (*event)->event, err);
	rc = rc ?: wrap_source(obs, recording);
	rc = rc ?: kt_session_begin(session);
	obs->may_give_way = session->capture && can_come_back();
	obs->safe_lag = MAX_LAG_NS;
	obs->rated_at = kt_now_ns();
	give_way(obs, true);
	rc = rc ?: kt_session_feed(session, feed, obs);
	give_way(obs, false);
	rc = rc ?: conclude(obs, trace, err);
	kt_span_pairs_fini(&obs->pairs);
	kt_splitter_fini(&obs->splitter);
	kt_history_fini(&obs->history);
	return rc;
}

/* Gives -ENOENT for a trace that was made in another way, whose records have to be read. */
static int recall(struct kt_session *session, const struct kt_span_request *request,
		  struct kt_spans *tally)
{
	struct kt_trace *trace = session->source->trace;
	int rc = kt_spans_load(tally, trace, &session->err);

	if (!rc && request->probes && !kt_streq(request->probes, tally->probes))
		kt_warn(&trace->log, "the recording has only the spans of %s, so those are shown",
			tally->probes);
	if (rc != -ENOENT)
		return rc;
	if (!request->probes)
		return kt_mistake(&session->err,
				  "the trace does not say what its spans are; give --span");
	if (kt_trace_note(trace, NOTE_EXCERPT, NULL))
		kt_doubt(&trace->log, "unfinished",
			 "the recorder was killed, so only the spans near the slowest are known");
	return rc;
}

static int observe(struct observer *obs, const struct kt_span_request *request)
{
	struct kt_session *session = obs->session;
	struct kt_spans *tally = obs->tally;
	struct kt_err *err = &session->err;
	bool live = !session->inputs.len;
	int rc = live ? -ENOENT : kt_session_open(session);

	if (!live && (rc || (rc = recall(session, request, tally)) != -ENOENT))
		return rc;
	tally->limit = request->limit;
	if (!tally->limit.ns && !tally->limit.percentile)
		tally->limit.percentile = DEFAULT_PERCENTILE;
	tally->probes = kt_spans_text(tally, request->probes);
	rc = kt_span_marks_add(session->plan, live, request->probes, request->key, &obs->marks,
			       err);
	if (!rc && live)
		rc = kt_span_plan(session->plan, request->frequency, session->scoped, err);
	rc = rc ?: kt_session_open(session);
	return rc ?: read_stream(obs, request->recording);
}

int kt_spans_observe(struct kt_session *session, const struct kt_span_request *request,
		     struct kt_spans *tally)
{
	struct observer obs = { session, tally };
	int rc = kt_session_end(session, observe(&obs, request)), closed;

	/* After the end, so that the recording has every doubt. */
	closed = kt_excerpt_close(&obs.excerpt, session->begun && rc != KT_NO_COMMAND,
				  rc ? NULL : &session->err);
	if (obs.excerpt.full)
		kt_warn(&session->plan->log,
			"%s reached its limit, so it lacks the events around the last slow spans; its summary is whole",
			request->recording);
	if (obs.excerpt.inner) {
		kt_source_close(session->source);
		session->source = obs.excerpt.inner;
	}
	kt_vec_fini(&obs.marks);
	return rc ?: closed;
}
