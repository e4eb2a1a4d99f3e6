/* Writes a stream of records, binary or text, in a format for other programs. */
#ifndef KT_EXPORT_H
#define KT_EXPORT_H

#include "trace/trace.h"

struct kt_export;

/* @format is "json", "csv", "perfetto" or "clickhouse"; any other is a kt_mistake(). */
int kt_export_new(const char *format, struct kt_export **export, struct kt_err *err);
/* Has JSON, CSV and Perfetto say which host each event is from. */
void kt_export_name_hosts(struct kt_export *export);
void kt_export_free(struct kt_export *export);

/*
 * These append to @out, which the caller flushes when it likes; they return 0 or -ENOMEM.
 * Losses are written too; ticks are ignored. The traces must last until the finish.
 */
int kt_export_add(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out);
/* For an event that a filter rejects: it may still begin or end a slice of one that passes. */
int kt_export_skip(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out);
int kt_export_finish(struct kt_export *export, struct kt_buf *out);

#endif
