#include "report/why/failed/failed.h"
#include "why.h"

#define TEXT_ROWS 5

#define AT(member) offsetof(struct why_failed_args, member)

const struct flag why_failed_flags[] = {
	{ 0, "failed", NULL, "ask in which kernel function a system call's error began", flag_bool,
	  AT(asked) },
	{ 'e', "calls", "CALLS", "with --failed, only these: names, globs or classes such as %file",
	  flag_strings, AT(calls) },
	{ 0 },
};

static int report(const struct kt_failed *failed, enum kt_format format, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };

	kt_failed_document(failed, format == KT_FORMAT_TEXT ? TEXT_ROWS : 0, &doc);
	return cli_print(&doc, format, err);
}

int why_failed(const struct why_args *args, struct kt_err *err)
{
	KT_CLEANUP(kt_failed_fini)
	struct kt_failed failed = { .calls.all = !args->failed.calls.len };
	struct kt_session *session = cli_session;
	int rc = 0;

	if (!args->failed.asked)
		return kt_mistake(err, "-e chooses the calls for --failed; add that");
	if (!kt_plan_is_scoped(session->plan) || session->plan->target.cgroup ||
	    session->inputs.len)
		return kt_mistake(
			err,
			"to ask why a call failed, give a command after --, or a process with -x");
	if (args->outputs.len)
		return kt_mistake(err, "why a call failed goes to standard output; drop -o");
	kt_vec_for_each(&args->failed.calls, calls)
		rc = rc ?: kt_syscall_set_parse(&failed.calls, *calls, err);
	rc = rc ?: kt_failed_plan(&failed, session->plan, err);
	rc = rc ?: kt_failed_observe(&failed, session);
	if (rc)
		return rc;
	rc = kt_session_end(session, 0);
	/* A command that could not be started has a failed call to explain too. */
	if (rc && failed.nr_failures)
		report(&failed, args->format, NULL);
	return rc ?: report(&failed, args->format, err);
}
