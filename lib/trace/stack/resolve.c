/* Works out what is at an offset of a module. */
#include "symbols/demangle.h"
#include "symbols/jit/map.h"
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

static void name_jit(struct kt_symbols *symbols, struct kt_symbol_answer *answer,
		     const struct kt_jit_symbol *found, u64 addr)
{
	struct kt_symbol *symbol = &answer->symbol;

	if (symbol->name || (symbol->frames && !found))
		return;
	*symbol = (struct kt_symbol){ .offset = addr, .module = "[jit]" };
	if (found) {
		symbol->name = keep_demangled(symbols, found->name);
		symbol->offset = addr - found->addr;
		symbol->size = found->size;
		answer->since = found->since;
	}
	set_frames(symbols, symbol, symbol->name, KT_FRAME_JIT, NULL, 0);
}

static const char *name_by_bounds(struct kt_symbols *symbols, const char *module,
				  const struct kt_range *bounds)
{
	symbols->scratch.len = 0;
	kt_buf_printf(&symbols->scratch, "%s+0x%" PRIx64, basename(module), bounds->start);
	return keep(symbols, kt_buf_str(&symbols->scratch));
}

/* What a recording has is replaced only by more: a name where it had none, or a source line. */
static void resolve_file(struct kt_symbols *symbols, struct kt_symbol_answer *answer,
			 struct kt_line_table *dwarf, u64 offset)
{
	struct kt_symbol *symbol = &answer->symbol;
	struct kt_elf *elf = answer->module->elf;
	const struct kt_elf_symbol *found = NULL;
	const struct kt_range *bounds = NULL;
	struct kt_line lines[MAX_INLINED];
	const char *function = NULL;
	size_t count = 0;
	u64 addr;

	if (elf && kt_elf_offset_to_addr(elf, offset, &addr)) {
		found = kt_elf_symbol_at(elf, addr);
		bounds = found && found->size ? NULL : kt_elf_bounds(elf, addr);
		count = dwarf ? kt_lines_find(dwarf, addr, lines, MAX_INLINED) : 0;
	}
	/* An inlined function whose name is in a missing file counts as its caller. */
	for (size_t i = count ? count - 1 : 0; i--;)
		if (!lines[i].name && !lines[i].linkage_name)
			memmove(&lines[i], &lines[i + 1], (--count - i) * sizeof(*lines));
	/* A label without a size does not reach into the next function. */
	if (found && bounds && bounds->start > found->addr)
		found = NULL;
	if (symbol->frames && !count && (symbol->name || !found))
		return;
	if (found) {
		symbol->name = keep_demangled(symbols, found->name);
		symbol->offset = addr - found->addr;
		symbol->size = found->size;
	}
	if (symbol->name) {
		function = without_clone_suffix(symbols, symbol->name);
	} else if (bounds && *symbol->module == '/') {
		symbol->size = bounds->end - bounds->start;
		answer->into = (u32)(addr - bounds->start);
		if (!count || !lines[count - 1].name)
			function = name_by_bounds(symbols, symbol->module, bounds);
	}
	set_frames(symbols, symbol, function, KT_FRAME_USER, lines, count);
}

static struct kt_module_sources *sources_of(struct kt_symbols *symbols, struct kt_module *module)
{
	struct kt_trace *trace = symbols->trace;
	struct kt_module_sources *sources;
	const struct kt_task *task;

	if (kt_vec_extend(&symbols->sources, (size_t)module->index + 1))
		return NULL;
	sources = &symbols->sources.items[module->index];
	if (sources->sought)
		return sources;
	sources->sought = true;
	if (module->jit_pid && trace->live) {
		task = kt_procs_find(trace->procs, module->jit_pid);
		sources->jit = kt_jit_new(module->jit_pid, task ? task->uid : KT_UNKNOWN,
					  trace->asks_jit, &trace->log);
	}
	symbols->store.folders = trace->symbol_folders;
	if (!module->elf && module->build.id && *module->path == '/')
		kt_elf_open_build(&symbols->store, &module->build, module->path, &module->elf);
	if (module->elf)
		sources->lines = kt_lines_new(module->elf);
	return sources;
}

/* The latest that had come by @when, else the first. */
static struct kt_symbol_answer *version_at(struct kt_symbol_answer *best, u64 when)
{
	for (struct kt_symbol_answer *it = best->other; it; it = it->other)
		if (best->since > when ? it->since < best->since :
					 it->since <= when && it->since > best->since)
			best = it;
	return best;
}

struct kt_symbol_answer *kt_symbols_jit_now(struct kt_symbols *symbols,
					    struct kt_symbol_answer *first)
{
	const struct kt_trace *trace = symbols->trace;
	u64 when = trace->now && kt_streq(trace->clock, "mono") ? trace->now : KT_JIT_LATEST, addr;
	struct kt_module_sources *sources = first ? sources_of(symbols, first->module) : NULL;
	const struct kt_jit_symbol *found;
	struct kt_symbol_answer *answer;

	if (!sources || !sources->jit)
		return first ? version_at(first, when) : NULL;
	addr = kt_map_key_int(&first->module->cache, first);
	found = kt_jit_at(sources->jit, addr, when);
	answer = found ? kt_symbols_version(symbols, first, found->since) : first;
	if (answer)
		name_jit(symbols, answer, found, addr);
	return answer;
}

void kt_symbols_resolve(struct kt_symbols *symbols, struct kt_symbol_answer *answer)
{
	struct kt_module *module = answer->module;
	struct kt_module_sources *sources = sources_of(symbols, module);
	u64 offset = kt_map_key_int(&module->cache, answer);

	answer->recorded = false;
	if (!sources)
		return;
	if (!answer->symbol.frames)
		answer->symbol = (struct kt_symbol){ .offset = offset, .module = module->path };
	if (module->index == KT_KERNEL_MODULE)
		resolve_kernel(symbols, &answer->symbol, offset);
	else if (module->jit_pid)
		name_jit(symbols, answer,
			 sources->jit ? kt_jit_find(sources->jit, offset, 0) : NULL, offset);
	else
		resolve_file(symbols, answer, sources->lines, offset);
}
