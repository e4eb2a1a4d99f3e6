/* The flags of trace, record and start, which are trace-cmd's. */
#ifndef CMD_TRACING_H
#define CMD_TRACING_H

#include "events.h"
#include "live.h"

struct tracing_args {
	struct event_args events;
	struct target_args target;
	const char *tracer, *clock, *cpumask;
	kt_strings functions, not_functions, graph_functions, options;
	u64 max_depth, slower_ns;
	bool stack, ustack, func_stack, skip_missing, only_command;
};

extern const struct flag tracing_flags[];

/* For a command whose arguments start with a struct tracing_args. */
#define TRACING_FLAG_GROUPS                                                           \
	{ event_flags, offsetof(struct tracing_args, events) }, { tracing_flags, 0 }, \
	{                                                                             \
		target_flags, offsetof(struct tracing_args, target)                   \
	}
bool tracing_bare_letter(void *args, char letter);

bool tracing_is_empty(const struct tracing_args *args);
/* Adds all that the flags ask for to a plan from live_plan(). */
int tracing_apply(const struct tracing_args *args, struct kt_plan *plan, struct kt_err *err);
/* Appends what the kernel gives only as text: a latency tracer's result, and -R's hist tables. */
int tracing_read_text(struct kt_capture *capture, const struct kt_plan *plan, struct kt_buf *out,
		      struct kt_err *err);

#endif
