/* A function's source, with the lines that can be probed and the variables at each. */
#ifndef KT_REPORT_SOURCE_H
#define KT_REPORT_SOURCE_H

#include "plan/plan.h"
#include "report/doc/table.h"

/* The lines of a source file. A zeroed one has none. */
struct kt_source_text {
	struct kt_buf text;
	kt_strings lines;
};

/* Notes in @doc a file that cannot be read, which then has no lines. Returns 0 or -ENOMEM. */
int kt_source_text_read(struct kt_source_text *source, const char *path, struct kt_doc *doc);
void kt_source_text_fini(struct kt_source_text *source);
/* Lines count from 1. NULL if there is no such line, or no @source. */
const char *kt_source_text_line(const struct kt_source_text *source, u32 number);
/* Appends @line, which may be NULL, with its tabs expanded and cut to fit a table. */
void kt_source_line_shown(struct kt_buf *out, const char *line);

/* @what is FUNCTION[@SOURCE] or SOURCE. Without a @file it is the kernel's, after any "MODULE:". */
int kt_source_table(struct kt_plan *plan, const char *file, const char *what, struct kt_doc *doc,
		    struct kt_err *err);

#endif
