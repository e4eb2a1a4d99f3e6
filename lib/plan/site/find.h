/*
 * Sites as a user names them. kt_sites_kernel() and kt_sites_user() go by symbols alone; this adds
 * what DWARF knows, where there is any: inlined copies, source files, lines and labels.
 */
#ifndef KT_SITE_FIND_H
#define KT_SITE_FIND_H

#include "plan/site/site.h"

struct kt_site_query {
	enum kt_site_kind kind;
	/* A module, or a file, as site.h takes them; a path may be a glob. */
	const char *where;
	/* FUNCTION[@FILE[:LINES]]. LINES is a list of N, N-M, +N or *. Or a mark, or an import. */
	const char *pattern;
	enum {
		KT_FIND_FUNCTION,  /* its entry, also where it is inlined */
		KT_FIND_CALL,	   /* only where it is not */
		KT_FIND_INLINE,	   /* only where it is */
		KT_FIND_STATEMENT, /* the lines */
		KT_FIND_NEAREST,   /* those, or the next line that has code */
		KT_FIND_LABEL,	   /* the labels in it that match @detail */
		KT_FIND_CALLEE,	   /* its calls of the functions that match @detail */
		KT_FIND_PLT,	   /* the file's stub for a function of another */
	} what;
	const char *detail; /* for a mark, its provider or NULL */
	bool by_symbols;    /* a plain name is not looked for in DWARF at all */
	bool is_return;	    /* inlined copies have none, which is noted as a doubt */
};

/* Appends to @sites, and fails, as kt_sites_kernel() does. */
int kt_sites_find(struct kt_plan *plan, const struct kt_site_query *query, kt_probe_sites *sites,
		  struct kt_err *err);

/* Whether @text, after an @ or a colon, is a source file and not a version or a function. */
bool kt_is_source_file(const char *text);
/* Whether @text is LINES. */
bool kt_is_line_list(const char *text);

/* Where the source file of a site with a ->source was compiled; NULL if unknown. */
const char *kt_site_source_path(const struct kt_probe_site *site);

#endif
