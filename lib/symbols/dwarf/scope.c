/* The variables that a place can see. */
#include "symbols/dwarf/entries.h"

struct scope {
	struct kt_dwarf *dw;
	const struct kt_source_place *place;
	kt_dwarf_variables *variables;
	int rc;
};

static int read_variable(struct kt_dwarf *dw, const struct kt_source_place *place, Dwarf_Die *die,
			 struct kt_dwarf_variable *variable)
{
	*variable = (struct kt_dwarf_variable){
		.name = dwarf_diename(die),
		.type = kt_dwarf_type_in(dw, die),
		.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter,
	};
	if (!variable->type)
		return -ENOMEM;
	variable->unavailable = kt_dwarf_locate(dw, place, die, variable);
	return 0;
}

/* It replaces one of its name: what a copy says is better, and an inner block hides an outer. */
static void add_variable(struct scope *s, Dwarf_Die *die)
{
	struct kt_dwarf_variable variable;

	if (s->rc || !dwarf_diename(die) || flag_of(die, DW_AT_declaration))
		return;
	s->rc = read_variable(s->dw, s->place, die, &variable);
	kt_vec_for_each(s->variables, known) {
		if (!kt_streq(known->name, variable.name))
			continue;
		if (variable.is_parameter || number_of(die, DW_AT_decl_line) <= s->place->line)
			*known = variable;
		return;
	}
	s->rc = s->rc ?: kt_vec_push(s->variables, variable);
}

/* A copy may leave out what it has no place for, and the variables that are static. */
static void add_own(struct scope *s, Dwarf_Die *block, int depth)
{
	Dwarf_Die child, origin;

	if (depth < 4 && dwarf_hasattr(block, DW_AT_abstract_origin) &&
	    follow(block, DW_AT_abstract_origin, &origin))
		add_own(s, &origin, depth + 1);
	for_each_child(block, &child)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(s, &child);
	}
}

static void add_block(struct scope *s, Dwarf_Die *block, int depth)
{
	Dwarf_Die child;

	add_own(s, block, 0);
	for_each_child(block, &child)
	{
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_DEPTH &&
		    dwarf_haspc(&child, s->place->addr) > 0)
			add_block(s, &child, depth + 1);
	}
}

int kt_dwarf_variables_at(struct kt_dwarf *dwarf, const struct kt_source_place *place,
			  kt_dwarf_variables *variables)
{
	struct scope s = { dwarf, place, variables };
	Dwarf_Die scope = place->scope;

	add_block(&s, &scope, 0);
	return s.rc;
}

struct lookup {
	struct kt_dwarf *dw;
	const char *name, *file;
	struct kt_dwarf_variable *found;
	int rc;
	bool is_external; /* what was found */
};

static void consider(struct lookup *l, Dwarf_Die *die)
{
	struct kt_dwarf_variable variable;
	bool is_external = dwarf_hasattr_integrate(die, DW_AT_external);

	if (read_variable(l->dw, NULL, die, &variable)) {
		l->rc = -ENOMEM;
	} else if (l->rc == -ENOENT || l->found->unavailable || is_external > l->is_external) {
		*l->found = variable;
		l->is_external = is_external;
		l->rc = 0;
	} else if (!variable.unavailable && !l->is_external &&
		   variable.value.offsets[0] != l->found->value.offsets[0]) {
		l->rc = -ENOTUNIQ;
	}
}

static void look_in(struct lookup *l, Dwarf_Die *scope, int depth)
{
	Dwarf_Die child;

	for_each_child(scope, &child)
	{
		int tag = dwarf_tag(&child);
		const char *own = tag == DW_TAG_variable || tag == DW_TAG_namespace ?
					  dwarf_diename(&child) ?: "" :
					  NULL;

		if (!own || l->rc == -ENOMEM)
			continue;
		if (tag == DW_TAG_namespace && depth < MAX_DEPTH)
			look_in(l, &child, depth + 1);
		else if (kt_streq(own, l->name) && !flag_of(&child, DW_AT_declaration) &&
			 (!l->file ||
			  kt_dwarf_file_matches(&child, kt_dwarf_file_of(&child), l->file)))
			consider(l, &child);
	}
}

int kt_dwarf_global(struct kt_dwarf *dwarf, const struct kt_source_place *place, const char *name,
		    const char *file, struct kt_dwarf_variable *variable)
{
	struct lookup l = { dwarf, name, file, variable, -ENOENT };
	Dwarf_Die unit, scope = place ? place->scope : (Dwarf_Die){ 0 };

	if (place && dwarf_diecu(&scope, &unit, NULL, NULL))
		look_in(&l, &unit, 0);
	for (Dwarf_CU *cu = NULL; file && l.rc == -ENOENT && next_unit(dwarf, &cu, &unit);)
		if (kt_dwarf_file_matches(&unit, dwarf_diename(&unit), file))
			look_in(&l, &unit, 0);
	if (l.rc != -ENOENT)
		return l.rc;
	for (Dwarf_CU *cu = NULL; l.rc != -ENOMEM && !(l.is_external && !variable->unavailable) &&
				  next_unit(dwarf, &cu, &unit);)
		look_in(&l, &unit, 0);
	return l.rc;
}
