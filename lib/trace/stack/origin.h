/* From an address to the file that its code came from. */
#ifndef KT_STACK_ORIGIN_H
#define KT_STACK_ORIGIN_H

#include "symbols/elf.h"
#include "trace/stack/symbolize.h"

struct kt_code_origin {
	struct kt_module *module; /* lives as long as the trace; NULL where nothing is mapped */
	u64 offset;		  /* into its file */
};

struct kt_code_origin kt_origin_of(struct kt_trace *trace, int tid, u64 addr);
/* As kt_symbolize_user(), but a function that only has bounds counts as one with a name. */
struct kt_symbol kt_symbolize_code(struct kt_trace *trace, int tid, u64 addr, bool is_return);

/*
 * The file of @module. A live trace has it open. For a recording it may be opened by its path,
 * and then *@opened is set too, for the caller to close.
 */
int kt_origin_file(const struct kt_module *module, struct kt_elf **elf, struct kt_elf **opened,
		   struct kt_err *err);

#endif
