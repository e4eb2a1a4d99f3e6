#include "report/top/tree.h"

#include "base/map.h"

#define MAX_DEPTH 64 /* deeper processes become roots, since tables recurse by depth */

struct node {
	struct kt_row *row; /* NULL once it is placed */
	struct node *child, *sibling;
	bool has_parent;
};

static void place(struct kt_table *table, struct node *node, u32 depth)
{
	if (!node->row || depth == MAX_DEPTH)
		return;
	node->row->depth = depth;
	table->rows.items[table->rows.len++] = node->row;
	node->row = NULL;
	for (struct node *child = node->child; child; child = child->sibling)
		place(table, child, depth + 1);
}

int kt_table_nest_processes(struct kt_table *table)
{
	int pid = kt_table_column(table, "pid"), ppid = kt_table_column(table, "ppid");
	size_t count = table->rows.len;
	KT_AUTO_FREE struct node *nodes = calloc(count + 1, sizeof(*nodes));
	KT_AUTO_MAP struct kt_map by_pid = KT_MAP(struct node *);

	for (size_t i = 0; nodes && i < count; i++) {
		struct node **slot = kt_map_put_int(&by_pid, table->rows.items[i]->cells[pid].u);

		if (!slot)
			return -ENOMEM;
		*slot = &nodes[i];
		nodes[i].row = table->rows.items[i];
	}
	if (!nodes)
		return -ENOMEM;
	for (size_t i = count; i--;) {
		u64 id = nodes[i].row->cells[ppid].u;
		struct node **parent = id ? kt_map_get_int(&by_pid, id) : NULL;

		if (!parent)
			continue;
		nodes[i].has_parent = true;
		nodes[i].sibling = (*parent)->child;
		(*parent)->child = &nodes[i];
	}
	table->rows.len = 0;
	for (size_t i = 0; i < count; i++)
		if (!nodes[i].has_parent)
			place(table, &nodes[i], 0);
	/* What is left lies too deep, or in a cycle that reused ids made. */
	for (size_t i = 0; i < count; i++)
		place(table, &nodes[i], 0);
	table->columns[kt_table_column(table, "comm")].flags |= KT_COL_INDENT;
	return 0;
}
