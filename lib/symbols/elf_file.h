/* What elf.c and elf_symbols.c share. */
#ifndef KT_ELF_FILE_H
#define KT_ELF_FILE_H

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include "base/arena.h"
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
	Dwarf *dwarf;
	Dwfl *relocator; /* which owns @dwarf, for a kernel module */
	Dwarf_CFI *eh_frame;
	bool has_symbols, sought_debug, sought_dwarf, sought_eh_frame;
	struct kt_arena image; /* holds the copy of the vDSO */
	struct kt_arena arena;
};

/* The separate debug file, looked for on first use; NULL if there is none. */
Elf *kt_elf_debug_handle(struct kt_elf *elf);
/* Adds to the symbols, if it is a Go program that has no others. 0 or -ENOMEM. */
int kt_elf_read_go_symbols(struct kt_elf *elf);
/* The loaded section that holds @addr: its name, or NULL. */
const char *kt_elf_section_at(const struct kt_elf *elf, u64 addr, GElf_Shdr *header);

#endif
