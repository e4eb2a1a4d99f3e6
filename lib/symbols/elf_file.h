/* What the files that read an ELF file share. */
#ifndef KT_ELF_FILE_H
#define KT_ELF_FILE_H

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "symbols/elf.h"

struct kt_elf_file {
	int fd;
	Elf *handle; /* NULL if the file is not open */
	struct stat stat;
};

struct kt_elf {
	struct kt_elf_file main, debug;
	const char *path;
	const char *root, *inner_path; /* "/proc/PID/root" or "", and the path within it */
	const char *build_id;
	KT_VEC(GElf_Phdr) segments;
	KT_VEC(struct kt_elf_symbol) symbols;
	struct kt_map stubs; /* address to struct kt_elf_symbol */
	KT_VEC(struct kt_range) bounds;
	Elf *mini;
	struct kt_buf mini_bytes;
	struct kt_debug_store *store; /* where it was found, if by its build id */
	struct kt_elf *shared; /* holds the DWARF that dwz moved out, if libdw did not find it */
	Dwarf *dwarf;
	Dwfl *relocator; /* which owns @dwarf, for a kernel module */
	Dwarf_CFI *eh_frame;
	bool has_symbols, sought_debug, sought_dwarf, sought_eh_frame, sought_bounds;
	struct kt_arena image; /* holds the copy of the vDSO */
	struct kt_arena arena;
};

/* The separate debug file, looked for on first use; NULL if there is none. */
Elf *kt_elf_debug_handle(struct kt_elf *elf);
bool kt_has_dwarf(Elf *handle);
/* MiniDebugInfo: the file of symbols in .gnu_debugdata, or NULL. */
Elf *kt_elf_mini_handle(struct kt_elf *elf);
/* Turns the sections of @handle that zstd compressed into plain ones. */
void kt_elf_unpack_zstd(struct kt_elf *elf, Elf *handle);
/* Adds to the symbols, if it is a Go program that has no others. 0 or -ENOMEM. */
int kt_elf_read_go_symbols(struct kt_elf *elf);
/* The loaded section that holds @addr: its name, or NULL. */
const char *kt_elf_section_at(const struct kt_elf *elf, u64 addr, GElf_Shdr *header);

#endif
