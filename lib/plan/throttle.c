#include "plan/throttle.h"

#include "base/cgroup.h"
#include "plan/site/site.h"

static bool streams_switches(const struct kt_plan *plan)
{
	kt_vec_for_each(&plan->events, event)
		if ((*event)->stream && kt_streq((*event)->name, "sched_switch"))
			return true;
	return false;
}

static bool uses_cpu_controller(void)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char *rest = kt_cgroup_read("/", "cgroup.subtree_control", &text);

	for (const char *word; (word = strsep(&rest, " \n"));)
		if (kt_streq(word, "cpu"))
			return true;
	return false;
}

static bool any_group_has_quota(void)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };
	kt_strings groups = { 0 };
	bool found = false;

	kt_cgroup_list("/", &arena, &groups);
	kt_vec_for_each(&groups, group)
		found = found || strtoull(kt_cgroup_read(*group, "cpu.max", &text), NULL, 10);
	kt_vec_fini(&groups);
	return found;
}

/* Appends " NAME=FETCH" for a @chain from an argument that points to a @type. */
static int add_field(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		     const char *argument, const char *type, const char *chain, struct kt_buf *out,
		     struct kt_err *err)
{
	const struct kt_ctype *pointee;
	struct kt_fetch fetch;
	int rc = kt_site_variable(plan, site, argument, &fetch, err);

	rc = rc ?: kt_site_type(plan, site, type, &pointee, err);
	rc = rc ?: kt_fetch_cast(&fetch, pointee, err);
	rc = rc ?: kt_fetch_chain(&fetch, chain, err);
	kt_buf_printf(out, " %s=", name);
	return rc ?: kt_fetch_format(&fetch, NULL, out, err);
}

/* These two functions are called through pointers, so they are never inlined. */
static int add_probe(struct kt_plan *plan, const char *name, const char *function,
		     struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	const struct kt_probe_site *site;
	struct kt_plan_event *event;
	kt_probe_sites sites = { 0 };
	int rc = kt_sites_kernel(plan, "kernel", function, false, &sites, err);

	site = rc ? NULL : sites.items[0];
	kt_vec_fini(&sites);
	if (!site)
		return rc;
	kt_buf_puts(&place, site->place);
	rc = add_field(plan, site, "cgroup_id", "arg1", "task_group", "->css.cgroup->kn->id",
		       &place, err);
	rc = rc ?: add_field(plan, site, "target_cpu", "arg2", "rq", "->cpu", &place, err);
	rc = rc	   ?:
		     kt_plan_probe(plan, KT_PROBE_KERNEL, false, name, kt_buf_str(&place), &event,
				   err);
	if (rc)
		return rc;
	event->anywhere = event->with_own = event->optional = true;
	return kt_plan_stream(plan, event, NULL, err);
}

int kt_plan_throttling(struct kt_plan *plan, struct kt_err *err)
{
	struct kt_plan_event *wakeup;
	struct kt_err why = { 0 };
	int rc;

	if (!streams_switches(plan) || !uses_cpu_controller())
		return 0;
	rc = kt_feature_require(plan->fs, KT_FEATURE_KPROBES, "telling it apart", &why);
	rc = rc ?: add_probe(plan, "cfs_unthrottle", "tg_unthrottle_up", &why);
	rc = rc ?: add_probe(plan, "cfs_throttle", "tg_throttle_down", &why);
	if (rc == -ENOMEM)
		return kt_nomem(err);
	if (rc && any_group_has_quota())
		kt_doubt(&plan->log, "kernel-lacks",
			 "time throttled by a cgroup's quota counts as waiting for a CPU: %s",
			 why.msg);
	plan->cgroups |= !rc;
	if (rc || !plan->samplers.len)
		return 0;
	/* Throttling is by CPU, and sched_waking does not know which one a task will get. */
	return kt_plan_event(plan, "sched", "sched_wakeup", &wakeup, err) ?:
		       kt_plan_stream(plan, wakeup, NULL, err);
}
