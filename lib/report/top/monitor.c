#include "report/top/monitor.h"

#include "base/units.h"
#include "plan/sampling.h"
#include "report/top/tree.h"

const struct kt_monitor_kind *kt_monitor_for_event(const char *event)
{
	return kt_counter_find(event) ? &kt_monitor_samples : &kt_monitor_event;
}

static int end_run(struct kt_monitor *monitor, struct kt_err *err)
{
	struct kt_session *session = monitor->session;
	int rc;

	if (!session)
		return 0;
	if (monitor->state)
		monitor->kind->fini(monitor->state);
	rc = kt_session_end(session, 0);
	if (rc && err)
		*err = session->err;
	monitor->status = kt_session_status(session);
	kt_session_free(session);
	free(monitor->state);
	monitor->state = NULL;
	monitor->session = NULL;
	return rc;
}

static int begin_run(struct kt_monitor *monitor, struct kt_session *session)
{
	const struct kt_monitor_kind *kind = monitor->kind;
	u64 now = kt_now_ns();
	int rc;

	if (monitor->worn && monitor->deadline)
		session->plan->duration_ns = monitor->deadline > now ? monitor->deadline - now : 1;
	monitor->state = calloc(1, kind->size);
	if (!monitor->state || (monitor->adjust && monitor->adjust(monitor->ctx, session->plan)))
		return kt_nomem(&session->err);
	rc = kind->plan(monitor->state, session->plan, &monitor->options, &session->err);
	rc = rc ?: kt_session_open(session);
	if (!rc && kind->open)
		rc = kind->open(monitor->state, session->capture, &session->source, &session->err);
	return rc ?: kt_session_begin(session);
}

int kt_monitor_start(struct kt_monitor *monitor, struct kt_err *err)
{
	struct kt_session *session = monitor->session = kt_session_copy(monitor->model);
	int rc = session ? begin_run(monitor, session) : kt_nomem(err);

	monitor->worn = false;
	monitor->ended = rc;
	if (rc) {
		if (session && err)
			*err = session->err;
		end_run(monitor, NULL);
		return rc;
	}
	monitor->interval = (struct kt_interval){ monitor->options.interval_ns,
						  monitor->options.interval_ns / 4 };
	monitor->deadline =
		session->plan->duration_ns ? kt_now_ns() + session->plan->duration_ns : 0;
	monitor->lost = 0;
	return 0;
}

static int report(struct kt_monitor *monitor, struct kt_err *err)
{
	const struct kt_source *source = kt_capture_source(monitor->session->capture);
	u64 span = monitor->interval.to - monitor->interval.from;
	int rc;

	kt_doc_fini(&monitor->doc);
	monitor->doc = (struct kt_doc){ 0 };
	kt_doc_value(&monitor->doc, "interval_ns", "Interval", KT_COL_TIME, kt_cell_u64(span));
	rc = monitor->kind->report(monitor->state, source->trace, span, monitor->ended,
				   &monitor->doc, err);
	if (rc >= 0 && monitor->options.tree && monitor->kind == &kt_monitor_machine &&
	    !monitor->doc.failed)
		monitor->doc.failed = kt_table_nest_processes(*kt_vec_last(&monitor->doc.tables));
	if (source->lost > monitor->lost)
		kt_doc_note(&monitor->doc, "%s events were lost, so these figures are low.",
			    kt_count_text(source->lost - monitor->lost).s);
	monitor->lost = source->lost;
	monitor->worn = rc > 0 && !monitor->session->plan->target.argv;
	if (rc >= 0 && monitor->doc.failed)
		return kt_nomem(err);
	return rc < 0 ? rc : 1;
}

int kt_monitor_poll(struct kt_monitor *monitor, struct kt_err *err)
{
	int rc;

	if (monitor->ended)
		return 0;
	if (monitor->worn)
		return end_run(monitor, err) ?: kt_monitor_start(monitor, err);
	rc = kt_session_step(monitor->session, &monitor->interval, monitor->kind->feed,
			     monitor->state);
	monitor->ended = rc < 0 || monitor->interval.last;
	if (rc < 0 && err)
		*err = monitor->session->err;
	return rc > 0 ? report(monitor, err) : rc;
}

int kt_monitor_stop(struct kt_monitor *monitor, struct kt_err *err)
{
	kt_doc_fini(&monitor->doc);
	monitor->doc = (struct kt_doc){ 0 };
	monitor->ended = true;
	monitor->deadline = 0;
	return end_run(monitor, err);
}
