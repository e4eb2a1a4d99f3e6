/* The table samples: each sample of a profile, with its stack. */
#include "report/sql/table.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

enum {
	PERIOD = KT_SQL_OWN,
	FUNCTION,
	MODULE,
	SOURCE_FILE,
	LINE,
	STACK
};

static bool wants(const struct kt_event *event, void *unused)
{
	(void)unused;
	return kt_role_of(event) == KT_ROLE_SAMPLE || kt_event_is_perf_sample(event);
}

static int wrap(struct kt_sql_table *table, struct kt_source **source, struct kt_err *err)
{
	(void)table;
	return kt_source_with_stacks(*source, source, err);
}

static int feed(struct kt_sql_table *table, const struct kt_record *rec, bool selected)
{
	const struct kt_cast *cast = kt_cast_of(&table->sql->roles, rec->event);
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	const struct kt_field *period;
	struct kt_buf *stack;
	size_t count = 0;

	if (!cast)
		return -ENOMEM;
	if (cast->role != KT_ROLE_SAMPLE && !(rec->event && kt_event_is_perf_sample(rec->event)))
		return 0;
	table->seen = true;
	if (!selected)
		return 0;
	kt_sql_start_row(table, rec);
	period = kt_event_field(rec->event, "period");
	if (period)
		kt_sql_set_int(table, PERIOD, (s64)kt_field_int(period, rec));
	if (rec->stack)
		count = kt_stack_frames(rec->trace, rec->tid, rec->stack, frames,
					ARRAY_SIZE(frames));
	if (count) {
		kt_sql_set_text(table, FUNCTION, frames[0]->function);
		kt_sql_set_text(table, MODULE, frames[0]->module);
		kt_sql_set_text(table, SOURCE_FILE, frames[0]->file);
		if (frames[0]->file)
			kt_sql_set_int(table, LINE, frames[0]->line);
	}
	for (stack = kt_sql_write(table, STACK); count--;) {
		kt_buf_puts(stack, frames[count]->function);
		kt_buf_puts(stack, count ? ";" : "");
	}
	return kt_sql_emit(table);
}

const struct kt_sql_decoder kt_sql_samples = {
	"samples",
	"ktrace profile -o FILE.dat",
	{ { "period", KT_TYPE_INT },
	  { "function", KT_TYPE_STRING },
	  { "module", KT_TYPE_STRING },
	  { "file", KT_TYPE_STRING },
	  { "line", KT_TYPE_INT },
	  { "stack", KT_TYPE_STRING } },
	.wants = wants,
	.wrap = wrap,
	.feed = feed,
};
