/* Callgrind's format, for KCachegrind: each function's weight by line, and its calls. */
#include "base/escape.h"
#include "report/calltree/formats.h"

/* A line of a function: its own weight, or with a @callee that of the calls there. */
struct cost {
	u32 function, callee, line;
	const char *file;
	u64 weight, count;
};

struct writer {
	const struct kt_calltree *tree;
	struct kt_buf *out;
	KT_VEC(struct cost) costs;
	struct kt_map known;
	struct kt_map objects, files, functions; /* each name to its number */
};

static void add_cost(struct writer *writer, u32 path, u32 callee, u64 weight, u64 count)
{
	const struct kt_call_place *at = kt_calltree_place(writer->tree, path);
	u32 function = at->function;
	const u64 key[] = { (u64)function << 32 | callee, at->line, (uintptr_t)at->file };
	size_t *known = kt_map_put(&writer->known, key, sizeof(key));

	if (known && !*known &&
	    !kt_vec_push(&writer->costs, (struct cost){ function, callee, at->line, at->file }))
		*known = writer->costs.len;
	if (!known || !*known) {
		writer->out->failed = true;
		return;
	}
	writer->costs.items[*known - 1].weight += weight;
	writer->costs.items[*known - 1].count += count;
}

/* For each node, whether its function is among its callers too. NULL if memory runs out. */
static bool *find_recursion(const struct kt_calltree *tree)
{
	KT_AUTO_FREE u32 *active = calloc(tree->functions.len, sizeof(*active));
	bool *recurs = active ? calloc(tree->nodes.len, sizeof(*recurs)) : NULL;
	const struct kt_call_node *nodes = tree->nodes.items;

	for (u32 last = 0, i = 0; recurs && (i = kt_calltree_next(tree, i)); last = i) {
		for (; last != nodes[i].parent; last = nodes[last].parent)
			active[nodes[last].function]--;
		recurs[i] = active[nodes[i].function]++;
	}
	return recurs;
}

/* Readers add up the calls to a function, so a recursive one has its count but no weight. */
static void gather(struct writer *writer)
{
	const struct kt_calltree *tree = writer->tree;
	const struct kt_call_weight none = { 0 };
	KT_AUTO_FREE struct cost *below = calloc(tree->paths.len, sizeof(*below));
	KT_AUTO_FREE bool *recurs = find_recursion(tree);

	writer->out->failed |= !below || !recurs;
	for (size_t i = tree->paths.len; below && recurs && --i;) {
		const struct kt_call_path *path = &tree->paths.items[i];
		const struct kt_call_weight *own = kt_map_get_int(&tree->weights, i) ?: &none;
		u64 weight = below[i].weight + own->self, count = below[i].count + own->count;

		below[path->parent].weight += weight;
		below[path->parent].count += count;
		if (own->self)
			add_cost(writer, (u32)i, 0, own->self, 0);
		if (path->parent && count)
			add_cost(writer, path->parent, tree->nodes.items[path->node].function,
				 recurs[path->node] ? 0 : weight,
				 tree->counts_calls ? own->count : count);
	}
}

/* A name is written out once, and then goes by its number. */
static void put_name(struct writer *writer, const char *key, struct kt_map *names, const char *name)
{
	size_t *number;

	name = name && *name ? name : "???";
	number = kt_map_put_str(names, name);
	if (!number) {
		writer->out->failed = true;
		return;
	}
	kt_buf_printf(writer->out, "%s=(%zu)%s", key, *number ?: names->len, *number ? "" : " ");
	if (!*number)
		kt_escape_terminal(writer->out, name, strlen(name));
	*number = *number ?: names->len;
	kt_buf_putc(writer->out, '\n');
}

static void put_function(struct writer *writer, u32 index, bool called)
{
	const struct kt_call_function *function = &writer->tree->functions.items[index];

	put_name(writer, called ? "cob" : "\nob", &writer->objects, function->module);
	put_name(writer, called ? "cfi" : "fl", &writer->files, function->file);
	put_name(writer, called ? "cfn" : "fn", &writer->functions, function->name);
}

static int by_place(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	return kt_cmp(a->function, b->function) ?:
		       kt_cmp(a->line, b->line) ?:
						  kt_cmp(a->callee, b->callee);
}

/* Readers take a function to have one file, so the few lines from others have no number. */
static void put_costs(struct writer *writer)
{
	u32 current = 0;

	kt_vec_sort(&writer->costs, by_place);
	kt_vec_for_each(&writer->costs, cost) {
		const char *file = writer->tree->functions.items[cost->function].file;

		if (cost->function != current)
			put_function(writer, current = cost->function, false);
		if (cost->callee) {
			put_function(writer, cost->callee, true);
			/* A call that never returned is not counted, but 0 would mean no call. */
			kt_buf_printf(writer->out, "calls=%" PRIu64 " 0\n", cost->count ?: 1);
		}
		kt_buf_printf(writer->out, "%u %" PRIu64 "\n",
			      file && cost->file && kt_streq(file, cost->file) ? cost->line : 0,
			      cost->weight);
	}
}

static void put_header(struct kt_buf *out, const char *start, const char *text)
{
	kt_buf_puts(out, start);
	kt_escape_terminal(out, text, strlen(text));
	kt_buf_putc(out, '\n');
}

void kt_calltree_callgrind(const struct kt_calltree *tree, struct kt_buf *out)
{
	struct writer writer = { tree, out };
	const char *unit = kt_weight_name(tree->unit);

	writer.known = writer.objects = writer.files = writer.functions = KT_MAP(size_t);
	put_header(out, "# callgrind format\nversion: 1\ncreator: ktrace\ncmd: ", tree->title);
	if (!tree->counts_calls)
		put_header(out, "desc: Calls: ", "counts are of stacks, not of calls");
	kt_vec_for_each(&tree->remarks, remark)
		put_header(out, "desc: Note: ", *remark);
	kt_buf_printf(out, "positions: line\nevent: %s", unit);
	put_header(out, " : ", tree->what);
	kt_buf_printf(out, "events: %s\nsummary: %" PRIu64 "\n", unit, tree->nodes.items->total);
	gather(&writer);
	put_costs(&writer);
	kt_vec_fini(&writer.costs);
	kt_map_fini(&writer.known);
	kt_map_fini(&writer.objects);
	kt_map_fini(&writer.files);
	kt_map_fini(&writer.functions);
}
