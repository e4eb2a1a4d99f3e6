#include "trace/print/json.h"

#include "base/escape.h"
#include "base/json.h"
#include "trace/fields.h"
#include "trace/format/format.h"
#include "trace/text/text.h"

struct fields_out {
	const struct kt_record *rec;
	struct kt_buf *out;
};

static void put_number(kt_number n, struct kt_buf *out)
{
	if (n < 0)
		kt_json_s64(out, NULL, (s64)n);
	else
		kt_json_u64(out, NULL, (u64)n);
}

static void put_field(const struct fields_out *to, const struct kt_field *field, const char *name,
		      size_t len, const struct kt_value *value)
{
	struct kt_ref ref = { .field = field };
	struct kt_buf *out = to->out;
	kt_number item;

	kt_json_name(out, name, len);
	if (value->type == KT_TYPE_INT) {
		put_number(kt_ref_number(&ref, to->rec, value), out);
	} else if (value->type == KT_TYPE_ARRAY) {
		kt_json_open(out, NULL, '[');
		for (size_t i = 0; kt_ref_item(&ref, value, i, &item); i++)
			put_number(item, out);
		kt_json_close(out, ']');
	} else if (value->type == KT_TYPE_STRING && !value->faulted) {
		bool is_marker = value->len && value->bytes[value->len - 1] == '\n' && len == 3 &&
				 memcmp(name, "buf", 3) == 0;

		kt_json_text(out, NULL, value->bytes, value->len - is_marker);
	} else {
		kt_json_null(out, NULL);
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
	struct fields_out to = { rec, out };
	size_t empty = out->len + 1;
	struct kt_value value;

	kt_json_begin(out);
	if (rec->kind == KT_RECORD_LOST && rec->lost) {
		kt_json_u64(out, "count", rec->lost);
	} else if (rec->kind == KT_RECORD_LOST) {
		kt_json_null(out, "count");
	} else if (kt_event_is_text(rec->event)) {
		kt_text_for_each_field(rec, put_text_field, &to);
		value = (struct kt_value){ KT_TYPE_STRING, 0, rec->data, rec->size };
		if (out->len == empty && rec->size)
			put_text_field(&to, "text", strlen("text"), &value);
	} else {
		kt_vec_for_each(&rec->event->fields, it) {
			const struct kt_field *field = kt_field_shown(rec->event, *it);

			if (!field->is_common && kt_field_value(field, rec, &value))
				put_field(&to, field, field->name, strlen(field->name), &value);
		}
	}
	kt_json_close(out, '}');
}

static void put_event_name(const char *system, const char *name, struct kt_buf *out)
{
	size_t joint;

	kt_json_string(out, "event", *system ? system : name);
	if (!*system)
		return;
	joint = out->len;
	kt_escape_json(out, name, strlen(name));
	if (out->failed)
		return;
	/* The two quotes in the middle become the colon. */
	out->data[joint - 1] = ':';
	memmove(out->data + joint, out->data + joint + 1, --out->len - joint);
}

void kt_record_json(const struct kt_record *rec, struct kt_buf *out)
{
	bool is_loss = rec->kind == KT_RECORD_LOST;

	kt_json_begin(out);
	kt_json_u64(out, "ts", rec->ts);
	kt_json_s64(out, "cpu", rec->cpu);
	kt_json_s64(out, "tid", is_loss ? 0 : rec->tid);
	kt_json_string(out, "comm", is_loss ? "" : kt_record_comm(rec));
	put_event_name(is_loss ? "ktrace" : rec->event->system, is_loss ? "lost" : rec->event->name,
		       out);
	if (rec->instance)
		kt_json_string(out, "instance", rec->instance);
	kt_json_key(out, "fields");
	kt_fields_json(rec, out);
	kt_json_end(out);
}
