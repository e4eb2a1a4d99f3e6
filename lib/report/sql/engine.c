#include "report/sql/engine.h"

#define OPEN_FLAGS (SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW)
/* The cache is also what a sort may hold before it goes to a file; a small one sorts faster. */
#define SETTINGS \
	"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-4096; PRAGMA threads=2"

struct kt_sqlite kt_sqlite;

int kt_sql_check(struct kt_sql *sql, sqlite3 *db, int code)
{
	if (likely(code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE))
		return 0;
	if (sql->failure)
		return sql->failure;
	if (code == SQLITE_NOMEM)
		return kt_nomem(sql->err);
	if (code != SQLITE_FULL && code != SQLITE_IOERR && code != SQLITE_CANTOPEN)
		return kt_mistake(sql->err, "%s", kt_sqlite.errmsg(db));
	return kt_fail(sql->err, -EIO, "SQLite: %s; its temporary files go in $TMPDIR or /var/tmp",
		       kt_sqlite.errmsg(db));
}

int kt_sql_open(struct kt_sql *sql, const char *path, sqlite3 **db)
{
	int code = kt_library_load("libsqlite3.so.0", KT_SQLITE_FUNCTIONS(KT_LIBRARY_NAME),
				   &kt_sqlite, sql->err);

	if (code)
		return code;
	code = kt_sqlite.open_v2(path, db, OPEN_FLAGS, NULL);
	/* With that, a query could hand SQLite an address to call. */
	code = code ?: kt_sqlite.db_config(*db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
	code = code ?: kt_sqlite.db_config(*db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	code = code ?: kt_sqlite.exec(*db, SETTINGS, NULL, NULL, NULL);
	return kt_sql_check(sql, *db, code ?: kt_sql_add_percentiles(*db));
}

int kt_sql_run(struct kt_sql *sql, sqlite3 *db, struct kt_buf *text)
{
	const char *statement = kt_buf_str(text);

	text->len = 0;
	return kt_sql_check(sql, db,
			    text->failed ? SQLITE_NOMEM :
					   kt_sqlite.exec(db, statement, NULL, NULL, NULL));
}

void kt_sql_quote(struct kt_buf *out, const char *name)
{
	kt_buf_putc(out, '"');
	for (; *name; name++)
		kt_buf_fill(out, *name, 1 + (*name == '"'));
	kt_buf_putc(out, '"');
}

void kt_sql_declare(struct kt_buf *out, const struct kt_sql_column *column)
{
	kt_sql_quote(out, column->name);
	if (column->type)
		kt_buf_puts(out, column->type == KT_TYPE_INT ? " INTEGER" : " TEXT");
}

void kt_sql_define(struct kt_buf *out, const struct kt_sql_table *table)
{
	kt_buf_puts(out, "CREATE TABLE ");
	kt_sql_quote(out, table->name);
	kt_vec_for_each(&table->columns, column) {
		kt_buf_puts(out, column == table->columns.items ? " (" : ", ");
		kt_sql_declare(out, column);
	}
	kt_buf_putc(out, ')');
}
