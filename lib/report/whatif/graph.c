#include "report/whatif/graph.h"

#include <math.h>

#define MIN_GROUP_SAMPLES 3
#define LEAST_SIZE_NS 250000

enum {
	LABEL_PLAIN,
	LABEL_DELAY_END,
	LABEL_TAKE,
	LABEL_FREE,
	LABEL_MARK,
	LABEL_EDGES = 8
};

/* Where a thread's timeline is cut. */
struct cut {
	u64 ts;
	u32 thread, label;
};

typedef KT_VEC(struct cut) cuts;

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;

	return kt_cmp(a->thread, b->thread) ?: kt_cmp(a->ts, b->ts) ?: kt_cmp(b->label, a->label);
}

static int cut(cuts *list, u32 thread, u64 ts, u32 label)
{
	return kt_vec_push(list, (struct cut){ ts, thread, label });
}

static int find_cuts(const struct kt_observed *run, const struct kt_edges *edges, cuts *list)
{
	int rc = 0;

	for (u32 i = 0; i < run->threads.len && !rc; i++) {
		const struct kt_run_thread *thread = &run->threads.items[i];

		rc = cut(list, i, thread->start, LABEL_PLAIN);
		rc = rc ?: cut(list, i, thread->end, LABEL_PLAIN);
	}
	kt_vec_for_each(&edges->delays, delay)
		rc = rc ?: cut(list, delay->thread, delay->end, LABEL_DELAY_END);
	kt_vec_for_each(&edges->shares, share) {
		rc = rc ?: cut(list, share->thread, share->start, LABEL_PLAIN);
		rc = rc ?: cut(list, share->thread, share->end, LABEL_PLAIN);
	}
	kt_vec_for_each(&run->holds, hold) {
		rc = rc ?: cut(list, hold->thread, hold->start, LABEL_TAKE);
		rc = rc ?: cut(list, hold->thread, hold->end, LABEL_FREE);
	}
	kt_vec_for_each(&edges->list, edge) {
		u32 label = LABEL_EDGES + 2 * edge->label;

		rc = rc ?: cut(list, edge->from.thread, edge->from.ts, label);
		rc = rc ?: cut(list, edge->to.thread, edge->to.ts, label + 1);
	}
	kt_vec_for_each(&run->marks, mark)
		rc = rc ?: cut(list, mark->thread, mark->ts, LABEL_MARK + mark->kind);
	kt_vec_sort(list, compare_cuts);
	return rc;
}

struct builder {
	struct kt_wait_graph *graph;
	const struct kt_edges *edges;
	struct kt_map shared; /* a thread, two labels and a size to a group */
	size_t span;	      /* the first of the thread's that is not wholly before the last cut */
	size_t delay;	      /* likewise, of all the delays */
	u64 long_work;	      /* a sampling period: work this long has samples of its own */
};

static void measure(struct builder *b, u64 from, struct kt_wait_node *node)
{
	const struct kt_observed *run = b->graph->run;
	const struct kt_run_thread *thread = &run->threads.items[node->thread];
	u64 work = 0;

	for (; b->span < thread->spans.len; b->span++) {
		const struct kt_run_span *span = &thread->spans.items[b->span];
		u64 start = kt_max(span->start, from), end = kt_min(span->end, node->ts);

		if (end > start && span->kind == KT_SPAN_RUNNING)
			work += end - start;
		if (span->end > node->ts)
			break;
	}
	node->work = (float)work;
}

/* Each delay ends at a cut, so a node has some of at most one. */
static void measure_delay(struct builder *b, u64 from, struct kt_wait_node *node)
{
	const struct kt_delay *delay =
		b->delay < b->edges->delays.len ? &b->edges->delays.items[b->delay] : NULL;

	if (!delay || delay->thread != node->thread || delay->start >= node->ts)
		return;
	node->delay = (float)(node->ts - kt_max(delay->start, from));
	node->keeps_length = delay->keeps_length;
	node->keeps_end = delay->keeps_end;
	b->delay += delay->end == node->ts;
}

/* Being sampled makes a piece longer, so sizes that are near that cost would sort by the sampling.
 */
static u32 size_of(const struct kt_wait_node *node)
{
	return (u32)ilogbf(fmaxf(node->work, LEAST_SIZE_NS));
}

/* Puts @node in the group that has @key, or with no key in one of its own. */
static int join_group(struct builder *b, const u32 *key, size_t size, struct kt_wait_node *node)
{
	u32 own = 0, *group = key ? kt_map_put(&b->shared, key, size) : &own;

	if (!group || (!*group && kt_vec_push(&b->graph->group_samples, 0)))
		return -ENOMEM;
	if (!*group)
		*group = (u32)b->graph->group_samples.len;
	node->group = *group - 1;
	return 0;
}

static int choose_group(struct builder *b, const struct cut *from, const struct cut *to,
			struct kt_wait_node *node)
{
	u32 key[] = { to->thread, size_of(node), from->label, to->label };

	return join_group(b, node->work < (float)b->long_work ? key : NULL, sizeof(key), node);
}

/*
 * A group with too little work to be sure of a sample would save nothing, and a server has
 * hundreds. So those are merged with all that agree in the first @nr_keys of thread and size.
 */
static int merge_groups(struct builder *b, size_t nr_keys)
{
	KT_AUTO_FREE float *work = calloc(b->graph->group_samples.len + 1, sizeof(*work));

	if (!work)
		return -ENOMEM;
	kt_vec_for_each(&b->graph->nodes, node)
		work[node->group] += node->work;
	kt_vec_for_each(&b->graph->nodes, node) {
		u32 key[] = { node->thread, size_of(node) };

		if (node->work < (float)b->long_work &&
		    work[node->group] < (float)b->long_work * MIN_GROUP_SAMPLES &&
		    join_group(b, key, nr_keys * sizeof(*key), node))
			return -ENOMEM;
	}
	return 0;
}

static int add_nodes(struct builder *b, const cuts *list)
{
	struct kt_wait_graph *graph = b->graph;
	const struct cut *last = NULL;

	kt_vec_for_each(list, next) {
		struct kt_wait_node node = { next->ts, .thread = next->thread };

		if (!last || last->thread != next->thread) {
			if (kt_vec_push(&graph->first_node, (u32)graph->nodes.len))
				return -ENOMEM;
			b->span = 0;
			last = next;
		} else if (last->ts == next->ts) {
			continue;
		}
		measure(b, last->ts, &node);
		measure_delay(b, last->ts, &node);
		if (choose_group(b, last, next, &node) || kt_vec_push(&graph->nodes, node))
			return -ENOMEM;
		last = next;
	}
	return kt_vec_push(&graph->first_node, (u32)graph->nodes.len) ?:
		       kt_vec_push(&graph->nodes, (struct kt_wait_node){ .thread = KT_NO_INDEX });
}

/* The thread's first node at or after @ts; its last if there is none. */
static u32 node_at(const struct kt_wait_graph *graph, u32 thread, u64 ts)
{
	u32 first = graph->first_node.items[thread], last = graph->first_node.items[thread + 1] - 1;

	if (!ts)
		return first;
	return first + (u32)kt_count_up_to(graph->nodes.items + first, last - first,
					   sizeof(struct kt_wait_node),
					   offsetof(struct kt_wait_node, ts), ts - 1);
}

static int add_arcs(struct kt_wait_graph *graph, const struct kt_edges *edges)
{
	struct kt_wait_node *nodes = graph->nodes.items;
	u32 total = 0, first_turn = 0;

	if (kt_vec_extend(&graph->arcs, edges->list.len))
		return -ENOMEM;
	kt_vec_for_each(&edges->list, edge)
		nodes[node_at(graph, edge->from.thread, edge->from.ts)].first_arc++;
	kt_vec_for_each(&graph->nodes, node)
		node->first_arc = total += node->first_arc;
	kt_vec_for_each(&edges->list, edge) {
		u32 slot = --nodes[node_at(graph, edge->from.thread, edge->from.ts)].first_arc;
		u32 to = node_at(graph, edge->to.thread, edge->to.ts);

		if (edge->any_order && kt_vec_push(&graph->turns, to))
			return -ENOMEM;
		if (edge->any_order &&
		    nodes[graph->turns.items[first_turn]].thread != edge->to.thread)
			first_turn = (u32)graph->turns.len - 1;
		graph->arcs.items[slot] = (struct kt_arc){ edge->any_order ? first_turn : to,
							   edge->when, edge->any_order };
	}
	return 0;
}

static int place_holds_and_shares(struct kt_wait_graph *graph, const struct kt_edges *edges)
{
	kt_vec_for_each(&graph->run->holds, hold) {
		graph->nodes.items[node_at(graph, hold->thread, hold->start)].takes =
			hold->channel + 1;
		graph->nodes.items[node_at(graph, hold->thread, hold->end)].frees =
			hold->channel + 1;
	}
	kt_vec_for_each(&edges->shares, share)
		if (kt_vec_push(&graph->shares,
				(struct kt_shared_nodes){
					node_at(graph, share->thread, share->start) + 1,
					node_at(graph, share->thread, share->end) + 1, share->pool,
					share->when }))
			return -ENOMEM;
	return 0;
}

static int place_samples_and_marks(struct kt_wait_graph *graph)
{
	kt_vec_for_each(&graph->run->samples, sample) {
		u32 group = graph->nodes.items[node_at(graph, sample->thread, sample->ts)].group;

		graph->group_samples.items[group]++;
		if (kt_vec_push(&graph->sample_groups, group))
			return -ENOMEM;
	}
	kt_vec_for_each(&graph->run->marks, mark)
		if (kt_vec_push(&graph->mark_nodes, node_at(graph, mark->thread, mark->ts)))
			return -ENOMEM;
	return 0;
}

int kt_wait_graph_build(const struct kt_observed *run, const struct kt_edges *edges,
			struct kt_wait_graph *graph)
{
	struct builder b = { graph, edges, KT_MAP(u32) };
	KT_AUTO_VEC cuts list = { 0 };
	int rc;

	graph->run = run;
	b.long_work = run->cpu_ns / kt_max(run->samples.len, 1);
	rc = find_cuts(run, edges, &list) ?: add_nodes(&b, &list);
	rc = rc ?: merge_groups(&b, 2) ?: merge_groups(&b, 1);
	kt_map_fini(&b.shared);
	rc = rc ?: add_arcs(graph, edges) ?: place_samples_and_marks(graph);
	rc = rc ?: place_holds_and_shares(graph, edges);
	if (!rc)
		graph->replay = kt_replay_new(graph);
	return graph->replay ? 0 : -ENOMEM;
}

void kt_wait_graph_fini(struct kt_wait_graph *graph)
{
	kt_vec_fini(&graph->nodes);
	kt_vec_fini(&graph->first_node);
	kt_vec_fini(&graph->arcs);
	kt_vec_fini(&graph->turns);
	kt_vec_fini(&graph->shares);
	kt_vec_fini(&graph->sample_groups);
	kt_vec_fini(&graph->group_samples);
	kt_vec_fini(&graph->mark_nodes);
	kt_replay_free(graph->replay);
}

void kt_wait_graph_savings(const struct kt_wait_graph *graph, const float *by_stack, float *saved)
{
	memset(saved, 0, graph->group_samples.len * sizeof(*saved));
	for (size_t i = 0; i < graph->sample_groups.len; i++)
		saved[graph->sample_groups.items[i]] +=
			by_stack[graph->run->samples.items[i].stack];
	for (size_t i = 0; i < graph->group_samples.len; i++)
		if (graph->group_samples.items[i])
			saved[i] /= (float)graph->group_samples.items[i];
}
