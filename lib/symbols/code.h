/* The machine code of an ELF file: its instructions, where its functions lie, and who calls them.
 */
#ifndef KT_CODE_H
#define KT_CODE_H

#include "base/vec.h"
#include "symbols/elf.h"
#include "symbols/insn.h"

/* A direct call or jump. */
struct kt_branch {
	u64 target, addr;
};

struct kt_code_segment {
	struct kt_range range;
	const u8 *bytes;
};

struct kt_machine_code {
	struct kt_elf *elf;
	int machine;
	bool is_go;
	bool catches; /* it has exception handlers, which no branch leads to */
	u8 pushed;    /* the bytes that a call puts on the stack */

	/* Private. */
	struct kt_decoder *decoder;
	KT_VEC(struct kt_code_segment) segments;
	KT_VEC(struct kt_branch) branches;
	KT_VEC(const struct kt_elf_symbol *) cold;
	bool has_branches;
};

/* @elf must outlive it. */
int kt_code_open(struct kt_elf *elf, bool is_go, struct kt_machine_code **code, struct kt_err *err);
void kt_code_close(struct kt_machine_code *code); /* takes NULL */

/* Addresses are those of link time. The bytes from @addr to the end of its segment, or NULL. */
const u8 *kt_code_bytes(const struct kt_machine_code *code, u64 addr, size_t *len);
/* False unless an instruction at @addr can be decoded, and ends by @end. */
bool kt_code_insn(struct kt_machine_code *code, u64 addr, u64 end, struct kt_insn *insn);
/* The function that holds @addr, by its symbol or its call frame information. Never a PLT stub. */
bool kt_code_function(struct kt_machine_code *code, u64 addr, struct kt_range *range);
/* The symbols NAME.cold. Functions of one name in several source files have one each. */
size_t kt_code_cold_parts(const struct kt_machine_code *code, const char *name,
			  const struct kt_elf_symbol *const **parts);
/* Whether the function has anything on the stack at @addr: 1, 0, or -1 if that is not recorded. */
int kt_code_has_frame(struct kt_machine_code *code, u64 addr);
/*
 * The places whose bytes would branch to @target, if an instruction starts there: the caller must
 * check that. It leaves out x86's short jumps. Returns how many, or -ENOMEM.
 */
ssize_t kt_code_branches_to(struct kt_machine_code *code, u64 target,
			    const struct kt_branch **branches);

#endif
