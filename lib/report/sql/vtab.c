/* The virtual tables: they note what a query needs of each, and serve one scan off the stream. */
#include "report/sql/engine.h"

#define MASK_BITS 64 /* the last stands for all columns from there on */
#define MAX_PUSHED 16

struct vtab {
	sqlite3_vtab base;
	struct kt_sql_table *table;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct kt_sql_table *table;
	bool ended;
};

static int connect(sqlite3 *db, void *table, int argc, const char *const *argv, sqlite3_vtab **out,
		   char **message)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct vtab *vtab;
	int code;

	(void)argc, (void)argv, (void)message;
	kt_sql_define(&text, table);
	code = kt_sqlite.declare_vtab(db, kt_buf_str(&text));
	vtab = code ? NULL : calloc(1, sizeof(*vtab));
	if (!vtab)
		return code ?: SQLITE_NOMEM;
	vtab->table = table;
	*out = &vtab->base;
	return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *vtab)
{
	free(vtab);
	return SQLITE_OK;
}

static const char *operator_of(unsigned char op)
{
	switch (op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return "==";
	case SQLITE_INDEX_CONSTRAINT_GT:
		return ">";
	case SQLITE_INDEX_CONSTRAINT_GE:
		return ">=";
	case SQLITE_INDEX_CONSTRAINT_LT:
		return "<";
	case SQLITE_INDEX_CONSTRAINT_LE:
		return "<=";
	default:
		return NULL;
	}
}

/* Appends the test in a filter's words, if a filter would pass every row that SQL does. */
static bool push(const struct kt_sql_column *column, const char *op, sqlite3_value *value,
		 const char *collation, struct kt_buf *out)
{
	const char *joint = out->len ? " && " : "", *text;
	bool equals = *op == '=';

	if (column->type == KT_TYPE_INT && kt_sqlite.value_type(value) == SQLITE_INTEGER &&
	    (equals || !column->wraps)) {
		kt_buf_printf(out, "%s%s %s %lld", joint, column->in_filter, op,
			      kt_sqlite.value_int64(value));
		return true;
	}
	if (column->type != KT_TYPE_STRING || kt_sqlite.value_type(value) != SQLITE_TEXT ||
	    !equals || !kt_streq(collation, "BINARY"))
		return false;
	text = (const char *)kt_sqlite.value_text(value);
	if (!text || strpbrk(text, "\"\\\n"))
		return false;
	kt_buf_printf(out, "%s%s == \"%s\"", joint, column->in_filter, text);
	return true;
}

/*
 * Each scan of a table comes here with all of its conditions, and perhaps again with more. So the
 * rows that pass those of any one call are all that the query needs.
 */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct kt_sql_table *table = ((struct vtab *)base)->table;
	KT_AUTO_BUF struct kt_buf condition = { 0 };
	const char *copy;
	int pushed = 0;

	for (size_t i = 0; i < table->columns.len; i++) {
		bool *used = &table->columns.items[i].used;

		*used = (*used && table->conditions.len) ||
			(info->colUsed >> kt_min(i, MASK_BITS - 1) & 1);
	}
	for (int i = 0; i < info->nConstraint; i++) {
		const char *op = operator_of(info->aConstraint[i].op);
		int at = info->aConstraint[i].iColumn;
		struct kt_sql_column *column;
		sqlite3_value *value;

		if (!op || at < 0)
			continue;
		column = &table->columns.items[at];
		if (kt_sqlite.vtab_rhs_value(info, i, &value))
			column->joined |= *op == '=' || at == KT_SQL_TS;
		else if (column->in_filter && pushed < MAX_PUSHED)
			pushed += push(column, op, value, kt_sqlite.vtab_collation(info, i),
				       &condition);
	}
	table->wanted = true;
	table->sql->nr_scans++;
	copy = kt_arena_strdup(&table->sql->arena, kt_buf_str(&condition));
	return !copy || condition.failed || kt_vec_push(&table->conditions, copy) ? SQLITE_NOMEM :
										    SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **out)
{
	struct cursor *cursor = calloc(1, sizeof(*cursor));

	if (!cursor)
		return SQLITE_NOMEM;
	cursor->table = ((struct vtab *)vtab)->table;
	*out = &cursor->base;
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int next(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	struct kt_sql_table *table = cursor->table;
	u64 rows = table->rows;
	int rc = 1;

	while (rc > 0 && table->rows == rows)
		rc = kt_sql_advance(table->sql);
	cursor->ended = rc <= 0;
	table->sql->failure = kt_min(rc, 0);
	return rc < 0 ? SQLITE_ERROR : SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, int plan, const char *text, int argc,
		 sqlite3_value **argv)
{
	struct kt_sql *sql = ((struct cursor *)base)->table->sql;

	(void)plan, (void)text, (void)argc, (void)argv;
	sql->failure = sql->source ? kt_fail(sql->err, -ESPIPE, "the query reads the trace twice") :
				     kt_sql_begin(sql);
	return sql->failure ? SQLITE_ERROR : next(base);
}

static int at_end(sqlite3_vtab_cursor *cursor)
{
	return ((struct cursor *)cursor)->ended;
}

static int get_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int at)
{
	const struct kt_value *value = &((struct cursor *)cursor)->table->columns.items[at].value;

	if (value->type == KT_TYPE_INT)
		kt_sqlite.result_int64(context, (s64)value->number);
	else if (value->type == KT_TYPE_STRING)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		kt_sqlite.result_text(context, value->bytes ?: "", (int)value->len,
				      SQLITE_TRANSIENT);
	return SQLITE_OK;
}

static int get_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *id)
{
	*id = (s64)((struct cursor *)cursor)->table->rows;
	return SQLITE_OK;
}

/* Without xCreate, a module is itself a table, and costs nothing until it is named. */
static const sqlite3_module module = {
	.xConnect = connect,
	.xBestIndex = best_index,
	.xDisconnect = disconnect,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start,
	.xNext = next,
	.xEof = at_end,
	.xColumn = get_column,
	.xRowid = get_rowid,
};

int kt_sql_add_virtual_tables(struct kt_sql *sql, sqlite3 *db)
{
	int code = SQLITE_OK;

	kt_vec_for_each(&sql->tables, table)
		code = code ?: kt_sqlite.create_module(db, (*table)->name, &module, *table);
	return kt_sql_check(sql, db, code);
}
