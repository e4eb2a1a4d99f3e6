/* Puts rows into real tables, which text input may widen as it goes. */
#include "report/sql/engine.h"

static int run(struct kt_sql *sql, const char *statement)
{
	return kt_sql_check(sql, sql->store,
			    kt_sqlite.exec(sql->store, statement, NULL, NULL, NULL));
}

int kt_sql_store_open(struct kt_sql *sql, const char *path)
{
	return kt_sql_open(sql, path, &sql->store) ?: run(sql, "BEGIN");
}

static int make_table(struct kt_sql_table *table)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!table->nr_stored)
		kt_sql_define(&text, table);
	for (size_t i = table->nr_stored; i && i < table->columns.len; i++) {
		kt_buf_puts(&text, ";ALTER TABLE ");
		kt_sql_quote(&text, table->name);
		kt_buf_puts(&text, " ADD COLUMN ");
		kt_sql_declare(&text, &table->columns.items[i]);
	}
	table->nr_stored = table->columns.len;
	return kt_sql_run(table->sql, table->sql->store, &text);
}

static int prepare_insert(struct kt_sql_table *table)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	sqlite3 *db = table->sql->store;

	kt_buf_puts(&text, "INSERT INTO ");
	kt_sql_quote(&text, table->name);
	kt_vec_for_each(&table->columns, column)
		kt_buf_printf(&text, "%s%s", column == table->columns.items ? " VALUES(" : ",",
			      column->used ? "?" : "NULL");
	kt_buf_putc(&text, ')');
	kt_sqlite.finalize(table->insert);
	return kt_sql_check(table->sql, db,
			    kt_sqlite.prepare_v2(db, kt_buf_str(&text), -1, &table->insert, NULL));
}

int kt_sql_store_row(struct kt_sql_table *table)
{
	int rc = 0, at = 0, code;

	if (unlikely(table->nr_stored < table->columns.len))
		rc = make_table(table) ?: prepare_insert(table);
	if (rc)
		return rc;
	kt_vec_for_each(&table->columns, column) {
		const struct kt_value *value = &column->value;

		if (!column->used)
			continue;
		if (value->type == KT_TYPE_INT)
			kt_sqlite.bind_int64(table->insert, ++at, (s64)value->number);
		else if (value->type == KT_TYPE_STRING)
			kt_sqlite.bind_text(table->insert, ++at, value->bytes ?: "",
					    (int)value->len, SQLITE_STATIC);
		else
			kt_sqlite.bind_null(table->insert, ++at);
	}
	code = kt_sqlite.step(table->insert);
	kt_sqlite.reset(table->insert);
	return kt_sql_check(table->sql, table->sql->store, code);
}

/* With the time after the key, "the next event of this task" is one look-up. */
static int make_index(struct kt_sql_table *table, const struct kt_sql_column *key, size_t *count)
{
	const struct kt_sql_column *ts = &table->columns.items[KT_SQL_TS];
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_buf_printf(&text, "CREATE INDEX \"index %zu\" ON ", ++*count);
	kt_sql_quote(&text, table->name);
	kt_buf_putc(&text, '(');
	kt_sql_quote(&text, key->name);
	if (key != ts && ts->used) {
		kt_buf_putc(&text, ',');
		kt_sql_quote(&text, ts->name);
	}
	kt_buf_putc(&text, ')');
	return kt_sql_run(table->sql, table->sql->store, &text);
}

int kt_sql_store_finish(struct kt_sql *sql)
{
	size_t indexes = 0;
	int rc = 0;

	kt_vec_for_each(&sql->tables, it) {
		struct kt_sql_table *table = *it;

		if (!rc && !table->nr_stored && table->conditions.len)
			rc = make_table(table);
		kt_vec_for_each(&table->columns, column)
			if (!rc && column->joined)
				rc = make_index(table, column, &indexes);
	}
	/* Or SQLite would take an index on cpu or host to be as good as one on tid. */
	if (!rc && indexes)
		rc = run(sql, "ANALYZE");
	return rc ?: run(sql, "COMMIT");
}

void kt_sql_store_close(struct kt_sql *sql)
{
	if (!sql->store)
		return;
	kt_vec_for_each(&sql->tables, table)
		kt_sqlite.finalize((*table)->insert);
	kt_sqlite.close(sql->store);
}
