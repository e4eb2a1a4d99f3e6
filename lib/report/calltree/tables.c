/* A call tree as tables. */

#include "base/escape.h"
#include "report/calltree/calltree.h"

/* Of a wait's stack, text shows this many frames from where the program entered the kernel. */
#define WAIT_FRAMES 10
/* A list that is limited also stops at waits lighter than this. */
#define MIN_WAIT_PERCENT 0.5

struct function_sums {
	u64 self, total, self_before, total_before;
	u32 counted; /* the node last added to the totals */
};

static enum kt_column_type weight_type(const struct kt_calltree *tree)
{
	if (tree->unit == KT_WEIGHT_NS)
		return KT_COL_TIME;
	return tree->unit == KT_WEIGHT_BYTES ? KT_COL_BYTES : KT_COL_COUNT;
}

static const struct kt_call_function *function_of(const struct kt_calltree *tree, u32 node)
{
	return &tree->functions.items[tree->nodes.items[node].function];
}

static struct kt_cell share(const struct kt_calltree *tree, u64 weight)
{
	return kt_cell_percent(weight, tree->nodes.items[0].total);
}

static bool is_code(const struct kt_call_function *function)
{
	return function->kind != KT_FRAME_LABEL && function->kind != KT_FRAME_WAIT;
}

/*
 * Whose own weight a path's is. Every wait ends in the scheduler, which says nothing, so a wait
 * belongs to the last function of the program, if there is one.
 */
static u32 owner_of(const struct kt_calltree *tree, u32 node)
{
	u32 caller = tree->nodes.items[node].parent;

	if (function_of(tree, node)->kind != KT_FRAME_WAIT || !is_code(function_of(tree, caller)))
		return node;
	for (u32 at = caller; is_code(function_of(tree, at)); at = tree->nodes.items[at].parent)
		if (function_of(tree, at)->kind != KT_FRAME_KERNEL)
			return at;
	return caller;
}

void kt_calltree_doc_summary(const struct kt_calltree *tree, struct kt_doc *doc)
{
	const struct kt_call_node *root = tree->nodes.items;

	kt_doc_value(doc, "title", "Profile", KT_COL_TEXT, kt_cell_text(tree->title));
	kt_doc_value(doc, "weight", NULL, KT_COL_TEXT, kt_cell_text(tree->what));
	kt_doc_value(doc, "unit", NULL, KT_COL_TEXT, kt_cell_text(kt_weight_name(tree->unit)));
	kt_doc_value(doc, "total", "Total", weight_type(tree), kt_cell_u64(root->total));
	if (tree->compared)
		kt_doc_value(doc, "total_before", "Before", weight_type(tree),
			     kt_cell_u64(kt_calltree_before(tree, 0).total));
	if (tree->elapsed)
		kt_doc_value(doc, "elapsed_ns", "Elapsed", KT_COL_TIME, kt_cell_u64(tree->elapsed));
	kt_doc_value(doc, "samples", "Samples", KT_COL_COUNT, kt_cell_u64(tree->nr_stacks));
	kt_vec_for_each(&tree->remarks, remark)
		kt_doc_note(doc, "%s", *remark);
}

/* A recursive function's total takes each stack once. */
static struct function_sums *sum_functions(const struct kt_calltree *tree)
{
	struct function_sums *sums = calloc(tree->functions.len, sizeof(*sums));
	KT_AUTO_FREE u32 *chain = calloc(tree->nodes.len, sizeof(*chain));
	const struct kt_call_node *nodes = tree->nodes.items;

	if (!sums || !chain) {
		free(sums);
		return NULL;
	}
	for (u32 i = 0; (i = kt_calltree_next(tree, i));) {
		struct function_sums *sum = &sums[nodes[i].function];
		struct function_sums *owner = &sums[nodes[owner_of(tree, i)].function];
		struct kt_call_before before = kt_calltree_before(tree, i);
		u32 depth = nodes[sum->counted].depth;

		chain[nodes[i].depth] = i;
		owner->self += nodes[i].self;
		owner->self_before += before.self;
		if (sum->counted && depth < nodes[i].depth && chain[depth] == sum->counted)
			continue;
		sum->total += nodes[i].total;
		sum->total_before += before.total;
		sum->counted = i;
	}
	return sums;
}

static bool is_listed(const struct kt_call_function *function, const struct function_sums *sum)
{
	return sum->self || sum->self_before ||
	       (is_code(function) && (sum->total || sum->total_before));
}

static struct kt_cell change(u64 before, u64 after)
{
	return kt_cell_s64((s64)(after - before));
}

static struct kt_cell size_of_change(u64 before, u64 after)
{
	return kt_cell_u64(after > before ? after - before : before - after);
}

static void add_changes(const struct kt_calltree *tree, struct kt_doc *doc,
			const struct function_sums *sums, bool by_total, size_t limit)
{
	enum kt_column_type type = weight_type(tree);
	const struct kt_column columns[] = {
		{ "self_before", "SELF BEFORE", type },
		{ "self", "AFTER", type },
		{ "self_change", "CHANGE", type },
		{ "total_before", "TOTAL BEFORE", type },
		{ "total", "AFTER", type },
		{ "total_change", "CHANGE", type },
		{ "module_name", "MODULE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "function", "FUNCTION", KT_COL_TEXT, KT_COL_FUNCTION },
		{ "module", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "rank", NULL, type, KT_COL_DATA_ONLY | KT_COL_TEXT_ONLY },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "functions", "Largest changes", columns);

	for (size_t i = 1; i < tree->functions.len; i++) {
		const struct kt_call_function *function = &tree->functions.items[i];
		const struct function_sums *sum = &sums[i];

		if (is_listed(function, sum))
			kt_table_row(table, kt_cell_u64(sum->self_before), kt_cell_u64(sum->self),
				     change(sum->self_before, sum->self),
				     kt_cell_u64(sum->total_before), kt_cell_u64(sum->total),
				     change(sum->total_before, sum->total),
				     kt_cell_text(basename(function->module)),
				     kt_cell_text(function->name), kt_cell_text(function->module),
				     by_total ? size_of_change(sum->total_before, sum->total) :
						size_of_change(sum->self_before, sum->self));
	}
	kt_table_sort(table, "total", true);
	kt_table_sort(table, "rank", true);
	kt_table_limit(table, limit);
}

static void add_functions(const struct kt_calltree *tree, struct kt_doc *doc,
			  const struct function_sums *sums, bool by_total, size_t limit)
{
	const struct kt_column columns[] = {
		{ "self_percent", "SELF%", KT_COL_PERCENT },
		{ "self", "SELF", weight_type(tree) },
		{ "total_percent", "TOTAL%", KT_COL_PERCENT },
		{ "total", "TOTAL", weight_type(tree) },
		{ "module_name", "MODULE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "function", "FUNCTION", KT_COL_TEXT, KT_COL_FUNCTION },
		{ "module", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "functions", "Top functions", columns);

	for (size_t i = 1; i < tree->functions.len; i++) {
		const struct kt_call_function *function = &tree->functions.items[i];
		const struct function_sums *sum = &sums[i];

		if (is_listed(function, sum))
			kt_table_row(table, share(tree, sum->self), kt_cell_u64(sum->self),
				     share(tree, sum->total), kt_cell_u64(sum->total),
				     kt_cell_text(basename(function->module)),
				     kt_cell_text(function->name), kt_cell_text(function->module));
	}
	kt_table_sort(table, by_total ? "self" : "total", true);
	kt_table_sort(table, by_total ? "total" : "self", true);
	kt_table_limit(table, limit);
}

void kt_calltree_doc_functions(const struct kt_calltree *tree, struct kt_doc *doc, bool by_total,
			       size_t limit)
{
	KT_AUTO_FREE struct function_sums *sums = sum_functions(tree);

	if (!sums)
		doc->failed = true;
	else
		(tree->compared ? add_changes : add_functions)(tree, doc, sums, by_total, limit);
}

struct line_sums {
	u64 self, total;
	u32 counted; /* the stack last added to the total */
};

/* @lines is by place. */
static void sum_stack_lines(const struct kt_calltree *tree, const struct kt_call_weight *stack,
			    struct line_sums *lines)
{
	u32 owner = owner_of(tree, tree->paths.items[stack->path].node);

	for (u32 at = stack->path; at; at = tree->paths.items[at].parent) {
		const struct kt_call_path *path = &tree->paths.items[at];
		struct line_sums *sums = &lines[path->place];

		if (path->node != owner && !kt_calltree_place(tree, at)->file)
			continue;
		sums->self += path->node == owner ? stack->self : 0;
		sums->total += sums->counted != stack->path ? stack->self : 0;
		sums->counted = stack->path;
	}
}

void kt_calltree_doc_lines(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit)
{
	const struct kt_column columns[] = {
		{ "self_percent", "SELF%", KT_COL_PERCENT },
		{ "self", "SELF", weight_type(tree) },
		{ "total_percent", "TOTAL%", KT_COL_PERCENT },
		{ "total", "TOTAL", weight_type(tree) },
		{ "place", "LINE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "function", "FUNCTION", KT_COL_TEXT, KT_COL_FUNCTION },
		{ "file", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "line", NULL, KT_COL_INT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "lines", "Top source lines", columns);
	KT_AUTO_FREE struct line_sums *lines = calloc(tree->places.len, sizeof(*lines));
	KT_AUTO_BUF struct kt_buf place = { 0 };

	if (!lines) {
		doc->failed = true;
		return;
	}
	kt_map_for_each(&tree->weights, struct kt_call_weight, stack)
		sum_stack_lines(tree, stack, lines);
	kt_vec_for_each(&tree->places, key) {
		const struct line_sums *sums = &lines[key - tree->places.items];

		if (!sums->total)
			continue;
		place.len = 0;
		kt_buf_printf(&place, "%s:%u", key->file ? basename(key->file) : "", key->line);
		kt_table_row(table, share(tree, sums->self), kt_cell_u64(sums->self),
			     share(tree, sums->total), kt_cell_u64(sums->total),
			     key->file ? kt_cell_text(kt_buf_str(&place)) : kt_cell_none(),
			     kt_cell_text(tree->functions.items[key->function].name),
			     key->file ? kt_cell_text(key->file) : kt_cell_none(),
			     key->file ? kt_cell_u64(key->line) : kt_cell_none());
	}
	kt_table_sort(table, "total", true);
	kt_table_sort(table, "self", true);
	kt_table_limit(table, limit);
}

static bool weighs(u64 part, u64 whole, double percent)
{
	return part && 100.0 * (double)part >= percent * (double)whole;
}

void kt_calltree_doc_tree(const struct kt_calltree *tree, struct kt_doc *doc, const char *key,
			  const char *title, double min_percent)
{
	unsigned int unless_compared = tree->compared ? 0 : KT_COL_DATA_ONLY | KT_COL_TEXT_ONLY;
	const struct kt_column columns[] = {
		{ "total_percent", "TOTAL%", KT_COL_PERCENT },
		{ "total", "TOTAL", weight_type(tree) },
		{ "total_change", "CHANGE", weight_type(tree), unless_compared },
		{ "self", "SELF", weight_type(tree) },
		{ "function", "FUNCTION", KT_COL_TEXT, KT_COL_INDENT | KT_COL_FUNCTION },
		{ "module", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "inlined", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, key, title, columns);

	for (u32 i = 0; (i = kt_calltree_next(tree, i));) {
		const struct kt_call_node *node = &tree->nodes.items[i];
		u64 before = kt_calltree_before(tree, i).total;
		struct kt_row *row;

		if (!weighs(node->total, tree->nodes.items->total, min_percent) &&
		    !weighs(before, kt_calltree_before(tree, 0).total, min_percent))
			continue;
		row = kt_table_row(table, share(tree, node->total), kt_cell_u64(node->total),
				   change(before, node->total), kt_cell_u64(node->self),
				   kt_cell_text(function_of(tree, i)->name),
				   kt_cell_text(function_of(tree, i)->module),
				   kt_cell_bool(node->inlined));
		if (row)
			row->depth = node->depth - 1;
	}
	kt_table_sort(table, "total", true);
}

/* A line for each frame, from the owner of the wait outwards. */
static void describe_wait(const struct kt_calltree *tree, u32 wait, struct kt_buf *out)
{
	u32 node = owner_of(tree, wait);

	for (int i = 0; is_code(function_of(tree, node)); i++) {
		const char *name = i < WAIT_FRAMES ? function_of(tree, node)->name : "...";

		if (i)
			kt_buf_putc(out, '\n');
		kt_escape_terminal(out, name, strlen(name));
		if (i == WAIT_FRAMES || kt_streq(name, "main"))
			break;
		node = tree->nodes.items[node].parent;
	}
}

static const char *task_of(const struct kt_calltree *tree, u32 node)
{
	u32 below = node;

	while (tree->nodes.items[node].parent) {
		below = node;
		node = tree->nodes.items[node].parent;
	}
	return function_of(tree, tree->grouped ? below : node)->name;
}

void kt_calltree_doc_waits(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit)
{
	const struct kt_column columns[] = {
		{ "percent", "TIME%", KT_COL_PERCENT },
		{ "time", "TIME", weight_type(tree) },
		{ "task", "TASK", KT_COL_TEXT },
		{ "wait", "WAIT", KT_COL_TEXT },
		{ NULL },
	};
	KT_AUTO_BUF struct kt_buf stack = { 0 };
	struct kt_table *table = NULL;

	for (u32 i = 1; i < tree->nodes.len; i++) {
		const struct kt_call_node *node = &tree->nodes.items[i];
		struct kt_row *row;

		if (function_of(tree, i)->kind != KT_FRAME_WAIT || !node->self)
			continue;
		if (!table)
			table = kt_doc_table(doc, "waits", "Longest waits, by stack", columns);
		row = kt_table_row(table, share(tree, node->self), kt_cell_u64(node->self),
				   kt_cell_text(task_of(tree, i)),
				   kt_cell_text(function_of(tree, i)->name));
		if (row)
			row->tag = i;
	}
	if (!table)
		return;
	kt_table_sort(table, "time", true);
	while (limit > 1 && (limit > table->rows.len ||
			     table->rows.items[limit - 1]->cells[0].real < MIN_WAIT_PERCENT))
		limit = kt_min(limit - 1, table->rows.len);
	kt_table_limit(table, limit);
	kt_vec_for_each(&table->rows, row) {
		stack.len = 0;
		describe_wait(tree, (u32)(*row)->tag, &stack);
		if (stack.len)
			kt_row_detail(table, *row, kt_buf_str(&stack));
	}
}

void kt_calltree_doc_threads(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit)
{
	static const struct kt_column columns[] = {
		{ "tid", "TID", KT_COL_INT },
		{ "lifetime_ns", "LIFETIME", KT_COL_TIME },
		{ "running_ns", "RUNNING", KT_COL_TIME },
		{ "runnable_ns", "RUNNABLE", KT_COL_TIME },
		{ "throttled_ns", "THROTTLED", KT_COL_TIME },
		{ "blocked_ns", "BLOCKED", KT_COL_TIME },
		{ "comm", "TASK", KT_COL_TEXT },
		{ NULL },
	};
	struct kt_table *table;

	if (!tree->threads.len)
		return;
	table = kt_doc_table(doc, "threads", "Threads", columns);
	kt_vec_for_each(&tree->threads, thread)
		kt_table_row(table, kt_cell_s64(thread->tid),
			     kt_cell_u64(thread->running + thread->runnable + thread->throttled +
					 thread->blocked),
			     kt_cell_u64(thread->running), kt_cell_u64(thread->runnable),
			     kt_cell_u64(thread->throttled), kt_cell_u64(thread->blocked),
			     kt_cell_text(thread->comm));
	kt_table_sort(table, "lifetime_ns", true);
	kt_table_limit(table, limit);
}
