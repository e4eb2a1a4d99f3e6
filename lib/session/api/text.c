/* Answers that are text: a plan's explanation, and what the kernel prints itself. */
#include "session/session.h"

const char *kt_session_text(struct kt_session *session)
{
	return kt_buf_str(&session->text);
}

int kt_session_explain(struct kt_session *session, const char *name, const char *text,
		       kt_output_fn *output, void *ctx)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	int rc = kt_session_check_unstarted(session);

	if (rc)
		return rc;
	rc = kt_session_prepare(session, name, text) ?: kt_session_describe(session, &out);
	if (!rc && out.len && output && (rc = output(ctx, out.data, out.len)) < 0)
		kt_err_set(&session->err, false, "cannot write the explanation: %s", strerror(-rc));
	return kt_session_verdict(session, kt_min(rc, 0));
}
