/* The argument registers that the function tracers can record, by the parameters' names. */
#include "base/escape.h"
#include "symbols/btf.h"
#include "trace/format/format.h"

struct types {
	struct kt_btf *btf; /* NULL if the trace has none that can be read */
};

static void free_types(void *state)
{
	kt_btf_close(((struct types *)state)->btf);
	free(state);
}

static struct kt_btf *btf_of(struct kt_trace *trace)
{
	struct types *types = kt_trace_attached(trace, free_types);
	const char *data;
	size_t len;

	if (types)
		return types->btf;
	types = calloc(1, sizeof(*types));
	if (!types || kt_trace_attach(trace, free_types, types))
		return NULL;
	data = kt_trace_note(trace, KT_NOTE_BTF, &len);
	if (data && kt_btf_parse(data, len, &types->btf, NULL))
		types->btf = NULL;
	return types->btf;
}

static void put_value(const struct kt_ctype *type, u64 value, struct kt_buf *out)
{
	if ((type->kind != KT_CTYPE_INT && type->kind != KT_CTYPE_ENUM) || !type->size)
		kt_buf_printf(out, "0x%" PRIx64, value);
	else if (type->is_signed)
		kt_buf_printf(out, "%" PRId64, kt_sign_extend(value, type->size));
	else
		kt_buf_u64(out, value & UINT64_MAX >> (64 - 8 * type->size));
}

static bool find_signature(struct kt_trace *trace, u64 addr, struct kt_signature *signature)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };
	struct kt_btf *btf = btf_of(trace);

	kt_format_function(trace, addr, &name);
	return btf && !kt_btf_function(btf, NULL, kt_buf_str(&name), signature);
}

void kt_format_arguments(u64 function, const struct kt_field *args, const struct kt_record *rec,
			 struct kt_buf *out)
{
	size_t width = rec->trace->schema.long_size;
	size_t count = rec->size > args->offset ? (rec->size - args->offset) / width : 0;
	struct kt_signature signature;
	bool named = count && find_signature(rec->trace, function, &signature);

	for (size_t i = 0; i < (named ? signature.params.len : count); i++) {
		const struct kt_member *param = named ? &signature.params.items[i] : NULL;
		u64 value;

		kt_buf_puts(out, i ? ", " : "");
		/* The rest are on the stack, or in other registers than their places say. */
		if (i == count || (param && param->type->size > width)) {
			kt_buf_puts(out, "...");
			return;
		}
		value = kt_load((const u8 *)rec->data + args->offset + i * width, width,
				args->swap);
		if (param) {
			kt_escape_lines(out, param->name, strlen(param->name));
			kt_buf_putc(out, '=');
		}
		put_value(param ? param->type : kt_ctype_void(), value, out);
	}
}
