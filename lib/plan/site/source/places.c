/* Sites at lines and labels. */
#include <fnmatch.h>
#include <stdio.h>

#include "plan/site/source/source.h"

#define MAX_HINTS 16
#define NEAR_LINES 8 /* on each side of one that has no code */

struct kt_source_query kt_finder_query(const struct kt_finder *finder)
{
	return (struct kt_source_query){
		.function = finder->function,
		.file = finder->file,
	};
}

/* Where the kernel's symbols have the function, which spares a search of all its DWARF. */
static size_t find_hints(struct kt_finder *finder, u64 hints[MAX_HINTS])
{
	const struct kt_ksym *sym = NULL;
	const struct kt_kallsyms *syms;
	size_t count = 0;

	if (!finder->image->in_kernel || finder->image->module || finder->file ||
	    kt_plan_kallsyms(finder->plan, &syms, NULL))
		return 0;
	while ((sym = kt_kallsyms_find(syms, finder->function, sym))) {
		if (count == MAX_HINTS)
			return 0;
		if (!sym->module && kt_ksym_is_code(sym))
			hints[count++] = sym->addr - kt_image_bias(finder->plan, finder->image);
	}
	return count;
}

int kt_finder_search(struct kt_finder *finder, struct kt_source_query query,
		     kt_source_places *places)
{
	size_t before = places->len;
	u64 hints[MAX_HINTS];
	int rc;

	query.hints = hints;
	query.nr_hints = find_hints(finder, hints);
	rc = kt_dwarf_search(finder->image->dwarf, &query, places);
	query.loose = true;
	if (!rc && places->len == before && !finder->image->in_kernel)
		rc = kt_dwarf_search(finder->image->dwarf, &query, places);
	return rc ? kt_nomem(finder->err) : 0;
}

int kt_finder_no_function(struct kt_finder *finder)
{
	struct kt_source_query query = kt_finder_query(finder);
	KT_AUTO_VEC kt_source_places others = { 0 };
	const char *where = finder->image->in_kernel ? finder->image->module ?: "the kernel" :
						       finder->image->path;

	query.file = NULL;
	if (finder->file && !finder->glob && !kt_finder_search(finder, query, &others) &&
	    others.len && others.items[0].file)
		kt_err_set(finder->err, true, "%s is in %s, not in %s", finder->function,
			   others.items[0].file, finder->file);
	else if (finder->file && kt_streq(finder->function, "*"))
		kt_err_set(finder->err, true, "%s has no code from a file '%s'%s", where,
			   finder->file,
			   finder->image->in_kernel && !finder->image->module ?
				   "; if it is a module's, name that module" :
				   "; 'ktrace list FILE FUNCTION --lines' shows a function's file");
	else
		kt_err_set(finder->err, true, "%s has no function '%s'%s%s with DWARF", where,
			   finder->function, finder->file ? " in " : "", finder->file ?: "");
	return -ENOENT;
}

void kt_list_lines(struct kt_name_list *list, const u32 *lines, size_t count)
{
	char text[32];

	for (size_t i = 0, end; i < count; i = end) {
		for (end = i + 1; end < count && lines[end] - lines[end - 1] <= 1;)
			end++;
		if (lines[i] == lines[end - 1])
			snprintf(text, sizeof(text), "%u", lines[i]);
		else
			snprintf(text, sizeof(text), "%u-%u", lines[i], lines[end - 1]);
		kt_name_list_add(list, text);
	}
}

static bool has_line(const char *list, const struct kt_source_place *place)
{
	u64 line = place->line - (*list == '+' ? place->first_line : 0);

	if (*list == '*')
		return true;
	for (char *end = NULL; !end || *end; list = end + 1) {
		u64 first = strtoull(list, &end, 10);
		u64 last = *end == '-' ? strtoull(end + 1, &end, 10) : first;

		if (line >= first && line <= last)
			return true;
	}
	return false;
}

static int all_lines(struct kt_finder *finder, kt_source_places *lines)
{
	struct kt_source_query query = kt_finder_query(finder);
	int rc;

	query.what = KT_SOURCE_LINES;
	rc = kt_finder_search(finder, query, lines);
	return rc || lines->len ? rc : kt_finder_no_function(finder);
}

/* The index of the first of @lines that is not before the one asked for. */
static size_t next_line(const struct kt_finder *finder, const kt_source_places *lines)
{
	u64 wanted = strtoull(finder->lines, NULL, 10);
	size_t i = 0;

	wanted += *finder->lines == '+' ? lines->items[0].first_line : 0;
	while (i < lines->len && lines->items[i].line < wanted)
		i++;
	return i;
}

static int no_line(struct kt_finder *finder, const kt_source_places *lines)
{
	u32 numbers[2 * NEAR_LINES];
	struct kt_name_list near = { 0 };
	size_t at = next_line(finder, lines), count = 0;

	for (size_t passed = 0; at && passed < NEAR_LINES; at--)
		passed += at == lines->len || lines->items[at].line != lines->items[at - 1].line;
	for (; at < lines->len && count < ARRAY_SIZE(numbers); at++)
		if (!count || lines->items[at].line > numbers[count - 1])
			numbers[count++] = lines->items[at].line;
	kt_list_lines(&near, numbers, count);
	kt_err_set(finder->err, true,
		   "line %s of %s has no code of its own; near it, these have: %s", finder->lines,
		   finder->glob && finder->file ? finder->file : finder->function,
		   kt_name_list_text(&near));
	return -ENOENT;
}

static bool same_function(const struct kt_source_place *a, const struct kt_source_place *b)
{
	return a->first_line == b->first_line && kt_streq(a->function, b->function);
}

int kt_keep_with_lines(struct kt_finder *finder, kt_source_places *entries)
{
	KT_AUTO_VEC kt_source_places lines = { 0 };
	int rc = all_lines(finder, &lines);
	size_t kept = 0;

	kt_vec_for_each(entries, entry) {
		struct kt_source_place span = *entry;
		bool has = false;
		u32 last = entry->first_line;

		kt_vec_for_each(&lines, line)
			last = same_function(line, entry) ? kt_max(last, line->line) : last;
		for (; span.line <= last && span.line - entry->line < UINT16_MAX && !has;
		     span.line++)
			has = has_line(finder->lines, &span);
		if (has)
			entries->items[kept++] = *entry;
	}
	entries->len = kept;
	return rc || kept ? rc : no_line(finder, &lines);
}

static void tell_of_guesses(struct kt_finder *finder, size_t before)
{
	struct kt_name_list guessed = { 0 };
	const char *last = "";

	for (size_t i = before; i < finder->sites->len; i++) {
		const struct kt_probe_site *site = finder->sites->items[i];

		if (!site->source->guessed || kt_streq(site->title, last))
			continue;
		last = site->title;
		kt_name_list_add(&guessed, last);
	}
	if (guessed.count)
		kt_doubt(
			&finder->plan->log, "optimised-line",
			"the optimiser may have merged, moved or copied the code of %s, so counts there can be off",
			kt_name_list_text(&guessed));
}

static int all_gone(struct kt_finder *finder)
{
	kt_err_set(finder->err, true, "'%s' runs only at the start, and its code has been freed",
		   finder->query->pattern);
	return -ENOENT;
}

int kt_find_statements(struct kt_finder *finder)
{
	KT_AUTO_VEC kt_source_places lines = { 0 };
	size_t before = finder->sites->len, matches = 0, next;
	struct kt_finder exact = *finder;
	int rc = all_lines(finder, &lines);
	u32 nearest = 0;

	if (rc)
		return rc;
	kt_vec_for_each(&lines, line)
		matches += has_line(finder->lines, line);
	next = next_line(finder, &lines);
	if (!matches && finder->query->what == KT_FIND_NEAREST)
		nearest = lines.items[kt_min(next, lines.len - 1)].line;
	else if (!matches)
		return no_line(finder, &lines);
	/* One line is asked for by name, even if any function may have it. */
	exact.glob = strpbrk(finder->lines, "*-,");
	kt_vec_for_each(&lines, line) {
		const char *title;

		if (rc || (nearest ? line->line != nearest : !has_line(finder->lines, line)))
			continue;
		title = kt_arena_printf(&finder->plan->arena, "%s:%u", basename(line->file),
					line->line);
		rc = title ? kt_finder_add_place(&exact, line, title) : kt_nomem(finder->err);
	}
	tell_of_guesses(finder, before);
	return rc || finder->sites->len > before ? rc : all_gone(finder);
}

int kt_find_labels(struct kt_finder *finder)
{
	struct kt_source_query query = kt_finder_query(finder);
	KT_AUTO_VEC kt_source_places labels = { 0 };
	size_t before = finder->sites->len;
	struct kt_name_list others = { 0 };
	int rc;

	query.what = KT_SOURCE_LABELS;
	rc = kt_finder_search(finder, query, &labels);
	kt_vec_for_each(&labels, label) {
		if (!rc && !fnmatch(finder->query->detail, label->label, 0))
			rc = kt_finder_add_place(finder, label, label->label);
		else if (label == labels.items || !kt_streq(label->label, label[-1].label))
			kt_name_list_add(&others, label->label);
	}
	tell_of_guesses(finder, before);
	if (rc || finder->sites->len > before)
		return rc;
	kt_err_set(finder->err, true, "%s has no label '%s' with code of its own; it has %s",
		   finder->function, finder->query->detail,
		   others.count ? kt_name_list_text(&others) : "none");
	return -ENOENT;
}
