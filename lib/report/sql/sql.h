/*
 * SQL over a recording, on SQLite. ktrace-sql(7) has the tables.
 *
 * The stream can be read only once. A query that scans one event's table once runs straight off it,
 * through a virtual table. For any other, the virtual tables learn which rows, columns and indexes
 * it needs; those go into a temporary database in one pass, and the query runs there.
 */
#ifndef KT_SQL_H
#define KT_SQL_H

#include "report/doc/table.h"
#include "trace/filter/filter.h"

#define KT_SQL_MAX_ROWS 2000000 /* of a result that is not a database */

struct kt_sql_job {
	struct kt_source *source; /* from trace/open.h */
	struct kt_filter *filter; /* prepared; this finishes it */
	const char *query;	  /* NULL for all tables */
};

/* Fills @doc with the query's result, or with a list of the tables. */
int kt_sql_answer(const struct kt_sql_job *job, struct kt_doc *doc, struct kt_err *err);
/* Makes the new, empty file at @fd a database: of the query's result, or of all tables. */
int kt_sql_save(const struct kt_sql_job *job, int fd, struct kt_err *err);

#endif
