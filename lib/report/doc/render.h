/* The renderers behind kt_doc_render(). */
#ifndef KT_DOC_RENDER_H
#define KT_DOC_RENDER_H

#include "report/doc/table.h"

void kt_render_text(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out);
void kt_render_json(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out);
void kt_render_csv(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out);

#endif
