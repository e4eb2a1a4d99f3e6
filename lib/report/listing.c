#include "report/listing.h"

#include "symbols/usdt.h"

static const struct kt_column columns[][6] = {
	[KT_LIST_EVENTS] = { { "event" }, { "fields" } },
	[KT_LIST_FUNCTIONS] = { { "name", "FUNCTION" },
				{ "symbol", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
				{ "module", "IN" },
				{ "address", NULL, KT_COL_HEX, KT_COL_DATA_ONLY },
				{ "signature" } },
	[KT_LIST_TRACERS] = { { "tracer" } },
	[KT_LIST_SCRIPTS] = { { "name", "SCRIPT" },
			      { "area" },
			      { "question" },
			      { "needs", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY } },
	[KT_LIST_MARKS] = { { "provider" },
			    { "name", "MARK" },
			    { "address", NULL, KT_COL_HEX },
			    { "semaphore" },
			    { "signature" } },
	[KT_LIST_POINTS] = { { "point", "PROBE POINT" }, { "variables" } },
};

static struct kt_table *table_of(struct kt_doc *doc, const struct kt_listed *item)
{
	static const struct kt_column bare[] = { { "event" }, { NULL } };
	const char *key = kt_listing_names[item->kind];

	if (doc->tables.len && kt_streq((*kt_vec_last(&doc->tables))->key, key))
		return *kt_vec_last(&doc->tables);
	return kt_doc_table(doc, key, NULL,
			    item->kind == KT_LIST_EVENTS && !item->detail ? bare :
									    columns[item->kind]);
}

static int add_row(void *doc, const struct kt_listed *item)
{
	struct kt_cell name = kt_cell_text(item->name);
	struct kt_cell detail = item->detail ? kt_cell_text(item->detail) : kt_cell_none();
	const struct kt_probe_site *site = item->site;
	struct kt_table *table = table_of(doc, item);

	if (item->tool)
		kt_table_row(table, name, kt_cell_text(item->tool->area), detail,
			     kt_cell_text(item->tool->needs));
	else if (site && site->mark)
		kt_table_row(table, kt_cell_text(site->provider), name, kt_cell_u64(site->addr),
			     kt_cell_bool(site->mark->semaphore != 0), detail);
	else if (site)
		kt_table_row(table, name, kt_cell_text(site->symbol),
			     kt_cell_text(basename(site->module ?: "kernel")),
			     kt_cell_u64(site->addr), detail);
	else
		kt_table_add(table, (struct kt_cell[]){ name, detail }, item->detail ? 2 : 1);
	return 0;
}

static void add_note(void *doc, const char *note)
{
	kt_doc_note(doc, "%s", note);
}

/* Replaces the last table, that of the scripts, by one for each area. */
static void group_scripts(struct kt_doc *doc)
{
	static const struct kt_column brief[] = { { "name", "SCRIPT" }, { "question" }, { NULL } };
	static const char *const areas[][2] = {
		{ "files", "What happens to files?" },
		{ "disk", "What keeps the disks busy?" },
		{ "processes", "What do processes do?" },
		{ "scheduler", "Who gets the CPUs, and who waits?" },
		{ "locks", "Who waits for locks?" },
		{ "functions", "How is a function used?" },
		{ "memory", "Where does memory go?" },
		{ "network", "What happens on the network?" },
	};
	struct kt_table *all = doc->tables.items[--doc->tables.len];

	for (size_t i = 0; i < ARRAY_SIZE(areas); i++) {
		struct kt_table *table = NULL;

		kt_vec_for_each(&all->rows, row) {
			if (!kt_streq((*row)->cells[1].text, areas[i][0]))
				continue;
			table = table ?: kt_doc_table(doc, areas[i][0], areas[i][1], brief);
			kt_table_row(table, (*row)->cells[0], (*row)->cells[2]);
		}
	}
	kt_vec_fini(&all->rows);
}

int kt_list_tables(struct kt_plan *plan, struct kt_listing listing, enum kt_format format,
		   struct kt_doc *doc, struct kt_err *err)
{
	int rc;

	listing.take = add_row;
	listing.ctx = doc;
	listing.gaps = (struct kt_log){ add_note, doc };
	rc = kt_list(plan, &listing, err);
	if (!doc->tables.len || !kt_streq((*kt_vec_last(&doc->tables))->key, "scripts"))
		return rc;
	kt_table_sort(*kt_vec_last(&doc->tables), "area", false);
	if (format == KT_FORMAT_TEXT)
		group_scripts(doc);
	return rc;
}
