/* A program's types, and where its functions' parameters are at entry. */
#ifndef KT_DWARF_H
#define KT_DWARF_H

#include "symbols/abi.h"
#include "symbols/ctype.h"
#include "symbols/elf.h"

struct kt_dwarf;

struct kt_dwarf_function {
	struct kt_signature signature;
	/* One for each parameter. Unoptimised code tells only where they are after the prologue. */
	const struct kt_storage *locations;
	bool is_c;	     /* so how a struct is passed follows from its members */
	bool own_convention; /* the compiler or the language does not keep to the platform's */
};

/* NULL if @elf has no DWARF. It must outlive the result; @abi may be NULL. */
struct kt_dwarf *kt_dwarf_new(struct kt_elf *elf, const struct kt_abi *abi);
void kt_dwarf_free(struct kt_dwarf *dwarf); /* takes NULL */

/* The function that starts at the link-time address @addr. Returns 0, -ENOENT or -ENOMEM. */
int kt_dwarf_function(struct kt_dwarf *dwarf, u64 addr, struct kt_dwarf_function *function);
/* As kt_btf_type() takes them, or "ns::name". No such type is -ENOENT, marked as a mistake. */
int kt_dwarf_type(struct kt_dwarf *dwarf, const char *name, const struct kt_ctype **type,
		  struct kt_err *err);

#endif
