/* A program's types, the places of its source in its code, and the variables there. */
#ifndef KT_DWARF_H
#define KT_DWARF_H

#include "base/vec.h"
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

/* An address, as part of one copy of a function. Its strings last as long as the DWARF. */
struct kt_source_place {
	u64 addr;
	const char *function, *file; /* the file is NULL if unknown */
	u32 line, first_line;	     /* its own, and the one that declares the function */
	const char *label;
	bool inlined;
	bool starts;		/* it is the first instruction of a function that is not inlined */
	bool guessed;		/* the code there may run more or less often than the source does */
	Dwarf_Die scope, outer; /* the copy, and the function whose code holds it */
};

typedef KT_VEC(struct kt_source_place) kt_source_places;

/* Which functions to look in, and for what. */
struct kt_source_query {
	const char *function; /* a name or a glob */
	bool loose;	      /* which may leave out scopes and template arguments */
	const char *file;     /* a glob for the end of their file's path; NULL for any */
	bool no_headers;      /* only those that a unit's own file defines */
	/* Where symbols have them. In large DWARF, only the units of these may be searched. */
	const u64 *hints;
	size_t nr_hints;

	enum {
		KT_SOURCE_ENTRIES,
		KT_SOURCE_LINES,
		KT_SOURCE_LABELS,
	} what;
	const char *callee; /* if not NULL, look in what is inlined in them and matches this glob */
};

/* These append to @places in the order of the source, and return 0 or -ENOMEM. */
int kt_dwarf_search(struct kt_dwarf *dwarf, const struct kt_source_query *query,
		    kt_source_places *places);
/* The lines of the same copy as @place. */
int kt_dwarf_lines_beside(struct kt_dwarf *dwarf, const struct kt_source_place *place,
			  kt_source_places *places);
/* The function that starts at @addr. */
bool kt_dwarf_entry_at(struct kt_dwarf *dwarf, u64 addr, struct kt_source_place *place);
/* Whether @addr, in the code that holds @place, is that of its function and not of another. */
bool kt_dwarf_owns(const struct kt_source_place *place, u64 addr);
/* Where the file of @place was when it was compiled. NULL if unknown, or memory runs out. */
const char *kt_dwarf_source_path(struct kt_dwarf *dwarf, const struct kt_source_place *place);

#define KT_DWARF_MAX_LOADS 4

/* From a base, each load adds an offset and reads there. Then @addend is added. */
struct kt_dwarf_value {
	const char *reg; /* the base; NULL for 0 */
	bool in_image;	 /* the base is where link-time address 0 is loaded */
	s64 offsets[KT_DWARF_MAX_LOADS];
	u32 nr_loads;
	s64 addend;
};

struct kt_dwarf_variable {
	const char *name;
	const struct kt_ctype *type;
	bool is_parameter;
	struct kt_dwarf_value value;
	const char *unavailable; /* why it has none: KT_OPTIMISED_OUT or the like */
};

#define KT_OPTIMISED_OUT "was optimised out"

typedef KT_VEC(struct kt_dwarf_variable) kt_dwarf_variables;

/* Appends the parameters, then the locals in scope; each name once. Returns 0 or -ENOMEM. */
int kt_dwarf_variables_at(struct kt_dwarf *dwarf, const struct kt_source_place *place,
			  kt_dwarf_variables *variables);
/*
 * A variable outside functions: that of a @file, which is a glob; else the one that @place, which
 * may be NULL, sees; else any. Returns 0, -ENOENT, -ENOTUNIQ if several files have one, or -ENOMEM.
 */
int kt_dwarf_global(struct kt_dwarf *dwarf, const struct kt_source_place *place, const char *name,
		    const char *file, struct kt_dwarf_variable *variable);

#endif
