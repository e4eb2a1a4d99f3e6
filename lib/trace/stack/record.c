#include "trace/stack/record.h"

#include <stdio.h>

#include "symbols/unwind.h"
#include "trace/own.h"
#include "trace/stack/symbolize.h"
#include "trace/text/frame.h"
#include "trace/text/text.h"

/* What the kernel writes for a frame in one of ftrace's trampolines. */
#define TRAMPOLINE_MARKER INT32_MAX
/* Nothing is mapped below the first, and no program above the second. */
#define USER_CODE_FROM 4096
#define USER_CODE_BITS 57

void kt_stack_format_of(const struct kt_event *event, struct kt_stack_format *format)
{
	*format = (struct kt_stack_format){ 0 };
	if (kt_event_is(event, "ftrace", "kernel_stack")) {
		format->kind = KT_STACK_KERNEL;
		format->count = kt_event_field(event, "size");
	} else if (kt_event_is(event, "ftrace", "user_stack")) {
		format->kind = KT_STACK_USER;
	} else if (event->format && kt_event_is(event, KT_OWN_SYSTEM, "stack")) {
		format->kind = KT_STACK_OWN;
		format->count = kt_event_field(event, "nr_kernel");
	}
	if (format->kind && event->format)
		format->ips =
			kt_event_field(event, format->kind == KT_STACK_OWN ? "ips" : "caller");
}

static int push(kt_addresses *list, u64 addr)
{
	return list->len < KT_MAX_FRAMES ? kt_vec_push(list, addr) : 0;
}

static int read_own(const struct kt_stack_format *format, const struct kt_record *rec,
		    struct kt_stack_parts *parts)
{
	u64 nr_kernel = format->count ? kt_field_int(format->count, rec) : 0;
	struct kt_value ips;
	int rc = 0;

	if (!kt_field_value(format->ips, rec, &ips))
		return 0;
	if (nr_kernel)
		parts->kernel.len = 0;
	for (size_t i = 0; !rc && i < ips.len / sizeof(u64); i++)
		rc = push(i < nr_kernel ? &parts->kernel : &parts->user,
			  kt_load(ips.bytes + i * sizeof(u64), sizeof(u64), format->ips->swap));
	return rc;
}

/* The format gives the array eight items, but it runs on to the end of the record. */
static int read_callers(const struct kt_stack_format *format, const struct kt_record *rec,
			kt_addresses *list)
{
	struct kt_cursor cur = { rec->data, rec->size, format->ips->offset, format->ips->swap };
	size_t size = rec->trace->schema.long_size == 4 ? 4 : 8;
	u64 count = format->count ? kt_field_int(format->count, rec) : 0;

	for (u64 i = 0; !count || i < count; i++) {
		u64 addr = kt_cur_uint(&cur, size);

		if (!addr || kt_sign_extend(addr, size) == -1)
			break;
		/* The kernel follows frame pointers, even where they are just numbers. */
		if (format->kind == KT_STACK_USER &&
		    (addr < USER_CODE_FROM || addr >> USER_CODE_BITS))
			break;
		if ((format->kind == KT_STACK_USER || addr != TRAMPOLINE_MARKER) &&
		    push(list, addr))
			return -ENOMEM;
	}
	return 0;
}

/* "name", "name+0x1c/0x40 [module]", "name (ffffffff81000000)", "/bin/sh[+0x4a0]" or "<7f12>". */
static size_t name_length(const char *text, size_t len)
{
	static const char *const tails[] = { "+0x", " (", " <", " at " };

	for (size_t i = 0; *text != '/' && i < ARRAY_SIZE(tails); i++) {
		const char *tail = memmem(text, len, tails[i], strlen(tails[i]));

		if (tail && tail > text)
			len = (size_t)(tail - text);
	}
	while (len && (text[len - 1] == ' ' || text[len - 1] == '\r'))
		len--;
	return len;
}

/* As for any other address without a name, its file stands for it. */
static u64 intern_frame(struct kt_trace *trace, const struct kt_text_frame *frame, bool kernel)
{
	struct kt_text_span name = frame->function;
	char text[256];

	if (name.p == name.end || kt_span_is(name, "[unknown]")) {
		const char *slash = kt_span_len(frame->file) ?
					    memrchr(frame->file.p, '/', kt_span_len(frame->file)) :
					    NULL;

		name = kt_span_of("[unknown]");
		if (slash) {
			snprintf(text, sizeof(text), "[%.*s]", (int)(frame->file.end - slash - 1),
				 slash + 1);
			name = kt_span_of(text);
		} else if (kt_span_starts(frame->file, "[")) {
			name = frame->file;
		}
	}
	return kt_symbols_intern(trace, name.p, kt_span_len(name), kernel);
}

/* A call chain of perf's. Its other lines give places in the source. */
static int read_chain(const struct kt_record *rec, bool kernel, kt_addresses *list)
{
	struct kt_text_span rest = { rec->data, (const char *)rec->data + rec->size };

	for (; rest.p < rest.end; kt_span_accept(&rest, "\n")) {
		struct kt_text_span line = { rest.p, kt_span_find(rest, "\n") ?: rest.end };
		struct kt_text_frame frame;
		u64 addr;

		rest.p = line.end;
		if (!kt_text_parse_frame(line, &frame))
			continue;
		addr = list->len < KT_MAX_FRAMES - 1 || rest.p == rest.end || kernel ?
			       intern_frame(rec->trace, &frame, kernel) :
			       KT_IP_TRUNCATED;
		if (!addr || push(list, addr))
			return -ENOMEM;
	}
	return 0;
}

int kt_stack_of_text_sample(const struct kt_record *rec, u64 *addr, struct kt_stack *stack)
{
	static const char *const names[] = { "ip", "sym", "dso" };
	struct kt_text_span spans[ARRAY_SIZE(names)];
	struct kt_text_frame frame;
	bool kernel = false;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct kt_field field;
		struct kt_value value;

		kt_text_field_init(&field, names[i]);
		spans[i] = kt_field_value(&field, rec, &value) ?
				   (struct kt_text_span){ value.bytes, value.bytes + value.len } :
				   kt_span_of("");
		kernel |= value.number >> 63;
	}
	frame = (struct kt_text_frame){ .function = spans[1], .file = spans[2] };
	*addr = intern_frame(rec->trace, &frame, kernel);
	*stack = (struct kt_stack){ kernel, !kernel, addr, addr };
	return *addr ? 0 : -ENOMEM;
}

bool kt_is_junk_frame(const char *name, size_t len)
{
	struct kt_text_span text = { name, name + len };

	return kt_span_is(text, "[FTRACE TRAMPOLINE]") || kt_span_is(text, "0x7fffffff");
}

static int read_text(const struct kt_record *rec, bool kernel, kt_addresses *list)
{
	const char *line = rec->data, *end = line + rec->size;
	struct kt_text_frame first;

	if (kt_text_parse_frame((struct kt_text_span){ line, memchr(line, '\n', rec->size) ?: end },
				&first))
		return read_chain(rec, kernel, list);
	while (line < end && (line = memmem(line, (size_t)(end - line), "=>", 2))) {
		const char *stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
		size_t len;

		for (line += 2; line < stop && *line == ' ';)
			line++;
		len = line < stop ? name_length(line, (size_t)(stop - line)) : 0;
		if (len && list->len < KT_MAX_FRAMES && !kt_is_junk_frame(line, len)) {
			u64 addr = kt_symbols_intern(rec->trace, line, len, kernel);

			if (!addr || push(list, addr))
				return -ENOMEM;
		}
		line = stop;
	}
	return 0;
}

int kt_stack_record_read(const struct kt_stack_format *format, const struct kt_record *rec,
			 struct kt_stack_parts *parts)
{
	kt_addresses *list = format->kind == KT_STACK_KERNEL ? &parts->kernel : &parts->user;

	if (!rec->event->format)
		return rec->size ? read_text(rec, format->kind == KT_STACK_KERNEL, list) : 0;
	if (!format->ips)
		return 0;
	return format->kind == KT_STACK_OWN ? read_own(format, rec, parts) :
					      read_callers(format, rec, list);
}

bool kt_is_tracer_frame(const char *name)
{
	static const char *const prefixes[] = {
		"trace_event_",
		"__traceiter_",
		"perf_trace_",
		"perf_tp_event",
		"perf_syscall_",
		"ftrace_",
		"__ftrace_",
		"trace_buffer_unlock",
		"__trace_stack",
		"stack_trace_save",
		"event_trigger",
		"stacktrace_",
		"kprobe_",
		"kretprobe_",
		"__kretprobe_",
		"trampoline_handler",
		"aggr_",
		"opt_pre_handler",
		"optimized_",
		"rethook_",
		"arch_rethook",
		"function_stack_",
		"function_trace_",
		"arch_ftrace_",
		"__kprobe_trace",
		/* A breakpoint's way in, on x86 and on arm64. */
		"do_int3",
		"exc_int3",
		"asm_exc_int3",
		"call_break_hook",
		"brk_handler",
		"do_debug_exception",
		"do_el1_brk64",
		"el1_brk64",
		"el1_dbg",
		"el1_sync",
		"el1h_64_sync",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (kt_starts_with(name, prefixes[i]))
			return true;
	return false;
}

/* Trampolines have no names, so a nameless frame counts if one of the tracer's comes before it. */
static u32 count_tracer_frames(struct kt_trace *trace, const struct kt_stack *stack)
{
	u32 count = 0;

	for (; count + 1 < stack->nr_kernel; count++) {
		const char *name = kt_symbolize_kernel(trace, stack->kernel[count], count).name;

		if (name ? !kt_is_tracer_frame(name) : !count)
			break;
	}
	return count;
}

/* An exec or an exit frees the program's memory, and leaves no stack for a copy to miss. */
static bool has_lost_memory(struct kt_trace *trace, const struct kt_stack *stack)
{
	for (u32 i = 0; i < stack->nr_kernel; i++) {
		const char *name = kt_symbolize_kernel(trace, stack->kernel[i], i).name;

		if (name && (kt_starts_with(name, "load_elf_binary") || kt_streq(name, "do_exit")))
			return true;
	}
	return false;
}

struct kt_stack kt_stack_parts_view(const struct kt_stack_parts *parts, const struct kt_record *rec)
{
	struct kt_stack stack = { (u32)parts->kernel.len, (u32)parts->user.len, parts->kernel.items,
				  parts->user.items };
	/* Time spent in the tracer is real, so a sample keeps every frame. */
	u32 skip = kt_event_is(rec->event, KT_OWN_SYSTEM, "sample") ||
				   kt_event_is_perf_sample(rec->event) ?
			   0 :
			   count_tracer_frames(rec->trace, &stack);

	if (skip) {
		stack.kernel += skip;
		stack.nr_kernel -= skip;
	}
	if (stack.nr_user == 2 && stack.user[1] == KT_IP_TRUNCATED &&
	    has_lost_memory(rec->trace, &stack))
		stack.nr_user--;
	return stack;
}
