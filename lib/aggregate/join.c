/* An aggregation's event that the kernel makes by joining two others, as a query says. */
#include "tracefs/join.h"

#include "aggregate/state.h"
#include "plan/choose.h"

#define DEFAULT_SIZE 16384

int kt_hist_join(struct kt_plan *plan, const char *query, struct kt_hist_spec *spec,
		 struct kt_err *err)
{
	struct kt_join *join = kt_arena_new(&plan->arena, struct kt_join);
	int rc = join ? kt_plan_tracefs(plan, NULL, err) : kt_nomem(err);

	if (!rc && kt_plan_cgroup(plan))
		return kt_mistake(err, "the kernel cannot limit a join to a cgroup; use -x, or -a");
	rc = rc ?: kt_tracefs_join(plan->fs, query, &plan->arena, join, err);
	rc = rc ?: kt_feature_require(plan->fs, KT_FEATURE_HIST, "--sql", err);
	rc = rc	   ?:
		     kt_plan_probe(plan, KT_PROBE_SYNTHETIC, false, "join", join->fields,
				   &spec->on.event, err);
	/* Only our triggers raise it, but the end may happen in a task outside the target. */
	spec->on.anywhere = kt_plan_is_scoped(plan);
	spec->join = join;
	return rc;
}

static int describe_keys(const struct kt_event *event, char *keys, struct kt_table_layout *layout)
{
	for (const char *name; (name = strsep(&keys, ",")); layout->nr_keys++) {
		const struct kt_field *field = kt_event_field(event, name);

		if (layout->nr_keys == KT_TABLE_KEYS)
			return -E2BIG;
		if (field && field->type == KT_TYPE_STRING)
			layout->keys[layout->nr_keys] = KT_TABLE_STRING;
	}
	return 0;
}

static int add_side(struct kt_hist *hist, bool is_end, const char *action, struct kt_err *err)
{
	const struct kt_join_side *side = &hist->spec.join->sides[is_end];
	struct kt_hist_table table = { .role = is_end ? KT_ROLE_END : KT_ROLE_BEGIN,
				       .size = hist->spec.size ?: DEFAULT_SIZE };
	bool timed = strstr(hist->spec.join->sides[0].variables, "common_timestamp");
	struct kt_plan *plan = hist->plan;
	char *keys = kt_arena_strdup(&plan->arena, side->keys), *text;
	struct kt_plan_event *event;
	int rc = kt_plan_event(plan, side->system, side->event, &event, err);

	if (rc)
		return rc;
	kt_warn_if_not_the_targets(plan, &(kt_plan_events){ &event, 1 });
	table.layout.tag = kt_arena_printf(&plan->arena, "join_%d", is_end);
	text = kt_arena_printf(&plan->arena,
			       "hist:keys=%s:size=%u:%s=common_pid%s%s:clock=mono%s%s", side->keys,
			       table.size, table.layout.tag, *side->variables ? "," : "",
			       side->variables, action, timed && !is_end ? ":pause" : "");
	if (!keys || !text || !table.layout.tag)
		return kt_nomem(err);
	if (describe_keys(event->event, keys, &table.layout))
		return kt_mistake(err, "events are joined by %d fields at most", KT_TABLE_KEYS);
	rc = kt_plan_trigger(plan, event, text, side->filter, &table.trigger, err);
	if (rc)
		return rc;
	table.trigger->held = timed && !is_end;
	table.trigger->timed = timed;
	return kt_vec_push(&hist->tables, table) ? kt_nomem(err) : 0;
}

int kt_hist_plan_join(struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_join *join = hist->spec.join;
	const char *action = kt_arena_printf(&hist->plan->arena, ":onmatch(%s.%s).trace(%s,%s)",
					     join->sides[0].system, join->sides[0].event,
					     hist->spec.on.event->kernel_name, join->arguments);

	return action ? add_side(hist, false, "", err) ?: add_side(hist, true, action, err) :
			kt_nomem(err);
}
