/* The counts of `ktrace stat`, as a document. */
#ifndef KT_REPORT_STAT_H
#define KT_REPORT_STAT_H

#include "aggregate/stat.h"
#include "report/doc/table.h"

/* Adds the counters as last read, and the figures that follow from them. */
void kt_stat_doc_counters(const struct kt_stat *stat, u64 span_ns, struct kt_doc *doc);
/* Reads @stat, and adds what was counted in the last @span_ns. */
int kt_stat_doc(struct kt_stat *stat, bool last, u64 span_ns, struct kt_doc *doc,
		struct kt_err *err);

#endif
