/* Events as JSON lines and as CSV. */
#include "base/escape.h"
#include "report/export/formats.h"
#include "trace/fields.h"
#include "trace/format/format.h"
#include "trace/text/text.h"

struct kt_export {
	bool is_csv, started;
	struct kt_perfetto *perfetto;
	struct kt_buf cell;
};

struct fields_out {
	const struct kt_record *rec;
	struct kt_buf *out;
	size_t count;
};

static void put_number(kt_number n, struct kt_buf *out)
{
	if (n < 0)
		kt_buf_s64(out, (s64)n);
	else
		kt_buf_u64(out, (u64)n);
}

static void put_field(struct fields_out *to, const struct kt_field *field, const char *name,
		      size_t len, const struct kt_value *value)
{
	struct kt_ref ref = { .field = field };
	struct kt_buf *out = to->out;
	kt_number item;

	if (to->count++)
		kt_buf_putc(out, ',');
	kt_escape_json(out, name, len);
	kt_buf_putc(out, ':');
	if (value->type == KT_TYPE_INT) {
		put_number(kt_ref_number(&ref, to->rec, value), out);
	} else if (value->type == KT_TYPE_ARRAY) {
		kt_buf_putc(out, '[');
		for (size_t i = 0; kt_ref_item(&ref, value, i, &item); i++) {
			kt_buf_puts(out, i ? "," : "");
			put_number(item, out);
		}
		kt_buf_putc(out, ']');
	} else if (value->type == KT_TYPE_STRING && !value->faulted) {
		bool is_marker = value->len && value->bytes[value->len - 1] == '\n' && len == 3 &&
				 memcmp(name, "buf", 3) == 0;

		kt_escape_json(out, value->bytes, value->len - is_marker);
	} else {
		kt_buf_puts(out, "null");
	}
}

static int put_text_field(void *ctx, const char *name, size_t len, const struct kt_value *value)
{
	static const struct kt_field any = { .place = KT_PLACE_READER };

	put_field(ctx, &any, name, len, value);
	return 0;
}

void kt_fields_json(const struct kt_record *rec, struct kt_buf *out)
{
	struct fields_out to = { rec, out, 0 };
	struct kt_value value;

	kt_buf_putc(out, '{');
	if (rec->kind == KT_RECORD_LOST) {
		kt_buf_printf(out, rec->lost ? "\"count\":%" PRIu64 : "\"count\":null", rec->lost);
	} else if (kt_event_is_text(rec->event)) {
		kt_text_for_each_field(rec, put_text_field, &to);
		value = (struct kt_value){ KT_TYPE_STRING, 0, rec->data, rec->size };
		if (!to.count && rec->size)
			put_text_field(&to, "text", strlen("text"), &value);
	} else {
		kt_vec_for_each(&rec->event->fields, it) {
			const struct kt_field *field = kt_field_shown(rec->event, *it);

			if (!field->is_common && kt_field_value(field, rec, &value))
				put_field(&to, field, field->name, strlen(field->name), &value);
		}
	}
	kt_buf_putc(out, '}');
}

static void put_event_name(const struct kt_record *rec, struct kt_buf *out)
{
	size_t joint;

	if (rec->kind == KT_RECORD_LOST) {
		kt_buf_puts(out, "\"ktrace:lost\"");
		return;
	}
	if (*rec->event->system)
		kt_escape_json(out, rec->event->system, strlen(rec->event->system));
	joint = out->len;
	kt_escape_json(out, rec->event->name, strlen(rec->event->name));
	if (!*rec->event->system || out->failed)
		return;
	/* The two quotes in the middle become the colon. */
	out->data[joint - 1] = ':';
	memmove(out->data + joint, out->data + joint + 1, --out->len - joint);
}

static const char *comm_of(const struct kt_record *rec)
{
	return rec->kind == KT_RECORD_LOST ? "" : kt_record_comm(rec);
}

void kt_record_json(const struct kt_record *rec, struct kt_buf *out)
{
	const char *comm = comm_of(rec);

	kt_buf_puts(out, "{\"ts\":");
	kt_buf_u64(out, rec->ts);
	kt_buf_puts(out, ",\"cpu\":");
	kt_buf_s64(out, rec->cpu);
	kt_buf_puts(out, ",\"tid\":");
	kt_buf_s64(out, rec->kind == KT_RECORD_LOST ? 0 : rec->tid);
	kt_buf_puts(out, ",\"comm\":");
	kt_escape_json(out, comm, strlen(comm));
	kt_buf_puts(out, ",\"event\":");
	put_event_name(rec, out);
	if (rec->instance) {
		kt_buf_puts(out, ",\"instance\":");
		kt_escape_json(out, rec->instance, strlen(rec->instance));
	}
	kt_buf_puts(out, ",\"fields\":");
	kt_fields_json(rec, out);
	kt_buf_puts(out, "}\n");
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
	if (export->perfetto && kt_perfetto_add(export->perfetto, rec, out))
		return -ENOMEM;
	if (export->is_csv)
		put_csv(export, rec, out);
	else if (!export->perfetto)
		kt_record_json(rec, out);
	return out->failed || export->cell.failed ? -ENOMEM : 0;
}

int kt_export_finish(struct kt_export *export, struct kt_buf *out)
{
	if (export->perfetto)
		kt_perfetto_finish(export->perfetto, out);
	else if (export->is_csv)
		start_csv(export, out);
	return out->failed ? -ENOMEM : 0;
}
