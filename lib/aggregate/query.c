#include "aggregate/query.h"

#include "plan/probe/spec.h"

static void free_events(kt_plan_events *events)
{
	kt_vec_fini(events);
}

/* An event's own field comes before the task's, and the end's before the begin's. */
static int find_field(const struct kt_hist_spec *spec, const char *name,
		      struct kt_hist_field *field, struct kt_err *err)
{
	int rc = kt_hist_field(spec->on.event, name, field, err);
	struct kt_hist_field early;

	if (!spec->nr_begins || (!rc && field->what == KT_HIST_FIELD) ||
	    kt_hist_field(spec->begins[0].event, name, &early, NULL) || early.what != KT_HIST_FIELD)
		return rc;
	*field = early;
	field->at_begin = true;
	return 0;
}

static int add_value(struct kt_hist_spec *spec, const char *name, struct kt_err *err)
{
	struct kt_hist_field *value = &spec->values[spec->nr_values];
	int rc;

	for (size_t i = 0; i < spec->nr_values; i++)
		if (kt_streq(spec->values[i].name, name))
			return 0;
	if (spec->nr_values == KT_HIST_VALUES)
		return kt_mistake(err, "a table has %d values at most; leave out %s",
				  KT_HIST_VALUES, name);
	rc = find_field(spec, name, value, err);
	if (!rc && (value->is_string || value->what != KT_HIST_FIELD))
		return kt_mistake(
			err,
			"%s is not a number of the event's, so it has no sum; to group by it, use --by",
			name);
	spec->nr_values++;
	return rc;
}

static int add_spec(struct kt_plan *plan, const struct kt_hist_query *query,
		    struct kt_hist_spec *spec, size_t nr_events, struct kt_hist_set *set,
		    struct kt_err *err)
{
	const struct kt_plan_event *named =
		spec->nr_begins ? spec->begins[0].event : spec->on.event;
	int rc = 0;

	spec->label =
		spec->label ?: kt_arena_printf(&plan->arena, "%s:%s", named->system, named->name);
	if (!spec->label)
		return kt_nomem(err);
	spec->size = query->size;
	spec->buckets = spec->nr_begins || query->dist;
	if (query->no_offload || nr_events > KT_HIST_FEW_EVENTS)
		spec->stream = query->no_offload ? "--no-offload was given" :
						   "so many triggers would be slow to remove";
	if (spec->nr_begins)
		spec->values[spec->nr_values++] = (struct kt_hist_field){ KT_HIST_ELAPSED, "" };
	else if (query->dist)
		rc = add_value(spec, query->dist, err);
	kt_vec_for_each(&query->sums, name)
		rc = rc ?: add_value(spec, *name, err);
	if (query->keys.len > KT_HIST_KEYS)
		return kt_mistake(err, "a table has %d keys at most", KT_HIST_KEYS);
	kt_vec_for_each(&query->keys, name)
		rc = rc ?: find_field(spec, *name, &spec->keys[spec->nr_keys++], err);
	return rc ?: kt_hist_set_plan(set, plan, spec, err);
}

int kt_hist_query_events(struct kt_plan *plan, const struct kt_hist_query *query,
			 struct kt_hist_choice choice, struct kt_hist_set *set, struct kt_err *err)
{
	KT_CLEANUP(free_events) kt_plan_events events = { 0 };
	size_t before = set->hists.len;
	int rc = kt_spec_add(plan, choice.spec, &events, err);

	/* Of several events, those that lack the filter's fields are left out. */
	for (size_t i = 0; i < events.len && (!rc || rc == -ENOENT); i++) {
		struct kt_hist_spec spec = { .on.event = events.items[i] };

		rc = choice.filter ? kt_hist_filter(plan, &spec.on, choice.filter, err) : 0;
		rc = rc ?: add_spec(plan, query, &spec, events.len, set, err);
	}
	return rc == -ENOENT && set->hists.len > before ? 0 : rc;
}

static bool may_nest(const struct kt_plan_event *entry)
{
	return entry->kind != KT_PROBE_NONE &&
	       (entry->kind != KT_PROBE_KERNEL || !kt_hist_never_nests(entry->name));
}

int kt_hist_query_calls(struct kt_plan *plan, const struct kt_hist_query *query,
			struct kt_hist_choice choice, struct kt_hist_set *set, struct kt_err *err)
{
	KT_CLEANUP(free_events) kt_plan_events entries = { 0 };
	KT_CLEANUP(free_events) kt_plan_events returns = { 0 };
	int rc = kt_spec_add_pairs(plan, choice.spec, &entries, &returns, err);

	for (size_t i = 0; i < entries.len && !rc; i++) {
		struct kt_hist_spec spec = {
			.on = { returns.items[i], .match[0].what = KT_HIST_TID },
			.begins[0] = { entries.items[i], .match[0].what = KT_HIST_TID },
			.nr_begins = 1,
			.nr_matches = 1,
			.nests = may_nest(entries.items[i]),
		};

		rc = choice.filter ? kt_hist_filter(plan, &spec.on, choice.filter, err) : 0;
		if (rc == -ENOENT)
			rc = kt_hist_filter(plan, &spec.begins[0], choice.filter, err);
		/* Each takes three triggers. */
		rc = rc ?: add_spec(plan, query, &spec, entries.len * 3, set, err);
	}
	return rc;
}

/* Cuts ":FIELD,..." off @spec if it has one part more than its kind of event does. */
static char *cut_fields(char *spec)
{
	int wanted = kt_starts_with(spec, "usdt:")	      ? 4 :
		     spec[0] == 'u' && kt_spec_is_probe(spec) ? 3 :
								2;
	int depth = 0, colons = 0;
	char *last = NULL;

	for (char *c = spec; *c; c++) {
		depth += (*c == '(') - (*c == ')');
		if (c[0] == ':' && c[1] == ':') {
			c++;
		} else if (*c == ':' && !depth) {
			colons++;
			last = c;
		}
	}
	if (!last || colons < wanted)
		return NULL;
	*last = '\0';
	return last + 1;
}

static int make_end(struct kt_plan *plan, struct kt_hist_choice choice,
		    struct kt_hist_source *source, size_t *nr_matches, struct kt_err *err)
{
	KT_CLEANUP(free_events) kt_plan_events events = { 0 };
	char *spec = kt_arena_strdup(&plan->arena, choice.spec);
	char *fields = spec ? cut_fields(spec) : NULL;
	int rc = spec ? kt_spec_add(plan, spec, &events, err) : kt_nomem(err);

	if (rc)
		return rc;
	if (events.len != 1)
		return kt_mistake(err, "%s is %zu events; name one, as in sched:sched_waking:pid",
				  spec, events.len);
	source->event = events.items[0];
	source->match[0].what = KT_HIST_TID;
	*nr_matches = !fields;
	for (const char *name; !rc && (name = strsep(&fields, ","));) {
		if (*nr_matches == KT_HIST_MATCHES)
			return kt_mistake(err, "%s: events are matched by %d fields at most",
					  choice.spec, KT_HIST_MATCHES);
		rc = kt_hist_field(source->event, name, &source->match[(*nr_matches)++], err);
	}
	return rc || !choice.filter ? rc : kt_hist_filter(plan, source, choice.filter, err);
}

int kt_hist_query_pair(struct kt_plan *plan, const struct kt_hist_query *query,
		       struct kt_hist_choice begin, struct kt_hist_choice end,
		       struct kt_hist_set *set, struct kt_err *err)
{
	struct kt_hist_spec spec = { .nr_begins = 1 };
	size_t nr_ends = 0;
	int rc = make_end(plan, begin, &spec.begins[0], &spec.nr_matches, err);

	rc = rc ?: make_end(plan, end, &spec.on, &nr_ends, err);
	if (rc)
		return rc;
	if (nr_ends != spec.nr_matches)
		return kt_mistake(
			err,
			"the begin is matched by %zu fields and the end by %zu; give as many for each",
			spec.nr_matches, nr_ends);
	if (spec.on.event == spec.begins[0].event && !begin.filter && !end.filter &&
	    kt_streq(begin.spec, end.spec))
		return kt_mistake(
			err, "%s would end itself at once; tell the two apart by fields or filters",
			end.spec);
	for (size_t i = 0; i < nr_ends; i++)
		if (spec.on.match[i].is_string != spec.begins[0].match[i].is_string)
			return kt_mistake(
				err,
				"a string cannot match a number; check the fields of --begin and --end");
	/* What the target begins may end in an interrupt, or in another task. */
	spec.on.anywhere = kt_plan_is_scoped(plan) && spec.on.match[0].what != KT_HIST_TID &&
			   spec.on.event->kind != KT_PROBE_USER &&
			   spec.on.event != spec.begins[0].event;
	spec.label = kt_arena_printf(&plan->arena, "%s to %s", spec.begins[0].event->name,
				     spec.on.event->name);
	return add_spec(plan, query, &spec, 1, set, err);
}
