/* Each string and each number is a word that ends in a NUL, so byte order does not matter. */
#include "report/fleet/pack.h"

#define MAX_COLUMNS 64
#define MAX_DEPTH 4096

static void put_number(struct kt_buf *out, u64 number)
{
	kt_buf_u64(out, number);
	kt_buf_putc(out, '\0');
}

/* An empty word stands for NULL. */
static void put_text(struct kt_buf *out, const char *text)
{
	if (text)
		kt_buf_printf(out, "=%s", text);
	kt_buf_putc(out, '\0');
}

static void put_cell(struct kt_buf *out, const struct kt_cell *cell)
{
	put_number(out, cell->kind);
	if (cell->kind == KT_CELL_TEXT)
		put_text(out, cell->text);
	else
		put_number(out, cell->u);
}

static void put_column(struct kt_buf *out, const struct kt_column *column)
{
	put_text(out, column->key);
	put_text(out, column->title);
	put_number(out, column->type);
	put_number(out, column->flags);
}

static void put_row(struct kt_buf *out, const struct kt_row *row, size_t nr_columns)
{
	for (size_t i = 0; i < nr_columns; i++)
		put_cell(out, &row->cells[i]);
	put_number(out, row->depth);
	put_text(out, row->detail);
	put_number(out, !!row->histogram);
	if (!row->histogram)
		return;
	put_number(out, row->histogram->unit);
	put_number(out, row->histogram->negative);
	for (size_t i = 0; i < KT_HISTOGRAM_BUCKETS; i++)
		put_number(out, row->histogram->buckets[i]);
}

static void put_table(struct kt_buf *out, const struct kt_table *table)
{
	put_text(out, table->key);
	put_text(out, table->title);
	put_number(out, table->nr_columns);
	for (size_t i = 0; i < table->nr_columns; i++)
		put_column(out, &table->columns[i]);
	put_text(out, table->detail_key);
	put_number(out, table->omitted);
	put_number(out, table->rows.len);
	kt_vec_for_each(&table->rows, row)
		put_row(out, *row, table->nr_columns);
}

void kt_doc_pack(const struct kt_doc *doc, struct kt_buf *out)
{
	out->failed |= doc->failed;
	put_text(out, doc->answer);
	put_number(out, doc->values.len);
	kt_vec_for_each(&doc->values, value) {
		put_column(out, &value->column);
		put_cell(out, &value->cell);
	}
	put_number(out, doc->tables.len);
	kt_vec_for_each(&doc->tables, table)
		put_table(out, *table);
	put_number(out, doc->notes.len);
	kt_vec_for_each(&doc->notes, note)
		put_text(out, *note);
	put_number(out, doc->doubts ? doc->doubts->list.len : 0);
	for (size_t i = 0; doc->doubts && i < doc->doubts->list.len; i++) {
		put_text(out, doc->doubts->list.items[i].kind);
		put_text(out, doc->doubts->list.items[i].message);
	}
}

struct words {
	const char *next, *end;
	bool failed;
};

static const char *take_word(struct words *in)
{
	const char *word = in->next, *nul = in->failed ? NULL : memchr(word, 0, in->end - word);

	in->failed = !nul;
	in->next = nul ? nul + 1 : word;
	return nul ? word : "";
}

static u64 take_number(struct words *in, u64 most)
{
	const char *word = take_word(in);
	char *end;
	u64 number = strtoull(word, &end, 10);

	in->failed |= !*word || *end || number > most;
	return in->failed ? 0 : number;
}

static const char *take_optional(struct words *in)
{
	const char *word = take_word(in);

	return *word ? word + 1 : NULL;
}

static const char *take_text(struct words *in)
{
	const char *text = take_optional(in);

	in->failed |= !text;
	return text ?: "";
}

/* The program's own words, which JSON takes as they are. */
static const char *take_key(struct words *in)
{
	const char *key = take_optional(in);

	for (const char *c = key; c && *c; c++)
		in->failed |= (u8)*c <= ' ' || (u8)*c > '~' || *c == '"' || *c == '\\';
	return key;
}

static struct kt_cell take_cell(struct words *in)
{
	struct kt_cell cell = { (enum kt_cell_kind)take_number(in, KT_CELL_BOOL) };

	if (cell.kind == KT_CELL_TEXT)
		cell.text = take_text(in);
	else
		cell.u = take_number(in, UINT64_MAX);
	return cell;
}

static struct kt_column take_column(struct words *in)
{
	struct kt_column column = { take_text(in) };

	column.title = take_optional(in);
	column.type = (enum kt_column_type)take_number(in, KT_COL_BAR);
	column.flags = (unsigned int)take_number(in, UINT32_MAX);
	return column;
}

static void take_row(struct words *in, struct kt_table *table)
{
	u32 deepest = table->rows.len ? (*kt_vec_last(&table->rows))->depth + 1 : 0;
	struct kt_histogram histogram = { 0 };
	struct kt_cell cells[MAX_COLUMNS];
	struct kt_row *row;

	for (size_t i = 0; i < table->nr_columns; i++)
		cells[i] = take_cell(in);
	row = kt_table_add(table, cells, table->nr_columns);
	in->failed |= !row;
	if (!row)
		return;
	row->depth = (u32)take_number(in, kt_min(deepest, MAX_DEPTH));
	kt_row_detail(table, row, take_optional(in));
	if (!take_number(in, 1))
		return;
	histogram.unit = (enum kt_unit)take_number(in, KT_UNIT_BYTES);
	kt_histogram_add_negative(&histogram, take_number(in, UINT64_MAX));
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++)
		kt_histogram_add(&histogram, kt_histogram_low(i), take_number(in, UINT64_MAX));
	kt_row_histogram(table, row, &histogram);
}

static void take_table(struct words *in, struct kt_doc *doc)
{
	struct kt_column columns[MAX_COLUMNS + 1] = { 0 };
	const char *key = take_key(in) ?: "", *title = take_optional(in);
	struct kt_table *table;

	for (u64 i = 0, count = take_number(in, MAX_COLUMNS); i < count; i++)
		columns[i] = take_column(in);
	table = kt_doc_table(doc, key, title, columns);
	in->failed |= !table;
	if (!table)
		return;
	key = take_key(in);
	table->detail_key = key ? kt_arena_strdup(&doc->arena, key) : NULL;
	table->omitted = take_number(in, SIZE_MAX);
	for (u64 left = take_number(in, UINT64_MAX); left && !in->failed; left--)
		take_row(in, table);
}

int kt_doc_unpack(const char *bytes, size_t len, struct kt_doc *doc, struct kt_doubts *doubts)
{
	struct words in = { bytes, bytes + len };
	const char *answer = take_optional(&in);

	if (answer)
		kt_doc_answer(doc, answer);
	for (u64 left = take_number(&in, UINT64_MAX); left && !in.failed; left--) {
		struct kt_column column = take_column(&in);

		kt_doc_value(doc, column.key, column.title, column.type, take_cell(&in));
	}
	for (u64 left = take_number(&in, UINT64_MAX); left && !in.failed; left--)
		take_table(&in, doc);
	for (u64 left = take_number(&in, UINT64_MAX); left && !in.failed; left--)
		kt_doc_note(doc, "%s", take_text(&in));
	for (u64 left = take_number(&in, KT_MAX_DOUBTS); left && !in.failed; left--) {
		const char *kind = take_text(&in);

		kt_doubt_quietly(&(struct kt_log){ .doubts = doubts }, kind, take_text(&in));
	}
	doc->doubts = doubts;
	return doc->failed ? -ENOMEM : in.failed || in.next != in.end ? -EBADMSG : 0;
}
