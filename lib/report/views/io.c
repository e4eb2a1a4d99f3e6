/* --view io: how long each block device takes, from a request's issue to its completion. */
#include <stdio.h>

#include "base/units.h"
#include "report/views/pairs.h"

#define SECTOR_SIZE 512
#define MINOR_BITS 20

static bool wants(const struct kt_event *event, void *state)
{
	(void)state;
	return kt_role_of(event) == KT_ROLE_IO_ISSUE || kt_role_of(event) == KT_ROLE_IO_DONE;
}

/* The letters are F for a flush beforehand, then the operation, then modifiers. */
static const char *operation(const char *rwbs)
{
	if (strchr(rwbs, 'W'))
		return "write";
	if (strchr(rwbs, 'R'))
		return "read";
	return strchr(rwbs, 'D') ? "discard" : *rwbs == 'F' ? "flush" : "other";
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	struct kt_pairs *pairs = state;
	const struct kt_cast *cast;
	struct kt_start *start;
	u64 device, sectors;
	const char *name;
	char rwbs[16];

	if (kt_pairs_cast(pairs, rec, &cast))
		return -ENOMEM;
	if (cast->role != KT_ROLE_IO_ISSUE && cast->role != KT_ROLE_IO_DONE)
		return 0;
	device = kt_cast_int(cast, 0, rec);
	sectors = kt_cast_int(cast, 2, rec);
	/* A request without data is issued at sector 0 and completes at sector -1. */
	start = kt_pairs_start(pairs, device, sectors ? kt_cast_int(cast, 1, rec) : UINT64_MAX);
	if (!start)
		return -ENOMEM;
	if (cast->role == KT_ROLE_IO_DONE)
		return kt_pairs_end(pairs, start, rec, kt_cast_int(cast, 3, rec));
	name = operation(kt_field_copy(cast->refs[3].field, rec, rwbs, sizeof(rwbs)));
	name = kt_roles_name(&pairs->roles, name, strlen(name));
	if (kt_pairs_begin(pairs, start, (struct kt_tally_key){ name, 0, device }, rec, selected))
		return -ENOMEM;
	if (start->tally)
		start->tally->amount += sectors * SECTOR_SIZE;
	return 0;
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	static const struct kt_column columns[] = {
		{ "device" },
		{ "operation" },
		{ "requests", NULL, KT_COL_COUNT },
		{ "errors", NULL, KT_COL_COUNT },
		{ "bytes", NULL, KT_COL_BYTES },
		KT_LATENCY_COLUMNS,
		{ NULL },
	};
	const struct kt_pairs *pairs = state;
	int rc = kt_view_check(source, pairs->seen,
			       "-a -e block:block_rq_issue -e block:block_rq_complete", err);
	struct kt_table *table = rc ? NULL : kt_doc_table(doc, "devices", NULL, columns);
	u64 untimed = 0;

	kt_map_for_each(&pairs->tallies, struct kt_tally, it) {
		struct kt_histogram hist = { .unit = KT_UNIT_NS };
		u32 device = (u32)it->key.number;
		struct kt_row *row;
		char name[32];

		snprintf(name, sizeof(name), "%u:%u", device >> MINOR_BITS,
			 device & ((1U << MINOR_BITS) - 1));
		row = kt_table_row(table, kt_cell_text(name), kt_cell_text(it->key.name),
				   kt_cell_u64(it->count), kt_cell_u64(it->errors),
				   kt_cell_u64(it->amount), KT_LATENCY_CELLS(&it->times));
		kt_sketch_histogram(&it->times, &hist);
		kt_row_histogram(table, row, &hist);
		untimed += it->count - it->times.count;
	}
	kt_table_sort(table, "total_ns", true);
	if (untimed)
		kt_doc_note(doc,
			    "Requests without a completion of their own, and so not timed: %s.",
			    kt_count_text(untimed).s);
	return rc;
}

const struct kt_view kt_view_io = {
	"io",
	"latency of block requests, by device and operation",
	sizeof(struct kt_pairs),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = kt_pairs_fini,
	.pairs = true,
};
