/* Kernel functions by name or glob. */
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>

#include "base/file.h"
#include "base/suggest.h"
#include "plan/site/resolver.h"

#define BLACKLIST "/sys/kernel/debug/kprobes/blacklist"
#define MAX_SYMBOL 512

struct query {
	struct kt_plan *plan;
	const struct kt_kallsyms *syms;
	const char *module, *pattern;
	bool glob, is_return;
	kt_candidates found;
	/* For each name that matched, how many symbols of any type and module have it. */
	struct kt_map uses;
	const char *elsewhere; /* a module that has the name, but was not asked for */
	bool is_data;
	u64 text, init_start, init_end;
};

static const char **slot_of(const struct kt_name_set *set, const char *name)
{
	size_t i = kt_hash(name, strlen(name)) & set->mask;

	while (set->slots[i] && !kt_streq(set->slots[i], name))
		i = (i + 1) & set->mask;
	return &set->slots[i];
}

/* A line is "NAME [MODULE]", in the blacklist after a range of addresses and a tab. */
static void index_names(struct kt_name_set *set)
{
	char *rest = set->text.data, *line;
	size_t lines = 0, size = 16;

	if (!set->text.len || set->text.failed)
		return;
	for (const char *at = rest; (at = strchr(at, '\n')); at++)
		lines++;
	while (size < 2 * lines)
		size *= 2;
	set->slots = calloc(size, sizeof(*set->slots));
	set->mask = size - 1;
	while (set->slots && (line = kt_next_line(&rest))) {
		char *tab = strchr(line, '\t');

		line = tab ? tab + 1 : line;
		*strchrnul(line, ' ') = '\0';
		*slot_of(set, line) = line;
	}
}

/* Without these lists the kernel's refusals tell the same, only later. */
static void *read_lists(void *ctx)
{
	struct kt_plan *plan = ctx;
	struct kt_resolver *resolver = plan->resolver;

	if (!kt_tracefs_read(plan->fs, "available_filter_functions", &resolver->traceable.text))
		index_names(&resolver->traceable);
	if (!kt_read_at(AT_FDCWD, BLACKLIST, (size_t)16 << 20, &resolver->forbidden.text))
		index_names(&resolver->forbidden);
	return NULL;
}

/* The kernel takes about as long to print the lists as its symbols, so both are read at once. */
static int load_symbols(struct query *query, struct kt_err *err)
{
	struct kt_resolver *resolver = kt_resolver_of(query->plan);
	bool threaded = false;
	pthread_t thread;
	int rc;

	if (!resolver)
		return kt_nomem(err);
	if (query->glob && !resolver->lists_read && !kt_plan_tracefs(query->plan, NULL, NULL)) {
		resolver->lists_read = true;
		threaded = !pthread_create(&thread, NULL, read_lists, query->plan);
		if (!threaded)
			read_lists(query->plan);
	}
	rc = kt_plan_kallsyms(query->plan, &query->syms, err);
	if (threaded)
		pthread_join(thread, NULL);
	return rc;
}

bool kt_plan_may_probe(struct kt_plan *plan, const char *function)
{
	struct kt_resolver *resolver = kt_resolver_of(plan);

	if (!resolver)
		return false;
	if (!resolver->lists_read && plan->fs) {
		resolver->lists_read = true;
		read_lists(plan);
	}
	if (resolver->forbidden.slots && *slot_of(&resolver->forbidden, function))
		return false;
	return !resolver->traceable.slots || *slot_of(&resolver->traceable, function);
}

/* The lists have only the first of an address's names. */
static bool can_probe(const struct query *query, const struct kt_ksym *sym)
{
	return kt_plan_may_probe(query->plan,
				 (kt_kallsyms_at(query->syms, sym->addr) ?: sym)->name);
}

static bool is_function(const struct kt_ksym *sym)
{
	if (!kt_ksym_is_code(sym) || kt_starts_with(sym->name, "__pfx_") ||
	    kt_starts_with(sym->name, "__cfi_"))
		return false;
	return !sym->module ||
	       !(kt_streq(sym->module, "bpf") || kt_starts_with(sym->module, "__builtin__"));
}

static bool in_module(const char *wanted, const char *module)
{
	if (!wanted || kt_streq(wanted, "kernel") || kt_streq(wanted, "vmlinux"))
		return !wanted || !module;
	return module && !fnmatch(wanted, module, 0);
}

static int consider(struct query *query, const struct kt_ksym *sym)
{
	struct kt_candidate found = { .symbol = sym };
	char name[MAX_SYMBOL];
	size_t len;
	u32 *uses;

	found.clone = kt_clone_kind(sym->name, &len);
	found.site.is_clone = found.clone;
	/* Whoever names a clone or a fragment gets just that. */
	if (strchr(query->pattern, '.')) {
		len = strlen(sym->name);
		found.clone = query->is_return && found.clone == KT_CLONE_COLD ? found.clone : 0;
	}
	len = kt_min(len, sizeof(name) - 1);
	*(char *)mempcpy(name, sym->name, len) = '\0';
	if (query->glob ? fnmatch(query->pattern, name, 0) : strcmp(query->pattern, name))
		return 0;
	uses = kt_map_put_str(&query->uses, sym->name);
	if (!uses)
		return -ENOMEM;
	++*uses;
	query->is_data |= !kt_ksym_is_code(sym);
	if (!is_function(sym))
		return 0;
	if (!in_module(query->module, sym->module)) {
		query->elsewhere = sym->module ?: "kernel";
		return 0;
	}
	found.site.name = sym->name[len] ? kt_arena_strdup(&query->plan->arena, name) : sym->name;
	found.site.symbol = sym->name;
	found.site.module = sym->module;
	found.site.addr = sym->addr;
	return found.site.name ? kt_vec_push(&query->found, found) : -ENOMEM;
}

static void note_landmark(struct query *query, const struct kt_ksym *sym)
{
	if (kt_streq(sym->name, "_stext"))
		query->text = sym->addr;
	else if (kt_streq(sym->name, "_sinittext"))
		query->init_start = sym->addr;
	else if (kt_streq(sym->name, "_einittext"))
		query->init_end = sym->addr;
}

static int scan(struct query *query, struct kt_err *err)
{
	size_t count, fixed = strcspn(query->pattern, "*?[\\");
	const struct kt_ksym *syms = kt_kallsyms_all(query->syms, &count);

	for (const struct kt_ksym *sym = syms; count--; sym++) {
		if (sym->name[0] == '_' && sym->name[1] != '_')
			note_landmark(query, sym);
		if (fixed &&
		    (*sym->name != *query->pattern || strncmp(sym->name, query->pattern, fixed)))
			continue;
		if (consider(query, sym))
			return kt_nomem(err);
	}
	return 0;
}

static bool is_unique(const struct kt_kallsyms *syms, const struct kt_ksym *sym)
{
	return kt_kallsyms_find(syms, sym->name, NULL) == sym &&
	       !kt_kallsyms_find(syms, sym->name, sym);
}

const char *kt_kernel_place(struct kt_plan *plan, const struct kt_kallsyms *syms,
			    const struct kt_ksym *sym, u64 offset)
{
	size_t count;
	const struct kt_ksym *first = kt_kallsyms_all(syms, &count);

	for (const struct kt_ksym *near = sym + 1; near-- > first && near->module == sym->module;)
		if (is_function(near) && is_unique(syms, near))
			return kt_arena_printf(&plan->arena, "%s+%" PRIu64, near->name,
					       sym->addr + offset - near->addr);
	return kt_arena_printf(&plan->arena, "0x%" PRIx64, sym->addr + offset);
}

/*
 * Of several symbols with one name, older kernels take the first and newer ones refuse. Plain
 * addresses would do, but the kernel takes any two of them in one event for the same place.
 */
static const char *place_of(struct query *query, const struct kt_ksym *sym)
{
	struct kt_arena *arena = &query->plan->arena;

	if (*(const u32 *)kt_map_get_str(&query->uses, sym->name) == 1)
		return sym->module ? kt_arena_printf(arena, "%s:%s", sym->module, sym->name) :
				     sym->name;
	if (!sym->module && query->text)
		return kt_arena_printf(arena, "_stext+%" PRIu64, sym->addr - query->text);
	return kt_kernel_place(query->plan, query->syms, sym, 0);
}

/* Why the function cannot be probed, or NULL. */
static const char *obstacle(const struct query *query, const struct kt_ksym *sym)
{
	if (sym->addr >= query->init_start && sym->addr < query->init_end)
		return "it runs only at boot, and its code has been freed";
	if (!sym->addr && *(const u32 *)kt_map_get_str(&query->uses, sym->name) > 1)
		return "several symbols have that name, and the kernel hides their addresses; run as root, with the sysctl kernel.kptr_restrict at 0 or 1";
	if (query->glob && !can_probe(query, sym))
		return "the kernel does not allow it";
	return NULL;
}

static bool has_module(const struct query *query)
{
	size_t count;
	const struct kt_ksym *syms = kt_kallsyms_all(query->syms, &count);

	for (size_t i = 0; i < count; i++)
		if ((!i || syms[i].module != syms[i - 1].module) &&
		    in_module(query->module, syms[i].module))
			return true;
	return false;
}

static void suggest(const struct query *query, struct kt_err *err)
{
	const char *wanted = query->pattern;
	struct kt_suggest near = { .wanted = wanted };
	struct kt_name_list longer = { 0 };
	size_t count, len = strlen(wanted);
	const struct kt_ksym *syms = kt_kallsyms_all(query->syms, &count);

	for (const struct kt_ksym *sym = syms; count-- && len >= 3; sym++) {
		size_t own = kt_ksym_is_code(sym) ? strlen(sym->name) : 0;

		if (own < 3 || own + 3 < len || strchr(sym->name, '.'))
			continue;
		/* Comparing every name in full would take seconds on a slow machine. */
		if (own <= len + 3 && is_function(sym) &&
		    (!memcmp(sym->name, wanted, 2) ||
		     !memcmp(sym->name + own - 3, wanted + len - 3, 3)))
			kt_suggest_offer(&near, sym->name);
		if (own > len && longer.count < 6 && strstr(sym->name, wanted) && is_function(sym))
			kt_name_list_add(&longer, sym->name);
	}
	if (kt_suggest_append(&near, err))
		return;
	if (longer.count)
		kt_err_append(err, "; near it are %s", kt_name_list_text(&longer));
	else
		kt_err_append(err, "; search with 'ktrace list --functions WORD'");
}

static int no_match(const struct query *query, struct kt_err *err)
{
	const char *pattern = query->pattern;

	if (!has_module(query)) {
		kt_err_set(err, true, "no module '%s' is loaded; load it with modprobe",
			   query->module);
	} else if (query->elsewhere) {
		kt_err_set(err, true, "'%s' is not in %s; look for it in %s'%s'", pattern,
			   in_module(query->module, NULL) ? "the kernel proper" : query->module,
			   kt_streq(query->elsewhere, "kernel") ? "" : "the module ",
			   query->elsewhere);
	} else if (query->glob) {
		kt_err_set(
			err, true,
			"no kernel function matches '%s'; search with 'ktrace list --functions WORD'",
			pattern);
	} else if (query->is_data) {
		kt_err_set(err, true, "the kernel's '%s' is a variable, not a function", pattern);
	} else {
		kt_err_set(
			err, true,
			"the kernel has no function '%s': it was probably inlined, or its module is not loaded",
			pattern);
		suggest(query, err);
	}
	return -ENOENT;
}

static int make_sites(struct query *query, kt_probe_sites *sites, struct kt_err *err)
{
	struct kt_name_list skipped = { 0 };
	size_t before = sites->len;
	const char *why = NULL;
	size_t kept = 0;

	kt_vec_for_each(&query->found, it)
		kept += !it->dropped;
	kt_vec_for_each(&query->found, it) {
		const char *problem = it->dropped ? NULL : obstacle(query, it->symbol);

		if (problem) {
			kt_name_list_add(&skipped, it->site.symbol);
			why = problem;
		}
		if (it->dropped || problem)
			continue;
		it->site.is_return = query->is_return;
		/* One namesake that the kernel refuses does not rule out the others. */
		it->site.optional = query->glob || kept > 1;
		it->site.place = place_of(query, it->symbol);
		if (kt_sites_push(query->plan, &it->site, sites, err))
			return -ENOMEM;
	}
	if (sites->len == before && why) {
		kt_err_set(err, true, "cannot probe %s: %s", kt_name_list_text(&skipped), why);
		return -ENOENT;
	}
	if (why)
		kt_resolver_warn(query->plan, "'%s' skips %zu that cannot be probed: %s",
				 query->pattern, skipped.count, kt_name_list_text(&skipped));
	return sites->len == before ? no_match(query, err) : 0;
}

/* Since Linux 4.17, sys_open is an architecture's wrapper around an inlined body. */
static int scan_wrappers(struct query *query, struct kt_err *err)
{
	const struct kt_abi *abi = kt_abi_native();
	const char *pattern = query->pattern;
	int rc;

	if (!abi || !kt_starts_with(pattern, "sys_") || (query->found.len && !query->glob))
		return 0;
	query->pattern = kt_arena_printf(&query->plan->arena, "%s%s", abi->syscall_prefix,
					 pattern + strlen("sys_"));
	rc = query->pattern ? scan(query, err) : kt_nomem(err);
	query->pattern = pattern;
	return rc;
}

int kt_sites_kernel(struct kt_plan *plan, const char *module, const char *pattern, bool is_return,
		    kt_probe_sites *sites, struct kt_err *err)
{
	struct query query = {
		.plan = plan,
		.pattern = pattern,
		.glob = kt_is_glob(pattern),
		.is_return = is_return,
		.uses = KT_MAP(u32),
	};
	char name[128];
	int rc;

	if (module) {
		/* The kernel has snd_hda_intel where modprobe takes snd-hda-intel. */
		snprintf(name, sizeof(name), "%s", module);
		for (char *dash = name; !strchr(name, '[') && (dash = strchr(dash, '-'));)
			*dash = '_';
		query.module = name;
	}
	rc = load_symbols(&query, err);
	rc = rc ?: scan(&query, err);
	rc = rc ?: scan_wrappers(&query, err);
	rc = rc ?: kt_candidates_settle(plan, &query.found, query.glob, err);
	rc = rc ?: make_sites(&query, sites, err);
	kt_vec_fini(&query.found);
	kt_map_fini(&query.uses);
	return rc;
}
