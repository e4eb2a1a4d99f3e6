/* The steps of a capture, on a tracefs that prints its writes and makes none. */
#include "capture/counts.h"
#include "capture/perf/perf.h"
#include "capture/pidns.h"
#include "capture/setup/setup.h"
#include "capture/undo/undo.h"
#include "plan/cost.h"
#include "plan/site/returns.h"

static int rehearse(struct kt_setup *setup, struct kt_buf *out, struct kt_err *err)
{
	struct kt_plan *plan = setup->plan;
	int tasks = KT_OWN_THREADS + (plan->target.argv ? 1 : 0);
	int rc = kt_setup_create(setup, err);

	for (int i = 0; !rc && i < tasks && kt_in_pid_namespace(); i++)
		kt_pidns_announce(plan->fs, setup->main);
	rc = rc ?: kt_setup_configure(setup, err);
	if (!rc) {
		kt_perf_explain(plan, out);
		kt_counts_explain(setup, out);
		kt_cost_explain(plan, out);
	}
	if (!rc && kt_plan_cgroup(plan) && !kt_setup_lists_tasks(setup))
		kt_buf_puts(
			out,
			"# the records of tasks outside the cgroup are dropped as they are read\n");
	if (!rc && kt_plan_cgroup(plan))
		rc = kt_setup_switch_on_second(setup, err);
	rc = rc ?: kt_setup_switch_on(setup, err);
	if (rc || plan->mode == KT_PLAN_LEAVE)
		return rc;
	kt_buf_puts(out, "# when the run ends\n");
	kt_setup_switch_off(setup);
	return kt_undo(plan->fs, plan->name, plan, NULL, err);
}

int kt_plan_explain(struct kt_plan *plan, struct kt_buf *out, struct kt_err *err)
{
	struct kt_dry_run dry_run = { out, KT_MAP(struct kt_buf) };
	struct kt_setup setup;
	int rc;

	if (!kt_plan_traces(plan))
		return 0;
	rc = kt_plan_tracefs(plan, NULL, err) ?: kt_returns_settle(plan, err);
	if (rc)
		return rc;
	kt_buf_printf(out, "cd %s\n", plan->fs->path);
	kt_setup_init(&setup, plan, NULL);
	plan->fs->dry_run = &dry_run;
	rc = rehearse(&setup, out, err);
	plan->fs->dry_run = NULL;
	kt_setup_fini(&setup);
	kt_map_for_each(&dry_run.files, struct kt_buf, file)
		kt_buf_fini(file);
	kt_map_fini(&dry_run.files);
	kt_buf_fini(&dry_run.journal);
	return rc;
}
