/* The kernel's lists of the target's tasks. */
#include <fcntl.h>

#include "base/doubts.h"
#include "base/file.h"
#include "capture/setup/setup.h"
#include "capture/tasks.h"

#define MAX_PASSES 16

/*
 * Dropping other tasks' records afterwards will not do where nobody reads them as they come, for a
 * trigger, or for every function of the kernel on a whole machine.
 */
bool kt_setup_lists_tasks(const struct kt_setup *setup)
{
	const struct kt_plan *plan = setup->plan;
	const struct kt_plan_tracer *tracer = &plan->tracer;

	if (!kt_plan_cgroup(plan))
		return kt_plan_is_scoped(plan);
	kt_vec_for_each(&plan->triggers, trigger)
		if (!(*trigger)->anywhere && !(*trigger)->relays)
			return true;
	return plan->mode != KT_PLAN_STREAM ||
	       (tracer->name && !setup->batch.ip && !tracer->filter.len && !tracer->graph.len);
}

/* An empty list would mean everyone. This is the last id that the kernel would give out. */
static int nobody(void)
{
	KT_AUTO_BUF struct kt_buf limit = { 0 };

	kt_read_at(AT_FDCWD, "/proc/sys/kernel/pid_max", 32, &limit);
	return kt_max(atoi(kt_buf_str(&limit)), 2) - 1;
}

static int read_list(const struct kt_setup *setup, const char *dir, const char *file,
		     struct kt_map *listed)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	kt_tids tids = { 0 };
	int rc;

	if (!setup->plan->fs->dry_run)
		kt_tracefs_read_in(setup->plan->fs, dir, file, &text);
	rc = kt_parse_tids(kt_buf_str(&text), &tids);
	kt_vec_for_each(&tids, tid)
		rc = rc ?: kt_map_put_int(listed, (u32)*tid) ? 0 : -ENOMEM;
	kt_vec_fini(&tids);
	return rc;
}

/* Appends the ids of the target's threads that the kernel's list lacks, each after a space. */
static int find_missing(struct kt_setup *setup, const char *dir, const char *file,
			struct kt_buf *out)
{
	KT_AUTO_MAP struct kt_map listed = KT_MAP(bool);
	const struct kt_plan *plan = setup->plan;
	kt_tids tids = { 0 };
	int rc = kt_list_target(plan, 0, &tids) ?: read_list(setup, dir, file, &listed);

	if (plan->target.argv && !plan->target.cgroup && plan->fs->dry_run)
		kt_buf_puts(out, " COMMAND_PID");
	else if (plan->target.argv && !plan->target.cgroup && !listed.len)
		kt_buf_printf(out, " %d", setup->child);
	kt_vec_for_each(&tids, tid) {
		int global = kt_pidns_global(setup->ids, *tid);

		if (global && !kt_map_get_int(&listed, (u32)global))
			kt_buf_printf(out, " %d", global);
	}
	if (!out->len && !listed.len)
		kt_buf_printf(out, " %d", nobody());
	kt_vec_fini(&tids);
	return rc ?: out->failed ? -ENOMEM : 0;
}

/*
 * The kernel adds each new task whose creator is listed. So once the list is seen to have all the
 * target's tasks, no fork can get past it.
 */
int kt_setup_write_target(struct kt_setup *setup, const char *dir, const char *file,
			  struct kt_err *err)
{
	struct kt_plan *plan = setup->plan;
	bool settled = plan->fs->dry_run || kt_plan_starts_target(plan);

	for (int pass = 0; pass < MAX_PASSES; pass++) {
		KT_AUTO_BUF struct kt_buf missing = { 0 };
		int rc = find_missing(setup, dir, file, &missing);

		if (rc)
			return kt_fail(err, rc, "cannot list the target's tasks: %s",
				       strerror(-rc));
		if (!missing.len)
			return 0;
		rc = kt_tracefs_write(plan->fs, dir, file, kt_buf_str(&missing) + 1, err);
		if (rc || settled)
			return rc;
	}
	kt_doubt(&plan->log, "late-tasks",
		 "the target made tasks faster than they could be listed, so some may be missing");
	return 0;
}

void kt_setup_add_joiners(struct kt_setup *setup)
{
	kt_setup_write_target(setup, setup->main, "set_event_pid", NULL);
	if (setup->plan->tracer.name)
		kt_setup_write_target(setup, kt_setup_tracer_dir(setup), "set_ftrace_pid", NULL);
}
