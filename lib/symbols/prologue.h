/* What a function's code says of its frame, for unwinding with registers that are not known. */
#ifndef KT_PROLOGUE_H
#define KT_PROLOGUE_H

#include "symbols/elf.h"

/* Addresses are link-time ones, in a file for this machine. */

/* The start of the function that holds @addr, by .eh_frame or else a symbol; 0 if unknown. */
u64 kt_function_start(struct kt_elf *elf, u64 addr);
/* What the function at @start first takes off the stack pointer, pushes apart; 0 if unknown. */
u64 kt_prologue_locals(const struct kt_elf *elf, u64 start);
/* Whether a call ends just before @addr. *@target is 0 if that is computed. */
bool kt_follows_call(const struct kt_elf *elf, u64 addr, u64 *target);

#endif
