/* --view funcs: calls, total time and self time of each traced function. */
#include "report/views/pairs.h"
#include "trace/decode/calls.h"
#include "trace/own.h"

struct funcs {
	struct kt_pairs pairs; /* for its tallies */
	struct kt_calls calls;
	bool cut_short; /* some call of a program did not return */
};

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return kt_role_of(event) == KT_ROLE_CALL || kt_role_nests(kt_role_of(event));
}

static bool is_recursive(const struct kt_call_frame *call)
{
	for (const struct kt_call_frame *it = call->caller; it; it = it->caller)
		if (it->function == call->function && it->selected)
			return true;
	return false;
}

static int count_call(void *state, struct kt_call_frame *call)
{
	struct funcs *f = state;
	struct kt_tally *tally;

	f->pairs.seen = true;
	if (!call->selected)
		return 0;
	tally = kt_pairs_tally(&f->pairs, (struct kt_tally_key){ call->function });
	if (!tally)
		return -ENOMEM;
	tally->count++;
	tally->amount += call->self;
	f->cut_short |= call->cut_short;
	tally->errors += call->cut_short;
	if (call->of_program && is_recursive(call))
		tally->repeated += call->duration;
	return call->timed ? kt_sketch_add(&tally->times, call->duration) : 0;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct funcs *f = state;
	const struct kt_cast *cast = kt_cast_of(&f->pairs.roles, rec->event);
	struct kt_call_frame *call;

	f->calls.on_close = count_call;
	f->calls.ctx = f;
	if (!cast || cast->role != KT_ROLE_CALL)
		return kt_calls_feed(&f->calls, &f->pairs.roles, rec, selected, &call);
	return count_call(
		f, &(struct kt_call_frame){ .function = kt_cast_name(&f->pairs.roles, cast, 0, rec),
					    .selected = selected });
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	struct funcs *f = state;
	const struct kt_column columns[] = {
		{ "function" },
		{ "calls", NULL, KT_COL_COUNT },
		{ "self_ns", "SELF", KT_COL_TIME },
		KT_LATENCY_COLUMNS,
		{ f->cut_short ? "unreturned" : NULL, NULL, KT_COL_COUNT },
		{ NULL },
	};
	int rc = kt_calls_give_up(&f->calls, NULL) ?
			 kt_nomem(err) :
			 kt_view_check(source,
				       f->pairs.seen ||
					       kt_schema_find(&source->trace->schema, KT_OWN_SYSTEM,
							      "funcgraph_entry"),
				       "-p function_graph", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "functions", NULL, columns);

	kt_map_for_each(&f->pairs.tallies, struct kt_tally, it) {
		struct kt_cell cells[] = { kt_cell_text(it->key.name), kt_cell_u64(it->count),
					   kt_cell_u64(it->amount), KT_LATENCY_CELLS(&it->times),
					   kt_cell_u64(it->errors) };

		cells[3] = kt_cell_u64(it->times.sum - it->repeated);
		kt_table_add(table, cells, it->times.count ? ARRAY_SIZE(cells) - !f->cut_short : 2);
	}
	if (f->cut_short)
		kt_doc_note(doc, "A call that did not return is timed up to the last sign of it.");
	kt_table_sort(table, "calls", true);
	kt_table_sort(table, "total_ns", true);
	return rc;
}

static void fini(void *state)
{
	struct funcs *f = state;

	kt_calls_fini(&f->calls);
	kt_pairs_fini(&f->pairs);
}

const struct kt_view kt_view_funcs = {
	"funcs",
	"calls, total time and self time of each function",
	sizeof(struct funcs),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = fini,
	.pairs = true,
};
