/* Arguments and results as text, in the manner of strace. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "trace/decode/syscall/names.h"
#include "trace/decode/syscall/show.h"

/* The bit of O_TMPFILE that is not O_DIRECTORY. */
#define OPEN_TMPFILE 020000000

unsigned int kt_arg_size(unsigned int kind)
{
	switch (kind) {
	case KT_ARG_NONE:
	case KT_ARG_LONG:
	case KT_ARG_ULONG:
	case KT_ARG_HEX64:
	case KT_ARG_POINTER:
	case KT_ARG_PATH:
	case KT_ARG_STRING:
	case KT_ARG_ARGV:
		return 8;
	default:
		return 4;
	}
}

bool kt_arg_is_signed(unsigned int kind)
{
	return kind == KT_ARG_INT || kind == KT_ARG_LONG || kind == KT_ARG_FD ||
	       kind == KT_ARG_DIRFD || kind == KT_ARG_SIGNAL || kind == KT_ARG_CLOCK ||
	       kind == KT_ARG_RUSAGE;
}

s64 kt_arg_value(unsigned int kind, u64 raw)
{
	if (kt_arg_size(kind) == 8)
		return (s64)raw;
	return kt_arg_is_signed(kind) ? (s64)(s32)raw : (s64)(u32)raw;
}

static void format_hex(struct kt_buf *out, u64 value)
{
	char text[18], *at = text + sizeof(text);

	if (!value) {
		kt_buf_putc(out, '0');
		return;
	}
	for (; value; value >>= 4)
		*--at = "0123456789abcdef"[value & 15];
	*--at = 'x';
	*--at = '0';
	kt_buf_add(out, at, (size_t)(text + sizeof(text) - at));
}

static const char *special_name(unsigned int kind, s64 value)
{
	switch (kind) {
	case KT_ARG_DIRFD:
		return value == AT_FDCWD ? "AT_FDCWD" : NULL;
	case KT_ARG_SIGNAL:
		return kt_signal_name(value);
	case KT_ARG_POINTER:
	case KT_ARG_PATH:
	case KT_ARG_STRING:
	case KT_ARG_ARGV:
		return value ? NULL : "NULL";
	default:
		return NULL;
	}
}

void kt_arg_format(struct kt_buf *out, enum kt_syscall_abi abi, unsigned int kind, u64 raw)
{
	s64 value = kt_arg_value(kind, raw);
	const char *name = special_name(kind, value);

	if (name)
		kt_buf_puts(out, name);
	else if (kind >= KT_ARG_NAMED && kind < KT_NR_ARG_KINDS)
		kt_arg_format_named(out, abi, kind, (u64)value);
	else if (kind == KT_ARG_MODE)
		kt_buf_printf(out, "%#03o", (u16)value);
	else if (kt_arg_is_signed(kind))
		kt_buf_s64(out, value);
	else if (kind == KT_ARG_UINT || kind == KT_ARG_ULONG)
		kt_buf_u64(out, (u64)value);
	else
		format_hex(out, (u64)value);
}

static void format_quoted(struct kt_buf *out, const char *text, size_t len)
{
	size_t from = 0;

	kt_buf_putc(out, '"');
	for (size_t i = 0; i < len; i++) {
		if (text[i] != '"' && text[i] != '\\')
			continue;
		kt_escape_terminal(out, text + from, i - from);
		kt_buf_putc(out, '\\');
		kt_buf_putc(out, text[i]);
		from = i + 1;
	}
	kt_escape_terminal(out, text + from, len - from);
	kt_buf_putc(out, '"');
}

static void format_argv(struct kt_buf *out, const struct kt_syscall_string *argv)
{
	kt_buf_putc(out, '[');
	for (const char *word = argv->text; word < argv->text + argv->len;
	     word += strlen(word) + 1) {
		if (word != argv->text)
			kt_buf_puts(out, ", ");
		format_quoted(out, word, strlen(word));
	}
	if (argv->state == KT_STRING_CUT)
		kt_buf_puts(out, argv->len ? ", ..." : "...");
	kt_buf_putc(out, ']');
}

void kt_syscall_format_value(struct kt_buf *out, const struct kt_syscall_step *step,
			     unsigned int kind, u64 raw)
{
	kt_arg_format(out, step->abi, kind, raw);
	if (step->decorate_fd && (kind == KT_ARG_FD || kind == KT_ARG_DIRFD))
		step->decorate_fd(out, step, (int)raw);
}

static unsigned int arg_kind(const struct kt_syscall_step *step, unsigned int index,
			     const struct kt_use *use)
{
	if (use)
		return use->extent == KT_EXTENT_VALUE ? use->shape->kind : KT_ARG_POINTER;
	return step->call ? step->call->args[index].kind : KT_ARG_HEX64;
}

void kt_syscall_format_arg(struct kt_buf *out, const struct kt_syscall_step *step,
			   unsigned int index)
{
	const struct kt_syscall_string *string = &step->strings[index];
	const struct kt_use *use = kt_use_of(step->call, step->args, index);
	unsigned int kind = arg_kind(step, index, use);

	if (use && kt_show_pointee(out, step, use))
		return;
	if (string->state == KT_STRING_MISSING) {
		kt_syscall_format_value(out, step, kind, step->args[index]);
	} else if (kind == KT_ARG_ARGV) {
		format_argv(out, string);
	} else {
		format_quoted(out, string->text, string->len);
		if (string->state == KT_STRING_CUT)
			kt_buf_puts(out, "...");
	}
}

static unsigned int futex_args(u32 op)
{
	switch (op & (u32)FUTEX_CMD_MASK) {
	case FUTEX_UNLOCK_PI:
	case FUTEX_TRYLOCK_PI:
		return 2;
	case FUTEX_WAKE:
		return 3;
	case FUTEX_WAIT:
	case FUTEX_LOCK_PI:
		return 4;
	default:
		return 6;
	}
}

unsigned int kt_syscall_shown_args(const struct kt_syscall_step *step)
{
	unsigned int count = step->call ? kt_syscall_nr_args(step->call) : KT_SYSCALL_ARGS;

	if (!step->has_entry)
		return 0;
	for (unsigned int i = 1; step->call && i + 1 < count; i++) {
		u32 value = (u32)step->args[i];

		switch (step->call->args[i].kind) {
		case KT_ARG_OPEN_FLAGS:
			return value & (O_CREAT | OPEN_TMPFILE) ? count : i + 1;
		case KT_ARG_MREMAP_FLAGS:
			return value & MREMAP_FIXED ? count : i + 1;
		case KT_ARG_FCNTL:
			return value == F_GETFD || value == F_GETFL || value == F_GETPIPE_SZ ?
				       i + 1 :
				       count;
		case KT_ARG_FUTEX:
			return futex_args(value);
		default:
			break;
		}
	}
	return count;
}

/* Machines differ in the order of clone's arguments, so strace names those that the flags use. */
static void format_clone(struct kt_buf *out, const struct kt_syscall_step *step)
{
	static const struct {
		const char *label;
		unsigned int index;
		u32 flags;
	} args[] = {
		{ "child_stack=", 1 },
		{ ", flags=", 0 },
		{ ", parent_tidptr=", 2, CLONE_PARENT_SETTID | CLONE_PIDFD },
		{ ", tls=", 4, CLONE_SETTLS },
		{ ", child_tidptr=", 3, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID },
	};

	for (size_t i = 0; i < ARRAY_SIZE(args); i++) {
		if (args[i].flags && !(step->args[0] & args[i].flags))
			continue;
		kt_buf_puts(out, args[i].label);
		kt_syscall_format_arg(out, step, args[i].index);
	}
}

void kt_syscall_format_args(struct kt_buf *out, const struct kt_syscall_step *step)
{
	unsigned int count = kt_syscall_shown_args(step);

	if (!step->has_entry)
		kt_buf_puts(out, "...");
	if (step->memory && step->call && kt_streq(step->name, "clone")) {
		format_clone(out, step);
		return;
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct kt_use *use =
			step->memory ? kt_use_of(step->call, step->args, i) : NULL;

		/* The call ignores this one, and those after it. */
		if (arg_kind(step, i, use) == KT_ARG_NONE)
			break;
		if (i)
			kt_buf_add(out, ", ", 2);
		kt_syscall_format_arg(out, step, i);
	}
}

void kt_syscall_format_result(struct kt_buf *out, const struct kt_syscall_step *step)
{
	const char *name = kt_syscall_failed(step->result) ? kt_errno_name(-step->result) : NULL;

	if (kt_syscall_failed(step->result) || !step->call || step->call->result == KT_ARG_NONE)
		kt_buf_s64(out, step->result);
	else
		kt_arg_format(out, step->abi, step->call->result, (u64)step->result);
	if (name)
		kt_buf_printf(out, " (%s)", name);
}
