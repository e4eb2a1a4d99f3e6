/* Runs the steps of a compiled format. */
#include "trace/format/internal.h"
#include "trace/print/digits.h"

static void put_general(const struct kt_format_run *run, const struct kt_format_step *step)
{
	const struct kt_spec *spec = &step->spec;
	size_t start = run->out->len;
	struct kt_value bytes;
	struct kt_spec starred;

	if (unlikely(step->width || step->precision)) {
		starred = *spec;
		if (step->width)
			kt_spec_set_width(&starred, kt_expr_number(run, step->width));
		if (step->precision)
			starred.precision =
				(int)kt_min(kt_expr_number(run, step->precision), UINT16_MAX);
		spec = &starred;
	}
	if (spec->conversion == 's') {
		kt_expr_text(run, step->value, spec->precision);
		if (spec->width > 0)
			kt_spec_pad(spec, run->out, start);
	} else if (!kt_spec_dereferences(spec)) {
		kt_spec_number(run, spec, kt_expr_number(run, step->value));
	} else if (kt_expr_bytes(run, step->value, &bytes)) {
		kt_spec_pointee(run, spec, (const u8 *)bytes.bytes, bytes.len);
	}
}

static bool is_text(const char *s, size_t len)
{
	for (size_t i = 0; i < len && s[i]; i++)
		if ((u8)s[i] < ' ' && !strchr("\n\t", s[i]))
			return false;
	return true;
}

static void put_raw_array(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	struct kt_value value;

	kt_expr_bytes(run, expr, &value);
	if (expr->field->type == KT_TYPE_STRING && is_text(value.bytes, value.len)) {
		kt_expr_text(run, expr, -1);
		return;
	}
	kt_buf_puts(run->out, "ARRAY[");
	kt_put_hex_bytes(run->out, (const u8 *)value.bytes, value.len, ", ");
	kt_buf_putc(run->out, ']');
}

static void put_raw(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	const struct kt_field *field = expr->field;
	bool is_long;
	u64 value;

	if (field->type != KT_TYPE_INT) {
		put_raw_array(run, expr);
		return;
	}
	value = kt_expr_number(run, expr);
	is_long = strstr(field->c_type, "long");
	if (field->is_pointer || (is_long && (!field->is_signed || field->size == 4)))
		kt_buf_printf(run->out, "0x%" PRIx64, value);
	else if (field->is_signed)
		kt_buf_s64(run->out,
			   field->size < 4 ? (s64)value : kt_sign_extend(value, field->size));
	else
		kt_buf_u64(run->out, value);
}

static void put_quoted(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	struct kt_value value;

	if (kt_field_value(expr->field, run->rec, &value) && value.faulted) {
		kt_buf_puts(run->out, "(fault)");
		return;
	}
	kt_buf_putc(run->out, '"');
	kt_expr_text(run, expr, -1);
	kt_buf_putc(run->out, '"');
}

static void put_slowly(const struct kt_format_run *run, const struct kt_format_step *step)
{
	struct kt_value args;

	if (step->kind == KT_STEP_GENERAL)
		put_general(run, step);
	else if (step->kind == KT_STEP_QUOTED)
		put_quoted(run, step->value);
	else if (step->kind == KT_STEP_RAW)
		put_raw(run, step->value);
	else if (kt_expr_bytes(run, step->value->b, &args))
		kt_put_bprint(run, kt_expr_number(run, step->value->a), &args);
}

static char *put_plain(char *to, const struct kt_format_step *step, const struct kt_record *rec,
		       bool swap)
{
	u64 value = 0;

	if (likely(step->offset + step->size <= rec->size))
		value = kt_load((const u8 *)rec->data + step->offset, step->size, swap);
	if (step->kind == KT_STEP_SIGNED)
		return kt_put_signed(to, kt_sign_extend(value, step->spec.bytes));
	if (step->kind == KT_STEP_UNSIGNED)
		return kt_put_decimal(to, value);
	return kt_put_hex(to, value, (unsigned int)kt_max(step->spec.width, 0));
}

void kt_format_run(const struct kt_body_format *format, const struct kt_record *rec,
		   struct kt_format_cache *cache, struct kt_buf *out)
{
	const struct kt_format_run run = { format->shared, rec, cache, out };
	size_t start = out->len;

	for (const struct kt_format_step *step = format->steps;; step++) {
		char *to = kt_buf_room(out, step->literal_len + KT_LITERAL_SLACK + KT_DIGITS_ROOM);

		if (unlikely(!to))
			return;
		memcpy(to, step->literal, KT_LITERAL_SLACK);
		if (unlikely(step->literal_len > KT_LITERAL_SLACK))
			memcpy(to, step->literal, step->literal_len);
		to += step->literal_len;
		if (step->kind >= KT_STEP_SIGNED)
			to = put_plain(to, step, rec, run.shared->swap);
		out->len = (size_t)(to - out->data);
		if (step->kind == KT_STEP_END)
			break;
		if (step->kind < KT_STEP_SIGNED)
			put_slowly(&run, step);
	}
	if (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
}
