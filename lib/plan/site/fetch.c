#include "plan/site/fetch.h"

#include <ctype.h>
#include <stdio.h>

void kt_fetch_init(struct kt_fetch *fetch, const char *base, const struct kt_ctype *type)
{
	*fetch = (struct kt_fetch){ .type = type };
	snprintf(fetch->base, sizeof(fetch->base), "%s", base);
}

/* The kernel keeps an offset in an int. */
static int add_offset(s64 *offset, s64 more, struct kt_err *err)
{
	if (__builtin_add_overflow(*offset, more, offset) || *offset != (s32)*offset)
		return kt_mistake(err, "the offset is beyond the 2 GiB that a probe can reach");
	return 0;
}

static bool is_pointer(const struct kt_fetch *fetch)
{
	return fetch->is_address || fetch->type->kind == KT_CTYPE_POINTER;
}

/* Goes from a pointer, or any number, to the memory at it. */
static int load(struct kt_fetch *fetch, struct kt_err *err)
{
	if (fetch->nr_loads == KT_FETCH_MAX_LOADS)
		return kt_mistake(err, "a probe can follow at most %d pointers",
				  KT_FETCH_MAX_LOADS);
	if (fetch->user)
		fetch->user_loads |= 1U << fetch->nr_loads;
	fetch->offsets[fetch->nr_loads++] = fetch->addend;
	if (!fetch->is_address && fetch->type->kind == KT_CTYPE_POINTER)
		fetch->type = fetch->type->target;
	fetch->is_address = false;
	fetch->addend = 0;
	return 0;
}

/* Narrows the value to a part of it. */
static int select_part(struct kt_fetch *fetch, const struct kt_member *part, s64 bytes,
		       struct kt_err *err)
{
	u64 shift = part->bit_offset % 8, bits = part->bits;

	if (fetch->nr_loads) {
		if (add_offset(&fetch->offsets[fetch->nr_loads - 1], bytes, err))
			return -EINVAL;
	} else if (fetch->bit_offset || bytes || bits) {
		/* A small struct in a register: the kernel can shift out its members. */
		shift += fetch->bit_offset + 8 * (u64)bytes;
		bits = bits ?: 8 * part->type->size;
	}
	if (shift > 64 || bits > 64 - shift)
		return kt_mistake(err, "that part of %s is out of a probe's reach",
				  fetch->type->name);
	fetch->type = part->type;
	fetch->bits = (u32)bits;
	fetch->bit_offset = (u32)shift;
	return 0;
}

int kt_fetch_member(struct kt_fetch *fetch, const char *name, struct kt_err *err)
{
	struct kt_member member;
	int rc = 0;

	if (is_pointer(fetch))
		rc = load(fetch, err);
	else if (fetch->type->kind == KT_CTYPE_ARRAY)
		rc = kt_fetch_index(fetch, 0, err);
	rc = rc ?: kt_ctype_member(fetch->type, name, &member, err);
	return rc ?: select_part(fetch, &member, (s64)(member.bit_offset / 8), err);
}

int kt_fetch_index(struct kt_fetch *fetch, s64 index, struct kt_err *err)
{
	struct kt_member item = { .type = fetch->is_address ? fetch->type : fetch->type->target };
	s64 bytes;

	if (!item.type)
		return kt_mistake(err, "%s is not an array or a pointer", fetch->type->name);
	if (!item.type->size && (index || item.type->kind != KT_CTYPE_ARRAY))
		return kt_mistake(err, "the size of %s is unknown; cast the pointer first",
				  item.type->name);
	if (__builtin_mul_overflow(index, item.type->size, &bytes))
		bytes = INT64_MAX;
	if (is_pointer(fetch) && load(fetch, err))
		return -EINVAL;
	return select_part(fetch, &item, bytes, err);
}

int kt_fetch_address(struct kt_fetch *fetch, struct kt_err *err)
{
	if (!fetch->nr_loads || fetch->is_address || fetch->bits)
		return kt_mistake(err, "this %s has no address: it is a bit field or not in memory",
				  fetch->type->name);
	fetch->addend = fetch->offsets[--fetch->nr_loads];
	fetch->user_loads &= ~(1U << fetch->nr_loads);
	fetch->is_address = true;
	return 0;
}

int kt_fetch_cast(struct kt_fetch *fetch, const struct kt_ctype *type, struct kt_err *err)
{
	enum kt_ctype_kind kind = fetch->type->kind;

	if (!fetch->is_address && (kind == KT_CTYPE_STRUCT || kind == KT_CTYPE_ARRAY)) {
		if (kt_fetch_address(fetch, err))
			return -EINVAL;
	} else if (!fetch->is_address && (fetch->type->size != 8 || fetch->bits)) {
		return kt_mistake(err, "%s is too narrow to be a pointer", fetch->type->name);
	}
	fetch->type = type;
	fetch->is_address = true;
	return 0;
}

static int chain_step(struct kt_fetch *fetch, const char **rest, struct kt_err *err)
{
	const char *at = *rest;
	char name[256], *end;
	size_t len = 0;

	if (*at == '[') {
		s64 index = strtoll(at + 1, &end, 0);

		if (end == at + 1 || *end != ']')
			return kt_mistake(err, "an index must be a number, as in [0]");
		*rest = end + 1;
		return kt_fetch_index(fetch, index, err);
	}
	if (*at != '.' && !kt_starts_with(at, "->"))
		return kt_mistake(err, "expected ->MEMBER or [INDEX] at '%s'", at);
	at += *at == '.' ? 1 : 2;
	for (at += strspn(at, " "); len < sizeof(name) - 1 && (isalnum((u8)*at) || *at == '_');)
		name[len++] = *at++;
	name[len] = '\0';
	*rest = at;
	return len ? kt_fetch_member(fetch, name, err) :
		     kt_mistake(err, "expected the name of a member of %s", fetch->type->name);
}

int kt_fetch_chain(struct kt_fetch *fetch, const char *chain, struct kt_err *err)
{
	int rc = 0;

	while (!rc && *(chain += strspn(chain, " ")))
		rc = chain_step(fetch, &chain, err);
	return rc;
}

static int natural_type(const struct kt_fetch *fetch, char *text, size_t size, struct kt_err *err)
{
	const struct kt_ctype *type = fetch->type;
	u32 container = 8;

	if (fetch->bits) {
		while (container < fetch->bit_offset + fetch->bits)
			container *= 2;
		snprintf(text, size, "b%u@%u/%u", fetch->bits, fetch->bit_offset, container);
	} else if (is_pointer(fetch)) {
		snprintf(text, size, "x64");
	} else if (type->kind == KT_CTYPE_ARRAY) {
		return kt_mistake(err, "%s is an array; pick an item, as in [0]", type->name);
	} else if (type->size == 1 || type->size == 2 || type->size == 4 || type->size == 8) {
		bool number = type->kind == KT_CTYPE_INT || type->kind == KT_CTYPE_ENUM;

		snprintf(text, size, "%c%u", number ? "us"[type->is_signed] : 'x',
			 8 * (u32)type->size);
	} else {
		return kt_mistake(err, "%s cannot be read as one number%s", type->name,
				  type->kind == KT_CTYPE_STRUCT ? "; pick a member with ->" : "");
	}
	return 0;
}

int kt_fetch_format(const struct kt_fetch *fetch, const char *as, struct kt_buf *out,
		    struct kt_err *err)
{
	bool is_string = as && (kt_streq(as, "string") || kt_streq(as, "ustring"));
	bool is_array = as && strchr(as, '[');
	bool in_place =
		!fetch->is_address && fetch->nr_loads &&
		(fetch->type->kind == KT_CTYPE_ARRAY || fetch->type->kind == KT_CTYPE_STRUCT);
	struct kt_fetch last = *fetch;
	size_t start = out->len;
	char natural[32];

	if ((is_string || is_array) && !in_place) {
		if (!is_pointer(fetch) && (fetch->type->size != 8 || fetch->bits))
			return kt_mistake(
				err, "%s is not a pointer or an array, so it cannot be read as %s",
				fetch->type->name, as);
		if (load(&last, err))
			return -EINVAL;
	} else if (!as || fetch->bits) {
		if (natural_type(fetch, natural, sizeof(natural), err))
			return -EINVAL;
		as = natural;
	}
	for (u32 i = last.nr_loads; i--;)
		kt_buf_printf(out, "%c%s%lld(", last.offsets[i] < 0 ? '-' : '+',
			      last.user_loads >> i & 1 ? "u" : "", llabs(last.offsets[i]));
	kt_buf_puts(out, last.base);
	kt_buf_fill(out, ')', last.nr_loads);
	kt_buf_printf(out, ":%s", as);
	if (out->failed)
		return kt_nomem(err);
	if (out->len - start <= KT_FETCH_MAX_TEXT)
		return 0;
	out->len = start;
	return kt_mistake(
		err,
		"a chain of %u pointers is longer than the %d characters that the kernel takes; probe a function that is passed one of the later pointers",
		last.nr_loads, KT_FETCH_MAX_TEXT);
}
