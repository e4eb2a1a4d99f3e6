/* Where a copy of a function begins, and where its lines and labels are. */
#include "symbols/dwarf/copies.h"

/* The start of a statement, from the table of lines. */
struct row {
	u64 addr;
	u32 line, column;
	u32 order;
	const struct kt_copy *copy;
};

struct origin {
	const char *file;
	u32 line;
};

struct function {
	const kt_copies *copies;
	struct origin *origins; /* of each copy */
	KT_VEC(struct row) rows;
	bool optimised;
	bool marked; /* each row is a statement, and is there as often as the compiler copied that
		      */
	kt_source_places *places;
};

/* Of several ranges, GCC lists the entry's first. Code that the linker dropped is at 0 or 1. */
static u64 entry_of(Dwarf_Die die)
{
	Dwarf_Addr base, start, end;

	if (dwarf_entrypc(&die, &start) && dwarf_ranges(&die, 0, &base, &start, &end) <= 0)
		return 0;
	return start > 1 ? start : 0;
}

/* 0 within @die. A statement with no code of its own is marked beside the code of its function. */
static u64 distance(Dwarf_Die die, u64 addr)
{
	Dwarf_Addr base, start, end;
	u64 least = entry_of(die) == addr ? 0 : UINT64_MAX;

	for (ptrdiff_t at = 0; least && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
		least = kt_min(least, addr < start ? start - addr :
				      addr < end   ? 0 :
						     addr - end + 1);
	return least;
}

static bool same_file(const char *a, const char *b)
{
	/* Two units, or a unit's file 0 and file 1, may spell the folders differently. */
	return a && b && (a == b || kt_streq(basename(a), basename(b)));
}

/* Of the functions that begin before @line in @file, the last; of its copies, the nearest. */
static const struct kt_copy *owner_of(const struct function *f, u64 addr, const char *file,
				      u32 line)
{
	size_t best = SIZE_MAX;
	u64 best_away = 0;

	for (size_t i = 0; i < f->copies->len; i++) {
		const struct origin *origin = &f->origins[i];
		u64 away;

		if (origin->line > line ||
		    (best != SIZE_MAX && origin->line < f->origins[best].line) ||
		    !same_file(origin->file, file))
			continue;
		away = distance(f->copies->items[i].die, addr);
		/* A lambda begins later than the function around it, but ends sooner. */
		if (away > 1 && !f->marked)
			continue;
		if (best == SIZE_MAX || away <= best_away ||
		    (origin->line > f->origins[best].line && away <= 1)) {
			best = i;
			best_away = away;
		}
	}
	return best == SIZE_MAX ? NULL : &f->copies->items[best];
}

static u64 address_of(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr addr = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, index), &addr);
	return addr;
}

static int add_row(struct function *f, Dwarf_Line *line, u64 addr)
{
	struct row row = { addr, .order = (u32)f->rows.len };
	bool begins = false, ends = true;
	int number = 0, column = 0;

	dwarf_linebeginstatement(line, &begins);
	dwarf_lineendsequence(line, &ends);
	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	if (!begins || ends || number <= 0)
		return 0;
	row.line = (u32)number;
	row.column = (u32)column;
	row.copy = owner_of(f, addr, dwarf_linesrc(line, NULL, NULL), row.line);
	return row.copy && row.copy->name ? kt_vec_push(&f->rows, row) : 0;
}

static int by_copy_and_line(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->copy != b->copy)
		return a->copy < b->copy ? -1 : 1;
	return kt_cmp(a->line, b->line) ?: kt_cmp(a->order, b->order);
}

static int read_rows(struct function *f, Dwarf_Die *unit)
{
	Dwarf_Die outer = f->copies->items[0].die;
	Dwarf_Addr base, start, end, addr;
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count))
		return 0;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&outer, at, &base, &start, &end)) > 0;) {
		size_t low = 0, high = count;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (address_of(lines, middle) < start)
				low = middle + 1;
			else
				high = middle;
		}
		for (; low < count && (addr = address_of(lines, low)) < end; low++)
			if (add_row(f, dwarf_onesrcline(lines, low), addr))
				return -ENOMEM;
	}
	kt_vec_sort(&f->rows, by_copy_and_line);
	return 0;
}

static int add_place(struct function *f, const struct kt_copy *copy, u64 addr, u32 line,
		     bool guessed)
{
	const struct kt_copy *outer = f->copies->items;

	return kt_vec_push(f->places,
			   (struct kt_source_place){
				   .addr = addr,
				   .function = copy->name,
				   .file = f->origins[copy - outer].file,
				   .line = line,
				   .first_line = f->origins[copy - outer].line,
				   .inlined = copy != outer,
				   .starts = copy == outer && addr == entry_of(copy->die),
				   .guessed = guessed,
				   .scope = copy->die,
				   .outer = outer->die,
			   });
}

/*
 * A line is where its first statement is. GCC marks each copy that it makes of that, as when it
 * unrolls a loop. But all the statements of a macro have one column, and follow each other.
 */
static int add_line(struct function *f, const struct row *rows, size_t count)
{
	u32 column = rows->column;
	bool inlined = rows->copy != f->copies->items, in_macro = false, in_pieces = false;
	int rc = 0;

	for (size_t i = 1; i < count; i++) {
		column = kt_min(column, rows[i].column);
		in_pieces |= rows[i].order != rows[i - 1].order + 1;
	}
	for (size_t i = 1; i < count; i++)
		in_macro |= rows[i].column == column && rows[i - 1].column == column &&
			    rows[i].addr == rows[i - 1].addr;
	if (!f->marked || in_macro)
		return add_place(f, rows->copy, rows->addr, rows->line,
				 f->optimised && (!f->marked || inlined || in_pieces));
	for (size_t i = 0; i < count && !rc; i++)
		if (rows[i].column == column)
			rc = add_place(f, rows->copy, rows[i].addr, rows->line, inlined);
	return rc;
}

static int add_lines(struct function *f)
{
	const struct row *rows = f->rows.items;
	int rc = 0;

	for (size_t i = 0, end = 0; i < f->rows.len && !rc; i = end) {
		u32 line = rows[i].line;

		while (end < f->rows.len && rows[end].copy == rows[i].copy &&
		       rows[end].line == line)
			end++;
		rc = add_line(f, rows + i, end - i);
	}
	return rc;
}

/* GCC splits a function, and may inline the rest again, as if it were called where it is declared.
 */
static bool is_rejoined(Dwarf_Die die)
{
	return number_of(&die, DW_AT_call_line) == number_of(&die, DW_AT_decl_line) &&
	       number_of(&die, DW_AT_call_column) == number_of(&die, DW_AT_decl_column) &&
	       number_of(&die, DW_AT_call_file) == number_of(&die, DW_AT_decl_file) &&
	       number_of(&die, DW_AT_decl_column);
}

static int add_entries(struct function *f, const struct kt_copy *copy)
{
	Dwarf_Die die = copy->die;
	u32 line = f->origins[copy - f->copies->items].line;
	u64 entry = entry_of(die), column = number_of(&die, DW_AT_decl_column);
	bool inlined = copy != f->copies->items;
	int rc;

	if (!entry || (inlined && is_rejoined(die)))
		return 0;
	rc = add_place(f, copy, entry, line, inlined && f->optimised);
	/* There is one attribute for the entry, but a row for each time that it was duplicated. */
	kt_vec_for_each(&f->rows, row)
		if (!rc && inlined && row->copy == copy && row->line == line &&
		    row->column == column && row->addr != entry)
			rc = add_place(f, copy, row->addr, line, true);
	return rc;
}

static int add_labels(struct function *f, const struct kt_copy *copy, Dwarf_Die scope, int depth)
{
	Dwarf_Die child;
	int rc = 0;

	for_each_child(&scope, &child)
	{
		int tag = dwarf_tag(&child);

		if (!rc && tag == DW_TAG_lexical_block && depth < MAX_DEPTH)
			rc = add_labels(f, copy, child, depth + 1);
		if (rc || tag != DW_TAG_label || !entry_of(child))
			continue;
		rc = add_place(f, copy, entry_of(child), (u32)number_of(&child, DW_AT_decl_line),
			       f->optimised);
		if (!rc)
			kt_vec_last(f->places)->label = dwarf_diename(&child) ?: "?";
	}
	return rc;
}

static void learn_compiler(struct function *f, Dwarf_Die *unit)
{
	const char *producer = string_of(unit, DW_AT_producer) ?: "", *level = NULL;
	Dwarf_Die outer = f->copies->items[0].die;

	if (kt_starts_with(producer, "Go ")) {
		f->optimised = !strstr(producer, " -N");
		return;
	}
	if (!kt_starts_with(producer, "GNU ")) {
		f->optimised = dwarf_hasattr(&outer, DW_AT_call_all_calls) ||
			       dwarf_hasattr(&outer, DW_AT_GNU_all_call_sites) ||
			       (f->copies->len > 1 && !strstr(producer, "clang version"));
		return;
	}
	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	f->optimised = level && *level != '0';
	/* They came with GCC 8, as columns did. */
	f->marked = f->optimised && number_of(&outer, DW_AT_decl_column) &&
		    !strstr(producer, "-gno-statement-frontiers");
}

int kt_copies_places(const kt_copies *copies, const struct kt_source_query *query,
		     kt_source_places *places)
{
	KT_AUTO_FREE struct origin *origins = calloc(copies->len, sizeof(*origins));
	struct function f = { copies, origins, .places = places };
	bool needs_rows = query->what == KT_SOURCE_LINES;
	Dwarf_Die unit;
	int rc;

	if (!origins)
		return -ENOMEM;
	if (!entry_of(copies->items[0].die) ||
	    !dwarf_diecu(&copies->items[0].die, &unit, NULL, NULL))
		return 0;
	learn_compiler(&f, &unit);
	for (size_t i = 0; i < copies->len; i++) {
		struct kt_copy *copy = &copies->items[i];

		origins[i] = (struct origin){ kt_dwarf_file_of(&copy->die),
					      (u32)number_of(&copy->die, DW_AT_decl_line) };
		needs_rows |= i && copy->name && f.marked && query->what == KT_SOURCE_ENTRIES;
	}
	rc = needs_rows ? read_rows(&f, &unit) : 0;
	if (!rc && query->what == KT_SOURCE_LINES)
		rc = add_lines(&f);
	kt_vec_for_each(copies, copy) {
		if (!rc && copy->name && query->what == KT_SOURCE_ENTRIES)
			rc = add_entries(&f, copy);
		if (!rc && copy->name && query->what == KT_SOURCE_LABELS)
			rc = add_labels(&f, copy, copy->die, 0);
	}
	kt_vec_fini(&f.rows);
	return rc;
}
