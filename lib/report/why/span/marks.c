/* What to trace. */
#include "report/why/span/marks.h"

#include "base/words.h"
#include "plan/fds.h"
#include "plan/probe/spec.h"
#include "plan/sampling.h"
#include "plan/throttle.h"

#define STACK_BYTES 8192 /* copied at every switch; a cause is in the innermost frames */

/* Turns the spellings that only a span has into what -e takes. */
static int respell(struct kt_arena *arena, const char **spec, bool ends, const char *key,
		   struct kt_err *err)
{
	static const char *const call_prefixes[] = { "syscall:", "syscall." };
	const char *text = *spec, *colon = strchr(text, ':');
	bool is_call = kt_starts_with_any(text, call_prefixes);
	const char *name = is_call ? text + strlen(call_prefixes[0]) : text;
	const struct kt_syscall *call = kt_syscall_by_name(name);

	if (is_call && !call)
		return kt_syscall_set_parse(&(struct kt_syscall_set){ 0 }, name, err) ?:
			       kt_mistake(err, "%s must name one system call", text);
	if (call)
		text = kt_arena_printf(arena, "syscalls:sys_%s_%s", ends ? "exit" : "enter",
				       kt_syscall_event_name(call));
	else if (colon && !kt_spec_is_probe(text) && memchr(text, '/', (size_t)(colon - text)))
		text = kt_arena_printf(arena, "uprobe:%s", text);
	/* A probe has only the fields that it is asked for. */
	if (text && key && kt_spec_is_probe(text) && !strpbrk(text, "( ") &&
	    !kt_streq(key, "ret") && !kt_starts_with(text, "usdt:"))
		text = kt_arena_printf(arena, "%s(%s)", text, key);
	*spec = text;
	return text ? 0 : kt_nomem(err);
}

/* A recording has "uprobe:FUNCTION" for the probe "uprobe:PATH:FUNCTION(ARGUMENTS)". */
static int add_recorded(struct kt_arena *arena, const char *spec, struct kt_span_mark mark,
			kt_span_marks *marks, struct kt_err *err)
{
	char *text = kt_arena_dup(arena, spec, strcspn(spec, "(")), *name;

	if (!text)
		return kt_nomem(err);
	name = strrchr(text, ':');
	mark.name = name ? name + 1 : text;
	mark.system = name && !kt_starts_with(text, "tracepoint:") ? strsep(&text, ":") : NULL;
	if (mark.function && mark.ends) {
		const char *call = strstr(mark.name, "sys_enter");

		if (call)
			mark.name =
				kt_arena_printf(arena, "sys_exit%s", call + strlen("sys_enter"));
		else if (mark.system && kt_ends_with(mark.system, "probe"))
			mark.system = *mark.system == 'k' ? "kretprobe" : "uretprobe";
		else
			return kt_mistake(err, "%s has no return; give --span BEGIN,END", spec);
	}
	return !mark.name || kt_vec_push(marks, mark) ? kt_nomem(err) : 0;
}

static int add_events(struct kt_plan *plan, const kt_plan_events *events,
		      const kt_plan_events *entries, struct kt_span_mark mark, kt_span_marks *marks,
		      struct kt_err *err)
{
	int rc = 0;

	for (size_t i = 0; i < events->len && !rc; i++) {
		struct kt_plan_event *event = events->items[i];

		mark.system = event->system;
		mark.name = event->name;
		mark.function = entries ? entries->items[i]->name : NULL;
		/* What the target begins may end in an interrupt, or in another task. */
		event->anywhere |= mark.ends && mark.key && event->kind != KT_PROBE_USER &&
				   !event->stream && !kt_ends_with(event->system, "syscalls");
		rc = kt_vec_push(marks, mark) ? kt_nomem(err) :
						kt_plan_stream(plan, event, NULL, err);
	}
	return rc;
}

static int add_calls(struct kt_plan *plan, bool live, const char *spec, kt_span_marks *marks,
		     struct kt_err *err)
{
	struct kt_span_mark entry = { .function = spec }, exit = { .ends = true, .function = spec };
	KT_AUTO_VEC kt_plan_events entries = { 0 };
	KT_AUTO_VEC kt_plan_events returns = { 0 };
	int rc = respell(&plan->arena, &spec, false, NULL, err);

	if (rc || !live)
		return rc							   ?:
			       add_recorded(&plan->arena, spec, entry, marks, err) ?:
			       add_recorded(&plan->arena, spec, exit, marks, err);
	rc = kt_spec_add_pairs(plan, spec, &entries, &returns, err);
	if (rc && strstr(err->msg, "has no return"))
		kt_err_append(err, "; or give --span BEGIN,END");
	rc = rc ?: add_events(plan, &entries, &entries, entry, marks, err);
	return rc ?: add_events(plan, &returns, &entries, exit, marks, err);
}

static int add_ends(struct kt_plan *plan, bool live, const char **specs, const char **keys,
		    kt_span_marks *marks, struct kt_err *err)
{
	KT_AUTO_VEC kt_plan_events events = { 0 };
	int rc = 0;

	for (int ends = 0; ends < 2 && !rc; ends++) {
		struct kt_span_mark mark = { .key = keys[ends], .ends = ends };

		rc = respell(&plan->arena, &specs[ends], ends, mark.key, err);
		if (!rc && !live) {
			rc = add_recorded(&plan->arena, specs[ends], mark, marks, err);
			continue;
		}
		/* From each hit to the next is one probe, as two would fire in any order. */
		if (!rc && !(ends && kt_streq(specs[0], specs[1]))) {
			events.len = 0;
			rc = kt_spec_add(plan, specs[ends], &events, err);
		}
		rc = rc ?: add_events(plan, &events, NULL, mark, marks, err);
	}
	return rc;
}

int kt_span_marks_add(struct kt_plan *plan, bool live, const char *probes, const char *key,
		      kt_span_marks *marks, struct kt_err *err)
{
	const char *specs[2], *keys[2] = { 0 };

	if (kt_spec_split(&plan->arena, probes, &specs[0], &specs[1]) ||
	    (key && kt_spec_split(&plan->arena, key, &keys[0], &keys[1])))
		return kt_nomem(err);
	keys[1] = keys[1] ?: keys[0];
	if (specs[1])
		return add_ends(plan, live, specs, keys, marks, err);
	if (key)
		return kt_mistake(err, "--key pairs two probes, and a call needs none; give --span "
				       "BEGIN,END, or leave out --key");
	return add_calls(plan, live, specs[0], marks, err);
}

/*
 * Softirqs are left to the samples, as a server may raise one for every packet. Timers cannot
 * sample hard interrupts, so those are timed: the pid filter keeps just those that hit the target.
 */
static int plan_interrupts(struct kt_plan *plan, struct kt_err *err)
{
	static const char *const patterns[] = { "irq:irq_handler_e*", "irq_vectors:local_timer_e*",
						"irq_vectors:call_function*" };
	KT_AUTO_VEC kt_plan_events events = { 0 };
	int rc = 0;

	for (size_t i = 0; i < ARRAY_SIZE(patterns) && rc != -ENOMEM; i++)
		rc = kt_spec_add(plan, patterns[i], &events, NULL);
	rc = rc == -ENOMEM ? kt_nomem(err) : 0;
	kt_vec_for_each(&events, event)
		rc = rc ?: kt_plan_stream(plan, *event, NULL, err);
	return rc;
}

static int plan_switches(struct kt_plan *plan, bool scoped, struct kt_err *err)
{
	/* Only the last two say which CPU a task will wait for. */
	static const char *const names[] = { "sched_switch", "sched_waking", "sched_wakeup",
					     "sched_wakeup_new" };
	int rc = kt_plan_sample_switches(plan, err);

	for (size_t i = 0; i < ARRAY_SIZE(names) && !rc; i++) {
		struct kt_plan_event *event;

		rc = kt_plan_event(plan, "sched", names[i], &event, err);
		if (rc)
			break;
		event->anywhere = !scoped;
		event->with_own = true;
		rc = kt_plan_stream(plan, event, NULL, err);
	}
	return rc ?: kt_plan_throttling(plan, err);
}

/* A wait's descriptor comes with its stack, so reads and writes need not be traced. */
static int plan_descriptors(struct kt_plan *plan, struct kt_err *err)
{
	struct kt_syscall_request calls = { .spare_others = true };
	struct kt_log log = plan->log;
	int rc;

	/* Without kprobes a socket is known by less, which leaves the answer right. */
	plan->log.fn = NULL;
	rc = kt_plan_fds(plan, KT_FDS_ALL, &calls, err);
	plan->log = log;
	return rc ?: kt_plan_syscalls(plan, &calls, err);
}

int kt_span_plan(struct kt_plan *plan, u64 frequency, bool scoped, struct kt_err *err)
{
	int rc = kt_plan_sample(plan, kt_counter_find("cpu-clock"), frequency, 0, err);

	plan->ustack_bytes = STACK_BYTES;
	rc = rc ?: plan_switches(plan, scoped, err);
	rc = rc ?: plan_interrupts(plan, err);
	return rc ?: plan_descriptors(plan, err);
}
