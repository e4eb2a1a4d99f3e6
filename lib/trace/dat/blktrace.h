/* The blk tracer's records, for which the kernel offers no format file. */
#ifndef KT_DAT_BLKTRACE_H
#define KT_DAT_BLKTRACE_H

#include "trace/schema.h"

/* The id that such records would have, or -1 if it is unknown or has a format already. */
int kt_blktrace_id(const struct kt_schema *schema);
/* If @data is such a record, adds ftrace:blktrace in its layout and returns 1. Else 0 or -ENOMEM.
 */
int kt_blktrace_learn(struct kt_schema *schema, const u8 *data, u32 size);

#endif
