/* Searches what can be traced. */
#ifndef KT_SESSION_LISTING_H
#define KT_SESSION_LISTING_H

#include "plan/site/site.h"
#include "script/tool.h"

enum kt_listing_kind {
	KT_LIST_EVENTS,
	KT_LIST_FUNCTIONS,
	KT_LIST_TRACERS,
	KT_LIST_SCRIPTS,
	KT_NR_LISTINGS,
	/* These come only from a file or a probe point. */
	KT_LIST_MARKS = KT_NR_LISTINGS,
	KT_LIST_POINTS,
};

/* "events", "functions" and so on. */
extern const char *const kt_listing_names[];

struct kt_listed {
	enum kt_listing_kind kind;
	const char *name;
	const char *detail; /* fields, a signature, a question or variables; or NULL */
	const struct kt_probe_site *site; /* of a function or a mark */
	const struct kt_tool *tool;	  /* of a script */
};

struct kt_listing {
	bool kinds[KT_NR_LISTINGS]; /* none: events, or with @what, whatever that suggests */
	const char *what;	    /* a word, a glob, a file, a probe or a probe point; or NULL */
	const char *within;	    /* a word or a glob to look for in the file @what; or NULL */
	int (*take)(void *ctx, const struct kt_listed *item); /* returns 0 or -errno */
	void *ctx;
	struct kt_log gaps; /* told of a kind that could not be searched */
};

/* What is found comes kind by kind. Finding nothing is -ENOENT. */
int kt_list(struct kt_plan *plan, const struct kt_listing *listing, struct kt_err *err);

#endif
