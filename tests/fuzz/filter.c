/* Any string as a filter: parsed, run on a few events, and translated for the kernel. */
#include "trace/filter/filter.h"
#include "trace/text/text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char lines[] =
		"a-1 [0] 1.0: sched_switch: prev_comm=a prev_pid=1 prev_prio=0 prev_state=S ==> "
		"next_comm=b next_pid=2 next_prio=-1\n"
		"b-2 [1] 2.0: sys_enter: NR 0 (1, ffffffffffffffff, 0, 0, 0, 0)\n";
	char *spec KT_AUTO_FREE = strndup((const char *)data, size);
	struct kt_filter *filter = kt_filter_new();
	struct kt_buf out KT_AUTO_BUF = { 0 };
	struct kt_err err = { 0 };
	const struct kt_record *rec;
	struct kt_source *source;

	if (!spec || !filter ||
	    kt_text_open_memory("input", lines, strlen(lines), NULL, &source, NULL))
		abort();
	if (!kt_filter_add(filter, spec, size % 2, &err) &&
	    !kt_filter_prepare(filter, &source->trace, 1, &err)) {
		while (kt_source_next(source, &rec, NULL) > 0) {
			kt_filter_match(filter, rec, &err);
			kt_filter_to_kernel(rec->event, spec, &out, &err);
		}
		kt_filter_finish(filter, &err);
	}
	kt_filter_free(filter);
	kt_source_close(source);
	return 0;
}
