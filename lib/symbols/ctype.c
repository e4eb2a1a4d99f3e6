#include "symbols/ctype.h"

#include "base/suggest.h"

/* Anonymous members nest a few deep in real code, and without end in a damaged file. */
#define MAX_ANONYMOUS 256
#define MAX_NESTING 16

const struct kt_ctype *kt_ctype_int(size_t size, bool is_signed)
{
	static const struct kt_ctype types[][2] = {
		{ { KT_CTYPE_INT, "u8", 1 }, { KT_CTYPE_INT, "s8", 1, true } },
		{ { KT_CTYPE_INT, "u16", 2 }, { KT_CTYPE_INT, "s16", 2, true } },
		{ { KT_CTYPE_INT, "u32", 4 }, { KT_CTYPE_INT, "s32", 4, true } },
		{ { KT_CTYPE_INT, "u64", 8 }, { KT_CTYPE_INT, "s64", 8, true } },
	};

	return &types[(size > 1) + (size > 2) + (size > 4)][is_signed];
}

const struct kt_ctype *kt_ctype_void(void)
{
	static const struct kt_ctype type = { KT_CTYPE_VOID, "void" };

	return &type;
}

/* Keeps the names of a long chain of pointers or qualifiers from growing without end. */
#define NAME "%.400s"

const struct kt_ctype *kt_ctype_pointer(struct kt_arena *arena, const struct kt_ctype *target)
{
	struct kt_ctype *type = target ? kt_arena_new(arena, struct kt_ctype) : NULL;

	if (!type)
		return NULL;
	*type = (struct kt_ctype){ .kind = KT_CTYPE_POINTER, .size = 8, .target = target };
	if (kt_ends_with(target->name, "()"))
		type->name = kt_arena_printf(arena, "%.*s(*)(...)", (int)strlen(target->name) - 2,
					     target->name);
	else
		type->name = kt_arena_printf(arena, NAME "%s*", target->name,
					     kt_ends_with(target->name, "*") ? "" : " ");
	return type->name ? type : NULL;
}

const struct kt_ctype *kt_ctype_array(struct kt_arena *arena, const struct kt_ctype *item,
				      u64 count)
{
	struct kt_ctype *type = item ? kt_arena_new(arena, struct kt_ctype) : NULL;
	int head;

	if (!type)
		return NULL;
	head = (int)strcspn(item->name, "[");
	*type = (struct kt_ctype){
		.kind = KT_CTYPE_ARRAY,
		.name = kt_arena_printf(arena, "%.*s[%.0" PRIu64 "]" NAME, head, item->name, count,
					item->name + head),
		.size = item->size * count,
		.target = item,
		.count = count,
	};
	return type->name ? type : NULL;
}

const struct kt_ctype *kt_ctype_copy(struct kt_arena *arena, const struct kt_ctype *like,
				     const char *name)
{
	struct kt_ctype *type = like && name ? kt_arena_new(arena, struct kt_ctype) : NULL;

	if (type) {
		*type = *like;
		type->name = name;
	}
	return type;
}

const struct kt_ctype *kt_ctype_const(struct kt_arena *arena, const struct kt_ctype *type)
{
	if (!type || type->kind == KT_CTYPE_POINTER || kt_starts_with(type->name, "const "))
		return type;
	return kt_ctype_copy(arena, type, kt_arena_printf(arena, "const " NAME, type->name));
}

const struct kt_ctype *kt_ctype_function(struct kt_arena *arena, const struct kt_ctype *returns)
{
	static const struct kt_ctype function = { KT_CTYPE_FUNCTION };

	if (!returns)
		return NULL;
	return kt_ctype_copy(arena, &function, kt_arena_printf(arena, NAME " ()", returns->name));
}

int kt_ctype_members(const struct kt_ctype *type, struct kt_members *members)
{
	*members = (struct kt_members){ 0 };
	return type->load ? type->load(type->source, type->id, members) : 0;
}

struct search {
	const char *name;
	struct kt_member *found;
	struct kt_suggest *near; /* NULL on the first pass */
	int budget;
};

static int find_member(struct search *search, const struct kt_ctype *type, u64 base, int depth)
{
	struct kt_members members;

	if (kt_ctype_members(type, &members))
		return -ENOMEM;
	for (size_t i = 0; i < members.len; i++) {
		const struct kt_member *member = &members.items[i];

		if (search->near && *member->name)
			kt_suggest_offer(search->near, member->name);
		if (*member->name && kt_streq(member->name, search->name)) {
			*search->found = *member;
			search->found->bit_offset += base;
			return 0;
		}
	}
	/* After the named ones, so that a class's member hides its base's. */
	for (size_t i = 0; i < members.len && depth < MAX_NESTING; i++) {
		const struct kt_member *member = &members.items[i];
		int rc;

		if (*member->name || member->type->kind != KT_CTYPE_STRUCT || --search->budget < 0)
			continue;
		rc = find_member(search, member->type, base + member->bit_offset, depth + 1);
		if (rc != -ENOENT)
			return rc;
	}
	return -ENOENT;
}

int kt_ctype_member(const struct kt_ctype *type, const char *name, struct kt_member *member,
		    struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };
	struct search search = { name, member, NULL, MAX_ANONYMOUS };
	int rc;

	if (type->kind != KT_CTYPE_STRUCT)
		return kt_mistake(err, "%s is not a struct, so it has no member '%s'", type->name,
				  name);
	rc = find_member(&search, type, 0, 0);
	if (rc != -ENOENT)
		return rc ? kt_nomem(err) : 0;
	if (!type->size)
		return kt_mistake(err, "%s is only declared here, so its member '%s' is unknown",
				  type->name, name);
	search = (struct search){ name, member, &near, MAX_ANONYMOUS };
	find_member(&search, type, 0, 0);
	rc = kt_mistake(err, "%s has no member '%s'", type->name, name);
	kt_suggest_append(&near, err);
	return rc;
}

static bool is_word(const char *at, size_t len, const char *word)
{
	return strlen(word) == len && !memcmp(at, word, len);
}

/* "long unsigned int" and "unsigned long" are one type, and need no source. */
static const struct kt_ctype *integer_named(const char *name)
{
	static const struct kt_ctype plain_char = { KT_CTYPE_INT, "char", 1, true, true };
	bool is_signed = true;
	size_t size = 4;

	if (kt_streq(name, "void"))
		return kt_ctype_void();
	if (kt_streq(name, "char"))
		return &plain_char;
	for (size_t len; *name; name += len + (name[len] == ' ')) {
		len = strcspn(name, " ");
		if (is_word(name, len, "unsigned"))
			is_signed = false;
		else if (is_word(name, len, "long"))
			size = 8;
		else if (is_word(name, len, "short"))
			size = 2;
		else if (is_word(name, len, "char"))
			size = 1;
		else if (!is_word(name, len, "int") && !is_word(name, len, "signed"))
			return NULL;
	}
	return kt_ctype_int(size, is_signed);
}

int kt_ctype_parse_name(const char *text, struct kt_ctype_name *name, struct kt_err *err)
{
	static const char *const tags[] = { "struct", "union", "class", "enum" };
	size_t used = 0;

	*name = (struct kt_ctype_name){ 0 };
	for (const char *at = text; *at;) {
		size_t len = strcspn(at, " \t*");
		bool skip = !len || is_word(at, len, "volatile") || is_word(at, len, "__user");

		name->pointers += *at == '*';
		if (is_word(at, len, "const")) {
			name->is_const |= !name->pointers;
			skip = true;
		}
		for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
			if (is_word(at, len, tags[i]))
				skip = name->tagged = true;
		if (used + len + 2 > sizeof(name->base) || name->pointers > 8 ||
		    (!skip && name->pointers))
			return kt_mistake(err, "'%s' is not the name of a type", text);
		if (!skip) {
			if (used)
				name->base[used++] = ' ';
			memcpy(name->base + used, at, len);
			used += len;
		}
		at += len ?: 1;
	}
	if (!used)
		return kt_mistake(err, "'%s' is not the name of a type", text);
	name->builtin = integer_named(name->base);
	return 0;
}

const struct kt_ctype *kt_ctype_named(struct kt_arena *arena, const struct kt_ctype_name *name,
				      const struct kt_ctype *base)
{
	if (name->builtin)
		base = kt_ctype_copy(arena, name->builtin, kt_arena_strdup(arena, name->base));
	if (name->is_const)
		base = kt_ctype_const(arena, base);
	for (u32 i = 0; i < name->pointers; i++)
		base = kt_ctype_pointer(arena, base);
	return base;
}
