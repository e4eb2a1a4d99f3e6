#include "report/views/chains.h"

#include "report/calltree/calltree.h"

static const struct kt_column columns[] = {
	{ "percent", "SHARE", KT_COL_PERCENT },
	{ "count", NULL, KT_COL_COUNT },
	{ "comm", "TASK", KT_COL_TEXT },
	{ "name", "EVENT AND CALLERS", KT_COL_TEXT, KT_COL_INDENT },
	{ NULL },
};

/* A record of the function tracer is a chain by itself: the function, and its caller. */
static int enter_function(struct kt_calltree *tree, u32 *path, const struct kt_record *rec)
{
	static const char *const fields[] = { "ip", "parent_ip" };
	int rc = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields) && !rc; i++) {
		const struct kt_field *field = kt_event_field(rec->event, fields[i]);

		if (field)
			rc = kt_calltree_enter(
				tree, path,
				kt_symbolize_kernel(rec->trace, kt_field_int(field, rec), i)
					.frames);
	}
	return rc;
}

static int add_record(struct kt_calltree *tree, const struct kt_record *rec)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count = rec->stack ? kt_stack_frames(rec->trace, rec->tid, rec->stack, frames,
						    ARRAY_SIZE(frames)) :
				    0;
	bool function = kt_event_is(rec->event, "ftrace", "function") && !count;
	u32 path = 0;
	int rc = kt_calltree_enter_name(tree, &path, kt_record_comm(rec), KT_FRAME_LABEL);

	if (!rc)
		rc = function ?
			     enter_function(tree, &path, rec) :
			     kt_calltree_enter_name(tree, &path, rec->event->name, KT_FRAME_LABEL);
	for (size_t i = 0; i < count && !rc; i++)
		rc = kt_calltree_enter(tree, &path, frames[i]);
	return rc ?: kt_calltree_add(tree, path, 1) ? 0 : -ENOMEM;
}

static const char *name_of(const struct kt_calltree *tree, u32 node)
{
	return tree->functions.items[tree->nodes.items[node].function].name;
}

static void add_rows(const struct kt_calltree *tree, u32 parent, u32 depth, struct kt_table *table)
{
	const struct kt_call_node *nodes = tree->nodes.items;

	for (u32 node = nodes[parent].child; node; node = nodes[node].sibling) {
		struct kt_row *row =
			kt_table_row(table, kt_cell_percent(nodes[node].total, nodes[0].total),
				     kt_cell_u64(nodes[node].total),
				     kt_cell_text(depth ? "" : name_of(tree, parent)),
				     kt_cell_text(name_of(tree, node)));

		if (row)
			row->depth = depth;
		add_rows(tree, node, depth + 1, table);
	}
}

static void tabulate(const struct kt_calltree *tree, u64 top, struct kt_doc *doc)
{
	struct kt_table *table = kt_doc_table(doc, "chains", NULL, columns);
	const struct kt_call_node *nodes = tree->nodes.items;
	u64 roots = 0;

	kt_doc_value(doc, "events", "Events", KT_COL_COUNT, kt_cell_u64(nodes[0].total));
	for (u32 task = nodes[0].child; task; task = nodes[task].sibling)
		add_rows(tree, task, 0, table);
	kt_table_sort(table, "count", true);
	for (size_t i = 0; table && top && i < table->rows.len; i++)
		if (!table->rows.items[i]->depth && ++roots > top)
			kt_table_limit(table, i);
}

int kt_chains_report(struct kt_source *source, u64 top, struct kt_doc *doc, struct kt_err *err)
{
	struct kt_calltree *tree = kt_calltree_new("call chains", "events", KT_WEIGHT_COUNT);
	const struct kt_record *rec;
	bool stacks = false;
	int rc = tree ? 0 : kt_nomem(err);

	while (!rc && (rc = kt_source_next(source, &rec, err)) > 0) {
		stacks |=
			rec->stack || (rec->event && kt_event_is(rec->event, "ftrace", "function"));
		rc = rec->kind == KT_RECORD_EVENT && add_record(tree, rec) ? kt_nomem(err) : 0;
	}
	if (!rc && kt_calltree_finish(tree))
		rc = kt_nomem(err);
	if (!rc)
		tabulate(tree, top, doc);
	if (!rc && !stacks)
		kt_doc_note(doc,
			    "The recording has no stacks; record with --stack to see the callers.");
	kt_calltree_free(tree);
	return rc;
}
