#include "symbols/btf.h"

#include <bpf/btf.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/suggest.h"
#include "base/vec.h"

#define BTF_DIR "/sys/kernel/btf"
#define MAX_DEPTH 64
/* Sorting the functions costs about as much as this many plain searches. */
#define SEARCHES_BEFORE_SORT 32

struct function {
	const char *name;
	u32 prototype;
};

/* The kernel proper, or a module, whose types go on from the kernel's. */
struct unit {
	struct kt_btf *owner;
	const char *module;
	struct btf *btf; /* NULL for a module that has none */
	u32 first_id;
	struct kt_map types;   /* by id */
	struct kt_map members; /* by id */
	KT_VEC(struct function) functions;
	u32 searches;
};

struct kt_btf {
	KT_VEC(struct unit *) units; /* the kernel is first */
	bool all_modules;
	struct kt_arena arena;
};

static const struct kt_ctype *type_of(struct unit *unit, u32 id, int depth);

static const char *text_at(const struct unit *unit, u32 offset)
{
	return btf__name_by_offset(unit->btf, offset) ?: "";
}

/* Takes over @raw, also on failure. */
static struct unit *add_unit(struct kt_btf *btf, const char *module, struct btf *raw)
{
	struct unit *unit = kt_arena_new(&btf->arena, struct unit);
	const char *name = kt_arena_strdup(&btf->arena, module);

	if (!unit || !name || kt_vec_push(&btf->units, unit)) {
		btf__free(raw);
		return NULL;
	}
	*unit = (struct unit){
		.owner = btf,
		.module = name,
		.btf = raw,
		.first_id = btf->units.len > 1 ? btf__type_cnt(btf->units.items[0]->btf) : 1,
		.types = KT_MAP(const struct kt_ctype *),
		.members = KT_MAP(struct kt_members),
	};
	return unit;
}

static int adopt(struct btf *raw, struct kt_btf **result, struct kt_err *err)
{
	struct kt_btf *btf = calloc(1, sizeof(*btf));

	if (!btf) {
		btf__free(raw);
		return kt_nomem(err);
	}
	if (!add_unit(btf, "vmlinux", raw)) {
		kt_btf_close(btf);
		return kt_nomem(err);
	}
	*result = btf;
	return 0;
}

int kt_btf_open(struct kt_btf **btf, struct kt_err *err)
{
	struct btf *raw;

	if (access(BTF_DIR "/vmlinux", R_OK))
		return kt_fail(err, -EOPNOTSUPP,
			       "cannot read the kernel's types from " BTF_DIR
			       "/vmlinux: %m; they need CONFIG_DEBUG_INFO_BTF");
	raw = btf__parse_raw(BTF_DIR "/vmlinux");
	if (!raw)
		return kt_fail(err, -EOPNOTSUPP,
			       "cannot parse " BTF_DIR "/vmlinux: %m; a newer libbpf may read it");
	return adopt(raw, btf, err);
}

int kt_btf_parse(const void *data, size_t len, struct kt_btf **btf, struct kt_err *err)
{
	struct btf *raw = len <= UINT32_MAX ? btf__new(data, (u32)len) : NULL;

	if (!raw)
		return kt_fail(err, -EINVAL, "the kernel's types are not valid BTF");
	if (adopt(raw, btf, err))
		return -ENOMEM;
	(*btf)->all_modules = true;
	return 0;
}

void kt_btf_close(struct kt_btf *btf)
{
	if (!btf)
		return;
	while (btf->units.len) {
		struct unit *unit = btf->units.items[--btf->units.len];

		btf__free(unit->btf);
		kt_map_fini(&unit->types);
		kt_map_fini(&unit->members);
		kt_vec_fini(&unit->functions);
	}
	kt_vec_fini(&btf->units);
	kt_arena_fini(&btf->arena);
	free(btf);
}

/* NULL if the module has no types. */
static struct unit *unit_of(struct kt_btf *btf, const char *module)
{
	struct unit *unit;
	struct btf *raw = NULL;
	char path[PATH_MAX];

	if (!module || kt_streq(module, "kernel"))
		return btf->units.items[0];
	kt_vec_for_each(&btf->units, known)
		if (kt_streq((*known)->module, module))
			return (*known)->btf ? *known : NULL;
	if (btf->all_modules || *module == '.' || strchr(module, '/'))
		return NULL;
	snprintf(path, sizeof(path), BTF_DIR "/%s", module);
	if (!access(path, R_OK))
		raw = btf__parse_raw_split(path, btf->units.items[0]->btf);
	unit = add_unit(btf, module, raw);
	return raw ? unit : NULL;
}

/* Each unit in turn, from *@index 0. Modules are read only once the kernel has been passed. */
static struct unit *next_unit(struct kt_btf *btf, size_t *index)
{
	if (*index && !btf->all_modules) {
		DIR *dir = opendir(BTF_DIR);

		for (struct dirent *entry; dir && (entry = readdir(dir));)
			unit_of(btf, entry->d_name);
		if (dir)
			closedir(dir);
		btf->all_modules = true;
	}
	while (*index < btf->units.len)
		if (btf->units.items[(*index)++]->btf)
			return btf->units.items[*index - 1];
	return NULL;
}

static s64 enumerator_at(const struct unit *unit, const struct btf_type *t, u32 i,
			 const char **name)
{
	if (btf_is_enum64(t)) {
		/* Name, low half, high half: Linux's headers have a struct only since 6.0. */
		const u32 *item = (const u32 *)(t + 1) + 3 * (size_t)i;

		*name = text_at(unit, item[0]);
		return (s64)((u64)item[2] << 32 | item[1]);
	}
	*name = text_at(unit, btf_enum(t)[i].name_off);
	return btf_kflag(t) ? (s64)btf_enum(t)[i].val : (s64)(u32)btf_enum(t)[i].val;
}

static int load_members(void *source, u64 id, struct kt_members *members)
{
	struct unit *unit = source;
	const struct btf_type *t = btf__type_by_id(unit->btf, (u32)id);
	struct kt_members *known = kt_map_put_int(&unit->members, id);
	struct kt_member *items;

	if (!known)
		return -ENOMEM;
	if (known->items || !btf_vlen(t)) {
		*members = *known;
		return 0;
	}
	items = kt_arena_array(&unit->owner->arena, btf_vlen(t), sizeof(*items));
	for (u32 i = 0; items && i < btf_vlen(t); i++) {
		if (btf_is_any_enum(t)) {
			items[i].value = enumerator_at(unit, t, i, &items[i].name);
			items[i].type = kt_ctype_int(t->size, btf_kflag(t));
			continue;
		}
		items[i] = (struct kt_member){
			.name = text_at(unit, btf_members(t)[i].name_off),
			.type = type_of(unit, btf_members(t)[i].type, 0),
			.bit_offset = btf_member_bit_offset(t, i),
			.bits = btf_member_bitfield_size(t, i),
		};
		if (!items[i].type)
			return -ENOMEM;
	}
	if (!items)
		return -ENOMEM;
	*members = *known = (struct kt_members){ items, btf_vlen(t) };
	return 0;
}

static const struct kt_ctype *tagged_type(struct unit *unit, u32 id, const struct btf_type *t)
{
	struct kt_arena *arena = &unit->owner->arena;
	const char *name = text_at(unit, t->name_off);
	bool is_union = btf_is_union(t) || (btf_is_fwd(t) && btf_kflag(t));
	struct kt_ctype type = { .kind = KT_CTYPE_STRUCT, .source = unit, .id = id };
	const char *tag = is_union ? "union" : "struct";

	if (!btf_is_fwd(t)) {
		type.size = t->size;
		type.load = load_members;
	}
	if (btf_is_any_enum(t)) {
		tag = "enum";
		type.kind = KT_CTYPE_ENUM;
		type.is_signed = btf_kflag(t);
	}
	return kt_ctype_copy(arena, &type,
			     kt_arena_printf(arena, "%s %s", tag, *name ? name : "{...}"));
}

static const struct kt_ctype *build_type(struct unit *unit, u32 id, int depth)
{
	const struct btf_type *t = btf__type_by_id(unit->btf, id);
	struct kt_arena *arena = &unit->owner->arena;
	const char *name = t ? text_at(unit, t->name_off) : "";

	switch (t ? btf_kind(t) : BTF_KIND_UNKN) {
	case BTF_KIND_INT:
		return kt_ctype_copy(arena,
				     &(struct kt_ctype){
					     .kind = KT_CTYPE_INT,
					     .size = t->size,
					     .is_signed = btf_int_encoding(t) & BTF_INT_SIGNED,
					     .is_char = kt_streq(name, "char"),
				     },
				     name);
	case BTF_KIND_FLOAT:
		return kt_ctype_copy(arena, &(struct kt_ctype){ KT_CTYPE_FLOAT, .size = t->size },
				     name);
	case BTF_KIND_PTR:
		return kt_ctype_pointer(arena, type_of(unit, t->type, depth));
	case BTF_KIND_ARRAY:
		return kt_ctype_array(arena, type_of(unit, btf_array(t)->type, depth),
				      btf_array(t)->nelems);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FWD:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return tagged_type(unit, id, t);
	case BTF_KIND_TYPEDEF:
		return kt_ctype_copy(arena, type_of(unit, t->type, depth), name);
	case BTF_KIND_CONST:
		return kt_ctype_const(arena, type_of(unit, t->type, depth));
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
		return type_of(unit, t->type, depth);
	case BTF_KIND_FUNC_PROTO:
		return kt_ctype_function(arena, type_of(unit, t->type, depth));
	default:
		return kt_ctype_void();
	}
}

/* NULL when memory runs out. */
static const struct kt_ctype *type_of(struct unit *unit, u32 id, int depth)
{
	const struct kt_ctype **known;

	if (!id || depth > MAX_DEPTH)
		return kt_ctype_void();
	if (id < unit->first_id)
		unit = unit->owner->units.items[0];
	known = kt_map_put_int(&unit->types, id);
	if (known && !*known)
		*known = build_type(unit, id, depth + 1);
	return known ? *known : NULL;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct function *)left)->name,
		      ((const struct function *)right)->name);
}

static int index_functions(struct unit *unit)
{
	u32 end = btf__type_cnt(unit->btf);

	for (u32 id = unit->first_id; !unit->searches && id < end; id++) {
		const struct btf_type *t = btf__type_by_id(unit->btf, id);

		if (btf_is_func(t) &&
		    kt_vec_push(&unit->functions,
				(struct function){ text_at(unit, t->name_off), t->type })) {
			kt_vec_fini(&unit->functions);
			return -ENOMEM;
		}
	}
	if (unit->searches <= SEARCHES_BEFORE_SORT && ++unit->searches > SEARCHES_BEFORE_SORT)
		kt_vec_sort(&unit->functions, by_name);
	return 0;
}

static size_t first_not_before(const struct unit *unit, const char *name)
{
	size_t low = 0, high = unit->functions.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(unit->functions.items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int find_prototype(struct unit *unit, const char *name, u32 *prototype)
{
	bool sorted;

	if (index_functions(unit))
		return -ENOMEM;
	sorted = unit->searches > SEARCHES_BEFORE_SORT;
	*prototype = 0;
	for (size_t i = sorted ? first_not_before(unit, name) : 0; i < unit->functions.len; i++) {
		const struct function *function = &unit->functions.items[i];

		if (*function->name != *name || !kt_streq(function->name, name)) {
			if (sorted)
				break;
			continue;
		}
		if (*prototype && *prototype != function->prototype)
			return -ENOTUNIQ;
		*prototype = function->prototype;
	}
	return *prototype ? 0 : -ENOENT;
}

/* Leaves out the first @skip parameters. */
static int read_signature(struct unit *unit, u32 prototype, u32 skip,
			  struct kt_signature *signature)
{
	const struct btf_type *t = btf__type_by_id(unit->btf, prototype);
	struct kt_arena *arena = &unit->owner->arena;
	struct kt_member *params;

	if (!t || !btf_is_func_proto(t))
		return -ENOENT;
	params = kt_arena_array(arena, btf_vlen(t) + 1, sizeof(*params));
	*signature = (struct kt_signature){ type_of(unit, t->type, 0), { params } };
	if (!params || !signature->returns)
		return -ENOMEM;
	for (u32 i = skip; i < btf_vlen(t); i++) {
		const struct btf_param *from = &btf_params(t)[i];
		struct kt_member *param = &params[signature->params.len];

		if (!from->type) {
			signature->variadic = true;
			break;
		}
		param->type = type_of(unit, from->type, 0);
		param->name = from->name_off ? text_at(unit, from->name_off) :
					       kt_arena_printf(arena, "arg%u", i - skip + 1);
		if (!param->type || !param->name)
			return -ENOMEM;
		signature->params.len++;
	}
	return 0;
}

int kt_btf_function(struct kt_btf *btf, const char *module, const char *name,
		    struct kt_signature *signature)
{
	struct unit *unit = unit_of(btf, module);
	u32 prototype;
	int rc = unit ? find_prototype(unit, name, &prototype) : -ENOENT;

	return rc ?: read_signature(unit, prototype, 0, signature);
}

/* The first type of the unit's own with that name and one of the kinds in the mask; else 0. */
static u32 find_named(const struct unit *unit, const char *name, u32 kinds, struct kt_suggest *near)
{
	for (u32 id = unit->first_id, end = btf__type_cnt(unit->btf); id < end; id++) {
		const struct btf_type *t = btf__type_by_id(unit->btf, id);
		const char *text;

		if (!(kinds >> btf_kind(t) & 1) || !t->name_off)
			continue;
		text = text_at(unit, t->name_off);
		if (*text == *name && kt_streq(text, name))
			return id;
		if (near && *text == *name)
			kt_suggest_offer(near, text);
	}
	return 0;
}

static int unit_tracepoint(struct unit *unit, const char *name, struct kt_signature *signature)
{
	/* Each takes a context and then the arguments. Kernels differ in which they keep. */
	static const char *const prefixes[] = { "__traceiter_", "__probestub_", "__bpf_trace_" };
	const struct btf_type *t;
	char symbol[256];
	u32 id;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		snprintf(symbol, sizeof(symbol), "%s%s", prefixes[i], name);
		if (!find_prototype(unit, symbol, &id))
			return read_signature(unit, id, 1, signature);
	}
	snprintf(symbol, sizeof(symbol), "btf_trace_%s", name);
	id = find_named(unit, symbol, 1 << BTF_KIND_TYPEDEF, NULL);
	t = id ? btf__type_by_id(unit->btf, btf__type_by_id(unit->btf, id)->type) : NULL;
	return t && btf_is_ptr(t) ? read_signature(unit, t->type, 1, signature) : -ENOENT;
}

int kt_btf_tracepoint(struct kt_btf *btf, const char *name, struct kt_signature *signature)
{
	struct unit *unit;
	int rc = -ENOENT;

	for (size_t i = 0; rc == -ENOENT && (unit = next_unit(btf, &i));)
		rc = unit_tracepoint(unit, name, signature);
	return rc;
}

int kt_btf_enumerator(struct kt_btf *btf, const char *name, s64 *value)
{
	const struct unit *unit;

	for (size_t index = 0; (unit = next_unit(btf, &index));) {
		for (u32 id = unit->first_id, end = btf__type_cnt(unit->btf); id < end; id++) {
			const struct btf_type *t = btf__type_by_id(unit->btf, id);

			for (u32 i = 0; btf_is_any_enum(t) && i < btf_vlen(t); i++) {
				const char *text;
				s64 number = enumerator_at(unit, t, i, &text);

				if (kt_streq(text, name)) {
					*value = number;
					return 0;
				}
			}
		}
	}
	return -ENOENT;
}

#define TAGGED_KINDS \
	(1 << BTF_KIND_STRUCT | 1 << BTF_KIND_UNION | 1 << BTF_KIND_ENUM | 1 << BTF_KIND_ENUM64)
#define PLAIN_KINDS (1 << BTF_KIND_TYPEDEF | 1 << BTF_KIND_INT)

static u32 find_type(const struct unit *unit, const struct kt_ctype_name *name)
{
	u32 id = find_named(unit, name->base, TAGGED_KINDS, NULL);

	return id || name->tagged ? id : find_named(unit, name->base, PLAIN_KINDS, NULL);
}

int kt_btf_type(struct kt_btf *btf, const char *module, const char *name,
		const struct kt_ctype **type, struct kt_err *err)
{
	struct unit *unit = module ? unit_of(btf, module) : NULL;
	struct kt_ctype_name parsed;
	int rc = kt_ctype_parse_name(name, &parsed, err);
	u32 id = 0;

	if (rc)
		return rc;
	if (unit && !parsed.builtin)
		id = find_type(unit, &parsed);
	for (size_t i = 0; !id && !parsed.builtin && (unit = next_unit(btf, &i));)
		id = find_type(unit, &parsed);
	if (!id && !parsed.builtin) {
		struct kt_suggest near = { .wanted = parsed.base };

		find_named(btf->units.items[0], parsed.base, TAGGED_KINDS | PLAIN_KINDS, &near);
		rc = kt_mistake(err, "the kernel has no type '%s'", name);
		kt_suggest_append(&near, err);
		return rc;
	}
	*type = kt_ctype_named(&btf->arena, &parsed, type_of(unit, id, 0));
	return *type ? 0 : kt_nomem(err);
}
