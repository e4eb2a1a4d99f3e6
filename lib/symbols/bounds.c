/* Where functions begin and end, by .eh_frame, which stripping leaves in place. */
#include "base/cursor.h"
#include "symbols/elf_file.h"

static int by_start(const void *a, const void *b)
{
	return kt_cmp(((const struct kt_range *)a)->start, ((const struct kt_range *)b)->start);
}

static bool is_code(const struct kt_elf *elf, struct kt_range range)
{
	kt_vec_for_each(&elf->segments, it)
		if (it->p_flags & PF_X && range.start - it->p_vaddr < it->p_memsz)
			return range.end > range.start && range.end - it->p_vaddr <= it->p_memsz;
	return false;
}

/*
 * libdw leaves an entry's start and length undecoded. This reads the one form that compilers write:
 * four bytes each, the first relative to its own place.
 */
static void read_bounds(struct kt_elf *elf)
{
	const u8 *ident = (const u8 *)elf_getident(elf->main.handle, NULL);
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(kt_elf_section(elf, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry;
	struct kt_range range;

	for (Dwarf_Off at = 0;
	     data && data->d_buf && !dwarf_next_cfi(ident, data, true, at, &at, &entry);) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8)
			continue;
		range.start = header.sh_addr + (u64)(entry.fde.start - (const u8 *)data->d_buf) +
			      (u64)kt_sign_extend(kt_load(entry.fde.start, 4, false), 4);
		range.end = range.start + kt_load(entry.fde.start + 4, 4, false);
		if (is_code(elf, range) && kt_vec_push(&elf->bounds, range))
			break;
	}
	kt_vec_sort(&elf->bounds, by_start);
}

const struct kt_range *kt_elf_bounds(struct kt_elf *elf, u64 addr)
{
	size_t below;

	if (!elf->sought_bounds)
		read_bounds(elf);
	elf->sought_bounds = true;
	below = kt_vec_count_up_to(&elf->bounds, start, addr);
	return below && addr < elf->bounds.items[below - 1].end ? &elf->bounds.items[below - 1] :
								  NULL;
}
