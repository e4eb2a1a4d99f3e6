/* Finds the copies of functions, by name and by file. */
#include <fnmatch.h>

#include "symbols/demangle.h"
#include "symbols/dwarf/copies.h"

/* Beyond this, reading every unit takes more than a moment. */
#define LARGE_BYTES (32 << 20)

struct search {
	struct kt_dwarf *dw;
	const struct kt_source_query *query;
	const char *last_name;		    /* of the function, after its scopes */
	const struct kt_source_place *only; /* the one copy that is wanted; or NULL */
	kt_copies copies;
	struct kt_buf name;
	kt_source_places *places;
	int rc;
};

/* GCC gives a C++ function that other files cannot call no linkage name. */
static void add_scopes(struct kt_buf *out, Dwarf_Die die)
{
	KT_AUTO_FREE Dwarf_Die *scopes = NULL;

	for (int i = 0; i < 4; i++)
		if (!follow(&die, DW_AT_abstract_origin, &die))
			follow(&die, DW_AT_specification, &die);
	for (int i = dwarf_getscopes_die(&die, &scopes) - 2; i > 0; i--)
		kt_buf_printf(out, "%s::", dwarf_diename(&scopes[i]) ?: "(anonymous namespace)");
}

/* As the symbol of a whole copy would be shown. */
static const char *whole_name(struct kt_buf *out, Dwarf_Die *die, const char *wanted)
{
	const char *linkage = string_of(die, DW_AT_linkage_name);

	out->len = 0;
	if (!linkage || !kt_demangle(out, linkage, strchr(wanted, '('))) {
		out->len = 0;
		if (strstr(wanted, "::"))
			add_scopes(out, *die);
		kt_buf_puts(out, dwarf_diename(die) ?: "?");
	}
	return kt_buf_str(out);
}

static bool ends_loosely(const char *name, const char *wanted)
{
	for (const char *at = name; (at = strstr(at, wanted)); at++)
		if ((at == name || at[-1] == ':') && strchr("<", at[strlen(wanted)]))
			return true;
	return false;
}

static bool name_matches(struct search *s, Dwarf_Die *die)
{
	const char *wanted = s->query->function, *own = dwarf_diename(die), *name;

	if (!own || strncmp(own, s->last_name, strcspn(s->last_name, "*?[<(")))
		return false;
	name = whole_name(&s->name, die, wanted);
	return kt_streq(name, wanted) || !fnmatch(wanted, name, 0) ||
	       (s->query->loose && (!fnmatch(wanted, own, 0) || ends_loosely(name, wanted)));
}

static bool is_header(const char *file)
{
	const char *suffix = file ? strrchr(basename(file), '.') : NULL;

	return !suffix || suffix[1] == 'h' || kt_streq(suffix, ".tcc") ||
	       kt_starts_with(file, "/rustc/");
}

static const char *keep_name(struct search *s)
{
	const char *name =
		s->name.failed ? NULL : kt_arena_strdup(&s->dw->arena, kt_buf_str(&s->name));

	if (!name)
		s->rc = -ENOMEM;
	return name;
}

static const char *name_if_wanted(struct search *s, Dwarf_Die *die)
{
	const struct kt_source_query *query = s->query;

	if (s->only)
		return die->addr == s->only->scope.addr ? s->only->function : NULL;
	if (!name_matches(s, die) || (query->no_headers && is_header(kt_dwarf_file_of(die))) ||
	    (query->file && !kt_dwarf_file_matches(die, kt_dwarf_file_of(die), query->file)))
		return NULL;
	return keep_name(s);
}

static const char *name_if_callee(struct search *s, Dwarf_Die *die)
{
	const char *glob = s->query->callee, *name = whole_name(&s->name, die, glob);

	return fnmatch(glob, name, 0) ? NULL : keep_name(s);
}

/* Returns whether any is wanted. @in_caller says that the function around @scope matches. */
static bool collect(struct search *s, Dwarf_Die *scope, bool in_caller, int depth)
{
	struct kt_copy copy = { *scope };
	Dwarf_Die child;
	bool any;

	if (dwarf_tag(scope) != DW_TAG_lexical_block) {
		const char *name = name_if_wanted(s, scope);

		if (!s->query->callee)
			copy.name = name;
		else if (in_caller)
			copy.name = name_if_callee(s, scope);
		in_caller = name;
		s->rc = s->rc ?: kt_vec_push(&s->copies, copy);
	}
	any = copy.name;
	for_each_child(scope, &child)
	{
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    depth < 4 * MAX_DEPTH)
			any |= collect(s, &child, in_caller, depth + 1);
	}
	return any;
}

static void search_function(struct search *s, Dwarf_Die *die)
{
	s->copies.len = 0;
	if (collect(s, die, false, 0) && !s->rc)
		s->rc = kt_copies_places(&s->copies, s->query, s->places);
}

/* In C, functions do not nest, so the many types need not be entered. */
static void search_scope(struct search *s, Dwarf_Die *scope, bool nests, int depth)
{
	Dwarf_Die child;

	for_each_child(scope, &child)
	{
		int tag = dwarf_tag(&child);

		if (!s->rc && tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges)))
			search_function(s, &child);
		if (nests && depth < MAX_DEPTH && tag != DW_TAG_inlined_subroutine &&
		    dwarf_haschildren(&child) > 0)
			search_scope(s, &child, nests, depth + 1);
	}
}

static void search_unit(struct search *s, Dwarf_Die *unit)
{
	search_scope(s, unit, !language_is_c(dwarf_srclang(unit)), 0);
}

static bool is_large(struct kt_dwarf *dw)
{
	size_t header;

	for (Dwarf_Off at = 0; !dwarf_nextcu(dw->dwarf, at, &at, &header, NULL, NULL, NULL);)
		if (at > LARGE_BYTES)
			return true;
	return false;
}

/* What a unit's own file defines, no other unit can inline, short of link-time optimisation. */
static bool find_hinted_units(struct search *s, struct kt_map *units)
{
	for (size_t i = 0; i < s->query->nr_hints; i++) {
		Dwarf_Die die, unit, *slot;

		if (!kt_lines_function(s->dw->lines, s->query->hints[i], &die) ||
		    !dwarf_diecu(&die, &unit, NULL, NULL))
			continue;
		if (kt_streq(dwarf_diename(&unit) ?: "", "<artificial>") ||
		    (!s->query->no_headers && is_header(kt_dwarf_file_of(&die))))
			return false;
		slot = kt_map_put_int(units, (uintptr_t)unit.addr);
		if (!slot)
			return false;
		*slot = unit;
	}
	return s->query->nr_hints;
}

/* Returns false if any unit could have more. */
static bool search_likely_units(struct search *s)
{
	KT_AUTO_MAP struct kt_map units = KT_MAP(Dwarf_Die);
	size_t before = s->places->len;
	bool named = false;
	Dwarf_Die unit;

	if (find_hinted_units(s, &units)) {
		kt_map_for_each(&units, Dwarf_Die, hinted)
			search_unit(s, hinted);
		return true;
	}
	for (Dwarf_CU *cu = NULL; s->query->file && next_unit(s->dw, &cu, &unit);) {
		if (!kt_dwarf_file_matches(&unit, dwarf_diename(&unit), s->query->file))
			continue;
		search_unit(s, &unit);
		named |= dwarf_hasattr(&unit, DW_AT_low_pc) || dwarf_hasattr(&unit, DW_AT_ranges);
	}
	return named || s->places->len > before;
}

static int by_source(const void *left, const void *right)
{
	const struct kt_source_place *a = left, *b = right;
	int order = strcmp(basename(a->file ?: ""), basename(b->file ?: ""));

	order = order ?: kt_cmp(a->line, b->line);
	order = order ?: strcmp(a->function, b->function);
	return order ?: kt_cmp(a->addr, b->addr) ?: kt_cmp(a->inlined, b->inlined);
}

/* Sorts what was found from @start on. The kernel takes one probe at an address. */
static int finish(struct search *s, size_t start)
{
	kt_source_places *places = s->places;
	size_t kept = start;

	if (places->len > start)
		qsort(places->items + start, places->len - start, sizeof(*places->items),
		      by_source);
	for (size_t i = start; i < places->len; i++) {
		struct kt_source_place *it = &places->items[i],
				       *last = &places->items[kept - (kept > 0)];

		if (kept == start || it->addr != last->addr || it->line != last->line ||
		    !kt_streq(it->function, last->function))
			places->items[kept++] = *it;
		else if (it->scope.addr != last->scope.addr)
			last->guessed = true;
	}
	places->len = kept;
	kt_vec_fini(&s->copies);
	kt_buf_fini(&s->name);
	return s->rc;
}

int kt_dwarf_search(struct kt_dwarf *dwarf, const struct kt_source_query *query,
		    kt_source_places *places)
{
	struct search s = { dwarf, query, query->function, .places = places };
	size_t start = places->len;
	Dwarf_Die unit;

	for (const char *at = query->function; *at && *at != '(' && *at != '<'; at++)
		if (kt_starts_with(at, "::"))
			s.last_name = at + 2;
	/* "shop::C*" also matches shop::Cart::add. */
	if (strchr(query->function, '*') && s.last_name != query->function)
		s.last_name = "";
	if (!is_large(dwarf) || !search_likely_units(&s))
		for (Dwarf_CU *cu = NULL; !s.rc && next_unit(dwarf, &cu, &unit);)
			search_unit(&s, &unit);
	return finish(&s, start);
}

int kt_dwarf_lines_beside(struct kt_dwarf *dwarf, const struct kt_source_place *place,
			  kt_source_places *places)
{
	static const struct kt_source_query all = { .what = KT_SOURCE_LINES };
	struct search s = { dwarf, &all, .only = place, .places = places };
	Dwarf_Die outer = place->outer;
	size_t start = places->len;

	search_function(&s, &outer);
	return finish(&s, start);
}

bool kt_dwarf_entry_at(struct kt_dwarf *dwarf, u64 addr, struct kt_source_place *place)
{
	Dwarf_Die die;

	if (!kt_lines_function(dwarf->lines, addr, &die))
		return false;
	*place = (struct kt_source_place){
		.addr = addr,
		.function = dwarf_diename(&die) ?: "?",
		.file = kt_dwarf_file_of(&die),
		.line = (u32)number_of(&die, DW_AT_decl_line),
		.first_line = (u32)number_of(&die, DW_AT_decl_line),
		.starts = true,
		.scope = die,
		.outer = die,
	};
	return true;
}

bool kt_dwarf_owns(const struct kt_source_place *place, u64 addr)
{
	Dwarf_Die innermost = place->outer, scope = place->scope;

	kt_lines_innermost(&innermost, addr);
	return kt_streq(dwarf_diename(&innermost) ?: "", dwarf_diename(&scope) ?: "");
}
