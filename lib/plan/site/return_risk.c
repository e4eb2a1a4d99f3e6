/*
 * A user return probe replaces the return address on the stack. Whatever then reads that address,
 * or moves the stack, fails: this decides which functions are exposed to that.
 */
#include <fnmatch.h>

#include "plan/site/resolver.h"

#define MAX_CALLEES 64
#define MAX_CODE ((u64)1 << 16)

static const struct {
	const char *names, *risk;
	bool only_if_unwinds;
} specials[] = {
	{ "?(_|__)?(sig)setjmp|?(__|__libc_)vfork|?(__)@(get|swap)context|?(__)clone?(3)",
	  "it returns twice" },
	{ "?(__)dl@(open|mopen|sym|vsym)|?(__)backtrace|?(_)mcount|__fentry__",
	  "it looks at its return address" },
	{ "_Unwind_*|__cxa_?(re)throw|pthread_exit", "it unwinds the stack" },
	{ "_start|_dl_runtime_resolve*|__restore_rt|__start_context",
	  "it is not entered by a call" },
	/* The functions of the C library that call back into the program. */
	{ "qsort?(_r)|bsearch|l@(find|search)|t@(search|find|delete|walk|walk_r|destroy)|?(n)ftw?(64)|"
	  "scandir*|glob?(64)|pthread_once|call_once|dl_iterate_phdr|exit|__libc_start_main",
	  "a C++ exception or Rust panic could unwind through it", true },
};

static bool section_has(const struct kt_binary *binary, const char *name, const char *text)
{
	Elf_Scn *section = kt_elf_section(binary->elf, name, NULL);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

/* Whether the file has C++ or Rust in it, or links to their run-time libraries. */
static bool unwinds(struct kt_binary *binary)
{
	static const char *const signs[] = { "__gxx_personality", "__cxa_throw", "libstdc++.",
					     "libc++.", "_Unwind_Raise" };
	const struct kt_elf_symbol *symbols;
	size_t count;

	if (binary->checked)
		return binary->unwinds;
	binary->checked = true;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		binary->unwinds |= section_has(binary, ".dynstr", signs[i]);
	if (kt_elf_symbols(binary->elf, &symbols, &count))
		return binary->unwinds = true;
	for (size_t i = 0; i < count && !binary->unwinds; i++) {
		const char *name = symbols[i].name;

		/* _ZGV starts the names of C's vector functions too. */
		binary->unwinds = (kt_starts_with(name, "_Z") && !kt_starts_with(name, "_ZGV")) ||
				  kt_starts_with(name, "_RN") || kt_streq(name, "__cxa_throw");
	}
	return binary->unwinds;
}

struct walk {
	struct kt_binary *binary;
	u64 seen[MAX_CALLEES];
	size_t count;
};

/*
 * Whether the function and all that it calls stay within code that this can see. With no
 * disassembler, any bytes that could be a branch are taken for one, which errs on the safe side.
 */
static bool is_closed(struct walk *walk, const struct kt_elf_symbol *function)
{
	const struct kt_abi *abi = walk->binary->abi;
	const u8 *code = kt_elf_bytes(walk->binary->elf, function->addr, function->size);
	s64 distance;

	for (size_t i = 0; i < walk->count; i++)
		if (walk->seen[i] == function->addr)
			return true;
	if (!abi || !code || !function->size || function->size > MAX_CODE ||
	    walk->count == MAX_CALLEES || kt_ends_with(function->name, "@plt"))
		return false;
	walk->seen[walk->count++] = function->addr;
	for (u64 at = 0; at < function->size; at += abi->code_alignment) {
		const struct kt_elf_symbol *callee;
		u64 target, offset;
		size_t len;

		if (!abi->branches(code + at, function->size - at, &distance))
			continue;
		if (!distance)
			return false;
		target = function->addr + at + (u64)distance;
		if (target - function->addr < function->size ||
		    !kt_elf_addr_to_offset(walk->binary->elf, target, &offset))
			continue;
		callee = kt_elf_symbol_at(walk->binary->elf, target);
		/* Near the function, and the start of nothing: those bytes were no branch. */
		if (llabs(distance) <= 130 && abi->code_alignment == 1 &&
		    (code[at] == 0xeb || code[at] >> 4 == 7) && (!callee || callee->addr != target))
			continue;
		if (!callee ||
		    (callee->addr != target &&
		     kt_clone_kind(callee->name, &len) != KT_CLONE_COLD) ||
		    !is_closed(walk, callee))
			return false;
	}
	return true;
}

static bool is_c_library(const struct kt_binary *binary)
{
	return !fnmatch("@(libc|libm|libpthread|ld)[.-]*", basename(binary->path), FNM_EXTMATCH) ||
	       section_has(binary, ".dynstr", "gnu_get_libc_release");
}

/* Whether the target is such a program; @otherwise if there is none to look at. */
static bool target_unwinds(struct kt_plan *plan, bool otherwise)
{
	struct kt_binary *program;

	return kt_binary_open(plan, NULL, &program, NULL) ? otherwise : unwinds(program);
}

/* By any of the names of the function, which starts the run of symbols at its address. */
static const char *special_risk(struct kt_plan *plan, struct kt_binary *binary,
				const struct kt_elf_symbol *function)
{
	const struct kt_elf_symbol *symbols, *end;
	size_t count;
	char pattern[256];

	if (kt_elf_symbols(binary->elf, &symbols, &count))
		return "memory ran out while checking";
	end = function >= symbols && function < symbols + count ? symbols + count : function + 1;
	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		stpcpy(stpcpy(stpcpy(pattern, "@("), specials[i].names), ")");
		for (const struct kt_elf_symbol *it = function;
		     it < end && it->addr == function->addr; it++)
			if (!fnmatch(pattern, it->name, FNM_EXTMATCH) &&
			    (!specials[i].only_if_unwinds || target_unwinds(plan, true)))
				return specials[i].risk;
	}
	return NULL;
}

/* Why a return probe on the function at @addr could crash its process; NULL if it cannot. */
static const char *return_risk(struct kt_plan *plan, struct kt_binary *binary, u64 addr)
{
	const struct kt_elf_symbol *function = kt_elf_symbol_at(binary->elf, addr);
	const char *risk = function ? special_risk(plan, binary, function) : NULL;
	struct walk walk = { binary };
	size_t len;

	if (binary->is_go)
		return "Go moves its stacks, and checks the return addresses on them";
	if (addr == binary->entry ||
	    (function &&
	     (function->addr != addr || kt_clone_kind(function->name, &len) == KT_CLONE_COLD)))
		return "it is not entered by a call";
	if (risk)
		return risk;
	/* A C library can call back into a C++ program. */
	if (!unwinds(binary) && (is_c_library(binary) || !target_unwinds(plan, false)))
		return NULL;
	if (function && is_closed(&walk, function))
		return NULL;
	return "a C++ exception or Rust panic could unwind through it";
}

int kt_binary_check_return(struct kt_plan *plan, struct kt_binary *binary, u64 addr,
			   const char *name, struct kt_err *err)
{
	const char *risk = plan->unsafe ? NULL : return_risk(plan, binary, addr);

	if (!risk)
		return 0;
	return kt_fail(
		err, -EPERM,
		"a return probe on %s in %s could crash the program: %s; probe its entry, or add --unsafe to take the risk",
		name, binary->path, risk);
}
