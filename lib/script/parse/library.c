/*
 * The names that a script can use without declaring them. Embedded libraries are only indexed
 * here, by the first words of their lines, and each declaration is parsed when it is wanted.
 */
#include <dirent.h>

#include "base/embedded.h"
#include "base/words.h"
#include "script/front.h"

struct kt_name *kt_name_add(struct kt_compiler *cc, const char *name)
{
	return kt_cc_put(cc, &cc->names->table, name, strlen(name));
}

void kt_item_parse(struct kt_compiler *cc, struct kt_item *item)
{
	if (item->parsed)
		return;
	item->parsed = true;
	kt_parse_items(cc, item->span);
}

struct kt_name *kt_name_find(struct kt_compiler *cc, const char *name)
{
	struct kt_name *found = kt_map_get_str(&cc->names->table, name);

	for (size_t i = 0; found && i < found->items.len; i++)
		kt_item_parse(cc, found->items.items[i]);
	return found;
}

void kt_library_use(struct kt_compiler *cc, struct kt_span span)
{
	kt_vec_for_each(&cc->names->libraries, it) {
		struct kt_library *library = *it;

		if (&library->file != span.file || library->used)
			continue;
		library->used = true;
		kt_vec_for_each(&library->probe_items, item)
			kt_item_parse(cc, *item);
		kt_vec_for_each(&library->probes, probe)
			kt_list_push(cc, &cc->probes, *probe);
	}
}

static const char *item_at_or_after(const char *line)
{
	static const char *const starts[] = { "function ", "probe ", "global ", "private ",
					      "@define " };

	for (; *line; line = strchrnul(line, '\n'), line += !!*line)
		for (size_t i = 0; *line >= '@' && i < ARRAY_SIZE(starts); i++)
			if (*line == *starts[i] && kt_starts_with(line, starts[i]))
				return line;
	return line;
}

bool kt_next_item(struct kt_span *item)
{
	const char *text = item->file->text,
		   *start = item_at_or_after(text + item->offset + item->len);

	item->offset = start - text;
	item->len = *start ? item_at_or_after(start + 1 + strcspn(start + 1, "\n")) - start : 0;
	return item->len;
}

static void index_name(struct kt_compiler *cc, const char *text, struct kt_item *item)
{
	struct kt_name *name;

	text += strspn(text, " \t");
	name = kt_cc_put(cc, &cc->names->table, text, kt_name_length(text));
	kt_list_push(cc, &name->items, item);
}

static void index_globals(struct kt_compiler *cc, struct kt_item *item)
{
	kt_tokens tokens = { 0 };

	kt_lex(cc, item->span, &tokens);
	kt_vec_for_each(&tokens, token)
		if (token->kind == KT_T_NAME && !kt_token_is(token, "global") &&
		    !kt_token_is(token, "private"))
			index_name(cc, token->text, item);
}

static void index_probe(struct kt_compiler *cc, struct kt_library *library, const char *text,
			struct kt_item *item)
{
	const char *end = text + strcspn(text, "={<");

	if (*end != '=' || memmem(text, end - text, " if ", 4)) {
		kt_list_push(cc, &library->probe_items, item);
		return;
	}
	while ((text += strspn(text, " \t\n,+")) < end) {
		size_t len = strcspn(text, " \t\n,+=");

		kt_list_push(cc, &cc->names->alias_items,
			     (struct kt_alias_item){ kt_cc_dup(cc, text, len), item });
		text += len;
	}
}

static struct kt_library *add_library(struct kt_compiler *cc, struct kt_file file)
{
	struct kt_library *library = kt_cc_new(cc, struct kt_library);

	library->file = file;
	kt_list_push(cc, &cc->names->libraries, library);
	return library;
}

static void index_library(struct kt_compiler *cc, const struct kt_embedded *file)
{
	struct kt_library *library =
		add_library(cc, (struct kt_file){ file->path, file->text, true, true });

	for (struct kt_span span = { &library->file }; kt_next_item(&span);) {
		struct kt_item *item = kt_cc_new(cc, struct kt_item);
		const char *text = file->text + span.offset;

		item->span = span;
		if (kt_starts_with(text, "private "))
			text += strlen("private ");
		if (kt_starts_with(text, "function ") || *text == '@')
			index_name(cc, strchr(text, ' '), item);
		else if (kt_starts_with(text, "probe "))
			index_probe(cc, library, strchr(text, ' '), item);
		else
			index_globals(cc, item);
	}
}

static void index_builtins(struct kt_compiler *cc, const struct kt_builtin_table *table)
{
	for (; table->rows; table++) {
		for (const struct kt_builtin *row = table->rows; row->signature; row++) {
			struct kt_name *name = kt_cc_put(cc, &cc->names->table, row->signature,
							 strcspn(row->signature, ":("));

			kt_list_push(cc, &name->builtins, row);
		}
	}
}

static int parse_included(struct kt_compiler *cc, void *path)
{
	struct kt_library *library;
	const char *text;
	int rc = kt_script_load(&cc->arena, path, &text, cc->err);

	if (rc)
		return rc;
	library = add_library(cc, (struct kt_file){ path, text, .library = true });
	kt_parse_items(cc, (struct kt_span){ &library->file, 0, strlen(text) });
	return 0;
}

struct listing {
	struct dirent **entries;
	int count;
};

static void free_listing(void *state)
{
	struct listing *listing = state;

	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

/* The folder may hold unrelated scripts, so one that does not parse is only left out. */
static void include(struct kt_compiler *cc, const char *dir, bool macros)
{
	struct listing *listing = kt_cc_new(cc, struct listing);

	kt_cc_defer(cc, free_listing, listing);
	listing->count = scandir(dir, &listing->entries, NULL, alphasort);
	if (listing->count < 0)
		kt_cc_throw(cc, kt_mistake(cc->err, "cannot read the library folder %s: %s", dir,
					   strerror(errno)));
	for (int i = 0; i < listing->count; i++) {
		const char *name = listing->entries[i]->d_name;

		if (macros ? !kt_ends_with(name, ".stpm") :
			     !kt_ends_with(name, ".stp") && !kt_ends_with(name, ".kt"))
			continue;
		if (kt_cc_try(cc, parse_included, kt_cc_printf(cc, "%s/%s", dir, name)))
			kt_warn(&cc->log, "leaving out the rest of a library: %s", cc->err->msg);
	}
}

void kt_load_libraries(struct kt_compiler *cc)
{
	index_builtins(cc, kt_pure_builtins);
	index_builtins(cc, kt_trace_builtins);
	for (const struct kt_embedded *file = kt_embedded_files; file->path; file++)
		if (kt_starts_with(file->path, "scripts/lib/"))
			index_library(cc, file);
	kt_vec_for_each(&cc->options.include_dirs, dir)
		include(cc, *dir, true);
	kt_vec_for_each(&cc->options.include_dirs, dir)
		include(cc, *dir, false);
}
