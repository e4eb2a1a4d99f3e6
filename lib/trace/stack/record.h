/* Reads the addresses out of each kind of stack record. */
#ifndef KT_STACK_RECORD_H
#define KT_STACK_RECORD_H

#include "trace/record.h"

enum kt_stack_kind {
	KT_STACK_NONE,
	KT_STACK_OWN,
	KT_STACK_KERNEL,
	KT_STACK_USER,
};

struct kt_stack_format {
	enum kt_stack_kind kind;
	const struct kt_field *ips, *count; /* NULL in text */
};

typedef KT_VEC(u64) kt_addresses;

struct kt_stack_parts {
	kt_addresses kernel, user;
};

void kt_stack_format_of(const struct kt_event *event, struct kt_stack_format *format);
/* Appends to @parts. Returns 0 or -ENOMEM. */
int kt_stack_record_read(const struct kt_stack_format *format, const struct kt_record *rec,
			 struct kt_stack_parts *parts);
/* For a sample of perf's that has no call chain: a stack of the one frame that it hit, in @addr. */
int kt_stack_of_text_sample(const struct kt_record *rec, u64 *addr, struct kt_stack *stack);
/* The stack of the event @rec, without the frames of the tracer itself. */
struct kt_stack kt_stack_parts_view(const struct kt_stack_parts *parts,
				    const struct kt_record *rec);

/* Whether a function is one of those between a probed function and the taking of its stack. */
bool kt_is_tracer_frame(const char *name);
/* Whether it is the mark that the kernel leaves for a trampoline, as text has it. */
bool kt_is_junk_frame(const char *name, size_t len);

#endif
