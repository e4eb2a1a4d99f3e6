#include "plan/probe/spec.h"

#include <fnmatch.h>

#include "plan/probe/args.h"
#include "plan/probe/kinds.h"
#include "plan/site/find.h"
#include "plan/site/resolver.h"
#include "plan/watch.h"

#define WATCH KT_WATCH_SYSTEM ":"
#define MAX_SPEC 4096 /* the kernel's limit for a command */

static const char *part_from_end(const struct kt_spec_name *name, size_t back)
{
	return back < name->len ? name->parts[name->len - 1 - back] : NULL;
}

/* "[WHERE:]FUNCTION", or "[WHERE:]SOURCE:LINES", where the source is [FUNCTION@]FILE or FUNCTION.
 */
static int find_sites(struct kt_plan *plan, enum kt_site_kind kind, const struct kt_spec_name *name,
		      kt_probe_sites *sites, struct kt_err *err)
{
	const char *last = part_from_end(name, 0), *before = part_from_end(name, 1);
	bool has_lines = before && kt_is_line_list(last) &&
			 (*last != '*' || name->len == 3 || strchr(before, '@') ||
			  kt_is_source_file(before));
	struct kt_site_query query = { kind, part_from_end(name, 1 + has_lines), last,
				       name->by_symbols ? KT_FIND_CALL : KT_FIND_FUNCTION,
				       .is_return = name->is_return };

	if (name->len > 2 && !has_lines)
		return kt_mistake(
			err,
			"expected %s, or a source file and a line such as 120, 120-130 or +3; a name that holds a colon goes in double quotes",
			kind == KT_SITE_KERNEL ? "kprobe:[MODULE:]FUNCTION" :
						 "uprobe:FILE:FUNCTION");
	if (has_lines && name->is_return)
		return kt_mistake(
			err,
			"a line has no return; time it with 'ktrace hist --begin LINE --end LINE'");
	if (has_lines) {
		query.what = KT_FIND_STATEMENT;
		query.pattern = kt_arena_printf(
			&plan->arena, "%s%s:%s",
			kt_is_source_file(before) && !strchr(before, '@') ? "*@" : "", before,
			last);
	} else if (kt_ends_with(last, "+0") ||
		   (kind == KT_SITE_USER && kt_ends_with(last, "@plt"))) {
		query.what = kt_ends_with(last, "+0") ? KT_FIND_CALL : KT_FIND_PLT;
		query.pattern = kt_arena_dup(
			&plan->arena, last,
			(size_t)(strrchr(last, query.what == KT_FIND_PLT ? '@' : '+') - last));
	} else if (kind == KT_SITE_KERNEL && (strchr(last, '+') || kt_starts_with(last, "0x"))) {
		return kt_mistake(
			err, "an offset or address needs the kernel's own syntax: -e 'p:NAME %s'",
			last);
	}
	if (query.what == KT_FIND_PLT && name->is_return)
		return kt_mistake(err, "a stub has no return; probe the function in its library");
	return query.pattern ? kt_sites_find(plan, &query, sites, err) : kt_nomem(err);
}

static int kernel_sites(struct kt_plan *plan, const struct kt_spec_name *name,
			kt_probe_sites *sites, struct kt_err *err)
{
	return find_sites(plan, KT_SITE_KERNEL, name, sites, err);
}

static int user_sites(struct kt_plan *plan, const struct kt_spec_name *name, kt_probe_sites *sites,
		      struct kt_err *err)
{
	return find_sites(plan, KT_SITE_USER, name, sites, err);
}

static int mark_sites(struct kt_plan *plan, const struct kt_spec_name *name, kt_probe_sites *sites,
		      struct kt_err *err)
{
	struct kt_site_query query = { KT_SITE_MARK, name->len > 1 ? name->parts[0] : NULL,
				       part_from_end(name, 0),
				       .detail = name->len > 2 ? name->parts[1] : NULL };

	return kt_sites_find(plan, &query, sites, err);
}

static const struct kind {
	const char *prefix, *form;
	size_t max_parts;
	enum kt_feature feature;
	bool is_return;
	kt_spec_resolver *resolve;
} kinds[] = {
	{ "kprobe:", "[MODULE:]FUNCTION or [MODULE:]SOURCE:LINE", 3, KT_FEATURE_KPROBES, false,
	  kernel_sites },
	{ "kretprobe:", "[MODULE:]FUNCTION", 2, KT_FEATURE_KPROBES, true, kernel_sites },
	{ "uprobe:", "FILE:FUNCTION or FILE:SOURCE:LINE", 3, KT_FEATURE_UPROBES, false,
	  user_sites },
	{ "uretprobe:", "FILE:FUNCTION", 2, KT_FEATURE_UPROBES, true, user_sites },
	{ "usdt:", "FILE:[PROVIDER:]MARK", 3, KT_FEATURE_UPROBES, false, mark_sites },
};

static const struct kind *kind_of(const char *spec)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kt_starts_with(spec, kinds[i].prefix))
			return &kinds[i];
	return NULL;
}

bool kt_spec_is_probe(const char *spec)
{
	return kind_of(spec) || kt_spec_is_raw(spec) || kt_starts_with(spec, WATCH);
}

int kt_spec_split(struct kt_arena *arena, const char *text, const char **begin, const char **end)
{
	bool quoted = false;
	int depth = 0;

	*begin = text;
	*end = NULL;
	for (const char *at = text; *at; at++) {
		quoted ^= *at == '"';
		depth += quoted ? 0 : !!strchr("([", *at) - !!strchr(")]", *at);
		if (*at != ',' || depth || quoted || at == text || !at[1])
			continue;
		*begin = kt_arena_dup(arena, text, (size_t)(at - text));
		*end = at + 1 + strspn(at + 1, " ");
		break;
	}
	return *begin ? 0 : -ENOMEM;
}

/* Up to a colon that is not half of C++'s ::, or to the fields. */
static size_t part_len(const char *text)
{
	size_t len = 0;

	while (text[len] && text[len] != '(' && (text[len] != ':' || text[len + 1] == ':'))
		len += 1 + (text[len] == ':');
	return len;
}

static int bad_form(const struct kind *kind, const char *spec, const char *at, struct kt_err *err)
{
	kt_err_set(err, true, "expected %s%s, and then any fields in parentheses", kind->prefix,
		   kind->form);
	kt_err_caret(err, spec, (size_t)(at - spec), 1);
	return -EINVAL;
}

/* Returns the offset of the fields, or of the end. */
static int parse_name(struct kt_arena *arena, const struct kind *kind, const char *spec,
		      struct kt_spec_name *name, struct kt_err *err)
{
	const char *at = spec + strlen(kind->prefix) - 1;

	*name = (struct kt_spec_name){ .is_return = kind->is_return };
	while (*at == ':') {
		const char *start = ++at;
		bool quoted = *start == '"';
		size_t len = quoted ? strcspn(++start, "\"") : part_len(start);

		while (!quoted && len && start[len - 1] == ' ')
			len--;
		if (!len || (quoted && !start[len]) || name->len == kind->max_parts)
			return bad_form(kind, spec, at, err);
		name->parts[name->len] = kt_arena_dup(arena, start, len);
		if (!name->parts[name->len++])
			return kt_nomem(err);
		at = start + len + quoted;
		at += strspn(at, " ");
	}
	return *at && *at != '(' ? bad_form(kind, spec, at, err) : (int)(at - spec);
}

static int check_text(const char *spec, struct kt_err *err)
{
	if (strlen(spec) >= MAX_SPEC)
		return kt_mistake(err, "a probe can be at most %d bytes long", MAX_SPEC - 1);
	for (const char *c = spec; *c; c++)
		if ((u8)*c < ' ')
			return kt_mistake(
				err,
				"a probe cannot hold a newline or other control character; give one -e for each");
	return 0;
}

int kt_spec_sites(struct kt_plan *plan, const char *spec, kt_probe_sites *sites, struct kt_err *err)
{
	const struct kind *kind = kind_of(spec);
	struct kt_spec_name name;
	int rc;

	if (!kind)
		return kt_mistake(err, "'%s' does not name functions or marks", spec);
	rc = check_text(spec, err) ?: parse_name(&plan->arena, kind, spec, &name, err);
	name.by_symbols = true;
	return rc < 0 ? rc : kind->resolve(plan, &name, sites, err);
}

/* The entry or the return of the sites being added. */
struct end {
	kt_plan_events *events;
	const struct kt_probe_site *site;
	struct kt_plan_event *event; /* which the last site went into */
	struct kt_buf args, shape, last_shape;
};

struct builder {
	struct kt_plan *plan;
	struct kt_spec_args args;
	struct end ends[2];
	size_t nr_ends;
	const struct kt_probe_site *last;
	const char *function; /* the pattern, if the function tracer could take it */
};

static int compile_site(struct builder *b, const struct kt_probe_site *site, struct kt_err *err)
{
	bool paired = b->nr_ends == 2;
	int rc = 0;

	for (size_t i = 0; i < b->nr_ends && !rc; i++) {
		struct end *end = &b->ends[i];

		end->args.len = end->shape.len = 0;
		rc = kt_site_twin(b->plan, site, paired ? i : site->is_return, &end->site, err);
		if (!rc)
			rc = kt_spec_args_compile(b->plan, &b->args, end->site, paired, &end->args,
						  &end->shape, err);
	}
	return rc;
}

static int note_entry(struct builder *b, const struct end *end)
{
	const struct kt_probe_site *site = end->site;
	struct kt_plan_entry entry = { end->event, site->addr, b->function };

	if (site->kind != KT_SITE_KERNEL || site->is_return || !site->optional || !site->addr ||
	    !entry.glob)
		return 0;
	if (fnmatch(entry.glob, site->symbol, 0)) /* a clone */
		entry.glob = kt_arena_printf(&b->plan->arena, "%s.*", b->function);
	return entry.glob ? kt_vec_push(&b->plan->entries, entry) : -ENOMEM;
}

/* The places of one event must have fields of the same names and types. */
static int add_site(struct builder *b, const struct kt_probe_site *site, struct kt_err *err)
{
	bool joins = b->last &&
		     kt_streq(b->last->title ?: b->last->name, site->title ?: site->name) &&
		     kt_streq(b->last->provider ?: "", site->provider ?: "");

	for (struct end *end = b->ends; end < b->ends + b->nr_ends; end++)
		joins = joins && kt_streq(kt_buf_str(&end->shape), kt_buf_str(&end->last_shape));
	b->last = site;
	for (struct end *end = b->ends; end < b->ends + b->nr_ends; end++) {
		struct kt_buf spare = end->last_shape;
		int rc;

		end->last_shape = end->shape;
		end->shape = spare;
		if (!joins)
			end->event = NULL;
		rc = kt_plan_site(b->plan, end->site, kt_buf_str(&end->args), &end->event, err);
		if (rc)
			return rc;
		if (note_entry(b, end) || (!joins && kt_vec_push(end->events, end->event)))
			return kt_nomem(err);
	}
	return 0;
}

/* Lines can share an instruction, and of the probes on one, the kernel runs the latest first. */
static void reverse_events(struct kt_plan *plan, size_t from)
{
	for (size_t to = plan->events.len; from + 1 < to; from++) {
		struct kt_plan_event *first = plan->events.items[from];

		plan->events.items[from] = plan->events.items[--to];
		plan->events.items[to] = first;
	}
}

static int add_sites(struct builder *b, const kt_probe_sites *sites, struct kt_err *err)
{
	struct kt_name_list lacking = { 0 };
	size_t before = b->plan->events.len;
	int rc = 0;

	kt_vec_for_each(sites, site)
		if ((*site)->image || strpbrk(b->function ?: "", "@+"))
			b->function = NULL;
	kt_vec_for_each(sites, site) {
		rc = compile_site(b, *site, err);
		if (rc && rc != -ENOMEM && (*site)->optional) {
			kt_name_list_add(&lacking, (*site)->title ?: (*site)->symbol);
			continue;
		}
		rc = rc ?: add_site(b, *site, err);
		if (rc)
			return rc;
	}
	if (lacking.count == sites->len)
		return rc;
	if (b->last->source && b->last->title)
		reverse_events(b->plan, before);
	if (lacking.count)
		kt_resolver_warn(b->plan, "'%s' skips %zu where those fields cannot be read: %s",
				 b->args.spec, lacking.count, kt_name_list_text(&lacking));
	return 0;
}

static int add_probes(struct builder *b, const struct kind *kind, const char *spec,
		      struct kt_err *err)
{
	struct kt_plan *plan = b->plan;
	KT_AUTO_VEC kt_probe_sites sites = { 0 };
	struct kt_spec_name name;
	int rc = parse_name(&plan->arena, kind, spec, &name, err);

	if (rc < 0)
		return rc;
	b->args.spec = spec;
	b->function = part_from_end(&name, 0);
	name.is_return |= b->nr_ends == 2;
	rc = spec[rc] ? kt_spec_args_parse(&plan->arena, &b->args, (size_t)rc, err) : 0;
	rc = rc ?: kt_plan_tracefs(plan, NULL, err);
	rc = rc ?: kt_feature_require(plan->fs, kind->feature, spec, err);
	rc = rc ?: kind->resolve(plan, &name, &sites, err);
	rc = rc ?: add_sites(b, &sites, err);
	for (struct end *end = b->ends; end < b->ends + b->nr_ends; end++) {
		kt_buf_fini(&end->args);
		kt_buf_fini(&end->shape);
		kt_buf_fini(&end->last_shape);
	}
	return rc;
}

static int add_event(struct kt_plan *plan, const char *system, const char *name,
		     kt_plan_events *events, struct kt_err *err)
{
	struct kt_plan_event *event;
	int rc = kt_plan_event(plan, system, name, &event, err);

	return !rc && kt_vec_push(events, event) ? kt_nomem(err) : rc;
}

static int add_match(struct kt_plan *plan, const char *match, kt_plan_events *events,
		     kt_plan_events *returns, struct kt_err *err)
{
	char *name = kt_arena_strdup(&plan->arena, match), *system = strsep(&name, ":");
	const char *exit_name;
	int rc;

	if (!name)
		return kt_nomem(err);
	if (!returns)
		return add_event(plan, system, name, events, err);
	if (!kt_ends_with(system, "syscalls") || !kt_starts_with(name, "sys_enter"))
		return kt_mistake(
			err,
			"%s has no return to pair it with; that takes a function probe or a sys_enter event",
			match);
	exit_name = kt_arena_printf(&plan->arena, "sys_exit%s", name + strlen("sys_enter"));
	rc = exit_name ? add_event(plan, system, name, events, err) : kt_nomem(err);
	return rc ?: add_event(plan, system, exit_name, returns, err);
}

static int add_matches(struct kt_plan *plan, const char *pattern, kt_plan_events *events,
		       kt_plan_events *returns, struct kt_err *err)
{
	KT_AUTO_VEC kt_strings matches = { 0 };
	int rc = kt_plan_tracefs(plan, NULL, err);

	/* As bpftrace writes them. */
	if (kt_starts_with(pattern, "tracepoint:"))
		pattern += strlen("tracepoint:");
	rc = rc ?: kt_tracefs_match(plan->fs, pattern, &matches, err);
	for (size_t i = 0; i < matches.len && !rc; i++)
		rc = add_match(plan, matches.items[i], events, returns, err);
	return rc;
}

static int add_raw(struct kt_plan *plan, const char *spec, kt_plan_events *events,
		   kt_plan_events *returns, struct kt_err *err)
{
	struct kt_plan_event *entry, *event;
	int rc = kt_spec_add_raw(plan, spec, returns ? &entry : NULL, &event, err);

	if (!rc &&
	    ((returns && kt_vec_push(events, entry)) || kt_vec_push(returns ?: events, event)))
		return kt_nomem(err);
	return rc;
}

static int add_watch(struct kt_plan *plan, const char *spec, kt_plan_events *events,
		     kt_plan_events *returns, struct kt_err *err)
{
	struct kt_plan_event *event;
	int rc;

	if (returns)
		return kt_mistake(err, "%s has no return to pair it with", spec);
	rc = kt_plan_watch_spec(plan, spec + strlen(WATCH), &event, err);
	return !rc && kt_vec_push(events, event) ? kt_nomem(err) : rc;
}

int kt_spec_add_pairs(struct kt_plan *plan, const char *spec, kt_plan_events *entries,
		      kt_plan_events *returns, struct kt_err *err)
{
	const struct kind *kind = kind_of(spec);
	struct builder builder = {
		.plan = plan,
		.ends = { { entries }, { returns } },
		.nr_ends = returns ? 2 : 1,
	};

	if (!kt_spec_is_probe(spec))
		return add_matches(plan, spec, entries, returns, err);
	if (check_text(spec, err))
		return -EINVAL;
	if (kt_starts_with(spec, WATCH))
		return add_watch(plan, spec, entries, returns, err);
	return kind ? add_probes(&builder, kind, spec, err) :
		      add_raw(plan, spec, entries, returns, err);
}

int kt_spec_add(struct kt_plan *plan, const char *spec, kt_plan_events *events, struct kt_err *err)
{
	return kt_spec_add_pairs(plan, spec, events, NULL, err);
}
