/* The copies of functions within one function's code: search.c finds them, places.c their places.
 */
#ifndef KT_DWARF_COPIES_H
#define KT_DWARF_COPIES_H

#include "symbols/dwarf/entries.h"

struct kt_copy {
	Dwarf_Die die;
	const char *name; /* NULL unless it is wanted */
};

/* The first is the function itself, and the others are inlined in it. */
typedef KT_VEC(struct kt_copy) kt_copies;

/* Appends what @query asks for, of the wanted copies. Returns 0 or -ENOMEM. */
int kt_copies_places(const kt_copies *copies, const struct kt_source_query *query,
		     kt_source_places *places);

#endif
