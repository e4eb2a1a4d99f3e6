#include "report/top/monitor.h"

#include "base/units.h"
#include "plan/sampling.h"

const struct kt_monitor_kind *kt_monitor_for_event(const char *event)
{
	return kt_counter_find(event) ? &kt_monitor_samples : &kt_monitor_event;
}

static int end_capture(struct kt_monitor *monitor, struct kt_err *err)
{
	int rc = 0;

	if (monitor->state)
		monitor->kind->fini(monitor->state);
	kt_source_close(monitor->source);
	if (monitor->capture) {
		rc = kt_capture_finish(monitor->capture, err);
		monitor->status = kt_capture_status(monitor->capture);
	}
	kt_capture_free(monitor->capture);
	kt_plan_free(monitor->plan);
	free(monitor->state);
	monitor->state = NULL;
	monitor->source = NULL;
	monitor->capture = NULL;
	monitor->plan = NULL;
	return rc;
}

static int open_capture(struct kt_monitor *monitor, struct kt_err *err)
{
	const struct kt_monitor_kind *kind = monitor->kind;
	int rc = monitor->make_plan(monitor->ctx, &monitor->plan, err);
	u64 now = kt_now_ns();

	if (rc)
		return rc;
	if (monitor->worn && monitor->deadline)
		monitor->plan->duration_ns = monitor->deadline > now ? monitor->deadline - now : 1;
	monitor->state = calloc(1, kind->size);
	rc = monitor->state ? kind->plan(monitor->state, monitor->plan, &monitor->options, err) :
			      kt_nomem(err);
	rc = rc ?: kt_capture_open(monitor->plan, &monitor->capture, err);
	if (rc)
		return rc;
	monitor->source = kt_capture_source(monitor->capture);
	rc = kind->open ? kind->open(monitor->state, monitor->capture, &monitor->source, err) : 0;
	return rc ?: kt_capture_start(monitor->capture, err);
}

int kt_monitor_start(struct kt_monitor *monitor, struct kt_err *err)
{
	int rc = open_capture(monitor, err);

	monitor->worn = false;
	monitor->ended = rc;
	if (rc) {
		end_capture(monitor, NULL);
		return rc;
	}
	monitor->reported = (u64)kt_trace_note_int(monitor->source->trace, KT_NOTE_START, 0);
	monitor->deadline =
		monitor->plan->duration_ns ? monitor->reported + monitor->plan->duration_ns : 0;
	monitor->due = monitor->reported + monitor->options.interval_ns;
	monitor->lost = 0;
	kt_capture_wake_at(monitor->capture, monitor->due);
	return 0;
}

static int report(struct kt_monitor *monitor, u64 now, struct kt_err *err)
{
	const struct kt_source *source = kt_capture_source(monitor->capture);
	u64 span = now - monitor->reported;
	int rc;

	kt_doc_fini(&monitor->doc);
	monitor->doc = (struct kt_doc){ 0 };
	kt_doc_value(&monitor->doc, "interval_ns", "Interval", KT_COL_TIME, kt_cell_u64(span));
	rc = monitor->kind->report(monitor->state, source->trace, span, monitor->ended,
				   &monitor->doc, err);
	if (source->lost > monitor->lost)
		kt_doc_note(&monitor->doc, "%s events were lost, so these figures are low.",
			    kt_count_text(source->lost - monitor->lost).s);
	monitor->lost = source->lost;
	monitor->reported = now;
	monitor->due = now + monitor->options.interval_ns;
	monitor->worn = rc > 0 && !monitor->plan->target.argv;
	kt_capture_wake_at(monitor->capture, monitor->due);
	if (rc >= 0 && monitor->doc.failed)
		return kt_nomem(err);
	return rc < 0 ? rc : 1;
}

int kt_monitor_poll(struct kt_monitor *monitor, struct kt_err *err)
{
	const struct kt_record *rec;
	int rc;

	if (monitor->ended)
		return 0;
	if (monitor->worn)
		return end_capture(monitor, err) ?: kt_monitor_start(monitor, err);
	while ((rc = kt_source_next(monitor->source, &rec, err)) > 0) {
		rc = monitor->kind->feed(monitor->state, rec, err);
		if (rc)
			return rc;
		if (rec->kind != KT_RECORD_TICK || kt_trace_note(rec->trace, KT_NOTE_END, NULL))
			continue;
		/* An interval that would end with the run is left for the last report. */
		if (rec->ts < monitor->due ||
		    (monitor->deadline &&
		     rec->ts + monitor->options.interval_ns / 4 > monitor->deadline))
			return 0;
		return report(monitor, rec->ts, err);
	}
	monitor->ended = true;
	if (rc)
		return rc;
	return report(monitor,
		      (u64)kt_trace_note_int(monitor->source->trace, KT_NOTE_END, (s64)kt_now_ns()),
		      err);
}

int kt_monitor_stop(struct kt_monitor *monitor, struct kt_err *err)
{
	kt_doc_fini(&monitor->doc);
	monitor->doc = (struct kt_doc){ 0 };
	monitor->ended = true;
	monitor->deadline = 0;
	return end_capture(monitor, err);
}
