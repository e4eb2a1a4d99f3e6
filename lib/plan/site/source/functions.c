/* The entries of functions: by symbols, by source file, and where they are inlined. */
#include "plan/site/source/source.h"

static int by_symbols(struct kt_finder *finder, const char *pattern, kt_probe_sites *sites)
{
	const struct kt_site_query *query = finder->query;

	return (query->kind == KT_SITE_KERNEL ? kt_sites_kernel : kt_sites_user)(
		finder->plan, query->where, pattern, query->is_return, sites, finder->err);
}

static bool has_dwarf(const struct kt_finder *finder)
{
	return finder->image && kt_binary_dwarf(finder->image);
}

static enum kt_clone_kind clone_kind(const char *symbol)
{
	size_t len;

	return kt_clone_kind(symbol, &len);
}

static bool is_inlined(const kt_source_places *places, const char *function)
{
	kt_vec_for_each(places, place)
		if (place->inlined && kt_streq(place->function, function))
			return true;
	return false;
}

void kt_tell_of_inlined(struct kt_finder *finder, const kt_source_places *places)
{
	KT_AUTO_MAP struct kt_map seen = { 0 };
	struct kt_name_list names = { 0 };
	size_t copies = 0, guessed = 0;

	kt_vec_for_each(places, place) {
		if (!place->inlined)
			continue;
		copies++;
		guessed += place->guessed;
		if (!kt_map_get_str(&seen, place->function) &&
		    kt_map_put_str(&seen, place->function))
			kt_name_list_add(&names, place->function);
	}
	if (copies && finder->query->is_return)
		kt_doubt(
			&finder->plan->log, "inlined",
			"the calls of %s that were inlined, at %zu place%s, have no return and are left out",
			kt_name_list_text(&names), copies, copies > 1 ? "s" : "");
	else if (guessed)
		kt_doubt(
			&finder->plan->log, "inlined",
			"probing %zu inlined cop%s of %s; the optimiser may have merged, moved or dropped calls there, so counts can be off",
			copies, copies > 1 ? "ies" : "y", kt_name_list_text(&names));
}

static int add_inlined(struct kt_finder *finder, const kt_source_places *places)
{
	int rc = 0;

	kt_tell_of_inlined(finder, places);
	kt_vec_for_each(places, place)
		if (!rc && place->inlined && !finder->query->is_return)
			rc = kt_finder_add_place(finder, place, NULL);
	return rc;
}

/* Each function's sites stay together, those with a symbol first. */
static int by_function(const void *left, const void *right)
{
	const struct kt_probe_site *a = *(const struct kt_probe_site *const *)left;
	const struct kt_probe_site *b = *(const struct kt_probe_site *const *)right;

	return strcmp(a->name, b->name)			?:
		       kt_cmp(!b->source, !a->source)	?:
		       kt_cmp(a->is_clone, b->is_clone) ?:
							  kt_cmp(a->addr, b->addr);
}

static int only_inlined(struct kt_finder *finder, const kt_source_places *places)
{
	kt_err_set(
		finder->err, true,
		"%s is inlined wherever it is used, so it has no %s; probe its entry, its lines or its callers",
		places->items[0].function, finder->query->is_return ? "return" : "calls");
	return -ENOENT;
}

/* The symbols of the kernel proper say nothing of a module's code, and so on. */
static int search_beside(struct kt_finder *finder, const kt_probe_sites *whole,
			 kt_source_places *places)
{
	KT_AUTO_VEC KT_VEC(u64) hints = { 0 };
	struct kt_source_query query = kt_finder_query(finder);

	if (whole->len)
		finder->image = kt_site_image(finder->plan, whole->items[0]);
	if (!finder->image)
		return 0;
	query.loose = whole->len && !finder->glob;
	kt_vec_for_each(whole, site) {
		query.loose &= !kt_streq((*site)->name, finder->function);
		if (kt_vec_push(&hints, (*site)->addr - kt_image_bias(finder->plan, finder->image)))
			return kt_nomem(finder->err);
	}
	query.no_headers = finder->glob;
	query.hints = hints.items;
	query.nr_hints = hints.len;
	if (!whole->len)
		return kt_finder_search(finder, query, places);
	return kt_dwarf_search(finder->image->dwarf, &query, places) ? kt_nomem(finder->err) : 0;
}

static int find_by_name(struct kt_finder *finder, kt_source_places *places)
{
	KT_AUTO_VEC kt_probe_sites whole = { 0 };
	bool is_return = finder->query->is_return, any = false;
	int rc, missing;

	finder->plan->resolver->sees_inlined = true;
	missing = by_symbols(finder, finder->function, &whole);
	finder->plan->resolver->sees_inlined = false;
	rc = missing && missing != -ENOENT ? missing : search_beside(finder, &whole, places);
	kt_vec_for_each(places, place)
		any |= place->inlined;
	if (rc || (missing && !any))
		return rc ?: missing;
	if (missing && is_return)
		return only_inlined(finder, places);
	/* A function's split-off rest is called from its inlined start. */
	kt_vec_for_each(&whole, site)
		if ((is_return || clone_kind((*site)->symbol) != KT_CLONE_PART ||
		     !is_inlined(places, (*site)->name)) &&
		    kt_vec_push(finder->sites, *site))
			return kt_nomem(finder->err);
	return add_inlined(finder, places);
}

static const char *symbol_at(struct kt_finder *finder, u64 addr)
{
	const struct kt_elf_symbol *symbol;
	const struct kt_kallsyms *syms;
	const struct kt_ksym *sym;

	if (!finder->image->in_kernel) {
		symbol = kt_elf_symbol_at(finder->image->elf, addr);
		return symbol && symbol->addr == addr ? symbol->name : NULL;
	}
	sym = kt_plan_kallsyms(finder->plan, &syms, NULL) ? NULL : kt_kallsyms_at(syms, addr);
	return sym && sym->addr == addr ? sym->name : NULL;
}

/* Its symbol has the checks that a return needs. What is said of namesakes is beside the point. */
static int add_whole(struct kt_finder *finder, const struct kt_source_place *place,
		     struct kt_name_list *skipped)
{
	struct kt_plan *plan = finder->plan;
	u64 addr = place->addr + kt_image_bias(plan, finder->image);
	const char *symbol = symbol_at(finder, addr), *pattern = symbol;
	bool in_kernel = finder->image->in_kernel;
	KT_AUTO_VEC kt_probe_sites found = { 0 };
	struct kt_log log = plan->log;
	int rc;

	if (!symbol || clone_kind(symbol) >= KT_CLONE_PART)
		return 0;
	if (in_kernel)
		plan->log = (struct kt_log){ 0 };
	else if (!(pattern = kt_arena_printf(&plan->arena, "0x%" PRIx64, addr)))
		return kt_nomem(finder->err);
	rc = by_symbols(finder, pattern, &found);
	plan->log = log;
	if (finder->glob && rc != -ENOMEM &&
	    (rc || (in_kernel && !kt_plan_may_probe(plan, symbol)))) {
		kt_name_list_add(skipped, symbol);
		return 0;
	}
	kt_vec_for_each(&found, it) {
		struct kt_probe_site site = **it;

		site.name = place->function;
		site.is_clone = clone_kind(symbol);
		site.optional = finder->glob;
		if (!rc && (!in_kernel || site.addr == addr))
			rc = kt_sites_push(plan, &site, finder->sites, finder->err);
	}
	return rc;
}

static int find_by_source(struct kt_finder *finder, kt_source_places *places)
{
	const struct kt_site_query *query = finder->query;
	struct kt_name_list skipped = { 0 };
	size_t before = finder->sites->len;
	int rc = kt_finder_search(finder, kt_finder_query(finder), places);

	if (!rc && !places->len)
		return kt_finder_no_function(finder);
	if (!rc && finder->lines)
		rc = kt_keep_with_lines(finder, places);
	kt_vec_for_each(places, place)
		if (!rc && !place->inlined && query->what != KT_FIND_INLINE)
			rc = add_whole(finder, place, &skipped);
	if (!rc && (query->what != KT_FIND_CALL || query->is_return) &&
	    (!query->is_return || finder->sites->len > before))
		rc = add_inlined(finder, places);
	if (skipped.count)
		kt_resolver_warn(finder->plan, "'%s' skips %zu that cannot be probed: %s",
				 query->pattern, skipped.count, kt_name_list_text(&skipped));
	if (rc || finder->sites->len > before)
		return rc;
	if (query->what != KT_FIND_INLINE && places->items[0].inlined && !skipped.count)
		return only_inlined(finder, places);
	kt_err_set(finder->err, true,
		   query->what == KT_FIND_INLINE ?
			   "'%s' is not inlined anywhere; leave out .inline" :
			   "nothing that '%s' matches can be probed",
		   query->pattern);
	return -ENOENT;
}

/* A name mostly says enough. */
static int ignore_file(struct kt_finder *finder)
{
	size_t before = finder->sites->len, namesakes = 0;
	int rc;

	if (finder->query->what == KT_FIND_INLINE)
		return kt_needs_dwarf(finder->image, "a probe on inlined code", finder->err);
	if (finder->glob)
		return kt_needs_dwarf(finder->image, "picking functions by their file",
				      finder->err);
	rc = by_symbols(finder, finder->function, finder->sites);
	for (size_t i = before; i < finder->sites->len; i++)
		namesakes += !finder->sites->items[i]->is_clone;
	if (namesakes > 1)
		kt_doubt(
			&finder->plan->log, "namesakes",
			"without DWARF, nothing says which %s is in %s, so all %zu are probed; install the debug package",
			finder->function, finder->file ?: "that place", namesakes);
	return rc;
}

int kt_find_entries(struct kt_finder *finder)
{
	const struct kt_site_query *query = finder->query;
	KT_AUTO_VEC kt_source_places places = { 0 };
	const char *name = finder->function;
	size_t before = finder->sites->len;
	int rc;

	if (finder->file || finder->lines || query->what == KT_FIND_INLINE)
		rc = has_dwarf(finder) ? find_by_source(finder, &places) : ignore_file(finder);
	else if (kt_wants_only_symbols(query) || kt_starts_with(name, "0x") || strchr(name, '@') ||
		 clone_kind(name) || !has_dwarf(finder))
		rc = by_symbols(finder, name, finder->sites);
	else
		rc = find_by_name(finder, &places);
	if (!rc && places.len)
		qsort(finder->sites->items + before, finder->sites->len - before,
		      sizeof(const struct kt_probe_site *), by_function);
	return rc;
}
