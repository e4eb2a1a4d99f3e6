/*
 * The inside of offloading.
 *
 * A handler is flattened to effects: "if CONDITIONS, add VALUE to GLOBAL[KEYS]". What they read of
 * the event are its leaves. A condition that the kernel can test becomes a filter, a value that it
 * can sum becomes a sum, and every other leaf becomes a key of a kernel table. The handler's body
 * is then rewritten to run once for each row of that table, so that the rest of its conditions and
 * keys, whatever they compute, mean just what they do in the VM.
 */
#ifndef KT_OFFLOAD_STATE_H
#define KT_OFFLOAD_STATE_H

#include "aggregate/hist.h"
#include "script/builtin.h"
#include "script/values.h"

#define KT_OFFLOAD_LEAVES 32

/* How the script uses one global. */
struct kt_usage {
	bool needs_order;     /* a handler that traces reads, sets or deletes it */
	bool changes;	      /* after the begin probes */
	bool cleared_midway;  /* deleted before the end probes */
	bool outside_tracing; /* a begin, end or timer probe names it */
	u32 nr_tracing;	      /* handlers that trace and name it */
};

enum kt_effect_kind {
	KT_EFFECT_ADD,
	KT_EFFECT_SAMPLE,
	KT_EFFECT_BEGIN, /* start[KEYS] = CLOCK */
	KT_EFFECT_END,	 /* delete start[KEYS] */
};

struct kt_effect {
	enum kt_effect_kind kind;
	struct kt_flat *flat;
	kt_nodes conditions;	/* all must hold */
	struct kt_node *target; /* a VAR or an INDEX */
	struct kt_node *value;
	struct kt_node *started; /* an INDEX or IN of a start array, which must be present */
	bool after_read;	 /* a begin that follows a read of its array */

	struct kt_job *job;
	kt_nodes residue; /* the conditions that are not in the job's filter */
	s64 scale;	  /* of the job's value; 0 if @value is computed from the keys instead */
};

struct kt_leaf {
	struct kt_flat *flat;
	const struct kt_node *node;
	enum kt_hist_what what;
	bool is_constant;		/* at each site */
	bool at_entry;			/* of a return site */
	struct kt_kernel_value *values; /* of a field or a constant: one for each site */
	struct kt_hist_field field;	/* as the kernel has it at the first site */
	bool direct;			/* the script sees all of the field, and no more */
};

/* One table for each group of sites. Effects that need the same table share a job. */
struct kt_job {
	struct kt_flat *flat;
	u32 keys; /* a bit for each leaf */
	kt_nodes filter;
	struct kt_leaf *value; /* or NULL */
	bool elapsed, buckets, extremes;
	bool paired; /* with the entry of the call */
	u64 divisor, unit_ns;
	const struct kt_effect *end; /* of a pair that the script keeps in an array */
};

enum kt_grouping {
	KT_GROUP_EACH,	   /* each site has its own event */
	KT_GROUP_PROBE,	   /* one probe has all the sites as its places */
	KT_GROUP_SYSCALLS, /* raw_syscalls stands for all the sites */
};

struct kt_flat {
	struct kt_offload *offload;
	struct kt_handler *handler;
	const char *refusal; /* why it stays in the VM */
	enum kt_grouping grouping;
	KT_LIST(struct kt_effect *) effects;
	KT_LIST(struct kt_leaf *) leaves;
	KT_LIST(struct kt_job *) jobs;
	struct kt_plan_event *probes[2]; /* of KT_GROUP_PROBE: its own, and that of the entry */
};

/* A job at one group of sites. */
struct kt_offload_table {
	struct kt_job *job;
	size_t site; /* of KT_GROUP_EACH */
	struct kt_hist *hist;
};

struct kt_offload {
	struct kt_compiler *cc;
	struct kt_usage *usage; /* by a global's index */
	bool exits;		/* a handler that traces can end the run */
	KT_LIST(struct kt_flat *) flats;
	KT_LIST(struct kt_offload_table) tables;

	struct kt_vm *vm;
	struct kt_trace *trace;
	/* What the rewritten handler runs for. */
	const struct kt_offload_table *table;
	const struct kt_hist_row *row;
	size_t site;
};

static inline bool kt_handler_has_events(const struct kt_handler *handler)
{
	return handler->provider->ops && handler->sites.len;
}

/* Keeps the first reason, and returns false. */
bool kt_offload_refuse(struct kt_flat *flat, const char *fmt, ...) KT_PRINTF(2, 3);

void kt_offload_survey(struct kt_offload *offload);
/* Whether a call gives the same value for the same arguments all through the run. */
bool kt_offload_is_steady(struct kt_offload *offload, const struct kt_node *call);

/* These three are the steps, in order. Each returns false after kt_offload_refuse(). */
bool kt_offload_flatten(struct kt_flat *flat);
bool kt_offload_make_jobs(struct kt_flat *flat);
bool kt_offload_check(struct kt_flat *flat);
/* Adds the handler's triggers to the plan. Returns 0, or -errno with cc->err filled. */
int kt_offload_commit(struct kt_flat *flat);
void kt_offload_rewrite(struct kt_flat *flat);

bool kt_offload_choose_grouping(struct kt_flat *flat);
bool kt_node_is_leaf(struct kt_flat *flat, const struct kt_node *node);
/* Adds it if it is new. NULL after kt_offload_refuse(). */
struct kt_leaf *kt_offload_leaf(struct kt_flat *flat, const struct kt_node *node);
size_t kt_leaf_index(const struct kt_leaf *leaf);
/* The leaf as an aggregation at @site takes it. */
struct kt_hist_field kt_leaf_field(const struct kt_leaf *leaf, size_t site);
/* The event of the group that holds @site, or that of its entry. Not for KT_GROUP_PROBE. */
int kt_offload_event(struct kt_flat *flat, size_t site, bool entry, struct kt_plan_event **event);

/* The filter that is all of @conditions at @site; NULL if the kernel cannot test just that. */
const char *kt_offload_filter(struct kt_flat *flat, struct kt_node *const *conditions, size_t count,
			      size_t site);

#endif
