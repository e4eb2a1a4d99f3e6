/* Private to the decoder: writing what an argument points to. */
#ifndef KT_SYSCALL_SHOW_H
#define KT_SYSCALL_SHOW_H

#include "trace/decode/syscall/shapes.h"
#include "trace/decode/syscall/stream.h"

/* Appends it as strace does. False, with nothing appended, if the trace does not hold it. */
bool kt_show_pointee(struct kt_buf *out, const struct kt_syscall_step *step,
		     const struct kt_use *use);

#endif
