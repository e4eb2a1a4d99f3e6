#include "aggregate.h"

#define MIN_INTERVAL_NS (10 * NSEC_PER_MSEC)

struct session {
	const struct aggregate_args *args;
	const struct aggregator *aggregator;
	enum kt_format format;
	struct kt_capture *capture;
	struct kt_source *source;
	u64 start, printed;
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

static int print(struct session *s, u64 now, bool last, struct kt_err *err)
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

static int follow(struct session *s, struct kt_err *err)
{
	u64 interval = s->args->interval_ns, due;
	const struct kt_record *rec;
	int rc;

	s->start = s->printed =
		(u64)kt_trace_note_int(s->source->trace, KT_NOTE_START, (s64)kt_now_ns());
	due = interval ? s->start + interval : UINT64_MAX;
	if (interval)
		kt_capture_wake_at(s->capture, due);
	while ((rc = kt_source_next(s->source, &rec, err)) > 0) {
		if (rec->ts >= due && !kt_trace_note(s->source->trace, KT_NOTE_END, NULL)) {
			due += (rec->ts - due) / interval * interval + interval;
			kt_capture_wake_at(s->capture, due);
			rc = print(s, rec->ts, false, err);
		}
		rc = rc < 0 ? rc : s->aggregator->feed(s->aggregator->ctx, rec, err);
		if (rc)
			return rc;
	}
	if (rc)
		return rc;
	return print(s, (u64)kt_trace_note_int(s->source->trace, KT_NOTE_END, (s64)kt_now_ns()),
		     true, err);
}

int aggregate_run(const struct aggregate_args *args, struct kt_plan *plan,
		  const struct aggregator *aggregator, struct kt_err *err)
{
	struct session s = { .args = args, .aggregator = aggregator };
	int rc = kt_format_parse(args->format, &s.format, err);

	if (rc || args->explain)
		return rc ?: explain(plan, aggregator->hists, err);
	rc = kt_capture_open(plan, &s.capture, err);
	if (rc)
		return rc;
	s.source = kt_capture_source(s.capture);
	rc = aggregator->open(aggregator->ctx, s.capture, &s.source, err);
	rc = rc ?: kt_capture_start(s.capture, err);
	if (!rc) {
		live_announce(plan);
		rc = follow(&s, err);
	}
	kt_vec_for_each(&aggregator->hists->hists, hist) {
		kt_hist_warn(*hist, &cli_log);
		if (!rc && plan->strict && kt_hist_losses(*hist).dropped)
			rc = kt_fail(err, -EOVERFLOW,
				     "events went uncounted, and --strict was given");
	}
	kt_source_close(s.source);
	return live_finish(s.capture, rc, err);
}
