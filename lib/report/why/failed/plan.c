/*
 * function_graph gives the calls. What they returned comes from the first of these that works:
 *
 *  - the graph's own records (CONFIG_FUNCTION_GRAPH_RETVAL);
 *  - one hardware breakpoint, in the target's tasks only, on the trampoline that the graph sends
 *    every return through. That is a return probe on all functions, with no code patched;
 *  - a kretprobe on each of a few functions: see reach.c.
 */

#include <stdio.h>
#include <unistd.h>

#include "capture/perf/open.h"
#include "plan/site/site.h"
#include "plan/syscalls.h"
#include "report/why/failed/failed.h"
#include "symbols/clone.h"

#define MAX_NAMED_CALLS 12 /* the kernel goes through all its functions for each name */
#define NO_VALUES \
	"origins may be unknown: the graph has no return values (CONFIG_FUNCTION_GRAPH_RETVAL), and no hardware breakpoint can be set"
#define BUFFER_BYTES ((u64)16 << 20)
#define ALL_BUFFERS_BYTES ((u64)128 << 20)

struct kt_kfunc kt_failed_describe(struct kt_btf *btf, const char *module, const char *name)
{
	struct kt_signature signature;
	char base[256];
	size_t len;

	kt_clone_kind(name, &len);
	snprintf(base, sizeof(base), "%.*s", (int)len, name);
	if (btf && !kt_btf_function(btf, module, base, &signature))
		return kt_kfunc_describe(name, signature.returns);
	/* A system call's wrapper may be in BTF under another of its names. */
	return kt_kfunc_describe(name, kt_starts_with(name, "__") && strstr(name, "_sys_") ?
					       kt_ctype_int(8, true) :
					       NULL);
}

static bool graph_has_values(struct kt_tracefs *fs)
{
	const struct kt_event *event;

	return !kt_tracefs_event(fs, "ftrace", "funcgraph_exit", &event, NULL) &&
	       kt_event_field(event, "retval");
}

/* The address for the breakpoint; 0 if it is hidden, or the machine has none to spare. */
static u64 find_trampoline(struct kt_plan *plan)
{
	struct perf_event_attr attr = { .disabled = 1 };
	const struct kt_kallsyms *syms;
	const struct kt_ksym *sym;
	KT_AUTO_CLOSE int fd = -1;

	if (kt_plan_kallsyms(plan, &syms, NULL) ||
	    !(sym = kt_kallsyms_find(syms, "return_to_handler", NULL)) || !sym->addr ||
	    !kt_perf_break_at(&attr, sym->addr))
		return 0;
	fd = kt_perf_event_open(&attr, 0, -1);
	return fd < 0 ? 0 : sym->addr;
}

static int plan_values(struct kt_failed *failed, struct kt_plan *plan, const kt_strings *roots,
		       struct kt_err *err)
{
	struct kt_plan_sampler returns = { "a breakpoint on kernel returns", PERF_TYPE_BREAKPOINT };
	size_t count = 0;
	int rc = 0;

	if (graph_has_values(plan->fs)) {
		failed->values = KT_VALUES_GRAPH;
		return 0;
	}
	returns.config = find_trampoline(plan);
	if (returns.config) {
		failed->values = KT_VALUES_BREAKPOINT;
		return kt_vec_push(&plan->samplers, returns) ? kt_nomem(err) : 0;
	}
	if (roots->len <= MAX_NAMED_CALLS && kt_feature(plan->fs, KT_FEATURE_KPROBES))
		rc = kt_failed_plan_probes(plan, failed->btf, roots, &count, err);
	failed->values = count ? KT_VALUES_PROBES : KT_VALUES_NONE;
	if (rc)
		return rc;
	if (count)
		kt_doubt(&plan->log, "kernel-lacks",
			 NO_VALUES "; only %zu functions have return probes", count);
	else
		kt_doubt(&plan->log, "kernel-lacks",
			 NO_VALUES
			 "; return probes need kprobes, /proc/kcore, and -e with at most %d calls",
			 MAX_NAMED_CALLS);
	return 0;
}

/* Appends "sys_mount" and so on, for the calls that this machine has. */
static int list_roots(const struct kt_syscall_set *calls, struct kt_plan *plan, kt_strings *roots)
{
	for (const struct kt_syscall *call = kt_syscalls; call < kt_syscalls + kt_nr_syscalls;
	     call++) {
		const char *name;

		if (!kt_syscall_set_has(calls, call) ||
		    kt_syscall_nr(call, kt_syscall_abi_native()) < 0)
			continue;
		name = kt_arena_printf(&plan->arena, "sys_%s", kt_syscall_event_name(call));
		if (!name || kt_vec_push(roots, name))
			return -ENOMEM;
	}
	return 0;
}

static int plan_graph(struct kt_plan *plan, const kt_strings *roots)
{
	struct kt_plan_tracer *tracer = &plan->tracer;
	u64 cpus = (u64)kt_max(sysconf(_SC_NPROCESSORS_CONF), 1);
	int rc =
		kt_vec_push(&plan->options, "nofuncgraph-irqs"); /* a breakpoint's handler is one */

	tracer->name = "function_graph";
	if (!plan->buffer_bytes)
		plan->buffer_bytes =
			kt_max(kt_min(BUFFER_BYTES, ALL_BUFFERS_BYTES / cpus), 1 << 20);
	if (roots->len <= MAX_NAMED_CALLS) {
		kt_vec_for_each(roots, root)
			rc = rc ?: kt_vec_push(&tracer->graph, *root);
		return rc;
	}
	/* An exit has a large graph and no result. */
	rc = rc ?: kt_vec_push(&tracer->notrace, "__*_sys_exit*");
	return rc ?: kt_vec_push(&tracer->graph, "__*_sys_*");
}

int kt_failed_plan(struct kt_failed *failed, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_syscall_request request = { failed->calls, failed->calls, failed->calls };
	KT_AUTO_VEC kt_strings roots = { 0 };
	struct kt_err why = { 0 };
	int rc;

	if (list_roots(&failed->calls, plan, &roots) || plan_graph(plan, &roots))
		return kt_nomem(err);
	if (!roots.len)
		return kt_mistake(err, "this kernel has none of the system calls that -e names");
	rc = kt_plan_tracefs(plan, NULL, err);
	rc = rc ?: kt_feature_require(plan->fs, KT_FEATURE_GRAPH, "why --failed", err);
	if (rc)
		return rc;
	if (kt_plan_btf(plan, &failed->btf, &why)) {
		failed->btf = NULL;
		kt_doubt(&plan->log, "kernel-lacks",
			 "functions that return errors cannot be told from the others: %s",
			 why.msg);
	}
	kt_syscall_set_add(&request.entries, kt_syscall_by_name("exit_group"));
	return kt_plan_syscalls(plan, &request, err) ?: plan_values(failed, plan, &roots, err);
}
