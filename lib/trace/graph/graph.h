/*
 * A program's function graph: two events of the `ktrace` system, which whatever reads the kernel's
 * function graph reads too. Each entry has an exit, and those of one stack nest.
 *
 * ktrace:funcgraph_entry  func (a name), depth, stack, kernel, arguments (as text)
 * ktrace:funcgraph_exit   the same with result, and returned, calltime and rettime
 *
 * `stack` is 0 for the thread's own, and else the number of a fibre or a goroutine. `kernel` is 1
 * for a system call. A call that has not `returned` is timed up to the last sign of it.
 */
#ifndef KT_TRACE_GRAPH_H
#define KT_TRACE_GRAPH_H

#include "trace/source.h"

#define KT_NOTE_GRAPH_COST "graph.cost" /* a warning of the probes' cost, if one was due */

struct kt_graph_step {
	const char *function, *text; /* the arguments, or the result */
	int tid;
	u32 depth, stack;
	bool kernel;
	bool is_exit, returned;
	u64 start, end;
};

/* Adds the formats to a schema of this machine's byte order. */
int kt_graph_register(struct kt_schema *schema, struct kt_err *err);
/* Replaces the contents of @out with a binary record, for kt_own_stamp(). */
void kt_graph_record(struct kt_buf *out, const struct kt_graph_step *step);

/*
 * Leaves out the calls from @max_depth down, and those that took less than @least_ns; 0 is no
 * limit. Closing the new source closes @inner; so does a failure.
 */
int kt_source_trim_graph(struct kt_source *inner, u64 max_depth, u64 least_ns,
			 struct kt_source **source, struct kt_err *err);

#endif
