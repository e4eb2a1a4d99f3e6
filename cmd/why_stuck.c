#include "report/why/stuck/stuck.h"
#include "why.h"

const struct flag why_stuck_flags[] = {
	{ 0, "all-frames", NULL, "do not shorten the stacks", flag_bool,
	  offsetof(struct why_stuck_args, all_frames) },
	{ 0 },
};

int why_stuck(const struct why_args *args, struct kt_err *err)
{
	const struct kt_target *target = &cli_session->plan->target;
	struct kt_stuck_options options = { args->format == KT_FORMAT_TEXT,
					    args->stuck.all_frames };
	KT_AUTO_DOC struct kt_doc doc = { 0 };

	if (target->argv || target->all || cli_session->inputs.len ||
	    !kt_plan_is_scoped(cli_session->plan))
		return kt_mistake(err, "to ask why a process is stuck, name one that is running: "
				       "-x PID, --cgroup, --unit or --container");
	if (args->outputs.len)
		return kt_mistake(err, "why a process is stuck goes to standard output; drop -o");
	return kt_stuck_explain(cli_session, &options, &doc) ?: cli_print(&doc, args->format, err);
}
