/* The state behind symbolize.h, which its files share. */
#ifndef KT_STACK_SYMBOLS_H
#define KT_STACK_SYMBOLS_H

#include "symbols/debug/store.h"
#include "symbols/kallsyms.h"
#include "symbols/modules.h"
#include "trace/stack/symbolize.h"

/* The kernel is the first module, and its offsets are addresses, as are those of JIT code. */
#define KT_KERNEL_MODULE 0

/* What a module's cache holds, by offset; and for JIT code that replaced other, by time too. */
struct kt_symbol_answer {
	struct kt_symbol symbol; /* no frames yet if it has not been worked out */
	struct kt_module *module;
	u64 since;			/* of JIT code */
	struct kt_symbol_answer *other; /* the code that was there at another time */
	u32 into;      /* of a function that has bounds and so a size, but no name */
	bool recorded; /* and not yet checked against any debug file */
};

struct kt_module_sources {
	struct kt_line_table *lines;
	struct kt_jit *jit;
	bool sought;
};

struct kt_symbols {
	struct kt_trace *trace;
	struct kt_modules modules;
	KT_VEC(struct kt_module_sources) sources; /* by module */
	struct kt_debug_store store;
	struct kt_kallsyms *kallsyms;
	bool sought_kallsyms;
	struct kt_map strings; /* each to its number in the notes, plus one; 0 if not there yet */
	struct kt_map interned;
	KT_VEC(const struct kt_frame *) made_up;
	struct kt_arena arena;
	struct kt_buf scratch;

	/* How far the notes have been written or read. */
	KT_VEC(struct kt_symbol_answer *) unsaved;
	KT_VEC(struct kt_symbol_answer *) nameless; /* JIT code, whose map may yet be written */
	u32 nr_notes, nr_saved_strings;
	size_t nr_saved_modules, nr_saved_bindings;
	kt_strings noted_strings;
	KT_VEC(struct kt_module *) noted_modules;
	bool damaged;
	KT_VEC(struct kt_address_fields *) fields; /* by event serial */
};

/* Each of these gives NULL when memory runs out. */
struct kt_symbols *kt_symbols_of(struct kt_trace *trace);
const char *kt_symbols_string(struct kt_symbols *symbols, const char *text, size_t len);
/* The cache entry, perhaps not yet worked out. NULL too where nothing is mapped. */
struct kt_symbol_answer *kt_symbols_entry(struct kt_symbols *symbols, struct kt_module *module,
					  u64 offset);
struct kt_symbol_answer *kt_symbols_user_entry(struct kt_symbols *symbols,
					       const struct kt_task *task, u64 addr);

/* The entry for the code that took @first's address at @since: @first itself if it has no name. */
struct kt_symbol_answer *kt_symbols_version(struct kt_symbols *symbols,
					    struct kt_symbol_answer *first, u64 since);
/* Of those, the one as of the current record. A JIT's map is read now, while its process lives. */
struct kt_symbol_answer *kt_symbols_jit_now(struct kt_symbols *symbols,
					    struct kt_symbol_answer *first);

/* Fills in @answer from this machine's files, or from the kallsyms note. */
void kt_symbols_resolve(struct kt_symbols *symbols, struct kt_symbol_answer *answer);
void kt_symbols_destroy(void *symbols);
/* Reads those of a recording's notes that are new, up to any damage. */
void kt_symbols_load(struct kt_symbols *symbols);

#endif
