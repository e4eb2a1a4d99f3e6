/* Where each architecture keeps arguments, in the names that tracefs has for its registers. */
#ifndef KT_ABI_H
#define KT_ABI_H

#include "base/base.h"

#define KT_SYSCALL_ARGS 6

/* A register, the memory at an offset from one, a constant, or the memory at a symbol. */
struct kt_storage {
	enum {
		KT_LOCATION_UNKNOWN,
		KT_LOCATION_REGISTER,
		KT_LOCATION_MEMORY,
		KT_LOCATION_CONSTANT,
		KT_LOCATION_SYMBOL,
	} kind;
	const char *name; /* the register, without its %, or the symbol */
	s64 value;	  /* the offset, or the constant */
	u8 shift;	  /* in bits, for a register such as %ah */
};

struct kt_abi {
	u16 machine;		     /* EM_* */
	const char *const *args;     /* ends with NULL, as the next two do */
	const char *const *go_args;  /* Go has a convention of its own */
	const char *const *by_dwarf; /* by DWARF's numbers */
	const char *result;
	u8 first_stack_arg;    /* its offset from the stack pointer, at entry */
	bool result_takes_arg; /* the address of a large result is a hidden first argument */
	const char *syscall_prefix;
	u16 syscall_args[KT_SYSCALL_ARGS]; /* offsets in struct pt_regs */
	/* Reads an assembler operand, as a USDT note has it. May cut @text, and point into it. */
	struct kt_storage (*operand)(const struct kt_abi *abi, char *text);
};

/* NULL for an architecture that has no row. */
const struct kt_abi *kt_abi_of(u16 machine);
const struct kt_abi *kt_abi_native(void);

/* Of the integer argument with @index, from 0, as a function is entered. */
struct kt_storage kt_abi_argument(const struct kt_abi *abi, size_t index, bool go);
/* NULL if DWARF's register @number is not one that a probe can read. */
const char *kt_abi_register(const struct kt_abi *abi, u64 number);

#endif
