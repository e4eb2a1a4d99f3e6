/* The files that a finished call tree can become. Each appends to @out, and sets its `failed`. */
#ifndef KT_CALLTREE_FORMATS_H
#define KT_CALLTREE_FORMATS_H

#include "report/calltree/calltree.h"

void kt_calltree_folded(const struct kt_calltree *tree, struct kt_buf *out);
void kt_calltree_svg(const struct kt_calltree *tree, struct kt_buf *out);
void kt_calltree_html(const struct kt_calltree *tree, struct kt_buf *out);
void kt_calltree_pprof(const struct kt_calltree *tree, struct kt_buf *out);
void kt_calltree_callgrind(const struct kt_calltree *tree, struct kt_buf *out);

#endif
