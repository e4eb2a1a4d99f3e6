/* C types, alike from BTF and from DWARF. They live as long as what they came from. */
#ifndef KT_CTYPE_H
#define KT_CTYPE_H

#include "base/arena.h"

enum kt_ctype_kind {
	KT_CTYPE_VOID,
	KT_CTYPE_INT, /* also bool and char */
	KT_CTYPE_ENUM,
	KT_CTYPE_FLOAT,
	KT_CTYPE_POINTER, /* also a C++ reference */
	KT_CTYPE_ARRAY,
	KT_CTYPE_STRUCT, /* also a union or a class */
	KT_CTYPE_FUNCTION,
};

/* A member of a struct, a value of an enum, or a parameter. */
struct kt_member {
	const char *name; /* "" for an anonymous struct or union, or a base class */
	const struct kt_ctype *type;
	u64 bit_offset;
	u32 bits;  /* of a bit field; else 0 */
	s64 value; /* of an enumerator */
};

struct kt_members {
	const struct kt_member *items;
	size_t len;
};

/* Typedefs and qualifiers show only in the name. */
struct kt_ctype {
	enum kt_ctype_kind kind;
	const char *name; /* as declared: "size_t", "const char *", "struct file" */
	u64 size;	  /* 0 for a struct that is only declared */
	bool is_signed;
	bool is_char;		       /* plain char, so that a pointer to it is a string */
	const struct kt_ctype *target; /* what is pointed to, or an array's item */
	u64 count;		       /* of an array's items; 0 if flexible */

	/* For kt_ctype_members(), which reads them on first use. */
	int (*load)(void *source, u64 id, struct kt_members *members);
	void *source;
	u64 id;
};

struct kt_signature {
	const struct kt_ctype *returns;
	struct kt_members params;
	bool variadic;
};

/* An integer of 1, 2, 4 or 8 bytes, named "s32" or the like; and void. Neither needs a source. */
const struct kt_ctype *kt_ctype_int(size_t size, bool is_signed);
const struct kt_ctype *kt_ctype_void(void);
/*
 * Whether a pointer to @item that is called @name leads to a string. What is passed as char *, or
 * called a buffer, has no end that a reader could find.
 */
static inline bool kt_ctype_is_text(const struct kt_ctype *item, const char *name)
{
	return item && item->is_char && kt_starts_with(item->name, "const ") &&
	       !strstr(name, "buf");
}

/* Derived types. Each gives NULL when memory runs out, and takes NULL in turn. */
const struct kt_ctype *kt_ctype_pointer(struct kt_arena *arena, const struct kt_ctype *target);
const struct kt_ctype *kt_ctype_array(struct kt_arena *arena, const struct kt_ctype *item,
				      u64 count);
const struct kt_ctype *kt_ctype_const(struct kt_arena *arena, const struct kt_ctype *type);
const struct kt_ctype *kt_ctype_function(struct kt_arena *arena, const struct kt_ctype *returns);
/* A copy of @like that is called @name, which must last as long. */
const struct kt_ctype *kt_ctype_copy(struct kt_arena *arena, const struct kt_ctype *like,
				     const char *name);

/* A type as a user writes it, taken apart for a source to look up. */
struct kt_ctype_name {
	char base[256];			/* "file" in "const struct file *" */
	const struct kt_ctype *builtin; /* for void and C's integers, which need no looking up */
	u32 pointers;
	bool tagged; /* by struct, union, class or enum */
	bool is_const;
};

int kt_ctype_parse_name(const char *text, struct kt_ctype_name *name, struct kt_err *err);
/* Puts the const and the pointers back on @base, which is not used for a built-in type. */
const struct kt_ctype *kt_ctype_named(struct kt_arena *arena, const struct kt_ctype_name *name,
				      const struct kt_ctype *base);

/* Of a struct or an enum; none for any other type. Returns 0 or -ENOMEM. */
int kt_ctype_members(const struct kt_ctype *type, struct kt_members *members);
/* Looks through anonymous members too. No such member is a kt_mistake() with the nearest name. */
int kt_ctype_member(const struct kt_ctype *type, const char *name, struct kt_member *member,
		    struct kt_err *err);

/* A pointer to char, or an array of it. */
static inline bool kt_ctype_is_string(const struct kt_ctype *type)
{
	return type->target && type->target->is_char;
}

#endif
