/* The notes in which a recording carries its symbols. */
#include "trace/stack/symbolize.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const u64 ips[] = { 0, 2, 3 };
	struct kt_stack stack = { .nr_kernel = ARRAY_SIZE(ips), .kernel = ips };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_trace trace;

	if (!kt_trace_init(&trace) && !kt_trace_set_note(&trace, "symbols.0", data, size))
		kt_stack_print(&out, &trace, 1, &stack, "");
	kt_trace_fini(&trace);
	return 0;
}
