#include "run_output.h"

#include <ctype.h>

#include "base/file.h"
#include "remote.h"

#define METRICS_MODE 0644 /* node_exporter has a user of its own */
#define MAX_COLUMNS 32

struct metrics {
	const char *path;
	struct kt_buf text;
};

static int add_metrics(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	struct metrics *metrics = ctx;

	kt_buf_add(&metrics->text, text->data, text->len);
	text->len = 0;
	return text->failed || metrics->text.failed ? kt_nomem(err) : 0;
}

/* The files of one collector may share a name for a series only if their labels differ. */
static int publish(void *ctx, size_t doubts, struct kt_err *err)
{
	struct metrics *metrics = ctx;
	struct kt_buf *text = &metrics->text;

	if (text->len && text->data[text->len - 1] != '\n')
		kt_buf_putc(text, '\n');
	kt_buf_puts(text, "# HELP ktrace_run_doubts Reasons why the file's figures are not exact.\n"
			  "# TYPE ktrace_run_doubts gauge\n"
			  "ktrace_run_doubts{file=\"");
	for (const char *c = basename(metrics->path); *c; c++)
		kt_buf_printf(text, isalnum((u8)*c) || strchr("._-", *c) ? "%c" : "%%%02x", (u8)*c);
	kt_buf_printf(text, "\"} %zu\n", doubts + kt_session_doubts(cli_session)->list.len);
	return kt_replace_file(metrics->path, text, METRICS_MODE, err);
}

int run_into_metrics(struct kt_script_io io, const char *path, u64 interval_ns)
{
	struct metrics metrics = { path };
	int rc;

	io.write = add_metrics;
	io.rotate = NULL;
	io.reported = publish;
	io.interval_ns = interval_ns;
	io.ctx = &metrics;
	rc = kt_session_end(cli_session, kt_session_run_script(cli_session, io));
	kt_buf_fini(&metrics.text);
	return rc;
}

static int send_text(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	(void)ctx;
	return cli_flush(text, err);
}

static struct kt_table *table_for(struct kt_doc *doc, const char *key, const char *title,
				  const struct kt_script_cell *cells, size_t count)
{
	struct kt_column columns[MAX_COLUMNS + 2] = { 0 };

	for (size_t i = doc->tables.len; i--;)
		if (kt_streq(doc->tables.items[i]->key, key))
			return doc->tables.items[i];
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct kt_column){ cells[i].name, cells[i].name,
						 cells[i].text	 ? KT_COL_TEXT :
						 cells[i].is_key ? KT_COL_INT :
								   KT_COL_COUNT,
						 cells[i].is_local ? KT_COL_PER_HOST : 0 };
	if (kt_ends_with(key, "_buckets"))
		columns[count] = (struct kt_column){ "bar", "", KT_COL_BAR };
	return kt_doc_table(doc, key, title, columns);
}

static int take_row(void *doc, const char *key, const char *title,
		    const struct kt_script_cell *cells, size_t count)
{
	struct kt_cell row[MAX_COLUMNS + 1];

	count = kt_min(count, MAX_COLUMNS);
	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		row[i] = cells[i].text ? kt_cell_text(cells[i].text) : kt_cell_s64(cells[i].number);
	row[count] = row[count - 1];
	return kt_table_add(table_for(doc, key, title, cells, count), row,
			    count + kt_ends_with(key, "_buckets")) ?
		       0 :
		       -ENOMEM;
}

int run_for_asker(struct kt_script_io io, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };

	io.write = send_text;
	io.rotate = NULL;
	io.take_row = take_row;
	io.ctx = &doc;
	return kt_session_end(cli_session, kt_session_run_script(cli_session, io)) ?:
		       cli_print(&doc, KT_FORMAT_TEXT, err);
}
