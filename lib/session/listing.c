#include "session/listing.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "plan/probe/kinds.h"
#include "plan/site/resolver.h"
#include "script/list.h"

const char *const kt_listing_names[] = { "events",  "functions", "tracers",
					 "scripts", "marks",	 "points" };

struct search {
	struct kt_plan *plan;
	const struct kt_listing *listing;
	const char *glob;
	bool found;
	struct kt_suggest near;
	struct kt_buf text;
	struct kt_err *err;
};

static int take(struct search *search, struct kt_listed item)
{
	int rc = search->listing->take(search->listing->ctx, &item);

	search->found = true;
	return rc < 0 ? kt_fail(search->err, rc, "cannot make the list: %s", strerror(-rc)) : 0;
}

static bool matches(const struct search *search, const char *name)
{
	return !fnmatch(search->glob, name, 0);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *describe_fields(struct search *search, const char *match)
{
	char *name = kt_arena_strdup(&search->plan->arena, match), *system = strsep(&name, ":");
	struct kt_buf *out = &search->text;
	const struct kt_event *event;

	out->len = 0;
	if (!name || kt_tracefs_event(search->plan->fs, system, name, &event, NULL))
		return "";
	kt_vec_for_each(&event->fields, it) {
		const char *type = (*it)->c_type;
		int len;

		if ((*it)->is_common)
			continue;
		if (kt_starts_with(type, "__data_loc ") || kt_starts_with(type, "__rel_loc "))
			type = strchr(type, ' ') + 1;
		len = (int)strcspn(type, "[");
		kt_buf_printf(out, "%s%.*s%s%s%s", out->len ? ", " : "", len, type,
			      kt_ends_with(type, "*") ? "" : " ", (*it)->name, type + len);
	}
	return kt_buf_str(out);
}

static int list_events(struct search *search)
{
	KT_AUTO_VEC kt_strings found = { 0 };
	const kt_strings *events;
	int rc = kt_plan_tracefs(search->plan, NULL, search->err);

	rc = rc ?: kt_tracefs_events(search->plan->fs, &events, search->err);
	for (size_t i = 0; !rc && i < events->len; i++) {
		const char *event = events->items[i], *name = strchr(event, ':') + 1;

		if (matches(search, event) || matches(search, name))
			rc = kt_vec_push(&found, event) ? kt_nomem(search->err) : 0;
		else
			kt_suggest_offer(&search->near, strchr(search->glob, ':') ? event : name);
	}
	kt_vec_sort(&found, by_text);
	kt_vec_for_each(&found, event) {
		const char *fields = search->listing->what ? describe_fields(search, *event) : NULL;

		rc = rc ?: take(search, (struct kt_listed){ KT_LIST_EVENTS, *event, fields });
	}
	return rc;
}

static int add_site(struct search *search, const struct kt_probe_site *site)
{
	struct kt_listed item = { site->mark ? KT_LIST_MARKS : KT_LIST_FUNCTIONS, site->name, NULL,
				  site };
	int rc;

	search->text.len = 0;
	rc = kt_site_describe(search->plan, site, &search->text, search->err);
	if (!kt_streq(kt_buf_str(&search->text), site->name))
		item.detail = kt_buf_str(&search->text);
	return rc ?: take(search, item);
}

/* Takes the result of a search for @sites, and ends them. */
static int add_sites(struct search *search, int rc, kt_probe_sites *sites)
{
	for (size_t i = 0; !rc && i < sites->len; i++)
		rc = add_site(search, sites->items[i]);
	kt_vec_fini(sites);
	return rc;
}

static int list_functions(struct search *search)
{
	kt_probe_sites sites = { 0 };
	int rc = kt_sites_kernel(search->plan, NULL, search->glob, false, &sites, search->err);

	return rc == -ENOENT && search->err->mistake ? 0 : add_sites(search, rc, &sites);
}

static int list_tracers(struct search *search)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_plan_tracefs(search->plan, NULL, search->err);

	if (rc)
		return rc;
	rc = kt_tracefs_read(search->plan->fs, "available_tracers", &text);
	if (rc)
		return kt_fail(search->err, rc, "cannot read available_tracers: %s", strerror(-rc));
	for (char *rest = text.data, *name; (name = strsep(&rest, " \n"));)
		if (*name && matches(search, name))
			rc = rc ?: take(search, (struct kt_listed){ KT_LIST_TRACERS, name });
	return rc;
}

static int list_scripts(struct search *search)
{
	struct kt_tool tool;
	const char *text;
	char name[128];

	for (size_t i = 0; (text = kt_tool_shipped(i, name, sizeof(name))); i++) {
		int rc = kt_tool_parse(&search->plan->arena, text, &tool, search->err);

		if (rc)
			return rc;
		if (matches(search, name) || matches(search, tool.area) ||
		    !fnmatch(search->glob, tool.question, FNM_CASEFOLD))
			rc = take(search, (struct kt_listed){ KT_LIST_SCRIPTS, name, tool.question,
							      .tool = &tool });
		else
			kt_suggest_offer(&search->near, name);
		if (rc)
			return rc;
	}
	return 0;
}

static int list_file(struct search *search, const char *file, const char *within)
{
	struct kt_plan *plan = search->plan;
	kt_probe_sites sites = { 0 };
	struct kt_binary *binary;
	int rc = kt_binary_open(plan, file, &binary, search->err);

	if (rc)
		return rc;
	rc = kt_sites_user(plan, file, search->glob, false, &sites, search->err);
	rc = add_sites(search, rc, &sites);
	if (rc && rc != -ENOENT)
		return rc;
	rc = add_sites(search, kt_sites_mark(plan, file, NULL, search->glob, &sites, search->err),
		       &sites);
	if (rc && rc != -ENOENT)
		return rc;
	if (search->found)
		return 0;
	search->err->mistake = false;
	return kt_fail(search->err, -ENOENT, "%s has no function or mark%s%s", binary->path,
		       within ? " that matches " : " with a name; install its debug file",
		       within ?: "");
}

static int add_point(void *ctx, const char *point, const char *variables)
{
	return take(ctx, (struct kt_listed){ KT_LIST_POINTS, point, variables });
}

static bool names_file(struct kt_plan *plan, const char *what)
{
	struct kt_binary *binary;

	if (strchr(what, '/') || strstr(what, ".so"))
		return !strchr(what, '(');
	/* Some systems of events start so too. */
	return kt_starts_with(what, "lib") && !kt_binary_open(plan, what, &binary, NULL);
}

/* One kind that cannot be listed, for want of root perhaps, does not hide the others. */
static int list_kinds(struct search *search, const bool *kinds, bool chosen)
{
	static int (*const listers[KT_NR_LISTINGS])(struct search *) = {
		[KT_LIST_EVENTS] = list_events,
		[KT_LIST_FUNCTIONS] = list_functions,
		[KT_LIST_TRACERS] = list_tracers,
		[KT_LIST_SCRIPTS] = list_scripts,
	};
	struct kt_err first = { 0 };
	int failure = 0;

	for (size_t i = 0; i < KT_NR_LISTINGS; i++) {
		int rc = kinds[i] ? listers[i](search) : 0;

		if (rc && (chosen || rc == -ENOMEM))
			return rc;
		if (rc && !failure) {
			failure = rc;
			first = *search->err;
		}
	}
	if (failure && search->found)
		kt_warn(&search->listing->gaps, "Not everything was searched: %s.", first.msg);
	if (search->found)
		return 0;
	*search->err = first;
	if (failure)
		return failure;
	kt_err_set(search->err, false, "nothing matches '%s'", search->near.wanted);
	if (!kt_suggest_append(&search->near, search->err))
		kt_err_append(search->err, "; try a shorter word, or a program's path");
	return -ENOENT;
}

static int dispatch(struct search *search, const struct kt_listing *listing)
{
	const char *what = listing->what;
	kt_probe_sites sites = { 0 };
	bool chosen = false;

	for (size_t i = 0; i < KT_NR_LISTINGS; i++)
		chosen |= listing->kinds[i];
	if (what &&
	    (listing->within || (!kt_spec_is_probe(what) && names_file(search->plan, what)))) {
		if (!listing->within)
			search->glob = "*";
		return list_file(search, what, listing->within);
	}
	if (chosen)
		return list_kinds(search, listing->kinds, true);
	if (what && kt_spec_is_probe(what))
		return add_sites(search, kt_spec_sites(search->plan, what, &sites, search->err),
				 &sites);
	if (what && strpbrk(what, ".("))
		return kt_script_list(search->plan, what, add_point, search, search->err);
	if (!what || strchr(what, ':'))
		return list_kinds(search, (const bool[KT_NR_LISTINGS]){ [KT_LIST_EVENTS] = true },
				  true);
	return list_kinds(search, (const bool[KT_NR_LISTINGS]){ true, true, true, true }, false);
}

int kt_list(struct kt_plan *plan, const struct kt_listing *listing, struct kt_err *err)
{
	const char *word = listing->within ?: listing->what ?: "*";
	struct kt_err own = { 0 };
	struct search search = {
		.plan = plan,
		.listing = listing,
		.glob = kt_is_glob(word) ? word : kt_arena_printf(&plan->arena, "*%s*", word),
		.near.wanted = word,
		.err = err ?: &own,
	};
	int rc = search.glob ? dispatch(&search, listing) : kt_nomem(err);

	if (search.text.failed)
		rc = kt_nomem(err);
	kt_buf_fini(&search.text);
	return rc;
}
