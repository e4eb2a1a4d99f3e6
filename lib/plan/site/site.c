/* What kernel and user sites have in common. */
#include "plan/site/resolver.h"

static int by_name(const void *left, const void *right)
{
	const struct kt_candidate *a = left, *b = right;
	int order = strcmp(a->site.name, b->site.name);

	if (order)
		return order;
	return a->clone != b->clone ? kt_cmp(a->clone, b->clone) :
				      kt_cmp(a->site.addr, b->site.addr);
}

static bool same_module(const struct kt_probe_site *a, const struct kt_probe_site *b)
{
	return kt_streq(a->module ?: "", b->module ?: "");
}

/* Takes the candidates of one name, whole functions first. */
static void drop_fragments(struct kt_plan *plan, struct kt_candidate *group, size_t len, bool glob)
{
	for (struct kt_candidate *it = group; it < group + len; it++) {
		it->dropped |= it->clone == KT_CLONE_COLD;
		if (it->clone != KT_CLONE_PART)
			continue;
		for (struct kt_candidate *whole = group; whole->clone < KT_CLONE_PART; whole++)
			it->dropped |= same_module(&whole->site, &it->site);
		if (it->dropped && !glob && !plan->resolver->sees_inlined)
			kt_resolver_warn(
				plan,
				"the compiler split %s: callers that have its start inlined go straight to %s, and are not seen",
				it->site.name, it->site.symbol);
	}
}

static void tell_of_copies(struct kt_plan *plan, const struct kt_candidate *group, size_t len)
{
	struct kt_name_list clones = { 0 };
	size_t whole = 0;

	for (const struct kt_candidate *it = group; it < group + len; it++) {
		if (!it->dropped && it->clone)
			kt_name_list_add(&clones, it->site.symbol);
		whole += !it->dropped && !it->clone;
	}
	if (whole > 1)
		kt_resolver_warn(plan, "%zu functions are called %s; probing them all", whole,
				 group->site.name);
	if (clones.count)
		kt_resolver_warn(
			plan,
			"probing %s %sas %s, which the compiler made of it; the arguments there may differ",
			group->site.name, whole ? "also " : "", kt_name_list_text(&clones));
}

/* Of __do_sys_getpid, __ia32_sys_getpid and __x64_sys_getpid, the last; of others, the plainest. */
static size_t name_rank(const struct kt_probe_site *site)
{
	const struct kt_abi *abi = kt_abi_native();

	if (abi && kt_starts_with(site->name, abi->syscall_prefix))
		return 0;
	return 1000 * strspn(site->name, "_") + strlen(site->name);
}

static int drop_aliases(kt_candidates *list)
{
	KT_AUTO_MAP struct kt_map best = KT_MAP(struct kt_candidate *);

	kt_vec_for_each(list, it) {
		struct kt_candidate **slot;

		/* A kernel that hides its addresses shows them all as 0. */
		if (it->dropped || !it->site.addr)
			continue;
		slot = kt_map_put_int(&best, it->site.addr);
		if (!slot)
			return -ENOMEM;
		if (*slot && name_rank(&(*slot)->site) <= name_rank(&it->site)) {
			it->dropped = true;
			continue;
		}
		if (*slot)
			(*slot)->dropped = true;
		*slot = it;
	}
	return 0;
}

static size_t group_len(const kt_candidates *list, size_t start)
{
	size_t end = start;

	while (end < list->len &&
	       kt_streq(list->items[end].site.name, list->items[start].site.name))
		end++;
	return end - start;
}

int kt_candidates_settle(struct kt_plan *plan, kt_candidates *list, bool glob, struct kt_err *err)
{
	kt_vec_sort(list, by_name);
	for (size_t i = 0, len; i < list->len; i += len) {
		len = group_len(list, i);
		drop_fragments(plan, list->items + i, len, glob);
	}
	if (drop_aliases(list))
		return kt_nomem(err);
	for (size_t i = 0, len; i < list->len && !glob; i += len) {
		len = group_len(list, i);
		tell_of_copies(plan, list->items + i, len);
	}
	return 0;
}

int kt_sites_push(struct kt_plan *plan, const struct kt_probe_site *site, kt_probe_sites *sites,
		  struct kt_err *err)
{
	const struct kt_probe_site *copy = kt_arena_dup(&plan->arena, site, sizeof(*site));

	return !copy || !site->place || kt_vec_push(sites, copy) ? kt_nomem(err) : 0;
}

int kt_site_twin(struct kt_plan *plan, const struct kt_probe_site *site, bool is_return,
		 const struct kt_probe_site **twin, struct kt_err *err)
{
	struct kt_probe_site *copy;

	*twin = site;
	if (site->is_return == is_return)
		return 0;
	if (site->kind == KT_SITE_MARK)
		return kt_mistake(err, "the mark %s is not a function, so it has no return",
				  site->name);
	if (site->image)
		return kt_mistake(err, "%s is within a function, so it has no return",
				  site->title ?: site->name);
	*twin = copy = kt_arena_dup(&plan->arena, site, sizeof(*site));
	if (!copy)
		return kt_nomem(err);
	copy->is_return = is_return;
	return 0;
}

/* A copy may be in code that the kernel keeps probes out of. */
static bool may_be_refused(const struct kt_probe_site *site)
{
	return site->kind == KT_SITE_KERNEL && site->source && site->source->inlined;
}

int kt_plan_site(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		 struct kt_plan_event **event, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	int rc;

	if (site->kind == KT_SITE_USER)
		return kt_plan_user_site(plan, site, args, event, err);
	kt_buf_printf(&place, "%s%s%s", site->place, args && *args ? " " : "", args ?: "");
	if (place.failed)
		return kt_nomem(err);
	if (*event) {
		(*event)->optional |= may_be_refused(site);
		(*event)->function = NULL;
		return kt_plan_add_place(plan, *event, kt_buf_str(&place), err);
	}
	rc = kt_plan_probe(plan, site->kind == KT_SITE_KERNEL ? KT_PROBE_KERNEL : KT_PROBE_USER,
			   site->is_return, site->title ?: site->name, kt_buf_str(&place), event,
			   err);
	if (rc)
		return rc;
	(*event)->optional = site->optional || may_be_refused(site);
	(*event)->function = site->kind == KT_SITE_KERNEL ? site->name : NULL;
	if (site->kind == KT_SITE_MARK)
		(*event)->label =
			kt_arena_printf(&plan->arena, "usdt:%s:%s", site->provider, site->name);
	return (*event)->label ? 0 : kt_nomem(err);
}
