#include "report/calltree/calltree.h"

#include "report/code/samples.h"

/* Past this size, the short cut from addresses to paths starts afresh. */
#define MAX_KNOWN_STACK_BYTES ((size_t)4 << 20)

/*
 * Strings are interned, so keys hold their addresses. Each value is an index, 0 until set.
 * The rest of a stack that leaves the known ones is added in a row. So most nodes and paths come
 * straight after their parents, where they are found without being in a map.
 */
struct kt_calltree_index {
	struct kt_map strings, functions, places, nodes, paths, lanes;
	struct kt_map frames; /* from a trace's frame to its place */
	struct kt_map stacks; /* from addresses to their path */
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
	    kt_vec_extend(&tree->places, 1) || kt_vec_extend(&tree->nodes, 1) ||
	    kt_vec_extend(&tree->paths, 1)) {
		kt_calltree_free(tree);
		return NULL;
	}
	*tree->index =
		(struct kt_calltree_index){ KT_MAP(u32), KT_MAP(u32), KT_MAP(u32), KT_MAP(u32),
					    KT_MAP(u32), KT_MAP(u32), KT_MAP(u32), KT_MAP(u32) };
	tree->weights = KT_MAP(struct kt_call_weight);
	return tree;
}

void kt_calltree_free(struct kt_calltree *tree)
{
	if (!tree)
		return;
	if (tree->index) {
		kt_map_fini(&tree->index->strings);
		kt_map_fini(&tree->index->functions);
		kt_map_fini(&tree->index->places);
		kt_map_fini(&tree->index->nodes);
		kt_map_fini(&tree->index->paths);
		kt_map_fini(&tree->index->lanes);
		kt_map_fini(&tree->index->frames);
		kt_map_fini(&tree->index->stacks);
		kt_buf_fini(&tree->index->key);
	}
	kt_vec_fini(&tree->functions);
	kt_vec_fini(&tree->places);
	kt_vec_fini(&tree->nodes);
	kt_vec_fini(&tree->paths);
	kt_map_fini(&tree->weights);
	kt_vec_fini(&tree->before);
	kt_vec_fini(&tree->moments);
	kt_vec_fini(&tree->lanes);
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

static u32 find_place(struct kt_calltree *tree, const struct kt_frame *frame)
{
	const char *file = frame->file ? intern(tree, frame->file) : NULL;
	struct kt_call_place place = { find_function(tree, frame, file), frame->line, file };
	u32 *index =
		place.function ? kt_map_put(&tree->index->places, &place, sizeof(place)) : NULL;

	if (index && !*index && !kt_vec_push(&tree->places, place))
		*index = (u32)tree->places.len - 1;
	return index ? *index : 0;
}

static u32 known_child(const struct kt_map *children, size_t count, u32 parent, u32 key)
{
	const u32 *index =
		parent + 1 < count ? kt_map_get_int(children, (u64)parent << 32 | key) : NULL;

	return index ? *index : 0;
}

/* Whether the child that is about to be added at @index can be found again. */
static bool note_child(struct kt_map *children, size_t index, u32 parent, u32 key)
{
	u32 *entry;

	if (!key || index >= INT32_MAX)
		return false;
	if (index == parent + 1)
		return true;
	entry = kt_map_put_int(children, (u64)parent << 32 | key);
	if (entry)
		*entry = (u32)index;
	return entry;
}

static u32 find_node(struct kt_calltree *tree, u32 parent, u32 function, bool inlined)
{
	const struct kt_call_node *next = &tree->nodes.items[parent + 1];
	size_t count = tree->nodes.len;
	u32 depth = tree->nodes.items[parent].depth + 1, known;

	if (parent + 1 < count && next->parent == parent && next->function == function)
		return parent + 1;
	known = known_child(&tree->index->nodes, count, parent, function);
	if (known || kt_vec_reserve(&tree->nodes, count + 1) ||
	    !note_child(&tree->index->nodes, count, parent, function))
		return known;
	tree->nodes.items[count] =
		(struct kt_call_node){ function, parent, .depth = depth, .inlined = inlined };
	return (u32)tree->nodes.len++;
}

static u32 find_flat_node(struct kt_calltree *tree, u32 function, bool inlined)
{
	struct kt_call_node node = { function, .depth = 1, .inlined = inlined };
	u32 *index =
		function ? kt_map_put_int(&tree->index->nodes, (u64)function << 1 | inlined) : NULL;

	if (index && !*index && !kt_vec_push(&tree->nodes, node))
		*index = (u32)tree->nodes.len - 1;
	return index ? *index : 0;
}

static u32 find_path(struct kt_calltree *tree, u32 parent, u32 place, bool inlined)
{
	const struct kt_call_path *next = &tree->paths.items[parent + 1];
	size_t count = tree->paths.len;
	u32 function = tree->places.items[place].function, known, node;

	if (parent + 1 < count && next->parent == parent && next->place == place)
		return parent + 1;
	known = known_child(&tree->index->paths, count, parent, place);
	if (known)
		return known;
	node = tree->flat ? find_flat_node(tree, function, inlined) :
			    find_node(tree, tree->paths.items[parent].node, function, inlined);
	if (!node || kt_vec_reserve(&tree->paths, count + 1) ||
	    !note_child(&tree->index->paths, count, parent, place))
		return 0;
	tree->paths.items[count] = (struct kt_call_path){ parent, node, place };
	return (u32)tree->paths.len++;
}

/* *@place is that of @frame, or 0 until it has been looked up. */
static int enter(struct kt_calltree *tree, u32 *path, const struct kt_frame *frame, u32 *place)
{
	u32 found;

	*place = *place ?: find_place(tree, frame);
	found = find_path(tree, *path, *place, frame->inlined);
	*path = found ?: *path;
	return found ? 0 : -ENOMEM;
}

int kt_calltree_enter(struct kt_calltree *tree, u32 *path, const struct kt_frame *frame)
{
	return enter(tree, path, frame, &(u32){ 0 });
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

/* A trace's frames last as long as it does, so their addresses tell them apart. */
static int enter_addresses(struct kt_calltree *tree, u32 *path, struct kt_trace *trace, int tid,
			   const struct kt_stack *stack, bool *lasting)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];

	for (size_t i = kt_stack_frames(trace, tid, stack, frames, ARRAY_SIZE(frames)); i--;) {
		u32 *place = kt_map_put_int(&tree->index->frames, (uintptr_t)frames[i]);

		if (!place || enter(tree, path, frames[i], place))
			return -ENOMEM;
		/* A JIT puts new code at old addresses, and no mapping changes. */
		*lasting &= frames[i]->kind != KT_FRAME_JIT;
	}
	return 0;
}

int kt_calltree_enter_stack(struct kt_calltree *tree, u32 *path, struct kt_trace *trace, int tid,
			    const struct kt_stack *stack)
{
	const struct kt_task *task = stack->nr_user ? kt_procs_find(trace->procs, tid) : NULL;
	const u64 context[] = { (u64)*path << 32 | stack->nr_kernel, (uintptr_t)trace,
				task ? kt_task_mappings_version(task) : 0 };
	struct kt_buf *key = &tree->index->key;
	bool lasting = true;
	u32 *known;
	int rc = 0;

	if (tree->index->stacks.bytes >= MAX_KNOWN_STACK_BYTES)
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
		rc = enter_addresses(tree, path, trace, tid, stack, &lasting);
	*known = rc || !lasting ? 0 : *path;
	return rc;
}

int kt_calltree_enter_record(struct kt_calltree *tree, u32 *path, const struct kt_record *rec)
{
	int rc = kt_calltree_enter_name(tree, path, kt_record_comm(rec), KT_FRAME_LABEL);

	return rc || !rec->stack ?
		       rc :
		       kt_calltree_enter_stack(tree, path, rec->trace, rec->tid, rec->stack);
}

struct kt_call_weight *kt_calltree_add(struct kt_calltree *tree, u32 path, u64 weight)
{
	struct kt_call_weight *stack = kt_map_put_int(&tree->weights, path);

	if (!stack)
		return NULL;
	*stack = (struct kt_call_weight){ path, stack->self + weight, stack->count + 1 };
	tree->nodes.items[tree->paths.items[path].node].self += weight;
	tree->nr_stacks++;
	return stack;
}

int kt_calltree_add_at(struct kt_calltree *tree, u32 path, u64 weight, struct kt_call_time when)
{
	struct kt_call_moment moment = { when.ts, when.span, weight, tree->paths.items[path].node };
	struct kt_call_lane lane = { .tid = when.tid };
	u32 *number; /* of the lane, from 1 */

	if (!kt_calltree_add(tree, path, weight))
		return -ENOMEM;
	if (!tree->timed || !weight)
		return 0;
	lane.comm = intern(tree, when.comm);
	number = kt_map_put_int(&tree->index->lanes, (u32)when.tid);
	if (!lane.comm || !number || (!*number && kt_vec_push(&tree->lanes, lane)))
		return -ENOMEM;
	*number = *number ?: (u32)tree->lanes.len;
	moment.lane = *number - 1;
	tree->lanes.items[moment.lane] = lane;
	return kt_vec_push(&tree->moments, moment);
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
		if (!twins[i] || kt_vec_extend(&tree->before, tree->nodes.len))
			return -ENOMEM;
		tree->before.items[twins[i]].self += node->self;
		tree->before.items[twins[i]].total += node->self;
	}
	if (kt_vec_extend(&tree->before, tree->nodes.len))
		return -ENOMEM;
	for (size_t i = tree->nodes.len - 1; i; i--)
		tree->before.items[tree->nodes.items[i].parent].total +=
			tree->before.items[i].total;
	tree->compared = true;
	return 0;
}

struct ranked {
	const char *name;
	u32 node;
};

typedef KT_VEC(struct ranked) ranking;

static int by_name_descending(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return strcmp(b->name, a->name) ?: kt_cmp(b->node, a->node);
}

static int sort_children(struct kt_calltree *tree, struct kt_call_node *parent, ranking *order)
{
	struct kt_call_node *nodes = tree->nodes.items;

	order->len = 0;
	for (u32 i = parent->child; i; i = nodes[i].sibling)
		if (kt_vec_push(order, (struct ranked){
					       tree->functions.items[nodes[i].function].name, i }))
			return -ENOMEM;
	kt_vec_sort(order, by_name_descending);
	parent->child = 0;
	kt_vec_for_each(order, it) {
		nodes[it->node].sibling = parent->child;
		parent->child = it->node;
	}
	return 0;
}

/* Each stack counts once for each function in it. */
static int add_flat_totals(struct kt_calltree *tree)
{
	KT_AUTO_FREE u32 *counted = calloc(tree->functions.len, sizeof(*counted));
	const struct kt_call_path *paths = tree->paths.items;

	if (!counted)
		return -ENOMEM;
	kt_map_for_each(&tree->weights, struct kt_call_weight, stack) {
		for (u32 at = stack->path; at; at = paths[at].parent) {
			struct kt_call_node *node = &tree->nodes.items[paths[at].node];

			if (at != stack->path && counted[node->function] != stack->path)
				node->total += stack->self;
			counted[node->function] = stack->path;
		}
	}
	return 0;
}

int kt_calltree_finish(struct kt_calltree *tree)
{
	struct kt_call_node *nodes = tree->nodes.items;
	KT_AUTO_VEC ranking order = { 0 };

	kt_vec_for_each(&tree->nodes, node) {
		node->total = node->self;
		node->child = 0;
	}
	for (u32 i = (u32)tree->nodes.len; i--;) {
		struct kt_call_node *node = &nodes[i], *parent = &nodes[node->parent];

		if (nodes[node->child].sibling && sort_children(tree, node, &order))
			return -ENOMEM;
		if (!i)
			break;
		parent->total += node->total;
		node->sibling = parent->child;
		parent->child = i;
	}
	return tree->flat ? add_flat_totals(tree) : 0;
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
		const struct kt_call_function *here = kt_calltree_function(tree, chain[i]);

		if (here->kind != KT_FRAME_LABEL && kt_streq(here->name, function))
			found = (ptrdiff_t)i;
	}
	return found;
}

struct copy {
	const struct kt_calltree *from;
	struct kt_calltree *to;
	u32 *places;	   /* of @to, by those of @from */
	KT_VEC(u32) chain; /* one stack's paths, innermost first */
};

static int copy_stack(struct copy *copy, const struct kt_call_weight *stack, const char *function,
		      enum direction direction)
{
	const struct kt_calltree *from = copy->from;
	u32 path = 0;
	ptrdiff_t at;

	copy->chain.len = 0;
	for (u32 step = stack->path; step; step = from->paths.items[step].parent)
		if (kt_vec_push(&copy->chain, step))
			return -ENOMEM;
	at = starting_point(from, copy->chain.items, copy->chain.len, function, direction);
	for (; at >= 0 && (size_t)at < copy->chain.len; at += direction == UP ? 1 : -1) {
		const struct kt_call_path *step = &from->paths.items[copy->chain.items[at]];
		struct kt_frame frame = frame_of(from, &from->nodes.items[step->node]);

		frame.file = from->places.items[step->place].file;
		frame.line = from->places.items[step->place].line;
		if (enter(copy->to, &path, &frame, &copy->places[step->place]))
			return -ENOMEM;
	}
	return !path || kt_calltree_add(copy->to, path, stack->self) ? 0 : -ENOMEM;
}

static struct kt_calltree *derive(const struct kt_calltree *from, const char *function,
				  enum direction direction)
{
	KT_AUTO_FREE u32 *places = calloc(from->places.len, sizeof(*places));
	struct copy copy = { from, kt_calltree_new(from->title, from->what, from->unit), places };
	int rc = copy.to && places ? 0 : -ENOMEM;

	kt_map_for_each(&from->weights, struct kt_call_weight, stack)
		if (!rc && stack->self)
			rc = copy_stack(&copy, stack, function, direction);
	kt_vec_fini(&copy.chain);
	if (!rc && !kt_calltree_finish(copy.to))
		return copy.to;
	kt_calltree_free(copy.to);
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
