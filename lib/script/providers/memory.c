/* Built-ins for arguments and memory. Binding replaces their calls by paths. */
#include "script/providers/hook.h"

#define MAX_KEPT 65536

#define SIGNED(bytes) (0x100 - (bytes))
#define ROW(signature, variant, help)                                                       \
	{                                                                                   \
		signature, NULL, help, KT_NEEDS_EVENT, (variant) == KT_IS_ANYWHERE, variant \
	}
#define ARG(name, size, help) ROW(name "_arg:long(n:long)", KT_IS_ARG | (size), help)
#define LOAD(name, kind, size, help) ROW(name ":long(address:long)", (kind) | (size), help)

const struct kt_builtin kt_memory_builtins[] = {
	ARG("int", SIGNED(4), "Argument n, from 1, as an int. It needs no types."),
	ARG("uint", 4, "Argument n as an unsigned int."),
	ARG("long", SIGNED(8),
	    "Argument n as a long; also ulong_arg, longlong_arg, ulonglong_arg."),
	ARG("pointer", 8, "Argument n as a pointer."),
	ARG("ulong", 8, NULL),
	ARG("longlong", SIGNED(8), NULL),
	ARG("ulonglong", 8, NULL),
	ARG("s32", SIGNED(4), "Argument n by its size; also u32_arg, s64_arg, u64_arg."),
	ARG("u32", 4, NULL),
	ARG("s64", SIGNED(8), NULL),
	ARG("u64", 8, NULL),
	ROW("returnval:long()", KT_IS_RETURN, "The return value, in a .return probe."),
	ROW("register:long(name:string)", KT_IS_REGISTER, "A register, in a function probe."),
	ROW("u_register:long(name:string)", KT_IS_REGISTER, NULL),
	ROW("kernel_string:string(address:long, fallback:string?)", KT_IS_STRING,
	    "The string at a kernel address; the fallback or \"(fault)\" if it cannot be read."),
	ROW("user_string:string(address:long, fallback:string?)", KT_IS_USER_STRING,
	    "The same at a user address."),
	ROW("kernel_string_n:string(address:long, n:long, fallback:string?)",
	    KT_IS_STRING | KT_IS_BOUNDED,
	    "At most n bytes of a kernel string, counted before any are escaped."),
	ROW("user_string_n:string(address:long, n:long, fallback:string?)",
	    KT_IS_USER_STRING | KT_IS_BOUNDED, "The same at a user address."),
	ROW("__bytes:string(address:long, n:long)", KT_IS_BYTES, NULL),
	ROW("keep_string:long(address:long)", KT_IS_KEEP,
	    "The address; its string is saved, so that kernel_string() has it in any later probe."),
	LOAD("kernel_char", KT_IS_LOAD, SIGNED(1),
	     "The value at a kernel address; also kernel_short, _int, _long and _pointer."),
	LOAD("kernel_short", KT_IS_LOAD, SIGNED(2), NULL),
	LOAD("kernel_int", KT_IS_LOAD, SIGNED(4), NULL),
	LOAD("kernel_long", KT_IS_LOAD, SIGNED(8), NULL),
	LOAD("kernel_pointer", KT_IS_LOAD, 8, NULL),
	LOAD("user_char", KT_IS_USER_LOAD, SIGNED(1),
	     "The value at a user address; also user_short, _ushort, _int, _long, _ulong, "
	     "and _int8 to _uint64."),
	LOAD("user_short", KT_IS_USER_LOAD, SIGNED(2), NULL),
	LOAD("user_ushort", KT_IS_USER_LOAD, 2, NULL),
	LOAD("user_int", KT_IS_USER_LOAD, SIGNED(4), NULL),
	LOAD("user_long", KT_IS_USER_LOAD, SIGNED(8), NULL),
	LOAD("user_ulong", KT_IS_USER_LOAD, 8, NULL),
	LOAD("user_int8", KT_IS_USER_LOAD, SIGNED(1), NULL),
	LOAD("user_int16", KT_IS_USER_LOAD, SIGNED(2), NULL),
	LOAD("user_int32", KT_IS_USER_LOAD, SIGNED(4), NULL),
	LOAD("user_int64", KT_IS_USER_LOAD, SIGNED(8), NULL),
	LOAD("user_uint8", KT_IS_USER_LOAD, 1, NULL),
	LOAD("user_uint16", KT_IS_USER_LOAD, 2, NULL),
	LOAD("user_uint32", KT_IS_USER_LOAD, 4, NULL),
	LOAD("user_uint64", KT_IS_USER_LOAD, 8, NULL),
	LOAD("__kderef1", KT_IS_LOAD, 1, NULL),
	LOAD("__kderef2", KT_IS_LOAD, 2, NULL),
	LOAD("__kderef4", KT_IS_LOAD, 4, NULL),
	LOAD("__kderef8", KT_IS_LOAD, 8, NULL),
	LOAD("__uderef1", KT_IS_USER_LOAD, 1, NULL),
	LOAD("__uderef2", KT_IS_USER_LOAD, 2, NULL),
	LOAD("__uderef4", KT_IS_USER_LOAD, 4, NULL),
	LOAD("__uderef8", KT_IS_USER_LOAD, 8, NULL),
	ROW("task_current:long()", KT_IS_CURRENT,
	    "The current task, for the task functions. As a number it is the thread id, and a "
	    "script that uses it so sees every task pointer that way."),
	ROW("HZ:long()", KT_IS_HZ, "The kernel's ticks in a second."),
	ROW("ignore_target()", KT_IS_ANYWHERE,
	    "As a statement of a probe or an alias: the probe fires in every task. For completions, "
	    "interrupts and packets, which land on whatever task is running."),
	{ 0 },
};

static int keep_string(struct kt_call *call)
{
	struct kt_map *kept = &kt_vm_compiler(call->vm)->sites->kept;
	char **text = kt_map_put_int(kept, (u64)call->args[0].n);

	if (text && (!*text || !kt_streq(*text, call->args[1].s))) {
		free(*text);
		*text = strdup(call->args[1].s);
	}
	if (!text || !*text)
		return kt_vm_error(call->vm, "out of memory");
	if (kept->len > MAX_KEPT) {
		text = kt_map_next(kept, NULL);
		free(*text);
		kt_map_del(kept, text);
	}
	return kt_return_long(call, call->args[0].n);
}

static int kept_string(struct kt_call *call)
{
	const struct kt_provider_state *set = kt_vm_compiler(call->vm)->sites;
	char **text = kt_map_get_int(&set->kept, (u64)call->args[0].n);
	u32 bounded = (u32)call->node->builtin->variant;

	if (text && *text)
		return kt_return_string(
			call, *text,
			strnlen(*text, bounded ? (size_t)kt_max(call->args[1].n, 0) : SIZE_MAX));
	if (call->nr_args > 1 + bounded)
		return kt_return_string(call, call->args[1 + bounded].s,
					(size_t)call->args[1 + bounded].n);
	return kt_vm_error(call->vm, "keep_string() has saved no string at 0x%" PRIx64,
			   (u64)call->args[0].n);
}

const struct kt_builtin kt_keep_string = { "keep_string:long(address:long, text:string)",
					   keep_string, NULL, KT_NEEDS_EVENT };
const struct kt_builtin kt_kept_string = { "kernel_string:string(address:long, fallback:string?)",
					   kept_string, NULL, KT_NEEDS_EVENT | KT_NEEDS_KEPT };
const struct kt_builtin kt_kept_string_n = {
	"kernel_string_n:string(address:long, n:long, fallback:string?)",
	kept_string,
	NULL,
	KT_NEEDS_EVENT | KT_NEEDS_KEPT,
	false,
	1
};
