/* Gives each event the stack that was recorded for it. */
#ifndef KT_STACK_STACKS_H
#define KT_STACK_STACKS_H

#include "trace/source.h"

/*
 * A source with the records of @inner, in the same order, in which ktrace:stack,
 * ftrace:kernel_stack and ftrace:user_stack records have become rec->stack of their events. The
 * tracer's own frames are left out. Closing it closes @inner, which on failure is left open.
 */
int kt_source_with_stacks(struct kt_source *inner, struct kt_source **source, struct kt_err *err);

/* Whether records of @event are stacks. */
bool kt_event_is_stack(const struct kt_event *event);

#endif
