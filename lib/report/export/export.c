/* Events as JSON lines and as CSV. */
#include "base/escape.h"
#include "report/export/formats.h"
#include "trace/fields.h"

struct kt_export {
	bool is_csv, started;
	struct kt_perfetto *perfetto;
	struct kt_buf cell;
};

static const char *comm_of(const struct kt_record *rec)
{
	return rec->kind == KT_RECORD_LOST ? "" : kt_record_comm(rec);
}

static void start_csv(struct kt_export *export, struct kt_buf *out)
{
	if (!export->started)
		kt_buf_puts(out, "ts,cpu,tid,comm,event,fields\n");
	export->started = true;
}

static void put_csv(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_buf *cell = &export->cell;
	bool is_loss = rec->kind == KT_RECORD_LOST;

	start_csv(export, out);
	kt_buf_printf(out, "%" PRIu64 ",%d,%d,", rec->ts, rec->cpu, is_loss ? 0 : rec->tid);
	kt_escape_csv(out, comm_of(rec), strlen(comm_of(rec)));
	kt_buf_putc(out, ',');
	cell->len = 0;
	if (is_loss)
		kt_buf_puts(cell, "ktrace:lost");
	else
		kt_event_label(rec->event, cell);
	kt_escape_csv(out, cell->data, cell->len);
	kt_buf_putc(out, ',');
	cell->len = 0;
	kt_fields_json(rec, cell);
	kt_escape_csv(out, cell->data, cell->len);
	kt_buf_putc(out, '\n');
}

int kt_export_new(const char *format, struct kt_export **result, struct kt_err *err)
{
	bool is_csv = kt_streq(format, "csv"), is_perfetto = kt_streq(format, "perfetto");
	struct kt_export *export;

	if (!is_csv && !is_perfetto && !kt_streq(format, "json"))
		return kt_mistake(
			err, "events have no format '%s'; use text, json, csv or perfetto", format);
	export = calloc(1, sizeof(*export));
	if (!export || (is_perfetto && !(export->perfetto = kt_perfetto_new()))) {
		free(export);
		return kt_nomem(err);
	}
	export->is_csv = is_csv;
	*result = export;
	return 0;
}

void kt_export_free(struct kt_export *export)
{
	if (!export)
		return;
	kt_perfetto_free(export->perfetto);
	kt_buf_fini(&export->cell);
	free(export);
}

int kt_export_add(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	if (rec->kind == KT_RECORD_TICK)
		return 0;
	if (export->perfetto && kt_perfetto_add(export->perfetto, rec, true, out))
		return -ENOMEM;
	if (export->is_csv)
		put_csv(export, rec, out);
	else if (!export->perfetto)
		kt_record_json(rec, out);
	return out->failed || export->cell.failed ? -ENOMEM : 0;
}

int kt_export_skip(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	return export->perfetto ? kt_perfetto_add(export->perfetto, rec, false, out) : 0;
}

int kt_export_finish(struct kt_export *export, struct kt_buf *out)
{
	if (export->perfetto)
		kt_perfetto_finish(export->perfetto, out);
	else if (export->is_csv)
		start_csv(export, out);
	return out->failed ? -ENOMEM : 0;
}
