#include "aggregate/query.h"

#include "base/words.h"
#include "plan/choose.h"
#include "tracefs/join.h"

/* An event's own field comes before the task's, and the end's before the begin's. */
static int find_field(const struct kt_hist_spec *spec, const char *name,
		      struct kt_hist_field *field, struct kt_err *err)
{
	int rc = kt_hist_field(spec->on.event, name, field, err);
	struct kt_hist_field early;

	if (!spec->nr_begins || !spec->on.event || (!rc && field->what == KT_HIST_FIELD) ||
	    kt_hist_field(spec->begins[0].event, name, &early, NULL) ||
	    (!rc && early.what != KT_HIST_FIELD))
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
	if (!rc && spec->on.event && kt_hist_is_text(value))
		return kt_mistake(
			err,
			"%s is not a number of the event's, so it has no sum; to group by it, use --by",
			name);
	spec->nr_values++;
	return rc;
}

/* Cuts the ending off @key. Without one, the name decides. */
static int cut_style(const struct kt_hist_query *query, char *key, enum kt_key_style *style,
		     struct kt_err *err)
{
	static const char *const endings[] = {
		[KT_KEY_HEX] = ".hex",
		[KT_KEY_SYMBOL] = ".sym",
		[KT_KEY_SYSCALL] = ".syscall",
	};
	static const char *const code[] = { "call_site", "location", "function", "func", "caller" };
	char *dot = strrchr(key, '.');

	for (*style = KT_KEY_HEX; dot && *style < ARRAY_SIZE(endings); ++*style) {
		if (kt_streq(dot, endings[*style])) {
			*dot = '\0';
			return 0;
		}
	}
	*style = query->as_shown ? KT_KEY_SHOWN : KT_KEY_PLAIN;
	if (!query->as_shown && kt_is_one_of(key, code))
		*style = KT_KEY_SYMBOL;
	if (!dot || query->as_shown)
		return 0;
	return kt_mistake(
		err, "%s: a key may end in .hex, .sym or .syscall; for buckets, use --dist", key);
}

static int add_key(const struct kt_hist_query *query, struct kt_hist_spec *spec, char *name,
		   struct kt_err *err)
{
	struct kt_hist_field *key = &spec->keys[spec->nr_keys];
	enum kt_key_style style;
	int rc;

	if (spec->nr_keys - (spec->keys[0].what == KT_HIST_LABEL) == KT_HIST_KEYS - 1)
		return kt_mistake(err, "--by takes at most %d fields", KT_HIST_KEYS - 1);
	rc = cut_style(query, name, &style, err) ?: find_field(spec, name, key, err);
	key->style = style;
	spec->nr_keys++;
	return rc;
}

static int add_fields(const struct kt_hist_query *query, const kt_strings *lists,
		      struct kt_hist_spec *spec, struct kt_arena *arena, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(lists, list) {
		char *rest = kt_arena_strdup(arena, *list);

		if (!rest)
			return kt_nomem(err);
		for (char *name; !rc && (name = strsep(&rest, ", "));)
			if (*name)
				rc = lists == &query->keys ? add_key(query, spec, name, err) :
							     add_value(spec, name, err);
	}
	return rc;
}

static int add_spec(struct kt_plan *plan, const struct kt_hist_query *query,
		    struct kt_hist_spec *spec, size_t nr_events, struct kt_hist_set *set,
		    struct kt_err *err)
{
	const struct kt_plan_event *named =
		spec->nr_begins ? spec->begins[0].event : spec->on.event;
	int rc = 0;

	if (!spec->label && named)
		spec->label = kt_arena_printf(&set->arena, "%s:%s", named->system, named->name);
	if (!spec->label)
		return kt_nomem(err);
	spec->size = query->size;
	spec->max_rows = query->max_rows;
	spec->pid_is_thread = query->as_shown;
	spec->buckets = spec->nr_begins || query->dist;
	if (query->no_offload || nr_events > KT_HIST_FEW_EVENTS)
		spec->stream = query->no_offload ? "--no-offload was given" :
						   "so many triggers would be slow to remove";
	if (spec->nr_begins)
		spec->values[spec->nr_values++] = (struct kt_hist_field){ KT_HIST_ELAPSED, "" };
	else if (query->dist)
		rc = add_value(spec, query->dist, err);
	rc = rc ?: add_fields(query, &query->sums, spec, &set->arena, err);
	rc = rc ?: add_fields(query, &query->keys, spec, &set->arena, err);
	return rc ?: kt_hist_set_plan(set, plan, spec, err);
}

/* A recording has "uprobe:FUNCTION" for the probe "uprobe:PATH:FUNCTION(ARGUMENTS)". */
static const char *recorded_name(struct kt_arena *arena, const char *spec)
{
	int kind = (int)strcspn(spec, ":"), end = (int)strcspn(spec, "("), name = end;

	if (!kt_spec_is_probe(spec))
		return spec;
	while (name > kind && spec[name - 1] != ':')
		name--;
	return kt_arena_printf(arena, "%.*s:%.*s", kind, spec, end - name, spec + name);
}

static int select_records(struct kt_arena *arena, struct kt_hist_choice choice,
			  struct kt_hist_source *source, struct kt_err *err)
{
	source->filter = choice.filter;
	source->select = choice.spec ? recorded_name(arena, choice.spec) : NULL;
	if (source->select && choice.filter)
		source->select = kt_arena_printf(arena, "%s: %s", source->select, choice.filter);
	return source->select ? 0 : kt_nomem(err);
}

static int query_recorded_events(const struct kt_hist_query *query, struct kt_hist_choice choice,
				 struct kt_hist_set *set, struct kt_err *err)
{
	struct kt_hist_spec spec = { .label = choice.spec ?: "--by" };
	int rc = 0;

	if (choice.spec) {
		spec.keys[spec.nr_keys++].what = KT_HIST_LABEL;
		rc = select_records(&set->arena, choice, &spec.on, err);
	}
	return rc ?: add_spec(NULL, query, &spec, 1, set, err);
}

static int query_recorded_calls(const struct kt_hist_query *query, struct kt_hist_choice choice,
				struct kt_hist_set *set, struct kt_err *err)
{
	static const char *const ends[][2] = { { "sys_enter", "sys_exit" },
					       { "kprobe:", "kretprobe:" },
					       { "uprobe:", "uretprobe:" } };
	bool on_return = kt_hist_mentions(choice.filter, "ret");
	struct kt_hist_choice entry = { choice.spec, on_return ? NULL : choice.filter };
	struct kt_hist_choice exit = { NULL, on_return ? choice.filter : NULL };
	struct kt_hist_spec spec = {
		.label = choice.spec,
		.on.match[0].what = KT_HIST_TID,
		.keys[0] = { KT_HIST_LABEL, .at_begin = true },
		.nr_keys = 1,
		.begins[0].match[0].what = KT_HIST_TID,
		.nr_begins = 1,
		.nr_matches = 1,
		.nests = kt_spec_is_probe(choice.spec),
	};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const char *at = strstr(choice.spec, ends[i][0]);

		if (!at)
			continue;
		exit.spec = kt_arena_printf(&set->arena, "%.*s%s%s", (int)(at - choice.spec),
					    choice.spec, ends[i][1], at + strlen(ends[i][0]));
		return select_records(&set->arena, entry, &spec.begins[0], err) ?:
			       select_records(&set->arena, exit, &spec.on, err) ?:
			       add_spec(NULL, query, &spec, 1, set, err);
	}
	return kt_mistake(
		err,
		"%s has no return; --latency takes a kprobe, a uprobe or a sys_enter event, and --begin and --end take any two",
		choice.spec);
}

int kt_hist_query_events(struct kt_plan *plan, const struct kt_hist_query *query,
			 struct kt_hist_choice choice, struct kt_hist_set *set, struct kt_err *err)
{
	KT_AUTO_VEC kt_plan_events events = { 0 };
	size_t before = set->hists.len;
	int rc;

	if (!plan)
		return query_recorded_events(query, choice, set, err);
	rc = kt_spec_add(plan, choice.spec, &events, err);
	kt_skip_void_functions(plan, choice.filter, &events, NULL);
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
	KT_AUTO_VEC kt_plan_events entries = { 0 };
	KT_AUTO_VEC kt_plan_events returns = { 0 };
	int rc;

	if (!plan)
		return query_recorded_calls(query, choice, set, err);
	rc = kt_spec_add_pairs(plan, choice.spec, &entries, &returns, err);
	if (!rc)
		kt_skip_void_functions(plan, choice.filter, &returns, &entries);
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
		} else if (*c == ':' && !depth &&
			   !strchr("0123456789+", c[1] ?: ':')) { /* not a line */
			colons++;
			last = c;
		}
	}
	if (!last || colons < wanted)
		return NULL;
	*last = '\0';
	return last + 1;
}

static int plan_one(struct kt_plan *plan, struct kt_hist_choice choice,
		    struct kt_hist_source *source, struct kt_err *err)
{
	KT_AUTO_VEC kt_plan_events events = { 0 };
	int rc = kt_spec_add(plan, choice.spec, &events, err);

	if (rc)
		return rc;
	if (events.len != 1)
		return kt_mistake(err, "%s is %zu events; name one, as in sched:sched_waking:pid",
				  choice.spec, events.len);
	source->event = events.items[0];
	return choice.filter ? kt_hist_filter(plan, source, choice.filter, err) : 0;
}

/* Sets *@name_of to that of the event. */
static int make_end(struct kt_plan *plan, struct kt_arena *arena, struct kt_hist_choice choice,
		    struct kt_hist_source *source, size_t *nr_matches, const char **name_of,
		    struct kt_err *err)
{
	char *spec = kt_arena_strdup(arena, choice.spec);
	char *fields = spec ? cut_fields(spec) : NULL;
	struct kt_hist_choice event = { spec, choice.filter };
	int rc;

	if (!spec)
		return kt_nomem(err);
	rc = plan ? plan_one(plan, event, source, err) : select_records(arena, event, source, err);
	*name_of = source->event     ? source->event->name :
		   strchr(spec, ':') ? strrchr(spec, ':') + 1 :
				       spec;
	source->match[0].what = KT_HIST_TID;
	*nr_matches = !fields;
	for (const char *name; !rc && (name = strsep(&fields, ","));) {
		if (*nr_matches == KT_HIST_MATCHES)
			return kt_mistake(err, "%s: events are matched by %d fields at most",
					  choice.spec, KT_HIST_MATCHES);
		rc = kt_hist_field(source->event, name, &source->match[(*nr_matches)++], err);
	}
	return rc;
}

int kt_hist_query_pair(struct kt_plan *plan, const struct kt_hist_query *query,
		       struct kt_hist_choice begin, struct kt_hist_choice end,
		       struct kt_hist_set *set, struct kt_err *err)
{
	struct kt_hist_spec spec = { .nr_begins = 1 };
	size_t nr_ends = 0;
	const char *from = "", *to = "";
	int rc = make_end(plan, &set->arena, begin, &spec.begins[0], &spec.nr_matches, &from, err);

	rc = rc ?: make_end(plan, &set->arena, end, &spec.on, &nr_ends, &to, err);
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
	spec.on.anywhere =
		plan && kt_plan_is_scoped(plan) && spec.on.match[0].what != KT_HIST_TID &&
		spec.on.event->kind != KT_PROBE_USER && spec.on.event != spec.begins[0].event;
	spec.label = kt_arena_printf(&set->arena, "%s to %s", from, to);
	return add_spec(plan, query, &spec, 1, set, err);
}

int kt_hist_query_join(struct kt_plan *plan, const struct kt_hist_query *query,
		       struct kt_hist_set *set, struct kt_err *err)
{
	struct kt_hist_spec spec = { 0 };
	int rc = kt_hist_join(plan, query->sql, &spec, err);

	if (rc)
		return rc;
	spec.label = kt_arena_printf(&set->arena, "%s to %s", spec.join->sides[0].event,
				     spec.join->sides[1].event);
	return add_spec(plan, query, &spec, 1, set, err);
}
