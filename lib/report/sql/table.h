/* Inside SQL: tables whose rows come from the stream, one at a time. */
#ifndef KT_SQL_TABLE_H
#define KT_SQL_TABLE_H

#include "report/sql/sql.h"
#include "trace/decode/roles.h"

#define KT_SQL_MAX_COLUMNS 512

/* Every table starts with these columns. */
enum {
	KT_SQL_TS,
	KT_SQL_CPU,
	KT_SQL_TID,
	KT_SQL_TGID,
	KT_SQL_COMM,
	KT_SQL_HOST,
	KT_SQL_OWN,
};

struct kt_sql_column {
	const char *name;
	enum kt_type type;     /* KT_TYPE_NONE if it may hold either */
	const char *in_filter; /* its name there, if a filter sees the same value; else NULL */
	bool wraps;	       /* unsigned, and so negative here from 2^63 on */
	bool used, joined;     /* by the query */
	struct kt_value value; /* in the current row */
	struct kt_buf text;    /* room for that */
};

struct kt_sql_table {
	struct kt_sql *sql;
	const char *name, *system;
	KT_VEC(struct kt_sql_column) columns;
	const struct kt_sql_decoder *decoder; /* NULL for an event's */
	void *state;			      /* the decoder's */
	bool wanted;
	bool seen; /* the trace has records that it is made of */
	u64 rows;
	u64 last_ts; /* for the decoder */

	/* Each scan of it needs only rows that pass its filter, which may be "". */
	kt_strings conditions;
	struct sqlite3_stmt *insert;
	size_t nr_stored; /* of its columns */
};

/* A table that is made by one of the decoders. Its functions return 0 or what kt_sql_emit() did. */
struct kt_sql_decoder {
	const char *name;
	const char *record; /* the flags that record what it needs */
	struct {
		const char *name;
		enum kt_type type;
	} columns[16];
	size_t size;	      /* of its state, which starts zeroed */
	kt_event_test *wants; /* NULL for all events */
	/* Optional: may put *@source inside others. */
	int (*wrap)(struct kt_sql_table *table, struct kt_source **source, struct kt_err *err);
	/* Gets every record that is read, but ticks. */
	int (*feed)(struct kt_sql_table *table, const struct kt_record *rec, bool selected);
	int (*finish)(struct kt_sql_table *table); /* optional */
	void (*fini)(void *state);		   /* optional */
};

extern const struct kt_sql_decoder kt_sql_tasks, kt_sql_states, kt_sql_syscalls, kt_sql_calls,
	kt_sql_samples;

struct kt_sql {
	struct kt_sql_job job;
	struct kt_err *err;
	struct kt_trace *const *traces;
	size_t nr_traces;
	bool has_text; /* whose events and fields are known only once it is read */
	KT_VEC(struct kt_sql_table *) tables; /* the decoders' first */
	struct kt_map by_name;		      /* in lower case */
	KT_VEC(struct kt_sql_event *) events; /* by serial */
	struct kt_roles roles;
	struct kt_arena arena;

	/* Optional: takes each row. Returns 0, or -errno with the message set. */
	int (*sink)(struct kt_sql_table *table);
	struct sqlite3 *store;
	size_t nr_scans; /* that SQLite has weighed */
	int failure;	 /* of the stream, while SQLite read it */

	struct kt_loan loan;
	struct kt_source *source;
	struct kt_filter *pushed; /* the tables' conditions; NULL for none */
	KT_VEC(struct kt_sql_table *) decoding;
	const struct kt_trace *last_trace;
	const char *host; /* of that */
};

/* table.c. Those that return a pointer give NULL if memory runs out. */
struct kt_sql_table *kt_sql_find(struct kt_sql *sql, const char *name);
/* The first columns give their names up to the fields of @event, which may be NULL. */
struct kt_sql_table *kt_sql_add_table(struct kt_sql *sql, const char *name,
				      const struct kt_event *event);
/* Makes @name unique. The result is valid until the next one. */
struct kt_sql_column *kt_sql_add_column(struct kt_sql_table *table, const char *name,
					enum kt_type type);
/* Starts a row with the time and task of @rec, and NULL in the other columns. */
void kt_sql_start_row(struct kt_sql_table *table, const struct kt_record *rec);
int kt_sql_emit(struct kt_sql_table *table);
void kt_sql_table_fini(struct kt_sql_table *table);

static inline void kt_sql_set_int(struct kt_sql_table *table, size_t column, s64 number)
{
	table->columns.items[column].value = (struct kt_value){ KT_TYPE_INT, (u64)number };
}

/* @text is not copied, and may be NULL. */
static inline void kt_sql_set_text(struct kt_sql_table *table, size_t column, const char *text)
{
	table->columns.items[column].value =
		(struct kt_value){ text ? KT_TYPE_STRING : KT_TYPE_NONE, 0, text,
				   text ? strlen(text) : 0 };
}

/* Empties the column's room for text, which becomes its value unless that is left empty. */
static inline struct kt_buf *kt_sql_write(struct kt_sql_table *table, size_t column)
{
	table->columns.items[column].text.len = 0;
	return &table->columns.items[column].text;
}

/* events.c: the event's table, which is added if it is new. */
struct kt_sql_table *kt_sql_table_of(struct kt_sql *sql, const struct kt_event *event);
/* Emits the row of a record whose event has been through that. */
int kt_sql_emit_event(struct kt_sql *sql, const struct kt_record *rec);
void kt_sql_events_fini(struct kt_sql *sql);

/* scan.c */
int kt_sql_init(struct kt_sql *sql, const struct kt_sql_job *job, struct kt_err *err);
void kt_sql_fini(struct kt_sql *sql);
/* Once the tables are marked as wanted. */
int kt_sql_begin(struct kt_sql *sql);
/* Reads a record, which may emit rows: 1, or 0 at the end, or -errno. */
int kt_sql_advance(struct kt_sql *sql);
/* Begins, and reads to the end. */
int kt_sql_read_all(struct kt_sql *sql);
/* Says which of the query's tables the trace has nothing for. */
void kt_sql_warn_empty(struct kt_sql *sql);

#endif
