/* --view irq: count and time of each interrupt handler. */
#include "report/views/pairs.h"

/* In the order of their roles, which come in pairs of entry and exit. */
static const char *const kinds[] = { "irq", "softirq", "vector" };

static bool is_interrupt(enum kt_role role)
{
	return role >= KT_ROLE_IRQ_ENTER && role <= KT_ROLE_VECTOR_EXIT;
}

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return is_interrupt(kt_role_of(event));
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct kt_pairs *pairs = state;
	const struct kt_cast *cast;
	struct kt_tally_key key;
	struct kt_start *start;

	if (kt_pairs_cast(pairs, rec, &cast))
		return -ENOMEM;
	if (!is_interrupt(cast->role))
		return 0;
	key.kind = (cast->role - KT_ROLE_IRQ_ENTER) / 2;
	key.number = kt_cast_int(cast, 1, rec);
	start = kt_pairs_start(pairs, (u64)rec->cpu << 2 | key.kind, key.number);
	if (!start)
		return -ENOMEM;
	if ((cast->role - KT_ROLE_IRQ_ENTER) % 2)
		return kt_pairs_end(pairs, start, rec, false);
	key.name = kt_interrupt_name(&pairs->roles, cast, rec);
	return kt_pairs_begin(pairs, start, key, rec, selected);
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "kind" },	    { "number", NULL, KT_COL_INT },
		{ "name" },	    { "count", NULL, KT_COL_COUNT },
		KT_LATENCY_COLUMNS, { NULL },
	};
	const struct kt_pairs *pairs = state;
	int rc = kt_view_check(source, pairs->seen, "-a -e irq", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "interrupts", NULL, columns);

	kt_map_for_each(&pairs->tallies, struct kt_tally, it)
		kt_table_row(table, kt_cell_text(kinds[it->key.kind]), kt_cell_u64(it->key.number),
			     kt_cell_text(it->key.name), kt_cell_u64(it->count),
			     KT_LATENCY_CELLS(&it->times));
	kt_table_sort(table, "total_ns", true);
	return rc;
}

const struct kt_view kt_view_irq = {
	"irq",
	"count and time of each interrupt handler and softirq",
	sizeof(struct kt_pairs),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = kt_pairs_fini,
	.pairs = true,
};
