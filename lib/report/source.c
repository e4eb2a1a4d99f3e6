#include "report/source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "plan/site/find.h"
#include "symbols/dwarf.h"

#define MAX_SOURCE ((size_t)64 << 20)
#define TAB 4
#define MAX_SHOWN 72 /* columns of a line, in text */

static const struct kt_column columns[] = {
	{ "file", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "function", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "line", NULL, KT_COL_INT },
	{ "places", "PROBES", KT_COL_INT, KT_COL_DATA_ONLY },
	{ "probe", NULL, KT_COL_TEXT, KT_COL_TEXT_ONLY },
	{ "shown", "SOURCE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
	{ "source", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "variables" },
	{ NULL },
};

struct listing {
	struct kt_plan *plan;
	struct kt_doc *doc;
	struct kt_table *table;
	const char *file; /* that @source is of */
	struct kt_source_text source;
	u32 shown; /* the last line so far */
};

/* DWARF can name any file, and this may be root. */
static bool read_source(const char *path, struct kt_buf *text)
{
	struct stat file;

	text->len = 0;
	return kt_is_source_file(path) && !stat(path, &file) && S_ISREG(file.st_mode) &&
	       !kt_read_at(AT_FDCWD, path, MAX_SOURCE, text);
}

int kt_source_text_read(struct kt_source_text *source, const char *path, struct kt_doc *doc)
{
	const char *tail = path;
	char *rest;

	source->lines.len = 0;
	/* It may have been built elsewhere, from a tree like the current folder. */
	while (tail && !read_source(tail, &source->text))
		tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL;
	if (!tail) {
		kt_doc_note(doc,
			    "Cannot read %s; to see the source, run this at the top of its tree.",
			    path);
		return 0;
	}
	if (tail != path)
		kt_doc_note(doc, "The source is ./%s, in place of %s.", tail, path);
	rest = source->text.data;
	for (char *line; (line = kt_next_line(&rest));) {
		line[strcspn(line, "\r")] = '\0';
		if (kt_vec_push(&source->lines, line))
			return -ENOMEM;
	}
	return 0;
}

void kt_source_text_fini(struct kt_source_text *source)
{
	kt_buf_fini(&source->text);
	kt_vec_fini(&source->lines);
}

const char *kt_source_text_line(const struct kt_source_text *source, u32 number)
{
	return source && number - 1 < source->lines.len ? source->lines.items[number - 1] : NULL;
}

void kt_source_line_shown(struct kt_buf *out, const char *line)
{
	size_t start = out->len;

	for (const char *c = line; c && *c; c++) {
		size_t used = out->len - start;

		if (used >= MAX_SHOWN && (*c & 0xc0) != 0x80) {
			kt_buf_puts(out, "...");
			break;
		}
		kt_buf_fill(out, *c == '\t' ? ' ' : *c, *c == '\t' ? TAB - used % TAB : 1);
	}
}

static int open_source(struct listing *l, const struct kt_probe_site *site)
{
	l->file = site->source->file;
	l->shown = 0;
	return kt_source_text_read(&l->source, kt_site_source_path(site) ?: l->file, l->doc);
}

static const struct kt_variable *readable(struct kt_plan *plan, const struct kt_probe_site *site,
					  size_t *index)
{
	const struct kt_variable *params, *locals, *next;
	size_t nr_params, nr_locals;

	if (kt_site_variables(plan, site, &params, &nr_params, NULL) ||
	    kt_site_locals(plan, site, &locals, &nr_locals, NULL))
		return NULL;
	while (*index < nr_params + nr_locals) {
		next = *index < nr_params ? &params[*index] : &locals[*index - nr_params];
		++*index;
		if (!next->unavailable)
			return next;
	}
	return NULL;
}

/* Those that each of the line's places has. */
static int list_variables(struct kt_plan *plan, const struct kt_probe_site *const *sites,
			  size_t count, struct kt_buf *out)
{
	KT_AUTO_MAP struct kt_map seen = KT_MAP(size_t);
	const struct kt_variable *variable;

	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; (variable = readable(plan, sites[i], &at));) {
			size_t *places = kt_map_put_str(&seen, variable->name);

			if (!places)
				return -ENOMEM;
			if (++*places == count)
				kt_buf_printf(out, "%s%s", out->len ? " " : "", variable->name);
		}
	}
	return out->failed ? -ENOMEM : 0;
}

static void add_row(struct listing *l, const struct kt_probe_site *site, u32 line, size_t places,
		    const char *variables)
{
	const char *text = kt_source_text_line(&l->source, line);
	KT_AUTO_BUF struct kt_buf shown = { 0 };

	kt_source_line_shown(&shown, text);
	kt_table_row(l->table, kt_cell_text(l->file), kt_cell_text(site->name), kt_cell_u64(line),
		     kt_cell_u64(places), kt_cell_text(places ? site->title : ""),
		     kt_cell_text(kt_buf_str(&shown)), text ? kt_cell_text(text) : kt_cell_none(),
		     kt_cell_text(variables));
	l->shown = line;
}

static int add_line(struct listing *l, const struct kt_probe_site *const *sites, size_t count)
{
	const struct kt_source_place *place = sites[0]->source;
	KT_AUTO_BUF struct kt_buf variables = { 0 };
	int rc = list_variables(l->plan, sites, count, &variables);

	if (!rc && (!l->file || !kt_streq(basename(l->file), basename(place->file))))
		rc = open_source(l, sites[0]);
	for (u32 line = kt_max(l->shown + 1, place->first_line ?: place->line);
	     line < place->line && line <= l->source.lines.len; line++)
		add_row(l, sites[0], line, 0, "");
	add_row(l, sites[0], place->line, count, kt_buf_str(&variables));
	return rc;
}

int kt_source_table(struct kt_plan *plan, const char *file, const char *what, struct kt_doc *doc,
		    struct kt_err *err)
{
	struct kt_site_query query = { file ? KT_SITE_USER : KT_SITE_KERNEL, file,
				       .what = KT_FIND_STATEMENT };
	const char *colon = file ? NULL : strchr(what, ':');
	KT_AUTO_VEC kt_probe_sites sites = { 0 };
	struct listing l = { plan, doc };
	int rc;

	if (colon) {
		query.where = kt_arena_dup(&plan->arena, what, (size_t)(colon - what));
		what = colon + 1;
	}
	query.pattern =
		kt_arena_printf(&plan->arena, "%s%s:*",
				kt_is_source_file(what) && !strchr(what, '@') ? "*@" : "", what);
	rc = query.pattern ? kt_sites_find(plan, &query, &sites, err) : kt_nomem(err);
	if (rc)
		return rc;
	l.table = kt_doc_table(doc, "lines", NULL, columns);
	for (size_t i = 0, end = 0; i < sites.len && !rc; i = end) {
		while (end < sites.len && kt_streq(sites.items[end]->title, sites.items[i]->title))
			end++;
		rc = add_line(&l, sites.items + i, end - i);
	}
	kt_source_text_fini(&l.source);
	return rc ? kt_nomem(err) : 0;
}
