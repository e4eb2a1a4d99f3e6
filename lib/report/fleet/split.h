/* Answers from a source that merges hosts, made one host at a time: equal pids never meet. */
#ifndef KT_FLEET_SPLIT_H
#define KT_FLEET_SPLIT_H

#include "report/profile/profile.h"
#include "report/views/analysis.h"

/* As kt_analyse(), which it is for any other source. */
int kt_analyse_hosts(const struct kt_view *view, const struct kt_analysis_options *options,
		     struct kt_source *source, struct kt_filter *filter, struct kt_doc *doc,
		     struct kt_err *err);
/* As kt_profile_export(), but @source has no stacks yet, and must span hosts. */
int kt_profile_export_hosts(struct kt_source *source, const struct kt_profile_options *options,
			    const char *path, struct kt_err *err);

#endif
