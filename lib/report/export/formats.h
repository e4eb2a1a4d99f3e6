/* What the formats behind report/export/export.h share. */
#ifndef KT_EXPORT_FORMATS_H
#define KT_EXPORT_FORMATS_H

#include "report/export/export.h"
#include "trace/print/json.h"

struct kt_perfetto;

struct kt_perfetto *kt_perfetto_new(void);
void kt_perfetto_free(struct kt_perfetto *perfetto);
int kt_perfetto_add(struct kt_perfetto *perfetto, const struct kt_record *rec, bool selected,
		    struct kt_buf *out);
void kt_perfetto_finish(struct kt_perfetto *perfetto, struct kt_buf *out);

#endif
