/* Weighted stacks, merged into a tree: what flame graphs and profiles are drawn from. */
#ifndef KT_CALLTREE_H
#define KT_CALLTREE_H

#include "base/map.h"
#include "base/units.h"
#include "report/doc/table.h"
#include "trace/stack/symbolize.h"

enum kt_weight {
	KT_WEIGHT_COUNT,
	KT_WEIGHT_NS,
	KT_WEIGHT_BYTES,
};

struct kt_call_function {
	const char *name, *module;
	const char *file; /* where it was first seen, or NULL */
	enum kt_frame_kind kind;
};

/* A line of a function. */
struct kt_call_place {
	u32 function, line;
	const char *file; /* or NULL */
};

/*
 * A function, reached by one chain of callers. Links are indexes, 0 for none. There may be a node
 * and a path for nearly every frame of every stack, so what few of them need is kept elsewhere.
 */
struct kt_call_node {
	u32 function;
	u32 parent, child, sibling; /* a parent's index is less than its children's */
	u32 depth : 31, inlined : 1;
	u64 self, total;
} __attribute__((packed, aligned(4)));

/* The same chain, told apart by source lines as well. */
struct kt_call_path {
	u32 parent, node, place;
};

/* A whole stack: a path that was given weight. */
struct kt_call_weight {
	u32 path;
	u64 self;
	u64 count; /* of the weights that add up to @self */
};

/* A node's weights in the tree that kt_calltree_compare() was given. */
struct kt_call_before {
	u64 self, total;
};

/* @span nanoseconds of a thread's life, from @ts. */
struct kt_call_time {
	u64 ts, span;
	int tid;
	const char *comm;
};

/* Weight on a node for such a time. */
struct kt_call_moment {
	u64 ts, span, weight;
	u32 node, lane;
};

/* A thread that has moments, by the last name that it had. */
struct kt_call_lane {
	const char *comm;
	int tid;
};

/* The three times add up to the thread's life, or to the part of it that was traced. */
struct kt_call_thread {
	const char *comm;
	int tid;
	u64 running, runnable, throttled, blocked;
};

/* Index 0 of functions, places, nodes and paths is the root, "all". The tree owns all its strings.
 */
struct kt_calltree {
	const char *title; /* "CPU time of ./server" */
	const char *what;  /* is weighed: "CPU time", "leaked", "events" */
	u64 elapsed;	   /* of the run, where the weight could be taken for that; else 0 */
	enum kt_weight unit;
	bool compared;
	bool timed;	   /* set it to keep moments, for the heat map and lanes of a page */
	bool grouped;	   /* a cgroup or a container stands above each task */
	bool sampled;	   /* each weight is one sample's period */
	bool counts_calls; /* a stack's count is exactly how often it was called */
	/*
	 * Set it first if only paths and the table of functions will be used, to save most of the
	 * memory. Nodes then ignore callers: all are the root's children. There can be no waits.
	 */
	bool flat;
	u64 nr_stacks;
	u64 began, duration; /* nanoseconds, the first since 1970; 0 if unknown */
	KT_VEC(struct kt_call_function) functions;
	KT_VEC(struct kt_call_place) places;
	KT_VEC(struct kt_call_node) nodes;
	KT_VEC(struct kt_call_path) paths;
	struct kt_map weights;		      /* of struct kt_call_weight, by path */
	KT_VEC(struct kt_call_before) before; /* by node, if compared */
	KT_VEC(struct kt_call_moment) moments;
	KT_VEC(struct kt_call_lane) lanes;
	KT_VEC(struct kt_call_thread) threads; /* if their switches were followed */
	kt_strings remarks;		       /* shown with every output; take them from @arena */
	struct kt_code_samples *samples; /* the weight by address, or NULL: see report/code/ */
	struct kt_arena arena;
	struct kt_calltree_index *index; /* private */
};

static inline const struct kt_call_place *kt_calltree_place(const struct kt_calltree *tree,
							    u32 path)
{
	return &tree->places.items[tree->paths.items[path].place];
}

static inline const struct kt_call_function *kt_calltree_function(const struct kt_calltree *tree,
								  u32 path)
{
	return &tree->functions.items[kt_calltree_place(tree, path)->function];
}

static inline struct kt_call_before kt_calltree_before(const struct kt_calltree *tree, u32 node)
{
	return tree->compared ? tree->before.items[node] : (struct kt_call_before){ 0 };
}

/* NULL if memory runs out. Those below that return int give 0 or -ENOMEM unless they say. */
struct kt_calltree *kt_calltree_new(const char *title, const char *what, enum kt_weight unit);
void kt_calltree_free(struct kt_calltree *tree);

/* Each of these moves *@path, which starts as 0, from a caller down to what it called. */
int kt_calltree_enter(struct kt_calltree *tree, u32 *path, const struct kt_frame *frame);
int kt_calltree_enter_name(struct kt_calltree *tree, u32 *path, const char *name,
			   enum kt_frame_kind kind);
/* @frames are innermost first, as kt_stack_frames() gives them. */
int kt_calltree_enter_frames(struct kt_calltree *tree, u32 *path,
			     const struct kt_frame *const *frames, size_t count);
int kt_calltree_enter_stack(struct kt_calltree *tree, u32 *path, struct kt_trace *trace, int tid,
			    const struct kt_stack *stack);
/* Through the name of the record's task, and then rec->stack if it has one. */
int kt_calltree_enter_record(struct kt_calltree *tree, u32 *path, const struct kt_record *rec);

/* Returns what the path now has, or NULL if memory runs out. */
struct kt_call_weight *kt_calltree_add(struct kt_calltree *tree, u32 path, u64 weight);
int kt_calltree_add_at(struct kt_calltree *tree, u32 path, u64 weight, struct kt_call_time when);

/* Sets began and duration by the trace's notes, or else by the times of the records read. */
void kt_calltree_date(struct kt_calltree *tree, struct kt_trace *trace, u64 first_ts, u64 last_ts);

/* Adds the stacks of @before as the nodes' earlier weights, which outputs then compare with. */
int kt_calltree_compare(struct kt_calltree *tree, const struct kt_calltree *before);
/* Works out the totals, and orders each node's children by name. Call it before any output. */
int kt_calltree_finish(struct kt_calltree *tree);

/* The node after @node in depth-first order, in which the root is first; 0 at the end. */
u32 kt_calltree_next(const struct kt_calltree *tree, u32 node);
/* A finished tree that leads from the functions with weight to their callers, or NULL. */
struct kt_calltree *kt_calltree_invert(const struct kt_calltree *tree);
/* A finished tree of just the stacks that hold @function, from its outermost call down. */
struct kt_calltree *kt_calltree_below(const struct kt_calltree *tree, const char *function);
/* Likewise, from its innermost call up through its callers. */
struct kt_calltree *kt_calltree_above(const struct kt_calltree *tree, const char *function);
/* "count", "nanoseconds" or "bytes". */
const char *kt_weight_name(enum kt_weight unit);
/* "1.25 s", "3.00 MiB" or "1,200". */
struct kt_text kt_calltree_weight_text(const struct kt_calltree *tree, u64 weight);

/* Each adds to @doc. A @limit of 0 keeps all rows; trees leave out what is under @min_percent. */
void kt_calltree_doc_summary(const struct kt_calltree *tree, struct kt_doc *doc);
void kt_calltree_doc_functions(const struct kt_calltree *tree, struct kt_doc *doc, bool by_total,
			       size_t limit);
void kt_calltree_doc_lines(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit);
void kt_calltree_doc_tree(const struct kt_calltree *tree, struct kt_doc *doc, const char *key,
			  const char *title, double min_percent);
/* These two add nothing unless the tree has waits, or threads. */
void kt_calltree_doc_waits(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit);
void kt_calltree_doc_threads(const struct kt_calltree *tree, struct kt_doc *doc, size_t limit);

/* Whether @path names a format: see the table in write.c. */
bool kt_calltree_writes(const char *path);
/* Whether that format uses a tree's samples. */
bool kt_calltree_writes_code(const char *path);
/* Creates @path in the format that its extension names; returns 0 or -errno. */
int kt_calltree_write(const struct kt_calltree *tree, const char *path, struct kt_err *err);

#endif
