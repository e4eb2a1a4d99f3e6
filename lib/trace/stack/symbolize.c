#include "trace/stack/symbolize.h"

#include "base/escape.h"
#include "symbols/jit/map.h"
#include "symbols/lines.h"
#include "symbols/unwind.h"
#include "trace/stack/symbols.h"

/* No processor has addresses here. Each name takes 16 of them, and gives out the middle one. */
#define MADE_UP_BASE UINT64_C(0xdead000000000000)
#define MADE_UP_SHIFT 4
#define MAX_WARNINGS 5

static const struct kt_frame unknown = { .function = "[unknown]", .module = "" };
static const struct kt_frame truncated = { .function = "[truncated]",
					   .module = "",
					   .kind = KT_FRAME_LABEL };
static const struct kt_frame guessed = { .function = "[callers uncertain]",
					 .module = "",
					 .kind = KT_FRAME_LABEL };

void kt_symbols_destroy(void *state)
{
	struct kt_symbols *symbols = state;

	kt_vec_for_each(&symbols->sources, sources) {
		kt_lines_free(sources->lines);
		kt_jit_free(sources->jit);
	}
	kt_vec_fini(&symbols->sources);
	kt_modules_fini(&symbols->modules);
	kt_debug_store_fini(&symbols->store);
	kt_kallsyms_free(symbols->kallsyms);
	kt_map_fini(&symbols->strings);
	kt_map_fini(&symbols->interned);
	kt_vec_fini(&symbols->made_up);
	kt_vec_fini(&symbols->unsaved);
	kt_vec_fini(&symbols->nameless);
	kt_vec_fini(&symbols->noted_strings);
	kt_vec_fini(&symbols->noted_modules);
	kt_vec_fini(&symbols->fields);
	kt_buf_fini(&symbols->scratch);
	kt_arena_fini(&symbols->arena);
	free(symbols);
}

struct kt_symbols *kt_symbols_of(struct kt_trace *trace)
{
	struct kt_symbols *symbols = kt_trace_attached(trace, kt_symbols_destroy);

	if (likely(symbols))
		return symbols;
	symbols = calloc(1, sizeof(*symbols));
	if (!symbols)
		return NULL;
	symbols->trace = trace;
	symbols->strings = KT_MAP(u32);
	symbols->interned = KT_MAP(u64);
	kt_modules_init(&symbols->modules, sizeof(struct kt_symbol_answer), !trace->live);
	if (!kt_modules_add(&symbols->modules, "[kernel]", 0)) {
		kt_symbols_destroy(symbols);
		return NULL;
	}
	if (kt_trace_attach(trace, kt_symbols_destroy, symbols))
		return NULL;
	if (!trace->live)
		kt_symbols_load(symbols);
	return symbols;
}

static struct kt_symbol_answer *entry_of(struct kt_symbols *symbols, struct kt_module *module,
					 struct kt_symbol_answer *answer)
{
	if (answer && !answer->module) {
		if (symbols->trace->live && kt_vec_push(&symbols->unsaved, answer))
			return NULL;
		answer->module = module;
	}
	return answer;
}

struct kt_symbol_answer *kt_symbols_entry(struct kt_symbols *symbols, struct kt_module *module,
					  u64 offset)
{
	return module ? entry_of(symbols, module, kt_map_put_int(&module->cache, offset)) : NULL;
}

struct kt_symbol_answer *kt_symbols_version(struct kt_symbols *symbols,
					    struct kt_symbol_answer *first, u64 since)
{
	struct kt_module *module = first->module;
	const u64 key[] = { kt_map_key_int(&module->cache, first), since };
	struct kt_symbol_answer *answer = first;

	if (first->symbol.name && first->since != since)
		answer = kt_map_put(&module->cache, key, sizeof(key));
	if (answer && !answer->module && entry_of(symbols, module, answer)) {
		answer->other = first->other;
		first->other = answer;
	}
	if (!answer || !answer->module)
		return NULL;
	answer->since = since;
	return answer;
}

struct kt_symbol_answer *kt_symbols_user_entry(struct kt_symbols *symbols,
					       const struct kt_task *task, u64 addr)
{
	const struct kt_mapping *mapping = task ? kt_task_mapping(task, addr) : NULL;
	struct kt_module *module = mapping ? kt_modules_find(&symbols->modules, mapping) : NULL;

	if (!module)
		return NULL;
	if (module->jit_pid)
		return kt_symbols_jit_now(symbols, kt_symbols_entry(symbols, module, addr));
	return kt_symbols_entry(symbols, module, addr - mapping->start + mapping->offset);
}

bool kt_is_unnamed(const char *function, const char *module)
{
	const char *file = basename(module);

	if (*function == '[')
		return kt_streq(function, unknown.function) || kt_streq(function, module) ||
		       (*file && kt_starts_with(function + 1, file));
	return *file && kt_starts_with(function, file) &&
	       kt_starts_with(function + strlen(file), "+0x");
}

static struct kt_symbol of_frame(const struct kt_frame *frame, const char *name)
{
	return (struct kt_symbol){
		.name = name, .module = frame->module, .frames = frame, .nr_frames = 1
	};
}

/* @task is NULL for the kernel's addresses, or if the task is unknown. */
static struct kt_located locate(struct kt_symbols *symbols, const struct kt_task *task, bool kernel,
				u64 addr, bool is_return)
{
	u64 index = (addr - MADE_UP_BASE) >> MADE_UP_SHIFT;

	if (addr >= KT_IP_GUESSED)
		return (struct kt_located){ .frame =
						    addr == KT_IP_GUESSED ? &guessed : &truncated };
	if (!symbols)
		return (struct kt_located){ 0 };
	if (index < symbols->made_up.len)
		return (struct kt_located){ .frame = symbols->made_up.items[index] };
	addr -= is_return;
	return (struct kt_located){
		.answer = kernel ? kt_symbols_entry(symbols,
						    symbols->modules.all.items[KT_KERNEL_MODULE],
						    addr) :
				   kt_symbols_user_entry(symbols, task, addr),
	};
}

static struct kt_symbol name_place(struct kt_symbols *symbols, struct kt_located place,
				   bool is_return)
{
	struct kt_symbol_answer *answer = place.answer;
	struct kt_symbol symbol;

	if (place.frame)
		return of_frame(place.frame, place.frame->function);
	if (answer && (!answer->symbol.frames || answer->recorded))
		kt_symbols_resolve(symbols, answer);
	if (!answer || !answer->symbol.frames)
		return of_frame(&unknown, NULL);
	symbol = answer->symbol;
	symbol.offset += is_return;
	return symbol;
}

static struct kt_symbol look_up(struct kt_symbols *symbols, const struct kt_task *task, bool kernel,
				u64 addr, bool is_return)
{
	return name_place(symbols, locate(symbols, task, kernel, addr, is_return), is_return);
}

struct kt_symbol kt_symbolize_kernel(struct kt_trace *trace, u64 addr, bool is_return)
{
	return look_up(kt_symbols_of(trace), NULL, true, addr, is_return);
}

struct kt_symbol kt_symbolize_user(struct kt_trace *trace, int tid, u64 addr, bool is_return)
{
	return look_up(kt_symbols_of(trace), kt_procs_find(trace->procs, tid), false, addr,
		       is_return);
}

static u64 address_at(const struct kt_stack *stack, u32 index)
{
	return index < stack->nr_kernel ? stack->kernel[index] :
					  stack->user[index - stack->nr_kernel];
}

static struct kt_symbol symbol_at(struct kt_symbols *symbols, const struct kt_task *task,
				  const struct kt_stack *stack, u32 index)
{
	bool first = index == stack->nr_kernel || !index;

	return look_up(symbols, task, index < stack->nr_kernel, address_at(stack, index), !first);
}

size_t kt_stack_frames(struct kt_trace *trace, int tid, const struct kt_stack *stack,
		       const struct kt_frame **frames, size_t max)
{
	const struct kt_task *task = kt_procs_find(trace->procs, tid);
	struct kt_symbols *symbols = kt_symbols_of(trace);
	size_t count = 0;

	for (u32 i = 0; max && i < stack->nr_kernel + stack->nr_user; i++) {
		struct kt_symbol symbol = symbol_at(symbols, task, stack, i);

		for (u32 j = 0; j < symbol.nr_frames; j++) {
			if (count == max) {
				frames[count - 1] = &truncated;
				return count;
			}
			frames[count++] = &symbol.frames[j];
		}
	}
	return count;
}

struct kt_located kt_locate_user(struct kt_trace *trace, int tid, u64 addr, bool is_return)
{
	return locate(kt_symbols_of(trace), kt_procs_find(trace->procs, tid), false, addr,
		      is_return);
}

struct kt_symbol kt_symbolize_located(struct kt_trace *trace, struct kt_located place)
{
	return name_place(kt_symbols_of(trace), place, false);
}

static void put_escaped(struct kt_buf *out, const char *text)
{
	kt_escape_terminal(out, text, strlen(text));
}

void kt_symbol_print(struct kt_buf *out, const struct kt_symbol *symbol, u64 addr)
{
	if (!symbol->name && (!*symbol->module || symbol->frames->kind != KT_FRAME_USER)) {
		kt_buf_printf(out, "0x%" PRIx64, addr);
		return;
	}
	put_escaped(out, symbol->name ? symbol->name : basename(symbol->module));
	if (symbol->offset)
		kt_buf_printf(out, "+0x%" PRIx64, symbol->offset);
}

static void print_frame(struct kt_buf *out, const struct kt_symbol *symbol,
			const struct kt_frame *frame, u64 addr)
{
	if (frame->inlined) {
		put_escaped(out, frame->function);
		kt_buf_puts(out, " (inlined)");
	} else {
		kt_symbol_print(out, symbol, addr);
	}
	if (!frame->inlined && symbol->name && *frame->module &&
	    !kt_streq(frame->module, "[kernel]")) {
		kt_buf_puts(out, " (");
		put_escaped(out, basename(frame->module));
		kt_buf_putc(out, ')');
	}
	if (frame->file) {
		kt_buf_puts(out, " at ");
		put_escaped(out, basename(frame->file));
		kt_buf_printf(out, ":%u", frame->line);
	}
}

void kt_stack_print(struct kt_buf *out, struct kt_trace *trace, int tid,
		    const struct kt_stack *stack, const char *prefix)
{
	const struct kt_task *task = kt_procs_find(trace->procs, tid);
	struct kt_symbols *symbols = kt_symbols_of(trace);

	for (u32 i = 0; i < stack->nr_kernel + stack->nr_user; i++) {
		struct kt_symbol symbol = symbol_at(symbols, task, stack, i);

		for (u32 j = 0; j < symbol.nr_frames; j++) {
			kt_buf_puts(out, prefix);
			print_frame(out, &symbol, &symbol.frames[j], address_at(stack, i));
			kt_buf_putc(out, '\n');
		}
	}
}

u64 kt_symbols_intern(struct kt_trace *trace, const char *name, size_t len, bool kernel)
{
	struct kt_symbols *symbols = kt_symbols_of(trace);
	struct kt_frame *frame;
	u64 *addr;

	if (!symbols)
		return 0;
	symbols->scratch.len = 0;
	kt_buf_putc(&symbols->scratch, kernel ? 'k' : 'u');
	kt_buf_add(&symbols->scratch, name, len);
	addr = kt_map_put_str(&symbols->interned, kt_buf_str(&symbols->scratch));
	if (!addr || *addr || symbols->scratch.failed)
		return addr ? *addr : 0;
	frame = kt_arena_new(&symbols->arena, struct kt_frame);
	if (!frame || kt_vec_push(&symbols->made_up, frame))
		return 0;
	frame->function = (const char *)kt_map_key(&symbols->interned, addr, NULL) + 1;
	frame->module = kernel ? "[kernel]" : "";
	frame->kind = kernel ? KT_FRAME_KERNEL : KT_FRAME_USER;
	*addr = MADE_UP_BASE + (symbols->made_up.len << MADE_UP_SHIFT) - (1 << MADE_UP_SHIFT) / 2;
	return *addr;
}

void kt_symbols_warn(struct kt_trace *trace, const struct kt_log *log)
{
	struct kt_symbols *symbols = kt_trace_attached(trace, kt_symbols_destroy);
	size_t count = 0;

	for (size_t i = 0; symbols && i < symbols->modules.all.len; i++) {
		const struct kt_module *module = symbols->modules.all.items[i];

		/* .NET's precompiled code is in no ELF file, and keeps frame pointers. */
		if (!module->error || *module->path != '/' || kt_ends_with(module->path, ".dll") ||
		    ++count > MAX_WARNINGS)
			continue;
		kt_doubt(log, "symbols",
			 "%s could not be read (%s), so stacks end there, without names",
			 module->path,
			 module->error == -ESTALE ? "another file has taken its place" :
						    strerror(-module->error));
	}
	if (symbols && symbols->damaged)
		kt_doubt(log, "symbols",
			 "the symbols in the recording are damaged, so some names are missing");
	if (count > MAX_WARNINGS)
		kt_doubt(log, "symbols", "nor could %zu more files", count - MAX_WARNINGS);
}
