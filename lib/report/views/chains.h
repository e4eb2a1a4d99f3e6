/* A recording's call chains by frequency. */
#ifndef KT_VIEWS_CHAINS_H
#define KT_VIEWS_CHAINS_H

#include "report/doc/table.h"
#include "trace/source.h"

/*
 * Adds the tree "chains": for each task name and event, the innermost function, then its callers.
 * @source comes from kt_source_with_stacks(). @top, unless 0, limits the roots.
 */
int kt_chains_report(struct kt_source *source, u64 top, struct kt_doc *doc, struct kt_err *err);

#endif
