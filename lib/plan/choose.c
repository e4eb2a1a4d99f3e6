#include "plan/choose.h"

#include <fnmatch.h>

#include "trace/filter/expr.h"
#include "trace/filter/filter.h"

static void free_events(kt_plan_events *events)
{
	kt_vec_fini(events);
}

static bool tests_result(const char *filter)
{
	struct kt_filter_expr expr KT_CLEANUP(kt_expr_fini) = { 0 };

	if (!filter || kt_expr_parse(&expr, filter, 0, NULL))
		return false;
	kt_vec_for_each(&expr.names, name)
		if (kt_streq(name->text, "ret"))
			return true;
	return false;
}

static bool returns_nothing(const struct kt_plan_event *event)
{
	return event->is_return && event->places.len && !strstr(event->places.items[0], " ret=");
}

static void take_out(struct kt_plan *plan, struct kt_plan_event *event)
{
	size_t kept = 0;

	kt_vec_for_each(&plan->events, it)
		if (*it != event)
			plan->events.items[kept++] = *it;
	plan->events.len = kept;
	kt_vec_fini(&event->places);
}

void kt_skip_void_functions(struct kt_plan *plan, const char *filter, kt_plan_events *events,
			    kt_plan_events *entries)
{
	size_t count = 0, kept = 0;

	kt_vec_for_each(events, it)
		count += returns_nothing(*it);
	if (!count || count == events->len || !tests_result(filter))
		return;
	for (size_t i = 0; i < events->len; i++) {
		bool skip = returns_nothing(events->items[i]);

		if (skip)
			take_out(plan, events->items[i]);
		if (skip && entries)
			take_out(plan, entries->items[i]);
		if (!skip && entries)
			entries->items[kept] = entries->items[i];
		if (!skip)
			events->items[kept++] = events->items[i];
	}
	events->len = kept;
	if (entries)
		entries->len = kept;
}

/* Leaves in @events those that @filter can be asked of. A probe is checked once it exists. */
static int keep_testable(kt_plan_events *events, const char *filter, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf unused = { 0 };
	size_t kept = 0;
	int rc = 0;

	kt_vec_for_each(events, event) {
		rc = filter && (*event)->event ?
			     kt_filter_to_kernel((*event)->event, filter, &unused, err) :
			     0;
		if (rc < 0 && rc != -ENOENT)
			return rc;
		if (rc >= 0)
			events->items[kept++] = *event;
	}
	if (!kept && events->len > 1)
		kt_err_prefix(err, "none of the %zu events has the filter's fields; for one, ",
			      events->len);
	events->len = kept;
	return kept ? 0 : rc;
}

/* These are raised in interrupts, on whichever task happens to be running. */
void kt_warn_if_not_the_targets(const struct kt_plan *plan, const kt_plan_events *events)
{
	static const char *const names[] = { "*:block_rq_complete", "*:block_bio_complete",
					     "irq:*_entry", "net:netif_receive_skb" };

	kt_vec_for_each(events, event) {
		for (size_t i = 0; kt_plan_is_scoped(plan) && i < ARRAY_SIZE(names); i++) {
			if (fnmatch(names[i], (*event)->label, 0))
				continue;
			kt_doubt(
				&plan->log, "interrupts",
				"%s happens in interrupts, so with a target it shows only those that land on the target; add -a to see them all",
				(*event)->label);
			return;
		}
	}
}

int kt_choose(struct kt_plan *plan, const struct kt_choice *choice, struct kt_err *err)
{
	KT_CLEANUP(free_events) kt_plan_events events = { 0 };
	int rc = kt_spec_add(plan, choice->spec, &events, err);

	kt_skip_void_functions(plan, choice->filter, &events, NULL);
	rc = rc ?: keep_testable(&events, choice->filter, err);
	kt_vec_for_each(&events, event) {
		(*event)->stack |= choice->stack;
		(*event)->ustack |= choice->ustack;
		rc = rc ?: kt_plan_select(plan, *event, choice->filter, err);
		if (!rc && choice->trigger && kt_starts_with(choice->trigger, "hist:"))
			rc = kt_feature_require(plan->fs, KT_FEATURE_HIST, "a hist trigger", err);
		if (!rc && choice->trigger)
			rc = kt_plan_trigger(plan, *event, choice->trigger, NULL, NULL, err);
	}
	if (!rc)
		kt_warn_if_not_the_targets(plan, &events);
	return rc;
}

static bool is_named(const struct kt_plan_event *event, const char *spec, const kt_strings *matches)
{
	size_t len = strlen(event->system);

	if (event->kind != KT_PROBE_NONE)
		return kt_starts_with(spec, event->system) && spec[len] == ':' &&
		       !fnmatch(strrchr(spec, ':') + 1, event->name, 0);
	kt_vec_for_each(matches, match)
		if (kt_streq(*match, event->label))
			return true;
	return false;
}

int kt_choose_not(struct kt_plan *plan, const char *spec, const char *filter, struct kt_err *err)
{
	kt_strings matches = { 0 };
	int rc = kt_plan_tracefs(plan, NULL, err);

	if (!rc && !kt_spec_is_probe(spec))
		rc = kt_tracefs_match(plan->fs, spec, &matches, err);
	kt_vec_for_each(&plan->events, it) {
		struct kt_plan_event *event = *it;
		const char *old = event->condition ?: event->filter;

		if (rc || !event->stream || !is_named(event, spec, &matches))
			continue;
		event->stream = filter;
		event->filter = event->condition = NULL;
		if (filter && old)
			event->condition =
				kt_arena_printf(&plan->arena, "(%s) && !(%s)", old, filter);
		else if (filter)
			event->condition = kt_arena_printf(&plan->arena, "!(%s)", filter);
		if (filter && !event->condition)
			rc = kt_nomem(err);
	}
	kt_vec_fini(&matches);
	return rc;
}

static int stop_at(struct kt_plan *plan, struct kt_plan_event *event, const char *filter,
		   struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf test = { 0 };
	int rc = filter && event->event ? kt_filter_to_kernel(event->event, filter, &test, err) : 1;

	if (!rc)
		return kt_mistake(
			err,
			"the kernel has to test '%s' by itself, and cannot; compare fields with constants only",
			filter);
	if (rc < 0)
		return rc;
	rc = kt_plan_select(plan, event, filter, err);
	if (rc)
		return rc;
	return kt_plan_trigger(plan, event, "traceoff", test.len ? kt_buf_str(&test) : filter, NULL,
			       err);
}

int kt_choose_until(struct kt_plan *plan, const char *until, struct kt_err *err)
{
	KT_CLEANUP(free_events) kt_plan_events events = { 0 };
	const char *filter = strstr(until, ": "), *spec;
	size_t len = filter ? (size_t)(filter++ - until) : strlen(until);
	int rc;

	if (!filter && !kt_spec_is_probe(until))
		filter = kt_filter_split(until, &len);
	spec = kt_arena_dup(&plan->arena, until, len);
	if (!spec)
		return kt_nomem(err);
	plan->mode = KT_PLAN_HOLD;
	plan->stops_itself = true;
	rc = kt_spec_add(plan, spec, &events, err);
	kt_skip_void_functions(plan, filter, &events, NULL);
	rc = rc ?: keep_testable(&events, filter, err);
	kt_vec_for_each(&events, event)
		rc = rc ?: stop_at(plan, *event, filter, err);
	return rc;
}
