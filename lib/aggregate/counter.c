/* A bare count, in a perf counter: that builds no table's entry, and shares nothing among CPUs. */
#include "aggregate/state.h"
#include "capture/child.h"
#include "capture/perf/open.h"
#include "plan/watch.h"

/* perf adds up the nanoseconds of a sched_stat event, and has no counter for the tracer's own. */
static bool perf_counts_hits(const struct kt_plan_event *event)
{
	if (event->kind != KT_PROBE_NONE)
		return event->kind == KT_PROBE_KERNEL ||
		       (event->kind == KT_PROBE_USER && !event->is_return);
	return !kt_watch_of(event) && !kt_streq(event->system, "ftrace") &&
	       !kt_streq(event->system, "synthetic") && !kt_starts_with(event->name, "sched_stat_");
}

/* A task's counters are off in the midst of a switch, and in the later part of its exit. */
static bool task_sees_every_hit(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	if (event->kind == KT_PROBE_KERNEL)
		return event->function && kt_hist_never_nests(event->function);
	/* On a cgroup, a uprobe would trap in every process that maps the file. */
	if (event->kind == KT_PROBE_USER)
		return !plan->target.cgroup && kt_perf_can_anchor();
	return kt_streq(event->system, "syscalls") || kt_streq(event->system, "raw_syscalls");
}

static bool suits_target(const struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	if (plan->target.cgroup && !kt_perf_knows_cgroup(plan->target.cgroup))
		return false;
	if (kt_plan_starts_target(plan) && kt_command_changes_identity(&plan->target))
		return false;
	return spec->as_perf_stat || task_sees_every_hit(plan, spec->on.event);
}

bool kt_hist_takes_counter(const struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	const struct kt_plan_event *event = spec->on.event;

	if (spec->stream || spec->nr_keys || spec->nr_values || spec->nr_begins || spec->join ||
	    spec->on.test || plan->cpumask || !perf_counts_hits(event))
		return false;
	if (kt_plan_is_scoped(plan) && !spec->on.anywhere)
		return suits_target(plan, spec) && kt_perf_is_open_to_us();
	/* A uprobe cannot serve perf and tracefs at once, and on the whole machine it may have to.
	 */
	return event->kind != KT_PROBE_USER && kt_perf_is_open_to_us();
}

int kt_hist_plan_counter(struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_hist_source *on = &hist->spec.on;
	const struct kt_plan_counter counter = { on->event, on->filter, on->anywhere,
						 hist->spec.as_perf_stat };

	if (kt_vec_push(&hist->plan->counters, counter))
		return kt_nomem(err);
	hist->counter = hist->plan->counters.len;
	return 0;
}

int kt_hist_read_counter(struct kt_hist *hist, struct kt_err *err)
{
	struct kt_hist_entry *entry =
		kt_map_put(&hist->entries, &(struct kt_hist_id){ 0 }, kt_hist_id_size(hist));
	u64 count;
	int rc = entry ? kt_capture_count(hist->capture, hist->counter - 1, &count, err) :
			 kt_nomem(err);

	if (entry && !rc)
		entry->now.count += count;
	return rc;
}
