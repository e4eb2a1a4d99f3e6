#include "tui/browse/rows.h"

#include "base/escape.h"
#include "trace/fields.h"
#include "trace/format/format.h"
#include "trace/open.h"

int kt_reading_open(struct kt_browse_pass *reading, const char *path, const char *filter,
		    const struct kt_log *log, struct kt_err *err)
{
	struct kt_open_options options = { .log = log ? *log : (struct kt_log){ 0 } };
	int rc;

	*reading = (struct kt_browse_pass){ .filter = kt_filter_new() };
	rc = reading->filter ? 0 : kt_nomem(err);
	if (!rc && filter[strspn(filter, " ")])
		rc = kt_filter_add(reading->filter, filter, false, err);
	rc = rc ?: kt_source_open(path, &options, &reading->source, err);
	rc = rc ?: kt_filter_prepare(reading->filter, &reading->source->trace, 1, err);
	if (rc)
		kt_reading_close(reading);
	return rc;
}

void kt_reading_close(struct kt_browse_pass *reading)
{
	kt_filter_free(reading->filter);
	kt_source_close(reading->source);
	*reading = (struct kt_browse_pass){ 0 };
}

static void empty(struct kt_cached_block *cached)
{
	kt_vec_fini(&cached->rows);
	kt_arena_fini(&cached->arena);
	cached->used = 0;
}

static void close_pager(struct kt_rows *rows)
{
	kt_printer_free(rows->printer);
	rows->printer = NULL;
	kt_reading_close(&rows->pager);
}

static void forget_index(struct kt_rows *rows)
{
	for (size_t i = 0; i < KT_CACHED_BLOCKS; i++)
		empty(&rows->cache[i]);
	kt_reading_close(&rows->indexer);
	kt_vec_fini(&rows->blocks);
	rows->count = rows->indexed = rows->last_ts = 0;
	rows->complete = false;
}

void kt_rows_fini(struct kt_rows *rows)
{
	forget_index(rows);
	close_pager(rows);
}

int kt_rows_select(struct kt_rows *rows, const char *filter, const struct kt_log *log,
		   struct kt_err *err)
{
	struct kt_browse_pass indexer;
	int rc = kt_reading_open(&indexer, rows->path, filter, log, err);

	if (rc)
		return rc;
	forget_index(rows);
	rows->indexer = indexer;
	return 0;
}

static int next_record(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	int rc;

	while ((rc = kt_source_next(source, rec, err)) > 0 && (*rec)->kind == KT_RECORD_TICK)
		continue;
	return rc;
}

static int index_record(struct kt_rows *rows, const struct kt_record *rec, struct kt_err *err)
{
	size_t bit = rows->indexed % KT_BLOCK_RECORDS;
	int selected = kt_filter_match(rows->indexer.filter, rec, err);

	if (selected < 0)
		return selected;
	rows->same_ts = rows->indexed && rec->ts == rows->last_ts ? rows->same_ts + 1 : 0;
	if (!bit &&
	    kt_vec_push(&rows->blocks, (struct kt_block){ rec->ts, rows->same_ts, rows->count }))
		return kt_nomem(err);
	if (!rows->indexed++)
		rows->first_ts = rec->ts;
	rows->last_ts = rec->ts;
	rows->ticks = rec->trace->counts_ticks;
	kt_vec_last(&rows->blocks)->selected[bit / 64] |= (u64)selected << bit % 64;
	rows->count += (size_t)selected;
	return 1;
}

/* It stops only between blocks, so that a cached block never grows. */
int kt_rows_index(struct kt_rows *rows, u64 budget_ns, struct kt_err *err)
{
	u64 deadline = kt_now_ns() + budget_ns;
	const struct kt_record *rec;
	int rc;

	if (rows->complete)
		return 0;
	while ((rc = next_record(rows->indexer.source, &rec, err)) > 0 &&
	       (rc = index_record(rows, rec, err)) > 0)
		if (rows->indexed % KT_BLOCK_RECORDS == 0 && kt_now_ns() >= deadline)
			return 0;
	rows->complete = true;
	rc = rc ?: kt_filter_finish(rows->indexer.filter, err);
	kt_reading_close(&rows->indexer);
	return rc;
}

/* Text cannot seek, so going back in it means reading it again from the start. */
static bool go_to_block(struct kt_rows *rows, size_t index)
{
	const struct kt_block *block = &rows->blocks.items[index];
	u64 wanted = (u64)index * KT_BLOCK_RECORDS;
	const struct kt_record *rec;

	if (rows->pager.source && rows->paged > wanted && !kt_source_can_seek(rows->pager.source))
		close_pager(rows);
	if (!rows->pager.source) {
		rows->paged = 0;
		if (kt_reading_open(&rows->pager, rows->path, "", NULL, NULL))
			return false;
		rows->printer = kt_printer_new(NULL);
	}
	if (rows->paged != wanted && kt_source_can_seek(rows->pager.source)) {
		if (kt_source_seek(rows->pager.source, block->ts, NULL))
			return false;
		rows->paged = wanted - block->earlier;
	}
	while (rows->paged < wanted && next_record(rows->pager.source, &rec, NULL) > 0)
		rows->paged++;
	return rows->printer && rows->paged == wanted;
}

/* The next selected record of the block that the pager is in; NULL at its end. */
static const struct kt_record *next_selected(struct kt_rows *rows, size_t index)
{
	const u64 *selected = rows->blocks.items[index].selected;
	const struct kt_record *rec;

	while (rows->paged / KT_BLOCK_RECORDS == index &&
	       next_record(rows->pager.source, &rec, NULL) > 0) {
		size_t bit = rows->paged++ % KT_BLOCK_RECORDS;

		if (selected[bit / 64] >> bit % 64 & 1)
			return rec;
	}
	return NULL;
}

void kt_rows_format_time(const struct kt_rows *rows, u64 ts, struct kt_buf *out)
{
	if (rows->ticks) {
		kt_buf_u64(out, ts);
		return;
	}
	ts = (ts + NSEC_PER_USEC / 2) / NSEC_PER_USEC;
	kt_buf_printf(out, "%" PRIu64 ".%06" PRIu64, ts / 1000000, ts % 1000000);
}

/* Returns where the body starts. It may have several lines. */
static size_t format_line(struct kt_rows *rows, const struct kt_record *rec, struct kt_buf *out)
{
	size_t body;

	out->len = 0;
	kt_rows_format_time(rows, rec->ts, out);
	kt_buf_printf(out, " [%03d] ", rec->cpu);
	if (rec->kind == KT_RECORD_LOST) {
		kt_buf_puts(out, "EVENTS LOST: ");
		kt_buf_printf(out, rec->lost ? "%" PRIu64 : "an unknown number", rec->lost);
		return out->len;
	}
	kt_escape_terminal(out, kt_record_comm(rec), strlen(kt_record_comm(rec)));
	kt_buf_printf(out, "-%d %s: ", rec->tid, rec->event->name);
	body = out->len;
	kt_print_body(rows->printer, rec, out);
	return body;
}

static void format_value(const struct kt_field *field, const struct kt_value *value,
			 struct kt_buf *out)
{
	if (value->type == KT_TYPE_INT)
		kt_buf_printf(out,
			      field->is_pointer ? "0x%" PRIx64 :
			      field->is_signed	? "%" PRId64 :
						  "%" PRIu64,
			      value->number);
	else if (value->type == KT_TYPE_STRING)
		kt_escape_terminal(out, value->faulted ? "(fault)" : value->bytes,
				   value->faulted ? 7 : value->len);
	for (size_t i = 0;
	     value->type == KT_TYPE_ARRAY && field->item_size && i < value->len / field->item_size;
	     i++)
		kt_buf_printf(out, "%s0x%" PRIx64, i ? " " : "", kt_value_item(field, value, i));
}

/* A line about the event, then one for each field; a stack has its frames instead. */
static void format_detail(const struct kt_record *rec, const char *body, struct kt_buf *out)
{
	const struct kt_task *task;
	struct kt_value value;

	out->len = 0;
	if (!rec->event)
		return;
	kt_event_label(rec->event, out);
	kt_buf_printf(out, "   %" PRIu64 "%s   CPU %d   thread %d", rec->ts,
		      rec->trace->counts_ticks ? "" : " ns", rec->cpu, rec->tid);
	task = kt_procs_find(rec->trace->procs, rec->tid);
	if (task && task->tgid > 0 && task->tgid != rec->tid)
		kt_buf_printf(out, " of %d", task->tgid);
	kt_buf_puts(out, rec->flags & KT_FLAG_INTERRUPT ? "   in an interrupt\n" : "\n");
	if (strchr(body, '\n') || !rec->event->fields.len) {
		kt_buf_puts(out, body);
		return;
	}
	kt_vec_for_each(&rec->event->fields, it) {
		const struct kt_field *field = kt_field_shown(rec->event, *it);

		if (field->is_common || !kt_field_value(field, rec, &value))
			continue;
		kt_buf_puts(out, field->name);
		kt_buf_puts(out, " = ");
		format_value(field, &value, out);
		kt_buf_putc(out, '\n');
	}
}

static void load(struct kt_rows *rows, size_t index, struct kt_cached_block *cached)
{
	KT_AUTO_BUF struct kt_buf line = { 0 }, detail = { 0 };

	empty(cached);
	cached->block = index;
	if (!go_to_block(rows, index))
		return;
	for (const struct kt_record *rec; (rec = next_selected(rows, index));) {
		size_t body = format_line(rows, rec, &line);
		struct kt_event_row row = { rec->ts };

		if (line.failed)
			return;
		format_detail(rec, kt_buf_str(&line) + body, &detail);
		row.line = kt_arena_dup(&cached->arena, line.data, strcspn(line.data, "\n"));
		row.detail = kt_arena_strdup(&cached->arena, kt_buf_str(&detail));
		if (!row.line || !row.detail || kt_vec_push(&cached->rows, row))
			return;
	}
}

/* The last block that starts at or before @row. */
static size_t find_block(const struct kt_rows *rows, size_t row)
{
	return (kt_vec_count_up_to(&rows->blocks, first_row, row) ?: 1) - 1;
}

const struct kt_event_row *kt_rows_get(struct kt_rows *rows, size_t row)
{
	struct kt_cached_block *cached = rows->cache;
	size_t index = find_block(rows, row);

	if (row >= rows->count)
		return NULL;
	for (struct kt_cached_block *it = rows->cache; it < rows->cache + KT_CACHED_BLOCKS; it++) {
		if (it->used && it->block == index) {
			cached = it;
			break;
		}
		cached = it->used < cached->used ? it : cached;
	}
	if (!cached->used || cached->block != index)
		load(rows, index, cached);
	cached->used = ++rows->clock;
	row -= rows->blocks.items[index].first_row;
	return row < cached->rows.len ? &cached->rows.items[row] : NULL;
}

size_t kt_rows_at_time(struct kt_rows *rows, u64 ts)
{
	size_t before = ts ? kt_vec_count_up_to(&rows->blocks, ts, ts - 1) : 0;
	size_t row = before ? rows->blocks.items[before - 1].first_row : 0;
	const struct kt_event_row *found;

	while ((found = kt_rows_get(rows, row)) && found->ts < ts)
		row++;
	return row;
}

size_t kt_rows_find(struct kt_rows *rows, size_t from, size_t to, const char *text, bool first)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };
	size_t found = SIZE_MAX;

	for (size_t row = from; row < kt_min(to, rows->count);) {
		size_t index = find_block(rows, row), before = row;

		if (!go_to_block(rows, index))
			break;
		row = rows->blocks.items[index].first_row;
		for (const struct kt_record *rec; (rec = next_selected(rows, index)); row++) {
			if (row < from || row >= to)
				continue;
			format_line(rows, rec, &line);
			if (!strcasestr(kt_buf_str(&line), text))
				continue;
			found = row;
			if (first)
				return found;
		}
		if (row <= before) /* the file has changed */
			break;
	}
	return found;
}
