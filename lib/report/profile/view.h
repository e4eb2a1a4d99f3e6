/* The tables of a profile. */
#ifndef KT_PROFILE_VIEW_H
#define KT_PROFILE_VIEW_H

#include "report/calltree/calltree.h"

struct kt_profile_view {
	enum kt_format format;
	bool tree, callers, lines, by_total;
	const char *function; /* at which the first three start, or NULL */
	const char *annotate; /* the function whose code is shown, or NULL */
	u64 top;	      /* rows in a list; 0 for what suits the format */
	double min_percent;
};

int kt_profile_doc(const struct kt_calltree *tree, const struct kt_profile_view *view,
		   struct kt_doc *doc, struct kt_err *err);

#endif
