/* Private to the decoder: matching an argument with the captured memory that it points to. */
#ifndef KT_SYSCALL_POINTEE_H
#define KT_SYSCALL_POINTEE_H

#include "trace/decode/syscall/shapes.h"
#include "trace/decode/syscall/stream.h"

struct kt_pointee {
	const u8 *bytes;
	size_t len; /* how many were captured, which may be more than belong to it */
	u64 count;  /* of items; of bytes, for a shape without a size */
	bool late;  /* captured at the return */
};

/* What the call was given; or if it only writes there, what it wrote. False if that is unknown. */
bool kt_pointee_of(const struct kt_syscall_step *step, const struct kt_use *use,
		   struct kt_pointee *pointee);
/* What a call that succeeded left there. */
bool kt_pointee_after(const struct kt_syscall_step *step, const struct kt_use *use,
		      struct kt_pointee *pointee);
/* Fills in bytes and len, for a pointer that lies in a structure. Set late first. */
bool kt_pointee_at(const struct kt_syscall_step *step, u64 address, struct kt_pointee *pointee);

#endif
