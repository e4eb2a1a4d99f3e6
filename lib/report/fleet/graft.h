/* One call tree from those of several hosts. */
#ifndef KT_FLEET_GRAFT_H
#define KT_FLEET_GRAFT_H

#include "report/calltree/calltree.h"

/*
 * Adds the stacks of @part, which was made from @trace, under a frame for @host. *@whole starts as
 * NULL, and must be finished after the last. Threads and remarks stay behind.
 */
int kt_calltree_graft(struct kt_calltree **whole, const char *host, const struct kt_calltree *part,
		      struct kt_trace *trace, struct kt_err *err);

/* Whether the format of @path is of no use without addresses, which such a tree lacks. */
static inline bool kt_calltree_needs_one_host(const char *path)
{
	return kt_calltree_writes_code(path) && !kt_ends_with(path, ".html");
}

#endif
