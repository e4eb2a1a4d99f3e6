/* A heap profile in the format of Valgrind's Massif, for ms_print and massif-visualizer. */
#include "base/escape.h"
#include "base/file.h"
#include "report/heap/heap.h"

#define THRESHOLD 100 /* what holds less than one part in this many is not told apart */

/* What a site holds, and how far up its stack the tree has come. */
struct share {
	u64 bytes;
	u32 path;
	const struct kt_call_function *function; /* at @path; NULL at the top of the stack */
	const char *file;
	u32 line;
};

/* The shares that have one caller. */
struct group {
	u64 bytes;
	struct share *first;
	size_t count;
};

struct massif {
	const struct kt_heap *heap;
	struct kt_buf out;
	u64 least;
	size_t snapshots;
};

static void climb(const struct kt_calltree *tree, struct share *share)
{
	u32 path = tree->paths.items[share->path].parent;

	*share = (struct share){ share->bytes, path };
	if (!path || !tree->paths.items[path].parent) /* the latter is the task's name */
		return;
	share->function = kt_calltree_function(tree, path);
	share->file = kt_calltree_place(tree, path)->file;
	share->line = kt_calltree_place(tree, path)->line;
}

static int by_caller(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return kt_cmp((uintptr_t)a->function, (uintptr_t)b->function) ?:
		       kt_cmp(a->line, b->line)			      ?:
		       strcmp(a->file ?: "", b->file ?: "");
}

static int heavier_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return kt_cmp(b->bytes, a->bytes) ?: kt_cmp(a->first, b->first);
}

static void put_text(struct kt_buf *out, const char *text)
{
	kt_escape_terminal(out, text, strlen(text));
}

/* Frames have no address here, but readers expect one. */
static void put_frame(struct kt_buf *out, const struct share *share)
{
	kt_buf_puts(out, "0x0: ");
	put_text(out, share->function->name);
	kt_buf_puts(out, share->file ? " (" : " (in ");
	put_text(out, share->file ? basename(share->file) : share->function->module);
	if (share->file)
		kt_buf_printf(out, ":%u", share->line);
	kt_buf_puts(out, ")\n");
}

static void put_node(struct massif *m, const struct group *node, int depth)
{
	KT_AUTO_VEC KT_VEC(struct group) callers = { 0 };
	struct share own = node->count ? *node->first : (struct share){ 0 };
	size_t shown = 0;
	u64 rest = 0;

	for (size_t i = 0; i < node->count; i++)
		climb(m->heap->tree, &node->first[i]);
	if (node->count)
		qsort(node->first, node->count, sizeof(*node->first), by_caller);
	for (size_t i = 0; i < node->count; i++) {
		struct share *it = &node->first[i];

		if (!it->function)
			continue;
		if ((!callers.len || by_caller(it, it - 1)) &&
		    kt_vec_push(&callers, (struct group){ 0, it })) {
			m->out.failed = true;
			return;
		}
		kt_vec_last(&callers)->bytes += it->bytes;
		kt_vec_last(&callers)->count++;
	}
	kt_vec_sort(&callers, heavier_first);
	kt_vec_for_each(&callers, caller) {
		shown += caller->bytes >= m->least;
		rest += caller->bytes >= m->least ? 0 : caller->bytes;
	}
	kt_buf_printf(&m->out, "%*sn%zu: %" PRIu64 " ", depth, "", shown + !!rest, node->bytes);
	if (depth)
		put_frame(&m->out, &own);
	else
		kt_buf_puts(&m->out,
			    "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n");
	for (size_t i = 0; i < shown; i++)
		put_node(m, &callers.items[i], depth + 1);
	if (rest)
		kt_buf_printf(&m->out,
			      "%*sn0: %" PRIu64
			      " in %zu place%s below massif's threshold (1.00%%)\n",
			      depth + 1, "", rest, callers.len - shown,
			      callers.len - shown == 1 ? "," : "s, all");
}

static void put_tree(struct massif *m)
{
	const struct kt_heap_pool *pool = &m->heap->heap;
	const struct kt_calltree *tree = m->heap->tree;
	KT_AUTO_VEC KT_VEC(struct share) shares = { 0 };

	kt_map_for_each(&pool->sites, struct kt_heap_use, site) {
		u32 path = (u32)kt_map_key_int(&pool->sites, site);

		while (path && tree->nodes.items[tree->paths.items[path].node].inlined)
			path = tree->paths.items[path].parent;
		if (site->peak)
			m->out.failed |=
				kt_vec_push(&shares, (struct share){ site->peak, path }) != 0;
	}
	m->least = (pool->total.peak + THRESHOLD - 1) / THRESHOLD;
	put_node(m, &(struct group){ pool->total.peak, shares.items, shares.len }, 0);
}

static void put_snapshot(struct massif *m, u64 ns, u64 bytes, bool peak)
{
	kt_buf_printf(&m->out,
		      "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64
		      "\nmem_heap_B=%" PRIu64
		      "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
		      m->snapshots++, ns / NSEC_PER_MSEC, bytes, peak ? "peak" : "empty");
	if (peak)
		put_tree(m);
}

bool kt_massif_writes(const char *path)
{
	return kt_starts_with(basename(path), "massif.out");
}

int kt_massif_write(const struct kt_heap *heap, const char *command, const char *path,
		    struct kt_err *err)
{
	u64 peak_at = heap->heap.total.peak ? heap->heap.peak_ts - heap->start : 0;
	KT_AUTO_CLOSE int fd = kt_create_output(path, err);
	struct massif m = { heap };
	int rc;

	if (fd < 0)
		return fd;
	kt_buf_puts(&m.out, "desc: ktrace heap\ncmd: ");
	put_text(&m.out, command);
	kt_buf_puts(&m.out, "\ntime_unit: ms\n");
	put_snapshot(&m, 0, 0, false);
	for (size_t i = 0; i < heap->nr_slots; i++) {
		if (heap->heap.total.peak && i == peak_at / heap->slot_ns)
			put_snapshot(&m, peak_at, heap->heap.total.peak, true);
		else if (!i || i + 1 == heap->nr_slots ||
			 heap->highest[i] != heap->highest[i - 1] ||
			 heap->highest[i] != heap->highest[i + 1])
			put_snapshot(&m, i * heap->slot_ns, heap->highest[i], false);
	}
	rc = kt_buf_flush(&m.out, fd);
	kt_buf_fini(&m.out);
	return rc ? kt_fail(err, rc, "cannot write %s: %s", path, strerror(-rc)) : 0;
}
