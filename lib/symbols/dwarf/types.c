/* Types, and the parameters of functions. */
#include "base/suggest.h"
#include "symbols/dwarf/entries.h"

#define MAX_DIMENSIONS 8
#define MAX_PARAMS 128

static const struct kt_ctype *type_of(struct kt_dwarf *dw, Dwarf_Die *die, int depth);

struct kt_dwarf *kt_dwarf_new(struct kt_elf *elf, const struct kt_abi *abi)
{
	struct kt_line_table *lines = kt_lines_new(elf);
	struct kt_dwarf *dw = lines ? malloc(sizeof(*dw)) : NULL;

	if (!dw) {
		kt_lines_free(lines);
		return NULL;
	}
	*dw = (struct kt_dwarf){
		.elf = elf,
		.dwarf = kt_elf_dwarf(elf),
		.abi = abi,
		.types = KT_MAP(const struct kt_ctype *),
		.members = KT_MAP(struct kt_members),
		.lines = lines,
	};
	return dw;
}

void kt_dwarf_free(struct kt_dwarf *dwarf)
{
	if (!dwarf)
		return;
	kt_map_fini(&dwarf->types);
	kt_map_fini(&dwarf->members);
	kt_lines_free(dwarf->lines);
	kt_arena_fini(&dwarf->arena);
	free(dwarf);
}

/* The type that @die has or refers to. */
static const struct kt_ctype *type_in(struct kt_dwarf *dw, Dwarf_Die *die, int depth)
{
	Dwarf_Die type;

	return follow(die, DW_AT_type, &type) ? type_of(dw, &type, depth) : kt_ctype_void();
}

const struct kt_ctype *kt_dwarf_type_in(struct kt_dwarf *dw, Dwarf_Die *die)
{
	return type_in(dw, die, 0);
}

static bool member_offset(Dwarf_Die *die, struct kt_member *member)
{
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;
	u64 bytes = 0, from_top;

	member->bits = (u32)number_of(die, DW_AT_bit_size);
	if (get_number(die, DW_AT_data_bit_offset, &member->bit_offset))
		return true;
	if (dwarf_attr(die, DW_AT_data_member_location, &attr) && dwarf_formudata(&attr, &bytes)) {
		/* Anything more is a virtual base, whose place is known only at run time. */
		if (dwarf_getlocation(&attr, &ops, &count) || count != 1 ||
		    ops->atom != DW_OP_plus_uconst)
			return false;
		bytes = ops->number;
	}
	member->bit_offset = bytes * 8;
	if (get_number(die, DW_AT_bit_offset, &from_top))
		member->bit_offset += (number_of(die, DW_AT_byte_size) ?: member->type->size) * 8 -
				      from_top - member->bits;
	return true;
}

/* Returns whether @die is a member that each object has; then its type is NULL without memory. */
static bool read_member(struct kt_dwarf *dw, Dwarf_Die *die, struct kt_member *member)
{
	int tag = dwarf_tag(die);

	*member = (struct kt_member){ .name = dwarf_diename(die) ?: "" };
	if (tag == DW_TAG_enumerator) {
		member->type = kt_ctype_int(8, true);
		member->value = (s64)number_of(die, DW_AT_const_value);
		return true;
	}
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || flag_of(die, DW_AT_declaration))
		return false;
	member->type = type_in(dw, die, 0);
	return !member->type || member_offset(die, member);
}

static int load_members(void *source, u64 id, struct kt_members *members)
{
	struct kt_dwarf *dw = source;
	struct kt_members *known = kt_map_put_int(&dw->members, id);
	KT_AUTO_VEC KT_VEC(struct kt_member) list = { 0 };
	Dwarf_Die die, child;
	struct kt_member member;
	int rc = 0;

	if (!known)
		return -ENOMEM;
	if (!known->items && dwarf_die_addr_die(dw->dwarf, (void *)(uintptr_t)id, &die)) {
		for_each_child(&die, &child)
		{
			if (!rc && read_member(dw, &child, &member))
				rc = member.type ? kt_vec_push(&list, member) : -ENOMEM;
		}
		if (!rc && list.len) {
			known->items =
				kt_arena_dup(&dw->arena, list.items, list.len * sizeof(member));
			known->len = known->items ? list.len : 0;
			rc = known->items ? 0 : -ENOMEM;
		}
	}
	*members = *known;
	return rc;
}

static const struct kt_ctype *base_type(struct kt_dwarf *dw, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "?";
	u64 encoding = number_of(die, DW_AT_encoding);
	struct kt_ctype type = {
		.kind = KT_CTYPE_INT,
		.size = number_of(die, DW_AT_byte_size),
		.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
		.is_char = kt_streq(name, "char"),
	};

	if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float)
		type.kind = KT_CTYPE_FLOAT;
	else if (encoding == DW_ATE_complex_float)
		type.kind = KT_CTYPE_STRUCT;
	return kt_ctype_copy(&dw->arena, &type, name);
}

static const struct kt_ctype *tagged_type(struct kt_dwarf *dw, Dwarf_Die *die, const char *tag,
					  int depth)
{
	struct kt_ctype type = {
		.kind = KT_CTYPE_STRUCT,
		.size = number_of(die, DW_AT_byte_size),
		.load = load_members,
		.source = dw,
		.id = (uintptr_t)die->addr,
	};
	Dwarf_Die definition;

	if (follow(die, DW_AT_signature, &definition))
		return type_of(dw, &definition, depth);
	if (dwarf_tag(die) == DW_TAG_enumeration_type) {
		const struct kt_ctype *under = type_in(dw, die, depth);

		type.kind = KT_CTYPE_ENUM;
		type.is_signed = under && under->is_signed;
	}
	return kt_ctype_copy(
		&dw->arena, &type,
		kt_arena_printf(&dw->arena, "%s %s", tag, dwarf_diename(die) ?: "{...}"));
}

static const struct kt_ctype *array_type(struct kt_dwarf *dw, Dwarf_Die *die, int depth)
{
	const struct kt_ctype *type = type_in(dw, die, depth);
	u64 counts[MAX_DIMENSIONS], last;
	size_t len = 0;
	Dwarf_Die child;

	for_each_child(die, &child)
	{
		if (dwarf_tag(&child) == DW_TAG_subrange_type && len < MAX_DIMENSIONS)
			counts[len++] = get_number(&child, DW_AT_upper_bound, &last) ?
						last + 1 :
						number_of(&child, DW_AT_count);
	}
	while (len)
		type = kt_ctype_array(&dw->arena, type, counts[--len]);
	return type;
}

static const struct kt_ctype *build_type(struct kt_dwarf *dw, Dwarf_Die *die, int depth)
{
	/* Of no size, so that nothing is assumed of how it is passed. */
	static const struct kt_ctype unknown = { KT_CTYPE_STRUCT, "?" };

	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return base_type(dw, die);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return kt_ctype_pointer(&dw->arena, type_in(dw, die, depth));
	case DW_TAG_array_type:
		return array_type(dw, die, depth);
	case DW_TAG_structure_type:
		return tagged_type(dw, die, "struct", depth);
	case DW_TAG_class_type:
		return tagged_type(dw, die, "class", depth);
	case DW_TAG_union_type:
		return tagged_type(dw, die, "union", depth);
	case DW_TAG_enumeration_type:
		return tagged_type(dw, die, "enum", depth);
	case DW_TAG_typedef:
		return kt_ctype_copy(&dw->arena, type_in(dw, die, depth),
				     dwarf_diename(die) ?: "?");
	case DW_TAG_const_type:
		return kt_ctype_const(&dw->arena, type_in(dw, die, depth));
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return type_in(dw, die, depth);
	case DW_TAG_subroutine_type:
		return kt_ctype_function(&dw->arena, type_in(dw, die, depth));
	default:
		return &unknown;
	}
}

/* NULL when memory runs out. */
static const struct kt_ctype *type_of(struct kt_dwarf *dw, Dwarf_Die *die, int depth)
{
	const struct kt_ctype **known;

	if (depth > MAX_DEPTH)
		return kt_ctype_void();
	known = kt_map_put_int(&dw->types, (uintptr_t)die->addr);
	if (known && !*known)
		*known = build_type(dw, die, depth + 1);
	return known ? *known : NULL;
}

static bool is_argument_register(const struct kt_abi *abi, const char *name)
{
	for (const char *const *arg = abi->args; *arg; arg++)
		if (kt_streq(*arg, name))
			return true;
	return false;
}

static bool frame_base_is_cfa(Dwarf_Die *function, u64 addr)
{
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(function, DW_AT_frame_base, &attr) &&
	       dwarf_getlocation_addr(&attr, addr, &ops, &count, 1) == 1 && count == 1 &&
	       ops->atom == DW_OP_call_frame_cfa;
}

static struct kt_storage locate(struct kt_dwarf *dw, Dwarf_Die *function, Dwarf_Die *param,
				u64 addr)
{
	struct kt_storage at = { KT_LOCATION_UNKNOWN };
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;
	u64 value;

	if (get_number(param, DW_AT_const_value, &value))
		return (struct kt_storage){ KT_LOCATION_CONSTANT, .value = (s64)value };
	if (!dw->abi || !dwarf_attr(param, DW_AT_location, &attr) ||
	    dwarf_getlocation_addr(&attr, addr, &ops, &count, 1) != 1 || count != 1)
		return at;
	if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31) {
		at.name = kt_abi_register(dw->abi, ops->atom - DW_OP_reg0);
		/* One place for the whole function may be where the prologue puts the value. */
		if (at.name && (dwarf_whatform(&attr) != DW_FORM_exprloc ||
				is_argument_register(dw->abi, at.name)))
			at.kind = KT_LOCATION_REGISTER;
	} else if (ops->atom == DW_OP_fbreg && ops->number <= INT32_MAX &&
		   frame_base_is_cfa(function, addr)) {
		/* In the caller's frame, so already there. */
		at = (struct kt_storage){ KT_LOCATION_MEMORY, "sp",
					  dw->abi->first_stack_arg + (s64)ops->number };
	}
	return at;
}

/* The entry in @function that stands for the parameter @declared; else @declared itself. */
static Dwarf_Die instance_of(Dwarf_Die *function, const Dwarf_Die *declared)
{
	Dwarf_Die child, origin;

	for_each_child(function, &child)
	{
		if (follow(&child, DW_AT_abstract_origin, &origin) && origin.addr == declared->addr)
			return child;
	}
	return *declared;
}

struct params {
	struct kt_member items[MAX_PARAMS];
	struct kt_storage locations[MAX_PARAMS];
	size_t len;
	bool variadic;
	const struct kt_ctype *go_result; /* the first, if it is in a register of its own */
	bool has_go_results;
};

/* An instance may reorder or drop parameters, so they are taken from what it is an instance of. */
static int read_params(struct kt_dwarf *dw, Dwarf_Die *function, Dwarf_Die *declaration, u64 addr,
		       struct params *params)
{
	Dwarf_Die child, instance;

	for_each_child(declaration, &child)
	{
		struct kt_member *param = &params->items[params->len];
		int tag = dwarf_tag(&child);

		/* What follows a C++ pack is not where counting the others would put it. */
		if (tag == DW_TAG_unspecified_parameters || tag == DW_TAG_GNU_formal_parameter_pack)
			params->variadic = true;
		if (params->variadic || params->len == MAX_PARAMS)
			break;
		if (tag != DW_TAG_formal_parameter)
			continue;
		/* Go lists its results as variable parameters. */
		if (flag_of(&child, DW_AT_variable_parameter)) {
			const struct kt_ctype *type =
				params->has_go_results ? NULL : type_in(dw, &child, 0);

			if (type && (type->kind == KT_CTYPE_INT || type->kind == KT_CTYPE_POINTER))
				params->go_result = type;
			params->has_go_results = true;
			continue;
		}
		instance = instance_of(function, &child);
		/* GCC declares these for constructors and destructors, and drops them from most. */
		if (instance.addr == child.addr && function->addr != declaration->addr &&
		    flag_of(&child, DW_AT_artificial) && params->len)
			continue;
		*param = (struct kt_member){
			.name = dwarf_diename(&child) ?:
					kt_arena_printf(&dw->arena, "arg%zu", params->len + 1),
			.type = type_in(dw, &child, 0),
		};
		if (!param->name || !param->type)
			return -ENOMEM;
		params->locations[params->len++] = locate(dw, function, &instance, addr);
	}
	return 0;
}

int kt_dwarf_function(struct kt_dwarf *dwarf, u64 addr, struct kt_dwarf_function *function)
{
	struct params params = { 0 };
	Dwarf_Die die, declaration, unit;
	int language;

	if (!kt_lines_function(dwarf->lines, addr, &die))
		return -ENOENT;
	language = dwarf_diecu(&die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	if (language == DW_LANG_Mips_Assembler)
		return -ENOENT;
	if (!follow(&die, DW_AT_abstract_origin, &declaration))
		declaration = die;
	/* With -g1 there are functions but no types, which is not the same as void (void). */
	if (!dwarf_hasattr_integrate(&declaration, DW_AT_type) &&
	    !dwarf_hasattr_integrate(&declaration, DW_AT_prototyped) &&
	    dwarf_haschildren(&declaration) <= 0)
		return -ENOENT;
	if (read_params(dwarf, &die, &declaration, addr, &params))
		return -ENOMEM;
	*function = (struct kt_dwarf_function){
		.signature.returns = params.go_result ?: type_in(dwarf, &die, 0),
		.signature.params = { kt_arena_dup(&dwarf->arena, params.items,
						   params.len * sizeof(*params.items)),
				      params.len },
		.signature.variadic = params.variadic,
		.locations = kt_arena_dup(&dwarf->arena, params.locations,
					  params.len * sizeof(*params.locations)),
		.is_c = language_is_c(language),
		.own_convention = language == DW_LANG_Go ||
				  number_of(&die, DW_AT_calling_convention) > DW_CC_normal,
	};
	if (!function->signature.returns || !function->signature.params.items ||
	    !function->locations)
		return -ENOMEM;
	return 0;
}

/* Looks under @scope for the definition of @name, of which leading scopes may be left out. */
static bool find_type(Dwarf_Die *scope, const char *name, bool tagged, struct kt_suggest *near,
		      int depth, Dwarf_Die *found)
{
	Dwarf_Die child;

	for_each_child(scope, &child)
	{
		int tag = dwarf_tag(&child);
		bool nests = tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
			     tag == DW_TAG_union_type;
		bool is_type = nests || tag == DW_TAG_enumeration_type ||
			       (!tagged && (tag == DW_TAG_typedef || tag == DW_TAG_base_type));
		const char *own = is_type || tag == DW_TAG_namespace ? dwarf_diename(&child) : NULL;
		const char *rest = name;

		if (own && is_type && !flag_of(&child, DW_AT_declaration)) {
			if (kt_streq(own, name)) {
				*found = child;
				return true;
			}
			if (*own == *name)
				kt_suggest_offer(near, own);
		}
		if (own && kt_starts_with(name, own) && kt_starts_with(name + strlen(own), "::"))
			rest = name + strlen(own) + 2;
		if ((tag == DW_TAG_namespace || (nests && rest != name)) && depth < MAX_DEPTH &&
		    find_type(&child, rest, tagged, near, depth + 1, found))
			return true;
	}
	return false;
}

int kt_dwarf_type(struct kt_dwarf *dwarf, const char *name, const struct kt_ctype **type,
		  struct kt_err *err)
{
	struct kt_ctype_name parsed;
	struct kt_suggest near = { .wanted = parsed.base };
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit, die;
	bool found = false;

	if (kt_ctype_parse_name(name, &parsed, err))
		return -EINVAL;
	while (!found && !parsed.builtin &&
	       !dwarf_get_units(dwarf->dwarf, cu, &cu, NULL, NULL, &unit, NULL))
		found = unit.addr && find_type(&unit, parsed.base, parsed.tagged, &near, 0, &die);
	if (!found && !parsed.builtin) {
		kt_err_set(err, true, "the program has no type '%s'", name);
		kt_suggest_append(&near, err);
		return -ENOENT;
	}
	*type = kt_ctype_named(&dwarf->arena, &parsed, found ? type_of(dwarf, &die, 0) : NULL);
	return *type ? 0 : kt_nomem(err);
}
