#include "capture/setup/setup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/boot.h"
#include "capture/pidns.h"
#include "capture/progress.h"
#include "capture/tasks.h"
#include "plan/watch.h"

bool kt_plan_traces(const struct kt_plan *plan)
{
	return plan->events.len || plan->samplers.len || plan->tracer.name ||
	       plan->mode == KT_PLAN_EXTRACT || plan->mode == KT_PLAN_SNAPSHOT;
}

static bool needs_second_instance(const struct kt_plan *plan)
{
	if (plan->cpumask && kt_tasks_event(plan, 0)) /* tasks are renamed on every CPU */
		return true;
	if (!kt_plan_is_scoped(plan))
		return false;
	/* A move to another cgroup is an event of the task that makes it, such as systemd. */
	if ((plan->cgroups || (plan->output && plan->target.pids.len)) && kt_tasks_event(plan, 0))
		return true;
	kt_vec_for_each(&plan->events, event)
		if ((*event)->anywhere && (*event)->stream && !kt_plan_uses_perf(plan, *event))
			return true;
	kt_vec_for_each(&plan->triggers, trigger)
		if ((*trigger)->anywhere)
			return true;
	return false;
}

/* The process table decides which records are a cgroup's. */
static void follow_group(struct kt_plan *plan)
{
	bool needed = plan->samplers.len || plan->triggers.len ||
		      (plan->tracer.name && !kt_tracer_is_latency(plan->tracer.name));

	kt_vec_for_each(&plan->events, event)
		needed |= (*event)->stream;
	plan->cgroups |= needed;
	plan->no_tasks &= !needed;
}

void kt_setup_init(struct kt_setup *setup, struct kt_plan *plan, struct kt_schema *schema)
{
	if (plan->target.cgroup)
		follow_group(plan);
	*setup = (struct kt_setup){
		.plan = plan,
		.schema = schema,
		.nr_cpus = (int)kt_max(sysconf(_SC_NPROCESSORS_ONLN), 1),
		.lock = -1,
		.top_lock = -1,
		.journal.plan = plan,
	};
	setup->budget = (struct kt_budget){ setup->nr_cpus, 1 + needs_second_instance(plan) };
	snprintf(setup->main, sizeof(setup->main), "instances/%s", plan->name);
	snprintf(setup->anywhere, sizeof(setup->anywhere), "instances/%s%s", plan->name,
		 needs_second_instance(plan) ? KT_ANYWHERE_SUFFIX : "");
}

void kt_setup_fini(struct kt_setup *setup)
{
	kt_closep(&setup->lock);
	kt_closep(&setup->top_lock);
	setup->lock = setup->top_lock = -1;
	kt_filter_free(setup->late);
	setup->late = NULL;
	kt_journal_fini(&setup->journal);
	kt_batch_fini(&setup->batch);
}

static bool has_second(const struct kt_setup *setup)
{
	return !kt_streq(setup->main, setup->anywhere);
}

const char *kt_setup_dir(const struct kt_setup *setup, const struct kt_plan_event *event)
{
	return event->anywhere ? setup->anywhere : setup->main;
}

const char *kt_setup_trigger_dir(const struct kt_setup *setup,
				 const struct kt_plan_trigger *trigger)
{
	return trigger->anywhere ? setup->anywhere : setup->main;
}

const char *kt_setup_tracer_dir(const struct kt_setup *setup)
{
	return setup->tracer_at_top ? "." : setup->main;
}

static int put(struct kt_setup *setup, const char *dir, const char *file, const char *text,
	       struct kt_err *err)
{
	return kt_tracefs_write(setup->plan->fs, dir, file, text, err);
}

static int put_event(struct kt_setup *setup, const char *dir, const struct kt_plan_event *event,
		     const char *leaf, const char *text, struct kt_err *err)
{
	char file[PATH_MAX];
	int rc;

	snprintf(file, sizeof(file), "events/%s/%s/%s", event->kernel_system, event->kernel_name,
		 leaf);
	rc = kt_tracefs_write(setup->plan->fs, dir, file, text, err);
	if (rc)
		kt_err_prefix(err, "%s%s%s: ", kt_streq(leaf, "enable") ? "" : leaf,
			      kt_streq(leaf, "enable") ? "" : " of ", event->label);
	return rc;
}

int kt_setup_create(struct kt_setup *setup, struct kt_err *err)
{
	struct kt_tracefs *fs = setup->plan->fs;
	KT_AUTO_CLOSE int no_sweep = fs->dry_run ? -1 : kt_tracefs_lock("instances", LOCK_SH);
	int rc = kt_budget_fit(&setup->budget, setup->plan, err) ?:
			 kt_instance_create(fs, setup->main, err);

	if (!rc && !fs->dry_run) {
		setup->lock = kt_tracefs_lock(setup->main, LOCK_EX);
		if (setup->lock < 0)
			return kt_fail(err, setup->lock, "cannot lock %s/%s: %s", fs->path,
				       setup->main, strerror(-setup->lock));
	}
	if (!rc && has_second(setup))
		rc = kt_instance_create(fs, setup->anywhere, err);
	return !rc && kt_in_pid_namespace() ? kt_pidns_prepare(fs, setup->main, err) : rc;
}

int kt_setup_adopt(struct kt_setup *setup, struct kt_err *err)
{
	const char *name = setup->plan->name;

	if (!kt_tracefs_has(setup->plan->fs, setup->main))
		return kt_fail(
			err, -ENOENT,
			"no flight recorder is called '%s'; 'ktrace start' makes one, and 'ktrace doctor' lists them",
			name + strlen(KT_RECORDER_PREFIX));
	setup->tracer_at_top = kt_journal_has(setup->plan->fs, name, "current_tracer");
	return setup->schema ? kt_setup_learn_enabled(setup, err) : 0;
}

static int set_clock(struct kt_setup *setup, const char *dir, struct kt_err *err)
{
	const char *clock = setup->plan->clock ?: "mono";
	KT_AUTO_BUF struct kt_buf clocks = { 0 };
	int rc = put(setup, dir, "trace_clock", clock, err);

	if (rc != -EINVAL || kt_tracefs_read_in(setup->plan->fs, dir, "trace_clock", &clocks))
		return rc;
	return kt_mistake(err, "no clock '%s'; this kernel has: %.*s", clock,
			  (int)strcspn(clocks.data, "\n"), clocks.data);
}

static int set_buffer(struct kt_setup *setup, const char *dir, struct kt_err *err)
{
	u64 bytes = kt_budget_ring_bytes(&setup->budget, setup->plan);
	char text[24];

	if (!bytes || kt_plan_uses_boot_ring(setup->plan))
		return 0;
	snprintf(text, sizeof(text), "%" PRIu64, (bytes + 1023) / 1024);
	return put(setup, dir, "buffer_size_kb", text, err) ?:
		       put(setup, dir, "buffer_percent", "25", err);
}

static int prepare_instance(struct kt_setup *setup, const char *dir, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	int rc = put(setup, dir, "tracing_on", "0", err);

	rc = rc ?: set_clock(setup, dir, err);
	rc = rc ?: set_buffer(setup, dir, err);
	/* An instance starts with the top level's options, which somebody may have changed. */
	rc = rc ?: put(setup, dir, "options/overwrite", "1", err);
	rc = rc ?: put(setup, dir, "options/stacktrace", "0", err);
	rc = rc ?: put(setup, dir, "options/userstacktrace", "0", err);
	rc = rc	   ?:
		     put(setup, dir, "options/event-fork",
			 dir == setup->main && kt_setup_lists_tasks(setup) ? "1" : "0", err);
	if (!rc && plan->cpumask && dir == setup->main)
		rc = put(setup, dir, "tracing_cpumask", plan->cpumask, err);
	kt_vec_for_each(&plan->settings, setting) {
		char file[NAME_MAX];
		size_t len = strcspn(*setting, "=");

		snprintf(file, sizeof(file), "%.*s", (int)len, *setting);
		rc = rc ?: put(setup, dir, file, *setting + len + ((*setting)[len] != '\0'), err);
	}
	return rc;
}

/* Leaves event->condition set only if it has to be tested in user space. */
static int translate_condition(struct kt_setup *setup, struct kt_plan_event *event,
			       struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc;

	if (kt_watch_of(event))
		return 0;
	if (!event->event) { /* a probe, while explaining */
		event->filter = event->condition;
		return 0;
	}
	rc = kt_filter_to_kernel(event->event, event->condition, &text, err);
	if (rc <= 0)
		return rc;
	event->condition = NULL;
	event->filter = kt_arena_strdup(&setup->plan->arena, kt_buf_str(&text));
	return event->filter && !text.failed ? 0 : kt_nomem(err);
}

static int add_late_test(struct kt_setup *setup, const struct kt_plan_event *event,
			 struct kt_err *err)
{
	if (setup->plan->mode == KT_PLAN_LEAVE)
		return kt_mistake(
			err,
			"a flight recorder's filters run in the kernel, which cannot test '%s'; simplify it, and filter later with 'ktrace report -F'",
			event->condition);
	if (!setup->late && !(setup->late = kt_filter_new()))
		return kt_nomem(err);
	return kt_filter_add_event(setup->late, event->event, event->condition, err);
}

static int add_trigger(struct kt_setup *setup, const char *dir, const struct kt_plan_event *on,
		       const char *text, const char *filter, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };

	kt_buf_printf(&line, "%s%s%s", text, filter ? " if " : "", filter ?: "");
	return line.failed ? kt_nomem(err) : put_event(setup, dir, on, "trigger", line.data, err);
}

static bool must_filter_late(const struct kt_setup *setup, const struct kt_plan_event *event)
{
	if (event->at_exits) /* the kernel knows its addresses by other names */
		return event->has_jumps || strstr(event->filter, "__probe_");
	/* The process table needs all of these, whatever the user wants to see of them. */
	return !kt_plan_uses_perf(setup->plan, event) &&
	       kt_streq(kt_setup_dir(setup, event), setup->anywhere) &&
	       kt_tasks_needs(setup->plan, event->event);
}

static int stream_event(struct kt_setup *setup, struct kt_plan_event *event, struct kt_err *err)
{
	const char *dir = kt_setup_dir(setup, event);
	bool perf = kt_plan_uses_perf(setup->plan, event);
	int rc = event->condition ? translate_condition(setup, event, err) : 0;

	if (!rc && event->filter && event->event && must_filter_late(setup, event)) {
		event->condition = event->filter;
		event->filter = NULL;
	}
	if (!rc && event->condition && event->event)
		rc = add_late_test(setup, event, err);
	if (!rc && setup->schema && kt_schema_borrow(setup->schema, event->event))
		rc = kt_nomem(err);
	if (rc || perf || event->batched)
		return rc;
	if (event->filter)
		rc = put_event(setup, dir, event, "filter", event->filter, err);
	if (!rc && event->stack) {
		if (event->event)
			((struct kt_event *)event->event)->gets_stack = true;
		rc = kt_setup_learn(setup, "ftrace", "kernel_stack", err);
		rc = rc ?: add_trigger(setup, dir, event, "stacktrace", event->filter, err);
	}
	return rc ?: put_event(setup, dir, event, "enable", "1", err);
}

void kt_setup_add_own(const struct kt_setup *setup, int thread, struct kt_buf *out)
{
	if (setup->plan->fs->dry_run)
		kt_buf_puts(out, thread ? "READER_PID" : "KTRACE_PID");
	else
		kt_buf_s64(out, setup->own[thread]);
}

static void add_not_own(const struct kt_setup *setup, const char *field, struct kt_buf *out)
{
	for (int i = 0; i < KT_OWN_THREADS; i++) {
		kt_buf_printf(out, "%s%s != ", i ? " && " : "", field);
		kt_setup_add_own(setup, i, out);
	}
}

/* The kernel's form of is_own() in merge.c. */
static void add_others_only(const struct kt_setup *setup, const struct kt_plan_event *on,
			    struct kt_buf *out)
{
	kt_buf_puts(out, "((");
	switch (on->event ? kt_event_parties(on->event) : KT_PARTY_CURRENT) {
	case KT_PARTY_SWITCH:
		add_not_own(setup, "prev_pid", out);
		kt_buf_puts(out, " && prev_pid != 0) || (next_pid != 0 && ");
		add_not_own(setup, "next_pid", out);
		kt_buf_puts(out, "))");
		break;
	case KT_PARTY_WOKEN:
		add_not_own(setup, "pid", out);
		kt_buf_puts(out, "))");
		break;
	case KT_PARTY_CURRENT:
		add_not_own(setup, "common_pid", out);
		kt_buf_printf(out, ") || common_flags & %d)", KT_FLAG_INTERRUPT);
		break;
	}
}

void kt_setup_add_filter(const struct kt_setup *setup, const struct kt_plan_event *on,
			 const char *filter, bool anywhere, struct kt_buf *out)
{
	if ((kt_plan_is_scoped(setup->plan) && !anywhere) || setup->plan->mode == KT_PLAN_LEAVE ||
	    on->kind == KT_PROBE_SYNTHETIC || on->with_own) {
		kt_buf_puts(out, filter ?: "");
		return;
	}
	if (filter)
		kt_buf_printf(out, "(%s) && ", filter);
	add_others_only(setup, on, out);
}

static int install_trigger(struct kt_setup *setup, const struct kt_plan_trigger *trigger,
			   struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf filter = { 0 };

	if (trigger->on->refused)
		return 0;
	if (!strstr(trigger->text, " if "))
		kt_setup_add_filter(setup, trigger->on, trigger->filter, trigger->anywhere,
				    &filter);
	if (filter.failed)
		return kt_nomem(err);
	return add_trigger(setup, kt_setup_trigger_dir(setup, trigger), trigger->on, trigger->text,
			   filter.len ? kt_buf_str(&filter) : NULL, err);
}

static int follow_tasks(struct kt_setup *setup, struct kt_err *err)
{
	char file[PATH_MAX];
	const char *path;
	int rc = 0;

	for (size_t i = 0; !rc && (path = kt_tasks_event(setup->plan, i)); i++) {
		snprintf(file, sizeof(file), "events/%s/enable", path);
		if (kt_tracefs_has(setup->plan->fs, file))
			rc = put(setup, setup->anywhere, file, "1", err);
	}
	return rc;
}

static int stream_events(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	struct kt_progress progress = kt_progress_of(plan, "enabling events", plan->events.len);
	int rc = 0;

	kt_vec_for_each(&plan->events, event) {
		rc = rc ?: kt_progress_step(&progress, err);
		if (!rc && (*event)->stream && !(*event)->refused)
			rc = stream_event(setup, *event, err);
	}
	return rc;
}

static int install_triggers(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	struct kt_progress progress = kt_progress_of(plan, "adding triggers", plan->triggers.len);
	int rc = 0;

	kt_vec_for_each(&plan->triggers, trigger)
		rc = rc					      ?:
			     kt_progress_step(&progress, err) ?:
								install_trigger(setup, *trigger, err);
	return rc;
}

int kt_setup_configure(struct kt_setup *setup, struct kt_err *err)
{
	struct kt_plan *plan = setup->plan;
	int rc =
		kt_in_pid_namespace() ? put(setup, setup->main, "trace", "", err) : 0; /* markers */

	rc = rc ?: prepare_instance(setup, setup->main, err);
	if (!rc && has_second(setup))
		rc = prepare_instance(setup, setup->anywhere, err);
	if (!rc && kt_setup_lists_tasks(setup))
		rc = kt_setup_write_target(setup, setup->main, "set_event_pid", err);
	rc = rc ?: kt_batch_plan(&setup->batch, plan, err);
	rc = rc ?: kt_setup_probes(setup, err);
	rc = rc ?: stream_events(setup, err);
	rc = rc ?: install_triggers(setup, err);
	rc = rc ?: follow_tasks(setup, err);
	if (!rc && plan->tracer.name)
		rc = kt_setup_tracer(setup, err);
	rc = rc ?: kt_setup_options(setup, err);
	return rc ?: kt_journal_seal(&setup->journal, err);
}

/*
 * ":cont" is refused for a trigger with variables. This one goes first on the event's next hit, and
 * resumes all of its others.
 */
static int release_trigger(struct kt_setup *setup, size_t index, struct kt_err *err)
{
	struct kt_plan_trigger *const *all = setup->plan->triggers.items;
	const struct kt_plan_trigger *trigger = all[index];
	const char *dir = kt_setup_trigger_dir(setup, trigger);
	char text[PATH_MAX];

	if (!trigger->held || trigger->on->refused)
		return 0;
	while (index--)
		if (all[index]->held && all[index]->on == trigger->on &&
		    kt_streq(kt_setup_trigger_dir(setup, all[index]), dir))
			return 0;
	snprintf(text, sizeof(text), "enable_hist:%s:%s:1", trigger->on->kernel_system,
		 trigger->on->kernel_name);
	return add_trigger(setup, dir, trigger->on, text, NULL, err);
}

/*
 * A CPU that stalled inside an event while the instance was off still has a time from the other
 * clock, and would note it as a start. This waits for RCU, and so for every such event to end.
 */
static void outwait_stale_times(const struct kt_plan *plan)
{
	bool held = false;

	kt_vec_for_each(&plan->triggers, trigger)
		held |= (*trigger)->held;
	if (held)
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0);
}

int kt_setup_switch_on_second(struct kt_setup *setup, struct kt_err *err)
{
	return has_second(setup) ? put(setup, setup->anywhere, "tracing_on", "1", err) : 0;
}

int kt_setup_switch_on(struct kt_setup *setup, struct kt_err *err)
{
	int rc = kt_setup_switch_on_second(setup, err);

	if (!rc && setup->tracer_at_top)
		rc = put(setup, ".", "tracing_on", "1", err) ?:
			     kt_journal_note_switch(&setup->journal, true, err);
	rc = rc ?: put(setup, setup->main, "tracing_on", "1", err);
	/* A latency tracer has been timing the set-up, whose worst case would hide the run's. */
	if (!rc && kt_tracer_is_latency(setup->plan->tracer.name))
		rc = put(setup, kt_setup_tracer_dir(setup), "tracing_max_latency", "0", err);
	outwait_stale_times(setup->plan);
	for (size_t i = 0; !rc && i < setup->plan->triggers.len; i++)
		rc = release_trigger(setup, i, err);
	return rc;
}

void kt_setup_switch_off(struct kt_setup *setup)
{
	put(setup, setup->main, "tracing_on", "0", NULL);
	if (setup->tracer_at_top) {
		kt_journal_note_switch(&setup->journal, false, NULL);
		put(setup, ".", "tracing_on", "0", NULL);
	}
	if (has_second(setup))
		put(setup, setup->anywhere, "tracing_on", "0", NULL);
}
