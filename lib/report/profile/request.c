#include "report/profile/request.h"

#include "plan/sampling.h"
#include "plan/throttle.h"

#define MAX_SUBJECT 160
#define DEFAULT_STACK_BYTES (32 << 10)
#define MIN_STACK_BYTES 512
#define MAX_STACK_BYTES (54 << 10) /* a perf record has 64 KiB for this and all the rest */

enum kt_profile_mode kt_profile_mode_of(const struct kt_profile_request *request)
{
	if (request->wall)
		return KT_PROFILE_WALL;
	if (request->off_cpu)
		return KT_PROFILE_OFF_CPU;
	return request->cpu ? KT_PROFILE_CPU : KT_PROFILE_AUTO;
}

int kt_profile_check(const struct kt_profile_request *request, struct kt_session *session)
{
	struct kt_err *err = &session->err;
	struct kt_plan *plan = session->plan;
	bool counter = !request->events.len;

	kt_vec_for_each(&request->events, name) {
		const struct kt_counter *found;
		int rc = kt_counter_parse(plan, *name, &found, err);

		if (rc)
			return rc;
		counter |= !!found;
	}
	if (request->cpu + request->off_cpu + request->wall > 1)
		return kt_mistake(err,
				  "give one of --on-cpu, --off-cpu and --wall; --wall is both");
	if (request->events.len && (request->cpu || request->off_cpu || request->wall))
		return kt_mistake(err, "-e weighs an event, not time; leave out one or the other");
	if (counter && request->events.len > 1)
		return kt_mistake(err, "a profile has one unit, so a counter must be the only -e");
	if (request->filter && counter)
		return kt_mistake(err, "-f filters an event or a probe; name one with -e");
	if ((request->frequency || request->period) && (!counter || request->off_cpu))
		return kt_mistake(err, "every %s is counted, so leave out -F and --period",
				  counter ? "wait" : "event");
	if (request->frequency && request->period)
		return kt_mistake(err, "give -F or --period, not both");
	if (request->stack_bytes &&
	    (request->stack_bytes < MIN_STACK_BYTES || request->stack_bytes > MAX_STACK_BYTES))
		return kt_mistake(err, "--stack-size is out of range: give 512 to 54k");
	if (session->inputs.len && (plan->target.all || plan->duration_ns || request->events.len ||
				    request->frequency || request->period || request->stack_bytes))
		return kt_mistake(err, "-i reads a recording, so it takes no target, nor any flag "
				       "that says how to sample");
	return 0;
}

static const char *describe_target(struct kt_plan *plan)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!kt_plan_is_scoped(plan))
		return "the whole machine";
	if (plan->target.cgroup)
		return plan->target.group_label;
	for (const char *const *word = plan->target.argv; word && *word; word++)
		kt_buf_printf(&text, "%s%s", text.len ? " " : "", *word);
	kt_vec_for_each(&plan->target.pids, pid)
		kt_buf_printf(&text, "%s%d", text.len ? ", " : "process ", *pid);
	if (text.len > MAX_SUBJECT) {
		for (text.len = MAX_SUBJECT; text.len && (text.data[text.len] & 0xc0) == 0x80;)
			text.len--;
		kt_buf_puts(&text, "...");
	}
	return kt_arena_strdup(&plan->arena, kt_buf_str(&text));
}

int kt_profile_plan(const struct kt_profile_request *request, struct kt_plan *plan,
		    struct kt_profile_setup *setup, struct kt_err *err)
{
	const struct kt_counter *counter;
	int rc = kt_counter_parse(
		plan, request->events.len ? request->events.items[0] : "cpu-clock", &counter, err);

	if (rc)
		return rc;
	plan->ustack_bytes = request->stack_bytes ? (u32)request->stack_bytes : DEFAULT_STACK_BYTES;
	*setup = (struct kt_profile_setup){
		.mode = counter ? kt_profile_mode_of(request) ?: KT_PROFILE_CPU : KT_PROFILE_EVENTS,
		.counts = counter && !counter->is_time ? counter->name : NULL,
		.subject = describe_target(plan),
		.scoped = kt_plan_is_scoped(plan),
		.from_exec = kt_plan_starts_target(plan),
	};
	if (!counter) {
		kt_vec_for_each(&request->events, spec)
			rc = rc ?: kt_plan_sample_events(plan, *spec, request->filter, err);
		return rc;
	}
	if (!request->off_cpu)
		rc = kt_plan_sample(plan, counter, request->frequency, request->period, err);
	if (!rc && (request->off_cpu || request->wall))
		rc = kt_plan_sample_switches(plan, err);
	if (!rc && (request->off_cpu || request->wall))
		kt_vec_last(&plan->samplers)->sleepers = true;
	return rc || !request->wall ? rc : kt_plan_throttling(plan, err);
}
