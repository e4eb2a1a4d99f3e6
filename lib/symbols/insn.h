/* The instruction decoder, for x86 and arm64. Capstone is loaded when the first one is opened. */
#ifndef KT_INSN_H
#define KT_INSN_H

#include "base/base.h"

enum kt_insn_kind {
	KT_INSN_OTHER,
	KT_INSN_RETURN,
	KT_INSN_CALL, /* @target is 0 if it goes through a register or memory */
	KT_INSN_JUMP,
	KT_INSN_CONDITIONAL,
	KT_INSN_INDIRECT, /* a jump through a register or memory */
	KT_INSN_TRAP,	  /* ud2, int3, hlt, brk */
};

struct kt_insn {
	u64 addr;
	u64 target; /* of a direct call, jump or conditional; else 0 */
	u64 data;   /* the address in an operand relative to %rip, such as a GOT slot; else 0 */
	u8 len;
	enum kt_insn_kind kind;
	char text[200]; /* "movq 8(%rdi), %rax": AT&T's syntax on x86, as objdump and perf have it
			 */
};

struct kt_decoder; /* for one thread at a time */

/* @machine is EM_X86_64, EM_386 or EM_AARCH64; any other is -EOPNOTSUPP. */
int kt_decoder_open(int machine, struct kt_decoder **decoder, struct kt_err *err);
void kt_decoder_close(struct kt_decoder *decoder); /* takes NULL */

/*
 * The instruction that starts the @size bytes at @code, which are loaded at @addr. False if it is
 * cut short or unknown, and then nothing says where the next one starts. An instruction that is
 * newer than capstone, but whose length and kind follow from its encoding, has the text
 * "(unknown)".
 */
bool kt_insn_decode(struct kt_decoder *decoder, const void *code, size_t size, u64 addr,
		    struct kt_insn *insn);

#endif
