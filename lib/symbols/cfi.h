/* Call frame information, compiled to the rule that leads from one address to its caller. */
#ifndef KT_CFI_H
#define KT_CFI_H

#include "base/arena.h"
#include "symbols/elf.h"

#define KT_CFI_REGS 33

/* Registers by their DWARF numbers, and the copy of the stack. */
struct kt_cfi_state {
	u64 regs[KT_CFI_REGS];
	u64 stack_start;
	const u8 *stack;
	size_t stack_len;
	bool overran; /* something past the end of the copy was needed */
};

struct kt_cfi_rule {
	u8 return_reg;
	bool signal;	/* this is a signal's trampoline: the caller was interrupted */
	bool outermost; /* there is no caller */
	u32 nr_saved;
	struct kt_cfi_value {
		u8 reg;
		s64 offset; /* the CFA is @reg plus this; @reg is saved at the CFA plus this */
		const Dwarf_Op *ops; /* if not NULL, this says where instead */
		size_t nr_ops;
	} cfa, saved[];
};

/* The rule for link-time address @addr and the first @nr_regs registers; NULL if there is none. */
const struct kt_cfi_rule *kt_cfi_compile(struct kt_elf *elf, u64 addr, unsigned int nr_regs,
					 struct kt_arena *arena);
/* Gives @state the caller's registers, with the CFA in @sp_reg. False if that cannot be done. */
bool kt_cfi_step(const struct kt_cfi_rule *rule, struct kt_cfi_state *state, unsigned int sp_reg);
bool kt_cfi_read(struct kt_cfi_state *state, u64 addr, u64 *value);

#endif
