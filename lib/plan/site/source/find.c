/* Takes a query apart, and puts it to each file or module that it names. */
#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include "base/words.h"
#include "plan/site/source/source.h"

bool kt_is_source_file(const char *text)
{
	static const char *const suffixes[] = { "c",   "h",   "cc", "cpp", "cxx", "C", "hh", "hpp",
						"hxx", "tcc", "rs", "go",  "S",	  "s", "inc" };
	const char *dot = strrchr(text, '.');

	return dot && kt_is_one_of(dot + 1, suffixes);
}

bool kt_is_line_list(const char *text)
{
	return !fnmatch("?(+)+([0-9])?(-+([0-9]))*(,+([0-9])?(-+([0-9])))", text, FNM_EXTMATCH) ||
	       kt_streq(text, "*");
}

static int parse(struct kt_finder *finder)
{
	const char *pattern = finder->query->pattern;
	char *text = kt_arena_strdup(&finder->plan->arena, pattern), *at, *colon;

	if (!text)
		return kt_nomem(finder->err);
	finder->function = text;
	at = strchr(text, '@');
	colon = strrchr(at ?: text, ':');
	if (colon && colon > text && colon[-1] != ':' && (at || kt_is_line_list(colon + 1))) {
		*colon = '\0';
		finder->lines = colon + 1;
	}
	/* In a program, it may also be NAME@VERSION. */
	if (at && (finder->query->kind == KT_SITE_KERNEL || finder->lines || strpbrk(at, "/*") ||
		   kt_is_source_file(at))) {
		*at = '\0';
		finder->file = at + 1;
	}
	if (!*text || (finder->file && !*finder->file) ||
	    (finder->lines && !kt_is_line_list(finder->lines)))
		return kt_mistake(
			finder->err,
			"'%s' is not FUNCTION@FILE:LINES, where the lines are such as 120, 120-130, +3 or *",
			pattern);
	finder->glob = kt_is_glob(text) && strcspn(text, "*?[") < strcspn(text, "(") &&
		       !strstr(text, "operator");
	return 0;
}

static int find_in_image(struct kt_finder *finder)
{
	const struct kt_site_query *query = finder->query;
	bool statement = query->what == KT_FIND_STATEMENT || query->what == KT_FIND_NEAREST;
	int (*find)(struct kt_finder *) = query->what == KT_FIND_LABEL	? kt_find_labels :
					  query->what == KT_FIND_CALLEE ? kt_find_callees :
									  kt_find_statements;

	if (query->what == KT_FIND_PLT)
		return kt_find_stubs(finder);
	if (query->what <= KT_FIND_INLINE || (statement && !finder->lines))
		return kt_find_entries(finder);
	if (!finder->image || !kt_binary_dwarf(finder->image))
		return kt_needs_dwarf(finder->image,
				      statement ? "a probe on a line" : "a probe within a function",
				      finder->err);
	return find(finder);
}

static int find_in_file(struct kt_finder finder, const char *file)
{
	struct kt_site_query query = *finder.query;

	query.where = file;
	finder.query = &query;
	if (query.kind == KT_SITE_MARK)
		return kt_sites_mark(finder.plan, file, query.detail, query.pattern, finder.sites,
				     finder.err);
	return kt_binary_open(finder.plan, file, &finder.image, finder.err) ?:
									      find_in_image(&finder);
}

/* Files that are no programs, or have no match, are passed over; so are more names for one. */
static int find_in_files(struct kt_finder *finder, const char *pattern)
{
	KT_AUTO_MAP struct kt_map seen = { 0 };
	KT_CLEANUP(globfree) glob_t found = { 0 };
	size_t before = finder->sites->len;
	int rc = glob(pattern, 0, NULL, &found) == GLOB_NOSPACE ? kt_nomem(finder->err) : 0;

	for (size_t i = 0; i < found.gl_pathc && (!rc || rc == -ENOENT); i++) {
		struct kt_binary *binary;

		if (kt_binary_open(finder->plan, found.gl_pathv[i], &binary, NULL) ||
		    kt_map_get_int(&seen, binary->file.st_ino ^ binary->file.st_dev << 40))
			continue;
		rc = kt_map_put_int(&seen, binary->file.st_ino ^ binary->file.st_dev << 40) ?
			     find_in_file(*finder, binary->path) :
			     kt_nomem(finder->err);
	}
	if (!rc && !seen.len) {
		kt_err_set(finder->err, true, "no program or library matches '%s'", pattern);
		return -ENOENT;
	}
	return rc == -ENOENT && finder->sites->len > before ? 0 : rc;
}

/* Symbols say which modules have a function. For anything else, each has to be asked. */
static int find_in_modules(struct kt_finder finder)
{
	const struct kt_site_query *whole = finder.query;
	struct kt_site_query query = *whole;
	size_t count, before = finder.sites->len;
	const struct kt_kallsyms *syms;
	const struct kt_ksym *all;
	char *glob = kt_arena_strdup(&finder.plan->arena, whole->where);
	int rc = glob ? kt_plan_kallsyms(finder.plan, &syms, finder.err) : kt_nomem(finder.err);
	KT_AUTO_MAP struct kt_map seen = { 0 };

	if (rc)
		return rc;
	for (char *dash = glob; !strchr(glob, '[') && (dash = strchr(dash, '-'));)
		*dash = '_';
	finder.query = &query;
	all = kt_kallsyms_all(syms, &count);
	for (size_t i = 0; i < count && (!rc || rc == -ENOENT); i++) {
		query.where = all[i].module;
		if (!query.where || (i && query.where == all[i - 1].module) ||
		    fnmatch(glob, query.where, 0) || kt_map_get_str(&seen, query.where))
			continue;
		finder.image = kt_kernel_image(finder.plan, query.where);
		rc = kt_map_put_str(&seen, query.where) ? find_in_image(&finder) :
							  kt_nomem(finder.err);
	}
	if (!rc && !seen.len) {
		kt_err_set(finder.err, true, "no module '%s' is loaded; load it with modprobe",
			   whole->where);
		return -ENOENT;
	}
	return rc == -ENOENT && finder.sites->len > before ? 0 : rc;
}

static int find_in_kernel(struct kt_finder *finder)
{
	const struct kt_site_query *query = finder->query;
	const char *module = query->where;

	if (query->what <= KT_FIND_CALL && !finder->file && !finder->lines &&
	    (finder->glob || kt_wants_only_symbols(query)))
		return kt_sites_kernel(finder->plan, module, query->pattern, query->is_return,
				       finder->sites, finder->err);
	if (!module || kt_streq(module, "kernel") || kt_streq(module, "vmlinux"))
		finder->image = kt_kernel_image(finder->plan, NULL);
	else if (kt_kernel_image(finder->plan, NULL))
		return find_in_modules(*finder);
	return find_in_image(finder);
}

int kt_sites_find(struct kt_plan *plan, const struct kt_site_query *query, kt_probe_sites *sites,
		  struct kt_err *err)
{
	struct kt_finder finder = { plan, query, .sites = sites, .err = err };
	const char *file = query->where;
	int rc = query->kind == KT_SITE_MARK ? 0 : parse(&finder);

	if (rc)
		return rc;
	if (query->kind == KT_SITE_KERNEL)
		return find_in_kernel(&finder);
	if (file && kt_is_glob(file) && access(file, F_OK))
		return find_in_files(&finder, strchr(file, '/')				  ? file :
					      kt_arena_printf(&plan->arena, "./%s", file) ?:
											    file);
	return find_in_file(finder, file);
}
