/* Probes on functions, in the kernel and in programs, and on USDT marks. */
#include <ctype.h>

#include "script/providers/hook.h"

enum {
	RETURN = 1,
	USER = 2,
	MARK = 4,
};

static struct kt_location *location_at(struct kt_compiler *cc, const char *place, bool is_return,
				       const struct kt_probe_site *probe)
{
	struct kt_location *location =
		kt_location_get(cc, kt_cc_printf(cc, "%c %s", "pr"[is_return], place));

	if (!location->probe || (probe && !probe->optional))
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

static int find_at(struct kt_compiler *cc, struct kt_location *location, struct kt_reading *reading)
{
	const char *name = reading->path->root->text;
	struct kt_fetch fetch;
	int rc;

	if (*name == '%')
		rc = find_register(cc, name + 1, &fetch);
	else if (kt_streq(name, "return"))
		rc = kt_site_return(cc->plan, location->probe, &fetch, cc->err);
	else
		rc = kt_site_variable(cc->plan, location->probe, name, &fetch, cc->err);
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
		return find_at(cc, hook->location, reading);
	if (follows_at_return(path)) {
		if (*name != '%' && !reads_at_entry(path) && !find_at(cc, hook->location, reading))
			return 0;
		reading->caveat =
			"this is read at the function's entry, since it cannot be read at "
			"the return here; put all of it inside @entry() to say so";
	}
	rc = entry_location(cc, hook, &entry);
	return rc ?: find_at(cc, entry, reading);
}

static void function_variables(struct kt_compiler *cc, struct kt_hook *hook, bool all,
			       kt_hook_variables *list)
{
	const struct kt_variable *variables;
	struct kt_fetch result;
	size_t count;

	if (!cc->plan)
		return;
	if (all && hook->is_return &&
	    !kt_site_return(cc->plan, hook->location->probe, &result, NULL))
		kt_list_push(cc, list, (struct kt_hook_variable){ "return", result.type->name });
	if (kt_site_variables(cc->plan, hook->location->probe, &variables, &count, NULL))
		return;
	for (size_t i = 0; i < count; i++)
		if (!all || !variables[i].unavailable)
			kt_list_push(cc, list,
				     (struct kt_hook_variable){ variables[i].name,
								variables[i].type->name });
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
	KT_CLASS_KPROBE, function_find, NULL, function_variables, function_twin, function_plan,
};
static const struct kt_hook_ops user_ops = {
	KT_CLASS_UPROBE, function_find, NULL, function_variables, function_twin, function_plan,
};

static void add_site(struct kt_compiler *cc, const struct kt_provider *provider, kt_sites *sites,
		     const char *const found[3], const struct kt_probe_site *probe)
{
	const char *function = found[0], *module = found[1], *place = found[2], *where = "kernel";
	struct kt_hook *hook;

	if (*module)
		where = kt_cc_printf(cc, "%s(\"%s\")",
				     provider->variant & USER ? "process" : "module", module);
	hook = kt_hook_add(cc, sites, provider,
			   kt_cc_printf(cc, "%s.%s(\"%s\")%s", where,
					provider->variant & MARK ? "mark" : "function", function,
					provider->variant & RETURN ? ".return" : ""));
	hook->function = function;
	hook->module = module;
	hook->is_return = provider->variant & RETURN;
	hook->location = location_at(cc, place, hook->is_return, probe);
}

static int recall_sites(struct kt_compiler *cc, const struct kt_provider *provider, const char *key,
			kt_sites *sites)
{
	const char *found[3], *answer;
	size_t i;

	for (i = 0; (answer = kt_memo_get(cc, "site", kt_cc_printf(cc, "%zu %s", i, key))); i++) {
		for (size_t item = 0; item < ARRAY_SIZE(found); item++)
			found[item] = kt_memo_item(cc, &answer) ?: "";
		add_site(cc, provider, sites, found, NULL);
	}
	return i ? 0 : kt_memo_missing(cc, "this probe");
}

static int match(struct kt_compiler *cc, int variant, const struct kt_point *point,
		 kt_probe_sites *found)
{
	const char *pattern = kt_point_string(point, variant & MARK ? "mark" : "function");
	const char *file = kt_point_string(point, "library") ?: kt_point_string(point, "process");
	const char *at = strchr(pattern, '@');

	if (variant & MARK)
		return kt_sites_mark(cc->plan, file, kt_point_string(point, "provider"), pattern,
				     found, cc->err);
	if (at && (!(variant & USER) || strchr(at, '/') || kt_ends_with(at, ".c"))) {
		kt_err_set(cc->err, true,
			   "functions cannot be picked by their source file; match their names, as "
			   "in \"vfs_*\"");
		return -EOPNOTSUPP;
	}
	if (variant & USER)
		return kt_sites_user(cc->plan, file, pattern, variant & RETURN, found, cc->err);
	return kt_sites_kernel(cc->plan, kt_point_string(point, "module"), pattern,
			       variant & RETURN, found, cc->err);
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
	int rc;

	if (!cc->plan)
		return recall_sites(cc, provider, key, sites);
	kt_cc_defer(cc, kt_freep, found);
	rc = require_probes(cc, provider->variant) ?: match(cc, provider->variant, point, found);
	for (size_t i = 0; !rc && i < found->len; i++) {
		const struct kt_probe_site *probe = found->items[i];
		const char *const items[] = { probe->name, probe->module ?: "", probe->place };

		add_site(cc, provider, sites, items, probe);
		kt_memo_put(cc, "site", kt_cc_printf(cc, "%zu %s", i, key),
			    kt_cc_printf(cc, "%s" KT_MEMO_SEPARATOR "%s" KT_MEMO_SEPARATOR "%s",
					 items[0], items[1], items[2]));
	}
	return rc;
}

#define ROW(pattern, variant, help)                                                       \
	{                                                                                 \
		pattern, help, resolve, variant, (variant)&USER ? &user_ops : &kernel_ops \
	}
#define FUNCTION(pattern, variant, help, return_help)                     \
	ROW(pattern, variant, help), ROW(pattern ".call", variant, NULL), \
		ROW(pattern ".return", (variant) | RETURN, return_help)

const struct kt_provider kt_function_providers[] = {
	FUNCTION("kernel.function(S)", 0,
		 "Entry to the kernel functions that a name or a glob matches; .call is the same. "
		 "It has the parameters, and $$parms.",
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
	ROW("process(S).mark(S)", USER | MARK, "A USDT mark, with $arg1 and so on, and $$name."),
	ROW("process(S).provider(S).mark(S)", USER | MARK, "The marks of one provider."),
	ROW("process.mark(S)", USER | MARK, NULL),
	ROW("process.provider(S).mark(S)", USER | MARK, NULL),
	ROW("process(S).library(S).mark(S)", USER | MARK, NULL),
	ROW("process.library(S).mark(S)", USER | MARK, NULL),
	{ 0 },
};
