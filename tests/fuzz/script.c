/* Compiles any text as a script, and runs what compiles for a moment of an empty recording. */
#include "script/script.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static int no_record(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	(void)source;
	(void)rec;
	(void)err;
	return 0;
}

static int discard(void *ctx, struct kt_buf *text, struct kt_err *err)
{
	(void)ctx;
	(void)err;
	text->len = 0;
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct kt_source_ops ops = { .next = no_record };
	const char *args[] = { "1", "begin" }, *limits[] = { "MAXACTION=50", "MAXMEMORY=1M" };
	KT_AUTO_FREE char *text = strndup((const char *)data, size);
	struct kt_trace trace = { 0 };
	struct kt_source source = { &ops, &trace };
	struct kt_script_options options = {
		.text = text,
		.args = { args, 2 },
		.limits = { limits, 2 },
		.trace = &trace,
		.no_system = true,
		.format = size % 3,
	};
	struct kt_script *script;
	struct kt_err err = { 0 };

	if (!text || kt_trace_init(&trace))
		return 0;
	kt_trace_set_note_int(&trace, KT_NOTE_START, 1);
	kt_trace_set_note_int(&trace, KT_NOTE_END, 3 * NSEC_PER_MSEC);
	if (!kt_script_compile(&options, &script, &err))
		kt_script_replay(script, &source, &(struct kt_script_io){ .write = discard }, &err);
	kt_script_free(script);
	kt_trace_fini(&trace);
	return 0;
}
