/* --view funcs: calls, total time and self time of each traced function. */
#include "report/views/pairs.h"

static bool is_function(enum kt_role role)
{
	return role == KT_ROLE_CALL || role == KT_ROLE_FUNC_ENTER || role == KT_ROLE_FUNC_EXIT;
}

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return is_function(kt_role_of(event));
}

/* A start is a frame, by task and depth, and its tag is the time spent in its callees. */
static int leave(struct kt_pairs *pairs, const struct kt_cast *cast, const struct kt_record *rec,
		 const char *name, bool selected)
{
	u64 depth = kt_cast_int(cast, 1, rec), end = kt_cast_int(cast, 3, rec);
	u64 time = kt_elapsed(kt_cast_int(cast, 2, rec), end);
	struct kt_start *frame = kt_pairs_start(pairs, kt_task_key(rec), depth);
	struct kt_start *caller = kt_pairs_start(pairs, kt_task_key(rec), depth - 1);
	struct kt_tally *tally;
	u64 in_callees;

	if (!frame || !caller)
		return -ENOMEM;
	tally = frame->tally && frame->tally->key.name == name ? frame->tally : NULL;
	in_callees = frame->tag;
	caller->tag += time;
	kt_map_del(&pairs->starts, frame);
	if (!tally && !selected)
		return 0;
	if (!tally) { /* entered before the trace began, or left out by a threshold */
		tally = kt_pairs_tally(pairs, (struct kt_tally_key){ name });
		if (!tally)
			return -ENOMEM;
		tally->count++;
	}
	tally->amount += kt_elapsed(in_callees, time);
	return end ? kt_sketch_add(&tally->times, time) : 0;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct kt_pairs *pairs = state;
	const struct kt_cast *cast;
	struct kt_start *frame;
	const char *name;

	if (kt_pairs_cast(pairs, rec, &cast))
		return -ENOMEM;
	if (!is_function(cast->role))
		return 0;
	pairs->seen = true;
	name = kt_cast_name(&pairs->roles, cast, 0, rec);
	if (cast->role == KT_ROLE_FUNC_EXIT)
		return leave(pairs, cast, rec, name, selected);
	frame = kt_pairs_start(pairs, kt_task_key(rec), kt_cast_int(cast, 1, rec));
	if (!frame)
		return -ENOMEM;
	frame->tag = 0;
	return kt_pairs_begin(pairs, frame, (struct kt_tally_key){ name }, rec, selected);
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "function" },
		{ "calls", NULL, KT_COL_COUNT },
		{ "self_ns", "SELF", KT_COL_TIME },
		KT_LATENCY_COLUMNS,
		{ NULL },
	};
	const struct kt_pairs *pairs = state;
	int rc = kt_view_check(source, pairs->seen, "-p function_graph", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "functions", NULL, columns);

	kt_map_for_each(&pairs->tallies, struct kt_tally, it) {
		if (it->times.count)
			kt_table_row(table, kt_cell_text(it->key.name), kt_cell_u64(it->count),
				     kt_cell_u64(it->amount), KT_LATENCY_CELLS(&it->times));
		else
			kt_table_row(table, kt_cell_text(it->key.name), kt_cell_u64(it->count));
	}
	kt_table_sort(table, "calls", true);
	kt_table_sort(table, "total_ns", true);
	return rc;
}

const struct kt_view kt_view_funcs = {
	"funcs",
	"calls, total time and self time of each function",
	sizeof(struct kt_pairs),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = kt_pairs_fini,
	.pairs = true,
};
