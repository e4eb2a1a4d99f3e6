/* Built-ins for stacks and symbols. The variant of each says which address space it is about. */
#include <stdio.h>

#include "base/escape.h"
#include "script/providers/hook.h"
#include "trace/stack/symbolize.h"

enum {
	KERNEL = 1,
	USER = 2,
	PRINT = 4, /* the text goes to the output, where it has no limit of length */
	BRIEF = 8,
};

static int variant(const struct kt_call *call)
{
	return call->node->builtin->variant;
}

static struct kt_trace *trace_of(const struct kt_call *call)
{
	return call->ctx->rec ? call->ctx->rec->trace : call->ctx->trace;
}

static struct kt_symbol symbolize(const struct kt_call *call, u64 addr, bool is_return)
{
	const struct kt_record *rec = call->ctx->rec;

	if (variant(call) & KERNEL)
		return kt_symbolize_kernel(trace_of(call), addr, is_return);
	return kt_symbolize_user(trace_of(call), rec ? rec->tid : kt_vm_target(call->vm), addr,
				 is_return);
}

static struct kt_stack stack_of(const struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;
	struct kt_stack stack = rec && rec->stack ? *rec->stack : (struct kt_stack){ 0 };

	if (!(variant(call) & KERNEL))
		stack.nr_kernel = 0;
	if (!(variant(call) & USER))
		stack.nr_user = 0;
	return stack;
}

static struct kt_buf *begin_text(struct kt_call *call)
{
	struct kt_buf *text = &kt_vm_compiler(call->vm)->sites->scratch;

	if (variant(call) & PRINT)
		return kt_vm_output(call->vm);
	text->len = 0;
	return text;
}

/* A string that is too long loses whole items, so that no address or name is cut in two. */
static int end_text(struct kt_call *call, struct kt_buf *text, char separator)
{
	size_t len = text->len;

	if (text->failed)
		return kt_vm_error(call->vm, "out of memory");
	if (variant(call) & PRINT)
		return 0;
	if (len >= call->room_size) {
		const char *last = memrchr(text->data, separator, call->room_size - 1);

		len = last ? (size_t)(last - text->data) + (separator == '\n') : len;
	}
	return kt_return_string(call, kt_buf_str(text), len);
}

static void put_escaped(struct kt_buf *out, const char *text)
{
	kt_escape_terminal(out, text, strlen(text));
}

static const char *module_name(const struct kt_symbol *symbol)
{
	return kt_streq(symbol->module, "[kernel]") ? "kernel" : symbol->module;
}

/* "vfs_read+0x1c/0x2f0 [kernel]" */
static void put_symdata(struct kt_buf *out, const struct kt_symbol *symbol, u64 addr, bool brief)
{
	if (symbol->name) {
		put_escaped(out, symbol->name);
		kt_buf_printf(out, "+0x%" PRIx64, symbol->offset);
		if (symbol->size && !brief)
			kt_buf_printf(out, "/0x%" PRIx64, symbol->size);
	} else {
		kt_buf_printf(out, "0x%" PRIx64, addr);
	}
	if (*symbol->module && !brief) {
		kt_buf_puts(out, " [");
		put_escaped(out, module_name(symbol));
		kt_buf_putc(out, ']');
	}
}

static void put_frame(struct kt_call *call, struct kt_buf *out, u64 addr, bool is_return)
{
	struct kt_symbol symbol = symbolize(call, addr, is_return);

	if ((variant(call) & (PRINT | BRIEF)) == PRINT)
		kt_buf_printf(out, " 0x%" PRIx64 " : ", addr);
	else if (variant(call) & PRINT)
		kt_buf_putc(out, ' ');
	put_symdata(out, &symbol, addr, variant(call) & BRIEF);
	kt_buf_putc(out, '\n');
}

static int addresses(struct kt_call *call)
{
	struct kt_stack stack = stack_of(call);
	const u64 *ips = stack.nr_kernel ? stack.kernel : stack.user;
	struct kt_buf *text = begin_text(call);

	for (u32 i = 0; i < stack.nr_kernel + stack.nr_user; i++)
		kt_buf_printf(text, "%s0x%" PRIx64, i ? " " : "", ips[i]);
	return end_text(call, text, ' ');
}

static int frames(struct kt_call *call)
{
	struct kt_stack stack = stack_of(call);
	const u64 *ips = stack.nr_kernel ? stack.kernel : stack.user;
	struct kt_buf *text = begin_text(call);

	for (u32 i = 0; i < stack.nr_kernel + stack.nr_user; i++)
		put_frame(call, text, ips[i], i > 0);
	return end_text(call, text, '\n');
}

static int frames_of_text(struct kt_call *call)
{
	struct kt_buf *text = begin_text(call);
	const char *at = call->args[0].s;
	char *end;

	for (bool is_return = false;; is_return = true, at = end) {
		u64 addr = strtoull(at, &end, 16);

		if (end == at)
			return end_text(call, text, '\n');
		put_frame(call, text, addr, is_return);
	}
}

static int function_names(struct kt_call *call)
{
	const struct kt_frame *found[KT_MAX_INLINED_FRAMES];
	struct kt_stack stack = stack_of(call);
	struct kt_buf *text = begin_text(call);
	const char *separator = call->args[0].s;
	size_t count = 0, keep = 0, len = 0;

	if (call->ctx->rec)
		count = kt_stack_frames(trace_of(call), call->ctx->rec->tid, &stack, found,
					ARRAY_SIZE(found));
	/* If they cannot all fit, the innermost frames say most. */
	while (keep < count &&
	       (len += strlen(found[keep]->function) + (size_t)call->args[0].n) < call->room_size)
		keep++;
	for (size_t i = 0; i < keep; i++) {
		kt_buf_puts(text, i ? separator : "");
		put_escaped(text, found[*separator == ';' ? keep - 1 - i : i]->function);
	}
	return end_text(call, text, *separator);
}

static int frame_address(struct kt_call *call)
{
	struct kt_stack stack = stack_of(call);
	u64 index = (u64)call->args[0].n;

	if (index >= stack.nr_kernel + stack.nr_user)
		return 0;
	return kt_return_long(call, (s64)(stack.nr_kernel ? stack.kernel : stack.user)[index]);
}

static int symname(struct kt_call *call)
{
	struct kt_symbol symbol = symbolize(call, (u64)call->args[0].n, false);

	if (!symbol.name)
		return kt_return_printf(call, "0x%" PRIx64, (u64)call->args[0].n);
	return kt_return_traced(call, symbol.name, strlen(symbol.name));
}

static int symdata(struct kt_call *call)
{
	struct kt_symbol symbol = symbolize(call, (u64)call->args[0].n, false);
	struct kt_buf *text = begin_text(call);

	put_symdata(text, &symbol, (u64)call->args[0].n, false);
	return end_text(call, text, ' ');
}

static int modname(struct kt_call *call)
{
	struct kt_symbol symbol = symbolize(call, (u64)call->args[0].n, false);

	if (!*symbol.module)
		return kt_vm_error(call->vm, "no module holds 0x%" PRIx64, (u64)call->args[0].n);
	return kt_return_traced(call, module_name(&symbol), strlen(module_name(&symbol)));
}

static int symfileline(struct kt_call *call)
{
	struct kt_symbol symbol = symbolize(call, (u64)call->args[0].n, false);
	struct kt_buf *text = begin_text(call);

	if (!symbol.frames[0].file)
		return kt_return_printf(call, "0x%" PRIx64, (u64)call->args[0].n);
	put_escaped(text, symbol.frames[0].file);
	kt_buf_printf(text, ":%u", symbol.frames[0].line);
	return end_text(call, text, ':');
}

static u64 field_of(const struct kt_record *rec, const char *name)
{
	const struct kt_field *field = rec ? kt_event_field(rec->event, name) : NULL;

	return field ? kt_field_int(field, rec) : 0;
}

static bool in_user_mode(const struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);

	if (hook && !hook->sampling && hook->ops->class == KT_CLASS_OTHER) /* a watchpoint */
		return field_of(call->ctx->rec, "ip") >> 63 == 0;
	return hook && (hook->sampling ? field_of(call->ctx->rec, "user") != 0 :
					 hook->ops->class == KT_CLASS_UPROBE);
}

static int user_mode(struct kt_call *call)
{
	return kt_return_long(call, in_user_mode(call));
}

static int address(struct kt_call *call)
{
	const struct kt_hook *hook = kt_hook_of(call->ctx->site);

	if (!hook || in_user_mode(call) != (variant(call) == USER))
		return 0;
	return kt_return_long(
		call, (s64)field_of(call->ctx->rec, hook->ops->class == KT_CLASS_OTHER ? "ip" :
						    hook->is_return ? "__probe_func" :
								      "__probe_ip"));
}

#define KSYMS KT_NEEDS_KALLSYMS
#define USYMS (KT_NEEDS_EVENT | KT_NEEDS_TASKS | KT_NEEDS_MAPPINGS)
#define KSTACK (KT_NEEDS_EVENT | KT_NEEDS_STACK | KSYMS)
#define USTACK (KT_NEEDS_USTACK | USYMS)

const struct kt_builtin kt_stack_builtins[] = {
	{ "backtrace:string()", addresses, "The kernel stack, as addresses with spaces between.",
	  KSTACK, false, KERNEL },
	{ "ubacktrace:string()", addresses, "The user stack, unwound without frame pointers.",
	  USTACK, false, USER },
	{ "print_backtrace()", frames, "Prints the kernel stack with names, a frame to a line.",
	  KSTACK, true, KERNEL | PRINT },
	{ "print_ubacktrace()", frames, "The same for the user stack.", USTACK, true,
	  USER | PRINT },
	{ "print_ubacktrace_brief()", frames, "The same with just names and offsets.", USTACK, true,
	  USER | PRINT | BRIEF },
	{ "sprint_backtrace:string()", frames, "The kernel stack with names, as a string.", KSTACK,
	  false, KERNEL },
	{ "sprint_ubacktrace:string()", frames,
	  "The same for the user stack. As a key, it keeps its names after the process is gone.",
	  USTACK, false, USER },
	{ "stack_names:string(separator:string)", function_names,
	  "The functions on both stacks, innermost first; with \";\", outermost first, as flame "
	  "graphs take them.",
	  KT_NEEDS_STACK | KSYMS | USTACK, false, KERNEL | USER },
	{ "kstack_names:string(separator:string)", function_names, "The same for the kernel stack.",
	  KSTACK, false, KERNEL },
	{ "ustack_names:string(separator:string)", function_names, "The same for the user stack.",
	  USTACK, false, USER },
	{ "print_syms(addresses:string)", frames_of_text,
	  "Prints what backtrace() gave, with names.", KSYMS, true, KERNEL | PRINT },
	{ "print_stack(addresses:string)", frames_of_text, NULL, KSYMS, true, KERNEL | PRINT },
	{ "sprint_syms:string(addresses:string)", frames_of_text, "The same as a string.", KSYMS,
	  false, KERNEL },
	{ "sprint_stack:string(addresses:string)", frames_of_text, NULL, KSYMS, false, KERNEL },
	{ "print_usyms(addresses:string)", frames_of_text,
	  "Prints what ubacktrace() gave. The u functions go by the current task's mappings, or the "
	  "target's in end and timer probes.",
	  USYMS, true, USER | PRINT },
	{ "print_ustack(addresses:string)", frames_of_text, NULL, USYMS, true, USER | PRINT },
	{ "sprint_usyms:string(addresses:string)", frames_of_text, NULL, USYMS, false, USER },
	{ "sprint_ustack:string(addresses:string)", frames_of_text, NULL, USYMS, false, USER },
	{ "stack:long(n:long)", frame_address, "The address in kernel frame n, from 0; or 0.",
	  KSTACK, false, KERNEL },
	{ "ustack:long(n:long)", frame_address, "The same for a user frame.", USTACK, false, USER },
	{ "addr:long()", address, "The kernel address of a function probe or a sample; else 0.",
	  KT_NEEDS_EVENT, false, KERNEL },
	{ "uaddr:long()", address, "The same for a user address.", KT_NEEDS_EVENT, false, USER },
	{ "user_mode:long()", user_mode, "Whether the probe fired in user code.", KT_NEEDS_EVENT },
	{ "symname:string(address:long)", symname,
	  "The kernel function at an address, or the address. Also usymname.", KSYMS, false,
	  KERNEL },
	{ "usymname:string(address:long)", symname, NULL, USYMS, false, USER },
	{ "symdata:string(address:long)", symdata,
	  "The same with offset, size and module. Also usymdata.", KSYMS, false, KERNEL },
	{ "usymdata:string(address:long)", symdata, NULL, USYMS, false, USER },
	{ "modname:string(address:long)", modname,
	  "The module at an address; an error if there is none. Also umodname.", KSYMS, false,
	  KERNEL },
	{ "umodname:string(address:long)", modname, NULL, USYMS, false, USER },
	{ "usymfileline:string(address:long)", symfileline,
	  "FILE:LINE, or the address without line tables; symfileline always gives the address.",
	  USYMS, false, USER },
	{ "symfileline:string(address:long)", symfileline, NULL, KSYMS, false, KERNEL },
	{ 0 },
};
