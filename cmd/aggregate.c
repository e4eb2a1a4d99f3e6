#include "aggregate.h"

#define MIN_INTERVAL_NS (10 * NSEC_PER_MSEC)

struct run {
	const struct aggregate_args *args;
	const struct aggregator *aggregator;
	enum kt_format format;
	bool has_start;
	u64 start, printed, due, latest;
};

static int set_interval(void *field, const char *value, struct kt_err *err)
{
	int rc = flag_time(field, value, err);

	if (!rc && *(u64 *)field < MIN_INTERVAL_NS)
		return kt_mistake(err, "%s is too short: give 10ms or more", value);
	return rc;
}

#define AT(member) offsetof(struct aggregate_args, member)

const struct flag aggregate_flags[] = {
	{ 'I', "interval", "TIME", "print what is new this often: 1, 500ms", set_interval,
	  AT(interval_ns) },
	{ 0, "format", "text|json|csv", "how to print the result", flag_string, AT(format) },
	{ 0, "no-offload", NULL, "count in user space, from the stream of events", flag_bool,
	  AT(no_offload) },
	{ 0, "explain", NULL,
	  "print where it would count, and the writes to tracefs; trace nothing", flag_bool,
	  AT(explain) },
	{ 0 },
};

int aggregate_print(const struct kt_doc *doc, enum kt_format format, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_style style = { .colour = cli_colour() };

	return kt_doc_render(doc, format, &style, &out, err) ?: cli_flush(&out, err);
}

static int explain(struct kt_plan *plan, const struct kt_hist_set *set, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	kt_vec_for_each(&set->hists, hist) {
		const char *why = kt_hist_why_streamed(*hist);

		kt_buf_printf(&out, "# %s: counted in %s%s\n", kt_hist_spec(*hist)->label,
			      why ? "user space, since " : "the kernel", why ?: "");
	}
	return kt_plan_explain(plan, &out, err) ?: cli_flush(&out, err);
}

static int print(struct run *s, u64 now, bool last, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf gap = { 0 };
	int rc;

	if (s->printed != s->start && s->format != KT_FORMAT_JSON)
		kt_buf_putc(&gap, '\n');
	now = kt_max(now, s->printed);
	kt_doc_value(&doc, "elapsed_ns", "Elapsed", KT_COL_TIME, kt_cell_u64(now - s->start));
	if (s->args->interval_ns)
		kt_doc_value(&doc, "interval_ns", NULL, KT_COL_TIME, kt_cell_u64(now - s->printed));
	rc = s->aggregator->report(s->aggregator->ctx, last, now - s->printed, &doc, err);
	s->printed = now;
	rc = rc ?: cli_flush(&gap, err);
	return rc ?: aggregate_print(&doc, s->format, err);
}

static void set_due(struct run *s, u64 due)
{
	s->due = s->args->interval_ns ? due : UINT64_MAX;
	if (s->args->interval_ns && cli_session->capture)
		kt_capture_wake_at(cli_session->capture, due);
}

/* @ts stands in for a recording that does not say. */
static void set_start(struct run *s, u64 ts)
{
	s->has_start = true;
	s->start = s->printed =
		(u64)kt_trace_note_int(cli_session->source->trace, KT_NOTE_START, (s64)ts);
	set_due(s, s->start + s->args->interval_ns);
}

static int consume(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct run *s = ctx;
	bool live = cli_session->capture;
	u64 interval = s->args->interval_ns;
	int rc = 0;

	if (!s->has_start && rec->kind == KT_RECORD_EVENT)
		set_start(s, rec->ts);
	s->latest = kt_max(s->latest, rec->ts);
	if (s->has_start && interval && rec->ts >= s->due &&
	    !(live && kt_trace_note(rec->trace, KT_NOTE_END, NULL))) {
		u64 due = s->due;

		set_due(s, due + (rec->ts - due) / interval * interval + interval);
		rc = print(s, live ? rec->ts : s->due - interval, false, err);
	}
	return rc ?: s->aggregator->feed(s->aggregator->ctx, rec, err);
}

static int follow(struct run *s, struct kt_err *err)
{
	struct kt_session *session = cli_session;
	int rc = kt_session_begin(session), damage;
	u64 end;

	if (rc)
		return rc;
	if (session->capture)
		set_start(s, kt_now_ns());
	damage = kt_session_feed(session, consume, s);
	/* What could be read of a damaged recording is still worth its table. */
	if (damage && (session->capture || !s->has_start || err->mistake || damage == -EPIPE))
		return damage;
	if (!s->has_start)
		set_start(s, s->latest);
	end = session->capture ? kt_now_ns() : s->latest;
	rc = print(s, (u64)kt_trace_note_int(session->source->trace, KT_NOTE_END, (s64)end), true,
		   damage ? NULL : err);
	return damage ?: rc;
}

int aggregate_run(const struct aggregate_args *args, const struct aggregator *aggregator,
		  struct kt_err *err)
{
	struct kt_session *session = cli_session;
	struct run s = { .args = args, .aggregator = aggregator };
	int rc = kt_format_parse(args->format, &s.format, err);

	if (rc || args->explain)
		return rc ?: explain(session->plan, aggregator->hists, err);
	rc = kt_session_open(session);
	rc = rc ?: kt_hist_set_wrap(aggregator->hists, &session->source, err);
	rc = rc ?: aggregator->open(aggregator->ctx, err);
	rc = rc ?: follow(&s, err);
	kt_vec_for_each(&aggregator->hists->hists, hist) {
		kt_hist_warn(*hist, &cli_log);
		if (!rc && session->plan->strict && kt_hist_losses(*hist).dropped)
			rc = kt_fail(err, -EOVERFLOW,
				     "events went uncounted, and --strict was given");
	}
	return rc;
}
