/*
 * Where a thread is now, from /proc and its memory. It is neither stopped nor signalled, so no call
 * of its is interrupted. Ids are those of /proc.
 */
#ifndef KT_CAPTURE_GLIMPSE_H
#define KT_CAPTURE_GLIMPSE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/map.h"
#include "symbols/unwind.h"
#include "trace/process/procs.h"

/* Two equal pulses of a thread that is not 'R' show that it has not run in between. */
struct kt_pulse {
	char state; /* as in ps(1); 0 if there is no such thread */
	u64 sleeps, preemptions;
};

/* Leaves the thread's status file in @status. */
struct kt_pulse kt_pulse_take(int tid, struct kt_buf *status);

static inline bool kt_pulse_is_still(struct kt_pulse a, struct kt_pulse b)
{
	return a.state && a.state != 'R' && a.state == b.state && a.sleeps == b.sleeps &&
	       a.preemptions == b.preemptions;
}

/* All but the pulse is empty for a thread that would not keep still, or may not be read. */
struct kt_glimpse {
	struct kt_pulse pulse;
	bool denied;
	struct kt_blocked_regs regs;
	s64 nr;		    /* of its system call, if regs.in_call */
	const char *kernel; /* lines of "function+0x1c/0x80", innermost first; never NULL */
	struct kt_stack user;
};

/* Set the first two. It holds what its glimpses point to. */
struct kt_glimpser {
	struct kt_procs *procs; /* is given each process, with its mappings */
	size_t stack_bytes;

	struct kt_unwinder *unwinder;
	struct kt_map readable; /* by pid */
	struct kt_arena arena;
	struct kt_buf text, status, stack;
};

/* Returns 0 or -ENOMEM. The thread's status file is left in glimpser->status. */
int kt_glimpse(struct kt_glimpser *glimpser, int pid, int tid, struct kt_glimpse *glimpse);
/*
 * False if a look at the memory of @pid has not come back: a thread that is stuck in the kernel can
 * hold its lock. Its mappings and its command line would then hang their reader too.
 */
bool kt_glimpser_can_read(struct kt_glimpser *glimpser, int pid);
void kt_glimpser_fini(struct kt_glimpser *glimpser);

/* Copies memory of another process, and returns how much; less where the mapping ends. */
size_t kt_peek(int tid, u64 addr, void *to, size_t len);

#endif
