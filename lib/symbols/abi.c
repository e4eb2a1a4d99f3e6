#include "symbols/abi.h"

#include <ctype.h>
#include <elf.h>

#define NOWHERE ((struct kt_storage){ KT_LOCATION_UNKNOWN })

static bool whole_number(const char *text, s64 *value)
{
	char *end;

	*value = (s64)strtoull(text, &end, 0);
	return end != text && !*end;
}

/* "rax", "eax", "ax", "al", "ah", "sil" or "r8d". */
static struct kt_storage x86_register(const struct kt_abi *abi, const char *name)
{
	struct kt_storage at = { KT_LOCATION_REGISTER };
	size_t len = strlen(name);

	if (name[0] == 'r' && isdigit((u8)name[1])) {
		u64 number = strtoul(name + 1, NULL, 10);

		at.name = number >= 8 ? kt_abi_register(abi, number) : NULL;
		return at.name ? at : NOWHERE;
	}
	if (len == 3 && (*name == 'r' || *name == 'e'))
		name++;
	else if (len != 2 && !(len == 3 && name[2] == 'l'))
		return NOWHERE;
	at.shift = name[1] == 'h' ? 8 : 0;
	for (size_t i = 0; i < 8; i++) {
		at.name = abi->by_dwarf[i];
		if (at.name[0] == name[0] &&
		    (at.name[1] == name[1] || (at.name[1] == 'x' && strchr("lh", name[1]))))
			return at;
	}
	return NOWHERE;
}

/* "counter", "8+counter" or "counter+8". */
static struct kt_storage symbol_operand(char *text)
{
	struct kt_storage at = { KT_LOCATION_SYMBOL, text };
	char *plus = strchr(text, '+');

	if (plus) {
		*plus = '\0';
		if (whole_number(text, &at.value))
			at.name = plus + 1;
		else if (!whole_number(plus + 1, &at.value))
			return NOWHERE;
	}
	return at;
}

static struct kt_storage x86_operand(const struct kt_abi *abi, char *text)
{
	struct kt_storage at = { KT_LOCATION_CONSTANT };
	char *inside = strchr(text, '(');

	if (*text == '$')
		return whole_number(text + 1, &at.value) ? at : NOWHERE;
	if (*text == '%')
		return x86_register(abi, text + 1);
	if (!inside)
		return symbol_operand(text);
	if (inside[1] != '%' || strchr(inside, ',') || !kt_ends_with(inside, ")"))
		return NOWHERE;
	inside[strlen(inside) - 1] = '\0';
	*inside = '\0';
	if (kt_streq(inside + 2, "rip"))
		return symbol_operand(text);
	at = x86_register(abi, inside + 2);
	if (!at.name || (*text && !whole_number(text, &at.value)))
		return NOWHERE;
	at.kind = KT_LOCATION_MEMORY;
	return at;
}

static const char *arm64_register(const struct kt_abi *abi, const char *name)
{
	s64 number;

	if (kt_streq(name, "sp"))
		return "sp";
	if ((*name != 'x' && *name != 'w') || !whole_number(name + 1, &number))
		return NULL;
	return kt_abi_register(abi, (u64)number);
}

/* "x0", "5", "[x1]", "[sp, 12]" or "[x4, #:lo12:total]". */
static struct kt_storage arm64_operand(const struct kt_abi *abi, char *text)
{
	struct kt_storage at = { KT_LOCATION_CONSTANT };

	if (kt_streq(text, "xzr") || kt_streq(text, "wzr") ||
	    whole_number(text + (*text == '#'), &at.value))
		return at;
	at.kind = KT_LOCATION_REGISTER;
	at.value = 0;
	if (*text == '[' && kt_ends_with(text, "]")) {
		char *offset = ++text;

		text[strlen(text) - 1] = '\0';
		strsep(&offset, ",");
		if (offset && strstr(offset, ":lo12:"))
			return symbol_operand(strstr(offset, ":lo12:") + strlen(":lo12:"));
		if (offset && !whole_number(offset + strspn(offset, " #"), &at.value))
			return NOWHERE;
		at.kind = KT_LOCATION_MEMORY;
	}
	at.name = arm64_register(abi, text);
	return at.name ? at : NOWHERE;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define X0_TO_7 "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"
#define X8_TO_15 "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15"

static const struct kt_abi abis[] = {
	{
		.machine = EM_X86_64,
		.args = NAMES("di", "si", "dx", "cx", "r8", "r9"),
		.go_args = NAMES("ax", "bx", "cx", "di", "si", "r8", "r9", "r10", "r11"),
		.by_dwarf = NAMES("ax", "dx", "cx", "bx", "si", "di", "bp", "sp", "r8", "r9", "r10",
				  "r11", "r12", "r13", "r14", "r15"),
		.result = "ax",
		.first_stack_arg = 8,
		.result_takes_arg = true,
		.syscall_prefix = "__x64_sys_",
		.syscall_args = { 112, 104, 96, 56, 72, 64 },
		.operand = x86_operand,
	},
	{
		.machine = EM_AARCH64,
		.args = NAMES(X0_TO_7),
		.go_args = NAMES(X0_TO_7, X8_TO_15),
		.by_dwarf =
			NAMES(X0_TO_7, X8_TO_15, "x16", "x17", "x18", "x19", "x20", "x21", "x22",
			      "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"),
		.result = "x0",
		.syscall_prefix = "__arm64_sys_",
		.syscall_args = { 0, 8, 16, 24, 32, 40 },
		.operand = arm64_operand,
	},
};

const struct kt_abi *kt_abi_of(u16 machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(abis); i++)
		if (abis[i].machine == machine)
			return &abis[i];
	return NULL;
}

const struct kt_abi *kt_abi_native(void)
{
#if defined(__x86_64__)
	return kt_abi_of(EM_X86_64);
#elif defined(__aarch64__)
	return kt_abi_of(EM_AARCH64);
#else
	return NULL;
#endif
}

struct kt_storage kt_abi_argument(const struct kt_abi *abi, size_t index, bool go)
{
	for (const char *const *name = go ? abi->go_args : abi->args; *name; name++)
		if (!index--)
			return (struct kt_storage){ KT_LOCATION_REGISTER, *name };
	if (go)
		return NOWHERE;
	return (struct kt_storage){ KT_LOCATION_MEMORY, "sp",
				    abi->first_stack_arg + 8 * (s64)index };
}

const char *kt_abi_register(const struct kt_abi *abi, u64 number)
{
	for (const char *const *name = abi->by_dwarf; *name; name++)
		if (!number--)
			return *name;
	return NULL;
}
