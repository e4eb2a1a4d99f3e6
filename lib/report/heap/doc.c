/* A heap profile as tables, and as the weights of a call tree. */
#include "base/words.h"
#include "report/heap/heap.h"
#include "symbols/demangle.h"

#define CHART_ROWS 16
#define NAME_WIDTH 60
#define TEXT_FRAMES 6

static const struct measure {
	const char *name, *title;
	size_t offset;
	enum kt_weight unit;
} measures[] = {
	[KT_HEAP_ALLOCATED] = { "allocated", "Bytes allocated", offsetof(struct kt_heap_use, bytes),
				KT_WEIGHT_BYTES },
	[KT_HEAP_ALLOCATIONS] = { "allocations", "Allocations",
				  offsetof(struct kt_heap_use, allocations), KT_WEIGHT_COUNT },
	[KT_HEAP_PEAK] = { "peak", "Bytes held at the peak", offsetof(struct kt_heap_use, peak),
			   KT_WEIGHT_BYTES },
	[KT_HEAP_LEAKED] = { "leaked", "Bytes never freed", offsetof(struct kt_heap_use, leaked),
			     KT_WEIGHT_BYTES },
	[KT_HEAP_TEMPORARY] = { "temporary", "Temporary allocations",
				offsetof(struct kt_heap_use, temporary), KT_WEIGHT_COUNT },
	[KT_HEAP_REALLOCS] = { "reallocs", "Reallocations", offsetof(struct kt_heap_use, reallocs),
			       KT_WEIGHT_COUNT },
};

int kt_heap_measure_parse(const char *name, enum kt_heap_measure *measure, struct kt_err *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		*measure = (enum kt_heap_measure)i;
		if (!name || kt_streq(name, measures[i].name))
			return 0;
	}
	return kt_mistake(
		err,
		"cannot weigh by '%s'; give allocated, allocations, peak, leaked, temporary or reallocs",
		name);
}

static u64 weight_of(const struct kt_heap_use *use, enum kt_heap_measure measure)
{
	return *(const u64 *)(const void *)((const char *)use + measures[measure].offset);
}

int kt_heap_weigh(struct kt_heap *heap, enum kt_heap_measure measure)
{
	struct kt_calltree *tree = heap->tree;

	tree->title = measures[measure].title;
	tree->what = measures[measure].name;
	tree->unit = measures[measure].unit;
	kt_map_for_each(&heap->heap.sites, struct kt_heap_use, site)
		if (weight_of(site, measure) &&
		    !kt_calltree_add(tree, (u32)kt_map_key_int(&heap->heap.sites, site),
				     weight_of(site, measure)))
			return -ENOMEM;
	if (heap->lost &&
	    kt_vec_push(&tree->remarks, "Events were lost, so these weights are inexact."))
		return -ENOMEM;
	return kt_calltree_finish(tree);
}

/* Frames that only pass a request on, and say nothing of who made it. */
static bool is_plumbing(const char *name)
{
	static const char *const prefixes[] = {
		"operator new", "std::",  "__gnu_cxx::", "void std::", "alloc::",
		"<alloc::",	"core::", "__rust_",	 "__rdl_",     "__rustc::",
	};
	static const char *const names[] = { "strdup",	"strndup", "__strdup", "reallocarray",
					     "xmalloc", "xcalloc", "xrealloc", "xstrdup" };

	return kt_starts_with_any(name, prefixes) || kt_is_one_of(name, names);
}

/* Up from the allocator itself to the code that wanted the memory. */
static u32 requester(const struct kt_calltree *tree, u32 path)
{
	u32 caller = path;

	while (caller && tree->nodes.items[tree->paths.items[caller].node].inlined)
		caller = tree->paths.items[caller].parent;
	caller = tree->paths.items[caller].parent;
	for (u32 at = caller; at && kt_calltree_function(tree, at)->kind != KT_FRAME_LABEL;
	     at = tree->paths.items[at].parent)
		if (!is_plumbing(kt_calltree_function(tree, at)->name))
			return at;
	return caller ?: path;
}

static void add_frame(const struct kt_calltree *tree, u32 path, size_t room, struct kt_buf *out)
{
	const struct kt_call_place *place = kt_calltree_place(tree, path);

	kt_shorten_name(out, kt_calltree_function(tree, path)->name, room);
	if (place->file)
		kt_buf_printf(out, " (%s:%u)", basename(place->file), place->line);
}

/* For people, one line that leads up from the requester; for programs, every frame. */
static void describe(const struct kt_calltree *tree, u32 path, bool whole, struct kt_buf *out)
{
	size_t shown = 0;

	out->len = 0;
	for (path = whole ? path : requester(tree, path); path;
	     path = tree->paths.items[path].parent) {
		const struct kt_call_function *function = kt_calltree_function(tree, path);

		if (!whole && shown && (function->kind == KT_FRAME_LABEL || shown == TEXT_FRAMES))
			break;
		if (shown++)
			kt_buf_puts(out, whole ? "\n" : " < ");
		if (whole || shown == 1)
			add_frame(tree, path, whole ? SIZE_MAX : NAME_WIDTH, out);
		else
			kt_shorten_name(out, function->name, NAME_WIDTH);
		if (!whole && kt_streq(function->name, "main"))
			break;
	}
}

struct ranked {
	u64 weight;
	u32 path;
	const struct kt_heap_use *use;
};

static int heavier_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return kt_cmp(b->weight, a->weight) ?: kt_cmp(a->path, b->path);
}

static struct kt_cell mean_lifetime(const struct kt_heap_use *use)
{
	return use->frees ? kt_cell_u64(use->lifetime_ns / use->frees) : kt_cell_none();
}

struct listing {
	const char *key, *title;
	const struct kt_heap_pool *pool;
	enum kt_heap_measure measure;
	bool whole; /* every site, with its whole stack */
};

/* In text, a list of churn has its own figures in the place of those for what is held. */
static unsigned int shown_if(bool shown)
{
	return shown ? 0 : KT_COL_DATA_ONLY;
}

static void add_sites(const struct kt_heap *heap, struct kt_doc *doc, const struct listing *listing,
		      size_t limit)
{
	bool temporary = listing->measure == KT_HEAP_TEMPORARY;
	bool reallocs = listing->measure == KT_HEAP_REALLOCS, held = !temporary && !reallocs;
	const struct kt_column columns[] = {
		{ "function", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "allocations", "CALLS", KT_COL_COUNT },
		{ "allocated_bytes", "TOTAL", KT_COL_BYTES },
		{ "peak_bytes", "AT PEAK", KT_COL_BYTES, shown_if(held) },
		{ "leaked_bytes", "UNFREED", KT_COL_BYTES, shown_if(held) },
		{ "leaked_blocks", NULL, KT_COL_COUNT, KT_COL_DATA_ONLY },
		{ "smallest_bytes", NULL, KT_COL_BYTES, KT_COL_DATA_ONLY },
		{ "largest_bytes", "LARGEST", KT_COL_BYTES },
		{ "mean_lifetime_ns", "LIFETIME", KT_COL_TIME, shown_if(!reallocs) },
		{ "callers", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "temporary", NULL, KT_COL_COUNT, shown_if(temporary) },
		{ "reallocs", NULL, KT_COL_COUNT, shown_if(reallocs) },
		{ "longest_chain", "CHAIN", KT_COL_COUNT, shown_if(reallocs) },
		{ "moved_bytes", "MOVED", KT_COL_BYTES, shown_if(reallocs) },
		{ "where", NULL, KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ NULL },
	};
	const struct kt_calltree *tree = heap->tree;
	KT_AUTO_BUF struct kt_buf text = { 0 };
	KT_VEC(struct ranked) order = { 0 };
	struct kt_table *table;

	kt_map_for_each(&listing->pool->sites, struct kt_heap_use, use) {
		struct ranked site = { weight_of(use, listing->measure),
				       (u32)kt_map_key_int(&listing->pool->sites, use), use };

		if (site.weight || listing->whole)
			doc->failed |= kt_vec_push(&order, site) != 0;
	}
	kt_vec_sort(&order, heavier_first);
	table = order.len || listing->whole ?
			kt_doc_table(doc, listing->key, listing->title, columns) :
			NULL;
	for (size_t i = 0; table && i < order.len && (!limit || i < limit); i++) {
		const struct kt_heap_use *use = order.items[i].use;
		u32 path = order.items[i].path;
		struct kt_row *row;

		describe(tree, path, false, &text);
		row = kt_table_row(
			table,
			kt_cell_text(kt_calltree_function(tree, requester(tree, path))->name),
			kt_cell_u64(use->allocations), kt_cell_u64(use->bytes),
			kt_cell_u64(use->peak), kt_cell_u64(use->leaked),
			kt_cell_u64(use->leaked_blocks), kt_cell_u64(use->smallest),
			kt_cell_u64(use->largest), mean_lifetime(use),
			kt_cell_text(kt_buf_str(&text)), kt_cell_u64(use->temporary),
			kt_cell_u64(use->reallocs), kt_cell_u64(use->longest_chain),
			kt_cell_u64(use->realloc_bytes), kt_cell_text(kt_buf_str(&text)));
		table->omitted = order.len - i - 1;
		if (listing->whole) {
			describe(tree, path, true, &text);
			kt_row_detail(table, row, kt_buf_str(&text));
		}
	}
	kt_vec_fini(&order);
}

static void add_chart(const struct kt_heap *heap, struct kt_doc *doc, size_t rows)
{
	static const struct kt_column columns[] = {
		{ "time_ns", "FROM", KT_COL_TIME },
		{ "bytes", "HIGHEST", KT_COL_BYTES },
		{ "bar", "", KT_COL_BAR },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "timeline", "Heap over time", columns);
	size_t step = (heap->nr_slots + rows - 1) / rows;

	for (size_t first = 0; first < heap->nr_slots; first += step) {
		u64 highest = 0;

		for (size_t i = first; i < first + step && i < heap->nr_slots; i++)
			highest = kt_max(highest, heap->highest[i]);
		kt_table_row(table, kt_cell_u64(first * heap->slot_ns), kt_cell_u64(highest),
			     kt_cell_u64(highest));
	}
}

static void add_distribution(struct kt_doc *doc, const char *key, const char *title,
			     const struct kt_histogram *histogram)
{
	static const struct kt_column columns[] = { { "blocks", NULL, KT_COL_COUNT }, { NULL } };
	struct kt_table *table = kt_doc_table(doc, key, title, columns);

	kt_row_histogram(table, kt_table_row(table, kt_cell_u64(histogram->count)), histogram);
}

static void add_totals(const struct kt_heap *heap, struct kt_doc *doc)
{
	const struct kt_heap_use *total = &heap->heap.total, *mapped = &heap->mapped.total;

	kt_doc_value(doc, "allocations", "Allocations", KT_COL_COUNT,
		     kt_cell_u64(total->allocations));
	kt_doc_value(doc, "frees", "Frees", KT_COL_COUNT, kt_cell_u64(total->frees));
	kt_doc_value(doc, "allocated_bytes", "Allocated", KT_COL_BYTES, kt_cell_u64(total->bytes));
	kt_doc_value(doc, "peak_bytes", "Peak", KT_COL_BYTES, kt_cell_u64(total->peak));
	kt_doc_value(doc, "peak_time_ns", "Peak at", KT_COL_TIME,
		     total->peak ? kt_cell_u64(heap->heap.peak_ts - heap->start) : kt_cell_none());
	kt_doc_value(doc, "leaked_bytes", "Never freed", KT_COL_BYTES, kt_cell_u64(total->leaked));
	kt_doc_value(doc, "leaked_blocks", NULL, KT_COL_COUNT, kt_cell_u64(total->leaked_blocks));
	kt_doc_value(doc, "mmap_calls", NULL, KT_COL_COUNT, kt_cell_u64(mapped->allocations));
	kt_doc_value(doc, "mmap_bytes", NULL, KT_COL_BYTES, kt_cell_u64(mapped->bytes));
	kt_doc_value(doc, "mmap_peak_bytes", "Mapped, at most", KT_COL_BYTES,
		     kt_cell_u64(mapped->peak));
	kt_doc_value(doc, "unknown_frees", NULL, KT_COL_COUNT, kt_cell_u64(heap->unknown_frees));
	kt_doc_value(doc, "temporary", "Temporary", KT_COL_COUNT, kt_cell_u64(total->temporary));
	kt_doc_value(doc, "reallocs", NULL, KT_COL_COUNT, kt_cell_u64(total->reallocs));
	kt_doc_value(doc, "recorded_by", "Recorded by", KT_COL_TEXT,
		     kt_cell_text(heap->preloaded ? "preload" : "probes"));
}

static void add_notes(const struct kt_heap *heap, struct kt_doc *doc)
{
	if (heap->lost && heap->preloaded)
		kt_doc_note(
			doc,
			"Inexact: %s events were lost, while a process was stopped or in a signal's handler.",
			kt_count_text(heap->lost).s);
	else if (heap->lost)
		kt_doc_note(
			doc,
			"Inexact: %s events were lost. A larger buffer (-b) or a smaller --stack-size helps.",
			kt_count_text(heap->lost).s);
	if (heap->unknown_frees)
		kt_doc_note(
			doc,
			"%s frees were of blocks from before the trace or a fork, and are left out.",
			kt_count_text(heap->unknown_frees).s);
	if (!heap->heap.total.allocations && !heap->preloaded)
		kt_doc_note(
			doc,
			"No allocation was seen. If the program is static and stripped, or has an allocator of its own, see --allocator.");
}

void kt_heap_doc(const struct kt_heap *heap, struct kt_doc *doc, enum kt_format format,
		 enum kt_heap_measure order, size_t limit)
{
	bool text = format == KT_FORMAT_TEXT;

	add_totals(heap, doc);
	add_notes(heap, doc);
	if (format != KT_FORMAT_CSV)
		kt_misuse_doc(&heap->misuse, doc, text, limit);
	if (text && heap->heap.total.allocations) {
		add_chart(heap, doc, CHART_ROWS);
		add_sites(
			heap, doc,
			&(struct listing){ "peak", "Who held the peak", &heap->heap, KT_HEAP_PEAK },
			limit);
		add_sites(heap, doc,
			  &(struct listing){ "leaks", "Never freed", &heap->heap, KT_HEAP_LEAKED },
			  limit);
		order = order == KT_HEAP_ALLOCATIONS ? order : KT_HEAP_ALLOCATED;
	}
	add_sites(heap, doc,
		  &(struct listing){ "sites", "Who allocated most", &heap->heap, order, !text },
		  limit);
	if (format == KT_FORMAT_CSV)
		return;
	if (text) {
		add_sites(heap, doc,
			  &(struct listing){ "temporary",
					     "Temporary: freed before the next allocation",
					     &heap->heap, KT_HEAP_TEMPORARY },
			  limit);
		add_sites(heap, doc,
			  &(struct listing){ "reallocs", "Chains of realloc", &heap->heap,
					     KT_HEAP_REALLOCS },
			  limit);
	}
	add_sites(heap, doc,
		  &(struct listing){ "mmap_sites", "Anonymous mappings, apart from the allocator's",
				     &heap->mapped, KT_HEAP_ALLOCATED, !text },
		  limit);
	if (!text)
		add_chart(heap, doc, KT_HEAP_SLOTS);
	if (!text || heap->sizes.count)
		add_distribution(doc, "sizes", "Sizes", &heap->sizes);
	if (!text || heap->lifetimes.count)
		add_distribution(doc, "lifetimes", "Lifetimes", &heap->lifetimes);
}
