#include "trace/filter/filter.h"

#include "base/suggest.h"
#include "trace/filter/expr.h"
#include "trace/filter/limits.h"
#include "trace/text/text.h"

#define MAX_PATTERNS 1024
#define MAX_CPUS 65536
#define MAX_LISTED 40

struct spec {
	const char *source;
	bool negate;
	KT_VEC(struct kt_event_pattern) patterns; /* none: every event */
	const struct kt_event *only;		  /* instead of patterns */
	struct kt_filter_expr expr;		  /* without a root: every record */
	KT_VEC(const struct kt_event *) events;	  /* that it names */
	char *type_error;			  /* for the first of them that had one */
	bool fits;				  /* one of them had none */
};

struct test {
	const struct kt_filter_binding *binding; /* NULL: every record */
	bool negate;
	const struct test *next;
};

/* What the specs come to for one event. */
struct rule {
	bool ready, wanted, is_stack;
	const struct test *tests; /* the negated ones first */
};

struct kt_filter {
	KT_VEC(struct spec *) specs;
	struct kt_filter_limits limits;
	KT_VEC(struct rule) rules;	      /* by event serial */
	KT_VEC(const struct kt_event *) seen; /* the events that have a rule */
	KT_VEC(bool) kept;		      /* by CPU: the fate of its last event */
	size_t nr_positive;
	bool has_text, names_stacks, out_of_memory;
	bool is_stream;
	struct kt_log log;
	struct kt_arena arena;
};

struct kt_filter *kt_filter_new(void)
{
	return calloc(1, sizeof(struct kt_filter));
}

void kt_filter_set_log(struct kt_filter *filter, const struct kt_log *log)
{
	filter->log = *log;
}

static void spec_fini(struct spec *spec)
{
	kt_vec_for_each(&spec->patterns, pattern)
		kt_event_pattern_fini(pattern);
	kt_vec_fini(&spec->patterns);
	kt_vec_fini(&spec->events);
	kt_expr_fini(&spec->expr);
}

void kt_filter_free(struct kt_filter *filter)
{
	if (!filter)
		return;
	kt_vec_for_each(&filter->specs, spec)
		spec_fini(*spec);
	kt_vec_fini(&filter->specs);
	kt_vec_fini(&filter->rules);
	kt_vec_fini(&filter->seen);
	kt_vec_fini(&filter->kept);
	kt_limits_fini(&filter->limits);
	kt_arena_fini(&filter->arena);
	free(filter);
}

static int parse_patterns(struct kt_filter *filter, struct spec *spec, size_t len,
			  struct kt_err *err)
{
	static const struct kt_event stacks[] = {
		{ .system = "ftrace", .name = "kernel_stack" },
		{ .system = "ftrace", .name = "user_stack" },
		{ .system = "ktrace", .name = "stack" },
	};

	for (size_t at = 0, end; at <= len; at = end + 1) {
		struct kt_event_pattern *pattern = kt_vec_add(&spec->patterns);
		int rc;

		if (!pattern)
			return kt_nomem(err);
		if (spec->patterns.len > MAX_PATTERNS)
			return kt_mistake(err, "a filter is limited to %d events; use a pattern",
					  MAX_PATTERNS);
		at = kt_min(at + strspn(spec->source + at, " \t"), len);
		end = kt_min(at + strcspn(spec->source + at, ","), len);
		rc = kt_event_pattern_parse(pattern, spec->source, at, end - at, &filter->arena,
					    err);
		if (rc)
			return rc;
		for (size_t i = 0; i < ARRAY_SIZE(stacks) && !spec->negate; i++)
			filter->names_stacks |= kt_event_pattern_matches(pattern, &stacks[i]);
	}
	return 0;
}

static struct spec *new_spec(struct kt_filter *filter, const char *source)
{
	struct spec *spec = kt_arena_new(&filter->arena, struct spec);

	return spec && (spec->source = kt_arena_strdup(&filter->arena, source)) ? spec : NULL;
}

static int keep_spec(struct kt_filter *filter, struct spec *spec, int rc, struct kt_err *err)
{
	if (!rc && kt_vec_push(&filter->specs, spec))
		rc = kt_nomem(err);
	if (rc) {
		spec_fini(spec);
		return rc;
	}
	filter->nr_positive += !spec->negate;
	filter->rules.len = filter->seen.len = 0;
	return 0;
}

int kt_filter_add(struct kt_filter *filter, const char *text, bool negate, struct kt_err *err)
{
	struct spec *spec = new_spec(filter, text);
	size_t events_len;
	const char *expression = kt_filter_split(text, &events_len);
	int rc = 0;

	if (!spec)
		return kt_nomem(err);
	spec->negate = negate;
	if (events_len || !expression)
		rc = parse_patterns(filter, spec, events_len, err);
	if (!rc && expression)
		rc = kt_expr_parse(&spec->expr, text, (size_t)(expression - text), err);
	return keep_spec(filter, spec, rc, err);
}

int kt_filter_add_event(struct kt_filter *filter, const struct kt_event *event,
			const char *expression, struct kt_err *err)
{
	struct spec *spec = new_spec(filter, expression ? expression : "");

	if (!spec)
		return kt_nomem(err);
	spec->only = event;
	return keep_spec(filter, spec,
			 expression ? kt_expr_parse(&spec->expr, expression, 0, err) : 0, err);
}

int kt_filter_add_cpus(struct kt_filter *filter, const char *list, struct kt_err *err)
{
	return kt_id_ranges_parse(&filter->limits.cpus, list, "CPU", err);
}

int kt_filter_add_pids(struct kt_filter *filter, const char *list, struct kt_err *err)
{
	return kt_id_ranges_parse(&filter->limits.pids, list, "process id", err);
}

int kt_filter_add_comms(struct kt_filter *filter, const char *list, struct kt_err *err)
{
	return kt_limits_add_comms(&filter->limits, list, err);
}

int kt_filter_set_from(struct kt_filter *filter, const char *time, struct kt_err *err)
{
	return kt_time_limit_parse(&filter->limits.from, time, err);
}

int kt_filter_set_to(struct kt_filter *filter, const char *time, struct kt_err *err)
{
	return kt_time_limit_parse(&filter->limits.to, time, err);
}

/* A stack is selected only by its name, never by an expression for all events. */
static bool spec_names(struct spec *spec, const struct kt_event *event, bool is_stack)
{
	bool named = false;

	if (!spec->patterns.len)
		return spec->only ? spec->only == event : !is_stack;
	kt_vec_for_each(&spec->patterns, pattern)
		if (kt_event_pattern_matches(pattern, event))
			named = pattern->matched = true;
	return named;
}

static int bind_spec(struct kt_filter *filter, struct spec *spec, const struct kt_event *event,
		     struct kt_filter_binding **binding)
{
	struct kt_err err;
	int rc = kt_expr_bind(&spec->expr, event, false, binding, &err);

	if (rc == -ENOMEM)
		return rc;
	if (rc && !spec->type_error &&
	    !(spec->type_error = kt_arena_strdup(&filter->arena, err.msg)))
		return -ENOMEM;
	spec->fits |= !rc && (*binding)->possible;
	return 0;
}

static int add_tests(struct kt_filter *filter, struct rule *rule, const struct kt_event *event,
		     bool negate)
{
	kt_vec_for_each(&filter->specs, it) {
		struct kt_filter_binding *binding = NULL;
		struct spec *spec = *it;
		struct test *test;

		if (spec->negate != negate || !spec_names(spec, event, rule->is_stack))
			continue;
		if (kt_vec_push(&spec->events, event) ||
		    (spec->expr.root && bind_spec(filter, spec, event, &binding)))
			return -ENOMEM;
		if (binding && !binding->possible)
			continue;
		test = kt_arena_new(&filter->arena, struct test);
		if (!test)
			return -ENOMEM;
		*test = (struct test){ binding, negate, rule->tests };
		rule->tests = test;
		if (!negate || !binding)
			rule->wanted = !negate;
	}
	return 0;
}

/* NULL if memory runs out. */
static const struct rule *rule_for(struct kt_filter *filter, const struct kt_event *event)
{
	struct rule *rule;

	if (unlikely(event->serial >= filter->rules.len) &&
	    kt_vec_extend(&filter->rules, event->serial + 1))
		return NULL;
	rule = &filter->rules.items[event->serial];
	if (likely(rule->ready))
		return rule;
	*rule = (struct rule){ .is_stack = kt_event_is_stack(event) };
	rule->wanted = !filter->nr_positive || rule->is_stack;
	if (add_tests(filter, rule, event, false) || add_tests(filter, rule, event, true) ||
	    kt_vec_push(&filter->seen, event))
		return NULL;
	filter->has_text |= kt_event_is_text(event);
	rule->ready = true;
	return rule;
}

static int no_event(const struct kt_filter *filter, const struct spec *spec,
		    const struct kt_event_pattern *pattern, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = pattern->name.text };

	kt_err_set(err, true, "the trace has no event '%.*s'", (int)kt_min(pattern->len, 200),
		   spec->source + pattern->at);
	kt_vec_for_each(&filter->seen, event) {
		kt_suggest_offer(&near, (*event)->name);
		if (!pattern->system.text && *(*event)->system)
			kt_suggest_offer(&near, (*event)->system);
	}
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; 'ktrace report --summary' lists those that it has");
	kt_err_caret(err, spec->source, pattern->at, pattern->len);
	return -EINVAL;
}

static void no_field_in_any(const struct spec *spec, const char *name, struct kt_err *err)
{
	struct kt_map listed KT_AUTO_MAP = KT_MAP(char);
	struct kt_suggest near = { .wanted = name };
	size_t count = 0;

	kt_vec_for_each(&spec->events, event)
		kt_vec_for_each(&(*event)->fields, field)
			if (!(*field)->is_common)
				kt_map_put_str(&listed, (*field)->name);
	kt_map_for_each(&listed, char, entry)
		kt_suggest_offer(&near, kt_map_key(&listed, entry, NULL));
	kt_err_set(err, true, "none of the %zu events has a field '%s'", spec->events.len, name);
	kt_err_append(err, kt_suggest_append(&near, err) ? " Their fields:" : "; their fields:");
	kt_map_for_each(&listed, char, entry)
		if (count++ < MAX_LISTED)
			kt_err_append(err, " %s,", (const char *)kt_map_key(&listed, entry, NULL));
	if (count > MAX_LISTED)
		kt_err_append(err, " %zu more,", count - MAX_LISTED);
	kt_err_append(err, " COMM, CPU, common_pid");
}

static int check_fields(const struct spec *spec, struct kt_err *err)
{
	const struct kt_expr_name *name = kt_expr_missing(&spec->expr);

	if (spec->type_error && !spec->fits)
		return kt_mistake(err, "%s", spec->type_error);
	if (!name)
		return 0;
	if (name->word[0])
		kt_err_set(err, true,
			   "this text has %s as '%s', not as a number; match it with ~ or =~",
			   name->text, name->word);
	else if (spec->events.len == 1)
		kt_event_no_field(spec->events.items[0], name->text, err);
	else
		no_field_in_any(spec, name->text, err);
	kt_err_caret(err, spec->source, name->at, strlen(name->text));
	return -EINVAL;
}

static bool may_lack_events(const struct kt_filter *filter)
{
	bool excused = filter->is_stream || !filter->nr_positive;

	kt_vec_for_each(&filter->specs, spec)
		excused |= !(*spec)->negate && (*spec)->events.len;
	return excused && filter->has_text && filter->log.fn;
}

static int check_specs(const struct kt_filter *filter, struct kt_err *err)
{
	kt_vec_for_each(&filter->specs, it) {
		const struct spec *spec = *it;
		struct kt_err warning;

		kt_vec_for_each(&spec->patterns, pattern) {
			if (pattern->system.out_of_memory || pattern->name.out_of_memory)
				return kt_nomem(err);
			if (pattern->matched)
				continue;
			if (!may_lack_events(filter))
				return no_event(filter, spec, pattern, err);
			no_event(filter, spec, pattern, &warning);
			kt_warn(&filter->log, "%s", warning.msg);
		}
		if (check_fields(spec, err))
			return -EINVAL;
	}
	return 0;
}

/* In a stream that goes on, only a spec for one event, which has come, can be judged. */
static int check_so_far(const struct kt_filter *filter, struct kt_err *err)
{
	kt_vec_for_each(&filter->specs, it) {
		const struct spec *spec = *it;
		const struct kt_event *event = spec->events.len ? spec->events.items[0] : NULL;

		if (event && spec->patterns.len == 1 &&
		    kt_streq(spec->patterns.items[0].name.text, event->name) &&
		    !kt_streq(kt_event_system(event), "ftrace") && check_fields(spec, err))
			return -EINVAL;
	}
	return 0;
}

int kt_filter_prepare(struct kt_filter *filter, struct kt_trace *const *traces, size_t count,
		      struct kt_err *err)
{
	for (size_t i = 0; i < count; i++) {
		filter->has_text |= kt_trace_is_text(traces[i]);
		kt_vec_for_each(&traces[i]->schema.events, event)
			if (!rule_for(filter, *event))
				return kt_nomem(err);
	}
	kt_vec_for_each(&filter->specs, spec)
		if ((*spec)->only && !rule_for(filter, (*spec)->only))
			return kt_nomem(err);
	return filter->has_text ? 0 : check_specs(filter, err);
}

int kt_filter_finish(struct kt_filter *filter, struct kt_err *err)
{
	if (filter->out_of_memory)
		return kt_nomem(err);
	if (filter->has_text && filter->seen.len && check_specs(filter, err))
		return -EINVAL;
	return kt_limits_check(&filter->limits, err);
}

static bool limits_time(const struct kt_filter *filter)
{
	return filter->limits.from.set || filter->limits.to.set;
}

bool kt_filter_is_empty(const struct kt_filter *filter)
{
	return !filter ||
	       (!filter->specs.len && !filter->limits.cpus.len && !filter->limits.pids.len &&
		!filter->limits.comms.len && !limits_time(filter));
}

bool kt_filter_wants(const struct kt_event *event, void *ctx)
{
	struct kt_filter *filter = ctx;
	const struct rule *rule = rule_for(filter, event);

	filter->out_of_memory |= !rule;
	/* A relative time counts from the first event of any kind. */
	return !rule || rule->wanted || filter->names_stacks || filter->limits.from.relative ||
	       filter->limits.to.relative;
}

enum verdict {
	DROP,
	KEEP,
	NO_MEMORY,
	FOLLOW, /* a stack: it goes where the last event of its CPU went */
};

static enum verdict judge(const struct kt_filter *filter, const struct rule *rule,
			  const struct kt_record *rec)
{
	const struct test *test = rule->tests;
	int holds = 0;

	while (test && test->binding && !(holds = kt_expr_holds(test->binding, rec)))
		test = test->next;
	if (unlikely(holds < 0))
		return NO_MEMORY;
	if (!test && rule->is_stack)
		return FOLLOW;
	if (test ? test->negate : filter->nr_positive)
		return DROP;
	return kt_id_ranges_hold(&filter->limits.cpus, rec->cpu) &&
			       kt_limits_pass_task(&filter->limits, rec) ?
		       KEEP :
		       DROP;
}

int kt_filter_match(struct kt_filter *filter, const struct kt_record *rec, struct kt_err *err)
{
	size_t cpu = (u32)rec->cpu % MAX_CPUS;
	const struct rule *rule;
	enum verdict verdict;
	bool in_time;

	filter->is_stream |= rec->kind == KT_RECORD_TICK;
	if (rec->kind == KT_RECORD_TICK)
		return filter->has_text && check_so_far(filter, err) ? -EINVAL : 1;
	if (rec->kind == KT_RECORD_EVENT && rec->event->hidden)
		return 1;
	in_time = !limits_time(filter) || kt_limits_pass_time(&filter->limits, rec);
	if (rec->kind == KT_RECORD_LOST)
		return in_time && kt_id_ranges_hold(&filter->limits.cpus, rec->cpu);
	rule = rule_for(filter, rec->event);
	if (!rule || (cpu >= filter->kept.len && kt_vec_extend(&filter->kept, cpu + 1)))
		return kt_nomem(err);
	verdict = judge(filter, rule, rec);
	if (verdict == NO_MEMORY)
		return kt_nomem(err);
	if (verdict == FOLLOW)
		return filter->kept.items[cpu] || kt_filter_is_empty(filter);
	if (!rule->is_stack)
		filter->kept.items[cpu] = verdict == KEEP && in_time;
	return verdict == KEEP && in_time;
}
