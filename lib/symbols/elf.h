/* An ELF file with its separate debug file, if it has one: symbols, segments and DWARF. */
#ifndef KT_ELF_H
#define KT_ELF_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "symbols/mapping.h"

struct kt_debug_store;
struct kt_elf;

struct kt_range {
	u64 start, end;
};

static inline bool kt_range_has(struct kt_range range, u64 addr)
{
	return addr >= range.start && addr < range.end;
}

/* What it takes to name a file's code later, by a debug file, whose own offsets mean nothing. */
struct kt_build {
	const char *id; /* in hexadecimal; "" if there is none */
	const GElf_Phdr *segments;
	size_t nr_segments;
};

struct kt_elf_symbol {
	const char *name;    /* as the linker has it, without any @VERSION */
	const char *version; /* "GLIBC_2.2.5", or NULL */
	u64 addr, size;
	u8 type, binding; /* STT_FUNC, STT_GNU_IFUNC, STT_OBJECT or STT_NOTYPE; STB_* */
	bool old_version; /* name@VERSION, which new programs do not link to, not name@@VERSION */
};

/*
 * @path is opened as it is. Debug files are looked for by build id and by .gnu_debuglink, under
 * /usr/lib/debug and beside the file; if @path starts with /proc/PID/root, in there as well.
 * Last, debuginfod is asked.
 */
int kt_elf_open(const char *path, struct kt_elf **elf, struct kt_err *err);
/* The very file that was mapped, or the vDSO. -ESTALE if another has taken its name. */
int kt_elf_open_mapping(const struct kt_mapping *mapping, struct kt_elf **elf);
/* A loaded kernel module's file. Its DWARF has the addresses of the code that runs. */
int kt_elf_open_module(const char *path, const char *name, struct kt_elf **elf);
/* Whatever file @store has of that build. @store must outlive it; @label is for messages. */
int kt_elf_open_build(struct kt_debug_store *store, const struct kt_build *build, const char *label,
		      struct kt_elf **elf);
void kt_elf_close(struct kt_elf *elf); /* takes NULL */

/* All that these return lives as long as @elf. */
Elf *kt_elf_handle(const struct kt_elf *elf);
struct kt_build kt_elf_build(const struct kt_elf *elf);
/* From the file or its debug file, read on first use; NULL if neither has any. */
Dwarf *kt_elf_dwarf(struct kt_elf *elf);
/* Call frame information from .eh_frame, and from .debug_frame; NULL if there is none. */
Dwarf_CFI *kt_elf_eh_frame(struct kt_elf *elf);
Dwarf_CFI *kt_elf_debug_frame(struct kt_elf *elf);
/* Whether the file has been written to since it was opened. */
bool kt_elf_changed(const struct kt_elf *elf);
/* In the file itself. NULL if there is none; else fills @header, which may be NULL. */
Elf_Scn *kt_elf_section(const struct kt_elf *elf, const char *name, GElf_Shdr *header);

/* An entry of .dynamic. Zero it, and each call makes it the next; false past the last. */
struct kt_elf_dynamic {
	s64 tag;
	u64 value;
	const char *text; /* if the value is a string's; else NULL or of no meaning */
	int next;
};

bool kt_elf_next_dynamic(const struct kt_elf *elf, struct kt_elf_dynamic *entry);

/*
 * The defined symbols of .symtab, .dynsym, .gnu_debugdata and the debug file, by address, each
 * once. Of several names for one address the best to show comes first. Returns 0 or -ENOMEM.
 */
int kt_elf_symbols(struct kt_elf *elf, const struct kt_elf_symbol **symbols, size_t *count);
/* The symbol that holds @addr, or NULL. A PLT stub is called "NAME@plt". */
const struct kt_elf_symbol *kt_elf_symbol_at(struct kt_elf *elf, u64 addr);
/* The function that holds @addr, by its call frame information; or NULL. */
const struct kt_range *kt_elf_bounds(struct kt_elf *elf, u64 addr);
/* The GOT entry by which the file reaches its own variable at @addr; 0 if it needs none. */
u64 kt_elf_data_slot(const struct kt_elf *elf, u64 addr);

/* Between link-time addresses and file offsets; false outside what PT_LOAD takes from the file. */
bool kt_elf_addr_to_offset(const struct kt_elf *elf, u64 addr, u64 *offset);
bool kt_elf_offset_to_addr(const struct kt_elf *elf, u64 offset, u64 *addr);
/* The @len bytes that the file has for @addr, or NULL. */
const void *kt_elf_bytes(const struct kt_elf *elf, u64 addr, size_t len);

#endif
