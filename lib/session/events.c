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

int kt_session_start(struct kt_session *session)
{
	int rc = kt_session_check_unstarted(session);

	if (rc)
		return rc;
	session->started = true;
	rc = kt_session_check(session);
	if (!rc && !session->inputs.len && !kt_session_has_choices(session))
		rc = kt_mistake(&session->err,
				"nothing to trace: give the session an event or an input");
	rc = rc ?: session->inputs.len ? select_from_input(session) : kt_session_choose(session);
	rc = rc ?: kt_session_begin(session);
	return rc ? kt_session_end(session, rc) : 0;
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
	while ((rc = kt_source_next(session->source, &rec, &session->err)) > 0) {
		if (session->filter)
			rc = session->stop ? 0 :
					     kt_filter_match(session->filter, rec, &session->err);
		if (rc < 0 || (session->filter && session->stop))
			break;
		if (rc && rec->kind == KT_RECORD_EVENT) {
			session->entry.rec = rec;
			*entry = &session->entry;
			return 1;
		}
	}
	if (rc >= 0 && session->filter)
		rc = kt_filter_finish(session->filter, &session->err);
	/* At once, since the caller may keep the session for long. */
	return kt_session_end(session, rc);
}
