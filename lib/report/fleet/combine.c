#include "report/fleet/combine.h"

#include "base/map.h"

/* The columns that any host has: kernels differ in their counters. */
typedef KT_VEC(struct kt_column) column_list;

static const struct kt_column host_column = { "host", NULL, KT_COL_TEXT, KT_COL_PER_HOST };

/* A field may have the name of the first column. */
static const char *key_of(const struct kt_column *column)
{
	return kt_streq(column->key, "host") ? "by_host" : column->key;
}

/* Keys may repeat within a table: @nth tells which is meant. */
static size_t find_column(const struct kt_column *columns, const char *key, size_t nth)
{
	size_t at = 1;

	while (columns[at].key && (!kt_streq(columns[at].key, key) || nth--))
		at++;
	return at;
}

static size_t repeats_of(const struct kt_column *columns, size_t at)
{
	size_t count = 0;

	for (size_t i = 0; i < at; i++)
		count += kt_streq(columns[i].key, columns[at].key);
	return count;
}

/* The list is kept ended. */
static int add_column(column_list *list, struct kt_column column, size_t nth)
{
	size_t at = list->len ? find_column(list->items, column.key = key_of(&column), nth) : 0;

	if (kt_vec_extend(list, at + 2))
		return -ENOMEM;
	if (!list->items[at].key || !(column.flags & KT_COL_DATA_ONLY))
		list->items[at] = column;
	return 0;
}

static struct kt_column column_of_value(const struct kt_doc_value *value)
{
	struct kt_column column = value->column;

	column.flags = column.title ? 0 : KT_COL_DATA_ONLY;
	return column;
}

static void add_host(struct kt_table *table, const struct kt_host_doc *part)
{
	struct kt_row *row = kt_table_row(table, kt_cell_text(part->host));

	if (!row)
		return;
	kt_row_detail(table, row, part->doc ? part->doc->answer : NULL);
	row->tag = !!part->doc;
	if (part->failure)
		row->cells[table->nr_columns - 1] =
			kt_cell_text(kt_arena_strdup(&table->doc->arena, part->failure) ?: "");
	for (size_t i = 0; part->doc && i < part->doc->values.len; i++) {
		const struct kt_doc_value *value = &part->doc->values.items[i];
		struct kt_cell cell = value->cell;

		if (cell.kind == KT_CELL_TEXT)
			cell.text = kt_arena_strdup(&table->doc->arena, cell.text) ?: "";
		row->cells[find_column(table->columns, key_of(&value->column), 0)] = cell;
	}
}

static struct kt_table *add_hosts(const struct kt_host_doc *parts, size_t count, struct kt_doc *doc)
{
	struct kt_column failure = { "failure", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY };
	KT_AUTO_VEC column_list columns = { 0 };
	int rc = add_column(&columns, host_column, 0);
	struct kt_table *table;

	for (const struct kt_host_doc *part = parts; part < parts + count; part++) {
		for (size_t i = 0; part->doc && i < part->doc->values.len; i++)
			rc = rc	   ?:
				     add_column(&columns,
						column_of_value(&part->doc->values.items[i]), 0);
		if (part->failure)
			failure.flags = 0;
	}
	rc = rc ?: add_column(&columns, failure, SIZE_MAX);
	doc->failed |= rc;
	table = rc ? NULL : kt_doc_table(doc, "hosts", NULL, columns.items);
	if (table)
		table->detail_key = "answer";
	for (size_t i = 0; table && i < count; i++)
		add_host(table, &parts[i]);
	return table;
}

static const struct kt_table *find_table(const struct kt_doc *doc, const char *key)
{
	for (size_t i = 0; doc && i < doc->tables.len; i++)
		if (kt_streq(doc->tables.items[i]->key, key))
			return doc->tables.items[i];
	return NULL;
}

static void copy_rows(struct kt_table *to, const struct kt_table *from, const char *host)
{
	KT_AUTO_FREE struct kt_cell *cells = calloc(to->nr_columns, sizeof(*cells));
	KT_AUTO_FREE size_t *places = calloc(from->nr_columns + 1, sizeof(*places));

	to->doc->failed |= !cells || !places;
	if (to->doc->failed)
		return;
	for (size_t i = 0; i < from->nr_columns; i++)
		places[i] = find_column(to->columns, key_of(&from->columns[i]),
					repeats_of(from->columns, i));
	cells[0] = kt_cell_text(host);
	to->omitted += from->omitted;
	kt_vec_for_each(&from->rows, it) {
		struct kt_row *row;

		for (size_t i = 0; i < from->nr_columns; i++)
			cells[places[i]] = (*it)->cells[i];
		row = kt_table_add(to, cells, to->nr_columns);
		if (!row)
			return;
		row->depth = (*it)->depth;
		row->tag = (u64)(it - from->rows.items);
		kt_row_detail(to, row, (*it)->detail);
		if ((*it)->histogram)
			kt_row_histogram(to, row, (*it)->histogram);
	}
}

static void keep_top_of_each(struct kt_table *table, size_t top)
{
	size_t kept = 0;

	kt_vec_for_each(&table->rows, row)
		if (!top || (*row)->tag < top)
			table->rows.items[kept++] = *row;
	table->omitted += table->rows.len - kept;
	table->rows.len = kept;
}

static void add_table(const struct kt_host_doc *parts, size_t count, const struct kt_table *model,
		      const struct kt_combining *how, struct kt_doc *doc)
{
	const char *key = kt_arena_printf(&doc->arena, "%s%s", model->key,
					  how->suffix				?:
						  kt_streq(model->key, "hosts") ? "_" :
										  "");
	KT_AUTO_VEC column_list columns = { 0 };
	int rc = key ? add_column(&columns, host_column, 0) : -ENOMEM;
	const char *title = model->title;
	const struct kt_table *from;
	struct kt_table *table;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0;
		     (from = find_table(parts[i].doc, model->key)) && j < from->nr_columns; j++)
			rc = rc	   ?:
				     add_column(&columns, from->columns[j],
						repeats_of(from->columns, j));
	doc->failed |= rc;
	if (title && how->suffix)
		title = kt_arena_printf(&doc->arena, "%s, by host", title);
	table = rc ? NULL : kt_doc_table(doc, key, title, columns.items);
	if (!table)
		return;
	if (model->detail_key)
		table->detail_key = kt_arena_strdup(&doc->arena, model->detail_key);
	for (size_t i = 0; i < count; i++)
		if ((from = find_table(parts[i].doc, model->key)))
			copy_rows(table, from, parts[i].host);
	if (!how->suffix)
		kt_add_total(table, how);
	keep_top_of_each(table, how->top);
}

/* What all hosts say is said once. */
static void add_notes(const struct kt_host_doc *parts, size_t count, struct kt_doc *doc)
{
	KT_AUTO_MAP struct kt_map said = KT_MAP(size_t);
	size_t answered = 0, *times;

	for (const struct kt_host_doc *part = parts; part < parts + count; part++) {
		answered += !!part->doc;
		for (size_t i = 0; part->doc && i < part->doc->notes.len; i++)
			if ((times = kt_map_put_str(&said, part->doc->notes.items[i])))
				++*times;
	}
	kt_map_for_each(&said, size_t, it)
		if (*it == answered)
			kt_doc_note(doc, "%s", (const char *)kt_map_key(&said, it, NULL));
	for (const struct kt_host_doc *part = parts; part < parts + count; part++)
		for (size_t i = 0; part->doc && i < part->doc->notes.len; i++)
			if (!(times = kt_map_get_str(&said, part->doc->notes.items[i])) ||
			    *times != answered)
				kt_doc_note(doc, "%s: %s", part->host, part->doc->notes.items[i]);
}

void kt_doc_combine(const struct kt_host_doc *parts, size_t count, const struct kt_combining *how,
		    struct kt_doc *doc)
{
	const struct kt_table *hosts = add_hosts(parts, count, doc);
	KT_AUTO_MAP struct kt_map done = KT_MAP(bool);

	if (hosts && !how->suffix)
		kt_add_total_values(hosts, doc);
	for (const struct kt_host_doc *part = parts; part < parts + count; part++) {
		doc->failed |= part->doc && part->doc->failed;
		for (size_t i = 0; part->doc && !doc->failed && i < part->doc->tables.len; i++) {
			const struct kt_table *table = part->doc->tables.items[i];

			if (kt_map_get_str(&done, table->key))
				continue;
			doc->failed |= !kt_map_put_str(&done, table->key);
			add_table(parts, count, table, how, doc);
		}
	}
	add_notes(parts, count, doc);
}
