/* Weighted stacks, merged into a tree: what flame graphs and profiles are drawn from. */
#ifndef KT_CALLTREE_H
#define KT_CALLTREE_H

#include "trace/symbolize.h"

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

/* A function, reached by one chain of callers. Links are indexes, 0 for none. */
struct kt_call_node {
	u32 function;
	u32 parent, child, sibling; /* a parent's index is less than its children's */
	u32 depth;
	bool inlined;
	u64 self, total;
	u64 self_before, total_before; /* see kt_calltree_compare() */
};

/* The same chain, told apart by source lines as well. */
struct kt_call_path {
	u32 parent, node;
	u32 line;
	const char *file;
	u64 self;
};

/* Weight on a node for @span nanoseconds from @ts. */
struct kt_call_moment {
	u64 ts, span, weight;
	u32 node;
};

/* Index 0 of functions, nodes and paths is the root, "all". The tree owns all its strings. */
struct kt_calltree {
	const char *title; /* "CPU time of ./server" */
	const char *what;  /* is weighed: "CPU time", "leaked", "events" */
	enum kt_weight unit;
	bool compared;
	bool timed; /* set it to keep moments, for the heat map of a page */
	u64 nr_stacks;
	KT_VEC(struct kt_call_function) functions;
	KT_VEC(struct kt_call_node) nodes;
	KT_VEC(struct kt_call_path) paths;
	KT_VEC(struct kt_call_moment) moments;
	kt_strings remarks; /* shown with every output; take them from @arena */
	struct kt_arena arena;
	struct kt_calltree_index *index; /* private */
};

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
/* Through the name of the record's task, and then rec->stack if it has one. */
int kt_calltree_enter_record(struct kt_calltree *tree, u32 *path, const struct kt_record *rec);

void kt_calltree_add(struct kt_calltree *tree, u32 path, u64 weight);
int kt_calltree_add_at(struct kt_calltree *tree, u32 path, u64 weight, u64 ts, u64 span);

/* Adds the stacks of @before as the nodes' earlier weights, which outputs then compare with. */
int kt_calltree_compare(struct kt_calltree *tree, const struct kt_calltree *before);
/* Works out the totals, and orders each node's children by name. Call it before any output. */
int kt_calltree_finish(struct kt_calltree *tree);

/* Whether @path ends in .svg, .html, .folded or .pb.gz. */
bool kt_calltree_writes(const char *path);
/* Creates @path in the format that its extension names; returns 0 or -errno. */
int kt_calltree_write(const struct kt_calltree *tree, const char *path, struct kt_err *err);

#endif
