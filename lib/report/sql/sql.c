/* Where the rows go: into a document, or into a database. */
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/units.h"
#include "report/sql/query.h"

/* `SELECT * FROM a JOIN b` has two columns called ts. NULL if memory runs out. */
static const char **name_columns(struct kt_sql *sql, sqlite3_stmt *statement)
{
	int count = kt_sqlite.column_count(statement);
	const char **names = kt_arena_array(&sql->arena, (size_t)count, sizeof(*names));

	for (int i = 0; names && i < count; i++) {
		const char *name = kt_sqlite.column_name(statement, i);
		int repeats = 0;

		for (int j = 0; name && j < i; j++)
			repeats += !strcasecmp(name, kt_sqlite.column_name(statement, j));
		if (name)
			names[i] = repeats ? kt_arena_printf(&sql->arena, "%s:%d", name, repeats) :
					     kt_arena_strdup(&sql->arena, name);
		if (!names[i])
			return NULL;
	}
	return names;
}

static struct kt_cell cell_at(sqlite3_stmt *statement, int i)
{
	switch (kt_sqlite.column_type(statement, i)) {
	case SQLITE_NULL:
		return kt_cell_none();
	case SQLITE_INTEGER:
		return kt_cell_s64(kt_sqlite.column_int64(statement, i));
	case SQLITE_FLOAT:
		return kt_cell_real(kt_sqlite.column_double(statement, i));
	default:
		return kt_cell_text((const char *)kt_sqlite.column_text(statement, i) ?: "");
	}
}

static int tabulate(struct kt_sql *sql, struct kt_sql_query *query, struct kt_doc *doc)
{
	size_t count = (size_t)kt_sqlite.column_count(query->statement);
	struct kt_column *columns = kt_arena_array(&sql->arena, count + 1, sizeof(*columns));
	struct kt_cell *cells = kt_arena_array(&sql->arena, count, sizeof(*cells));
	const char **names = name_columns(sql, query->statement);
	struct kt_table *table;
	int rc = 0;

	if (!columns || !cells || !names)
		return kt_nomem(sql->err);
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct kt_column){ names[i], names[i], KT_COL_NUMBER };
	table = kt_doc_table(doc, "rows", NULL, columns);
	while (table && !doc->failed && (rc = kt_sql_query_step(sql, query)) > 0) {
		if (table->rows.len == KT_SQL_MAX_ROWS)
			return kt_fail(sql->err, -E2BIG,
				       "the result has over %s rows; add a LIMIT, or -o FILE.db",
				       kt_count_text(KT_SQL_MAX_ROWS).s);
		for (size_t i = 0; i < count; i++) {
			cells[i] = cell_at(query->statement, (int)i);
			if (cells[i].kind == KT_CELL_TEXT)
				table->columns[i].type = KT_COL_TEXT;
		}
		kt_table_add(table, cells, count);
	}
	return table && !doc->failed ? rc : kt_nomem(sql->err);
}

static int list_tables(struct kt_sql *sql, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "table" },
		{ "rows", NULL, KT_COL_COUNT },
		{ "columns" },
		{ NULL },
	};
	KT_AUTO_BUF struct kt_buf names = { 0 };
	int rc = kt_sql_read_all(sql);
	struct kt_table *list = rc ? NULL : kt_doc_table(doc, "tables", NULL, columns);

	kt_vec_for_each(&sql->tables, it) {
		const struct kt_sql_table *table = *it;

		names.len = 0;
		kt_vec_for_each(&table->columns, column)
			kt_buf_printf(&names, "%s%s", names.len ? ", " : "", column->name);
		if (table->rows || table->decoder)
			kt_table_row(list, kt_cell_text(table->name), kt_cell_u64(table->rows),
				     kt_cell_text(kt_buf_str(&names)));
	}
	kt_table_sort(list, "table", false);
	doc->failed |= names.failed;
	return rc;
}

static int end(struct kt_sql *sql, struct kt_sql_query *query, int rc)
{
	kt_sql_query_fini(query);
	kt_sql_store_close(sql);
	kt_sql_fini(sql);
	return rc;
}

int kt_sql_answer(const struct kt_sql_job *job, struct kt_doc *doc, struct kt_err *err)
{
	struct kt_sql_query query = { 0 };
	struct kt_sql sql;
	int rc = kt_sql_init(&sql, job, err);

	if (!rc && job->query)
		rc = kt_sql_query_start(&sql, &query) ?: tabulate(&sql, &query, doc);
	else if (!rc)
		rc = list_tables(&sql, doc);
	return end(&sql, &query, rc);
}

/* Makes a table whose columns have no types, and the statement that adds a row to it. */
static int make_plain_table(struct kt_sql *sql, sqlite3 *db, const char *name,
			    const char *const *columns, int count, sqlite3_stmt **insert)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc;

	kt_buf_printf(&text, "BEGIN; CREATE TABLE %s", name);
	for (int i = 0; i < count; i++) {
		kt_buf_puts(&text, i ? ", " : " (");
		kt_sql_quote(&text, columns[i]);
	}
	kt_buf_putc(&text, ')');
	rc = kt_sql_run(sql, db, &text);
	kt_buf_printf(&text, "INSERT INTO %s VALUES(?", name);
	for (int i = 1; i < count; i++)
		kt_buf_puts(&text, ",?");
	kt_buf_putc(&text, ')');
	return rc    ?:
		       kt_sql_check(sql, db,
				    kt_sqlite.prepare_v2(db, kt_buf_str(&text), -1, insert, NULL));
}

static int insert_row(struct kt_sql *sql, sqlite3_stmt *insert)
{
	kt_sqlite.step(insert);
	return kt_sql_check(sql, kt_sqlite.db_handle(insert), kt_sqlite.reset(insert));
}

static int commit(struct kt_sql *sql, sqlite3 *db, sqlite3_stmt *insert, int rc)
{
	kt_sqlite.finalize(insert);
	return rc ?: kt_sql_check(sql, db, kt_sqlite.exec(db, "COMMIT", NULL, NULL, NULL));
}

static int save_result(struct kt_sql *sql, struct kt_sql_query *query, sqlite3 *db)
{
	int count = kt_sqlite.column_count(query->statement);
	const char **names = name_columns(sql, query->statement);
	sqlite3_stmt *insert = NULL;
	int rc = names ? make_plain_table(sql, db, "result", names, count, &insert) :
			 kt_nomem(sql->err);

	while (!rc && (rc = kt_sql_query_step(sql, query)) > 0) {
		for (int i = 0; i < count; i++)
			kt_sqlite.bind_value(insert, i + 1,
					     kt_sqlite.column_value(query->statement, i));
		rc = insert_row(sql, insert);
	}
	return commit(sql, db, insert, rc);
}

static int save_doubts(struct kt_sql *sql, sqlite3 *db)
{
	static const char *const names[] = { "kind", "message" };
	const struct kt_doubts *known = sql->job.source->trace->log.doubts;
	struct kt_doubts all = { 0 };
	const struct kt_log quiet = { .doubts = &all };
	sqlite3_stmt *insert = NULL;
	int rc = make_plain_table(sql, db, "ktrace_doubts", names, ARRAY_SIZE(names), &insert);

	if (known)
		kt_vec_for_each(&known->list, doubt)
			kt_doubt_quietly(&quiet, doubt->kind, doubt->message);
	kt_source_warn_losses(sql->job.source, &quiet);
	kt_vec_for_each(&all.list, doubt) {
		kt_sqlite.bind_text(insert, 1, doubt->kind, -1, SQLITE_STATIC);
		kt_sqlite.bind_text(insert, 2, doubt->message, -1, SQLITE_STATIC);
		rc = rc ?: insert_row(sql, insert);
	}
	rc = commit(sql, db, insert, rc);
	kt_doubts_fini(&all);
	return rc;
}

static int save(struct kt_sql *sql, struct kt_sql_query *query, const char *path)
{
	sqlite3 *db = NULL;
	int rc;

	if (!sql->job.query) {
		sql->sink = kt_sql_store_row;
		rc = kt_sql_store_open(sql, path) ?: kt_sql_read_all(sql);
		return rc ?: kt_sql_store_finish(sql) ?: save_doubts(sql, sql->store);
	}
	rc = kt_sql_query_start(sql, query) ?: kt_sql_open(sql, path, &db);
	rc = rc ?: save_result(sql, query, db) ?: save_doubts(sql, db);
	if (db)
		kt_sqlite.close(db);
	return rc;
}

int kt_sql_save(const struct kt_sql_job *job, int fd, struct kt_err *err)
{
	KT_AUTO_FREE char *path = NULL;
	struct kt_sql_query query = { 0 };
	struct kt_sql sql;
	struct stat st;
	char link[32];
	int rc;

	/* SQLite opens by name, and is told to follow no link. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || !(path = realpath(link, NULL)))
		return kt_mistake(err, "a database can be written only to a file");
	rc = kt_sql_init(&sql, job, err) ?: save(&sql, &query, path);
	return end(&sql, &query, rc);
}
