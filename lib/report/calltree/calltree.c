#include "report/calltree/calltree.h"

#include "report/code/samples.h"

/* Past this many distinct stacks, the short cut from addresses to paths starts afresh. */
#define MAX_KNOWN_STACKS 65536

/* Strings are interned, so keys hold their addresses. Each value is an index, 0 until set. */
struct kt_calltree_index {
	struct kt_map strings, functions, nodes, paths, stacks;
	struct kt_buf key;
};

static const char *intern(struct kt_calltree *tree, const char *text)
{
	void *entry = kt_map_put_str(&tree->index->strings, text);

	return entry ? kt_map_key(&tree->index->strings, entry, NULL) : NULL;
}

struct kt_calltree *kt_calltree_new(const char *title, const char *what, enum kt_weight unit)
{
	struct kt_call_function root = { .name = "all", .module = "", .kind = KT_FRAME_LABEL };
	struct kt_calltree *tree = calloc(1, sizeof(*tree));

	if (!tree)
		return NULL;
	tree->unit = unit;
	tree->title = kt_arena_strdup(&tree->arena, title);
	tree->what = kt_arena_strdup(&tree->arena, what);
	tree->index = kt_arena_new(&tree->arena, struct kt_calltree_index);
	if (!tree->title || !tree->what || !tree->index || kt_vec_push(&tree->functions, root) ||
	    kt_vec_extend(&tree->nodes, 1) || kt_vec_extend(&tree->paths, 1)) {
		kt_calltree_free(tree);
		return NULL;
	}
	*tree->index = (struct kt_calltree_index){ KT_MAP(u32), KT_MAP(u32), KT_MAP(u32),
						   KT_MAP(u32), KT_MAP(u32) };
	return tree;
}

void kt_calltree_free(struct kt_calltree *tree)
{
	if (!tree)
		return;
	if (tree->index) {
		kt_map_fini(&tree->index->strings);
		kt_map_fini(&tree->index->functions);
		kt_map_fini(&tree->index->nodes);
		kt_map_fini(&tree->index->paths);
		kt_map_fini(&tree->index->stacks);
		kt_buf_fini(&tree->index->key);
	}
	kt_vec_fini(&tree->functions);
	kt_vec_fini(&tree->nodes);
	kt_vec_fini(&tree->paths);
	kt_vec_fini(&tree->moments);
	kt_vec_fini(&tree->threads);
	kt_vec_fini(&tree->remarks);
	kt_samples_free(tree->samples);
	kt_arena_fini(&tree->arena);
	free(tree);
}

/* The finders add what is missing, and return 0 if memory runs out. */
static u32 find_function(struct kt_calltree *tree, const struct kt_frame *frame, const char *file)
{
	struct kt_call_function function = { intern(tree, frame->function),
					     intern(tree, frame->module), file, frame->kind };
	const u64 key[] = { (uintptr_t)function.name, (uintptr_t)function.module, frame->kind };
	u32 *index = kt_map_put(&tree->index->functions, key, sizeof(key));

	if (!index || !function.name || !function.module)
		return 0;
	if (!*index && !kt_vec_push(&tree->functions, function))
		*index = (u32)tree->functions.len - 1;
	return *index;
}

static u32 find_node(struct kt_calltree *tree, u32 parent, u32 function, bool inlined)
{
	u32 *index =
		function ? kt_map_put_int(&tree->index->nodes, (u64)parent << 32 | function) : NULL;
	struct kt_call_node node = { .function = function,
				     .parent = parent,
				     .depth = tree->nodes.items[parent].depth + 1,
				     .inlined = inlined };

	if (index && !*index && !kt_vec_push(&tree->nodes, node))
		*index = (u32)tree->nodes.len - 1;
	return index ? *index : 0;
}

int kt_calltree_enter(struct kt_calltree *tree, u32 *path, const struct kt_frame *frame)
{
	const char *file = frame->file ? intern(tree, frame->file) : NULL;
	u32 node = find_node(tree, tree->paths.items[*path].node, find_function(tree, frame, file),
			     frame->inlined);
	struct kt_call_path step = { *path, node, frame->line, file, 0 };
	const u64 key[] = { (u64)*path << 32 | node, frame->line, (uintptr_t)file };
	u32 *index = node ? kt_map_put(&tree->index->paths, key, sizeof(key)) : NULL;

	if (index && !*index && !kt_vec_push(&tree->paths, step))
		*index = (u32)tree->paths.len - 1;
	if (!index || !*index)
		return -ENOMEM;
	*path = *index;
	return 0;
}

int kt_calltree_enter_name(struct kt_calltree *tree, u32 *path, const char *name,
			   enum kt_frame_kind kind)
{
	struct kt_frame frame = { .function = name,
				  .module = kind == KT_FRAME_KERNEL ? "[kernel]" : "",
				  .kind = kind };

	return kt_calltree_enter(tree, path, &frame);
}

int kt_calltree_enter_frames(struct kt_calltree *tree, u32 *path,
			     const struct kt_frame *const *frames, size_t count)
{
	int rc = 0;

	while (!rc && count)
		rc = kt_calltree_enter(tree, path, frames[--count]);
	return rc;
}

int kt_calltree_enter_stack(struct kt_calltree *tree, u32 *path, struct kt_trace *trace, int tid,
			    const struct kt_stack *stack)
{
	const struct kt_task *task = stack->nr_user ? kt_procs_find(trace->procs, tid) : NULL;
	const u64 context[] = { (u64)*path << 32 | stack->nr_kernel, (uintptr_t)trace,
				task ? kt_task_mappings_version(task) : 0 };
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	struct kt_buf *key = &tree->index->key;
	u32 *known;
	int rc = 0;

	if (tree->index->stacks.len >= MAX_KNOWN_STACKS)
		kt_map_fini(&tree->index->stacks);
	key->len = 0;
	kt_buf_add(key, context, sizeof(context));
	kt_buf_add(key, stack->kernel, stack->nr_kernel * sizeof(u64));
	kt_buf_add(key, stack->user, stack->nr_user * sizeof(u64));
	known = key->failed ? NULL : kt_map_put(&tree->index->stacks, key->data, key->len);
	if (!known)
		return -ENOMEM;
	if (*known)
		*path = *known;
	else
		rc = kt_calltree_enter_frames(
			tree, path, frames,
			kt_stack_frames(trace, tid, stack, frames, ARRAY_SIZE(frames)));
	*known = rc ? 0 : *path;
	return rc;
}

int kt_calltree_enter_record(struct kt_calltree *tree, u32 *path, const struct kt_record *rec)
{
	int rc = kt_calltree_enter_name(tree, path, kt_record_comm(rec), KT_FRAME_LABEL);

	return rc || !rec->stack ?
		       rc :
		       kt_calltree_enter_stack(tree, path, rec->trace, rec->tid, rec->stack);
}

void kt_calltree_add(struct kt_calltree *tree, u32 path, u64 weight)
{
	tree->paths.items[path].self += weight;
	tree->paths.items[path].count++;
	tree->nodes.items[tree->paths.items[path].node].self += weight;
	tree->nr_stacks++;
}

int kt_calltree_add_at(struct kt_calltree *tree, u32 path, u64 weight, u64 ts, u64 span)
{
	struct kt_call_moment moment = { ts, span, weight, tree->paths.items[path].node };

	kt_calltree_add(tree, path, weight);
	return tree->timed && weight ? kt_vec_push(&tree->moments, moment) : 0;
}

void kt_calltree_date(struct kt_calltree *tree, struct kt_trace *trace, u64 first_ts, u64 last_ts)
{
	u64 start = (u64)kt_trace_note_int(trace, KT_NOTE_START, (s64)first_ts);
	u64 end = (u64)kt_trace_note_int(trace, KT_NOTE_END, (s64)last_ts);
	u64 epoch = (u64)kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);

	if (trace->counts_ticks)
		return;
	tree->began = epoch ? epoch + start : 0;
	tree->duration = end > start ? end - start : 0;
}

static struct kt_frame frame_of(const struct kt_calltree *tree, const struct kt_call_node *node)
{
	const struct kt_call_function *function = &tree->functions.items[node->function];

	return (struct kt_frame){ .function = function->name,
				  .module = function->module,
				  .file = function->file,
				  .kind = function->kind,
				  .inlined = node->inlined };
}

/* The root's child, if it has just one and that is a task's name; else 0. */
static u32 only_task(const struct kt_calltree *tree)
{
	u32 found = 0;

	for (u32 i = 1; i < tree->nodes.len; i++) {
		const struct kt_call_node *node = &tree->nodes.items[i];

		if (node->parent)
			continue;
		if (found || tree->functions.items[node->function].kind != KT_FRAME_LABEL)
			return 0;
		found = i;
	}
	return found;
}

/* Two builds of a program may differ in their paths and names, so functions match by name. */
static u32 counterpart(struct kt_calltree *tree, const struct kt_map *by_name,
		       const struct kt_frame *frame)
{
	const u32 *same = kt_map_get_str(by_name, frame->function);
	const u64 key[] = { (uintptr_t)intern(tree, frame->function),
			    (uintptr_t)intern(tree, frame->module), frame->kind };

	if (same && tree->functions.items[*same].kind == frame->kind &&
	    !kt_map_get(&tree->index->functions, key, sizeof(key)))
		return *same;
	return find_function(tree, frame, frame->file ? intern(tree, frame->file) : NULL);
}

int kt_calltree_compare(struct kt_calltree *tree, const struct kt_calltree *before)
{
	KT_AUTO_FREE u32 *twins = calloc(before->nodes.len, sizeof(*twins));
	KT_AUTO_MAP struct kt_map by_name = KT_MAP(u32);
	u32 task = only_task(tree), task_before = task ? only_task(before) : 0;

	for (u32 i = 1; i < tree->functions.len; i++) {
		u32 *index = kt_map_put_str(&by_name, tree->functions.items[i].name);

		if (!index)
			return -ENOMEM;
		if (!*index || tree->functions.items[*index].kind == KT_FRAME_LABEL)
			*index = i;
	}
	if (!twins)
		return -ENOMEM;
	for (u32 i = 1; i < before->nodes.len; i++) {
		const struct kt_call_node *node = &before->nodes.items[i];
		struct kt_frame frame = frame_of(before, node);

		twins[i] = i == task_before ?
				   task :
				   find_node(tree, twins[node->parent],
					     counterpart(tree, &by_name, &frame), node->inlined);
		if (!twins[i])
			return -ENOMEM;
		tree->nodes.items[twins[i]].self_before += node->self;
	}
	tree->compared = true;
	return 0;
}

struct ranked {
	const struct kt_call_function *function;
	u32 node;
};

static int by_name_descending(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return strcmp(b->function->name, a->function->name) ?: kt_cmp(b->node, a->node);
}

int kt_calltree_finish(struct kt_calltree *tree)
{
	KT_AUTO_FREE struct ranked *order = calloc(tree->nodes.len, sizeof(*order));
	struct kt_call_node *nodes = tree->nodes.items;

	if (!order)
		return -ENOMEM;
	for (u32 i = 0; i < tree->nodes.len; i++) {
		nodes[i].total = nodes[i].self;
		nodes[i].total_before = nodes[i].self_before;
		nodes[i].child = 0;
		order[i] = (struct ranked){ &tree->functions.items[nodes[i].function], i };
	}
	for (size_t i = tree->nodes.len - 1; i; i--) {
		nodes[nodes[i].parent].total += nodes[i].total;
		nodes[nodes[i].parent].total_before += nodes[i].total_before;
	}
	qsort(order + 1, tree->nodes.len - 1, sizeof(*order), by_name_descending);
	for (size_t i = 1; i < tree->nodes.len; i++) {
		struct kt_call_node *node = &nodes[order[i].node];

		node->sibling = nodes[node->parent].child;
		nodes[node->parent].child = order[i].node;
	}
	return 0;
}

u32 kt_calltree_next(const struct kt_calltree *tree, u32 node)
{
	const struct kt_call_node *nodes = tree->nodes.items;

	if (nodes[node].child)
		return nodes[node].child;
	while (node && !nodes[node].sibling)
		node = nodes[node].parent;
	return nodes[node].sibling;
}

static const struct kt_call_function *function_at(const struct kt_calltree *tree, u32 path)
{
	return &tree->functions.items[tree->nodes.items[tree->paths.items[path].node].function];
}

enum direction {
	DOWN,
	UP,
};

/* @chain is one stack's paths, innermost first. Returns where in it to begin, or -1. */
static ptrdiff_t starting_point(const struct kt_calltree *tree, const u32 *chain, size_t count,
				const char *function, enum direction direction)
{
	ptrdiff_t found = -1;

	if (!function)
		return count ? 0 : -1;
	for (size_t i = 0; i < count && (found < 0 || direction == DOWN); i++) {
		const struct kt_call_function *here = function_at(tree, chain[i]);

		if (here->kind != KT_FRAME_LABEL && kt_streq(here->name, function))
			found = (ptrdiff_t)i;
	}
	return found;
}

static int copy_stack(struct kt_calltree *to, const struct kt_calltree *from, const u32 *chain,
		      size_t count, ptrdiff_t at, enum direction direction)
{
	u32 path = 0;

	for (; at >= 0 && (size_t)at < count; at += direction == UP ? 1 : -1) {
		const struct kt_call_path *step = &from->paths.items[chain[at]];
		struct kt_frame frame = frame_of(from, &from->nodes.items[step->node]);

		frame.file = step->file;
		frame.line = step->line;
		if (kt_calltree_enter(to, &path, &frame))
			return -ENOMEM;
	}
	if (path)
		kt_calltree_add(to, path, from->paths.items[chain[0]].self);
	return 0;
}

static struct kt_calltree *derive(const struct kt_calltree *from, const char *function,
				  enum direction direction)
{
	struct kt_calltree *tree = kt_calltree_new(from->title, from->what, from->unit);
	KT_VEC(u32) chain = { 0 };
	int rc = tree ? 0 : -ENOMEM;

	for (u32 leaf = 1; !rc && leaf < from->paths.len; leaf++) {
		if (!from->paths.items[leaf].self)
			continue;
		chain.len = 0;
		for (u32 path = leaf; !rc && path; path = from->paths.items[path].parent)
			rc = kt_vec_push(&chain, path);
		if (!rc)
			rc = copy_stack(
				tree, from, chain.items, chain.len,
				starting_point(from, chain.items, chain.len, function, direction),
				direction);
	}
	kt_vec_fini(&chain);
	if (!rc && !kt_calltree_finish(tree))
		return tree;
	kt_calltree_free(tree);
	return NULL;
}

struct kt_calltree *kt_calltree_invert(const struct kt_calltree *tree)
{
	return derive(tree, NULL, UP);
}

struct kt_calltree *kt_calltree_below(const struct kt_calltree *tree, const char *function)
{
	return derive(tree, function, DOWN);
}

struct kt_calltree *kt_calltree_above(const struct kt_calltree *tree, const char *function)
{
	return derive(tree, function, UP);
}

struct kt_text kt_calltree_weight_text(const struct kt_calltree *tree, u64 weight)
{
	if (tree->unit == KT_WEIGHT_NS)
		return kt_time_text(weight);
	return tree->unit == KT_WEIGHT_BYTES ? kt_size_text(weight) : kt_count_text(weight);
}

const char *kt_weight_name(enum kt_weight unit)
{
	static const char *const names[] = {
		[KT_WEIGHT_COUNT] = "count",
		[KT_WEIGHT_NS] = "nanoseconds",
		[KT_WEIGHT_BYTES] = "bytes",
	};

	return names[unit];
}
