/*
 * A basic block's weight over its length is a first guess, but samples shun some short blocks and
 * crowd behind slow instructions. What enters a block must also leave it, so the guesses are
 * reconciled: the flow on each edge is scaled, again and again, towards what its two ends suggest.
 */
#include "report/code/flow.h"

#include <math.h>

#define ROUNDS 2000
/* The flow into a block, and that out of it, each count for as much as this many instructions. */
#define TRUST 200
/* No instruction counts for more than this many times the others of its block, on average. */
#define MAX_EXCESS 3
#define LEAST 1e-9 /* flow: nothing is divided by zero, or slowed by denormal numbers */
/* Block 0 stands for callers, and for the tables that computed jumps go through. */
#define OUTSIDE 0

struct block {
	u64 offset;
	const struct kt_code_step *last; /* that is not padding */
	const struct kt_code_step *slowest;
	double weight, length;
	double in, out, estimate;
	bool is_target;
};

struct edge {
	u32 from, to;
	double flow;
};

struct graph {
	KT_VEC(struct block) blocks;
	KT_VEC(struct edge) edges;
	bool has_table;
};

static bool is_padding(const struct kt_code_step *step)
{
	return !step->insn.len || kt_starts_with(step->insn.text, "nop") ||
	       step->insn.kind == KT_INSN_TRAP;
}

static bool goes_on(const struct kt_code_step *step)
{
	return step->insn.kind == KT_INSN_OTHER || step->insn.kind == KT_INSN_CALL;
}

static int find_blocks(struct graph *graph, const struct kt_body *body)
{
	struct block *block = kt_vec_add(&graph->blocks);
	bool is_target = false;

	kt_vec_for_each(&body->steps, step) {
		is_target |= step->is_target;
		if (!block || is_padding(step))
			continue;
		if (is_target || !block->last || !goes_on(block->last)) {
			if (kt_vec_push(&graph->blocks, (struct block){ .is_target = is_target }))
				return -ENOMEM;
			block = kt_vec_last(&graph->blocks);
			block->offset = step->offset;
		}
		block->last = step;
		block->weight += (double)step->self;
		block->length++;
		if (step->self > (block->slowest ? block->slowest->self : 0))
			block->slowest = step;
		graph->has_table |= step->insn.kind == KT_INSN_INDIRECT;
		is_target = false;
	}
	return block ? 0 : -ENOMEM;
}

/* The others are allowed one sample more than they have, since they may have none by chance. */
static void discount_stall(struct block *block)
{
	double most = (double)block->slowest->self, rest = block->weight - most;
	double sample = most / (double)block->slowest->count;

	block->weight = rest + fmin(most, MAX_EXCESS * (rest + sample) / (block->length - 1));
}

static u32 block_at(const struct graph *graph, u64 offset)
{
	return (u32)kt_vec_count_up_to(&graph->blocks, offset, offset) - 1;
}

static int add_edge(struct graph *graph, u32 from, u32 to)
{
	const struct block *a = &graph->blocks.items[from ?: to];
	const struct block *b = &graph->blocks.items[to ?: from];

	return kt_vec_push(
		&graph->edges,
		(struct edge){ from, to, 1 + (a->weight + b->weight) / (a->length + b->length) });
}

/* A block that the one before does not run into may be in a table, or be an exception's handler. */
static int find_edges(struct graph *graph, const struct kt_body *body)
{
	bool run_into = false;
	int rc = 0;

	for (u32 i = 1; !rc && i < graph->blocks.len; i++) {
		const struct block *block = &graph->blocks.items[i];
		const struct kt_insn *insn = &block->last->insn;

		if (i == 1 || (!run_into && (graph->has_table || !block->is_target)))
			rc = add_edge(graph, OUTSIDE, i);
		run_into = goes_on(block->last) || insn->kind == KT_INSN_CONDITIONAL;
		if (!rc && run_into)
			rc = add_edge(graph, i, i + 1 < graph->blocks.len ? i + 1 : OUTSIDE);
		if (!rc && !goes_on(block->last))
			rc = add_edge(graph, i,
				      kt_body_has_target(body, insn) ?
					      block_at(graph, insn->target - body->image.addr) :
					      OUTSIDE);
	}
	return rc;
}

static void reconcile(struct graph *graph)
{
	struct block *blocks = graph->blocks.items;

	kt_vec_for_each(&graph->blocks, block)
		block->in = block->out = LEAST;
	kt_vec_for_each(&graph->edges, edge) {
		blocks[edge->from].out += edge->flow;
		blocks[edge->to].in += edge->flow;
	}
	kt_vec_for_each(&graph->blocks, block)
		block->estimate = (block->weight + TRUST * (block->in + block->out)) /
				  (block->length + 2 * TRUST);
	blocks[OUTSIDE].in = blocks[OUTSIDE].out = blocks[OUTSIDE].estimate;
	kt_vec_for_each(&graph->edges, edge) {
		const struct block *from = &blocks[edge->from], *to = &blocks[edge->to];

		edge->flow *= sqrt(from->estimate / from->out * to->estimate / to->in);
		edge->flow = fmax(edge->flow, LEAST);
	}
}

double *kt_flow_estimate(const struct kt_body *body)
{
	struct graph graph = { 0 };
	int rc = find_blocks(&graph, body);
	bool has_weight = false;
	double *counts;

	kt_vec_for_each(&graph.blocks, block) {
		has_weight |= !!block->slowest;
		if (block->slowest && block->length > 1)
			discount_stall(block);
	}
	rc = rc ?: find_edges(&graph, body);
	counts = rc ? NULL : calloc(body->steps.len, sizeof(*counts));
	for (int i = 0; counts && has_weight && i < ROUNDS; i++)
		reconcile(&graph);
	for (size_t i = 0; counts && i < body->steps.len; i++) {
		const struct kt_code_step *step = &body->steps.items[i];

		counts[i] = is_padding(step) ?
				    -1 :
				    graph.blocks.items[block_at(&graph, step->offset)].estimate;
	}
	kt_vec_fini(&graph.blocks);
	kt_vec_fini(&graph.edges);
	return counts;
}
