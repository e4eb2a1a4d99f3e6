/* The print format compiler: an event's format file, a NUL, and a record. */
#include "trace/format/format.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t len = strnlen((const char *)data, size);
	struct kt_record rec = { .data = data + len, .size = (u32)(size - len) };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_event *event;
	struct kt_trace trace;

	if (kt_trace_init(&trace))
		abort();
	trace.schema.swap = size % 2;
	if (len < size)
		kt_trace_set_note(&trace, KT_NOTE_PRINTK, data + len + 1, size - len - 1);
	if (!kt_schema_parse(&trace.schema, "ftrace", (const char *)data, len, &event, NULL)) {
		kt_format_run(kt_format_of(&trace, event, false), &rec, NULL, &out);
		kt_format_run(kt_format_of(&trace, event, true), &rec, NULL, &out);
	}
	if (out.len && memchr(out.data, '\033', out.len))
		abort();
	kt_trace_fini(&trace);
	return 0;
}
