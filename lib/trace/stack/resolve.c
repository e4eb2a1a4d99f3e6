/* Works out what is at an offset of a module. */
#include "symbols/demangle.h"
#include "symbols/jit.h"
#include "symbols/lines.h"
#include "trace/stack/symbols.h"

#define MAX_INLINED 64

const char *kt_symbols_string(struct kt_symbols *symbols, const char *text, size_t len)
{
	u32 *number = kt_map_put(&symbols->strings, text, len);

	return number ? kt_map_key(&symbols->strings, number, NULL) : NULL;
}

static const char *keep(struct kt_symbols *symbols, const char *text)
{
	return text ? kt_symbols_string(symbols, text, strlen(text)) : NULL;
}

static const char *keep_demangled(struct kt_symbols *symbols, const char *name)
{
	symbols->scratch.len = 0;
	kt_demangle(&symbols->scratch, name, false);
	return keep(symbols, kt_buf_str(&symbols->scratch));
}

/* The pieces and copies that a compiler makes of a function all count as that function. */
static const char *without_clone_suffix(struct kt_symbols *symbols, const char *name)
{
	static const char *const marks[] = { ".cold",	   ".part.", ".isra.",	   ".constprop.",
					     ".lto_priv.", ".llvm.", ".localalias" };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; dot > name && i < ARRAY_SIZE(marks); i++)
			if (kt_starts_with(dot, marks[i]) &&
			    strchr(".0123456789", dot[strlen(marks[i])]))
				return kt_symbols_string(symbols, name, (size_t)(dot - name));
	return name;
}

static const char *stand_in(struct kt_symbols *symbols, const char *module)
{
	const char *slash = strrchr(module, '/');

	if (*module == '[')
		return module;
	symbols->scratch.len = 0;
	kt_buf_printf(&symbols->scratch, "[%s]", slash ? slash + 1 : module);
	return keep(symbols, kt_buf_str(&symbols->scratch));
}

/* In C a linkage name is an assembler's alias, such as __GI___read, and no better than the name. */
static const char *dwarf_name(struct kt_symbols *symbols, const struct kt_line *line)
{
	symbols->scratch.len = 0;
	if (line->linkage_name && kt_demangle(&symbols->scratch, line->linkage_name, false))
		return keep(symbols, kt_buf_str(&symbols->scratch));
	return keep(symbols, line->name);
}

static void set_frames(struct kt_symbols *symbols, struct kt_symbol *symbol, const char *function,
		       enum kt_frame_kind kind, const struct kt_line *lines, size_t count)
{
	size_t nr_frames = kt_max(count, 1);
	struct kt_frame *frames = kt_arena_array(&symbols->arena, nr_frames, sizeof(*frames));

	for (size_t i = 0; frames && i < nr_frames; i++) {
		bool inlined = i + 1 < nr_frames;
		const char *name = inlined ? NULL : function;

		if (!name && count)
			name = dwarf_name(symbols, &lines[i]);
		if (!name)
			name = stand_in(symbols, symbol->module);
		frames[i] = (struct kt_frame){
			.function = name ?: "[unknown]",
			.module = symbol->module,
			.file = count ? keep(symbols, lines[i].file) : NULL,
			.line = count ? lines[i].line : 0,
			.kind = kind,
			.inlined = inlined,
		};
	}
	symbol->frames = frames;
	symbol->nr_frames = (u32)nr_frames;
}

/* Asking a live trace for the note would put all of it into the recording. */
static const struct kt_kallsyms *kallsyms_of(struct kt_symbols *symbols)
{
	struct kt_trace *trace = symbols->trace;
	const char *text;
	size_t len;

	if (symbols->sought_kallsyms)
		return symbols->kallsyms;
	symbols->sought_kallsyms = true;
	if (trace->live && !kt_map_get_str(&trace->notes, KT_NOTE_KALLSYMS))
		kt_kallsyms_load(&symbols->kallsyms, NULL);
	else if ((text = kt_trace_note(trace, KT_NOTE_KALLSYMS, &len)))
		kt_kallsyms_parse(text, len, &symbols->kallsyms);
	return symbols->kallsyms;
}

/* A system call with no arguments has one function for all ABIs, and the 32-bit name is first. */
static const char *kernel_function(struct kt_symbols *symbols, const struct kt_ksym *found,
				   const char *name)
{
	size_t count;
	const struct kt_ksym *all = kt_kallsyms_all(symbols->kallsyms, &count);

	if (kt_starts_with(name, "__ia32_sys_") && found + 1 < all + count &&
	    found[1].addr == found->addr)
		return keep(symbols, found[1].name);
	return without_clone_suffix(symbols, name);
}

static void resolve_kernel(struct kt_symbols *symbols, struct kt_symbol *symbol, u64 addr)
{
	const struct kt_ksym *found = kt_kallsyms_at(kallsyms_of(symbols), addr);
	const struct kt_ksym *next = kt_kallsyms_at(symbols->kallsyms, addr + 1);

	/* A return address is looked up less one, but no call comes before a return probe's. */
	if (next && next != found && kt_ends_with(next->name, "kretprobe_trampoline")) {
		found = next;
		addr++;
	}
	if (found && found->addr) {
		symbol->name = keep_demangled(symbols, found->name);
		symbol->offset = addr - found->addr;
		symbol->size = kt_kallsyms_size(symbols->kallsyms, found);
		symbol->module = found->module ? found->module : symbol->module;
	}
	set_frames(symbols, symbol,
		   symbol->name ? kernel_function(symbols, found, symbol->name) : NULL,
		   KT_FRAME_KERNEL, NULL, 0);
}

static void resolve_jit(struct kt_symbols *symbols, struct kt_symbol_answer *answer,
			struct kt_module_sources *sources, u64 addr)
{
	struct kt_symbol *symbol = &answer->symbol;
	const struct kt_jit_symbol *found = NULL;

	if (sources->jit) {
		sources->jit_growth += kt_jit_refresh(sources->jit);
		found = kt_jit_find(sources->jit, addr);
	}
	answer->jit_growth = sources->jit_growth;
	if (!found && symbol->frames)
		return;
	symbol->module = "[jit]";
	if (found) {
		symbol->name = keep_demangled(symbols, found->name);
		symbol->offset = addr - found->addr;
		symbol->size = found->size;
	}
	set_frames(symbols, symbol, symbol->name, KT_FRAME_JIT, NULL, 0);
}

static void resolve_file(struct kt_symbols *symbols, struct kt_symbol *symbol, struct kt_elf *elf,
			 struct kt_line_table *dwarf, u64 offset)
{
	const struct kt_elf_symbol *found = NULL;
	struct kt_line lines[MAX_INLINED];
	size_t count = 0;
	u64 addr;

	if (elf && kt_elf_offset_to_addr(elf, offset, &addr)) {
		found = kt_elf_symbol_at(elf, addr);
		count = dwarf ? kt_lines_find(dwarf, addr, lines, MAX_INLINED) : 0;
	}
	if (found) {
		symbol->name = keep_demangled(symbols, found->name);
		symbol->offset = addr - found->addr;
		symbol->size = found->size;
	}
	set_frames(symbols, symbol,
		   symbol->name ? without_clone_suffix(symbols, symbol->name) : NULL, KT_FRAME_USER,
		   lines, count);
}

static struct kt_module_sources *sources_of(struct kt_symbols *symbols,
					    const struct kt_module *module)
{
	struct kt_module_sources *sources;
	const struct kt_task *task;

	if (kt_vec_extend(&symbols->sources, (size_t)module->index + 1))
		return NULL;
	sources = &symbols->sources.items[module->index];
	if (!sources->sought && module->jit_pid && symbols->trace->live) {
		task = kt_procs_find(symbols->trace->procs, module->jit_pid);
		sources->jit = kt_jit_new(module->jit_pid, task ? task->uid : KT_UNKNOWN);
	}
	if (!sources->sought && module->elf)
		sources->lines = kt_lines_new(module->elf);
	sources->sought = true;
	return sources;
}

void kt_symbols_resolve(struct kt_symbols *symbols, struct kt_symbol_answer *answer)
{
	struct kt_module *module = answer->module;
	struct kt_module_sources *sources = sources_of(symbols, module);
	u64 offset = kt_map_key_int(&module->cache, answer);

	if (!sources)
		return;
	if (!answer->symbol.frames)
		answer->symbol = (struct kt_symbol){ .offset = offset, .module = module->path };
	if (module->index == KT_KERNEL_MODULE)
		resolve_kernel(symbols, &answer->symbol, offset);
	else if (module->jit_pid)
		resolve_jit(symbols, answer, sources, offset);
	else
		resolve_file(symbols, &answer->symbol, module->elf, sources->lines, offset);
}
