/* The code that a flame graph's page carries, for web/code.js. */
#ifndef KT_CODE_PAGE_H
#define KT_CODE_PAGE_H

#include "report/code/samples.h"

/* Appends a JSON array: name, module and annotated text of the busiest functions. Takes NULL. */
void kt_code_page_data(const struct kt_code_samples *samples, struct kt_buf *out);

#endif
