/* Inside the text reader: the arguments of a system call. */
#ifndef KT_TEXT_SYSCALL_H
#define KT_TEXT_SYSCALL_H

#include "trace/text/parse.h"

/*
 * Splits "fd: 3, buf: 7ffc0, count: 10". What newer kernels copy from behind a pointer becomes the
 * field __NAME_val, as in their records.
 */
void kt_text_split_arguments(struct kt_text_span s, struct kt_text_fields *fields);
/* "O_WRONLY|O_CREAT", by this machine's values. */
bool kt_text_parse_open_flags(struct kt_text_span s, u64 *value);

#endif
