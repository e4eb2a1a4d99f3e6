/* What the files behind symbols/dwarf.h share. */
#ifndef KT_DWARF_ENTRIES_H
#define KT_DWARF_ENTRIES_H

#include <dwarf.h>

#include "base/map.h"
#include "symbols/dwarf.h"
#include "symbols/lines.h"

#define MAX_DEPTH 64

struct kt_dwarf {
	struct kt_elf *elf;
	Dwarf *dwarf;
	const struct kt_abi *abi;
	struct kt_map types, members; /* by the address of the entry */
	struct kt_line_table *lines;
	struct kt_arena arena;
};

#define for_each_child(parent, child) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static inline bool get_number(Dwarf_Die *die, unsigned int name, u64 *value)
{
	Dwarf_Attribute attr;

	return dwarf_attr_integrate(die, name, &attr) && !dwarf_formudata(&attr, value);
}

static inline u64 number_of(Dwarf_Die *die, unsigned int name)
{
	u64 value;

	return get_number(die, name, &value) ? value : 0;
}

static inline bool flag_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	bool flag;

	return dwarf_attr(die, name, &attr) && !dwarf_formflag(&attr, &flag) && flag;
}

static inline bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *result)
{
	Dwarf_Attribute attr;

	return dwarf_attr_integrate(die, name, &attr) && dwarf_formref_die(&attr, result);
}

static inline const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attr));
}

static inline bool language_is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* Steps *@cu, which starts as NULL. With -gsplit-dwarf, @unit is the one in the .dwo file. */
static inline bool next_unit(struct kt_dwarf *dw, Dwarf_CU **cu, Dwarf_Die *unit)
{
	Dwarf_Die split;
	u8 type;

	do {
		if (dwarf_get_units(dw->dwarf, *cu, cu, NULL, &type, unit, &split))
			return false;
	} while (!unit->addr);
	if (type == DW_UT_skeleton && split.addr)
		*unit = split;
	return true;
}

/* types.c. NULL when memory runs out. */
const struct kt_ctype *kt_dwarf_type_in(struct kt_dwarf *dw, Dwarf_Die *die);

/* files.c. The file that declares @die, as the compiler wrote it; or NULL. */
const char *kt_dwarf_file_of(Dwarf_Die *die);
/* Whether @glob matches @path, or its end from a slash on. @die is of the unit that names it. */
bool kt_dwarf_file_matches(Dwarf_Die *die, const char *path, const char *glob);

/* location.c. Fills the location of the variable @die at @place; else says why there is none. */
const char *kt_dwarf_locate(struct kt_dwarf *dw, const struct kt_source_place *place,
			    Dwarf_Die *die, struct kt_dwarf_variable *variable);

#endif
