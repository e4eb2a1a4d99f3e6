/* Inside SQL: a user's query. */
#ifndef KT_SQL_QUERY_H
#define KT_SQL_QUERY_H

#include "report/sql/engine.h"

/* Zero it. */
struct kt_sql_query {
	sqlite3 *db;
	sqlite3_stmt *statement;
};

int kt_sql_query_start(struct kt_sql *sql, struct kt_sql_query *query);
/* 1 with a row in the statement, 0 at the end, or -errno. */
int kt_sql_query_step(struct kt_sql *sql, struct kt_sql_query *query);
void kt_sql_query_fini(struct kt_sql_query *query);

#endif
