/* A session whose caller takes the events one at a time. */
#include "session/session.h"

static int select_from_input(struct kt_session *session)
{
	struct kt_err *err = &session->err;
	int rc = kt_session_open(session);

	if (rc)
		return rc;
	if (session->plan->duration_ns)
		return kt_mistake(
			err,
			"the option 'duration' is for tracing and scripts, not for reading events");
	session->filter = kt_filter_new();
	if (!session->filter)
		return kt_nomem(err);
	kt_vec_for_each(&session->choices, choice) {
		const char *spec = choice->spec;

		if (choice->filter)
			spec = kt_arena_printf(&session->plan->arena, "%s: %s", spec,
					       choice->filter);
		if (!rc)
			rc = spec ? kt_filter_add(session->filter, spec, choice->exclude, err) :
				    kt_nomem(err);
	}
	rc = rc ?: kt_filter_prepare(session->filter, &session->source->trace, 1, err);
	if (!rc && session->choices.len &&
	    kt_source_select(session->source, kt_filter_wants, session->filter))
		return kt_nomem(err);
	return rc;
}

int kt_session_prepare(struct kt_session *session, const char *name, const char *text)
{
	int rc = kt_session_check(session);

	session->started = true;
	if (rc)
		return rc;
	if ((name || text) && kt_session_has_choices(session))
		return kt_mistake(&session->err,
				  "a script picks its own events; give the session none");
	if (name || text)
		return kt_session_compile(session, name, text);
	if (kt_session_has_query(session))
		return kt_session_plan_query(session);
	if (session->inputs.len)
		return select_from_input(session);
	if (!kt_session_has_choices(session))
		return kt_mistake(&session->err,
				  "nothing to trace: give the session an event or an input");
	return kt_session_choose(session);
}

int kt_session_start(struct kt_session *session)
{
	int rc = kt_session_check_unstarted(session);

	if (rc)
		return rc;
	rc = kt_session_prepare(session, NULL, NULL) ?: kt_session_begin(session);
	if (!rc && !session->hists.hists.len &&
	    (session->stack || session->ustack || session->plan->tracer.stack))
		rc = kt_source_with_stacks(session->source, &session->source, &session->err);
	return rc ? kt_session_verdict(session, rc) : 0;
}

/* At once, since the caller may keep the session for long. */
static int end_events(struct kt_session *session, int rc)
{
	if (session->capture)
		kt_capture_poll(session->capture, NULL);
	if (!rc && session->hists.hists.len)
		rc = kt_session_read_results(session);
	else if (!rc)
		rc = session->filter ? kt_filter_finish(session->filter, &session->err) :
				       kt_session_read_text(session, &session->text);
	return kt_session_verdict(session, rc);
}

/* Mappings are kept for the sake of user stacks, and were not asked for. */
static bool is_entry(const struct kt_session *session, const struct kt_record *rec)
{
	return rec->kind == KT_RECORD_EVENT &&
	       !(session->ustack && kt_event_is(rec->event, "ktrace", "mmap"));
}

int kt_session_next(struct kt_session *session, const struct kt_entry **entry)
{
	const struct kt_record *rec;
	int rc;

	*entry = NULL;
	if (!session->started)
		kt_session_start(session);
	if (session->ended)
		return session->result;
	kt_arena_fini(&session->strings);
	session->entry_stack.frames = NULL;
	while ((rc = kt_source_next(session->source, &rec, &session->err)) > 0) {
		if (!session->capture && session->stop)
			return end_events(session, 0);
		if (session->hists.hists.len)
			rc = kt_hist_set_feed(&session->hists, rec, &session->err);
		else if (session->filter)
			rc = kt_filter_match(session->filter, rec, &session->err);
		if (rc < 0)
			break;
		if (rc && is_entry(session, rec)) {
			session->entry.rec = rec;
			*entry = &session->entry;
			return 1;
		}
	}
	return rc == -EAGAIN && session->capture ? rc : end_events(session, rc);
}
