/* A record as JSON. */
#ifndef KT_PRINT_JSON_H
#define KT_PRINT_JSON_H

#include "trace/trace.h"

/*
 * One line, with its newline:
 * {"ts":NANOSECONDS,"cpu":N,"tid":N,"comm":"…","event":"system:name","fields":{…}}
 * A loss is the event "ktrace:lost", whose field "count" is null if unknown.
 */
void kt_record_json(const struct kt_record *rec, struct kt_buf *out);
/* Only {"NAME":VALUE,…} */
void kt_fields_json(const struct kt_record *rec, struct kt_buf *out);

#endif
