/* Walks a copy of a user stack by call frame information. */
#ifndef KT_UNWIND_H
#define KT_UNWIND_H

#include "symbols/abi.h"
#include "symbols/mapping.h"

/* All that /proc gives of a thread that is off its CPU. */
struct kt_blocked_regs {
	u64 sp, pc;
	bool in_call;
	u64 args[KT_SYSCALL_ARGS];
};

struct kt_user_state {
	const u64 *regs;   /* those of kt_unwind_regs_mask(), in perf's order */
	const void *stack; /* the bytes from the stack pointer up */
	size_t stack_len;
	const struct kt_mapping *(*mapping)(void *ctx, u64 addr); /* NULL where nothing is mapped */
	void *ctx;
	const struct kt_blocked_regs *blocked; /* if not NULL, in place of @regs */
};

/* For perf_event_attr.sample_regs_user. */
u64 kt_unwind_regs_mask(void);
/* Which of those holds the first argument of a system call, for as long as the call lasts. */
unsigned int kt_unwind_first_arg(void);

struct kt_unwinder *kt_unwinder_new(void);
void kt_unwinder_free(struct kt_unwinder *unwinder);

/* Ends a stack that goes on past the copied bytes, or past the most frames that are kept. */
#define KT_IP_TRUNCATED UINT64_MAX
/* Comes before callers that were found by searching the stack, for want of the frame pointer. */
#define KT_IP_GUESSED (UINT64_MAX - 1)

/*
 * Stores the instruction pointer and then each return address; returns how many. Addresses that a
 * signal put on the stack follow no call, and are stored plus one so that they can be looked up as
 * return addresses are. The paths of mappings must not move while @unwinder lives.
 */
size_t kt_unwind(struct kt_unwinder *unwinder, const struct kt_user_state *user, u64 *ips,
		 size_t max);

#endif
