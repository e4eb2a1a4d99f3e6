#include "report/sql/table.h"

#include <ctype.h>
#include <strings.h>

#define NAME_MAX_LEN 256

static const struct {
	const char *name, *in_filter;
	enum kt_type type;
} first_columns[KT_SQL_OWN] = {
	{ "ts", "common_timestamp", KT_TYPE_INT }, { "cpu", "common_cpu", KT_TYPE_INT },
	{ "tid", "common_pid", KT_TYPE_INT },	   { "tgid", "common_tgid", KT_TYPE_INT },
	{ "comm", NULL, KT_TYPE_STRING }, /* a filter has one name for each task */
	{ "host", NULL, KT_TYPE_STRING },
};

/* SQL's names have no case. */
static size_t fold(const char *name, char key[NAME_MAX_LEN])
{
	size_t len = strnlen(name, NAME_MAX_LEN);

	for (size_t i = 0; i < len; i++)
		key[i] = (char)tolower((u8)name[i]);
	return len;
}

struct kt_sql_table *kt_sql_find(struct kt_sql *sql, const char *name)
{
	char key[NAME_MAX_LEN];
	struct kt_sql_table **table = kt_map_get(&sql->by_name, key, fold(name, key));

	return table ? *table : NULL;
}

struct kt_sql_table *kt_sql_add_table(struct kt_sql *sql, const char *name,
				      const struct kt_event *event)
{
	struct kt_sql_table *table = kt_arena_new(&sql->arena, struct kt_sql_table), **slot;
	char key[NAME_MAX_LEN];

	if (!table || kt_vec_push(&sql->tables, table) ||
	    !(slot = kt_map_put(&sql->by_name, key, fold(name, key))))
		return NULL;
	*slot = table;
	*table = (struct kt_sql_table){ sql, name, event ? event->system : "" };
	for (size_t i = 0; i < KT_SQL_OWN; i++) {
		const char *title = first_columns[i].name;
		struct kt_sql_column *column;

		if (event && kt_event_field(event, title))
			title = kt_arena_printf(&sql->arena, "common_%s", title);
		column = kt_sql_add_column(table, title, first_columns[i].type);
		if (!column)
			return NULL;
		column->in_filter = event ? first_columns[i].in_filter : NULL;
	}
	return table;
}

static bool has_column(const struct kt_sql_table *table, const char *name)
{
	kt_vec_for_each(&table->columns, column)
		if (!strcasecmp(column->name, name))
			return true;
	return false;
}

struct kt_sql_column *kt_sql_add_column(struct kt_sql_table *table, const char *name,
					enum kt_type type)
{
	struct kt_sql *sql = table->sql;

	while (name && has_column(table, name))
		name = kt_arena_printf(&sql->arena, "%s_", name);
	/* Until a query is planned, any column may be needed. */
	if (!name ||
	    kt_vec_push(&table->columns, (struct kt_sql_column){ name, type, .used = true }))
		return NULL;
	return kt_vec_last(&table->columns);
}

void kt_sql_start_row(struct kt_sql_table *table, const struct kt_record *rec)
{
	struct kt_sql *sql = table->sql;

	if (unlikely(rec->trace != sql->last_trace)) {
		sql->last_trace = rec->trace;
		sql->host = kt_trace_host(rec->trace);
	}
	kt_vec_for_each(&table->columns, column)
		column->value.type = KT_TYPE_NONE;
	kt_sql_set_int(table, KT_SQL_TS, (s64)rec->ts);
	if (rec->cpu >= 0)
		kt_sql_set_int(table, KT_SQL_CPU, rec->cpu);
	kt_sql_set_int(table, KT_SQL_TID, rec->tid);
	if (table->columns.items[KT_SQL_TGID].used)
		kt_sql_set_int(table, KT_SQL_TGID, kt_record_tgid(rec));
	if (table->columns.items[KT_SQL_COMM].used)
		kt_sql_set_text(table, KT_SQL_COMM, kt_record_comm(rec));
	if (table->columns.items[KT_SQL_HOST].used)
		kt_sql_set_text(table, KT_SQL_HOST, sql->host);
}

int kt_sql_emit(struct kt_sql_table *table)
{
	kt_vec_for_each(&table->columns, column) {
		if (unlikely(column->text.failed))
			return -ENOMEM;
		if (column->text.len)
			column->value = (struct kt_value){ KT_TYPE_STRING, 0, column->text.data,
							   column->text.len };
		column->text.len = 0;
	}
	table->rows++;
	return table->sql->sink ? table->sql->sink(table) : 0;
}

void kt_sql_table_fini(struct kt_sql_table *table)
{
	if (table->state && table->decoder->fini)
		table->decoder->fini(table->state);
	kt_vec_for_each(&table->columns, column)
		kt_buf_fini(&column->text);
	kt_vec_fini(&table->columns);
	kt_vec_fini(&table->conditions);
}
