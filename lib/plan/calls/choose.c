/* Which functions a graph has. */
#include <stdio.h>

#include "base/words.h"
#include "plan/calls/calls.h"
#include "plan/site/find.h"
#include "plan/site/resolver.h"

#define MAX_FUNCTIONS 10000

/* What compilers and linkers put into every program, by symbol. */
static const char *const supplied[] = {
	"_init",	  "_fini",
	"__libc_csu_*",	  "_dl_relocate_static_pie",
	"__x86.*",	  "__x86_*",
	"__aarch64_*",	  "call_weak_fn",
	"_GLOBAL__sub_*", "__cxx_global_*",
	"__clang_*",	  "_ZS[tasiod]*",
	"_ZNS[tasiod]*",  "_ZN[KRO]S[tasiod]*",
	"_ZN9__gnu_cxx*", "_ZNK9__gnu_cxx*",
	"_Zn[wa]mPv",	  "_Zd[la]PvS_",
	"__rust*",	  "__rdl_*",
	"rust_*",
};

static const char rust_library[] =
	"__rustc addr2line adler adler2 alloc compiler_builtins core gimli hashbrown memchr "
	"miniz_oxide object panic_abort panic_unwind rustc_demangle std std_detect";

static const char go_library[] =
	"archive bufio bytes cmp compress container context crypto database debug embed encoding "
	"errors expvar flag fmt go hash html image index internal io iter log maps math mime net os "
	"path plugin reflect regexp runtime slices sort strconv strings structs sync syscall testing "
	"text time type unicode unique vendor weak";

/* The crate or the top package that @name starts with, as in "<&std::fs::File as ...". */
static bool starts_with_any(const char *name, const char *list)
{
	char word[32];

	name += strspn(name, "<&*[(");
	name += kt_starts_with(name, "mut ") || kt_starts_with(name, "dyn ") ? 4 : 0;
	/* For a built-in type, that of the trait. */
	if (!kt_starts_with(name + kt_name_length(name), "::") && strstr(name, " as "))
		name = strstr(name, " as ") + strlen(" as ");
	snprintf(word, sizeof(word), "%.*s", (int)kt_name_length(name), name);
	return *word && kt_lists_word(list, word);
}

static bool is_rust(const char *symbol)
{
	return kt_starts_with(symbol, "_RN") || kt_starts_with(symbol, "_RI") ||
	       kt_matches_glob(symbol, "_ZN*17h????????????????E*");
}

static bool is_own(const struct kt_probe_site *site, bool needs_dwarf)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(site->binary->elf, site->addr);
	struct kt_dwarf_function function;
	struct kt_dwarf *dwarf;

	if (!symbol || !symbol->size || kt_matches_any(site->symbol, supplied))
		return false;
	if (site->binary->is_go)
		return kt_site_is_go(site) && !kt_ends_with(site->symbol, ".abi0") &&
		       !starts_with_any(site->symbol, go_library);
	if (is_rust(site->symbol))
		return !starts_with_any(site->name, rust_library) &&
		       (*site->name != '<' || strstr(site->name, "::") < strchr(site->name, '>'));
	dwarf = needs_dwarf ? kt_binary_dwarf(site->binary) : NULL;
	return !dwarf || !kt_dwarf_function(dwarf, site->addr, &function);
}

static int add_own(struct kt_plan *plan, kt_probe_sites *sites, struct kt_err *err)
{
	struct kt_log log = plan->log;
	size_t kept = 0;
	bool is_static;
	int rc;

	plan->log.fn = NULL; /* a static program's indirect functions are not its own */
	rc = kt_sites_user(plan, NULL, "*", true, sites, err);
	plan->log = log;
	if (rc)
		return rc;
	/* Then only its debug information tells it from the C library. */
	is_static = !kt_elf_section(sites->items[0]->binary->elf, ".interp", NULL);
	kt_vec_for_each(sites, site)
		if (is_own(*site, is_static))
			sites->items[kept++] = *site;
	sites->len = kept;
	return 0;
}

static int add_stubs(struct kt_plan *plan, kt_probe_sites *sites, struct kt_err *err)
{
	const struct kt_site_query query = { KT_SITE_USER, NULL, "*", KT_FIND_PLT };
	KT_AUTO_VEC kt_probe_sites stubs = { 0 };
	int rc = kt_sites_find(plan, &query, &stubs, err);

	if (rc == -ENOENT) {
		kt_doubt(
			&plan->log, "skipped-probes",
			"the program has no PLT, so its calls to libraries are not seen; name them, as in -l libc:malloc");
		return 0;
	}
	kt_vec_for_each(&stubs, it) {
		const struct kt_probe_site *stub = *it;
		const struct kt_probe_site site = { KT_SITE_USER,	  stub->name,
						    stub->symbol,	  stub->module,
						    .place = stub->place, .addr = stub->addr,
						    .is_return = true,	  .binary = stub->binary };

		/* Only the code that ends every program calls this one. */
		if (!rc && !kt_streq(site.name, "__cxa_finalize"))
			rc = kt_sites_push(plan, &site, sites, err);
	}
	return rc;
}

/* [FILE:]GLOB, where C++'s :: divides nothing. */
static int add_named(struct kt_plan *plan, const char *pattern, kt_probe_sites *sites,
		     struct kt_err *err)
{
	const char *colon = strchr(pattern, ':'), *file;

	if (!colon || colon[1] == ':')
		return kt_sites_user(plan, NULL, pattern, true, sites, err);
	file = kt_arena_dup(&plan->arena, pattern, (size_t)(colon - pattern));
	return file ? kt_sites_user(plan, file, colon + 1, true, sites, err) : kt_nomem(err);
}

static bool is_excluded(const struct kt_calls_request *request, const struct kt_probe_site *site)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(site->binary->elf, site->addr);

	/* Nothing calls the first of a program's functions. */
	if (site->optional && (site->addr == site->binary->entry ||
			       (symbol && !symbol->size && site->binary->entry &&
				kt_elf_section(site->binary->elf, ".interp", NULL))))
		return true;
	return kt_find_word(site->name, request->excluded.items, request->excluded.len,
			    kt_matches_glob) >= 0;
}

/* Patterns may overlap. */
static int keep_each_once(const struct kt_calls_request *request, kt_probe_sites *sites)
{
	KT_AUTO_MAP struct kt_map seen = KT_MAP(bool);
	size_t kept = 0;

	kt_vec_for_each(sites, site) {
		bool *known = kt_map_put_str(&seen, (*site)->place);

		if (!known)
			return -ENOMEM;
		if (!*known && !is_excluded(request, *site))
			sites->items[kept++] = *site;
		*known = true;
	}
	sites->len = kept;
	return 0;
}

int kt_calls_choose(struct kt_plan *plan, const struct kt_calls_request *request,
		    kt_probe_sites *sites, struct kt_err *err)
{
	int rc = request->functions.len ? 0 : add_own(plan, sites, err);

	if (rc == -ENOENT && request->libcalls)
		rc = 0;
	kt_vec_for_each(&request->functions, pattern)
		rc = rc ?: add_named(plan, *pattern, sites, err);
	if (!rc && request->libcalls)
		rc = add_stubs(plan, sites, err);
	if (!rc && keep_each_once(request, sites))
		rc = kt_nomem(err);
	if (!rc && !sites->len)
		return kt_mistake(
			err,
			"no function is left to trace; if the program is stripped, install its debug file, or use --libcalls or -l LIBRARY:FUNCTION");
	if (!rc && sites->len > MAX_FUNCTIONS)
		return kt_mistake(err, "%zu functions are too many; choose up to %d with -l and -n",
				  sites->len, MAX_FUNCTIONS);
	return rc;
}
