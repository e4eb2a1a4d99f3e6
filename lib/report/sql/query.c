/* Checks a user's query, and chooses where it runs. */
#include "report/sql/query.h"

#include <strings.h>

#include "base/suggest.h"

struct survey {
	int selects;
	bool reads_others; /* than the trace's tables: json_each, say */
	bool refused;
	struct kt_sql *sql;
};

static int authorize(void *ctx, int action, const char *table, const char *column,
		     const char *database, const char *view)
{
	struct survey *survey = ctx;

	(void)column, (void)database, (void)view;
	survey->selects += action == SQLITE_SELECT;
	survey->reads_others |= action == SQLITE_READ && !kt_sql_find(survey->sql, table);
	/* A pragma takes effect as it is prepared. The rest is refused as not read-only. */
	survey->refused |= action == SQLITE_PRAGMA || action == SQLITE_ATTACH;
	return survey->refused ? SQLITE_DENY : SQLITE_OK;
}

static bool is_mentioned(const struct kt_sql *sql, const struct kt_sql_table *table)
{
	return strcasestr(sql->job.query, table->name);
}

static void suggest(struct kt_sql *sql, const char *message)
{
	const char *name = strstr(message, ": ");
	bool of_table = kt_starts_with(message, "no such table: ");
	struct kt_suggest near = { 0 };

	if (!of_table && !kt_starts_with(message, "no such column: "))
		return;
	near.wanted = strchr(name, '.') ? strrchr(name, '.') + 1 : name + 2;
	kt_vec_for_each(&sql->tables, table) {
		if (of_table)
			kt_suggest_offer(&near, (*table)->name);
		else if (is_mentioned(sql, *table))
			kt_vec_for_each(&(*table)->columns, column)
				kt_suggest_offer(&near, column->name);
	}
	if (!kt_suggest_append(&near, sql->err))
		kt_err_append(sql->err,
			      "; --sql without a query lists the tables and their columns");
}

static int explain(struct kt_sql *sql, sqlite3 *db, int code, const char *from)
{
	int rc = kt_sql_check(sql, db, code), offset = kt_sqlite.error_offset(db);

	suggest(sql, kt_sqlite.errmsg(db));
	if (offset >= 0)
		kt_err_caret(sql->err, sql->job.query, (size_t)(from - sql->job.query + offset),
			     strcspn(from + offset, " \t\r\n,();") ?: 1);
	return rc;
}

static int prepare(struct kt_sql *sql, sqlite3 *db, sqlite3_stmt **statement, struct survey *survey)
{
	const char *query = sql->job.query, *rest = NULL;
	sqlite3_stmt *second = NULL;
	int code, rc = 0;

	*survey = (struct survey){ .sql = sql };
	kt_sqlite.set_authorizer(db, authorize, survey);
	code = kt_sqlite.prepare_v2(db, query, -1, statement, &rest);
	if (code && !survey->refused)
		rc = explain(sql, db, code, query);
	else if (code || !kt_sqlite.stmt_readonly(*statement) ||
		 !kt_sqlite.column_count(*statement))
		rc = kt_mistake(sql->err, "a query can only read the trace; start it with SELECT");
	else if (kt_sqlite.prepare_v2(db, rest, -1, &second, NULL) || second)
		rc = kt_mistake(sql->err, "give one query; there is more after its semicolon");
	kt_sqlite.finalize(second);
	kt_sqlite.set_authorizer(db, NULL, NULL);
	return rc;
}

static bool scans_once(const struct kt_sql *sql, const struct survey *survey)
{
	kt_vec_for_each(&sql->tables, table)
		if ((*table)->decoder && (*table)->wanted)
			return false;
	return !sql->has_text && sql->nr_scans == 1 && survey->selects == 1 &&
	       !survey->reads_others;
}

static int load(struct kt_sql *sql)
{
	sql->sink = kt_sql_store_row;
	return kt_sql_store_open(sql, "") ?: kt_sql_read_all(sql);
}

int kt_sql_query_start(struct kt_sql *sql, struct kt_sql_query *query)
{
	struct survey survey;
	int rc = sql->has_text ? load(sql) : 0;

	rc = rc ?: kt_sql_open(sql, ":memory:", &query->db);
	rc = rc ?: kt_sql_add_virtual_tables(sql, query->db);
	rc = rc ?: prepare(sql, query->db, &query->statement, &survey);
	if (rc || scans_once(sql, &survey))
		return rc;
	kt_sqlite.finalize(query->statement);
	query->statement = NULL;
	rc = sql->has_text ? 0 : load(sql);
	return rc				?:
		       kt_sql_store_finish(sql) ?:
		       prepare(sql, sql->store, &query->statement, &survey);
}

int kt_sql_query_step(struct kt_sql *sql, struct kt_sql_query *query)
{
	int code = kt_sqlite.step(query->statement);

	if (code == SQLITE_ROW)
		return 1;
	if (code == SQLITE_DONE && sql->source)
		kt_sql_warn_empty(sql);
	return kt_sql_check(sql, kt_sqlite.db_handle(query->statement), code);
}

void kt_sql_query_fini(struct kt_sql_query *query)
{
	if (!query->db)
		return;
	kt_sqlite.finalize(query->statement);
	kt_sqlite.close(query->db);
}
