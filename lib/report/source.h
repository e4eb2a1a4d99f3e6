/* A function's source, with the lines that can be probed and the variables at each. */
#ifndef KT_REPORT_SOURCE_H
#define KT_REPORT_SOURCE_H

#include "plan/plan.h"
#include "report/doc/table.h"

/* @what is FUNCTION[@SOURCE] or SOURCE. Without a @file it is the kernel's, after any "MODULE:". */
int kt_source_table(struct kt_plan *plan, const char *file, const char *what, struct kt_doc *doc,
		    struct kt_err *err);

#endif
