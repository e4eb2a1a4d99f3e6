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

struct kt_origin_files {
	struct kt_elf *code, *debug; /* often one */
	struct kt_elf *opened;	     /* for the caller to close, even after a failure; or NULL */
	bool is_proven;		     /* to be the build that ran */
};

/* A live trace has them open. For a recording they come from --symbols, or by the module's path. */
int kt_origin_open(const struct kt_module *module, struct kt_origin_files *files,
		   struct kt_err *err);

#endif
