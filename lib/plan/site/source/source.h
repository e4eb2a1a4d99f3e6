/* What the files behind plan/site/find.h share. */
#ifndef KT_SITE_SOURCE_H
#define KT_SITE_SOURCE_H

#include "plan/site/find.h"
#include "plan/site/resolver.h"

/* A query, taken apart, in one file or kernel module. */
struct kt_finder {
	struct kt_plan *plan;
	const struct kt_site_query *query;
	const char *function, *file, *lines; /* the last two may be NULL */
	bool glob;
	struct kt_binary *image; /* with the DWARF, if there is any */
	kt_probe_sites *sites;
	struct kt_err *err;
};

static inline bool kt_wants_only_symbols(const struct kt_site_query *query)
{
	return query->by_symbols || query->what == KT_FIND_CALL;
}

/* image.c. The debug file of the running kernel, or of a loaded @module; NULL if there is none. */
struct kt_binary *kt_kernel_image(struct kt_plan *plan, const char *module);
/* The one that describes @site, if it has DWARF; else NULL. */
struct kt_binary *kt_site_image(struct kt_plan *plan, const struct kt_probe_site *site);
/* What to add to an address in @image to get that of a site: 0 but for the kernel proper. */
u64 kt_image_bias(struct kt_plan *plan, struct kt_binary *image);
/* Says that @what needs DWARF, and how to get it. Returns -ENOENT. */
int kt_needs_dwarf(const struct kt_binary *binary, const char *what, struct kt_err *err);
/* Appends a site like @site, at @addr of the image. Code that is gone is left out. */
int kt_finder_add(struct kt_finder *finder, struct kt_probe_site site, u64 addr);
/* The same for a place in the source. @title may be NULL. */
int kt_finder_add_place(struct kt_finder *finder, const struct kt_source_place *place,
			const char *title);

/* places.c */
struct kt_source_query kt_finder_query(const struct kt_finder *finder);
/* Tries the whole name first, and then a part of it. */
int kt_finder_search(struct kt_finder *finder, struct kt_source_query query,
		     kt_source_places *places);
int kt_find_statements(struct kt_finder *finder);
int kt_find_labels(struct kt_finder *finder);
/* Keeps those of @entries whose function has one of the finder's lines. */
int kt_keep_with_lines(struct kt_finder *finder, kt_source_places *entries);
/* Says which part of the pattern matches nothing. Returns -ENOENT. */
int kt_finder_no_function(struct kt_finder *finder);
/* Adds "12, 14-17" for sorted numbers, which may repeat. */
void kt_list_lines(struct kt_name_list *list, const u32 *lines, size_t count);

/* functions.c */
int kt_find_entries(struct kt_finder *finder);
/* Notes the doubts that the inlined ones of @places give cause for. */
void kt_tell_of_inlined(struct kt_finder *finder, const kt_source_places *places);

/* calls.c */
int kt_find_callees(struct kt_finder *finder);
int kt_find_stubs(struct kt_finder *finder);

/* ../variables.c. NULL when memory runs out. */
struct kt_site_frame *kt_site_frame(struct kt_plan *plan, const struct kt_probe_site *site);

/* locals.c. Fills the frame of a site within a function. Returns 0 or -ENOMEM. */
int kt_load_scope(struct kt_plan *plan, const struct kt_probe_site *site,
		  struct kt_site_frame *frame);
/* A local, a global or "@NAME[@FILE]". If there is none, -ESRCH leaves the message to the caller.
 */
int kt_site_local(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		  struct kt_fetch *fetch, struct kt_err *err);
/* Says why @variable cannot be read at @site, and where it can. Returns -ENOENT. */
int kt_site_unavailable(struct kt_plan *plan, const struct kt_probe_site *site,
			const struct kt_variable *variable, struct kt_err *err);

#endif
