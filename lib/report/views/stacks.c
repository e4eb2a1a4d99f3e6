/* --view stacks: how often each event came from each stack. */
#include "report/views/analysis.h"
#include "trace/fields.h"
#include "trace/stack/symbolize.h"

struct stacks {
	struct kt_map counts; /* by event, NUL, and a line for each frame */
	struct kt_buf key;
	u64 total;
};

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	struct stacks *s = state;
	size_t nr_frames;
	u64 *count;

	if (!selected || rec->kind != KT_RECORD_EVENT || !rec->stack)
		return 0;
	nr_frames = kt_stack_frames(rec->trace, rec->tid, rec->stack, frames, ARRAY_SIZE(frames));
	s->key.len = 0;
	kt_event_label(rec->event, &s->key);
	kt_buf_putc(&s->key, '\0');
	for (size_t i = 0; i < nr_frames; i++) {
		kt_buf_puts(&s->key, frames[i]->function);
		kt_buf_putc(&s->key, '\n');
	}
	s->counts.value_size = sizeof(*count);
	count = s->key.failed ? NULL : kt_map_put(&s->counts, s->key.data, s->key.len);
	if (!count)
		return -ENOMEM;
	++*count;
	s->total++;
	return 0;
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "count", NULL, KT_COL_COUNT },
		{ "percent", "SHARE", KT_COL_PERCENT },
		{ "event" },
		{ NULL },
	};
	const struct stacks *s = state;
	struct kt_table *table;

	(void)source;
	if (!s->total)
		return kt_fail(
			err, -ENODATA,
			"no selected event has a stack; record them with 'ktrace record -T'");
	table = kt_doc_table(doc, "stacks", NULL, columns);
	kt_map_for_each(&s->counts, u64, count) {
		const char *event = kt_map_key(&s->counts, count, NULL);

		kt_row_detail(table,
			      kt_table_row(table, kt_cell_u64(*count),
					   kt_cell_percent(*count, s->total), kt_cell_text(event)),
			      event + strlen(event) + 1);
	}
	kt_table_sort(table, "count", true);
	return 0;
}

static void fini(void *state)
{
	struct stacks *s = state;

	kt_map_fini(&s->counts);
	kt_buf_fini(&s->key);
}

const struct kt_view kt_view_stacks = {
	"stacks",
	"the most frequent stacks of each event",
	sizeof(struct stacks),
	.feed = feed,
	.finish = finish,
	.fini = fini,
	.stacks = true,
};
