#include "capture/graph/values.h"

#include "base/escape.h"

#define MAX_STRING 80

void kt_value_fields_bind(struct kt_value_fields *fields, const struct kt_event *event)
{
	for (int i = 0; i < KT_CALL_ARGS; i++)
		fields->numbers[i] = kt_event_field(event, (char[]){ 'a', (char)('0' + i), '\0' });
	for (int i = 0; i < KT_CALL_STRINGS; i++)
		fields->strings[i] = kt_event_field(event, (char[]){ 's', (char)('0' + i), '\0' });
	fields->result = kt_event_field(event, "ret");
}

static void put_number(const struct kt_ctype *type, u64 raw, struct kt_buf *out)
{
	u64 value = raw & UINT64_MAX >> (64 - 8 * type->size);
	s64 extended = kt_sign_extend(value, type->size);
	struct kt_members names = { 0 };

	if (type->kind == KT_CTYPE_ENUM)
		kt_ctype_members(type, &names);
	for (const struct kt_member *it = names.items; names.len--; it++) {
		if (it->value == extended || (u64)it->value == value) {
			kt_buf_puts(out, it->name);
			return;
		}
	}
	if (type->kind == KT_CTYPE_POINTER)
		kt_buf_printf(out, value ? "0x%" PRIx64 : "NULL", value);
	else if (type->is_signed)
		kt_buf_s64(out, extended);
	else
		kt_buf_u64(out, value);
}

void kt_called_arguments(const struct kt_called *function, const struct kt_value_fields *fields,
			 const struct kt_record *entry, struct kt_buf *out)
{
	const struct kt_field *const *string = fields->strings;

	for (size_t i = 0; i < function->nr_params; i++) {
		const struct kt_called_param *param = &function->params[i];
		struct kt_value text;

		kt_buf_printf(out, "%s%s=", i ? ", " : "", param->name);
		/* A string whose page is not yet mapped in shows as its address. */
		if (param->is_string && kt_field_value(*string++, entry, &text) && !text.faulted) {
			kt_buf_putc(out, '"');
			kt_escape_terminal(out, text.bytes, kt_min(text.len, MAX_STRING));
			kt_buf_puts(out, text.len > MAX_STRING ? "\"..." : "\"");
		} else if (param->type) {
			put_number(param->type, kt_field_int(fields->numbers[i], entry), out);
		} else {
			kt_buf_putc(out, '?');
		}
	}
	if (function->has_more)
		kt_buf_puts(out, function->nr_params ? ", ..." : "...");
}

void kt_called_result(const struct kt_called *function, u64 value, struct kt_buf *out)
{
	if (function->result)
		put_number(function->result, value, out);
}
