/*
 * The instructions at which a call of a function can be seen to end, without touching its stack.
 *
 * Most calls end at a return instruction of the function's own. One that makes a tail call ends
 * when the function that it jumps to does, so the exits of that one are listed too, as late ones.
 * They count only for a call that has jumped, which its stack pointer and return address tell.
 * Where the jump cannot be followed, the call ends as it comes back to its caller.
 */
#ifndef KT_EXITS_H
#define KT_EXITS_H

#include "symbols/code.h"

enum kt_exit_kind {
	KT_EXIT_RETURN,
	KT_EXIT_JUMP,	/* it may go on in a function whose exits are listed */
	KT_EXIT_LEAVE,	/* it goes on in an unknown one */
	KT_EXIT_MAYBE,	/* it may do so */
	KT_EXIT_RESUME, /* the instruction after a direct call; always late */
	KT_EXIT_AGAIN,	/* it may go to the first instruction, which is then no new call */
};

struct kt_exit {
	u64 addr;
	enum kt_exit_kind kind;
	bool late;
	bool unreached; /* a resume after a call that never comes back: it takes no probe */
};

struct kt_exits {
	KT_VEC(struct kt_exit) list; /* by address; each that is reached starts an instruction */
	const char *uncertain;	     /* why some may be missing, as a clause; or NULL */
	u64 uncertain_at;
};

/* Fills a zeroed @exits, whose list the caller frees. Returns 0 or -ENOMEM. */
int kt_exits_find(struct kt_machine_code *code, u64 function, struct kt_exits *exits);

/*
 * The first instruction that each call runs once, and that can be probed. In Go, it is the one
 * after the check of the stack's size.
 */
u64 kt_entry_find(struct kt_machine_code *code, u64 function);

/* Whether an instruction that starts so has a segment or lock prefix, or is a vector one. */
static inline bool kt_x86_defies_probe(u8 byte)
{
	static const u8 firsts[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5 };

	return memchr(firsts, byte, sizeof(firsts));
}

#endif
