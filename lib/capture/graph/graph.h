/* Makes a function graph (trace/graph/graph.h) of the records that plan/calls/calls.h asks for. */
#ifndef KT_CAPTURE_GRAPH_H
#define KT_CAPTURE_GRAPH_H

#include "plan/calls/calls.h"
#include "trace/source.h"

/*
 * Of the events of @inner, only ktrace's own come through. At its end, it warns of calls that did
 * not return, and of the probes' cost. Closing the new source closes @inner; so does a failure.
 */
int kt_source_with_graph(struct kt_source *inner, const struct kt_calls_plan *calls,
			 struct kt_source **source, struct kt_err *err);

#endif
