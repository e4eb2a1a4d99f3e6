/* trace_printk() saves the address of its format and its packed arguments, not the text. */
#include <ctype.h>

#include "trace/format/internal.h"
#include "trace/print/digits.h"

/* Arguments are aligned to their size, but to no more than 4. */
static u64 take_number(struct kt_cursor *args, size_t size)
{
	args->pos = kt_align(args->pos, kt_min(size, 4));
	return kt_cur_uint(args, size);
}

static void put_string(const struct kt_format_run *run, const struct kt_spec *spec,
		       struct kt_cursor *args)
{
	const char *s = kt_cur_string(args);
	size_t start = run->out->len;

	kt_put_traced(run->out, s,
		      spec->precision < 0 ? strlen(s) : strnlen(s, (size_t)spec->precision));
	kt_spec_pad(spec, run->out, start);
}

/* What a pointer points to may be gone by the time of reading, so the kernel saves it as text. */
static bool is_saved_as_text(const struct kt_spec *spec, const char *after)
{
	return kt_spec_dereferences(spec) ||
	       (!*spec->extension && isalnum((u8)*after) && !strchr("xKe", *after));
}

static const char *put_conversion(const struct kt_format_run *run, const char *at,
				  struct kt_cursor *args)
{
	struct kt_spec spec;
	size_t size;

	at = kt_spec_parse(at, &spec);
	if (spec.star_width)
		kt_spec_set_width(&spec, take_number(args, 4));
	if (spec.star_precision)
		spec.precision = (int)kt_min(take_number(args, 4), KT_FORMAT_MAX_WIDTH);
	size = spec.is_long || spec.conversion == 'p' ? run->shared->long_size : spec.bytes;
	if (spec.conversion == 'p' && is_saved_as_text(&spec, at)) {
		while (isalnum((u8)*at))
			at++;
		spec.width = -1;
		spec.conversion = 's';
	}
	if (spec.conversion == 's')
		put_string(run, &spec, args);
	else if (spec.conversion)
		kt_spec_number(run, &spec, take_number(args, spec.conversion == 'c' ? 1 : size));
	return at;
}

void kt_put_bprint(const struct kt_format_run *run, u64 format_addr, const struct kt_value *packed)
{
	struct kt_cursor args = { (const u8 *)packed->bytes, packed->len, 0, run->shared->swap };
	const char *at = kt_kernel_string(run->shared, format_addr);

	if (!at) {
		kt_buf_printf(run->out, "(NO FORMAT FOUND at %" PRIx64 ")", format_addr);
		return;
	}
	while (*at) {
		size_t len = strcspn(at, "%");

		kt_escape_lines(run->out, at, len);
		at += len;
		if (kt_starts_with(at, "%%")) {
			kt_buf_putc(run->out, '%');
			at += 2;
		} else if (*at) {
			at = put_conversion(run, at + 1, &args);
		}
	}
}
