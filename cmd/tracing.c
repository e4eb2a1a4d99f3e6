#include "tracing.h"

#include "base/escape.h"
#include "plan/choose.h"

static int set_trigger(void *field, const char *value, struct kt_err *err)
{
	struct event_arg *arg = ((struct event_args *)field)->last;

	if (!arg || arg->trigger)
		return kt_mistake(err, "each trigger needs its own -e before it");
	arg->trigger = value;
	return 0;
}

#define AT(member) offsetof(struct tracing_args, member)

const struct flag tracing_flags[] = {
	{ 'R', "trigger", "TRIGGER", "a trigger in the kernel's syntax, for the -e before it",
	  set_trigger, AT(events) },
	{ 'v', "invert", NULL, "each -e after this leaves its events out", flag_bool,
	  AT(events.excluding) },
	{ 'i', "ignore-missing", NULL, "skip events that this kernel lacks", flag_bool,
	  AT(skip_missing) },
	{ 'T', "stack", NULL, "add the kernel stack to each event", flag_bool, AT(stack) },
	{ 0, "ustack", NULL, "add the user stack to each event", flag_bool, AT(ustack) },
	{ 'p', "tracer", "TRACER", "function, function_graph, or a latency tracer", flag_string,
	  AT(tracer) },
	{ 'l', "function", "FUNCTION", "trace only these kernel functions; a name or a glob",
	  flag_strings, AT(functions) },
	{ 'n', "not-function", "FUNCTION", "do not trace these functions", flag_strings,
	  AT(not_functions) },
	{ 'g', "graph", "FUNCTION", "graph these functions and all that they call", flag_strings,
	  AT(graph_functions) },
	{ 0, "max-graph-depth", "N", "graph only this many levels", flag_count, AT(max_depth) },
	{ 0, "slower", "TIME", "graph only calls that take longer than this", flag_time,
	  AT(slower_ns) },
	{ 0, "func-stack", NULL, "add the kernel stack to each function of -l", flag_bool,
	  AT(func_stack) },
	{ 'O', "option", "OPTION", "set an ftrace option, or with 'no' before it, clear it",
	  flag_strings, AT(options) },
	{ 'C', "clock", "CLOCK", "the trace clock, if not mono", flag_string, AT(clock) },
	{ 'M', "cpumask", "MASK", "trace only these CPUs, in hexadecimal", flag_string,
	  AT(cpumask) },
	{ 'F', NULL, NULL, "changes nothing, but as in trace-cmd, a -c after it takes no value",
	  flag_bool, AT(only_command) },
	{ 0 },
};

bool tracing_bare_letter(void *args, char letter)
{
	return letter == 'c' && ((struct tracing_args *)args)->only_command;
}

static bool wants_graph(const struct tracing_args *args)
{
	return args->graph_functions.len || args->max_depth || args->slower_ns;
}

static const char *tracer_name(const struct tracing_args *args)
{
	if (args->tracer)
		return args->tracer;
	if (wants_graph(args))
		return "function_graph";
	return args->functions.len || args->not_functions.len || args->func_stack ? "function" :
										    NULL;
}

bool tracing_is_empty(const struct tracing_args *args)
{
	return !args->events.first && !tracer_name(args);
}

static int copy_list(kt_strings *to, const kt_strings *from)
{
	kt_vec_for_each(from, item)
		if (kt_vec_push(to, *item))
			return -ENOMEM;
	return 0;
}

static int apply_tracer(const struct tracing_args *args, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_plan_tracer *tracer = &plan->tracer;

	tracer->name = tracer_name(args);
	if (wants_graph(args) && kt_streq(tracer->name, "function"))
		return kt_mistake(err, "-g, --max-graph-depth and --slower need -p function_graph");
	if (args->func_stack && !kt_streq(tracer->name, "function"))
		return kt_mistake(err, "--func-stack needs -p function");
	if (args->func_stack && !args->functions.len && !plan->unsafe)
		return kt_mistake(
			err,
			"a stack for every kernel function can stall the machine; choose some with -l, or add --unsafe");
	tracer->max_depth = (u32)args->max_depth;
	tracer->threshold_ns = args->slower_ns;
	tracer->stack = args->func_stack;
	if (copy_list(&tracer->filter, &args->functions) ||
	    copy_list(&tracer->notrace, &args->not_functions) ||
	    copy_list(&tracer->graph, &args->graph_functions) ||
	    copy_list(&plan->options, &args->options))
		return kt_nomem(err);
	return 0;
}

static int apply_cpumask(const char *mask, struct kt_plan *plan, struct kt_err *err)
{
	plan->cpumask = mask + (kt_starts_with(mask, "0x") ? 2 : 0);
	if (plan->cpumask[strspn(plan->cpumask, "0123456789abcdefABCDEF,")] ||
	    !plan->cpumask[strspn(plan->cpumask, "0,")])
		return kt_mistake(err,
				  "-M: '%s' is not a mask of CPUs; 5, for one, means CPUs 0 and 2",
				  mask);
	return 0;
}

static int apply_event(const struct tracing_args *args, const struct event_arg *arg,
		       struct kt_plan *plan, struct kt_err *err)
{
	struct kt_choice choice = { arg->spec, arg->filter, arg->trigger, args->stack,
				    args->ustack };
	size_t before = plan->events.len;
	int rc = arg->exclude ? kt_choose_not(plan, arg->spec, arg->filter, err) :
				kt_choose(plan, &choice, err);

	if (rc != -ENOENT || !args->skip_missing || plan->events.len != before)
		return rc;
	kt_warn(&cli_log, "skipped: %s", err->msg);
	return 0;
}

int tracing_apply(const struct tracing_args *args, struct kt_plan *plan, struct kt_err *err)
{
	int rc = apply_tracer(args, plan, err);

	plan->clock = args->clock;
	if (!rc && kt_tracer_is_latency(plan->tracer.name))
		rc = kt_plan_latency_tracer(plan, err);
	if (!rc && args->cpumask)
		rc = apply_cpumask(args->cpumask, plan, err);
	for (const struct event_arg *arg = args->events.first; !rc && arg; arg = arg->next)
		rc = apply_event(args, arg, plan, err);
	if (rc || plan->tracer.name || plan->samplers.len)
		return rc;
	kt_vec_for_each(&plan->events, event)
		if ((*event)->stream)
			return 0;
	return kt_mistake(
		err,
		"nothing to trace: give an event with -e, as in -e sched:sched_switch, or a tracer with -p");
}

int tracing_read_text(struct kt_capture *capture, const struct kt_plan *plan, struct kt_buf *out,
		      struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_tracer_is_latency(plan->tracer.name) ?
			 kt_capture_read_latency(capture, &text, err) :
			 0;

	kt_vec_for_each(&plan->triggers, trigger)
		if (!rc && kt_starts_with((*trigger)->text, "hist:") && !(*trigger)->on->refused)
			rc = kt_capture_read(capture, *trigger, &text, err);
	kt_escape_lines(out, text.data, text.len);
	return rc;
}
