/* Source lines and inlined calls, from DWARF. */
#ifndef KT_LINES_H
#define KT_LINES_H

#include "symbols/elf.h"

struct kt_line {
	const char *name, *linkage_name; /* of the function; either may be NULL */
	const char *file;		 /* NULL if unknown */
	u32 line;
};

/* NULL if @elf has no DWARF. It must outlive the result. */
struct kt_line_table *kt_lines_new(struct kt_elf *elf);
void kt_lines_free(struct kt_line_table *lines);

/*
 * Stores where @addr is, and then the call site of each function that was inlined on the way
 * there: the last is in the function that was not. Returns how many; 0 if DWARF does not say.
 */
size_t kt_lines_find(struct kt_line_table *lines, u64 addr, struct kt_line *found, size_t max);

/* The function whose code, or a separate part of it, starts at @addr. */
bool kt_lines_function(struct kt_line_table *lines, u64 addr, Dwarf_Die *die);
/* Moves @function to the innermost call that is inlined in it at @addr, if there is one. */
void kt_lines_innermost(Dwarf_Die *function, u64 addr);

#endif
