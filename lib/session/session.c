/* Running a session: a stream of events, or a script. */
#include "session/session.h"

#include "script/tool.h"
#include "trace/open.h"

/* Checks what can be checked only once the set-up is complete. */
static int begin(struct kt_session *session)
{
	const struct kt_plan *plan = session->plan;
	struct kt_err *err = &session->err;

	if (session->input && (plan->target.argv || plan->target.pids.len || plan->output))
		return kt_mistake(
			err,
			"a session with an input cannot have a command, a process or an output");
	if (plan->target.user && !plan->target.argv)
		return kt_mistake(err,
				  "the option 'user' says who runs the command, but there is none");
	if (!session->input)
		return 0;
	return kt_source_open(session->input,
			      &(struct kt_open_options){ &session->stop, plan->log },
			      &session->source, err);
}

/* Takes the kernel's state back at once, since the caller may keep the session for long. */
static int end(struct kt_session *session, int rc)
{
	struct kt_err *err = rc ? NULL : &session->err;
	int finished = 0;

	if (session->capture)
		finished = kt_capture_finish(session->capture, err);
	else if (session->filter && !rc)
		finished = kt_filter_finish(session->filter, err);
	if (session->source)
		kt_source_warn_losses(session->source, &session->plan->log);
	session->ended = true;
	return session->result = rc ?: finished;
}

static int open_capture(struct kt_session *session)
{
	int rc = kt_capture_open(session->plan, &session->capture, &session->err);

	if (rc)
		session->capture = NULL;
	else
		session->source = kt_capture_source(session->capture);
	return rc;
}

static int start_capture(struct kt_session *session)
{
	int rc = 0;

	if (!session->choices.len)
		return kt_mistake(&session->err,
				  "nothing to trace: give the session an event or an input");
	kt_vec_for_each(&session->choices, choice)
		rc = rc ?: kt_choose(session->plan, choice, &session->err);
	rc = rc ?: open_capture(session);
	return rc ?: kt_capture_start(session->capture, &session->err);
}

static int start_filter(struct kt_session *session)
{
	struct kt_err *err = &session->err;
	int rc = 0;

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
			rc = spec ? kt_filter_add(session->filter, spec, false, err) :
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
	int rc;

	if (session->started)
		return kt_fail(&session->err, -EBUSY, "the session has already started");
	session->started = true;
	rc = begin(session);
	if (!rc)
		rc = session->input ? start_filter(session) : start_capture(session);
	return rc ? end(session, rc) : 0;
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
		if (session->input && session->stop)
			return end(session, 0);
		if (session->filter)
			rc = kt_filter_match(session->filter, rec, &session->err);
		if (rc < 0)
			break;
		if (rc && rec->kind == KT_RECORD_EVENT) {
			session->entry.rec = rec;
			*entry = &session->entry;
			return 1;
		}
	}
	return end(session, rc);
}

struct sink {
	kt_output_fn *fn;
	void *ctx;
};

static int write_output(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	const struct sink *sink = ctx;
	int rc = text->failed ? -ENOMEM : 0;

	if (!rc && text->len && sink->fn)
		rc = sink->fn(sink->ctx, text->data, text->len);
	text->len = 0;
	return rc < 0 ? kt_fail(err, rc, "cannot write the script's output: %s", strerror(-rc)) : 0;
}

static int compile(struct kt_session *session, const char *name, const char *text,
		   struct kt_script **script)
{
	struct kt_script_options *options = &session->script;
	struct kt_plan *plan = session->plan;
	int rc = 0;

	if (session->choices.len)
		return kt_mistake(&session->err,
				  "a script picks its own events; give the session none");
	if (!name && !text)
		return kt_mistake(&session->err, "a script needs a name or a text");
	options->name = name ?: "<script>";
	options->text = text;
	options->log = plan->log;
	if (!text)
		rc = kt_script_load(&plan->arena, name, &options->text, &session->err);
	rc = rc ?: begin(session);
	options->plan = session->input ? NULL : plan;
	options->trace = session->source ? session->source->trace : NULL;
	/* As in SystemTap, its target only sets target(). */
	if (kt_ends_with(options->name, ".stp"))
		plan->target.all = plan->target.outlive = true;
	options->recording = plan->output;
	return rc ?: kt_script_compile(options, script, &session->err);
}

static int run_live(struct kt_session *session, struct kt_script *script,
		    const struct kt_script_io *io)
{
	int rc = open_capture(session);

	if (!rc && session->plan->output)
		rc = kt_script_annotate(script, session->capture, &session->err);
	return rc ?: kt_script_run(script, session->capture, io, &session->err);
}

int kt_session_run(struct kt_session *session, const char *name, const char *text,
		   kt_output_fn *output, void *ctx)
{
	struct sink sink = { output, ctx };
	struct kt_script_io io = {
		.write = write_output,
		.ctx = &sink,
		.stop = &session->stop,
		.duration_ns = session->input ? session->plan->duration_ns : 0,
	};
	struct kt_script *script = NULL;
	int rc;

	if (session->started)
		return kt_fail(&session->err, -EBUSY, "the session has already started");
	session->started = true;
	rc = compile(session, name, text, &script);
	if (rc)
		return end(session, rc);
	rc = session->input ? kt_script_replay(script, session->source, &io, &session->err) :
			      run_live(session, script, &io);
	rc = end(session, rc);
	if (session->source)
		kt_script_report(script);
	kt_script_free(script);
	return rc;
}

void kt_session_stop(struct kt_session *session)
{
	__atomic_store_n(&session->stop, 1, __ATOMIC_RELAXED);
}

uint64_t kt_session_lost(const struct kt_session *session)
{
	return session->source ? session->source->lost + session->source->gaps : 0;
}

int kt_session_status(const struct kt_session *session)
{
	return session->ended && session->capture ? kt_capture_status(session->capture) : 0;
}
