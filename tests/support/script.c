#include "support/script.h"

static int no_record(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	(void)source;
	(void)rec;
	(void)err;
	return 0;
}

static int collect(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	(void)err;
	kt_buf_add(ctx, text->data, text->len);
	text->len = 0;
	return 0;
}

static void note_warning(void *ctx, const char *msg)
{
	kt_buf_printf(ctx, "%s\n", msg);
}

void run_script(struct kt_script_options options, u64 duration_ns, struct script_result *result)
{
	static const struct kt_source_ops ops = { .next = no_record };
	struct kt_script_io io = { .write = collect, .ctx = &result->out };
	struct kt_trace trace = { 0 };
	struct kt_source source = { &ops, &trace };
	struct kt_script *script = NULL;

	*result = (struct script_result){ .rc = kt_trace_init(&trace) };
	kt_trace_set_note_int(&trace, KT_NOTE_START, NSEC_PER_SEC);
	kt_trace_set_note_int(&trace, KT_NOTE_END, (s64)(NSEC_PER_SEC + duration_ns));
	options.trace = &trace;
	options.log = (struct kt_log){ note_warning, &result->warnings };
	if (!result->rc)
		result->rc = kt_script_compile(&options, &script, &result->err);
	if (!result->rc)
		result->rc = kt_script_replay(script, &source, &io, &result->err);
	kt_script_free(script);
	kt_trace_fini(&trace);
}

void script_result_fini(struct script_result *result)
{
	kt_buf_fini(&result->out);
	kt_buf_fini(&result->warnings);
}
