/* A session whose consumer is a script. */
#include "script/tool.h"
#include "session/session.h"

int kt_session_compile(struct kt_session *session, const char *name, const char *text)
{
	struct kt_script_options *options = &session->script_options;
	struct kt_plan *plan = session->plan;
	int rc = text ? 0 : kt_script_load(&plan->arena, name, &text, &session->err);

	if (!rc && name && kt_script_may_be_file(name))
		rc = kt_session_reads(session, name);
	rc = rc ?: session->inputs.len ? kt_session_open(session) : kt_session_check(session);
	if (rc)
		return rc;
	options->name = name ?: "<script>";
	options->text = text;
	options->log = plan->log;
	options->plan = session->source ? NULL : plan;
	options->trace = session->source ? session->source->trace : NULL;
	options->recording = plan->output;
	/* In SystemTap, -c and -x only set target(), and the run outlives a -x process. */
	if (kt_ends_with(options->name, ".stp") && !session->scoped)
		plan->target.all = plan->target.outlive = true;
	return kt_script_compile(options, &session->script, &session->err);
}

int kt_session_describe(struct kt_session *session, struct kt_buf *out)
{
	int rc = session->script ? kt_script_explain(session->script, out, &session->err) : 0;

	kt_vec_for_each(&session->hists.hists, hist) {
		const char *why = kt_hist_why_streamed(*hist);

		kt_buf_printf(out, "# %s: counted in %s%s\n", kt_hist_spec(*hist)->label,
			      why ? "user space, since " : "the kernel", why ?: "");
	}
	if (rc || session->inputs.len)
		return rc;
	if (session->script)
		kt_buf_putc(out, '\n');
	return kt_plan_explain(session->plan, out, &session->err);
}

static int begin(void *session)
{
	return kt_session_begin(session);
}

int kt_session_run_script(struct kt_session *session, struct kt_script_io io)
{
	int rc = kt_session_open(session);

	if (rc)
		return rc;
	kt_session_catch_signals(session);
	io.stop = session->plan->stop;
	io.start = begin;
	io.starter = session;
	if (session->capture)
		return kt_script_run(session->script, session->capture, &io, &session->err);
	io.duration_ns = session->plan->duration_ns;
	return kt_script_replay(session->script, session->source, &io, &session->err);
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

int kt_session_run(struct kt_session *session, const char *name, const char *text,
		   kt_output_fn *output, void *ctx)
{
	struct kt_script_io io = { write_output, .ctx = &(struct sink){ output, ctx } };
	int rc = kt_session_check_unstarted(session);

	if (rc)
		return rc;
	session->started = true;
	rc = name || text ? kt_session_prepare(session, name, text) :
			    kt_mistake(&session->err, "a script needs a name or a text");
	return kt_session_verdict(session, rc ?: kt_session_run_script(session, io));
}
