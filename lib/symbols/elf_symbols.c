/* An ELF file's symbols, and names for its PLT stubs. */
#include "base/cursor.h"
#include "symbols/elf_file.h"

#define VERSION_HIDDEN 0x8000
/* How many labels and aliases may lie between an address and the start of its function. */
#define LOOK_BACK 32

struct versions {
	Elf_Data *of_symbols;
	kt_strings names; /* by index */
};

static int read_version_names(Elf *handle, Elf_Scn *section, const GElf_Shdr *header,
			      struct versions *versions)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Verdaux name;
	GElf_Verdef def;

	for (u64 at = 0; data && at < data->d_size && gelf_getverdef(data, (int)at, &def);
	     at += def.vd_next) {
		if (!(def.vd_flags & VER_FLG_BASE) &&
		    gelf_getverdaux(data, (int)(at + def.vd_aux), &name)) {
			if (kt_vec_extend(&versions->names, (size_t)def.vd_ndx + 1))
				return -ENOMEM;
			versions->names.items[def.vd_ndx] =
				elf_strptr(handle, header->sh_link, name.vda_name);
		}
		if (!def.vd_next)
			break;
	}
	return 0;
}

static int read_versions(Elf *handle, struct versions *versions)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(handle, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_GNU_versym)
			versions->of_symbols = elf_getdata(section, NULL);
		if (header.sh_type == SHT_GNU_verdef &&
		    read_version_names(handle, section, &header, versions))
			return -ENOMEM;
	}
	return 0;
}

/* .dynsym has its versions in a table beside it; .symtab has them in the names. */
static int set_version(struct kt_elf *elf, struct kt_elf_symbol *symbol,
		       const struct versions *versions, int index)
{
	const char *at = strchr(symbol->name, '@');
	GElf_Versym version;

	if (at) {
		symbol->old_version = at[1] != '@';
		symbol->version = at + (symbol->old_version ? 1 : 2);
		symbol->name = kt_arena_dup(&elf->arena, symbol->name, (size_t)(at - symbol->name));
	} else if (versions->of_symbols && gelf_getversym(versions->of_symbols, index, &version) &&
		   (size_t)(version & ~VERSION_HIDDEN) < versions->names.len) {
		symbol->version = versions->names.items[version & ~VERSION_HIDDEN];
		symbol->old_version = version & VERSION_HIDDEN;
	}
	return symbol->name ? 0 : -ENOMEM;
}

static bool is_wanted(const GElf_Sym *raw, const char *name)
{
	int type = GELF_ST_TYPE(raw->st_info);

	if (!name || !*name || raw->st_shndx == SHN_UNDEF || raw->st_shndx == SHN_ABS)
		return false;
	/* arm64 marks where code and data begin with $x and $d. */
	if (type == STT_NOTYPE)
		return *name != '$' && *name != '.';
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

static int read_table(struct kt_elf *elf, Elf *handle, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	struct versions versions = { 0 };
	int rc = header->sh_type == SHT_DYNSYM ? read_versions(handle, &versions) : 0;
	GElf_Sym raw;

	for (int i = 0; !rc && data && gelf_getsym(data, i, &raw); i++) {
		struct kt_elf_symbol symbol = {
			.name = elf_strptr(handle, header->sh_link, raw.st_name),
			.addr = raw.st_value,
			.size = raw.st_size,
			.type = GELF_ST_TYPE(raw.st_info),
			.binding = GELF_ST_BIND(raw.st_info),
		};

		if (is_wanted(&raw, symbol.name)) {
			rc = set_version(elf, &symbol, &versions, i);
			rc = rc ?: kt_vec_push(&elf->symbols, symbol);
		}
	}
	kt_vec_fini(&versions.names);
	return rc;
}

static int read_tables(struct kt_elf *elf, Elf *handle)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	int rc = 0;

	while (!rc && handle && (section = elf_nextscn(handle, section)))
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			rc = read_table(elf, handle, section, &header);
	return rc;
}

static int by_address_and_name(const void *left, const void *right)
{
	const struct kt_elf_symbol *a = left, *b = right;

	if (a->addr != b->addr)
		return kt_cmp(a->addr, b->addr);
	if (!kt_streq(a->name, b->name))
		return strcmp(a->name, b->name);
	return kt_cmp(!a->version, !b->version) ?: kt_cmp(a->old_version, b->old_version);
}

/* "malloc" before "__libc_malloc", and "free" before "cfree". */
static int by_merit(const void *left, const void *right)
{
	const struct kt_elf_symbol *a = left, *b = right;
	const int order[] = {
		kt_cmp(!a->size, !b->size),
		kt_cmp(a->type == STT_NOTYPE, b->type == STT_NOTYPE),
		kt_cmp(a->old_version, b->old_version),
		kt_cmp(strspn(a->name, "_"), strspn(b->name, "_")),
		kt_cmp(a->binding == STB_LOCAL, b->binding == STB_LOCAL),
		kt_cmp(strlen(a->name), strlen(b->name)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (order[i])
			return order[i];
	return strcmp(a->name, b->name);
}

static void arrange(struct kt_elf *elf)
{
	struct kt_elf_symbol *all = elf->symbols.items;
	size_t kept = 0;

	kt_vec_sort(&elf->symbols, by_address_and_name);
	for (size_t i = 0; i < elf->symbols.len; i++)
		if (!kept || all[kept - 1].addr != all[i].addr ||
		    !kt_streq(all[kept - 1].name, all[i].name))
			all[kept++] = all[i];
	elf->symbols.len = kept;
	for (size_t first = 0, end = 0; first < kept; first = end) {
		while (end < kept && all[end].addr == all[first].addr)
			end++;
		if (end - first > 1)
			qsort(all + first, end - first, sizeof(*all), by_merit);
	}
}

int kt_elf_symbols(struct kt_elf *elf, const struct kt_elf_symbol **symbols, size_t *count)
{
	if (!elf->has_symbols) {
		elf->symbols.len = 0;
		if (read_tables(elf, elf->main.handle) ||
		    read_tables(elf, kt_elf_debug_handle(elf) ?: kt_elf_mini_handle(elf)) ||
		    kt_elf_read_go_symbols(elf))
			return -ENOMEM;
		arrange(elf);
		elf->has_symbols = true;
	}
	*symbols = elf->symbols.items;
	*count = elf->symbols.len;
	return 0;
}

static const struct kt_elf_symbol *find_symbol(struct kt_elf *elf, u64 addr)
{
	const struct kt_elf_symbol *all, *found = NULL;
	size_t low, count;
	GElf_Shdr section;

	if (kt_elf_symbols(elf, &all, &count))
		return NULL;
	low = kt_vec_count_up_to(&elf->symbols, addr, addr);
	if (!low)
		return NULL;
	for (size_t i = low; i-- && (found ? all[i].addr == found->addr : low - i <= LOOK_BACK);)
		if (addr - all[i].addr < all[i].size)
			found = &all[i];
	if (found)
		return found;

	/* Assembly often gives no size. Such a symbol reaches to the next, within its section. */
	for (found = &all[low - 1]; found > all && found[-1].addr == found->addr;)
		found--;
	if (found->size || !kt_elf_section_at(elf, addr, &section) || found->addr < section.sh_addr)
		return NULL;
	return found;
}

/* jmp *SLOT(%rip), perhaps after endbr64 and a bnd prefix. */
static u64 x86_64_slot(const u8 *code, size_t len, u64 addr)
{
	for (size_t i = 0; i + 6 <= len && i <= 5; i++)
		if (code[i] == 0xff && code[i + 1] == 0x25)
			return addr + i + 6 +
			       (u64)kt_sign_extend(kt_load(code + i + 2, 4, false), 4);
	return 0;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static u64 arm64_slot(const u8 *code, size_t len, u64 addr)
{
	for (size_t i = 0; i + 8 <= len; i += 4) {
		u64 adrp = kt_load(code + i, 4, false), ldr = kt_load(code + i + 4, 4, false);
		u64 pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

		if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211)
			return ((addr + i) & ~UINT64_C(0xfff)) + (u64)((s64)(pages << 43) >> 31) +
			       (ldr >> 10 & 0xfff) * 8;
	}
	return 0;
}

static const struct {
	int machine;
	u64 (*slot)(const u8 *code, size_t len, u64 addr); /* the GOT entry that a stub jumps by */
} stub_readers[] = {
	{ EM_X86_64, x86_64_slot },
	{ EM_AARCH64, arm64_slot },
};

static const char *relocation_name(struct kt_elf *elf, const GElf_Rela *rela, size_t table_index)
{
	Elf_Scn *table = elf_getscn(elf->main.handle, table_index);
	const struct kt_elf_symbol *resolver;
	GElf_Shdr header;
	GElf_Sym raw;

	if (!GELF_R_SYM(rela->r_info)) {
		resolver = find_symbol(elf, (u64)rela->r_addend);
		return resolver ? resolver->name : NULL;
	}
	if (!table || !gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(rela->r_info), &raw))
		return NULL;
	return elf_strptr(elf->main.handle, header.sh_link, raw.st_name);
}

static const char *slot_name(struct kt_elf *elf, u64 slot)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };
	GElf_Shdr header;
	GElf_Rela rela;

	for (size_t t = 0; slot && t < ARRAY_SIZE(tables); t++) {
		Elf_Data *data = elf_getdata(kt_elf_section(elf, tables[t], &header), NULL);

		for (int i = 0; data && gelf_getrela(data, i, &rela); i++)
			if (rela.r_offset == slot)
				return relocation_name(elf, &rela, header.sh_link);
	}
	return NULL;
}

u64 kt_elf_data_slot(const struct kt_elf *elf, u64 addr)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(kt_elf_section(elf, ".rela.dyn", &header), NULL);
	Elf_Data *table =
		data ? elf_getdata(elf_getscn(elf->main.handle, header.sh_link), NULL) : NULL;
	GElf_Rela rela;
	GElf_Sym raw;

	for (int i = 0; table && gelf_getrela(data, i, &rela); i++)
		if ((GELF_R_TYPE(rela.r_info) == R_X86_64_GLOB_DAT ||
		     GELF_R_TYPE(rela.r_info) == R_AARCH64_GLOB_DAT) &&
		    gelf_getsym(table, (int)GELF_R_SYM(rela.r_info), &raw) && raw.st_value == addr)
			return rela.r_offset;
	return 0;
}

static const struct kt_elf_symbol *find_stub(struct kt_elf *elf, const GElf_Shdr *section, u64 addr)
{
	u64 size = section->sh_entsize == 8 ? 8 : 16;
	u64 start = addr - (addr - section->sh_addr) % size;
	struct kt_elf_symbol *stub = kt_map_put_int(&elf->stubs, start);
	const char *name = NULL;
	GElf_Ehdr header;
	const u8 *code;

	if (!stub || stub->name)
		return stub;
	code = gelf_getehdr(elf->main.handle, &header) ? kt_elf_bytes(elf, start, size) : NULL;
	for (size_t i = 0; code && i < ARRAY_SIZE(stub_readers); i++)
		if (stub_readers[i].machine == header.e_machine)
			name = slot_name(elf, stub_readers[i].slot(code, size, start));
	*stub = (struct kt_elf_symbol){
		.name = name ? kt_arena_printf(&elf->arena, "%s@plt", name) : "[plt]",
		.addr = start,
		.size = size,
		.type = STT_FUNC,
	};
	return stub->name ? stub : NULL;
}

const struct kt_elf_symbol *kt_elf_symbol_at(struct kt_elf *elf, u64 addr)
{
	const struct kt_elf_symbol *symbol = find_symbol(elf, addr);
	GElf_Shdr section;
	const char *name;

	if (symbol && symbol->size)
		return symbol;
	name = kt_elf_section_at(elf, addr, &section);
	return name && kt_starts_with(name, ".plt") ? find_stub(elf, &section, addr) : symbol;
}
