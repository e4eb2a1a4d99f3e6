/*
 * What a report builds: a document of scalar values and tables. Renderers only draw it.
 *
 *	static const struct kt_column columns[] = {
 *		{ "comm", "TASK", KT_COL_TEXT },
 *		{ "run_ns", "RUN", KT_COL_TIME },
 *		{ NULL },
 *	};
 *	struct kt_doc doc KT_AUTO_DOC = { 0 };
 *	struct kt_table *table = kt_doc_table(&doc, "tasks", "By task", columns);
 *
 *	kt_table_row(table, kt_cell_text(comm), kt_cell_u64(run));
 *	kt_table_sort(table, "run_ns", true);
 *	rc = kt_doc_render(&doc, format, NULL, &out, err);
 *
 * Strings and histograms are copied. When memory runs out the building calls return NULL, take
 * NULL in turn, and set kt_doc.failed, so that the one check in kt_doc_render() is enough.
 *
 * JSON is one line: {"KEY":VALUE,…,"TABLE":[{"COLUMN":VALUE,…},…]}, with exact numbers (times in
 * nanoseconds). CSV is each table under a line of column keys, with an empty line between tables.
 */
#ifndef KT_DOC_TABLE_H
#define KT_DOC_TABLE_H

#include "base/doubts.h"
#include "report/doc/histogram.h"

enum kt_format {
	KT_FORMAT_TEXT,
	KT_FORMAT_JSON,
	KT_FORMAT_CSV,
};

/* "text", "json" or "csv"; NULL is text. Anything else is a kt_mistake(). */
int kt_format_parse(const char *name, enum kt_format *format, struct kt_err *err);

enum kt_column_type {
	KT_COL_TEXT,
	KT_COL_COUNT,	/* 1,234,567 */
	KT_COL_INT,	/* an identifier: 1234567 */
	KT_COL_HEX,	/* 0xffff…; a string in JSON, whose readers round large numbers */
	KT_COL_TIME,	/* nanoseconds, shown as 1.25 ms */
	KT_COL_BYTES,	/* 1.50 KiB */
	KT_COL_PERCENT, /* a real, 0 to 100 */
	KT_COL_REAL,
	KT_COL_NUMBER, /* a whole number or a real, with all its digits */
	KT_COL_BAR,    /* drawn against the column's largest value; in text only */
};

#define KT_COL_DATA_ONLY 0x1 /* left out of text */
#define KT_COL_TEXT_ONLY 0x2 /* left out of JSON and CSV */
#define KT_COL_INDENT 0x4    /* the column that shows a tree's depth */
#define KT_COL_FUNCTION 0x8  /* text shortens a long C++ or Rust name */
#define KT_COL_PER_HOST 0x10 /* left out of a total over hosts: see report/fleet/combine.h */

struct kt_column {
	const char *key;   /* for JSON, CSV and sorting; NULL ends a list */
	const char *title; /* for text; NULL gives the key in capitals */
	enum kt_column_type type;
	unsigned int flags;
};

enum kt_cell_kind {
	KT_CELL_NONE, /* "-" in text, null in JSON, empty in CSV */
	KT_CELL_U64,
	KT_CELL_S64,
	KT_CELL_REAL,
	KT_CELL_TEXT, /* allowed in a column of any type; not yet escaped */
	KT_CELL_BOOL,
};

struct kt_cell {
	enum kt_cell_kind kind;
	union {
		u64 u;
		s64 s;
		double real;
		const char *text;
	};
};

#define kt_cell_none() ((struct kt_cell){ .kind = KT_CELL_NONE })
#define kt_cell_u64(v) ((struct kt_cell){ .kind = KT_CELL_U64, .u = (v) })
#define kt_cell_s64(v) ((struct kt_cell){ .kind = KT_CELL_S64, .s = (v) })
#define kt_cell_real(v) ((struct kt_cell){ .kind = KT_CELL_REAL, .real = (v) })
#define kt_cell_text(v) ((struct kt_cell){ .kind = KT_CELL_TEXT, .text = (v) })
#define kt_cell_bool(v) ((struct kt_cell){ .kind = KT_CELL_BOOL, .u = (v) })

static inline struct kt_cell kt_cell_percent(u64 part, u64 whole)
{
	return whole ? kt_cell_real(100.0 * (double)part / (double)whole) : kt_cell_none();
}

struct kt_row {
	/*
	 * Rows of a tree come in depth-first order. JSON nests them under "children", and CSV
	 * gains a "depth" column, in a table that has a KT_COL_INDENT column.
	 */
	u32 depth;
	u64 tag;			      /* the builder's own, to find a row's subject again */
	const struct kt_histogram *histogram; /* see kt_row_histogram() */
	const char *detail;		      /* see kt_row_detail() */
	struct kt_cell cells[];
};

struct kt_table {
	struct kt_doc *doc;
	const char *key, *title; /* the title may be NULL */
	struct kt_column *columns;
	size_t nr_columns;
	KT_VEC(struct kt_row *) rows;
	const char *detail_key; /* in JSON and CSV; NULL for "detail" */
	size_t omitted;		/* rows cut by kt_table_limit(); "KEY_omitted" in JSON */
};

struct kt_doc_value {
	struct kt_column column;
	struct kt_cell cell;
};

/* A zeroed document is empty. It must not move once it has a table. */
struct kt_doc {
	KT_VEC(struct kt_doc_value) values;
	KT_VEC(struct kt_table *) tables;
	const char *answer; /* see kt_doc_answer() */
	kt_strings notes;
	const struct kt_doubts
		*doubts; /* "exact" and "doubts" in JSON; NULL if no trace was read */
	struct kt_arena arena;
	bool failed;
};

void kt_doc_fini(struct kt_doc *doc);
#define KT_AUTO_DOC KT_CLEANUP(kt_doc_fini)

/* "Title: value" above the tables; a NULL @title keeps it out of text. Not in CSV beside tables. */
void kt_doc_value(struct kt_doc *doc, const char *key, const char *title, enum kt_column_type type,
		  struct kt_cell cell);
/* The sentence that comes before all else; "answer" in JSON. */
void kt_doc_answer(struct kt_doc *doc, const char *sentence);
/* A sentence under the tables; "notes" in JSON. */
void kt_doc_note(struct kt_doc *doc, const char *fmt, ...) KT_PRINTF(2, 3);
struct kt_table *kt_doc_table(struct kt_doc *doc, const char *key, const char *title,
			      const struct kt_column *columns);

/* Cells beyond @count are KT_CELL_NONE. */
struct kt_row *kt_table_add(struct kt_table *table, const struct kt_cell *cells, size_t count);
#define kt_table_row(table, ...)                                     \
	kt_table_add(table, (const struct kt_cell[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((const struct kt_cell[]){ __VA_ARGS__ })))
/* Drawn under the row; "histogram" in JSON; in CSV the row is repeated for each bucket. */
void kt_row_histogram(struct kt_table *table, struct kt_row *row,
		      const struct kt_histogram *histogram);
/* Lines drawn under the row, such as a stack; an array under "detail" in JSON. */
void kt_row_detail(struct kt_table *table, struct kt_row *row, const char *lines);

/* The index of the column with @key, or -1. */
int kt_table_column(const struct kt_table *table, const char *key);
/* Stable; in a tree, sorts each node's children. Empty cells come last. */
void kt_table_sort(struct kt_table *table, const char *key, bool descending);
/* Keeps the first @rows rows; 0 keeps all. */
void kt_table_limit(struct kt_table *table, size_t rows);

/* A cell as the text renderer shows it, escaped and unpadded. A bar gives nothing. */
void kt_cell_format(const struct kt_cell *cell, enum kt_column_type type, struct kt_buf *out);
/* 0 for text. */
double kt_cell_number(const struct kt_cell *cell);
/* The terminal columns that escaped text takes. */
size_t kt_text_width(const char *s, size_t len);

struct kt_style {
	bool colour; /* bold titles and headings */
};

/* Appends to @out. @style may be NULL. Fails only for lack of memory, now or while building. */
int kt_doc_render(const struct kt_doc *doc, enum kt_format format, const struct kt_style *style,
		  struct kt_buf *out, struct kt_err *err);

#endif
