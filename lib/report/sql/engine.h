/* Inside SQL: what talks to SQLite. */
#ifndef KT_SQL_ENGINE_H
#define KT_SQL_ENGINE_H

#include <sqlite3.h>

#include "report/sql/table.h"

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
