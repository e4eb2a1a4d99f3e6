/* Makes a plan of a session's events, triggers and tracer, which are trace-cmd's. */
#include "plan/choose.h"

#include "base/escape.h"
#include "session/session.h"

static bool wants_graph(const struct kt_plan_tracer *tracer)
{
	return tracer->graph.len || tracer->max_depth || tracer->threshold_ns;
}

static const char *tracer_name(const struct kt_plan_tracer *tracer)
{
	if (tracer->name)
		return tracer->name;
	if (wants_graph(tracer))
		return "function_graph";
	return tracer->filter.len || tracer->notrace.len || tracer->stack ? "function" : NULL;
}

bool kt_session_has_choices(const struct kt_session *session)
{
	return session->choices.len || tracer_name(&session->plan->tracer);
}

static int choose_tracer(struct kt_plan *plan, struct kt_err *err)
{
	struct kt_plan_tracer *tracer = &plan->tracer;

	tracer->name = tracer_name(tracer);
	if (wants_graph(tracer) && kt_streq(tracer->name, "function"))
		return kt_mistake(err, "-g, --max-graph-depth and --slower need -p function_graph");
	if (tracer->stack && !kt_streq(tracer->name, "function"))
		return kt_mistake(err, "--func-stack needs -p function");
	if (tracer->stack && !tracer->filter.len && !plan->unsafe)
		return kt_mistake(
			err,
			"a stack for every kernel function can stall the machine; choose some with -l, or add --unsafe");
	return kt_tracer_is_latency(tracer->name) ? kt_plan_latency_tracer(plan, err) : 0;
}

static int choose_event(struct kt_session *session, const struct kt_session_choice *asked)
{
	struct kt_choice choice = { asked->spec, asked->filter, asked->trigger, session->stack,
				    session->ustack };
	struct kt_plan *plan = session->plan;
	size_t before = plan->events.len;
	int rc = asked->exclude ? kt_choose_not(plan, asked->spec, asked->filter, &session->err) :
				  kt_choose(plan, &choice, &session->err);

	if (rc != -ENOENT || !session->skip_missing || plan->events.len != before)
		return rc;
	kt_warn(&plan->log, "skipped: %s", session->err.msg);
	return 0;
}

int kt_session_choose(struct kt_session *session)
{
	struct kt_plan *plan = session->plan;
	int rc = choose_tracer(plan, &session->err);

	kt_vec_for_each(&session->choices, choice)
		rc = rc ?: choose_event(session, choice);
	if (rc || plan->tracer.name || plan->samplers.len)
		return rc;
	kt_vec_for_each(&plan->events, event)
		if ((*event)->stream)
			return 0;
	return kt_mistake(
		&session->err,
		"nothing to trace: give an event with -e, as in -e sched:sched_switch, or a tracer with -p");
}

int kt_session_read_text(struct kt_session *session, struct kt_buf *out)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_tracer_is_latency(session->plan->tracer.name) ?
			 kt_capture_read_latency(session->capture, &text, &session->err) :
			 0;

	kt_vec_for_each(&session->plan->triggers, trigger)
		if (!rc && kt_starts_with((*trigger)->text, "hist:") && !(*trigger)->on->refused)
			rc = kt_capture_read(session->capture, *trigger, &text, &session->err);
	kt_escape_lines(out, text.data, text.len);
	return rc;
}
