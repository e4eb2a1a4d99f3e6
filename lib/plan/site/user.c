/* The functions and USDT marks of programs and libraries. */
#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "base/suggest.h"
#include "plan/site/resolver.h"
#include "symbols/demangle.h"

struct query {
	struct kt_plan *plan;
	struct kt_binary *binary;
	const char *pattern, *version;
	const char *word; /* which any mangled name that matches must hold, or NULL */
	bool glob, is_return;
	bool loose; /* the pattern may leave out scopes and template arguments */
	kt_candidates found;
	struct kt_buf base, plain, full;
	struct kt_name_list skipped;
};

/* NULL when memory runs out. */
static const char *place_of(struct kt_plan *plan, const struct kt_binary *binary, u64 offset,
			    u64 semaphore)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };

	for (const char *c = binary->path; *c; c++) {
		if (*c == ' ')
			kt_buf_puts(&place, "\\040");
		else
			kt_buf_putc(&place, *c);
	}
	kt_buf_printf(&place, ":0x%" PRIx64, offset);
	if (semaphore)
		kt_buf_printf(&place, "(0x%" PRIx64 ")", semaphore);
	return place.failed ? NULL : kt_arena_strdup(&plan->arena, kt_buf_str(&place));
}

static int offset_of(const struct kt_binary *binary, const char *name, u64 addr, u64 *offset,
		     struct kt_err *err)
{
	if (kt_elf_addr_to_offset(binary->elf, addr, offset))
		return 0;
	return kt_fail(
		err, -ENOEXEC,
		"%s is not in what %s loads; name the program or library itself, not an object or debug file",
		name, binary->path);
}

int kt_binary_place(struct kt_plan *plan, const struct kt_binary *binary, const char *name,
		    u64 addr, const char **place, struct kt_err *err)
{
	u64 offset;
	int rc = offset_of(binary, name, addr, &offset, err);

	*place = rc ? NULL : place_of(plan, binary, offset, 0);
	return rc || *place ? rc : kt_nomem(err);
}

static bool matches(const struct query *query, const char *name)
{
	return kt_streq(query->pattern, name) || (query->glob && !fnmatch(query->pattern, name, 0));
}

/* "add" for "shop::Cart::add", and "shop::sum" for "shop::sum<int>". Changes @name. */
static bool matches_loosely(const struct query *query, char *name)
{
	char *to = name;
	int depth = 0;

	for (const char *from = name; *from; from++) {
		depth += *from == '<';
		if (!depth)
			*to++ = *from;
		depth -= *from == '>' && depth;
	}
	*to = '\0';
	while (!matches(query, name)) {
		name = strstr(name, "::");
		if (!name)
			return false;
		name += 2;
	}
	return true;
}

static void set_text(struct kt_buf *buf, const char *text, size_t len)
{
	buf->len = 0;
	kt_buf_add(buf, text, len);
}

/* Leaves the name to show in query->plain. */
static bool symbol_matches(struct query *query, const char *symbol, size_t len)
{
	bool mangled = symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
	const char *base;

	set_text(&query->base, symbol, len);
	base = kt_buf_str(&query->base);
	if (!mangled) {
		set_text(&query->plain, symbol, len);
		return matches(query, base);
	}
	if (query->word && !strstr(base, query->word))
		return false;
	query->plain.len = query->full.len = 0;
	kt_demangle(&query->plain, base, false);
	if (matches(query, kt_buf_str(&query->plain)) ||
	    (*query->pattern == '_' && matches(query, base)))
		return true;
	if (strchr(query->pattern, '('))
		kt_demangle(&query->full, base, true);
	else
		set_text(&query->full, query->plain.data, query->plain.len);
	return matches(query, kt_buf_str(&query->full)) ||
	       (query->loose && query->full.len && matches_loosely(query, query->full.data));
}

/*
 * Running a stranger's resolver as root is out of the question. But for a library that ktrace
 * itself has loaded, the dynamic linker has the answer for this machine.
 */
static bool resolve_ifunc(const struct kt_binary *binary, const struct kt_elf_symbol *symbol,
			  u64 *addr)
{
	void *library = dlopen(binary->path, RTLD_LAZY | RTLD_NOLOAD), *code;
	struct link_map *map;
	bool found;
	u64 offset;

	if (!library)
		return false;
	code = symbol->version ? dlvsym(library, symbol->name, symbol->version) :
				 dlsym(library, symbol->name);
	found = code && !dlinfo(library, RTLD_DI_LINKMAP, &map) &&
		kt_elf_addr_to_offset(binary->elf, (uintptr_t)code - map->l_addr, &offset);
	if (found)
		*addr = (uintptr_t)code - map->l_addr;
	dlclose(library);
	return found;
}

static int refuse_ifunc(const struct query *query, const struct kt_elf_symbol *symbol,
			struct kt_err *err)
{
	const char *name = symbol->name;

	if (kt_ends_with(name, "time") || kt_ends_with(name, "gettimeofday"))
		return kt_fail(
			err, -EOPNOTSUPP,
			"%s is an indirect function that leads into the vDSO, where no probe can go; probe its callers",
			name);
	return kt_fail(
		err, -EOPNOTSUPP,
		"%s is an indirect function: its symbol is a resolver, which runs once to pick an implementation; probe those, which 'ktrace list %s %s' may show",
		name, query->binary->path, name);
}

static int consider(struct query *query, const struct kt_elf_symbol *symbol, struct kt_err *err)
{
	struct kt_candidate found = { .site.addr = symbol->addr, .symbol = symbol };
	size_t len;

	if (query->version && (!symbol->version || !kt_streq(symbol->version, query->version)))
		return 0;
	found.clone = kt_clone_kind(symbol->name, &len);
	found.site.is_clone = found.clone;
	if (symbol->name[len] && kt_streq(query->pattern, symbol->name)) {
		found.clone = KT_CLONE_NONE;
		set_text(&query->plain, symbol->name, strlen(symbol->name));
	} else if (!symbol_matches(query, symbol->name, len)) {
		return 0;
	}
	if (symbol->type == STT_GNU_IFUNC &&
	    !resolve_ifunc(query->binary, symbol, &found.site.addr)) {
		kt_name_list_add(&query->skipped, symbol->name);
		return query->glob ? 0 : refuse_ifunc(query, symbol, err);
	}
	if (symbol->type == STT_GNU_IFUNC && !query->glob)
		kt_resolver_warn(
			query->plan,
			"%s is an indirect function; probing the implementation that this machine picks, which other functions may share",
			symbol->name);
	found.site.name = kt_arena_strdup(&query->plan->arena, kt_buf_str(&query->plain));
	found.site.symbol = symbol->name;
	return !found.site.name || kt_vec_push(&query->found, found) ? kt_nomem(err) : 0;
}

static bool is_function(const struct kt_elf_symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       !kt_ends_with(symbol->name, "@plt");
}

static int scan(struct query *query, struct kt_err *err)
{
	const struct kt_elf_symbol *symbols;
	size_t count;
	int rc = 0;

	if (kt_elf_symbols(query->binary->elf, &symbols, &count))
		return kt_nomem(err);
	for (size_t i = 0; i < count && !rc; i++)
		if (is_function(&symbols[i]))
			rc = consider(query, &symbols[i], err);
	if (!rc && (query->base.failed || query->plain.failed || query->full.failed))
		return kt_nomem(err);
	return rc;
}

static bool imports(const struct kt_binary *binary, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = kt_elf_section(binary->elf, ".dynsym", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_shndx == SHN_UNDEF &&
		    kt_streq(
			    elf_strptr(kt_elf_handle(binary->elf), header.sh_link, symbol.st_name) ?:
				    "",
			    name))
			return true;
	return false;
}

static int no_match(struct query *query, struct kt_err *err)
{
	const struct kt_binary *binary = query->binary;
	struct kt_suggest near = { .wanted = query->pattern };
	struct kt_name_list versions = { 0 };
	const struct kt_elf_symbol *symbols;
	size_t count;

	if (kt_elf_symbols(binary->elf, &symbols, &count))
		return kt_nomem(err);
	for (const struct kt_elf_symbol *it = symbols; !query->glob && count--; it++) {
		if (!is_function(it))
			continue;
		if (it->version && kt_streq(it->name, query->pattern))
			kt_name_list_add(&versions, it->version);
		query->plain.len = 0;
		kt_demangle(&query->plain, it->name, false);
		kt_suggest_offer(&near, kt_buf_str(&query->plain));
	}
	kt_err_set(err, true, "%s has no function %s'%s'", binary->path,
		   query->glob ? "that matches " : "", query->pattern);
	if (versions.count) {
		kt_err_append(err, " of version %s; it has %s", query->version,
			      kt_name_list_text(&versions));
		return -ENOENT;
	}
	if (imports(binary, query->pattern)) {
		kt_err_append(err, ": it takes it from a library; name that instead, as in libc:%s",
			      query->pattern);
		return -ENOENT;
	}
	if (!kt_elf_section(binary->elf, ".symtab", NULL) && !kt_elf_dwarf(binary->elf))
		kt_err_append(
			err,
			": it is stripped, so only what it exports has a name unless its debug file is installed");
	else if (!query->glob)
		kt_err_append(err, ": it was probably inlined");
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; 'ktrace list %s' shows what it has", binary->path);
	return -ENOENT;
}

static int add_site(struct query *query, struct kt_probe_site *site, kt_probe_sites *sites,
		    struct kt_err *err)
{
	struct kt_binary *binary = query->binary;
	u64 offset;
	int rc = offset_of(binary, site->name, site->addr, &offset, err);

	/* Go marks the end of its code with a function. */
	if (rc && query->glob && kt_streq(site->name, "runtime.etext"))
		return 0;
	if (rc)
		return rc;
	site->kind = KT_SITE_USER;
	site->module = binary->path;
	site->binary = binary;
	site->is_return = query->is_return;
	site->optional = query->glob;
	site->place = place_of(query->plan, binary, offset, 0);
	return kt_sites_push(query->plan, site, sites, err);
}

static int make_sites(struct query *query, kt_probe_sites *sites, struct kt_err *err)
{
	size_t before = sites->len;

	kt_vec_for_each(&query->found, it) {
		int rc = it->dropped ? 0 : add_site(query, &it->site, sites, err);

		if (rc)
			return rc;
	}
	if (query->skipped.count)
		kt_resolver_warn(
			query->plan,
			"'%s' skips %zu indirect functions, whose implementations are unknown: %s",
			query->pattern, query->skipped.count, kt_name_list_text(&query->skipped));
	return sites->len == before ? no_match(query, err) : 0;
}

/* The kernel cannot tell where instructions start, and a breakpoint inside one corrupts it. */
static int add_address(struct query *query, kt_probe_sites *sites, struct kt_err *err)
{
	struct kt_probe_site site = { 0 };
	const struct kt_elf_symbol *symbol;
	char *end;

	site.addr = strtoull(query->pattern, &end, 16);
	if (*end)
		return kt_mistake(err, "'%s' is not an address", query->pattern);
	symbol = kt_elf_symbol_at(query->binary->elf, site.addr);
	if (symbol && (symbol->addr != site.addr || symbol->type == STT_OBJECT) &&
	    !query->plan->unsafe)
		return kt_fail(
			err, -EPERM,
			"%s is inside %s, and a probe that is not at the start of an instruction crashes the program; add --unsafe if it is at one",
			query->pattern, symbol->name);
	site.name = site.symbol = symbol && symbol->addr == site.addr ?
					  symbol->name :
					  kt_arena_strdup(&query->plan->arena, query->pattern);
	return site.name ? add_site(query, &site, sites, err) : kt_nomem(err);
}

/* Demangling every name of a large program takes seconds; a plain last word rules out most. */
static const char *last_word(const char *pattern)
{
	const char *word = pattern + strlen(pattern);

	while (word > pattern && (isalnum((u8)word[-1]) || word[-1] == '_'))
		word--;
	/* The mangled names of these are abbreviated. */
	if (strstr(pattern, "operator") || strstr(pattern, "std::") || strchr(pattern, '('))
		return NULL;
	return *word ? word : NULL;
}

static int add_named(struct query *query, kt_probe_sites *sites, struct kt_err *err)
{
	char *pattern = kt_arena_strdup(&query->plan->arena, query->pattern), *at;
	int rc;

	if (!pattern)
		return kt_nomem(err);
	at = strchr(pattern, '@');
	if (at) {
		query->version = at + strspn(at, "@");
		*at = '\0';
	}
	query->pattern = pattern;
	query->word = last_word(pattern);
	/* In "f(char*)" and "operator[]", those are not wildcards. */
	query->glob = kt_is_glob(pattern) && !strstr(pattern, "operator") &&
		      strcspn(pattern, "*?[") < strcspn(pattern, "(");
	rc = scan(query, err);
	if (!rc && !query->found.len && !query->skipped.count) {
		query->loose = true;
		rc = scan(query, err);
	}
	rc = rc ?: kt_candidates_settle(query->plan, &query->found, query->glob, err);
	return rc ?: make_sites(query, sites, err);
}

int kt_sites_user(struct kt_plan *plan, const char *file, const char *pattern, bool is_return,
		  kt_probe_sites *sites, struct kt_err *err)
{
	struct query query = { .plan = plan, .pattern = pattern, .is_return = is_return };
	int rc = kt_binary_open(plan, file, &query.binary, err);

	if (rc)
		return rc;
	rc = kt_starts_with(pattern, "0x") ? add_address(&query, sites, err) :
					     add_named(&query, sites, err);
	kt_vec_fini(&query.found);
	kt_buf_fini(&query.base);
	kt_buf_fini(&query.plain);
	kt_buf_fini(&query.full);
	return rc;
}

static int by_mark_name(const void *left, const void *right)
{
	const struct kt_usdt *a = left, *b = right;
	int order = strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);

	return order ?: kt_cmp(a->addr, b->addr);
}

static bool mark_matches(const char *pattern, const char *name)
{
	char dashed[256], *to = dashed;

	if (!fnmatch(pattern, name, 0))
		return true;
	while (*name && to < dashed + sizeof(dashed) - 1) {
		bool pair = kt_starts_with(name, "__");

		*to++ = pair ? '-' : *name;
		name += 1 + pair;
	}
	*to = '\0';
	return !fnmatch(pattern, dashed, 0);
}

static int no_mark(const struct kt_binary *binary, const char *provider, const char *pattern,
		   struct kt_err *err)
{
	struct kt_name_list all = { 0 };
	char name[256], last[256] = "";

	kt_vec_for_each(&binary->marks, mark) {
		snprintf(name, sizeof(name), "%s:%s", mark->provider, mark->name);
		if (!kt_streq(name, last))
			kt_name_list_add(&all, name);
		memcpy(last, name, sizeof(last));
	}
	if (all.count)
		kt_err_set(err, true, "%s has no mark '%s%s%s'; it has %s", binary->path,
			   provider ?: "", provider ? ":" : "", pattern, kt_name_list_text(&all));
	else
		kt_err_set(err, true, "%s has no USDT marks; it must be built with <sys/sdt.h>",
			   binary->path);
	return -ENOENT;
}

/*
 * The kernel raises a semaphore in the first writable mapping of its page of the file. lld puts the
 * data that is read-only after start-up in that page too, and it is mapped first.
 */
static bool is_shadowed(const struct kt_binary *binary, u64 semaphore)
{
	u64 page = (u64)sysconf(_SC_PAGESIZE);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(kt_elf_handle(binary->elf), i, &segment); i++) {
		u64 end = segment.p_offset + segment.p_filesz;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && end <= semaphore &&
		    semaphore < kt_align(end, page))
			return true;
	}
	return false;
}

static int add_mark(struct kt_plan *plan, struct kt_binary *binary, const struct kt_usdt *mark,
		    kt_probe_sites *sites, struct kt_err *err)
{
	struct kt_probe_site site = {
		.kind = KT_SITE_MARK,
		.name = mark->name,
		.symbol = mark->name,
		.module = binary->path,
		.provider = mark->provider,
		.addr = mark->addr,
		.binary = binary,
		.mark = mark,
	};
	u64 offset, semaphore = 0;

	if (offset_of(binary, mark->name, mark->addr, &offset, err))
		return -ENOEXEC;
	if (mark->semaphore && !kt_elf_addr_to_offset(binary->elf, mark->semaphore, &semaphore))
		kt_resolver_warn(
			plan,
			"the semaphore of the mark %s is not in the file's data, where the kernel could raise it; the mark may never fire",
			mark->name);
	if (semaphore && !plan->target.pids.len && is_shadowed(binary, semaphore))
		kt_resolver_warn(
			plan,
			"the mark %s may not fire in a process that starts during the run, since %s is laid out so that the kernel raises the wrong copy of its semaphore; attach with -x, or link with -z separate-loadable-segments",
			mark->name, binary->path);
	site.place = place_of(plan, binary, offset, semaphore);
	return kt_sites_push(plan, &site, sites, err);
}

int kt_sites_mark(struct kt_plan *plan, const char *file, const char *provider, const char *pattern,
		  kt_probe_sites *sites, struct kt_err *err)
{
	size_t before = sites->len;
	struct kt_binary *binary;
	int rc = kt_binary_open(plan, file, &binary, err);

	if (rc)
		return rc;
	if (!binary->marks.len) {
		if (kt_usdt_read(binary->elf, &binary->marks))
			return kt_nomem(err);
		kt_vec_sort(&binary->marks, by_mark_name);
	}
	kt_vec_for_each(&binary->marks, mark)
		if (!rc && (!provider || mark_matches(provider, mark->provider)) &&
		    mark_matches(pattern, mark->name))
			rc = add_mark(plan, binary, mark, sites, err);
	return rc || sites->len > before ? rc : no_mark(binary, provider, pattern, err);
}
