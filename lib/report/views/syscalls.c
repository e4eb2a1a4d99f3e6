/* --view syscalls: calls, errors and time of each system call. */
#include "report/syscalls.h"
#include "report/views/latency.h"

struct syscalls {
	struct kt_syscall_totals totals;
	struct kt_map entered; /* by tid: the total of its call, if the filter selected the entry */
	bool seen;
};

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct kt_syscall_total **entered, *total;
	const struct kt_syscall_step *step;
	struct syscalls *s = state;
	int rc = kt_syscall_decode(rec, &step);

	if (rc || !step || !step->has_entry)
		return rc;
	s->seen = s->totals.keeps_times = true;
	s->entered.value_size = sizeof(void *);
	entered = kt_map_put_int(&s->entered, (u64)step->entry_tid);
	if (!entered)
		return -ENOMEM;
	if (!step->is_return) {
		*entered = total = selected ? kt_syscall_total_of(&s->totals, step) : NULL;
		if (total)
			total->unfinished++;
		return selected && !total ? -ENOMEM : 0;
	}
	if (!*entered)
		return 0;
	(*entered)->unfinished--;
	*entered = NULL;
	return kt_syscall_count(&s->totals, step, rec->ts);
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "syscall" },
		{ "calls", NULL, KT_COL_COUNT },
		{ "errors", NULL, KT_COL_COUNT },
		KT_LATENCY_COLUMNS,
		{ NULL },
	};
	const struct syscalls *s = state;
	int rc = kt_view_check(source, s->seen, "-e raw_syscalls", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "syscalls", NULL, columns);

	kt_map_for_each(&s->totals.by_name, struct kt_syscall_total, it)
		if (it->calls + it->unfinished)
			kt_table_row(table, kt_cell_text(it->name),
				     kt_cell_u64(it->calls + it->unfinished),
				     kt_cell_u64(it->errors), KT_LATENCY_CELLS(&it->times));
	kt_table_sort(table, "total_ns", true);
	return rc;
}

static void fini(void *state)
{
	struct syscalls *s = state;

	kt_syscall_totals_fini(&s->totals);
	kt_map_fini(&s->entered);
}

const struct kt_view kt_view_syscalls = {
	"syscalls",
	"calls, errors and time of each system call",
	sizeof(struct syscalls),
	.wants = kt_syscall_source_reads,
	.feed = feed,
	.finish = finish,
	.fini = fini,
	.pairs = true,
};
