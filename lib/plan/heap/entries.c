#include "plan/heap/entries.h"

enum {
	PLAIN = 1,
	JE = 2,
	TC = 4,
	MI = 8,
	ANY = PLAIN | JE | TC | MI,
};

static const struct prefix {
	const char *text;
	u8 family;
	u8 shift; /* arguments that come before the usual ones */
} prefixes[] = {
	{ "je_", JE },	       { "_rjem_", JE }, { "tc_", TC },
	{ "mi_heap_", MI, 1 }, { "mi_", MI },	 { "", PLAIN },
};

#define SIZE KT_HEAP_SIZE
#define COUNT KT_HEAP_COUNT
#define ALIGN KT_HEAP_ALIGN
#define OLD KT_HEAP_OLD
#define OUT KT_HEAP_OUT

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/*
 * Each of @names has a space on both sides. An address that is also malloc cannot throw, and one
 * that is also free is given no size, so those come first.
 */
static const struct row {
	u8 families;
	const char *names;
	u8 arguments[KT_NR_HEAP_ARGUMENTS];
	enum kt_heap_call call;
} rows[] = {
	{ ANY, " malloc mallocx ", { [SIZE] = 1 } },
	{ ANY, " valloc pvalloc malloc_skip_new_handler ", { [SIZE] = 1 } },
	{ ANY, " calloc ", { [COUNT] = 1, [SIZE] = 2 } },
	{ ANY, " realloc rallocx ", { [OLD] = 1, [SIZE] = 2 } },
	{ ANY, " reallocarray ", { [OLD] = 1, [COUNT] = 2, [SIZE] = 3 } },
	{ ANY, " memalign aligned_alloc ", { [ALIGN] = 1, [SIZE] = 2 } },
	{ ANY, " posix_memalign ", { [OUT] = 1, [ALIGN] = 2, [SIZE] = 3 } },
	{ ANY, " xallocx ", { [OLD] = 1, [SIZE] = 2 }, KT_HEAP_IN_PLACE },
	{ MI,
	  " zalloc malloc_small zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned"
	  " zalloc_aligned_at ",
	  { [SIZE] = 1 } },
	{ MI, " mallocn calloc_aligned calloc_aligned_at ", { [COUNT] = 1, [SIZE] = 2 } },
	{ MI,
	  " reallocf rezalloc realloc_aligned realloc_aligned_at rezalloc_aligned"
	  " rezalloc_aligned_at ",
	  { [OLD] = 1, [SIZE] = 2 } },
	{ MI,
	  " reallocn recalloc recalloc_aligned recalloc_aligned_at aligned_recalloc"
	  " aligned_offset_recalloc ",
	  { [OLD] = 1, [COUNT] = 2, [SIZE] = 3 } },
	{ TC | MI,
	  " new_nothrow newarray_nothrow new_aligned_nothrow newarray_aligned_nothrow ",
	  { [SIZE] = 1 } },
	{ PLAIN,
	  " _Znwm" NOTHROW " _Znam" NOTHROW " _Znwm" ALIGNED NOTHROW " _Znam" ALIGNED NOTHROW " ",
	  { [SIZE] = 1 } },

	{ PLAIN, " _Znwm _Znam ", { [SIZE] = 1 }, KT_HEAP_THROWS },
	{ PLAIN,
	  " _Znwm" ALIGNED " _Znam" ALIGNED " ",
	  { [SIZE] = 1, [ALIGN] = 2 },
	  KT_HEAP_THROWS },
	{ TC | MI, " new newarray alloc_new ", { [SIZE] = 1 }, KT_HEAP_THROWS },
	{ TC | MI, " new_aligned newarray_aligned ", { [SIZE] = 1, [ALIGN] = 2 }, KT_HEAP_THROWS },
	{ MI, " new_n alloc_new_n ", { [COUNT] = 1, [SIZE] = 2 }, KT_HEAP_THROWS },

	{ ANY,
	  " free cfree free_sized free_aligned_sized dallocx sdallocx ",
	  { [OLD] = 1 },
	  KT_HEAP_FREES },
	{ MI, " free_size free_aligned free_size_aligned ", { [OLD] = 1 }, KT_HEAP_FREES },
	{ TC,
	  " delete delete_nothrow delete_aligned delete_aligned_nothrow deletearray"
	  " deletearray_nothrow deletearray_aligned deletearray_aligned_nothrow ",
	  { [OLD] = 1 },
	  KT_HEAP_FREES },
	{ PLAIN,
	  " _ZdlPv _ZdlPv" NOTHROW " _ZdlPv" ALIGNED " _ZdlPv" ALIGNED NOTHROW
	  " _ZdaPv _ZdaPv" NOTHROW " _ZdaPv" ALIGNED " _ZdaPv" ALIGNED NOTHROW " ",
	  { [OLD] = 1 },
	  KT_HEAP_FREES },
	{ TC,
	  " delete_sized delete_sized_aligned deletearray_sized deletearray_sized_aligned ",
	  { [OLD] = 1, [SIZE] = 2 },
	  KT_HEAP_FREES },
	{ PLAIN,
	  " _ZdlPvm _ZdlPvm" ALIGNED " _ZdaPvm _ZdaPvm" ALIGNED " ",
	  { [OLD] = 1, [SIZE] = 2 },
	  KT_HEAP_FREES },
};

static bool is_listed(const char *name, const char *names)
{
	size_t len = strlen(name);

	for (const char *at = names; len && (at = strstr(at + 1, name));)
		if (at[-1] == ' ' && at[len] == ' ')
			return true;
	return false;
}

/* A large program has a million symbols, and nearly all fail this. */
static bool may_be_entry(const char *name)
{
	if (name[0] == '_' && name[1] == 'Z')
		return name[2] == 'n' || name[2] == 'd';
	return strstr(name, "all") || strstr(name, "ali") || strstr(name, "free") ||
	       strstr(name, "new") || strstr(name, "delete");
}

bool kt_heap_entry_named(const char *symbol, struct kt_heap_entry *entry)
{
	const struct prefix *prefix = prefixes;

	/* This one makes a heap, and no block. */
	if (!may_be_entry(symbol) || kt_streq(symbol, "mi_heap_new"))
		return false;
	while (!kt_starts_with(symbol, prefix->text))
		prefix++;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!(rows[i].families & prefix->family) ||
		    !is_listed(symbol + strlen(prefix->text), rows[i].names))
			continue;
		*entry = (struct kt_heap_entry){ rows[i].call, .family = prefix->family,
						 .is_malloc = !i, .rank = i };
		for (size_t a = 0; a < KT_NR_HEAP_ARGUMENTS; a++)
			if (rows[i].arguments[a])
				entry->arguments[a] = rows[i].arguments[a] + prefix->shift;
		return true;
	}
	return false;
}

void kt_heap_survey_add(struct kt_heap_survey *survey, const struct kt_elf_symbol *symbol)
{
	struct kt_heap_entry entry;

	if (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC)
		return;
	survey->nameless = false;
	if (!kt_heap_entry_named(symbol->name, &entry))
		return;
	survey->mallocs |= entry.is_malloc ? entry.family : 0;
	survey->frees |= entry.call == KT_HEAP_FREES ? entry.family : 0;
	survey->exports_malloc |= symbol->binding != STB_LOCAL && kt_streq(symbol->name, "malloc");
}

static bool starts_a_program(const char *name)
{
	return kt_starts_with(name, "execl") || kt_starts_with(name, "execv") ||
	       kt_starts_with(name, "posix_spawn") || kt_streq(name, "fexecve") ||
	       kt_streq(name, "system") || kt_streq(name, "popen");
}

/* Returns whether the table is the dynamic linker's, whose malloc serves only to start up. */
static bool survey_table(struct kt_heap_survey *survey, struct kt_elf *elf, const char *table)
{
	GElf_Shdr header;
	Elf_Scn *section = kt_elf_section(elf, table, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	struct kt_heap_entry entry;
	GElf_Sym raw;

	for (int i = 0; data && gelf_getsym(data, i, &raw); i++) {
		const char *name = elf_strptr(kt_elf_handle(elf), header.sh_link, raw.st_name);

		if (!name || !*name)
			continue;
		survey->nameless = false;
		survey->starts_programs |= starts_a_program(name);
		if (raw.st_shndx == SHN_UNDEF) {
			survey->sanitized |=
				kt_streq(name, "__asan_init") || kt_streq(name, "__tsan_init");
			survey->imports_prefixed |= GELF_ST_BIND(raw.st_info) != STB_WEAK &&
						    kt_heap_entry_named(name, &entry) &&
						    entry.family != PLAIN;
			continue;
		}
		if (header.sh_type == SHT_DYNSYM && kt_streq(name, "_rtld_global"))
			return true;
		kt_heap_survey_add(survey,
				   &(struct kt_elf_symbol){ name, .type = GELF_ST_TYPE(raw.st_info),
							    .binding = GELF_ST_BIND(raw.st_info) });
	}
	return false;
}

/* kt_elf_symbols() sorts them all, and seeks a debug file: too slow for every file of a run. */
struct kt_heap_survey kt_heap_survey(struct kt_elf *elf)
{
	struct kt_heap_survey survey = { .nameless = true };
	const struct kt_elf_symbol *symbols;
	size_t count;

	if (survey_table(&survey, elf, ".dynsym"))
		return (struct kt_heap_survey){ 0 };
	survey_table(&survey, elf, ".symtab");
	if (survey.nameless && !kt_elf_symbols(elf, &symbols, &count))
		while (count--)
			kt_heap_survey_add(&survey, symbols++);
	return survey;
}
