/*
 * The library's tables of names. One is a string such as "FREE CONNECTED 8=CLOSED": as in an enum
 * of C, a name with no number has the next one.
 */
#include "script/builtin.h"

struct entry {
	const char *name;
	size_t len;
	s64 number;
};

#define for_each_entry(entry, call) \
	for (struct entry entry = { (call)->args[0].s, 0, -1 }; next_entry(&(entry));)

static bool next_entry(struct entry *entry)
{
	const char *at = entry->name + entry->len;
	char *end;
	s64 number;

	at += strspn(at, " ");
	number = strtoll(at, &end, 10);
	entry->number = *end == '=' ? number : (s64)((u64)entry->number + 1);
	entry->name = *end == '=' ? end + 1 : at;
	entry->len = strcspn(entry->name, " ");
	return entry->len;
}

static int fn_name_of(struct kt_call *call)
{
	for_each_entry(entry, call) if (entry.number == call->args[1].n) return kt_return_string(
		call, entry.name, entry.len);
	return kt_return_string(call, call->args[2].s, (size_t)call->args[2].n);
}

static int fn_number_of(struct kt_call *call)
{
	for_each_entry(entry, call) if (entry.len == (size_t)call->args[1].n &&
					!memcmp(entry.name, call->args[1].s,
						entry.len)) return kt_return_long(call,
										  entry.number);
	return kt_return_long(call, -1);
}

/* The numbers are those of bits. Bits with no name come last, in hexadecimal. */
static int fn_bit_names(struct kt_call *call)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *prefix = call->args[2].s;
	u64 bits = (u64)call->args[1].n;

	for_each_entry(entry, call)
	{
		if ((u64)entry.number >= 64 || !(bits >> entry.number & 1))
			continue;
		kt_buf_printf(&text, "|%s%.*s", prefix, (int)entry.len, entry.name);
		bits &= ~(UINT64_C(1) << entry.number);
	}
	if (bits || !text.len)
		kt_buf_printf(&text, "|%#" PRIx64, bits);
	if (text.failed)
		return kt_vm_error(call->vm, "out of memory");
	return kt_return_string(call, text.data + 1, text.len - 1);
}

const struct kt_builtin kt_name_builtins[] = {
	{ "__name_of:string(table:string, number:long, fallback:string)", fn_name_of },
	{ "__number_of:long(table:string, name:string)", fn_number_of },
	{ "__bit_names:string(table:string, bits:long, prefix:string)", fn_bit_names },
	{ 0 },
};
