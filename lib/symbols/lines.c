#include "symbols/lines.h"

#include <dwarf.h>

#include "base/map.h"
#include "base/vec.h"

#define MAX_NESTING 64

struct range {
	u64 start, end;
	Dwarf_Die die;
};

typedef KT_VEC(struct range) range_list;

struct unit {
	bool indexed;
	range_list functions;
};

struct kt_line_table {
	Dwarf *dwarf;
	bool has_units;
	range_list units;	 /* only if .debug_aranges fails us, as with clang's output */
	struct kt_map functions; /* a unit's offset to its struct unit */
};

struct kt_line_table *kt_lines_new(struct kt_elf *elf)
{
	Dwarf *dwarf = kt_elf_dwarf(elf);
	struct kt_line_table *lines = dwarf ? calloc(1, sizeof(*lines)) : NULL;

	if (lines)
		*lines = (struct kt_line_table){ .dwarf = dwarf, .functions = KT_MAP(struct unit) };
	return lines;
}

void kt_lines_free(struct kt_line_table *lines)
{
	if (!lines)
		return;
	kt_map_for_each(&lines->functions, struct unit, unit)
		kt_vec_fini(&unit->functions);
	kt_map_fini(&lines->functions);
	kt_vec_fini(&lines->units);
	free(lines);
}

/* Code that the linker dropped is left at address 0. */
static void add_ranges(range_list *list, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end &&
		    kt_vec_push(list, (struct range){ start, end, *die }))
			return;
}

static int by_start(const void *a, const void *b)
{
	return kt_cmp(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static int holds(const void *key, const void *item)
{
	const struct range *range = item;
	u64 addr = *(const u64 *)key;

	return addr < range->start ? -1 : addr >= range->end;
}

static const struct range *search(const range_list *list, u64 addr, Dwarf_Die *die)
{
	const struct range *range =
		list->len ? bsearch(&addr, list->items, list->len, sizeof(*range), holds) : NULL;

	if (range)
		*die = range->die;
	return range;
}

static bool find_unit(struct kt_line_table *lines, u64 addr, Dwarf_Die *die)
{
	if (dwarf_addrdie(lines->dwarf, addr, die) && dwarf_haspc(die, addr) > 0)
		return true;
	if (!lines->has_units) {
		for (Dwarf_CU *unit = NULL;
		     !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, die, NULL);)
			add_ranges(&lines->units, die);
		kt_vec_sort(&lines->units, by_start);
		lines->has_units = true;
	}
	return search(&lines->units, addr, die);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_lexical_block;
}

static void index_functions(range_list *list, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(list, &die);
		if (may_hold_functions(tag))
			index_functions(list, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const struct range *find_function(struct kt_line_table *lines, Dwarf_Die *unit_die, u64 addr,
					 Dwarf_Die *die)
{
	struct unit *unit = kt_map_put_int(&lines->functions, dwarf_dieoffset(unit_die));
	Dwarf_Die split = { 0 };
	u8 type = 0;

	if (unit && !unit->indexed) {
		/* With -gsplit-dwarf the functions are in a .dwo file. */
		dwarf_cu_info(unit_die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		index_functions(&unit->functions,
				type == DW_UT_skeleton && split.addr ? &split : unit_die, 0);
		kt_vec_sort(&unit->functions, by_start);
		unit->indexed = true;
	}
	return unit ? search(&unit->functions, addr, die) : NULL;
}

bool kt_lines_function(struct kt_line_table *lines, u64 addr, Dwarf_Die *die)
{
	Dwarf_Die unit;
	const struct range *range =
		find_unit(lines, addr, &unit) ? find_function(lines, &unit, addr, die) : NULL;

	return range && range->start == addr;
}

/* Moves @die to the inlined call within it that holds @addr. */
static bool find_inlined(Dwarf_Die *die, u64 addr, int depth)
{
	Dwarf_Die child;

	if (depth == MAX_NESTING || dwarf_child(die, &child))
		return false;
	do {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, addr) > 0) {
			*die = child;
			return tag == DW_TAG_inlined_subroutine ||
			       find_inlined(die, addr, depth + 1);
		}
	} while (!dwarf_siblingof(&child, &child));
	return false;
}

void kt_lines_innermost(Dwarf_Die *function, u64 addr)
{
	for (Dwarf_Die die = *function; find_inlined(&die, addr, 0);)
		*function = die;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

static struct kt_line name_of(Dwarf_Die *die)
{
	return (struct kt_line){
		.name = string_of(die, DW_AT_name),
		.linkage_name = string_of(die, DW_AT_linkage_name) ?:
					string_of(die, DW_AT_MIPS_linkage_name),
	};
}

static void set_call_site(struct kt_line *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;
	Dwarf_Word value;
	size_t count;

	if (number_of(call, DW_AT_call_file, &value) && !dwarf_getsrcfiles(unit, &files, &count))
		caller->file = dwarf_filesrc(files, value, NULL, NULL);
	if (number_of(call, DW_AT_call_line, &value))
		caller->line = (u32)value;
}

size_t kt_lines_find(struct kt_line_table *lines, u64 addr, struct kt_line *found, size_t max)
{
	struct kt_line *place = found;
	Dwarf_Die unit, die;
	Dwarf_Line *line;
	size_t count;
	int number;

	if (!max || !find_unit(lines, addr, &unit))
		return 0;
	*place = (struct kt_line){ 0 };
	if (find_function(lines, &unit, addr, &die)) {
		*place = name_of(&die);
		while (place + 1 < found + max && find_inlined(&die, addr, 0)) {
			set_call_site(place, &unit, &die);
			*++place = name_of(&die);
		}
	}
	line = dwarf_getsrc_die(&unit, addr);
	if (line && !dwarf_lineno(line, &number) && number > 0) {
		place->file = dwarf_linesrc(line, NULL, NULL);
		place->line = (u32)number;
	}
	count = (size_t)(place - found) + 1;
	for (; found < place; found++, place--) {
		struct kt_line outer = *found;

		*found = *place;
		*place = outer;
	}
	return count;
}
