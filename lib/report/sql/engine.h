/* Inside SQL: what talks to SQLite. */
#ifndef KT_SQL_ENGINE_H
#define KT_SQL_ENGINE_H

#include <sqlite3.h>

#include "base/library.h"
#include "report/sql/table.h"

/* clang-format off */
#define KT_SQLITE_FUNCTIONS(row) \
	row(sqlite3_, aggregate_context) row(sqlite3_, bind_int64) row(sqlite3_, bind_null) \
	row(sqlite3_, bind_text) row(sqlite3_, bind_value) row(sqlite3_, close) \
	row(sqlite3_, column_count) row(sqlite3_, column_double) row(sqlite3_, column_int64) \
	row(sqlite3_, column_name) row(sqlite3_, column_text) row(sqlite3_, column_type) \
	row(sqlite3_, column_value) row(sqlite3_, create_module) \
	row(sqlite3_, create_window_function) row(sqlite3_, db_config) \
	row(sqlite3_, db_handle) row(sqlite3_, declare_vtab) row(sqlite3_, errmsg) \
	row(sqlite3_, error_offset) row(sqlite3_, exec) row(sqlite3_, finalize) \
	row(sqlite3_, open_v2) row(sqlite3_, prepare_v2) row(sqlite3_, reset) \
	row(sqlite3_, result_double) row(sqlite3_, result_error) \
	row(sqlite3_, result_error_nomem) row(sqlite3_, result_int64) \
	row(sqlite3_, result_text) row(sqlite3_, set_authorizer) row(sqlite3_, step) \
	row(sqlite3_, stmt_readonly) row(sqlite3_, user_data) row(sqlite3_, value_double) \
	row(sqlite3_, value_int64) row(sqlite3_, value_numeric_type) \
	row(sqlite3_, value_text) row(sqlite3_, value_type) row(sqlite3_, vtab_collation) \
	row(sqlite3_, vtab_rhs_value)
/* clang-format on */

/* Filled by kt_sql_open(). */
extern struct kt_sqlite {
	KT_SQLITE_FUNCTIONS(KT_LIBRARY_MEMBER)
} kt_sqlite;

/* engine.c. These return 0, or -errno with the message set. *@db must be closed in any case. */
int kt_sql_open(struct kt_sql *sql, const char *path, sqlite3 **db);
/* For a @code that SQLite gave. */
int kt_sql_check(struct kt_sql *sql, sqlite3 *db, int code);
/* Runs a statement of our own, and empties @text. */
int kt_sql_run(struct kt_sql *sql, sqlite3 *db, struct kt_buf *text);
/* Appends a name, quoted. */
void kt_sql_quote(struct kt_buf *out, const char *name);
/* Appends "NAME TYPE". */
void kt_sql_declare(struct kt_buf *out, const struct kt_sql_column *column);
/* Appends the statement that makes the table. */
void kt_sql_define(struct kt_buf *out, const struct kt_sql_table *table);

/* vtab.c: gives @db every table. Preparing a query there then marks what it needs. */
int kt_sql_add_virtual_tables(struct kt_sql *sql, sqlite3 *db);

/* store.c: the tables of sql->store. */
int kt_sql_store_open(struct kt_sql *sql, const char *path);
/* A sink. */
int kt_sql_store_row(struct kt_sql_table *table);
/* After the last row: adds the empty tables and the indexes that the query needs. */
int kt_sql_store_finish(struct kt_sql *sql);
void kt_sql_store_close(struct kt_sql *sql);

/* percentile.c: returns SQLite's code. */
int kt_sql_add_percentiles(sqlite3 *db);

#endif
