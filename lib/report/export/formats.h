/* What the formats behind report/export/export.h share. */
#ifndef KT_EXPORT_FORMATS_H
#define KT_EXPORT_FORMATS_H

#include "report/export/export.h"
#include "trace/fields.h"
#include "trace/print/json.h"

/* Appends the event's name; a loss is "ktrace:lost". */
static inline void kt_export_label(const struct kt_record *rec, struct kt_buf *out)
{
	if (rec->kind == KT_RECORD_LOST)
		kt_buf_puts(out, "ktrace:lost");
	else
		kt_event_label(rec->event, out);
}

/* A zeroed one is ready. */
struct kt_clickhouse {
	const struct kt_trace *trace; /* of the last record, as are the next four */
	const char *host;
	s64 epoch, moved;
	u64 ts;
	struct kt_map alike; /* how often each row has come at that time */
	struct kt_buf cell;
};

int kt_clickhouse_add(struct kt_clickhouse *rows, const struct kt_record *rec, struct kt_buf *out);
void kt_clickhouse_fini(struct kt_clickhouse *rows);

struct kt_perfetto;

struct kt_perfetto *kt_perfetto_new(void);
/* Has @p write one host's processes into the output of @first, which must be finished last. */
void kt_perfetto_share(struct kt_perfetto *p, struct kt_perfetto *first, const char *host,
		       size_t index);
void kt_perfetto_free(struct kt_perfetto *perfetto);
int kt_perfetto_add(struct kt_perfetto *perfetto, const struct kt_record *rec, bool selected,
		    struct kt_buf *out);
void kt_perfetto_finish(struct kt_perfetto *perfetto, struct kt_buf *out);

#endif
