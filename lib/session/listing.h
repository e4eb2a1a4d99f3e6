/* What can be traced, as tables. */
#ifndef KT_LISTING_H
#define KT_LISTING_H

#include "plan/plan.h"
#include "report/doc/table.h"

enum kt_listing_kind {
	KT_LIST_EVENTS,
	KT_LIST_FUNCTIONS,
	KT_LIST_TRACERS,
	KT_LIST_SCRIPTS,
	KT_NR_LISTINGS,
};

struct kt_listing {
	bool kinds[KT_NR_LISTINGS]; /* none: events, or with @what, whatever that suggests */
	const char *what;	    /* a word, a glob, a file, a probe or a probe point; or NULL */
	const char *within;	    /* a word or a glob to look for in the file @what; or NULL */
};

/* Adds a table for each kind of thing found. Finding nothing is -ENOENT. */
int kt_list(struct kt_plan *plan, const struct kt_listing *listing, struct kt_doc *doc,
	    struct kt_err *err);

#endif
