#include "symbols/code.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "symbols/cfi.h"
#include "symbols/clone.h"
#include "symbols/elf_file.h"

const u8 *kt_code_bytes(const struct kt_machine_code *code, u64 addr, size_t *len)
{
	kt_vec_for_each(&code->segments, segment) {
		if (kt_range_has(segment->range, addr)) {
			*len = segment->range.end - addr;
			return segment->bytes + (addr - segment->range.start);
		}
	}
	return NULL;
}

bool kt_code_insn(struct kt_machine_code *code, u64 addr, u64 end, struct kt_insn *insn)
{
	size_t len;
	const u8 *bytes = addr < end ? kt_code_bytes(code, addr, &len) : NULL;

	return bytes && kt_insn_decode(code->decoder, bytes, kt_min(len, end - addr), addr, insn);
}

static int read_segments(struct kt_machine_code *code)
{
	kt_vec_for_each(&code->elf->segments, it) {
		struct kt_code_segment segment = {
			{ it->p_vaddr, it->p_vaddr + it->p_filesz },
			it->p_flags & PF_X ? kt_elf_bytes(code->elf, it->p_vaddr, it->p_filesz) :
					     NULL,
		};

		if (segment.bytes && kt_vec_push(&code->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct kt_elf_symbol *const *)a)->name,
		      (*(const struct kt_elf_symbol *const *)b)->name);
}

static int read_cold(struct kt_machine_code *code)
{
	const struct kt_elf_symbol *symbol;
	size_t count, len;
	int rc = kt_elf_symbols(code->elf, &symbol, &count);

	for (; !rc && count--; symbol++)
		if (symbol->size && kt_clone_kind(symbol->name, &len) == KT_CLONE_COLD)
			rc = kt_vec_push(&code->cold, symbol);
	kt_vec_sort(&code->cold, by_name);
	return rc;
}

int kt_code_open(struct kt_elf *elf, bool is_go, struct kt_machine_code **result,
		 struct kt_err *err)
{
	struct kt_machine_code *code = calloc(1, sizeof(*code));
	GElf_Ehdr header = { 0 };
	int rc;

	if (!code)
		return kt_nomem(err);
	gelf_getehdr(kt_elf_handle(elf), &header);
	code->elf = elf;
	code->machine = header.e_machine;
	code->is_go = is_go;
	code->catches = kt_elf_section(elf, ".gcc_except_table", NULL);
	code->pushed = code->machine == EM_X86_64 ? 8 : code->machine == EM_386 ? 4 : 0;
	rc = kt_decoder_open(code->machine, &code->decoder, err);
	if (!rc && (read_segments(code) || read_cold(code)))
		rc = kt_nomem(err);
	if (rc)
		kt_code_close(code);
	else
		*result = code;
	return rc;
}

void kt_code_close(struct kt_machine_code *code)
{
	if (!code)
		return;
	kt_decoder_close(code->decoder);
	kt_vec_fini(&code->segments);
	kt_vec_fini(&code->branches);
	kt_vec_fini(&code->cold);
	free(code);
}

bool kt_code_function(struct kt_machine_code *code, u64 addr, struct kt_range *range)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(code->elf, addr);
	const struct kt_range *bounds = kt_elf_bounds(code->elf, addr);
	size_t below, len;
	GElf_Shdr header;
	const char *section = kt_elf_section_at(code->elf, addr, &header) ?: "";

	if (kt_starts_with(section, ".plt") || kt_streq(section, ".iplt") ||
	    !kt_code_bytes(code, addr, &len) || (symbol && symbol->type == STT_OBJECT))
		return false;
	if (symbol && symbol->size) {
		*range = (struct kt_range){ symbol->addr, symbol->addr + symbol->size };
	} else if (bounds) {
		*range = *bounds;
	} else if (symbol && symbol->addr == addr) {
		/* Assembly often gives no size. */
		below = kt_vec_count_up_to(&code->elf->symbols, addr, addr);
		*range = (struct kt_range){ addr, header.sh_addr + header.sh_size };
		if (below < code->elf->symbols.len)
			range->end = kt_min(range->end, code->elf->symbols.items[below].addr);
	} else {
		return false;
	}
	range->end = kt_min(range->end, addr + len);
	return kt_range_has(*range, addr) && addr - range->start < UINT32_MAX;
}

/* Orders @symbol against all that start with NAME.cold. */
static int compare_cold(const struct kt_elf_symbol *symbol, const char *name)
{
	size_t len = strlen(name);

	return strncmp(symbol->name, name, len) ?: strncmp(symbol->name + len, ".cold", 5);
}

size_t kt_code_cold_parts(const struct kt_machine_code *code, const char *name,
			  const struct kt_elf_symbol *const **parts)
{
	size_t low = 0, high = code->cold.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_cold(code->cold.items[middle], name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < code->cold.len && !compare_cold(code->cold.items[high], name))
		high++;
	*parts = high > low ? code->cold.items + low : NULL;
	return high - low;
}

int kt_code_has_frame(struct kt_machine_code *code, u64 addr)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	int sp = code->machine == EM_X86_64 ? 7 : code->machine == EM_386 ? 4 : 31;
	const struct kt_cfi_rule *rule =
		kt_cfi_compile(code->elf, addr, code->machine == EM_AARCH64 ? 32 : 17, &arena);

	return rule ? rule->cfa.ops || rule->cfa.reg != sp || rule->cfa.offset != code->pushed : -1;
}

static int by_target(const void *left, const void *right)
{
	const struct kt_branch *a = left, *b = right;

	return kt_cmp(a->target, b->target) ?: kt_cmp(a->addr, b->addr);
}

/* Decoding a large program would take a minute, so this looks only at what the bytes could be. */
static int read_branches(struct kt_machine_code *code, const struct kt_code_segment *segment)
{
	size_t len = segment->range.end - segment->range.start;
	bool x86 = code->machine != EM_AARCH64;

	for (size_t at = 0; at + 4 + x86 <= len; at += x86 ? 1 : 4) {
		const u8 *bytes = segment->bytes + at;
		struct kt_branch branch = { .addr = segment->range.start + at };

		if (x86 && (*bytes & 0xfe) == 0xe8)
			branch.target = branch.addr + 5 + (u64)(s32)kt_load(bytes + 1, 4, false);
		else if (!x86 && (bytes[3] & 0x7c) == 0x14)
			branch.target =
				branch.addr + (u64)((s32)(kt_load(bytes, 4, false) << 6) >> 4);
		else
			continue;
		if (kt_range_has(segment->range, branch.target) &&
		    kt_vec_push(&code->branches, branch))
			return -ENOMEM;
	}
	return 0;
}

ssize_t kt_code_branches_to(struct kt_machine_code *code, u64 target,
			    const struct kt_branch **branches)
{
	size_t first, end;

	if (!code->has_branches) {
		code->branches.len = 0;
		kt_vec_for_each(&code->segments, segment)
			if (read_branches(code, segment))
				return -ENOMEM;
		kt_vec_sort(&code->branches, by_target);
		code->has_branches = true;
	}
	first = target ? kt_vec_count_up_to(&code->branches, target, target - 1) : 0;
	end = kt_vec_count_up_to(&code->branches, target, target);
	*branches = end > first ? code->branches.items + first : NULL;
	return (ssize_t)(end - first);
}
