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

int kt_list_tables(struct kt_plan *plan, struct kt_listing listing, struct kt_doc *doc,
		   struct kt_err *err)
{
	int rc;

	listing.take = add_row;
	listing.ctx = doc;
	listing.gaps = (struct kt_log){ add_note, doc };
	rc = kt_list(plan, &listing, err);
	kt_vec_for_each(&doc->tables, table)
		if (kt_streq((*table)->key, "scripts"))
			kt_table_sort(*table, "area", false);
	return rc;
}
