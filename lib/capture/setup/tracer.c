/* Tracers and options: the only things for which a run may have to touch the top level. */
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/suggest.h"
#include "capture/setup/setup.h"
#include "capture/undo/undo.h"
#include "symbols/abi.h"
#include "trace/decode/syscall/syscall.h"

static const struct tracer {
	const char *name, *config;
	bool latency;
	const char *events[2]; /* in the ftrace system */
} tracers[] = {
	{ "nop", "CONFIG_TRACING" },
	{ "function", "CONFIG_FUNCTION_TRACER", false, { "function", "kernel_stack" } },
	{ "function_graph",
	  "CONFIG_FUNCTION_GRAPH_TRACER",
	  false,
	  { "funcgraph_entry", "funcgraph_exit" } },
	{ "irqsoff", "CONFIG_IRQSOFF_TRACER", true },
	{ "preemptoff", "CONFIG_PREEMPT_TRACER", true },
	{ "preemptirqsoff", "CONFIG_IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER", true },
	{ "wakeup", "CONFIG_SCHED_TRACER", true },
	{ "wakeup_rt", "CONFIG_SCHED_TRACER", true },
	{ "wakeup_dl", "CONFIG_SCHED_TRACER", true },
	{ "hwlat", "CONFIG_HWLAT_TRACER", false, { "hwlat" } },
	{ "osnoise", "CONFIG_OSNOISE_TRACER", false, { "osnoise" } },
	{ "timerlat", "CONFIG_TIMERLAT_TRACER", false, { "timerlat" } },
};

static const struct tracer *find_tracer(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(tracers); i++)
		if (kt_streq(tracers[i].name, name))
			return &tracers[i];
	return NULL;
}

bool kt_tracer_is_latency(const char *name)
{
	return find_tracer(name) && find_tracer(name)->latency;
}

/*
 * A dry run has no instance to ask. The graph came to instances with this function, and the
 * tracers that are not in our table never did.
 */
static bool works_in_instance(const struct kt_setup *setup, const char *name)
{
	KT_AUTO_BUF struct kt_buf symbols = { 0 };

	if (!setup->plan->fs->dry_run)
		return kt_tracefs_has_tracer(setup->main, name);
	if (!kt_streq(name, "function_graph"))
		return find_tracer(name);
	kt_read_at(AT_FDCWD, "/proc/kallsyms", SIZE_MAX, &symbols);
	return strstr(kt_buf_str(&symbols), " allocate_fgraph_ops\n");
}

int kt_plan_latency_tracer(struct kt_plan *plan, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf clock = { 0 };
	const char *name = plan->tracer.name;
	int rc = kt_plan_tracefs(plan, NULL, err);

	if (rc)
		return rc;
	if (plan->mode == KT_PLAN_LEAVE)
		return kt_mistake(
			err, "a recorder cannot save what -p %s keeps; use 'ktrace record'", name);
	/* The kernel dates the worst case by the top level's clock, and hides what seems earlier.
	 */
	rc = kt_setting_read(plan->fs, "trace_clock", &clock);
	if (rc)
		return kt_fail(err, rc, "cannot read %s/trace_clock: %s", plan->fs->path,
			       strerror(-rc));
	if (plan->clock && !kt_streq(plan->clock, kt_buf_str(&clock)))
		return kt_mistake(err,
				  "-p %s works only on the top level's clock, %s; leave out -C",
				  name, kt_buf_str(&clock));
	plan->clock = kt_arena_strdup(&plan->arena, kt_buf_str(&clock));
	plan->no_tasks = true; /* the kernel's text has the names */
	if (kt_plan_is_scoped(plan) && kt_tracefs_has_tracer(".", name))
		kt_warn(&plan->log, "-p %s times every task, not only the target's", name);
	return plan->clock ? 0 : kt_nomem(err);
}

static int no_such_tracer(const char *name, struct kt_err *err)
{
	const struct tracer *tracer = find_tracer(name);
	struct kt_suggest near = { .wanted = name };

	if (tracer)
		return kt_fail(
			err, -EOPNOTSUPP, "this kernel has no %s tracer (%s); %s", name,
			tracer->config,
			kt_starts_with(name, "wakeup") ?
				"for wake-up latency, use 'ktrace run runqlat', or 'ktrace record -e sched' and 'ktrace report --view sched'" :
				"'ktrace list --tracers' shows those that it has");
	kt_err_set(err, true, "no tracer '%s'", name);
	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		kt_suggest_offer(&near, tracers[i].name);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; 'ktrace list --tracers' shows them");
	return -EINVAL;
}

static int require_idle(struct kt_tracefs *fs, const char *file, const char *idle, const char *why,
			struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf value = { 0 };

	if (kt_setting_read(fs, file, &value) || kt_streq(kt_buf_str(&value), idle))
		return 0;
	return kt_fail(
		err, -EBUSY,
		"%s needs the top level of tracefs, but that is in use: %s/%s holds '%s'; end that tracing first",
		why, fs->path, file, kt_buf_str(&value));
}

static bool other_run_has_top(const struct kt_plan *plan)
{
	kt_runs runs = { 0 };
	bool found = false;

	kt_runs_list(plan->fs, &runs, NULL);
	kt_vec_for_each(&runs, run)
		found |= !kt_streq(run->name, plan->name) &&
			 kt_journal_has(plan->fs, run->name, NULL);
	kt_vec_fini(&runs);
	return found;
}

/* Even a tracer in an instance obeys the top level's graph settings. */
static int require_no_graph_settings(struct kt_tracefs *fs, const char *why, struct kt_err *err)
{
	int rc = require_idle(fs, "set_graph_function", "", why, err);

	rc = rc ?: require_idle(fs, "set_graph_notrace", "", why, err);
	rc = rc ?: require_idle(fs, "max_graph_depth", "0", why, err);
	return rc ?: require_idle(fs, "tracing_thresh", "0", why, err);
}

static int take_top(struct kt_setup *setup, const char *why, struct kt_err *err)
{
	struct kt_tracefs *fs = setup->plan->fs;

	if (setup->top_lock >= 0 || fs->dry_run)
		return 0;
	setup->top_lock = kt_tracefs_lock(".", LOCK_EX | LOCK_NB);
	if (setup->top_lock < 0 || other_run_has_top(setup->plan))
		return kt_fail(
			err, -EBUSY,
			"%s needs the top level of tracefs, but another ktrace run has it; wait for that, or see 'ktrace doctor'",
			why);
	return require_idle(fs, "current_tracer", "nop", why, err) ?:
		       require_no_graph_settings(fs, why, err);
}

/* Setting a tracer erases the buffer, so that must hold nothing of anybody's. */
static int require_top_buffer(struct kt_setup *setup, const char *why, struct kt_err *err)
{
	static const char *const lists[] = { "set_event", "set_ftrace_filter", "set_ftrace_notrace",
					     "set_ftrace_pid", "set_ftrace_notrace_pid" };
	struct kt_tracefs *fs = setup->plan->fs;
	char file[64];
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(lists); i++)
		rc = require_idle(fs, lists[i], "", why, err);
	for (int cpu = 0; !rc && cpu < setup->nr_cpus; cpu++) {
		snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", cpu);
		if (require_idle(fs, file, "entries: 0", why, NULL))
			rc = kt_fail(
				err, -EBUSY,
				"%s needs the top level of tracefs, and would erase the events in its buffer; save them if they matter, then run 'echo > %s/trace'",
				why, fs->path);
	}
	return rc;
}

/* A write to the top level goes into the journal first. */
static int put(struct kt_setup *setup, const char *dir, const char *file, const char *text,
	       struct kt_err *err)
{
	int rc = kt_streq(dir, ".") ? kt_journal_save(&setup->journal, file, err) : 0;

	return rc ?: kt_tracefs_write(setup->plan->fs, dir, file, text, err);
}

static int put_number(struct kt_setup *setup, const char *dir, const char *file, u64 value,
		      struct kt_err *err)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return put(setup, dir, file, text, err);
}

/*
 * Since Linux 4.17, sys_write is an architecture's wrapper around an inlined body. That of a call
 * without arguments has several names, and the tracer knows it by only one.
 */
static int put_function(struct kt_setup *setup, const char *dir, const char *file,
			const char *pattern, struct kt_err *err)
{
	const struct kt_abi *abi = kt_abi_native();
	const char *prefixes[] = { abi ? abi->syscall_prefix : "sys_", "__do_sys_", "__ia32_sys_" };
	const struct kt_syscall *call;
	int rc = -EINVAL, plain;

	if (!kt_starts_with(pattern, "sys_"))
		return put(setup, dir, file, pattern, err);
	call = kt_syscall_by_name(pattern + strlen("sys_"));
	for (size_t i = 0; rc == -EINVAL && i < (call ? ARRAY_SIZE(prefixes) : 1); i++) {
		char wrapper[PATH_MAX];

		snprintf(wrapper, sizeof(wrapper), "%s%s", prefixes[i],
			 call ? kt_syscall_event_name(call) : pattern + strlen("sys_"));
		rc = put(setup, dir, file, wrapper, err);
	}
	if (rc != -EINVAL && (rc || call))
		return rc;
	plain = put(setup, dir, file, pattern, err);
	return plain == -EINVAL ? rc : plain;
}

static int put_functions(struct kt_setup *setup, const char *dir, const char *file,
			 const kt_strings *patterns, struct kt_err *err)
{
	kt_vec_for_each(patterns, it) {
		const char *pattern = *it, *colon = strchr(pattern, ':');
		int rc;

		/* A colon would attach a command to the function, and a digit picks one by index.
		 */
		if (!*pattern || strpbrk(pattern, " \t") || (*pattern >= '0' && *pattern <= '9') ||
		    (colon && !kt_starts_with(colon, ":mod:")))
			return kt_mistake(
				err,
				"'%s' is not a function pattern; give one name or glob, or GLOB:mod:MODULE",
				pattern);
		rc = put_function(setup, dir, file, pattern, err);
		if (rc == -EINVAL)
			return kt_mistake(
				err,
				"no function that can be traced matches '%s'; it may be inlined, so look for a near one with 'ktrace list --functions'",
				pattern);
		if (rc)
			return rc;
	}
	return 0;
}

static int prepare_top_buffer(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	int rc = take_top(setup, plan->tracer.name, err);

	if (!rc && !plan->fs->dry_run)
		rc = require_top_buffer(setup, plan->tracer.name, err);
	rc = rc ?: put(setup, ".", "tracing_on", "0", err);
	rc = rc ?: put(setup, ".", "trace_clock", plan->clock ?: "mono", err);
	rc = rc ?: put(setup, ".", "options/overwrite", "1", err);
	if (!rc && plan->buffer_bytes)
		rc = put_number(setup, ".", "buffer_size_kb", (plan->buffer_bytes + 1023) / 1024,
				err);
	if (!rc && plan->cpumask)
		rc = put(setup, ".", "tracing_cpumask", plan->cpumask, err);
	setup->tracer_at_top = !rc;
	return rc;
}

/* Reading the trace calls more functions than it reads, so ktrace's threads cannot be traced. */
static int choose_tasks(struct kt_setup *setup, const char *dir, struct kt_err *err)
{
	struct kt_plan *plan = setup->plan;
	KT_AUTO_BUF struct kt_buf own = { 0 };
	int rc;

	if (kt_setup_lists_tasks(setup)) {
		rc = put(setup, dir, "options/function-fork", "1", err);
		if (!rc && setup->tracer_at_top)
			rc = kt_journal_save(&setup->journal, "set_ftrace_pid", err);
		return rc ?: kt_setup_write_target(setup, dir, "set_ftrace_pid", err);
	}
	if (plan->mode == KT_PLAN_LEAVE || setup->batch.ip)
		return 0;
	if (!kt_feature(plan->fs, KT_FEATURE_NOTRACE_PID)) {
		if (plan->tracer.filter.len || plan->tracer.graph.len)
			return 0;
		return kt_fail(
			err, -EOPNOTSUPP,
			"before Linux 5.7 a tracer cannot leave ktrace itself out, and would never catch up; name a target, or choose functions with -l or -g");
	}
	kt_setup_add_own(setup, 0, &own);
	kt_buf_putc(&own, ' ');
	kt_setup_add_own(setup, 1, &own);
	return own.failed ? kt_nomem(err) :
			    put(setup, dir, "set_ftrace_notrace_pid", kt_buf_str(&own), err);
}

static int put_graph_settings(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan_tracer *tracer = &setup->plan->tracer;
	bool graph = kt_streq(tracer->name, "function_graph");
	int rc;

	if (!tracer->graph.len && !tracer->max_depth && !tracer->threshold_ns) {
		if (!graph || setup->top_lock >= 0 || setup->plan->fs->dry_run)
			return 0;
		/* Shared, so that no other run narrows the graph under this one. */
		setup->top_lock = kt_tracefs_lock(".", LOCK_SH | LOCK_NB);
		return setup->top_lock < 0 ?
			       take_top(setup, tracer->name, err) :
			       require_no_graph_settings(setup->plan->fs, tracer->name, err);
	}
	rc = take_top(setup, tracer->name, err);
	rc = rc ?: put_functions(setup, ".", "set_graph_function", &tracer->graph, err);
	if (!rc && tracer->max_depth)
		rc = put_number(setup, ".", "max_graph_depth", tracer->max_depth, err);
	if (!rc && tracer->threshold_ns)
		rc = put_number(setup, ".", "tracing_thresh",
				kt_max(tracer->threshold_ns / NSEC_PER_USEC, 1), err);
	return rc;
}

/* A tracer's own options are shared by all instances, so they count as top-level settings. */
static bool is_shared_option(const char *name)
{
	return kt_starts_with(name, "funcgraph-") || kt_starts_with(name, "func_") ||
	       kt_starts_with(name, "func-") || kt_ends_with(name, "-time") ||
	       kt_starts_with(name, "blk_");
}

static int no_such_option(struct kt_setup *setup, const char *name, struct kt_err *err)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	struct kt_suggest near = { .wanted = name };
	kt_strings names = { 0 };

	kt_tracefs_list("options", &arena, &names);
	kt_vec_for_each(&names, known)
		kt_suggest_offer(&near, *known);
	kt_vec_fini(&names);
	kt_err_set(err, true, "no option '%s' can be set here", name);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; %s/options lists them", setup->plan->fs->path);
	return -EINVAL;
}

static int put_option(struct kt_setup *setup, const char *option, struct kt_err *err)
{
	const char *dir = kt_setup_tracer_dir(setup);
	bool off = kt_starts_with(option, "no");
	const char *name = option + (off ? 2 : 0);
	struct kt_plan *plan = setup->plan;
	char file[PATH_MAX];
	int rc = 0;

	snprintf(file, sizeof(file), "options/%s", name);
	if (strpbrk(name, "/.") || !*name || !kt_tracefs_has(plan->fs, file))
		return no_such_option(setup, name, err);
	if (is_shared_option(name))
		rc = take_top(setup, name, err) ?: kt_journal_save(&setup->journal, file, err);
	rc = rc ?: put(setup, dir, file, off ? "0" : "1", err);
	if (!rc && setup->tracer_at_top && !is_shared_option(name))
		rc = put(setup, setup->main, file, off ? "0" : "1", err);
	if (!rc && strstr(name, "stacktrace"))
		rc = kt_setup_learn(setup, "ftrace", *name == 'u' ? "user_stack" : "kernel_stack",
				    err);
	return rc == -ENOENT ? no_such_option(setup, name, err) : rc;
}

int kt_setup_options(struct kt_setup *setup, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(&setup->plan->options, option)
		rc = rc ?: put_option(setup, *option, err);
	return rc;
}

int kt_setup_tracer(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan_tracer *tracer = &setup->plan->tracer;
	const struct tracer *known = find_tracer(tracer->name);
	const char *dir = setup->main;
	int rc = 0;

	if (!kt_tracefs_has_tracer(".", tracer->name))
		return no_such_tracer(tracer->name, err);
	if (!works_in_instance(setup, tracer->name)) {
		dir = ".";
		rc = prepare_top_buffer(setup, err);
	}
	if (setup->batch.ip) /* its own records never reach the stream */
		known = NULL;
	for (size_t i = 0; !rc && known && i < ARRAY_SIZE(known->events) && known->events[i]; i++)
		rc = kt_setup_learn(setup, "ftrace", known->events[i], err);
	if (!rc && kt_starts_with(tracer->name, "function"))
		rc = choose_tasks(setup, dir, err);
	rc = rc ?: put_functions(setup, dir, "set_ftrace_filter", &tracer->filter, err);
	rc = rc ?: put_functions(setup, dir, "set_ftrace_notrace", &tracer->notrace, err);
	rc = rc ?: put_graph_settings(setup, err);
	rc = rc ?: put(setup, dir, "current_tracer", tracer->name, err);
	return !rc && tracer->stack ? put_option(setup, "func_stack_trace", err) : rc;
}
