/* The parts of a page that has no script. Each function appends to @out. */
#ifndef KT_DOC_HTML_H
#define KT_DOC_HTML_H

#include "report/doc/table.h"

/* Only @text is escaped. */
void kt_html_text(struct kt_buf *out, const char *before, const char *text, const char *after);
/* All up to the heading, which is @title and @subject. @style is the page's own embedded sheet. */
void kt_html_begin(struct kt_buf *out, const char *title, const char *subject, const char *style);
/* A section, with the rows' details and histograms. */
void kt_html_table(struct kt_buf *out, const struct kt_table *table);

#endif
