/* Sites where a function is about to be called: from another function, or through the PLT. */
#include <fnmatch.h>

#include "base/words.h"
#include "plan/site/source/source.h"
#include "symbols/demangle.h"
#include "symbols/insn.h"

#define STUB_SUFFIX "@plt"

/* The kernel patches these calls away. */
static const char *const patched[] = { "__fentry__", "__x86_*_thunk*", "__SCT__*" };

/* "puts" for "puts@plt", and "ns::f" for its clone. NULL when memory runs out. */
static const char *plain_name(struct kt_arena *arena, const char *symbol)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };
	size_t len;

	kt_clone_kind(symbol, &len);
	symbol = kt_arena_dup(arena, symbol, kt_min(len, strcspn(symbol, "@")));
	if (!symbol)
		return NULL;
	kt_demangle(&name, symbol, false);
	return name.failed ? NULL : kt_arena_strdup(arena, kt_buf_str(&name));
}

static int add_call(struct kt_finder *finder, const struct kt_source_place *caller,
		    const struct kt_insn *insn)
{
	const struct kt_elf_symbol *to = kt_elf_symbol_at(finder->image->elf, insn->target);
	struct kt_probe_site site = { .callee = insn->target };
	Dwarf_Die outer = caller->outer;
	enum kt_clone_kind clone;
	size_t len;

	if (!to || to->addr != insn->target || kt_matches_any(to->name, patched) ||
	    (insn->kind == KT_INSN_JUMP && dwarf_haspc(&outer, insn->target) > 0))
		return 0;
	clone = kt_clone_kind(to->name, &len);
	site.name = site.title = plain_name(&finder->plan->arena, to->name);
	if (!site.name)
		return kt_nomem(finder->err);
	if (clone >= KT_CLONE_PART || fnmatch(finder->query->detail, site.name, 0) ||
	    !kt_dwarf_owns(caller, insn->addr))
		return 0;
	site.symbol = to->name;
	site.is_clone = clone;
	site.optional = kt_is_glob(finder->query->detail);
	/* The return address has not been pushed yet. */
	site.stack_shift = insn->kind == KT_INSN_CALL ? finder->image->abi->first_stack_arg : 0;
	return kt_finder_add(finder, site, insn->addr);
}

static int add_calls(struct kt_finder *finder, struct kt_decoder *decoder,
		     const struct kt_source_place *caller)
{
	Dwarf_Die outer = caller->outer;
	Dwarf_Addr base, start, end;
	struct kt_insn insn;
	int rc = 0;

	for (ptrdiff_t at = 0; !rc && (at = dwarf_ranges(&outer, at, &base, &start, &end)) > 0;) {
		const u8 *code = kt_elf_bytes(finder->image->elf, start, end - start);

		for (u64 addr = start; !rc && addr < end; addr += insn.len) {
			if (!code || !kt_insn_decode(decoder, code + (addr - start), end - addr,
						     addr, &insn))
				return kt_fail(finder->err, -ENOEXEC,
					       "cannot decode the code of %s at 0x%" PRIx64
					       ", so its calls are unknown; probe its lines",
					       caller->function, addr);
			if (insn.target && (insn.kind == KT_INSN_CALL || insn.kind == KT_INSN_JUMP))
				rc = add_call(finder, caller, &insn);
		}
	}
	return rc;
}

static int add_real_calls(struct kt_finder *finder, const kt_source_places *callers)
{
	KT_AUTO_MAP struct kt_map done = { 0 };
	struct kt_decoder *decoder;
	int rc;

	if (finder->image->module || !finder->image->abi)
		return kt_fail(finder->err, -EOPNOTSUPP,
			       "the calls in %s cannot be told from its file; probe its lines",
			       finder->image->path);
	rc = kt_decoder_open(finder->image->abi->machine, &decoder, finder->err);
	if (rc)
		return rc;
	kt_vec_for_each(callers, caller) {
		const void *key[] = { caller->outer.addr, dwarf_diename(&caller->scope) };

		if (!rc && !kt_map_get(&done, key, sizeof(key)))
			rc = kt_map_put(&done, key, sizeof(key)) ?
				     add_calls(finder, decoder, caller) :
				     kt_nomem(finder->err);
	}
	kt_decoder_close(decoder);
	return rc;
}

int kt_find_callees(struct kt_finder *finder)
{
	struct kt_source_query query = kt_finder_query(finder);
	KT_AUTO_VEC kt_source_places callers = { 0 };
	KT_AUTO_VEC kt_source_places inlined = { 0 };
	size_t before = finder->sites->len;
	int rc = kt_finder_search(finder, query, &callers);

	if (!rc && !callers.len)
		return kt_finder_no_function(finder);
	query.callee = finder->query->detail;
	rc = rc ?: add_real_calls(finder, &callers);
	rc = rc ?: kt_finder_search(finder, query, &inlined);
	kt_tell_of_inlined(finder, &inlined);
	kt_vec_for_each(&inlined, place)
		rc = rc ?: kt_finder_add_place(finder, place, NULL);
	if (rc || finder->sites->len > before)
		return rc;
	kt_err_set(finder->err, true,
		   "%s has no direct call of '%s'; calls through pointers have no known callee",
		   finder->function, finder->query->detail);
	return -ENOENT;
}

static int add_stubs(struct kt_finder *finder, const GElf_Shdr *section,
		     struct kt_name_list *others)
{
	const struct kt_elf_symbol *stub;
	int rc = 0;

	for (u64 addr = section->sh_addr; !rc && addr - section->sh_addr < section->sh_size &&
					  (stub = kt_elf_symbol_at(finder->image->elf, addr));
	     addr += stub->size ?: 16) {
		struct kt_probe_site site = { .symbol = stub->name, .title = stub->name };

		if (!kt_ends_with(stub->name, STUB_SUFFIX) || stub->addr != addr)
			continue;
		site.name = plain_name(&finder->plan->arena, stub->name);
		if (!site.name)
			rc = kt_nomem(finder->err);
		else if (fnmatch(finder->function, site.name, 0))
			kt_name_list_add(others, site.name);
		else
			rc = kt_finder_add(finder, site, addr);
	}
	return rc;
}

int kt_find_stubs(struct kt_finder *finder)
{
	struct kt_elf *elf = finder->image->elf;
	size_t before = finder->sites->len;
	struct kt_name_list others = { 0 };
	GElf_Shdr section;
	int rc = 0;

	/* With both, calls go to the first, and the second only binds them. */
	if (kt_elf_section(elf, ".plt.sec", &section) || kt_elf_section(elf, ".plt", &section))
		rc = add_stubs(finder, &section, &others);
	if (!rc && kt_elf_section(elf, ".plt.got", &section))
		rc = add_stubs(finder, &section, &others);
	if (rc || finder->sites->len > before)
		return rc;
	kt_err_set(finder->err, true, "%s does not call '%s' through its PLT; it has %s",
		   finder->image->path, finder->function,
		   others.count ? kt_name_list_text(&others) :
				  "none, so probe the library's function instead");
	return -ENOENT;
}
