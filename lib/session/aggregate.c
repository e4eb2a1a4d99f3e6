/* A session whose consumer is an aggregation. */
#include "session/session.h"

static struct kt_hist_choice choice_at(const struct kt_session *session, size_t place)
{
	const struct kt_session_choice *choice = &session->choices.items[place - 1];

	return (struct kt_hist_choice){ choice->spec, choice->filter };
}

bool kt_session_has_query(const struct kt_session *session)
{
	const struct kt_hist_query *query = &session->query;

	return query->keys.len || query->sums.len || query->dist || query->sql ||
	       session->latency || session->begin || session->end;
}

static int check_query(const struct kt_session *session, struct kt_err *err)
{
	if (session->inputs.len && session->plan->duration_ns)
		return kt_mistake(err, "-d ends a live run; a recording is read whole");
	if (session->query.sql && session->inputs.len)
		return kt_mistake(
			err,
			"--sql joins events in the kernel; for a recording, use 'ktrace report --sql'");
	if (session->query.sql && (session->choices.len || session->latency))
		return kt_mistake(
			err, "--sql names the events; leave out -e, --latency, --begin and --end");
	if (!session->begin != !session->end)
		return kt_mistake(err, "--begin and --end go together");
	if (session->begin && session->choices.len > 2)
		return kt_mistake(err, "--begin and --end name the events; leave out -e");
	if (session->query.dist && (session->latency || session->begin))
		return kt_mistake(err,
				  "a table has one distribution: of time, or of --dist's field");
	if (!session->choices.len && !session->query.sql)
		return kt_mistake(err, "there is no event to aggregate; name one with -e");
	kt_vec_for_each(&session->choices, choice)
		if (choice->exclude || choice->trigger)
			return kt_mistake(err, "an aggregation takes no 'invert' or 'trigger'");
	return 0;
}

int kt_session_plan_query(struct kt_session *session)
{
	struct kt_plan *plan = session->inputs.len ? NULL : session->plan;
	struct kt_hist_query *query = &session->query;
	struct kt_err *err = &session->err;
	int rc = check_query(session, err);

	query->no_offload = session->script_options.no_offload;
	if (!rc && query->sql)
		return kt_hist_query_join(plan, query, &session->hists, err);
	if (!rc && session->begin)
		return kt_hist_query_pair(plan, query, choice_at(session, session->begin),
					  choice_at(session, session->end), &session->hists, err);
	for (size_t i = 1; i <= session->choices.len && !rc; i++)
		rc = (session->latency ? kt_hist_query_calls : kt_hist_query_events)(
			plan, query, choice_at(session, i), &session->hists, err);
	return rc;
}
