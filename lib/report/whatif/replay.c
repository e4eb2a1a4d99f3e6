/*
 * Replays a graph as a simulation of discrete events. All working threads advance at one rate, so
 * one count, the work that each has been served so far, orders their finishes.
 */
#include <math.h>

#include "report/whatif/graph.h"

/* A thread that is still alive at the end matters if it did one part in this many of the work. */
#define BUSY 20

enum phase {
	BEFORE_WORK,
	BEFORE_DELAY,
	BEFORE_EDGES,
	BLOCKED,
	PASSING
};

struct due {
	double when;
	u32 thread;
};

/* Has room for every thread. */
struct heap {
	struct due *items;
	size_t len;
};

struct walker {
	u32 node;
	enum phase phase;
};

struct kt_replay {
	struct heap working, sleeping; /* by work served, and by time */
	struct walker *walkers;
	u32 *awaited;	/* by node: arcs not yet taken */
	double *passed; /* by node: when */
	double now, served;
};

static void push(struct heap *heap, double when, u32 thread)
{
	size_t at = heap->len++;

	for (; at && heap->items[(at - 1) / 2].when > when; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = (struct due){ when, thread };
}

static u32 pop(struct heap *heap)
{
	struct due last = heap->items[--heap->len];
	u32 thread = heap->items[0].thread;
	size_t at = 0;

	for (size_t child = 1; child < heap->len; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->len &&
			 heap->items[child + 1].when < heap->items[child].when;
		if (heap->items[child].when >= last.when)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
	return thread;
}

struct kt_replay *kt_replay_new(const struct kt_wait_graph *graph)
{
	struct kt_replay *r = calloc(1, sizeof(*r));
	size_t threads = graph->first_node.len;

	if (!r)
		return NULL;
	r->working.items = calloc(threads, sizeof(struct due));
	r->sleeping.items = calloc(threads, sizeof(struct due));
	r->walkers = calloc(threads, sizeof(*r->walkers));
	r->awaited = calloc(graph->nodes.len, sizeof(*r->awaited));
	r->passed = calloc(graph->nodes.len, sizeof(*r->passed));
	if (r->working.items && r->sleeping.items && r->walkers && r->awaited && r->passed)
		return r;
	kt_replay_free(r);
	return NULL;
}

void kt_replay_free(struct kt_replay *r)
{
	if (!r)
		return;
	free(r->working.items);
	free(r->sleeping.items);
	free(r->walkers);
	free(r->awaited);
	free(r->passed);
	free(r);
}

static void pass(const struct kt_wait_graph *graph, const struct kt_scenario *scenario, u32 node)
{
	const struct kt_wait_node *nodes = graph->nodes.items;
	struct kt_replay *r = graph->replay;

	r->passed[node] = r->now;
	for (u32 i = nodes[node].first_arc; i < nodes[node + 1].first_arc; i++) {
		const struct kt_arc *arc = &graph->arcs.items[i];
		struct walker *walker;

		if (arc->certainty > scenario->certainty || --r->awaited[arc->to])
			continue;
		walker = &r->walkers[nodes[arc->to].thread];
		if (walker->node == arc->to && walker->phase == BLOCKED) {
			walker->phase = PASSING;
			push(&r->sleeping, r->now + (double)graph->run->wake_ns,
			     nodes[arc->to].thread);
		}
	}
}

/* Takes the thread on until it has to work, sleep or wait. */
static void advance(const struct kt_wait_graph *graph, const struct kt_scenario *scenario,
		    u32 thread)
{
	struct kt_replay *r = graph->replay;
	struct walker *walker = &r->walkers[thread];

	for (; graph->nodes.items[walker->node].thread == thread; walker->node++) {
		const struct kt_wait_node *node = &graph->nodes.items[walker->node];

		if (walker->phase == BEFORE_WORK) {
			double saved = scenario->saved ?
					       scenario->saved[node->group] * scenario->scale :
					       0;
			double work = node->work * (1 - saved);

			walker->phase = BEFORE_DELAY;
			if (work > 0) {
				push(&r->working, r->served + work, thread);
				return;
			}
		}
		if (walker->phase == BEFORE_DELAY && node->delay > 0) {
			walker->phase = BEFORE_EDGES;
			push(&r->sleeping, r->now + node->delay + (double)graph->run->wake_ns,
			     thread);
			return;
		}
		if (r->awaited[walker->node]) {
			walker->phase = BLOCKED;
			return;
		}
		walker->phase = BEFORE_WORK;
		pass(graph, scenario, walker->node);
	}
}

static void simulate(const struct kt_wait_graph *graph, const struct kt_scenario *scenario)
{
	struct kt_replay *r = graph->replay;

	while (r->working.len || r->sleeping.len) {
		double slowdown = r->working.len > scenario->nr_cpus ?
					  (double)r->working.len / scenario->nr_cpus :
					  1;
		double finish = r->working.len ?
					r->now + (r->working.items[0].when - r->served) * slowdown :
					INFINITY;

		if (r->sleeping.len && r->sleeping.items[0].when < finish) {
			r->served += (r->sleeping.items[0].when - r->now) / slowdown;
			r->now = r->sleeping.items[0].when;
			advance(graph, scenario, pop(&r->sleeping));
		} else {
			r->served = r->working.items[0].when;
			r->now = finish;
			advance(graph, scenario, pop(&r->working));
		}
	}
}

/* A thread that idles until the process ends does not keep it from ending sooner. */
static double wall_time(const struct kt_wait_graph *graph)
{
	const struct kt_observed *run = graph->run;
	double wall = 0, any = 0;

	for (size_t i = 0; i < run->threads.len; i++) {
		const struct kt_run_thread *thread = &run->threads.items[i];
		double end = graph->replay->passed[graph->first_node.items[i + 1] - 1];

		any = fmax(any, end);
		if (thread->exit_ts || (!thread->killed && thread->cpu_ns > run->cpu_ns / BUSY))
			wall = fmax(wall, end);
	}
	return wall > 0 ? wall : any;
}

/* However the requests overlap, their total time is the sum of the ends less that of the begins. */
static void time_marks(const struct kt_wait_graph *graph, struct kt_outcome *outcome)
{
	const struct kt_run_mark *marks = graph->run->marks.items;
	size_t oldest = 0;

	for (size_t i = 0; i < graph->mark_nodes.len; i++) {
		double when = graph->replay->passed[graph->mark_nodes.items[i]];

		if (marks[i].kind == KT_MARK_PROGRESS)
			outcome->progress = fmax(outcome->progress, when);
		if (marks[i].kind != KT_MARK_END)
			continue;
		while (oldest < i && marks[oldest].kind != KT_MARK_BEGIN)
			oldest++;
		if (oldest < i) {
			outcome->latency +=
				when - graph->replay->passed[graph->mark_nodes.items[oldest++]];
			outcome->nr_requests++;
		}
	}
	if (outcome->nr_requests)
		outcome->latency = fmax(outcome->latency, 0) / (double)outcome->nr_requests;
}

struct kt_outcome kt_wait_graph_replay(const struct kt_wait_graph *graph,
				       const struct kt_scenario *scenario)
{
	u32 nr_threads = (u32)graph->run->threads.len;
	struct kt_replay *r = graph->replay;
	struct kt_outcome outcome = { 0 };

	r->now = r->served = 0;
	memset(r->awaited, 0, graph->nodes.len * sizeof(*r->awaited));
	kt_vec_for_each(&graph->arcs, arc)
		r->awaited[arc->to] += arc->certainty <= scenario->certainty;
	for (u32 i = 0; i < nr_threads; i++)
		r->walkers[i] = (struct walker){ graph->first_node.items[i], BEFORE_WORK };
	for (u32 i = 0; i < nr_threads; i++)
		advance(graph, scenario, i);
	simulate(graph, scenario);
	outcome.wall = wall_time(graph);
	time_marks(graph, &outcome);
	return outcome;
}
