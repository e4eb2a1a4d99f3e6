/*
 * Causal profiling from one run: what would be gained by making a function faster.
 *
 *	kt_whatif_plan		what to record
 *	kt_observe		the records become threads, waits and samples (run.h)
 *	kt_whatif_analyse	those become a graph (edges/edges.h, graph.h), which is replayed
 *	kt_whatif_document, kt_whatif_page
 */
#ifndef KT_WHATIF_H
#define KT_WHATIF_H

#include "plan/plan.h"
#include "report/doc/table.h"
#include "report/whatif/graph.h"

/* A curve has the gains at speed-ups of 10%, 20% and so on to 100%. */
#define KT_CURVE_POINTS 10
/* Functions are ranked by their gain at this point: 50%. */
#define KT_RANKING_POINT 4

struct kt_whatif_options {
	u64 frequency; /* of samples */
	bool locks;    /* probe each use of a mutex */
};

int kt_whatif_plan(struct kt_plan *plan, const struct kt_whatif_options *options,
		   struct kt_err *err);

struct kt_speedup {
	const char *function;
	double fraction; /* of its time that goes */
};

/* "FUNCTION=50%"; the name is kept in @arena. */
int kt_speedup_parse(const char *text, struct kt_arena *arena, struct kt_speedup *speedup,
		     struct kt_err *err);

/* What a gain is a gain in. */
enum kt_goal {
	KT_GOAL_WALL,
	KT_GOAL_THROUGHPUT,
	KT_GOAL_LATENCY,
};

struct kt_question {
	enum kt_goal goal;
	KT_VEC(struct kt_speedup) speedups; /* all made at once */
	u32 nr_cpus;			    /* 0 for those of the run */
	size_t top;			    /* how many functions get curves */
};

/* In percent. The bounds cover every way of taking each guess. */
struct kt_gain {
	double likely, low, high;
	u64 nr_samples;	      /* that the change touches */
	enum kt_guess widest; /* the guess that moves it most */
};

struct kt_ranked {
	u32 function;
	struct kt_gain gain; /* at the ranking point */
	double curve[KT_CURVE_POINTS];
	double cpu_percent, path_percent;
};

/* Time on the critical path, by thread and by kind of span. */
struct kt_critical_path {
	u64 total_ns, kind_ns[KT_NR_SPAN_KINDS];
	KT_VEC(u64) thread_ns;
	KT_VEC(u32) stack_samples; /* how many of each stack's lie on it */
	u64 nr_samples;
};

/* These return 0 or -ENOMEM. */
int kt_path_find(const struct kt_observed *run, struct kt_critical_path *path);
/* Appends the functions that are worth ranking, with the most sampled first. */
typedef KT_VEC(struct kt_ranked) kt_ranking;
int kt_candidates_find(const struct kt_observed *run, const struct kt_critical_path *path,
		       kt_ranking *list);

/* The CPU time of a stack that runs only under one mutex. */
struct kt_guarded {
	u32 channel, stack;
	double ns;
};

typedef KT_VEC(struct kt_guarded) kt_guarded_stacks; /* by channel */
int kt_guarded_find(const struct kt_observed *run, const struct kt_edges *edges,
		    kt_guarded_stacks *list);
/* The longest that any one mutex is held, if each stack saves @scale times its part in @saved. */
double kt_guarded_time(const kt_guarded_stacks *list, const float *saved, float scale);

/* A zeroed answer is empty. It refers to its run and its question. */
struct kt_answer {
	const struct kt_observed *run;
	const struct kt_question *question;
	struct kt_edges edges;
	struct kt_critical_path path;
	struct kt_outcome measured; /* of the run itself */
	struct kt_outcome baseline; /* of the replay with nothing changed */
	struct kt_outcome changed;  /* with the question's speed-ups and CPUs */
	struct kt_gain gain;	    /* of that */
	kt_ranking ranking;	    /* on the question's CPUs, best first */
};

int kt_whatif_analyse(const struct kt_observed *run, const struct kt_question *question,
		      struct kt_answer *answer, struct kt_err *err);
void kt_answer_fini(struct kt_answer *answer);

/* By how many percent the unchanged replay is longer than the run; and how many are too many. */
double kt_replay_error(const struct kt_answer *answer);
#define KT_MAX_REPLAY_ERROR 10

/* The samples in functions whose names say that they spin; and how many are too many. */
double kt_spinning_percent(const struct kt_observed *run);
#define KT_MAX_SPINNING 2

/* Why not to trust a gain, in a few words; "good" if nothing is known against it. */
const char *kt_gain_trust(const struct kt_answer *answer, const struct kt_gain *gain,
			  const double *curve, struct kt_arena *arena);
/* "wall time saved", and so on. */
const char *kt_goal_text(enum kt_goal goal);

void kt_whatif_document(const struct kt_answer *answer, struct kt_doc *doc);
/* Appends a self-contained HTML page of the answer and its document. */
void kt_whatif_page(const struct kt_answer *answer, const struct kt_doc *doc, struct kt_buf *out);

#endif
