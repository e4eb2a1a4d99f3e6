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
	LOCKED_OUT,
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
	u32 behind; /* the next thread that waits for the same mutex */
};

struct mutex {
	bool held;
	u32 nr_waiting, first, last;
};

struct kt_replay {
	struct heap working, sleeping; /* by work served, and by time */
	struct walker *walkers;
	struct mutex *mutexes; /* by channel, from 1 */
	u32 *turns_taken;      /* by the first turn of a thread */
	float *work;	       /* by node, in this scenario */
	u32 *awaited;	       /* by node: arcs not yet taken */
	double *passed;	       /* by node: when */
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
	r->work = calloc(graph->nodes.len, sizeof(*r->work));
	r->mutexes = calloc(graph->run->channels.len + 1, sizeof(*r->mutexes));
	r->turns_taken = calloc(graph->turns.len + 1, sizeof(*r->turns_taken));
	if (r->working.items && r->sleeping.items && r->walkers && r->awaited && r->passed &&
	    r->work && r->mutexes && r->turns_taken)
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
	free(r->work);
	free(r->mutexes);
	free(r->turns_taken);
	free(r);
}

static void wake(const struct kt_wait_graph *graph, u32 thread)
{
	struct kt_replay *r = graph->replay;

	r->walkers[thread].phase = PASSING;
	push(&r->sleeping, r->now + (double)graph->run->wake_ns, thread);
}

/* As with a futex, the waiter that is woken has to try again, and another may get in first. */
static void unlock(const struct kt_wait_graph *graph, struct mutex *mutex)
{
	mutex->held = false;
	if (!mutex->nr_waiting)
		return;
	mutex->nr_waiting--;
	wake(graph, mutex->first);
	mutex->first = graph->replay->walkers[mutex->first].behind;
}

static bool lock(struct kt_replay *r, struct mutex *mutex, u32 thread)
{
	if (!mutex->held) {
		mutex->held = true;
		return true;
	}
	*(mutex->nr_waiting++ ? &r->walkers[mutex->last].behind : &mutex->first) = thread;
	mutex->last = thread;
	r->walkers[thread].phase = LOCKED_OUT;
	return false;
}

/* The node that @arc leads to, this time. */
static u32 follow(const struct kt_wait_graph *graph, const struct kt_arc *arc)
{
	return arc->any_order ?
		       graph->turns.items[arc->to + graph->replay->turns_taken[arc->to]++] :
		       arc->to;
}

static void pass(const struct kt_wait_graph *graph, u32 reading, u32 node)
{
	const struct kt_wait_node *nodes = graph->nodes.items;
	struct kt_replay *r = graph->replay;

	r->passed[node] = r->now;
	if (nodes[node].frees)
		unlock(graph, &r->mutexes[nodes[node].frees]);
	for (u32 i = nodes[node].first_arc; i < nodes[node + 1].first_arc; i++) {
		const struct walker *walker;
		u32 to;

		if (!(graph->arcs.items[i].when & reading))
			continue;
		to = follow(graph, &graph->arcs.items[i]);
		walker = &r->walkers[nodes[to].thread];
		if (!--r->awaited[to] && walker->node == to && walker->phase == BLOCKED)
			wake(graph, nodes[to].thread);
	}
}

static double delay_end(const struct kt_wait_graph *graph, const struct kt_wait_node *node,
			u32 reading)
{
	if (node->keeps_end & reading)
		return (double)(node->ts - graph->run->start);
	return graph->replay->now + (node->keeps_length & reading ? node->delay : 0);
}

/* Takes the thread on until it has to work, sleep or wait. */
static void advance(const struct kt_wait_graph *graph, const struct kt_scenario *scenario,
		    u32 thread)
{
	struct kt_replay *r = graph->replay;
	struct walker *walker = &r->walkers[thread];

	for (; graph->nodes.items[walker->node].thread == thread; walker->node++) {
		const struct kt_wait_node *node = &graph->nodes.items[walker->node];
		double until = delay_end(graph, node, scenario->reading);

		if (walker->phase == BEFORE_WORK) {
			walker->phase = BEFORE_DELAY;
			if (r->work[walker->node] > 0) {
				push(&r->working, r->served + r->work[walker->node], thread);
				return;
			}
		}
		if (walker->phase == BEFORE_DELAY && until > r->now) {
			walker->phase = BEFORE_EDGES;
			push(&r->sleeping, until + (double)graph->run->wake_ns, thread);
			return;
		}
		if (r->awaited[walker->node]) {
			walker->phase = BLOCKED;
			return;
		}
		if (node->takes && !lock(r, &r->mutexes[node->takes], thread))
			return;
		walker->phase = BEFORE_WORK;
		pass(graph, scenario->reading, walker->node);
	}
}

/* Holders in a new order can contradict the edges. One of them then has to be let through. */
static bool break_deadlock(const struct kt_wait_graph *graph)
{
	struct kt_replay *r = graph->replay;

	for (u32 i = 0; i < graph->run->threads.len; i++) {
		if (r->walkers[i].phase == LOCKED_OUT) {
			unlock(graph, &r->mutexes[graph->nodes.items[r->walkers[i].node].takes]);
			return true;
		}
	}
	return false;
}

static void simulate(const struct kt_wait_graph *graph, const struct kt_scenario *scenario)
{
	struct kt_replay *r = graph->replay;

	while (r->working.len || r->sleeping.len || break_deadlock(graph)) {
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

/* When a mark was passed: by the @times of the nodes, or if that is NULL, in the run. */
static double passed_at(const struct kt_wait_graph *graph, const double *times, size_t mark)
{
	return times ? times[graph->mark_nodes.items[mark]] :
		       (double)(graph->run->marks.items[mark].ts - graph->run->start);
}

/* However the requests overlap, their total time is the sum of the ends less that of the begins. */
static void time_marks(const struct kt_wait_graph *graph, const double *times,
		       struct kt_outcome *outcome)
{
	const struct kt_run_mark *marks = graph->run->marks.items;
	size_t oldest = 0;

	for (size_t i = 0; i < graph->mark_nodes.len; i++) {
		double when = passed_at(graph, times, i);

		if (marks[i].kind == KT_MARK_PROGRESS)
			outcome->progress = fmax(outcome->progress, when);
		if (marks[i].kind != KT_MARK_END)
			continue;
		while (oldest < i && marks[oldest].kind != KT_MARK_BEGIN)
			oldest++;
		if (oldest < i) {
			outcome->latency += when - passed_at(graph, times, oldest++);
			outcome->nr_requests++;
		}
	}
	if (outcome->nr_requests)
		outcome->latency = fmax(outcome->latency, 0) / (double)outcome->nr_requests;
}

/* Sets @was and @is to the work of @count shares in the run, and in this scenario. */
static void weigh(const struct kt_wait_graph *graph, const struct kt_shared_nodes *shares,
		  size_t count, double *was, double *is)
{
	*was = *is = 0;
	for (const struct kt_shared_nodes *share = shares; share < shares + count; share++) {
		for (u32 i = share->first; i < share->end; i++) {
			*was += graph->nodes.items[i].work;
			*is += graph->replay->work[i];
		}
	}
}

/* Moves work between the threads of a pool until each is left with the same part of what it had. */
static void even_out(const struct kt_wait_graph *graph, const struct kt_shared_nodes *shares,
		     size_t count)
{
	float *work = graph->replay->work;
	double was, is, left;

	weigh(graph, shares, count, &was, &is);
	left = is / fmax(was, 1);
	for (const struct kt_shared_nodes *share = shares; share < shares + count; share++) {
		weigh(graph, share, 1, &was, &is);
		for (u32 i = share->first; was > 0 && i < share->end; i++)
			work[i] = (float)(is > left * was ? work[i] * left * was / is :
							    work[i] + graph->nodes.items[i].work *
									      (left - is / was));
	}
}

static void set_work(const struct kt_wait_graph *graph, const struct kt_scenario *scenario)
{
	const struct kt_shared_nodes *shares = graph->shares.items;

	for (size_t i = 0; i + 1 < graph->nodes.len; i++) {
		const struct kt_wait_node *node = &graph->nodes.items[i];
		float saved = scenario->saved ? scenario->saved[node->group] * scenario->scale : 0;

		graph->replay->work[i] = node->work * (1 - saved) * (1 - scenario->eased);
	}
	for (size_t end = 1; end <= graph->shares.len; end++) {
		u32 pool = shares[end - 1].pool;

		if ((end == graph->shares.len || shares[end].pool != pool) &&
		    shares[pool].when & scenario->reading)
			even_out(graph, &shares[pool], end - pool);
	}
}

static void reset(const struct kt_wait_graph *graph, u32 reading)
{
	struct kt_replay *r = graph->replay;

	r->now = r->served = 0;
	memset(r->awaited, 0, graph->nodes.len * sizeof(*r->awaited));
	memset(r->mutexes, 0, (graph->run->channels.len + 1) * sizeof(*r->mutexes));
	memset(r->turns_taken, 0, graph->turns.len * sizeof(*r->turns_taken));
	kt_vec_for_each(&graph->arcs, arc)
		if (arc->when & reading)
			r->awaited[follow(graph, arc)]++;
	memset(r->turns_taken, 0, graph->turns.len * sizeof(*r->turns_taken));
}

struct kt_outcome kt_wait_graph_replay(const struct kt_wait_graph *graph,
				       const struct kt_scenario *scenario)
{
	u32 nr_threads = (u32)graph->run->threads.len;
	struct kt_replay *r = graph->replay;
	struct kt_outcome outcome = { 0 };

	reset(graph, scenario->reading);
	set_work(graph, scenario);
	for (u32 i = 0; i < nr_threads; i++)
		r->walkers[i] = (struct walker){ graph->first_node.items[i], BEFORE_WORK };
	for (u32 i = 0; i < nr_threads; i++)
		advance(graph, scenario, i);
	simulate(graph, scenario);
	outcome.wall = wall_time(graph);
	time_marks(graph, r->passed, &outcome);
	return outcome;
}

struct kt_outcome kt_wait_graph_measure(const struct kt_wait_graph *graph)
{
	struct kt_outcome outcome = { (double)(graph->run->end - graph->run->start) };

	time_marks(graph, NULL, &outcome);
	return outcome;
}
