/* Probes on functions and their lines, in the kernel and in programs, and on USDT marks. */
#include <ctype.h>

#include "plan/site/find.h"
#include "script/providers/hook.h"
#include "symbols/dwarf.h"

enum {
	RETURN = 1,
	USER = 2,
	MARK = 4,
	WHAT_SHIFT = 8, /* above these, a variant has what to find */
};

#define WHAT(name) (KT_FIND_##name << WHAT_SHIFT)

static struct kt_location *location_at(struct kt_compiler *cc, const char *place, bool is_return,
				       const struct kt_probe_site *probe)
{
	struct kt_location *location =
		kt_location_get(cc, kt_cc_printf(cc, "%c %s", "pr"[is_return], place));

	/* One that is within a function cannot stand for the entry that shares its address. */
	if (!location->probe ||
	    (probe && (probe->image == location->probe->image ? !probe->optional : !probe->image)))
		location->probe = probe;
	return location;
}

static int entry_location(struct kt_compiler *cc, struct kt_hook *hook,
			  struct kt_location **location)
{
	const struct kt_probe_site *probe = NULL;
	int rc = cc->plan ? kt_site_twin(cc->plan, hook->location->probe, false, &probe, cc->err) :
			    0;

	if (!rc)
		*location = location_at(cc, hook->location->key + 2, false, probe);
	return rc;
}

static int find_register(struct kt_compiler *cc, const char *name, struct kt_fetch *fetch)
{
	size_t len = strlen(name);

	if (len > 8 || strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789") != len)
		return kt_mistake(cc->err, "'%s' is not the name of a register", name);
	/* tracefs has x86's rdi and edi as di. */
	if (len == 3 && (*name == 'r' || *name == 'e') && isalpha((u8)name[1]))
		kt_fetch_init(fetch, kt_cc_printf(cc, "%%%s", name + 1),
			      kt_ctype_int(*name == 'r' ? 8 : 4, true));
	else
		kt_fetch_init(fetch, kt_cc_printf(cc, "%%%s", name), kt_ctype_int(8, true));
	return 0;
}

static const struct kt_probe_site *probe_of(const struct kt_hook *hook)
{
	return hook->within ?: hook->location->probe;
}

static int find_at(struct kt_compiler *cc, const struct kt_hook *hook, struct kt_location *location,
		   struct kt_reading *reading)
{
	const char *name = reading->path->root->text;
	struct kt_fetch fetch;
	int rc;

	if (*name == '%')
		rc = find_register(cc, name + 1, &fetch);
	else if (kt_streq(name, "return"))
		rc = kt_site_return(cc->plan, location->probe, &fetch, cc->err);
	else
		rc = kt_site_variable(cc->plan, hook->within ?: location->probe, name, &fetch,
				      cc->err);
	return rc ?: kt_reading_fetch(cc, reading, location, &fetch);
}

static bool reads_memory(const struct kt_path *path)
{
	return path->step == KT_STEP_MEMBER || path->step == KT_STEP_INDEX ||
	       (path->step >= KT_STEP_LOAD && path->step <= KT_STEP_USER_STRING);
}

/*
 * In a return probe, $p->m is as it was at entry. But @entry($p)->m and user_string($p) follow the
 * pointer now, which is how a script gets at what the function wrote.
 */
static bool follows_at_return(const struct kt_path *path)
{
	bool follows = false;

	if (!kt_path_has(path, KT_STEP_ENTRY))
		return reads_memory(path) && path->step >= KT_STEP_LOAD &&
		       !kt_path_has(path, KT_STEP_MEMBER);
	for (; path->step != KT_STEP_ENTRY; path = path->parent)
		follows |= reads_memory(path);
	return follows;
}

static bool reads_at_entry(const struct kt_path *path)
{
	bool inside = false;

	for (; path; path = path->parent) {
		if (inside && reads_memory(path))
			return true;
		inside |= path->step == KT_STEP_ENTRY;
	}
	return false;
}

static int function_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const struct kt_path *path = reading->path;
	const char *name = path->root->text;
	struct kt_location *entry;
	int rc;

	if (kt_streq(name, "$name")) {
		reading->read = kt_read_constant;
		reading->text = hook->function;
		return 0;
	}
	if (!cc->plan)
		return kt_reading_recall(cc, hook, reading);
	if (!hook->is_return || kt_streq(name, "return") ||
	    (*name == '%' && !kt_path_has(path, KT_STEP_ENTRY)))
		return find_at(cc, hook, hook->location, reading);
	if (follows_at_return(path) || (*name == '@' && !kt_path_has(path, KT_STEP_ENTRY))) {
		if (*name != '%' && !reads_at_entry(path) &&
		    !find_at(cc, hook, hook->location, reading))
			return 0;
		reading->caveat =
			"this is read at the function's entry, since it cannot be read at "
			"the return here; put all of it inside @entry() to say so";
	}
	rc = entry_location(cc, hook, &entry);
	return rc ?: find_at(cc, hook, entry, reading);
}

/* With @readable, leaves out the others. False if nothing says what there are. */
static bool add_variables(struct kt_compiler *cc, const struct kt_hook *hook,
			  typeof(kt_site_variables) *get, bool readable, kt_hook_variables *list)
{
	const struct kt_variable *variables;
	size_t count;

	if (!cc->plan || get(cc->plan, probe_of(hook), &variables, &count, NULL))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!readable || !variables[i].unavailable)
			kt_list_push(cc, list,
				     (struct kt_hook_variable){ variables[i].name,
								variables[i].type->name });
	return variables;
}

static void function_variables(struct kt_compiler *cc, struct kt_hook *hook, bool all,
			       kt_hook_variables *list)
{
	struct kt_fetch result;

	if (cc->plan && all && hook->is_return &&
	    !kt_site_return(cc->plan, hook->location->probe, &result, NULL))
		kt_list_push(cc, list, (struct kt_hook_variable){ "return", result.type->name });
	add_variables(cc, hook, kt_site_variables, all, list);
	if (all && hook->within)
		add_variables(cc, hook, kt_site_locals, true, list);
}

static bool function_locals(struct kt_compiler *cc, struct kt_hook *hook, kt_hook_variables *list)
{
	return add_variables(cc, hook, kt_site_locals, false, list);
}

static int fetch_stack_pointer(struct kt_compiler *cc, struct kt_hook *hook)
{
	const char *name = cc->plan ? kt_location_field(cc, hook->location, "sp", "$stack:x64") :
				      kt_memo_get(cc, "stack", hook->location->key);

	if (!name && !cc->plan)
		return kt_memo_missing(cc, "the entries that go with these returns");
	if (!name)
		return kt_mistake(cc->err, "one probe can fetch no more than 128 values");
	kt_memo_put(cc, "stack", hook->location->key, name);
	hook->stack_pointer.name = name;
	return 0;
}

static int function_twin(struct kt_compiler *cc, struct kt_hook *hook, struct kt_hook *entry)
{
	int rc = entry_location(cc, hook, &entry->location);

	if (hook->ops->class == KT_CLASS_UPROBE &&
	    (cc->plan || !kt_memo_get(cc, "stack", hook->location->key)))
		return rc; /* its records have ids, but for those that release 0.1.0 saved */
	rc = rc ?: fetch_stack_pointer(cc, hook);
	return rc ?: fetch_stack_pointer(cc, entry);
}

static int function_plan(struct kt_compiler *cc, struct kt_hook *hook)
{
	return kt_location_plan(cc, hook->location) ?: kt_location_stream(cc, hook->location, hook);
}

static const struct kt_hook_ops kernel_ops = {
	KT_CLASS_KPROBE, function_find,	  NULL, function_variables, function_twin,
	function_plan,	 function_locals,
};
static const struct kt_hook_ops user_ops = {
	KT_CLASS_UPROBE, function_find,	  NULL, function_variables, function_twin,
	function_plan,	 function_locals,
};

/* What the memo keeps of a site. */
enum {
	NAME,
	MODULE,
	PLACE,
	POINT,
	NR_ITEMS
};

static void add_site(struct kt_compiler *cc, const struct kt_provider *provider, kt_sites *sites,
		     const char *const found[NR_ITEMS], const struct kt_probe_site *probe)
{
	const char *where = "kernel", *point = found[POINT];
	struct kt_hook *hook;

	if (*found[MODULE])
		where = kt_cc_printf(cc, "%s(\"%s\")",
				     provider->variant & USER ? "process" : "module",
				     found[MODULE]);
	if (!*point)
		point = kt_cc_printf(cc, "%s(\"%s\")%s",
				     provider->variant & MARK ? "mark" : "function", found[NAME],
				     provider->variant & RETURN ? ".return" : "");
	hook = kt_hook_add(cc, sites, provider, kt_cc_printf(cc, "%s.%s", where, point));
	hook->function = found[NAME];
	hook->module = found[MODULE];
	hook->is_return = provider->variant & RETURN;
	hook->location = location_at(cc, found[PLACE], hook->is_return, probe);
	if (*found[POINT]) {
		hook->within = probe;
		hook->scope = kt_cc_printf(cc, "%s %s", point, found[PLACE]);
	}
}

static int recall_sites(struct kt_compiler *cc, const struct kt_provider *provider, const char *key,
			kt_sites *sites)
{
	const char *found[NR_ITEMS], *answer;
	size_t i;

	for (i = 0; (answer = kt_memo_get(cc, "site", kt_cc_printf(cc, "%zu %s", i, key))); i++) {
		for (size_t item = 0; item < ARRAY_SIZE(found); item++)
			found[item] = kt_memo_item(cc, &answer) ?: "";
		add_site(cc, provider, sites, found, NULL);
	}
	return i ? 0 : kt_memo_missing(cc, "this probe");
}

/* The end of pp() for a site within a function; else "". */
static const char *point_of(struct kt_compiler *cc, const struct kt_site_query *query,
			    const struct kt_probe_site *probe)
{
	const struct kt_source_place *place = probe->source;
	const char *source;

	if (query->what == KT_FIND_PLT)
		return kt_cc_printf(cc, "plt(\"%s\")", probe->name);
	if (query->what == KT_FIND_CALLEE)
		return kt_cc_printf(cc, "function(\"%s\").callee(\"%s\")", query->pattern,
				    probe->name);
	if (!place)
		return "";
	source = kt_cc_printf(cc, "%s@%s:%u", place->function, place->file ?: "?", place->line);
	if (place->label)
		return kt_cc_printf(cc, "function(\"%s\").label(\"%s\")", source, place->label);
	return kt_cc_printf(cc, probe->title ? "statement(\"%s\")" : "function(\"%s\").inline",
			    source);
}

/* Whether the script also probes the returns, which its entries then have to match. */
static bool has_returns(const struct kt_compiler *cc, const char *pattern)
{
	kt_vec_for_each(&cc->probes, probe)
		kt_vec_for_each(&(*probe)->points, point)
			kt_vec_for_each(&(*point)->parts, part)
				if (kt_streq(part->name, "return") &&
				    kt_streq(kt_point_string(*point, "function") ?: "", pattern))
					return true;
	return false;
}

static struct kt_site_query query_of(struct kt_compiler *cc, int variant,
				     const struct kt_point *point)
{
	static const char *const patterns[] = { "mark", "function", "statement", "plt" };
	struct kt_site_query query = {
		.kind = variant & MARK ? KT_SITE_MARK :
			variant & USER ? KT_SITE_USER :
					 KT_SITE_KERNEL,
		.where = kt_point_string(point, "library") ?:
				 kt_point_string(point, variant & USER ? "process" : "module"),
		.pattern = "*",
		.what = variant >> WHAT_SHIFT,
		.is_return = variant & RETURN,
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		query.pattern = kt_point_string(point, patterns[i]) ?: query.pattern;
	query.detail = variant & MARK ? kt_point_string(point, "provider") :
		       kt_point_string(point, query.what == KT_FIND_LABEL ? "label" : "callee") ?:
												  "*";
	/* ktrace's own aliases mean the same whether or not there is DWARF. */
	query.by_symbols = point->span.file && point->span.file->sealed;
	if (query.what == KT_FIND_FUNCTION && !query.is_return && has_returns(cc, query.pattern))
		query.what = KT_FIND_CALL;
	return query;
}

static int require_probes(struct kt_compiler *cc, int variant)
{
	struct kt_tracefs *fs;
	enum kt_feature feature = variant & USER ? KT_FEATURE_UPROBES : KT_FEATURE_KPROBES;
	int rc = kt_plan_tracefs(cc->plan, &fs, cc->err);

	return rc ?: kt_feature_require(fs, feature, "this probe", cc->err);
}

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	const char *key = kt_point_text(cc, point);
	kt_probe_sites *found = kt_cc_new(cc, kt_probe_sites);
	struct kt_site_query query = query_of(cc, provider->variant, point);
	int rc;

	if (!cc->plan)
		return recall_sites(cc, provider, key, sites);
	kt_cc_defer(cc, kt_freep, found);
	rc = require_probes(cc, provider->variant) ?:
						     kt_sites_find(cc->plan, &query, found, cc->err);
	for (size_t i = 0; !rc && i < found->len; i++) {
		const struct kt_probe_site *probe = found->items[i];
		const char *const items[] = { probe->name, probe->module ?: "", probe->place,
					      point_of(cc, &query, probe) };
		const char *answer = items[0];

		add_site(cc, provider, sites, items, probe);
		for (size_t item = 1; item < NR_ITEMS; item++)
			answer = kt_cc_printf(cc, "%s" KT_MEMO_SEPARATOR "%s", answer, items[item]);
		kt_memo_put(cc, "site", kt_cc_printf(cc, "%zu %s", i, key), answer);
	}
	return rc;
}

#define ROW(pattern, variant, help)                                                       \
	{                                                                                 \
		pattern, help, resolve, variant, (variant)&USER ? &user_ops : &kernel_ops \
	}
#define FUNCTION(pattern, variant, help, return_help)                                    \
	ROW(pattern, variant, help), ROW(pattern ".call", (variant) | WHAT(CALL), NULL), \
		ROW(pattern ".return", (variant) | RETURN, return_help)
/* These need DWARF. */
#define WITHIN(where, variant, say)                                                                                                                                          \
	ROW(where ".function(S).inline", (variant) | WHAT(INLINE),                                                                                                           \
	    say("Only the inlined copies of a function. They have no return.")),                                                                                             \
		ROW(where ".function(S).label(S)", (variant) | WHAT(LABEL),                                                                                                  \
		    say("The labels in it that match.")),                                                                                                                    \
		ROW(where ".function(S).callee(S)", (variant) | WHAT(CALLEE),                                                                                                \
		    say("Its direct calls of the functions that match, with their parameters. .callees is all of them.")),                                                   \
		ROW(where ".function(S).callees", (variant) | WHAT(CALLEE), NULL),                                                                                           \
		ROW(where ".statement(S)", (variant) | WHAT(STATEMENT),                                                                                                      \
		    say("Lines, as in parse@parse.c:120, with the locals in scope, $$locals and $$vars. With .nearest, a line with no code means the next that has some.")), \
		ROW(where ".statement(S).nearest", (variant) | WHAT(NEAREST), NULL)
#define SAY(help) help
#define QUIET(help) NULL
#define PLT(where, help) \
	ROW(where ".plt(S)", USER | WHAT(PLT), help), ROW(where ".plt", USER | WHAT(PLT), NULL)

const struct kt_provider kt_function_providers[] = {
	FUNCTION(
		"kernel.function(S)", 0,
		"Entry to the kernel functions that a name or a glob matches, with the parameters, "
		"and $$parms. With DWARF, NAME@FILE picks by source file, @var() reads a global, and inlined copies fire too, but not for .call.",
		"Their return, with $return, $$return, @entry(), and the parameters as at entry."),
	FUNCTION("module(S).function(S)", 0, "The same in the loaded modules that match.", NULL),
	FUNCTION("kprobe.function(S)", 0, "The same as kernel.function.", NULL),
	FUNCTION("kprobe.module(S).function(S)", 0, NULL, NULL),
	FUNCTION(
		"process(S).function(S)", USER,
		"A function of a program or a library, by path or short name. Parameters have "
		"names where there is DWARF; $arg1 and so on are always there.",
		"Its return, in any language. A call that an exception or a longjmp ends has none."),
	FUNCTION("process.function(S)", USER, "The same in the target's program.", NULL),
	FUNCTION("process(S).library(S).function(S)", USER, NULL, NULL),
	FUNCTION("process.library(S).function(S)", USER, NULL, NULL),
	WITHIN("process(S)", USER, SAY),
	WITHIN("process", USER, QUIET),
	WITHIN("process(S).library(S)", USER, QUIET),
	WITHIN("process.library(S)", USER, QUIET),
	WITHIN("kernel", 0, QUIET),
	WITHIN("module(S)", 0, QUIET),
	PLT("process(S)",
	    "Its calls of other files' functions, at their stubs, with $arg1 and so on. .plt is all of them."),
	PLT("process", NULL),
	PLT("process(S).library(S)", NULL),
	PLT("process.library(S)", NULL),
	ROW("process(S).mark(S)", USER | MARK, "A USDT mark, with $arg1 and so on, and $$name."),
	ROW("process(S).provider(S).mark(S)", USER | MARK, "The marks of one provider."),
	ROW("process.mark(S)", USER | MARK, NULL),
	ROW("process.provider(S).mark(S)", USER | MARK, NULL),
	ROW("process(S).library(S).mark(S)", USER | MARK, NULL),
	ROW("process.library(S).mark(S)", USER | MARK, NULL),
	{ 0 },
};
