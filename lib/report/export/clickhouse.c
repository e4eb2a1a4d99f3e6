/*
 * Events as TabSeparated rows of the table in ktrace-fleet(7). That table keeps one row for each
 * key, so an event's key must not depend on the filter, nor on what it was read together with.
 */
#include "report/export/formats.h"
#include "trace/fields.h"
#include "trace/hosts.h"

static void put_text(struct kt_buf *out, const char *text, size_t len)
{
	for (const char *c = text; c < text + len; c++) {
		if (*c == '\\')
			kt_buf_puts(out, "\\\\");
		else if ((u8)*c < ' ' || *c == 0x7f)
			kt_buf_printf(out, "\\x%02x", (u8)*c);
		else
			kt_buf_putc(out, *c);
	}
	kt_buf_putc(out, '\t');
}

static void take_trace(struct kt_clickhouse *rows, struct kt_trace *trace)
{
	rows->trace = trace;
	rows->host = kt_trace_host(trace) ?: "";
	rows->epoch = kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);
	rows->moved = kt_trace_note_int(trace, KT_NOTE_MOVED, 0);
}

int kt_clickhouse_add(struct kt_clickhouse *rows, const struct kt_record *rec, struct kt_buf *out)
{
	bool is_loss = rec->kind == KT_RECORD_LOST;
	const char *comm = is_loss ? "" : kt_record_comm(rec);
	struct kt_buf *cell = &rows->cell;
	size_t start = out->len;
	u32 *copies;

	if (rec->trace != rows->trace)
		take_trace(rows, rec->trace);
	if (rec->ts != rows->ts || !rows->alike.value_size) {
		for (void *row; (row = kt_map_next(&rows->alike, NULL));)
			kt_map_del(&rows->alike, row);
		rows->alike.value_size = sizeof(*copies);
		rows->ts = rec->ts;
	}
	put_text(out, rows->host, strlen(rows->host));
	kt_buf_printf(out, "%" PRIu64 "\t%" PRIu64 "\t%d\t%d\t%d\t",
		      rows->epoch ? rec->ts + (u64)rows->epoch : 0, rec->ts - (u64)rows->moved,
		      rec->cpu, is_loss ? 0 : rec->tid, is_loss ? 0 : kt_record_tgid(rec));
	put_text(out, comm, strlen(comm));
	cell->len = 0;
	kt_export_label(rec, cell);
	put_text(out, cell->data, cell->len);
	cell->len = 0;
	kt_fields_json(rec, cell);
	put_text(out, cell->data, cell->len);
	/* With a coarse clock, two events can be alike in everything. */
	copies = out->failed ? NULL : kt_map_put(&rows->alike, out->data + start, out->len - start);
	if (!copies || cell->failed)
		return -ENOMEM;
	kt_buf_printf(out, "%u\n", (*copies)++);
	return 0;
}

void kt_clickhouse_fini(struct kt_clickhouse *rows)
{
	kt_map_fini(&rows->alike);
	kt_buf_fini(&rows->cell);
}
