/* --view syscalls: calls, errors and time of each system call. */
#include "report/views/pairs.h"
#include "trace/decode/syscall/syscall.h"

/* Which events have reported an entry: raw_syscalls and syscalls may both. */
#define BY_NUMBER 1
#define BY_NAME 2

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return kt_role_of(event) == KT_ROLE_SYS_ENTER || kt_role_of(event) == KT_ROLE_SYS_EXIT;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct kt_pairs *pairs = state;
	const struct kt_cast *cast;
	struct kt_start *start;
	const char *name;
	bool same;
	u64 origin;

	if (kt_pairs_cast(pairs, rec, &cast))
		return -ENOMEM;
	if (cast->role != KT_ROLE_SYS_ENTER && cast->role != KT_ROLE_SYS_EXIT)
		return 0;
	start = kt_pairs_start(pairs, kt_task_key(rec), 0);
	name = kt_cast_syscall(&pairs->roles, cast, rec);
	if (!start || !name)
		return -ENOMEM;
	same = start->tally && start->tally->key.name == name;
	if (cast->role == KT_ROLE_SYS_EXIT) {
		if (!same)
			start->tally = NULL;
		return kt_pairs_end(pairs, start, rec,
				    kt_syscall_failed((s64)kt_cast_int(cast, 1, rec)));
	}
	origin = cast->syscall ? BY_NAME : BY_NUMBER;
	if (same && !(start->tag & origin)) {
		start->tag |= origin;
		return 0;
	}
	start->tag = origin;
	return kt_pairs_begin(pairs, start, (struct kt_tally_key){ name }, rec, selected);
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
	const struct kt_pairs *pairs = state;
	int rc = kt_view_check(source, pairs->seen, "-e raw_syscalls", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "syscalls", NULL, columns);

	kt_map_for_each(&pairs->tallies, struct kt_tally, it)
		kt_table_row(table, kt_cell_text(it->key.name), kt_cell_u64(it->count),
			     kt_cell_u64(it->errors), KT_LATENCY_CELLS(&it->times));
	kt_table_sort(table, "total_ns", true);
	return rc;
}

const struct kt_view kt_view_syscalls = {
	"syscalls",
	"calls, errors and time of each system call",
	sizeof(struct kt_pairs),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = kt_pairs_fini,
	.pairs = true,
};
