/* A run as chains of work and delay, one a thread, with edges between; and its replay. */
#ifndef KT_WHATIF_GRAPH_H
#define KT_WHATIF_GRAPH_H

#include "report/whatif/edges/edges.h"

/* A point on a thread. To pass it, the thread does its work, then its delay, then awaits edges
 * and a mutex. */
struct kt_wait_node {
	u64 ts; /* in the run */
	float work, delay;
	u32 keeps_length, keeps_end; /* as in its kt_delay */
	u32 takes, frees;	     /* the channel of a mutex, plus one; or 0 */
	u32 thread;
	/*
	 * Whose samples say what the work was. Work long enough for samples of its own is a group
	 * by itself. Short pieces of one thread share one, if alike in size and in their ends.
	 */
	u32 group;
	u32 first_arc; /* those that leave it end where the next node's begin */
};

struct kt_arc {
	u32 to;
	u32 when;
	bool any_order; /* then @to is the first of its thread's turns, and it leads to the next due
			 */
};

/* A kt_share, as the nodes from @first up to @end. */
struct kt_shared_nodes {
	u32 first, end, pool, when;
};

struct kt_wait_graph {
	const struct kt_observed *run;
	KT_VEC(struct kt_wait_node) nodes; /* by thread and time, and one more to end the arcs */
	KT_VEC(u32) first_node;		   /* by thread, and one more */
	KT_VEC(struct kt_arc) arcs;
	KT_VEC(u32) turns; /* the nodes that arcs in any order lead to */
	KT_VEC(struct kt_shared_nodes) shares;
	KT_VEC(u32) sample_groups; /* by sample */
	KT_VEC(u32) group_samples; /* how many each has */
	KT_VEC(u32) mark_nodes;	   /* by mark */
	struct kt_replay *replay;  /* private */
};

/* Fills a zeroed @graph; @run must outlive it. Returns 0 or -ENOMEM. */
int kt_wait_graph_build(const struct kt_observed *run, const struct kt_edges *edges,
			struct kt_wait_graph *graph);
void kt_wait_graph_fini(struct kt_wait_graph *graph);

/* Sets @saved, by group, from the part of its time that a sample with each stack would save. */
void kt_wait_graph_savings(const struct kt_wait_graph *graph, const float *by_stack, float *saved);

struct kt_scenario {
	const float *saved; /* by group, from 0 to 1; NULL for none */
	float scale;	    /* multiplies those */
	u32 nr_cpus;
	u32 reading; /* see KT_READING() */
	float eased; /* the part of all the work that is left that goes too */
};

/* In nanoseconds; 0 where the run has no such marks. */
struct kt_outcome {
	double wall;
	double progress; /* until the last progress mark */
	double latency;	 /* the mean, from a begin mark to an end mark */
	u64 nr_requests;
};

/* Threads that can run share the CPUs equally. */
struct kt_outcome kt_wait_graph_replay(const struct kt_wait_graph *graph,
				       const struct kt_scenario *scenario);
/* What really happened. */
struct kt_outcome kt_wait_graph_measure(const struct kt_wait_graph *graph);

/* For graph.c. */
struct kt_replay *kt_replay_new(const struct kt_wait_graph *graph);
void kt_replay_free(struct kt_replay *replay);

#endif
